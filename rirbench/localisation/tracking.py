"""A direction for each window of a recording."""

import numpy as np
import pandas as pd

from ..core.progress import Progress
from ..errors import InputError, Unsupported
from ..tasks.ssl.recordings import SHORTEST_SECONDS, Recording
from .pair import Locator, Silence

MOST_WINDOWS = 1_000_000
LONGEST_WINDOW = 600.0
COLUMNS = ["azimuth", "elevation", "confidence", "aoa"]

_MOST_REFUSALS = 20
"""A method that refuses this many windows before it answers one does not suit the recording."""


def window_starts(recording: Recording, window: float, hop: float) -> tuple[np.ndarray, int]:
    """The first sample of each window, and their length."""
    seconds = recording.length / recording.fs
    if not SHORTEST_SECONDS <= window <= LONGEST_WINDOW:
        raise InputError(
            f"A window of {window:g} s is out of range: it is in seconds, "
            f"{SHORTEST_SECONDS:g} to {LONGEST_WINDOW:g}."
        )
    if (size := round(window * recording.fs)) > recording.length:
        raise InputError(
            f"The recording lasts {seconds:.3f} s, less than a window of {window:g} s."
        )
    if not 0.001 <= hop < np.inf:
        raise InputError(f"A hop of {hop:g} s is out of range: it is in seconds, 0.001 or more.")
    count = int((recording.length - size + 0.5) / (hop * recording.fs)) + 1
    if count > MOST_WINDOWS:
        raise InputError(f"That hop gives {count:,} windows; the limit is {MOST_WINDOWS:,}.")
    starts = np.round(np.arange(count) * hop * recording.fs).astype(int)
    return starts.clip(max=recording.length - size), size


def follow(
    recording: Recording, locate: Locator, starts: np.ndarray, size: int, progress: Progress
) -> pd.DataFrame:
    """A window with no answer has no angles, and a confidence of 0 if the others have one."""
    rows = np.full((len(starts), len(COLUMNS)), np.nan)
    is_answered, refusals, silence = np.zeros(len(starts), bool), [], None
    for index, start in enumerate(starts):
        try:
            answer = locate(recording.read(start, start + size))
            rows[index] = np.array([getattr(answer, column) for column in COLUMNS], float)
            is_answered[index] = True
        except Silence as error:
            silence = error
        except Unsupported as error:
            refusals += [error] * (not is_answered.any())
            if len(refusals) == _MOST_REFUSALS and not is_answered.any():
                break
        progress((index + 1) / len(starts))
    if not is_answered.any():
        raise InputError(str(refusals[0] if refusals else silence))
    track = pd.DataFrame(rows, columns=COLUMNS)
    if track.confidence.notna().any():
        track.loc[~is_answered, "confidence"] = 0.0
    track.insert(0, "time", recording.begins + (starts + size / 2) / recording.fs)
    return track

"""A direction for each window of a recording, or of a live stream."""

from collections.abc import Iterable, Iterator
from itertools import chain, count

import numpy as np

from ...core.progress import Progress
from ...errors import InputError, Unsupported
from ...tasks.ssl.problem import SslEstimate
from ...tasks.ssl.recordings import SHORTEST_SECONDS, Recording
from .channels import Locator, Silence
from .shape import CANDIDATE_COLUMNS, DirectEstimate

MOST_WINDOWS = 1_000_000
LONGEST_WINDOW_S, SHORTEST_HOP_S = 600.0, 0.001

MOST_REFUSALS = 20
"""A method that refuses this many windows before it answers one does not suit the recording."""

Window = tuple[float, np.ndarray]
"""A window is the time of its centre in s, and its samples (channel, time)."""

Row = dict[str, float | None]


def _check_timing(window: float, hop: float) -> None:
    if not SHORTEST_SECONDS <= window <= LONGEST_WINDOW_S:
        raise InputError(
            f"A window of {window:g} s is out of range: it is in seconds, "
            f"{SHORTEST_SECONDS:g} to {LONGEST_WINDOW_S:g}."
        )
    if not SHORTEST_HOP_S <= hop < np.inf:
        raise InputError(
            f"A hop of {hop:g} s is out of range: it is in seconds, {SHORTEST_HOP_S:g} or more."
        )


def _too_short(seconds: float, window: float) -> InputError:
    return InputError(f"The recording lasts {seconds:.3f} s, less than a window of {window:g} s.")


def windows_of(
    recording: Recording, window: float, hop: float, progress: Progress
) -> Iterator[Window]:
    """Return a recording's windows. The timing is checked at once, and each is read on demand."""
    _check_timing(window, hop)
    if (size := round(window * recording.fs)) > recording.length:
        raise _too_short(recording.length / recording.fs, window)
    total = int((recording.length - size + 0.5) / (hop * recording.fs)) + 1
    if total > MOST_WINDOWS:
        raise InputError(f"That hop gives {total:,} windows; the limit is {MOST_WINDOWS:,}.")

    def read(index: int) -> Window:
        progress(index / total)
        start = min(round(index * hop * recording.fs), recording.length - size)
        time = recording.begins + (start + size / 2) / recording.fs
        return time, recording.read(start, start + size)

    return map(read, range(total))


def live_windows(
    blocks: Iterator[np.ndarray],
    fs: float,
    window: float,
    hop: float,
    start: float,
    stop: float | None,
) -> Iterator[Window]:
    """Yield each window of a stream once its last sample has come, keeping what the next needs."""
    _check_timing(window, hop)
    stop = np.inf if stop is None else stop
    if not 0 <= start <= stop - window:
        raise InputError(f"No window of {window:g} s fits between {start:g} and {stop:g} s.")
    size, held, end = round(window * fs), list[np.ndarray](), 0
    for index in count():
        first = round(start * fs) + round(index * hop * fs)
        if index and first + size > stop * fs + 0.5:
            return
        while end < first + size:
            if (block := next(blocks, None)) is None:
                if index:
                    return
                raise _too_short(max(end / fs - start, 0), window)
            end += block.shape[1]
            held = [*held, block] if end > first else []
        held = [np.concatenate(held, axis=1)[:, first - end :]]
        if not np.isfinite(samples := held[0][:, :size]).all():
            raise InputError(f"The stream holds NaN or infinite samples after {first / fs:.1f} s.")
        yield (first + size / 2) / fs, samples


def _row_of(answer: SslEstimate, columns: list[str]) -> Row:
    values = dict(vars(answer))
    if isinstance(answer, DirectEstimate) and answer.candidates:
        values |= zip(CANDIDATE_COLUMNS, chain(*answer.candidates), strict=True)
    return {name: values.get(name) for name in columns}


def follow(windows: Iterable[Window], locate: Locator) -> Iterator[Row]:
    """Yield a row of its `columns` for each window, and raise `InputError` if none has an answer.

    A window with no answer has no angles, and a confidence of 0 once another has had a confidence.
    """
    is_answered, refusals, silence = False, list[Unsupported](), None
    blank: Row = dict.fromkeys(locate.columns)
    for time, samples in windows:
        row: Row = {}
        try:
            answer = locate(samples)
            row, is_answered = _row_of(answer, locate.columns), True
            blank["confidence"] = None if answer.confidence is None else 0.0
        except Silence as error:
            silence = error
        except Unsupported as error:
            if not is_answered:
                refusals.append(error)
                if len(refusals) == MOST_REFUSALS:
                    break
        yield blank | row | {"time": time}
    if not is_answered:
        raise InputError(str(refusals[0] if refusals else silence))

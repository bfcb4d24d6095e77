"""`rirbench.locate` and `rirbench.track`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ..acoustics.quantities import SPEED_OF_SOUND
from ..core.progress import Progress, no_progress
from ..core.registry import Plugins
from ..errors import InputError, Unsupported
from ..localisation.array import Array, check_array
from ..localisation.pair import Locator, Pair
from ..localisation.sources import find_sources
from ..tasks.ssl.problem import TOLERANCE, SslEstimate
from ..tasks.ssl.recordings import (
    Recording,
    as_recording,
    check_not_mono,
    check_pair,
    check_sound,
    unheard_problem,
)
from .direct import MethodLike, solver_for

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_METHOD = "echo-search"


def locate(
    signals: ArrayLike | Recording,
    fs: float,
    *,
    spacing: float | None = None,
    heights: Sequence[float] | None = None,
    positions: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    method: MethodLike = DEFAULT_METHOD,
    speed_of_sound: float = SPEED_OF_SOUND,
    device: str = "cpu",
    plugins: Plugins = (),
    progress: Progress = no_progress,
) -> SslEstimate:
    """The direction of the most prominent source in a recording (microphone, time) at `fs` Hz.

    Two microphones have a `spacing`, and `heights` above the surface, which only `gcc-phat` does
    without. Any number have `positions` (microphone, 3), with the surface at z = 0; the azimuth
    then runs from +x towards +y, to 360°. Lengths are in m, and `tolerance` is their typical error.
    Further sources are the answer's `others`.
    """
    recording = signals if isinstance(signals, Recording) else as_recording(signals, fs)
    locator = _locator(
        recording, spacing, heights, positions, tolerance, method, speed_of_sound, device, plugins
    )
    try:
        return find_sources(recording, locator, progress)
    except Unsupported as error:
        raise InputError(str(error)) from error


def track(
    signals: ArrayLike | Recording,
    fs: float,
    *,
    spacing: float | None = None,
    heights: Sequence[float] | None = None,
    positions: ArrayLike | None = None,
    window: float = 1.0,
    hop: float | None = None,
    tolerance: float = TOLERANCE,
    method: MethodLike = DEFAULT_METHOD,
    speed_of_sound: float = SPEED_OF_SOUND,
    device: str = "cpu",
    plugins: Plugins = (),
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """A row for each `window` of seconds, one every `hop`, which is half a window by default.

    The columns are `time` (the window's centre), `azimuth`, `elevation`, `confidence`, and with a
    spacing `aoa`. What the method does not give is NaN. The rest is as in `locate`.
    """
    from ..localisation.tracking import follow, window_starts

    recording = signals if isinstance(signals, Recording) else as_recording(signals, fs)
    windows = window_starts(recording, window, window / 2 if hop is None else hop)
    locator = _locator(
        recording, spacing, heights, positions, tolerance, method, speed_of_sound, device, plugins
    )
    table = follow(recording, locator, *windows, progress)
    return table if positions is None else table.drop(columns="aoa")


def _locator(
    recording: Recording,
    spacing: float | None,
    heights: Sequence[float] | None,
    positions: ArrayLike | None,
    tolerance: float,
    method: MethodLike,
    speed_of_sound: float,
    device: str,
    plugins: Plugins,
) -> Locator:
    """The geometry is checked first, since that takes no pass through the recording."""
    check_not_mono(recording)
    locator: Locator
    if positions is not None:
        if spacing is not None or heights is not None:
            raise InputError("Give either the positions, or the spacing and the heights, not both.")
        points = check_array(positions, len(recording.numbers))
        solver = solver_for("ssl", method, device, plugins)
        locator = Array(solver, points, recording.fs, speed_of_sound, tolerance)
    elif spacing is None:
        raise InputError("Give the spacing and the heights of two microphones, or the positions.")
    else:
        check_pair(recording)
        facts = unheard_problem(recording.fs, spacing, heights, speed_of_sound, tolerance)
        locator = Pair(solver_for("ssl", method, device, plugins), facts)
    check_sound(recording)
    return locator

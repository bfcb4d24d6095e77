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
from ..localisation.channels import Locator, check_delays
from ..localisation.pair import Pair
from ..localisation.sources import find_sources
from ..localisation.tracking import COLUMNS, follow, windows_of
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
    delays: ArrayLike | None = None,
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
    The channels are taken as simultaneous, unless `delays` gives the lag of each in s. Further
    sources are the answer's `others`.
    """
    recording = signals if isinstance(signals, Recording) else as_recording(signals, fs)
    locator = locator_for(
        recording.numbers,
        recording.fs,
        spacing=spacing,
        heights=heights,
        positions=positions,
        delays=delays,
        tolerance=tolerance,
        method=method,
        speed_of_sound=speed_of_sound,
        device=device,
        plugins=plugins,
        is_lossy=recording.is_lossy,
        warns=False,
    )
    check_sound(recording)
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
    delays: ArrayLike | None = None,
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
    import pandas as pd

    recording = signals if isinstance(signals, Recording) else as_recording(signals, fs)
    windows = windows_of(recording, window, window / 2 if hop is None else hop, progress)
    locator = locator_for(
        recording.numbers,
        recording.fs,
        spacing=spacing,
        heights=heights,
        positions=positions,
        delays=delays,
        tolerance=tolerance,
        method=method,
        speed_of_sound=speed_of_sound,
        device=device,
        plugins=plugins,
        is_lossy=recording.is_lossy,
        warns=True,
    )
    check_sound(recording)
    table = pd.DataFrame(follow(windows, locator), columns=COLUMNS, dtype=float)
    if table.confidence.notna().any():
        table["confidence"] = table.confidence.fillna(0.0)
    return table if positions is None else table.drop(columns="aoa")


def locator_for(
    numbers: Sequence[int],
    fs: float,
    *,
    spacing: float | None,
    heights: Sequence[float] | None,
    positions: ArrayLike | None,
    delays: ArrayLike | None,
    tolerance: float,
    method: MethodLike,
    speed_of_sound: float,
    device: str = "cpu",
    plugins: Plugins,
    is_lossy: bool = False,
    warns: bool,
) -> Locator:
    """For the channels of those `numbers`. It checks all that takes no pass through the sound."""
    check_not_mono(len(numbers))
    lags = check_delays(delays, len(numbers))
    microphones: Pair | Array
    if positions is not None:
        if spacing is not None or heights is not None:
            raise InputError("Give either the positions, or the spacing and the heights, not both.")
        points = check_array(positions, len(numbers))
        solver = solver_for("ssl", method, device, plugins)
        microphones = Array(solver, points, fs, speed_of_sound, tolerance)
    elif spacing is None:
        raise InputError("Give the spacing and the heights of two microphones, or the positions.")
    else:
        check_pair(len(numbers))
        facts = unheard_problem(fs, spacing, heights, speed_of_sound, tolerance)
        microphones = Pair(solver_for("ssl", method, device, plugins), facts)
    return Locator(
        microphones=microphones,
        numbers=numbers,
        delays=lags,
        fs=fs,
        speed_of_sound=speed_of_sound,
        tolerance=tolerance,
        is_lossy=is_lossy,
        warns=warns,
    )

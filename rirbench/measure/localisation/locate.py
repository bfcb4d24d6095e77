"""`rirbench.locate` and `rirbench.track`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ...acoustics.quantities import SPEED_OF_SOUND
from ...core.progress import Progress, no_progress
from ...core.registry import Plugins
from ...core.solving import MethodLike, solver_for
from ...errors import InputError, Unsupported
from ...tasks.ssl.problem import TOLERANCE, SslEstimate
from ...tasks.ssl.recordings import (
    Recording,
    as_recording,
    check_not_mono,
    check_pair,
    check_sound,
    unheard_problem,
)
from .array import MicrophoneArray, check_array
from .channels import Locator, check_delays
from .pair import Pair
from .sources import find_sources
from .tracking import COLUMNS, follow, windows_of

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
    """Find the direction of the most prominent source in a recording.

    Args:
        signals: The recording, (microphone, time).
        fs: The sampling rate, in Hz.
        spacing: Between two microphones, in m.
        heights: Of those two above the surface, in m. Only "gcc-phat" does without.
        positions: Or else those of any number (microphone, 3), in m. The surface is z = 0.
        delays: Each channel's known lag, in s. By default they are taken as simultaneous.
        tolerance: The typical error of the lengths, in m.
        method: Any method of `ssl`: a label, a `Method`, or a plain function.
        speed_of_sound: In m/s.
        device: "auto", "cpu" or "cuda".
        plugins: The paths of plugin files to load.
        progress: Is called with the share of the work that is done, from 0 to 1.

    Returns:
        An `SslEstimate`, whose `others` are any further sources. With a spacing, the azimuth is
        folded into 0° to 180°, and 360° minus it is as likely. With positions, it runs from +x
        towards +y, up to 360°.

    Examples:
        >>> (case,) = rirbench.cases("surface-quick", limit=1)
        >>> pair = case.problem
        >>> answer = rirbench.locate(pair.signals, pair.fs, spacing=0.1, heights=pair.heights)
        >>> bool(abs(answer.elevation - case.truth.elevation) < 10)
        True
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
    """Find the direction of a source in each window of a recording.

    Faults of the channels are logged as warnings.

    Args:
        signals: The recording, (microphone, time).
        fs: The sampling rate, in Hz.
        spacing: Between two microphones, in m.
        heights: Of those two above the surface, in m. Only "gcc-phat" does without.
        positions: Or else those of any number (microphone, 3), in m. The surface is z = 0.
        delays: Each channel's known lag, in s. By default they are taken as simultaneous.
        window: Each one's length, in s.
        hop: From one window to the next, in s. By default half a window.
        tolerance: The typical error of the lengths, in m.
        method: Any method of `ssl`: a label, a `Method`, or a plain function.
        speed_of_sound: In m/s.
        device: "auto", "cpu" or "cuda".
        plugins: The paths of plugin files to load.
        progress: Is called with the share of the work that is done, from 0 to 1.

    Returns:
        A DataFrame with the `time` of each window's centre in s, `azimuth` and `elevation` in
        degrees as `locate` gives them, `confidence`, and with a spacing `aoa`. What the method does
        not give is NaN.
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
    microphones: Pair | MicrophoneArray
    if positions is not None:
        if spacing is not None or heights is not None:
            raise InputError("Give either the positions, or the spacing and the heights, not both.")
        points = check_array(positions, len(numbers))
        solver = solver_for("ssl", method, device, plugins)
        microphones = MicrophoneArray(solver, points, fs, speed_of_sound, tolerance)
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

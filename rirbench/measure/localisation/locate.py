"""`rirbench.locate` and `rirbench.track`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ...acoustics.quantities import SPEED_OF_SOUND
from ...core.progress import Progress, no_progress
from ...core.registry import Plugins
from ...core.solving import MethodLike
from ...errors import InputError, Unsupported
from ...tasks.ssl.problem import TOLERANCE, SslEstimate
from ...tasks.ssl.recordings import Recording, as_recording, check_sound
from .channels import DEFAULT_METHOD, Locator
from .sources import find_sources
from .tracking import follow, windows_of

if TYPE_CHECKING:
    import pandas as pd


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
        spacing: The distance between two microphones, in m.
        heights: The heights of those two above the surface, in m. Only "gcc-phat" does without.
        positions: The positions (microphone, 3) of any number of microphones in m, in place of a
            spacing and heights. The surface is z = 0. Three or more that are over 0.8 m above it,
            as on a stand, are located from the direct sound alone.
        delays: Each channel's known lag, in s. By default the channels are taken as simultaneous.
        tolerance: The typical error of the lengths, in m.
        method: Any method of `ssl`: a label, a `Method`, or a plain function.
        speed_of_sound: The speed of sound, in m/s.
        device: The device that the method runs on: "auto", "cpu" or "cuda".
        plugins: The paths of plugin files to load.
        progress: A function that is called with the share of the work that is done, from 0 to 1.

    Returns:
        An `SslEstimate`, whose `others` are any further sources. With a spacing, the azimuth is
        folded into 0° to 180°, and 360° minus it is as likely. With positions, it runs from +x
        towards +y, up to 360°. On a stand, the elevation runs from −90° to 90°, and an angle that
        the array's shape leaves open is None. A line then gives the `aoa`, and a plane that is
        not level its two `candidates`, each an azimuth and an elevation.

    Examples:
        >>> (case,) = rirbench.cases("surface-quick", limit=1)
        >>> pair = case.problem
        >>> answer = rirbench.locate(pair.signals, pair.fs, spacing=0.1, heights=pair.heights)
        >>> bool(abs(answer.elevation - case.truth.elevation) < 10)
        True
    """
    recording = signals if isinstance(signals, Recording) else as_recording(signals, fs)
    locator = Locator(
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
        spacing: The distance between two microphones, in m.
        heights: The heights of those two above the surface, in m. Only "gcc-phat" does without.
        positions: The positions (microphone, 3) of any number of microphones in m, in place of a
            spacing and heights. The surface is z = 0. Three or more that are over 0.8 m above it,
            as on a stand, are located from the direct sound alone.
        delays: Each channel's known lag, in s. By default the channels are taken as simultaneous.
        window: The length of each window, in s.
        hop: The time from one window to the next, in s. The default is half a window.
        tolerance: The typical error of the lengths, in m.
        method: Any method of `ssl`: a label, a `Method`, or a plain function.
        speed_of_sound: The speed of sound, in m/s.
        device: The device that the method runs on: "auto", "cpu" or "cuda".
        plugins: The paths of plugin files to load.
        progress: A function that is called with the share of the work that is done, from 0 to 1.

    Returns:
        A DataFrame with the `time` of each window's centre in s, `azimuth` and `elevation` in
        degrees as `locate` gives them, `confidence`, and with a spacing `aoa`. On a stand, a line
        adds `aoa` too, and a plane that is not level adds `azimuth_1`, `elevation_1`, `azimuth_2`
        and `elevation_2`. What is open, or what the method does not give, is NaN.
    """
    import pandas as pd

    recording = signals if isinstance(signals, Recording) else as_recording(signals, fs)
    windows = windows_of(recording, window, window / 2 if hop is None else hop, progress)
    locator = Locator(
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
    table = pd.DataFrame(follow(windows, locator), columns=locator.columns, dtype=float)
    if table.confidence.notna().any():
        table["confidence"] = table.confidence.fillna(0.0)
    return table

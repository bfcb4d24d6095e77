"""`rirbench.ambisonics` and `rirbench.binaural`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.positions import as_points, check_targets
from ...acoustics.quantities import SPEED_OF_SOUND, check_rate
from ...core.solving import MethodLike
from ...errors import InputError
from ...formats import downloads
from ...formats.hrtf import read_hrtf
from ...scenes.geometry import geometry_of
from ..inspection.measurement import Channels, Measurement, as_array, measurement_of
from ..repair.interpolate import DEFAULT_METHOD, plan_of, repair_of
from .accuracy import BLIND_SPOTS, Accuracy
from .ears import at_the_ears, ear_filters
from .harmonics import HIGHEST_ORDER, turned
from .renderer import Renderer

QUICK_METHOD = "adaptive-kernel[quick=true,iterations=8]"
"""Directions need more iterations than the repair's pressure does."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Rendered(Accuracy):
    """What `ambisonics` and `binaural` return with `full`.

    Attributes:
        rirs: (channel, time): the Ambisonic channels, or the left and the right ear.
        forecast: That of the pressure, as `interpolate` gives it.
        orders: For each order from 0, the band in Hz in which its waveform is right, or None.
        shape: "line", "plane" or "volume". For the first two, `orders` is only of what they can
            tell: the mean over the directions around the line, or over both sides.
        note: What the method found.
    """

    rirs: np.ndarray


def ambisonics(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    listener: ArrayLike | None = None,
    order: int = HIGHEST_ORDER,
    yaw: float = 0.0,
    missing: Channels | None = None,
    method: MethodLike = DEFAULT_METHOD,
    match_energy: bool = True,
    full: bool = False,
    speed_of_sound: float = SPEED_OF_SOUND,
    device: str = "auto",
) -> Any:
    """Estimate the Ambisonic impulse responses at a point in or near a microphone array.

    Args:
        rirs: The array's impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        spacing: Between the microphones of an even line, in m. It runs along x from the origin.
        positions: Or else those of any array, (channel, 3), in m, with z up.
        listener: x, y and z in m. By default the array's centre.
        order: From 0 to 3.
        yaw: In degrees. The listener faces +x at 0, and +y at 90.
        missing: Channels to leave out, from 0. The silent and NaN ones always are.
        method: Any method of `field`: a label, a `Method`, or a plain function.
        match_energy: Without it the estimate has the least error, but is too quiet where unsure.
        full: Whether to return the frequencies at which it is right too.
        speed_of_sound: In m/s.
        device: "auto", "cpu" or "cuda".

    Returns:
        AmbiX responses ((order + 1)², time), in ACN order and SN3D scale, so that the first four
        are W, Y, Z and X. With `full`, a `Rendered`.

    Raises:
        InputError: If the listener is too far from the microphones, or as `interpolate` does.

    Examples:
        >>> xyz = rirbench.scenes.ball(16, 0.1, centre=(2, 2, 1.2))
        >>> rirs = rirbench.scenes.furnished_room(
        ...     (5, 4, 3), 0.4, (4, 3, 1.5), xyz, fs=8000, samples=2000
        ... )
        >>> rirbench.ambisonics(rirs, 8000, positions=xyz, listener=(2, 2, 1.2), order=1).shape
        (4, 2000)
    """
    array = as_array(rirs)
    geometry = geometry_of(len(array), spacing, positions)
    measurement = measurement_of(array, fs, geometry, speed_of_sound, missing)
    check_yaw(yaw)
    listeners = one_listener(listener, measurement)
    renderer = renderer_of(
        measurement, listeners, order, method, device, match_energy=match_energy, full=full
    )
    (responses,) = renderer.responses()
    responses, accuracy = turned(responses, yaw), renderer.accuracy
    if full:
        return Rendered(rirs=responses, **vars(accuracy))
    for doubt in accuracy.forecast.doubts:
        log.warning(doubt)
    if order and accuracy.shape in BLIND_SPOTS:
        log.warning(BLIND_SPOTS[accuracy.shape])
    return responses


def binaural(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    listener: ArrayLike | None = None,
    yaw: float = 0.0,
    hrtf: str | PathLike[str] | None = None,
    missing: Channels | None = None,
    method: MethodLike = DEFAULT_METHOD,
    match_energy: bool = True,
    full: bool = False,
    speed_of_sound: float = SPEED_OF_SOUND,
    device: str = "auto",
) -> Any:
    """Estimate the impulse responses at the two ears of a listener in or near a microphone array.

    Args:
        rirs: The array's impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        spacing: Between the microphones of an even line, in m. It runs along x from the origin.
        positions: Or else those of any array, (channel, 3), in m, with z up.
        listener: The centre of the head: x, y and z in m. By default the array's centre.
        yaw: In degrees. The listener faces +x at 0, and +y at 90.
        hrtf: A SOFA file. By default KEMAR's, which is downloaded on first use.
        missing: Channels to leave out, from 0. The silent and NaN ones always are.
        method: Any method of `field`: a label, a `Method`, or a plain function.
        match_energy: Without it the estimate has the least error, but is too quiet where unsure.
        full: Whether to return the frequencies at which it is right too.
        speed_of_sound: In m/s.
        device: "auto", "cpu" or "cuda".

    Returns:
        The responses (left and right, time), 3 ms later and 16 ms longer than those given. With
        `full`, a `Rendered`.

    Raises:
        InputError: If the HRTF cannot be used, or as `ambisonics` does.

    Examples:
        >>> xyz = rirbench.scenes.ball(16, 0.1, centre=(2, 2, 1.2))
        >>> rirs = rirbench.scenes.furnished_room(
        ...     (5, 4, 3), 0.4, (4, 3, 1.5), xyz, fs=8000, samples=2000
        ... )
        >>> left, right = rirbench.binaural(rirs, 8000, positions=xyz, yaw=-60, method="kernel")
        >>> bool(np.abs(left).max() > np.abs(right).max())
        True
    """
    filters = filters_of(hrtf, fs)
    found = ambisonics(
        rirs,
        fs,
        spacing=spacing,
        positions=positions,
        listener=listener,
        yaw=yaw,
        missing=missing,
        method=method,
        match_energy=match_energy,
        full=full,
        speed_of_sound=speed_of_sound,
        device=device,
    )
    if full:
        return replace(found, rirs=at_the_ears(found.rirs, filters))
    return at_the_ears(found, filters)


def filters_of(hrtf: str | PathLike[str] | None, fs: float) -> np.ndarray:
    path = downloads.fetch(downloads.KEMAR) if hrtf is None else Path(hrtf).expanduser()
    return ear_filters(read_hrtf(path), check_rate(fs))


def check_yaw(yaw: float) -> None:
    if not isinstance(yaw, Real) or not np.isfinite(yaw):
        raise InputError(f"The yaw is a number of degrees, not {yaw!r}.")


def one_listener(listener: ArrayLike | None, measurement: Measurement) -> np.ndarray:
    """(1, 3)."""
    centre = measurement.geometry.positions.mean(axis=0)
    points = as_points(centre if listener is None else listener, "The listener's coordinates")
    if len(points) > 1:
        raise InputError(f"The listener is one point of x, y and z, not {len(points)}.")
    return points


def renderer_of(
    measurement: Measurement,
    listeners: np.ndarray,
    order: int,
    method: MethodLike,
    device: str,
    plugins: Sequence[Path] = (),
    *,
    match_energy: bool,
    full: bool,
) -> Renderer:
    if not isinstance(order, int | np.integer) or not 0 <= order <= HIGHEST_ORDER:
        raise InputError(f"The order is a whole number from 0 to {HIGHEST_ORDER}, not {order!r}.")
    check_targets(listeners, measurement.geometry.positions, "The listener's coordinates")
    plan = plan_of(measurement, listeners)
    repair = repair_of(
        plan,
        method,
        device,
        plugins,
        match_energy=match_energy,
        full=full,
        quick_method=QUICK_METHOD,
    )
    return Renderer(repair, int(order))

"""Playing a dry sound in the room: reading it, and hearing it along a path.

A walk's responses are found at even steps along the way. At each sample, the sounds at the nearest
few steps are interpolated by a polynomial, so the listener glides, with a true Doppler shift.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import oaconvolve

from ...acoustics.signals import excerpt
from ...errors import InputError
from ...formats.arrays import read_array
from ...formats.paths import Waypoints
from ...formats.stored_array import MOST_VALUES
from ...formats.streams import COMPRESSED, read_compressed
from ..inspection.measurement import Measurement
from ..reading import at_rate

STEPS_IN_A_WAVELENGTH, TOP_HZ, INTERPOLATED_STEPS = 4, 12_000.0, 6
"""The steps resolve the wavelength at this frequency, or at a lower Nyquist frequency. The
polynomial runs through this many of them.
"""

POSES_PER_S, ROUNDING_S = 1000, 0.01
"""The path is sampled at this rate, and smoothed by a Gaussian of this standard deviation, since a
sudden turn would click.
"""

LONGEST_M = 30.0

log = logging.getLogger(__name__)


def read_dry_sound(path: Path, measurement: Measurement, channels: int) -> np.ndarray:
    """Return a file's sound in mono (time,), at the measurement's rate.

    It is refused if that many `channels` of it, with the room's decay, would exceed the size limit.
    """
    is_compressed = path.suffix.lower() in COMPRESSED and path.is_file()
    loaded = read_compressed(path) if is_compressed else read_array(path)
    if not np.isfinite(loaded.samples).all():
        raise InputError(f"'{path}' holds NaN or infinite values.")
    mono = replace(loaded, samples=loaded.samples.mean(axis=0, keepdims=True))
    if len(loaded.samples) > 1:
        log.info("The sound's %d channels were mixed to one.", len(loaded.samples))
    if not mono.samples.any():
        cause = "has channels that cancel each other" if loaded.samples.any() else "is silent"
        raise InputError(f"'{path}' {cause}.")
    fs = measurement.fs
    seconds = mono.samples.shape[1] / (mono.fs or fs)
    if seconds > (most := (MOST_VALUES / channels - measurement.rirs.shape[1]) / fs):
        raise InputError(
            f"'{path}' lasts {seconds:.0f} s. The limit for {channels} channels at {fs:g} Hz is "
            f"{most:.0f} s."
        )
    return at_rate(mono, fs, "sound", 2 * MOST_VALUES)[0, : int(np.ceil(seconds * fs - 1e-6))]


class Walk:
    """A walk along a `path`, for as long as the `sound` (time,) lasts.

    `places` (step, 3) lie at even distances along it, and need one set of responses each.
    """

    def __init__(
        self, path: Waypoints, sound: np.ndarray, fs: float, speed_of_sound: float
    ) -> None:
        self._sound, self._times = sound, np.arange(len(sound)) / fs
        self._ticks = np.arange(int(len(sound) / fs * POSES_PER_S) + 2) / POSES_PER_S
        poses = [np.interp(self._ticks, path.times, x) for x in (*path.points.T, path.yaws)]
        *axes, self._yaws = gaussian_filter1d(poses, ROUNDING_S * POSES_PER_S, mode="nearest")
        walked = np.r_[0, np.linalg.norm(np.diff(axes), axis=0).cumsum()]
        length = float(walked[-1])
        if length > LONGEST_M:
            raise InputError(f"The path is {length:.0f} m long; the limit is {LONGEST_M:g} m.")
        longest_step = speed_of_sound / min(fs / 2, TOP_HZ) / STEPS_IN_A_WAVELENGTH
        steps = int(np.ceil(length / longest_step - 1e-6))
        marks = np.linspace(0, length, steps + 1)
        self.places = np.transpose([np.interp(marks, walked, axis) for axis in axes])
        self._steps_taken = np.interp(self._times, self._ticks, walked * steps / (length or 1))

    @property
    def yaws(self) -> np.ndarray:
        """The listener's yaw at each sample, in degrees."""
        return np.interp(self._times, self._ticks, self._yaws)

    def heard(self, responses: Iterable[np.ndarray], channels: int) -> np.ndarray:
        """Return the sound (channel, time), given the `responses` (channel, time) at `places`."""
        count, taken = min(INTERPOLATED_STEPS, len(self.places)), self._steps_taken
        first = np.clip(taken.astype(int) - (count - 1) // 2, 0, len(self.places) - count)
        heard = np.zeros((channels, len(taken)), np.float32)
        for step, rirs in enumerate(responses):
            start, stop = np.searchsorted(first, [step - count + 1, step + 1])
            if start == stop:
                continue
            weights = _lagrange(taken[start:stop] - step, step - first[start:stop], count)
            played = excerpt(
                self._sound, start - rirs.shape[1] + 1, stop - start + rirs.shape[1] - 1
            )
            for channel, rir in zip(heard, rirs, strict=True):
                channel[start:stop] += weights * oaconvolve(played, rir, "valid")
        return heard


def walk_of(waypoints: Waypoints, dry: np.ndarray, measurement: Measurement) -> Walk:
    """Return the walk that lasts until the `dry` sound has died away, after checking its times."""
    seconds, (start, stop) = len(dry) / measurement.fs, waypoints.times[[0, -1]]
    if len(waypoints.times) > 1 and start >= seconds:
        raise InputError(
            f"The path begins at {start:g} s, when the sound of {seconds:.3g} s is over. Its times "
            "are in seconds from the start of the sound."
        )
    tail = measurement.rirs.shape[1] - 1
    if stop > seconds + tail / measurement.fs:
        log.warning("The sound ends at %.3g s, before the path does at %g s.", seconds, stop)
    return Walk(waypoints, np.pad(dry, (0, tail)), measurement.fs, measurement.speed_of_sound)


def _lagrange(beyond: np.ndarray, rank: np.ndarray, count: int) -> np.ndarray:
    """Return a step's Lagrange weight, for a listener who is so many steps `beyond` it.

    The step has that `rank` among the `count` steps that are interpolated.
    """
    weights = np.ones(len(beyond))
    for other in range(count):
        weights *= 1 + np.divide(beyond, rank - other, np.zeros(len(rank)), where=rank != other)
    return weights

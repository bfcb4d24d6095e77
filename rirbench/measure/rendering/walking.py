"""A sound as it is heard along a path.

The responses are found at even steps along the way. At each sample, the sounds at the nearest few
steps are interpolated by a polynomial, so the listener glides, with a true Doppler shift.
"""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import oaconvolve

from ...acoustics.signals import excerpt
from ...errors import InputError
from ...formats.paths import Waypoints

STEPS_IN_A_WAVELENGTH, TOP_HZ, INTERPOLATED_STEPS = 4, 12_000.0, 6
POSES_PER_S, ROUNDING_S = 1000, 0.01
"""Corners are rounded over this deviation in time, or a sudden turn would click."""

LONGEST_M = 30.0


class Walk:
    """A path, for as long as a `sound` (time,) lasts. `places` (step, 3) lie evenly on it."""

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
        """In degrees, at each sample."""
        return np.interp(self._times, self._ticks, self._yaws)

    def heard(self, responses: Iterable[np.ndarray], channels: int) -> np.ndarray:
        """(channel, time), from the `responses` (channel, time) at `places`."""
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


def _lagrange(beyond: np.ndarray, rank: np.ndarray, count: int) -> np.ndarray:
    """The weight of a step that has that `rank` among `count`, at so many steps `beyond` it."""
    weights = np.ones(len(beyond))
    for other in range(count):
        weights *= 1 + np.divide(beyond, rank - other, np.zeros(len(rank)), where=rank != other)
    return weights

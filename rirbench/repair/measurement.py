"""A user's array, checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.channels import dead_channels
from ..acoustics.quantities import check_rate, check_speed
from ..errors import InputError
from ..formats.loaded import MOST_CHANNELS, check_size
from ..scenes.geometry import Geometry
from .faults import channel_list

Channels = Sequence[int] | np.ndarray
"""Their numbers, or a bool for each channel."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """`rirs` is (channel, time). `dead`, and `missing`, which includes it, are a bool for each."""

    rirs: np.ndarray
    fs: float
    geometry: Geometry
    speed_of_sound: float
    dead: np.ndarray
    missing: np.ndarray


def measurement_of(
    rirs: np.ndarray,
    fs: float,
    geometry: Geometry,
    speed_of_sound: float,
    missing: Channels | None = None,
    first: int = 0,
) -> Measurement:
    """Channels count from `first`, in `missing` and in messages."""
    dead = dead_channels(rirs)
    lacking = dead if missing is None else _as_mask(missing, len(rirs), first)
    if len(forgotten := np.flatnonzero(dead & ~lacking)) and not (lacking | dead).all():
        raise InputError(
            f"Channels {channel_list(forgotten, first)} are silent or hold NaN, but are not "
            "among the missing ones. Add them, or list none to have them found."
        )
    return Measurement(
        rirs=rirs,
        fs=check_rate(fs),
        geometry=geometry,
        speed_of_sound=check_speed(speed_of_sound),
        dead=dead,
        missing=lacking | dead,
    )


def as_responses(rirs: ArrayLike) -> np.ndarray:
    array = np.asarray(rirs)
    if array.ndim != 2 or min(array.shape) < 2 or array.dtype.kind not in "fiu":
        raise InputError(
            "The responses must be real and (channel, time), with two channels or more, "
            f"not {array.dtype} {array.shape}."
        )
    if len(array) > array.shape[1] and (
        len(array) > MOST_CHANNELS or len(array) >= 4 * array.shape[1]
    ):
        raise InputError(
            f"The responses must be (channel, time), but {array.shape} looks transposed."
        )
    check_size("The array", array.size, len(array))
    return array.astype(float, copy=False)


def _as_mask(missing: Channels, channels: int, first: int) -> np.ndarray:
    given = np.atleast_1d(list(missing) if isinstance(missing, set) else missing)
    if given.dtype == bool and given.shape == (channels,):
        return given
    if given.size and (given.dtype.kind not in "iu" or given.ndim != 1):
        raise InputError(f"The missing channels must be whole numbers, or {channels} bools.")
    for number in given[(given < first) | (given >= channels + first)]:
        raise InputError(
            f"Channel {number} is out of range: they run from {first} to {channels + first - 1}."
        )
    return np.isin(np.arange(channels) + first, given)

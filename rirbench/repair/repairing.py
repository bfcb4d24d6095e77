"""Repairing a user's own measurement."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.channels import dead_channels
from ..acoustics.quantities import check_rate, check_spacing, check_speed
from ..core.progress import Progress, no_progress
from ..errors import InputError
from ..formats.loaded import MOST_CHANNELS, check_size
from ..running.solving import Solver
from ..scenes.masks import runs_of
from ..tasks.interp.problem import InterpEstimate, InterpProblem
from . import diagnosis

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """An array (channel, time) and its faults, each a bool for each channel.

    Steady and inverted channels are neither repaired nor used to repair others.
    """

    rirs: np.ndarray
    fs: float
    spacing: float
    speed_of_sound: float
    missing: np.ndarray
    steady: np.ndarray
    inverted: np.ndarray

    @property
    def trusted(self) -> np.ndarray:
        return ~(self.missing | self.steady | self.inverted)


def channel_list(mask: np.ndarray, first: int) -> str:
    """As in "3,7-9", with the channels counted from `first`."""
    runs = (run + first for run in runs_of(mask))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def examine(
    rirs: ArrayLike,
    fs: float,
    spacing: float,
    speed_of_sound: float,
    missing: Sequence[int] | np.ndarray | None,
    first: int = 0,
) -> Measurement:
    """Check a user's array and name its faults. Channels count from `first`, in `missing` too."""
    fs, spacing, speed_of_sound = (
        check_rate(fs),
        check_spacing(spacing),
        check_speed(speed_of_sound),
    )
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
    array = array.astype(float, copy=False)
    dead = dead_channels(array)
    lacking = dead if missing is None else _as_mask(missing, len(array), first)
    if (lacking | dead).all():
        raise InputError(
            "All channels are missing, silent or NaN, so there is nothing to repair from."
        )
    if (dead & ~lacking).any():
        raise InputError(
            f"Channels {channel_list(dead & ~lacking, first)} are silent or hold NaN, but are not "
            "among the missing ones. Add them, or list none to have them found."
        )
    steady = diagnosis.steady_channels(array, ~lacking)
    inverted = diagnosis.inverted_channels(array, ~lacking & ~steady, fs, spacing / speed_of_sound)
    if missing is None and dead.any():
        log.info("Silent or NaN, and taken as missing: channels %s.", channel_list(dead, first))
    for fault, mask in [("Only hiss or hum", steady), ("Inverted in polarity", inverted)]:
        if mask.any():
            log.warning(
                "%s: channels %s. They are left as they are and not used; "
                "list them as missing to replace them.",
                fault,
                channel_list(mask, first),
            )
    return Measurement(
        rirs=array,
        fs=fs,
        spacing=spacing,
        speed_of_sound=speed_of_sound,
        missing=lacking,
        steady=steady,
        inverted=inverted,
    )


def _as_mask(missing: Sequence[int] | np.ndarray, channels: int, first: int) -> np.ndarray:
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


@dataclass(frozen=True)
class Repair:
    """How to repair."""

    solver: Solver
    denoise: bool = False
    match_energy: bool = False

    def apply(
        self, measurement: Measurement, upsample: int = 1, progress: Progress = no_progress
    ) -> InterpEstimate:
        """The repaired array. Real microphone i becomes channel i × `upsample`."""
        shape = output_shape(measurement, upsample)
        observed, wanted = np.zeros(shape[0], bool), np.ones(shape[0], bool)
        observed[::upsample], wanted[::upsample] = measurement.trusted, measurement.missing
        given = np.zeros(shape)
        given[observed] = measurement.rirs[measurement.trusted]
        problem = InterpProblem(
            rirs=given,
            observed=observed,
            fs=measurement.fs,
            spacing=measurement.spacing / upsample,
            speed_of_sound=measurement.speed_of_sound,
        )
        estimate: InterpEstimate = self.solver.for_user(problem, progress)
        unchanged = ~measurement.missing & ~(measurement.trusted & self.denoise)
        estimate.rirs[::upsample][unchanged] = measurement.rirs[unchanged]
        if estimate.variance is not None:
            estimate.variance[::upsample][unchanged] = 0
        if self.match_energy:
            from .energy import match_energy

            match_energy(estimate.rirs, observed, wanted, measurement.fs)
            return InterpEstimate(rirs=estimate.rirs)  # The variance was that of another estimate.
        return estimate


def output_shape(measurement: Measurement, upsample: int) -> tuple[int, int]:
    if not isinstance(upsample, int | np.integer) or upsample < 1:
        raise InputError(f"upsample must be a whole number from 1, not {upsample}.")
    channels, samples = (len(measurement.rirs) - 1) * upsample + 1, measurement.rirs.shape[1]
    check_size("The upsampled array", channels * samples, channels)
    return channels, samples

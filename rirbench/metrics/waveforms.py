"""The errors of waveforms. Arrays are (channel, time), or (time,) for one channel.

Channels whose truth is silent are left out. A *span* is the direct sound, the early reflections or
the late reverberation. It is counted from each channel's own onset in the truth, which is its first
sample within 20 dB of its peak. A span in which the truth is silent gives NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.bands import ALL_OCTAVES, band_energies
from ..acoustics.onsets import onsets_of
from ..acoustics.quantities import check_rate
from ..acoustics.signals import in_decibels
from ..errors import InputError

FLOOR = 1e-10
"""A perfect estimate scores −100 dB."""


Value = TypeVar("Value")


@dataclass(frozen=True)
class Truth:
    """Audible true responses (channel, time) at `fs` Hz, against which many estimates are scored.

    `memo` keeps whatever has been worked out from them alone.
    """

    rirs: np.ndarray
    fs: float
    memo: dict[Any, Any] = field(default_factory=dict)

    def once(self, function: Callable[..., Value], *more: Any) -> Value:
        """Return `function(rirs, fs, *more)`, which is called only the first time."""
        if (key := (function.__module__, function.__name__, *more)) not in self.memo:
            self.memo[key] = function(self.rirs, self.fs, *more)
        return self.memo[key]


def against(estimate: ArrayLike, truth: ArrayLike, fs: float) -> tuple[np.ndarray, Truth]:
    """Check the arguments of a metric, and return the audible channels of both."""
    guess, true = audible(estimate, truth)
    return guess, Truth(true, check_rate(fs))


def decibels(ratio: float | np.ndarray) -> np.ndarray:
    """Convert a ratio of energies to dB.

    Args:
        ratio: A number, or an array of any shape.

    Returns:
        10 log₁₀ of it, but no lower than −100 dB.
    """
    return in_decibels(ratio, floor=FLOOR)


def energy(rirs: np.ndarray) -> np.ndarray:
    return np.sum(rirs**2, axis=-1)


def paired(estimate: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return both as floats of one shape. Broadcasting would hide a mistake; integers overflow."""
    if np.iscomplexobj(estimate) or np.iscomplexobj(truth):
        raise InputError("A metric takes real numbers, not complex ones.")
    first, second = np.asarray(estimate, float), np.asarray(truth, float)
    if first.shape != second.shape or first.ndim > 2 or not first.size:
        raise InputError(
            f"The estimate has shape {first.shape} and the truth {second.shape}. "
            "They must be alike, not empty, and of at most two axes."
        )
    return first, second


def audible(estimate: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return both arrays (channel, time), with only the channels whose truth is not silent."""
    guess, true = map(np.atleast_2d, paired(estimate, truth))
    if not (np.isfinite(guess).all() and np.isfinite(true).all()):
        raise InputError("The estimate or the truth holds NaN or infinite values.")
    if not (heard := true.any(axis=1)).any():
        raise InputError("The truth is silent, so no error relative to it is defined.")
    return (guess, true) if heard.all() else (guess[heard], true[heard])


def check_octave(fs: float | None, octave: int) -> float:
    """Check that `octave` is a standard centre in Hz, and return the checked sampling rate."""
    if fs is None or octave not in ALL_OCTAVES:
        raise InputError(
            "An octave needs fs, and its centre is one of 125, 250, 500, 1000 Hz and so on."
        )
    return check_rate(fs)


def nmse(
    estimate: ArrayLike, truth: ArrayLike, fs: float | None = None, octave: int | None = None
) -> float:
    """Return the normalised mean squared error, by equation 10 of Pezzoli et al. (2022).

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate in Hz, which only an octave needs.
        octave: The centre of an octave in Hz, such as 1000. By default broadband.

    Returns:
        The mean over channels of each one's error energy over its truth's, in dB. An octave is an
        ideal band.

    Examples:
        >>> truth = np.ones((2, 100))
        >>> round(rirbench.metrics.nmse(0.9 * truth, truth), 1)
        -20.0
    """
    guess, true = audible(estimate, truth)
    if octave is None:
        return float(decibels(np.mean(energy(guess - true) / energy(true))))
    return nmse_by_octave(guess, Truth(true, check_octave(fs, octave))).get(octave, np.nan)


def nmse_by_octave(guess: np.ndarray, truth: Truth) -> dict[int, float]:
    errors = band_energies(guess - truth.rirs, truth.fs)
    return {
        centre: float(decibels(np.mean(errors[centre] / energies)))
        for centre, energies in truth.once(band_energies).items()
        if energies.all()
    }


def nmse_pooled(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the summed error over the summed truth, so that loud channels weigh more.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.

    Returns:
        The error in dB.
    """
    guess, true = audible(estimate, truth)
    return float(decibels(energy(guess - true).sum() / energy(true).sum()))


def cosine_distance(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the mean over channels of 1 − cos², which ignores gain and sign.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.

    Returns:
        A number from 0 to 1. A silent estimate scores 1.
    """
    return float(np.mean(1 - _cosines(*audible(estimate, truth)) ** 2))


def one_minus_cos(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the mean over channels of 1 − cos, which ignores gain.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.

    Returns:
        A number from 0 to 2. Silence scores 1, and an inverted estimate 2.
    """
    return float(np.mean(1 - _cosines(*audible(estimate, truth))))


def _cosines(guess: np.ndarray, true: np.ndarray) -> np.ndarray:
    norms = np.sqrt(energy(guess)) * np.sqrt(energy(true))
    return np.clip(np.sum(guess * true, axis=1) / np.where(norms > 0, norms, 1), -1, 1)


DIRECT_ENDS_MS, EARLY_ENDS_MS = 2.5, 50.0


def nmse_direct(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return `nmse_pooled` from the start up to 2.5 ms after each truth's onset.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The error in dB.
    """
    return nmse_by_span(*against(estimate, truth, fs))["direct"]


def nmse_early(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return `nmse_pooled` from 2.5 to 50 ms after each truth's onset.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The error in dB.
    """
    return nmse_by_span(*against(estimate, truth, fs))["early"]


def nmse_late(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return `nmse_pooled` from 50 ms after each truth's onset to the end.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The error in dB.
    """
    return nmse_by_span(*against(estimate, truth, fs))["late"]


def nmse_by_span(guess: np.ndarray, truth: Truth) -> dict[str, float]:
    true, fs = truth.rirs, truth.fs
    since_onset = np.arange(true.shape[1]) - truth.once(onsets_of)[:, None]
    is_reflected, is_late = (
        since_onset >= ms * fs / 1000 for ms in (DIRECT_ENDS_MS, EARLY_ENDS_MS)
    )
    spans = {"direct": ~is_reflected, "early": is_reflected & ~is_late, "late": is_late}
    errors, energies = (guess - true) ** 2, true**2
    totals = {name: (errors.sum(where=x), energies.sum(where=x)) for name, x in spans.items()}
    return {
        name: float(decibels(error / energy)) if energy else np.nan
        for name, (error, energy) in totals.items()
    }

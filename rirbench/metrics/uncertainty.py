"""The metrics that judge the variance which a method states for each sample's error."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .waveforms import audible


def crps(estimate: ArrayLike, truth: ArrayLike, variance: ArrayLike | None = None) -> float:
    """Return the continuous ranked probability score.

    Each sample is taken as a normal distribution about the estimate. The true variance scores best,
    and with none the score is the mean absolute error.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        variance: The variance of each sample's error, in the same shape.

    Returns:
        A share of the truth's mean magnitude, so that silence scores 1.
    """
    from scipy.special import erf

    errors, deviations, true = _errors(estimate, truth, variance)
    if variance is not None:
        scaled = np.full(errors.shape, 30.0)  # From here on, a deviation is as good as none.
        np.divide(errors, np.sqrt(2) * deviations, out=scaled, where=errors < 40 * deviations)
        spread = (np.sqrt(2) * np.exp(-(scaled**2)) - 1) / np.sqrt(np.pi)
        errors = errors * erf(scaled) + deviations * spread
    return float(errors.mean() / np.abs(true).mean())


def within_deviation(estimate: ArrayLike, truth: ArrayLike, variance: ArrayLike | None) -> float:
    """Return the share of samples that lie within one stated standard deviation of the truth.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        variance: The variance of each sample's error, in the same shape.

    Returns:
        The share in percent. For a normal error, 68 is right.
    """
    errors, deviations, _ = _errors(estimate, truth, variance)
    return np.nan if variance is None else float(100 * np.mean(errors <= deviations))


def _errors(
    estimate: ArrayLike, truth: ArrayLike, variance: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the absolute errors, stated deviations and truth of the channels that hold sound."""
    guess, true = audible(estimate, truth)
    deviations = np.zeros(())
    if variance is not None:
        if np.ndim(variance) == 0:
            variance = np.full(np.shape(truth), variance)
        if np.shape(variance) != np.shape(truth) or not (np.asarray(variance) >= 0).all():
            raise InputError(
                "The variance must be one number or of the truth's shape, and not < 0."
            )
        deviations = np.sqrt(audible(variance, truth)[0])
    return np.abs(guess - true), deviations, true

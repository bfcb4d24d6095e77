"""The metrics of `ssl`, over many cases. Arrays are (case,), and angles are degrees."""

import numpy as np
from numpy.typing import ArrayLike

from .waveforms import paired


def _errors(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """Return each case's error the shorter way round, or of several angles the largest."""
    difference = np.atleast_1d(np.abs(np.subtract(*paired(estimate, truth)))) % 360
    return np.minimum(difference, 360 - difference).reshape(len(difference), -1).max(axis=1)


def angle_error(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the mean absolute error of angles, the shorter way round.

    Args:
        estimate: Angles in degrees, (case,) or (case, angle). Of several, a case's worst counts.
        truth: The true ones, in the same shape.

    Returns:
        The error in degrees.
    """
    return float(np.mean(_errors(estimate, truth)))


def share_under(estimate: ArrayLike, truth: ArrayLike, limit: float = 10) -> float:
    """Return the share of cases whose error is under a limit. NaN counts as a miss.

    Args:
        estimate: Angles in degrees, (case,) or (case, angle). Of several, a case's worst counts.
        truth: The true ones, in the same shape.
        limit: The limit, in degrees.

    Returns:
        The share in percent.
    """
    return float(100 * np.mean(_errors(estimate, truth) < limit))


def error_within(estimate: ArrayLike, truth: ArrayLike, limit: float = 10) -> float:
    """Return the mean error of the cases whose error is under a limit.

    Args:
        estimate: Angles in degrees, (case,) or (case, angle). Of several, a case's worst counts.
        truth: The true ones, in the same shape.
        limit: The limit, in degrees.

    Returns:
        The error in degrees.
    """
    errors = _errors(estimate, truth)
    return float(np.mean(errors[errors < limit])) if (errors < limit).any() else np.nan


def nrmse(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the RMS error of delays, over the truth's standard deviation.

    Args:
        estimate: Delays (case,), in any unit.
        truth: The true ones, in the same shape and unit.

    Returns:
        A ratio, or NaN if the truth does not vary.
    """
    guess, true = paired(estimate, truth)
    varies = np.var(true) > 1e-9 * np.mean(true**2)
    return float(np.sqrt(np.mean((guess - true) ** 2) / np.var(true))) if varies else np.nan


def share_confident(confidence: ArrayLike, least: float = 0.8) -> float:
    """Return the share of answers whose confidence reaches `least`.

    Args:
        confidence: Probabilities, (case,).
        least: The lowest probability that counts as confident.

    Returns:
        The share in percent.
    """
    return float(100 * np.mean(np.asarray(confidence) >= least))

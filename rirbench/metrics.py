"""Every metric, as a function of arrays."""

import numpy as np

FLOOR = 1e-10
"""A perfect estimate scores −100 dB."""


def decibels(ratio: float | np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(ratio, FLOOR))


def _energy(rirs: np.ndarray) -> np.ndarray:
    return np.sum(rirs**2, axis=-1)


def nmse(estimate: np.ndarray, truth: np.ndarray) -> float:
    """Equation 10 of Pezzoli et al. (2022) in dB, over the channels whose truth is not silent."""
    audible = truth.any(axis=1)
    return float(decibels(np.mean(_energy(estimate - truth)[audible] / _energy(truth)[audible])))


def cosine_distance(estimate: np.ndarray, truth: np.ndarray) -> float:
    """The mean of 1 − cos², which ignores gain and sign. A silent estimate scores 1."""
    norms = _energy(estimate) * _energy(truth)
    squared = np.sum(estimate * truth, axis=1) ** 2 / np.where(norms > 0, norms, 1)
    return float(np.mean(1 - squared))

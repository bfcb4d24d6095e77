"""What geometry alone says of a point, in a diffuse field. Positions are (N, 3), in m."""

from itertools import pairwise

import numpy as np
from scipy import fft
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

NEIGHBOURS = 14
_MISMATCH = 0.003
_FREQUENCIES = 10 * 2 ** (np.arange(28) / 2)
_UNEXPLAINED_AT_REACH = 0.25


def nearest_few(points: np.ndarray, microphones: np.ndarray, count: int = NEIGHBOURS) -> np.ndarray:
    """(point, neighbour): indices of microphones, the nearest first."""
    return KDTree(microphones).query(points, np.arange(min(count, len(microphones))) + 1)[1]


def _distances(points: np.ndarray, around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    among = np.linalg.norm(around[:, :, None] - around[:, None], axis=-1)
    return among, np.linalg.norm(around - points[:, None], axis=-1)[..., None]


def unexplained(
    points: np.ndarray, around: np.ndarray, frequencies: np.ndarray, speed: float
) -> np.ndarray:
    """(point, frequency): the share of the energy that the microphones `around` each point,
    (point, neighbour, 3), cannot predict.
    """
    among, across = _distances(points, around)
    shares = []
    for half_waves in 2 * frequencies / speed:
        link = np.sinc(half_waves * across)
        coherence = np.sinc(half_waves * among) + _MISMATCH * np.eye(among.shape[1])
        shares.append(1 - np.sum(link * np.linalg.solve(coherence, link), axis=(1, 2)))
    return np.clip(np.transpose(shares), 1e-6, 1)


def reach(points: np.ndarray, around: np.ndarray, speed: float) -> np.ndarray:
    """The frequency in Hz at which a quarter is unexplained. It tells how hard a point is."""
    rising = np.maximum.accumulate(np.log(unexplained(points, around, _FREQUENCIES, speed)), axis=1)
    limit, logs = np.log(_UNEXPLAINED_AT_REACH), np.log(_FREQUENCIES)
    return np.exp([np.interp(limit, row, logs) for row in rising])


def nearness(points: np.ndarray, around: np.ndarray) -> np.ndarray:
    """(point, neighbour): weights that sum to 1. On a line, those of linear interpolation."""
    among, across = _distances(points, around)
    scale = 4 * across.max(axis=1, keepdims=True) + 1e-9
    weights = np.linalg.solve(np.exp(-among / scale), np.exp(-across / scale))[..., 0]
    weights[weights < 0.15 * weights.max(axis=1, keepdims=True)] = 0
    return weights / weights.sum(axis=1, keepdims=True)


def unpredictable_noise(
    points: np.ndarray, microphones: np.ndarray, samples: int, fs: float, speed: float
) -> np.ndarray:
    """(point, time): white noise of unit power, as coherent between the points as the part of a
    diffuse field that the microphones cannot predict. It is seeded, so that a repair repeats.
    """
    microphones = microphones[np.unique(nearest_few(points, microphones))]
    among, across = cdist(microphones, microphones), cdist(microphones, points)
    between = cdist(points, points)
    size = fft.next_fast_len(samples, real=True)
    f, rng = fft.rfftfreq(size, 1 / fs), np.random.default_rng(0)
    spectra = np.empty((len(points), len(f)), np.complex64)
    edges = np.unique(np.r_[0, np.geomspace(min(4, len(f)), len(f), 64).round()].astype(int))
    for low, high in pairwise(edges):
        half_waves = 2 * f[low:high].mean() / speed
        link = np.sinc(half_waves * across)
        known = np.sinc(half_waves * among) + _MISMATCH * np.eye(len(among))
        left = np.sinc(half_waves * between) - link.T @ np.linalg.solve(known, link)
        left += 1e-6 * np.eye(len(left))
        mixing = np.linalg.cholesky(left) / np.sqrt(left.diagonal())[:, None]
        draws = rng.standard_normal((len(points), 2 * (high - low)), np.float32)
        spectra[:, low:high] = (mixing.astype(np.float32) @ draws).view(np.complex64)
    return fft.irfft(spectra, size)[:, :samples] * np.float32(np.sqrt(size / 2))

"""Small operations on responses. Time is the last axis."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft


def excerpt(rir: np.ndarray, start: int, length: int) -> np.ndarray:
    """`length` samples from `start`, with zeros beyond either end."""
    part = np.zeros((*rir.shape[:-1], length), rir.dtype)
    low, high = max(start, 0), min(start + length, rir.shape[-1])
    if low < high:
        part[..., low - start : high - start] = rir[..., low:high]
    return part


def excerpts(rirs: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """The same of each channel (channel, time), from its own start."""
    return np.array([excerpt(rir, start, length) for rir, start in zip(rirs, starts, strict=True)])


def delayed(rir: np.ndarray, samples: float) -> np.ndarray:
    """A delay by whole samples is exact."""
    whole, length = round(samples), rir.shape[-1]
    if abs(samples - whole) > 1e-6:
        size = fft.next_fast_len(length + 256, real=True)
        turn = np.exp(-2j * np.pi * fft.rfftfreq(size) * (samples - whole))
        rir = fft.irfft(fft.rfft(rir, size) * turn, size)[..., :length]
    return excerpt(rir, -whole, length)


def in_decibels(power: ArrayLike) -> np.ndarray:
    return 10 * np.log10(np.asarray(power, float) + 1e-30)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high`."""
    return np.clip((values - low) / (high - low), 0, 1)

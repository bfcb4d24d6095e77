"""Filters that make the responses easier to model, and that are undone afterwards."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

_ORDER = 64


def sharpening_filter(rirs: np.ndarray) -> np.ndarray:
    """Return a minimum-phase filter that halves the mean spectrum's peaks in dB, to cut ringing."""
    size = fft.next_fast_len(2 * max(rirs.shape[1], _ORDER), real=True)
    magnitude = np.sqrt(sum(np.abs(fft.rfft(rir, size)) ** 2 for rir in rirs))
    correlation = fft.irfft(magnitude, size)[: _ORDER + 1] * np.exp(
        -(np.linspace(0, 1, _ORDER + 1) ** 2)
    )
    correlation[0] *= 1.05
    return np.r_[1, -solve_toeplitz(correlation[:-1], correlation[1:])]


def _delay(rir: np.ndarray, samples: float) -> np.ndarray:
    if not samples:
        return rir
    size = fft.next_fast_len(len(rir) + 256, real=True)
    turn = np.exp(-2j * np.pi * fft.rfftfreq(size) * samples)
    return fft.irfft(fft.rfft(rir, size) * turn, size)[: len(rir)]


@dataclass(frozen=True)
class Conditioning:
    """A filter for all channels, and the removal of a skew between odd and even channels.

    `skew` is in samples. A channel's `parity` is ±0.5, or 0 where it is unknown.
    """

    taps: np.ndarray
    skew: float = 0.0

    def apply(self, rir: np.ndarray, parity: float) -> np.ndarray:
        return _delay(lfilter(self.taps, 1, rir), -self.skew * parity)

    def undo(self, rir: np.ndarray, parity: float) -> np.ndarray:
        return lfilter([1], self.taps, _delay(rir, self.skew * parity))

    def power_gain(self, bins: int) -> np.ndarray:
        turns = np.outer(np.linspace(0, np.pi, bins), np.arange(len(self.taps)))
        return np.abs(np.exp(-1j * turns) @ self.taps) ** 2

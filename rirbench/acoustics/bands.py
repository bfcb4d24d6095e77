"""Octave bands. Time is the last axis."""

import numpy as np
from numpy import fft

OCTAVES = (125, 250, 500, 1000, 2000, 4000, 8000, 16000)


def octave_bins(frequencies: np.ndarray, centre: float) -> np.ndarray:
    return (frequencies >= centre / np.sqrt(2)) & (frequencies < centre * np.sqrt(2))


def octaves_of(samples: int, fs: float) -> list[int]:
    """The centres below the Nyquist frequency of which the response holds four periods."""
    return [centre for centre in OCTAVES if 4 * fs / samples <= centre < fs / 2]


def octave_energies(rirs: np.ndarray, fs: float) -> dict[int, np.ndarray]:
    """Each channel's energy in each ideal octave band, up to a common factor."""
    length = 2 ** (2 * rirs.shape[-1] - 1).bit_length()
    power = np.abs(fft.rfft(rirs, length)) ** 2
    frequencies = fft.rfftfreq(length, 1 / fs)
    return {
        centre: power[..., octave_bins(frequencies, centre)].sum(axis=-1)
        for centre in octaves_of(rirs.shape[-1], fs)
    }

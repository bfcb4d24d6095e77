"""The error of the levels in time and frequency, which ignores the phase."""

import numpy as np
from numpy.typing import ArrayLike

from .waveforms import Truth, against, decibels

FRAME_SECONDS = 0.02
RANGE_DB = 40.0


def spectral_distance(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return the RMS difference of the levels in third octaves and frames of 20 ms.

    Only the time-frequency bins count in which the truth is within 40 dB of that channel's loudest.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The distance in dB. Silence scores 100.
    """
    return level_distance(*against(estimate, truth, fs))


def level_distance(estimate: np.ndarray, truth: Truth) -> float:
    """Do the work of `spectral_distance`, for arguments that are already checked."""
    guess, true = _band_energies(estimate, truth.fs), truth.once(_band_energies)
    counts = true >= true.max(axis=(1, 2), keepdims=True) * 10 ** (-RANGE_DB / 10)
    return float(np.sqrt(np.mean(decibels(guess[counts] / true[counts]) ** 2)))


def _band_energies(rirs: np.ndarray, fs: float) -> np.ndarray:
    """Return the energies (channel, frame, third octave), in Hann frames that overlap by half."""
    from scipy import fft

    hop = round(FRAME_SECONDS * fs / 2)
    padded = np.pad(rirs, [(0, 0), (hop, hop + -rirs.shape[1] % hop)])
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * hop, axis=1)[:, ::hop]
    spectra = fft.rfft(frames * np.hanning(2 * hop + 1)[:-1])[..., 1:]
    bands = np.round(3 * np.log2(fft.rfftfreq(2 * hop, 1 / fs)[1:] / 1000))
    return (spectra.real**2 + spectra.imag**2) @ (bands[:, None] == np.unique(bands))

"""An estimate of the sensors' own noise, from the measured channels alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

_MOST_CHANNELS = 32
_UNREACHABLE = 1e-4
_FEWEST_VALUES = 300


def _short_spectra(rirs: np.ndarray, size: int) -> np.ndarray:
    """Return spectra (channel, frame, bin), in which white noise has its variance in every bin."""
    window = np.hanning(size + 2)[1:-1]
    frames = sliding_window_view(rirs, size, axis=1)[:, :: size // 2]
    return fft.rfft(frames * (window / np.linalg.norm(window)))


def noise_spectrum(rirs: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the noise variance at evenly spaced frequencies from 0 to the Nyquist frequency.

    `positions` (channel, 3) are in samples. Below the spatial aliasing limit, some patterns across
    the array match no propagating wave. Whatever they hold during the quietest part of the response
    is noise.
    """
    size = min(128, rirs.shape[1] // 2 * 2)
    if size < 16:
        return np.zeros(2)
    middle = positions[np.linalg.norm(positions - positions.mean(axis=0), axis=1).argmin()]
    chosen = np.linalg.norm(positions - middle, axis=1).argsort()[:_MOST_CHANNELS]
    spectra = _short_spectra(rirs[chosen], size)
    distances = np.linalg.norm(positions[chosen, None] - positions[chosen], axis=2)
    # Take each bin as one higher, since the window leaks in that much of the next frequencies.
    half_waves = 2 * (np.arange(spectra.shape[2]) + 1) / size
    strengths, patterns = np.linalg.eigh(np.sinc(half_waves[:, None, None] * distances))
    is_unreachable = strengths < _UNREACHABLE
    is_unreachable[:2] = False  # Each channel's own offset lies there.
    if not is_unreachable.any():
        return np.zeros(2)
    stray = np.abs(spectra.T @ patterns).transpose(1, 0, 2)[:, is_unreachable] ** 2
    groups = np.array_split(stray, np.clip(stray.size // _FEWEST_VALUES, 1, len(stray)))
    # A median ignores hum and rumble. For noise it is ln 2 times the mean.
    variance = np.quantile([np.median(group) for group in groups], 0.2) / np.log(2)
    # No band can hold more noise than its quietest frames hold in all.
    power = np.mean(np.abs(spectra) ** 2, axis=0)
    ceiling = 1.5 * np.quantile(power, 0.2, axis=0)
    return np.minimum(variance, ceiling)

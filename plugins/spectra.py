"""Short-time spectra of a two-microphone recording, for the `ssl` methods."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter1d

from rirbench import Unsupported

FS = 16_000
BLOCK_SECONDS = 6.0
EMPTY = 1e-5
"""A band with under this fraction of the loud bands' power is empty.

It holds only what resampling or rounding left there.
"""

_CHUNK = 32
_LOWER_RATES = (4000, 6000, 8000, 11_025, 12_000)


def spectra_in_blocks(signals: np.ndarray, fs: float, size: int, hop: int) -> Iterator[np.ndarray]:
    """Yield spectra (2, frame, bin) at 16 kHz, a few seconds at a time to bound the memory."""
    scale = max(float(signals.max()), -float(signals.min())) or 1.0
    found = False
    for block in np.array_split(signals, np.ceil(signals.shape[1] / fs / BLOCK_SECONDS), axis=1):
        block = np.asarray(block / scale, np.float32)
        if fs != FS:
            from scipy.signal import resample_poly

            ratio = Fraction(FS / fs).limit_denominator(2000)
            block = resample_poly(
                block, ratio.numerator, ratio.denominator, axis=1, window=("kaiser", 9)
            )
        if block.shape[1] >= size and len(wanted := _frames_with_sound(block, size, hop)):
            frames = sliding_window_view(block - block.mean(axis=1, keepdims=True), size, axis=1)
            found = True
            yield fft.rfft(frames[:, wanted] * np.hanning(size + 1)[:-1].astype(np.float32))
    if not found:
        raise Unsupported(f"No frame of {1000 * size / FS:.0f} ms has sound in both microphones.")


def _frames_with_sound(block: np.ndarray, size: int, hop: int) -> np.ndarray:
    """Return the first sample of each frame that has sound in both channels.

    Frames that touch digital silence are left out if possible, since its edge is a click at zero
    lag.
    """
    chunks = block[:, : block.shape[1] // _CHUNK * _CHUNK].reshape(2, -1, _CHUNK)
    sounding = np.r_[0, np.cumsum((chunks != chunks[..., :1]).any(axis=2).all(axis=0))]
    starts = np.arange(0, block.shape[1] - size + 1, hop)
    counts = sounding[(starts + size) // _CHUNK] - sounding[starts // _CHUNK]
    is_whole = counts == size // _CHUNK
    return starts[is_whole if is_whole.any() else counts > 0]


def occupied_bins(spectra: np.ndarray, fs: float) -> np.ndarray:
    """Return a mask (bin,) of the bins that hold sound.

    Bins above the first empty band past the spectral peak are excluded, since they hold only
    spectral images.
    """
    power = uniform_filter1d(
        np.mean(spectra.real**2 + spectra.imag**2, axis=(0, 1), dtype=float), 9
    )
    occupied = power > EMPTY * np.quantile(power, 0.95)
    peak = int(power[8:].argmax()) + 8
    occupied[peak:] = np.logical_and.accumulate(occupied[peak:])
    return occupied & (np.linspace(0, FS / 2, len(power)) <= _highest_frequency(spectra, fs))


def _highest_frequency(spectra: np.ndarray, fs: float) -> float:
    """Return the highest usable frequency in Hz, about half the lowest rate the recording has had.

    Upsampling leaves a fading mirror image of the spectrum above the old Nyquist frequency, and its
    phase gives a wrong delay. The image is recognised by its ripple from frame to frame, which
    matches that of the band that it mirrors.
    """
    per_hertz = 2 * (spectra.shape[-1] - 1) / FS
    offsets = np.arange(round(60 * per_hertz), round(330 * per_hertz))
    for rate in _LOWER_RATES if spectra.shape[1] >= 8 else ():
        fold = round(rate * per_hertz)
        above = fold // 2 + offsets
        levels = np.log(np.abs(spectra[0, :200, [above, fold - above]]) + 1e-12)
        ripple = np.diff(np.diff(levels, axis=1), axis=2).reshape(2, -1)
        if rate < fs and ripple[0] @ ripple[1] > 0.4 * np.prod(np.linalg.norm(ripple, axis=1)):
            return 0.46 * rate  # Downsampling left aliases just below the old Nyquist frequency.
    return fs / 2

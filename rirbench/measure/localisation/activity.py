"""How far each stretch of a recording stands above what sounds all the time."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ...tasks.ssl.recordings import Recording

FRAMES = 16
"""In a step. A step lasts half a second, and a window is two steps."""

_EDGES = np.array([120, 500, 1000, 2000, 3500, 5500, 8000])
_NEARBY = 20 * FRAMES
"""Frames that share a floor of their own, since a fan may start and stop."""

_STEADY = 3.0
"""Steady noise has a mean up to this many dB above its floor."""


def step_of(fs: float) -> int:
    """In samples."""
    return FRAMES * round(fs / 2 / FRAMES)


def _band_powers(recording: Recording) -> np.ndarray:
    """(frame, band) of the first two channels, and NaN in digital silence."""
    size = step_of(recording.fs) // FRAMES
    frequencies = fft.rfftfreq(size, 1 / recording.fs)[:, None]
    bands = (frequencies >= _EDGES[:-1]) & (frequencies < _EDGES[1:])
    bands, window = bands[:, bands.any(axis=0)].astype(float), np.hanning(size + 1)[:-1]
    powers = []
    for block in recording.blocks(size):
        frames = block[:2, : block.shape[1] // size * size].reshape(2, -1, size)
        spectra = fft.rfft(frames * window.astype(block.dtype))[..., : len(bands)]
        power = np.sum(np.abs(spectra).astype(float) ** 2, axis=0) @ bands
        power[(frames == frames[..., :1]).all(axis=2).any(axis=0)] = np.nan
        powers.append(power)
    return np.concatenate(powers)


def _floor(powers: np.ndarray) -> np.ndarray:
    sounding = powers[~np.isnan(powers[:, 0])]
    if not len(sounding):
        return np.full(powers.shape[1], np.inf)
    floor = np.quantile(uniform_filter1d(sounding, 3, axis=0), 0.1, axis=0)
    # A band that resampling emptied has no say.
    return np.maximum(floor, 1e-7 * sounding.mean(axis=0).max() + 1e-300)


def prominences(recording: Recording) -> np.ndarray:
    """In dB, for the window that starts at each step. 0 is steady, and NaN is digital silence."""
    powers = _band_powers(recording)
    parts = np.array_split(powers, max(len(powers) // _NEARBY, 1))
    nearby = np.concatenate([np.broadcast_to(_floor(part), part.shape) for part in parts])

    def in_windows(values: np.ndarray) -> np.ndarray:
        steps = values[: len(values) // FRAMES * FRAMES].reshape(-1, FRAMES, values.shape[1])
        return (steps[:-1] + steps[1:]).mean(axis=1) / 2

    near, overall = (
        10 * np.log10(in_windows(np.nan_to_num(powers / floor)).max(axis=1) + 1e-9) - _STEADY
        for floor in (nearby, _floor(powers))
    )
    sounding = in_windows(~np.isnan(powers[:, :1]) * 1.0)[:, 0]
    return np.where(sounding > 0.1, near.clip(0, 50) + overall.clip(0, 50) / 4, np.nan)

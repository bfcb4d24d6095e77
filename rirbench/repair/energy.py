"""Giving estimated channels the level and decay, in each octave, of their measured neighbours."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import ShortTimeFFT
from scipy.signal.windows import hann

from ..acoustics.bands import OCTAVES, octave_bins

_FRAME_SECONDS = 0.008
_BORROWED = 0.03
"""This much of the nearest neighbour is added, so that an estimate of nothing can be raised."""


def match_energy(rirs: np.ndarray, observed: np.ndarray, wanted: np.ndarray, fs: float) -> None:
    """Change the `wanted` channels of (channel, time) in place."""
    frame = 4 * max(round(_FRAME_SECONDS * fs / 4), 4)
    transform = ShortTimeFFT(hann(frame, sym=False), frame // 4, fs, mfft=2 * frame)
    samples = rirs.shape[1]
    bands = np.array([octave_bins(transform.f, centre) for centre in OCTAVES])
    bands = np.array(
        [transform.f < OCTAVES[0] / 2**0.5, *bands, transform.f >= OCTAVES[-1] * 2**0.5]
    )
    bands = bands[bands.any(axis=1)].astype(float)

    def spectrum(rir: np.ndarray) -> np.ndarray:
        return transform.stft(np.pad(rir, (0, frame)))

    def envelopes(frames: np.ndarray) -> np.ndarray:
        # A narrow band's level flickers from place to place, so it is smoothed for longer.
        rows = zip(bands @ np.abs(frames) ** 2, bands.sum(axis=1), strict=True)
        return np.array([gaussian_filter1d(power, 1 + 12 / np.sqrt(bins)) for power, bins in rows])

    kept = np.flatnonzero(observed)
    for channel in np.flatnonzero(wanted):
        sides = np.r_[kept[kept < channel][-1:], kept[kept > channel][:1]]
        nearness = 1 / np.abs(sides - channel)
        target = np.average(
            [envelopes(spectrum(rirs[side])) for side in sides], axis=0, weights=nearness
        )
        frames = spectrum(rirs[channel] + _BORROWED * rirs[sides[nearness.argmax()]])
        for _ in range(2):  # Once leaves part of the shortfall, since the gains are smooth.
            gains = np.sqrt(target / (envelopes(frames) + 1e-4 * target + 1e-300))
            rirs[channel] = transform.istft(frames * (bands.T @ gains))[:samples]
            frames = spectrum(rirs[channel])

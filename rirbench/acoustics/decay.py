"""Onset, EDT and C50 of one response as it stands. `parameters` also cuts off a noise floor."""

import numpy as np


def onsets_of(rirs: np.ndarray) -> np.ndarray:
    """Each channel's first sample within 20 dB of its peak."""
    size = np.abs(rirs)
    return np.argmax(size >= 0.1 * size.max(axis=-1, keepdims=True), axis=-1)


def onset(rir: np.ndarray) -> int:
    """The first sample within 20 dB of the peak."""
    return int(onsets_of(rir))


def early_decay_time(rir: np.ndarray, fs: float) -> float:
    """Seconds to fall 60 dB at the slope of the first 10 dB, for a response from its onset."""
    remaining = np.cumsum(rir[::-1] ** 2)[::-1]
    if not remaining[0]:
        return np.nan
    # Starting 0.1 dB down keeps any silence before the first arrival out of the fit.
    share = remaining / remaining[0]
    span = np.flatnonzero((share <= 10**-0.01) & (share >= 10**-1.01))
    if len(span) < 2:
        return np.nan
    slope = np.polyfit(span / fs, 10 * np.log10(share[span]), 1)[0]
    return -60 / slope if slope < 0 else np.nan


def clarity(rir: np.ndarray, fs: float) -> float:
    """C50 in dB: the energy of the first 50 ms over the rest, for a response from its onset."""
    early, late = (np.sum(part**2) for part in np.split(rir, [round(0.05 * fs)]))
    return float(10 * np.log10(early / late)) if early and late else np.nan

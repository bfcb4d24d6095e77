"""Finding the faulty channels of a measurement. Each function gives a bool for each channel."""

from itertools import pairwise

import numpy as np

_FRAMES = 24
_FLAT, _DECAYING = 5.0, 10.0
"""dB between a channel's loudest frame and its median one."""


def steady_channels(rirs: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """Those that only hiss or hum: their level stays the same, while that of the others decays."""
    contrast = np.full(len(rirs), np.nan)
    length = rirs.shape[1] // _FRAMES
    if length < 8:
        return np.zeros(len(rirs), bool)
    for channel in np.flatnonzero(alive):
        rir = rirs[channel, : length * _FRAMES]
        power = np.mean((rir - rir.mean()).reshape(_FRAMES, -1) ** 2, axis=1) + 1e-300
        contrast[channel] = 10 * (np.log10(power.max()) - np.log10(np.median(power)))
    return (contrast < _FLAT) & (np.nanquantile(contrast, 0.75) > _DECAYING)


def inverted_channels(
    rirs: np.ndarray, usable: np.ndarray, fs: float, seconds_apart: float
) -> np.ndarray:
    """Those whose polarity is in the minority. `seconds_apart` is the spacing in travel time.

    Two microphones much closer than a wavelength hear nearly the same, whatever the direction.
    """
    frequencies = np.fft.rfftfreq(rirs.shape[1], 1 / fs)
    channels, polarity = np.flatnonzero(usable), np.zeros(len(rirs))
    polarity[channels[0]] = 1
    for before, after in pairwise(channels):
        band = (frequencies > 70) & (
            2 * np.pi * frequencies * (after - before) * seconds_apart < 1.2
        )
        first, second = np.fft.rfft(rirs[[before, after]])[:, band]
        cross = first * second.conj()
        # The root keeps a hum that both share from outweighing the rest.
        cross /= np.sqrt(np.abs(cross)) + 1e-300
        is_opposite = band.sum() >= 4 and cross.real.sum() < -0.4 * np.abs(cross).sum()
        polarity[after] = -polarity[before] if is_opposite else polarity[before]
    return polarity == (-1 if polarity.sum() >= 0 else 1)

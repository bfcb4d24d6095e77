"""Masks, noise and microphone errors, which degrade what a method is given.

A mask is a boolean array (channel,) that is True for each kept channel.
"""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .surface import FS

_ATTEMPTS = 20_000


def mask_of(channels: int, kept: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return the mask that keeps the channels with the indices `kept`, counted from 0."""
    mask = np.zeros(channels, bool)
    mask[np.asarray(kept, int)] = True
    return mask


def _longest_gap(mask: np.ndarray) -> int:
    """Return the greatest number of missing channels in a row, counting the array's ends too."""
    return int(np.diff(np.flatnonzero(np.r_[True, mask, True])).max() - 1)


def random_mask(
    channels: int, kept: int, rng: np.random.Generator, max_gap: int | None = None
) -> np.ndarray:
    """Choose channels at random.

    Args:
        channels: The number of channels.
        kept: The number of channels to keep.
        rng: The NumPy generator to draw from.
        max_gap: The greatest number of channels that may be missing in a row.

    Returns:
        A mask (channel,), which is True for the kept channels.
    """
    for _ in range(_ATTEMPTS):
        mask = mask_of(channels, rng.choice(channels, kept, replace=False))
        if max_gap is None or _longest_gap(mask) <= max_gap:
            return mask
    raise InputError(
        f"Found no way to keep {kept} of {channels} channels with at most {max_gap} missing in a "
        'row. Raise max_gap, or use pattern = "blocks".'
    )


def block_mask(
    channels: int, kept: int, rng: np.random.Generator, block: int | None = None
) -> np.ndarray:
    """Choose one random channel in each block.

    Args:
        channels: The number of channels.
        kept: The number of channels to keep.
        rng: The NumPy generator to draw from.
        block: The number of channels in a block. By default the blocks span the whole array.

    Returns:
        A mask (channel,), which is True for the kept channels.
    """
    span = channels if block is None else block * kept
    if span > channels:
        raise InputError(f"{kept} blocks of {block} need more than {channels} channels.")
    edges = np.arange(kept + 1) * span // kept
    return mask_of(channels, rng.integers(edges[:-1], edges[1:]))


def add_noise(rirs: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise.

    Args:
        rirs: The impulse responses, (channel, time).
        snr: The mean power of the whole array over that of the noise, in dB.
        rng: The NumPy generator to draw from.

    Returns:
        The noisy responses, (channel, time).
    """
    return rirs + rng.standard_normal(rirs.shape) * np.sqrt(np.mean(rirs**2) / 10 ** (snr / 10))


def with_gain_errors(rirs: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """Give each channel a random gain, with a standard deviation of `deviation` dB."""
    return rirs * 10 ** (rng.normal(0, deviation, (len(rirs), 1)) / 20)


def mismatch(
    signals: np.ndarray, gain: float, phase: float, rng: np.random.Generator
) -> np.ndarray:
    """Filter microphone 2 by a random gain and phase that vary smoothly with frequency.

    Args:
        signals: The recording (2, time), at the rate `FS`.
        gain: The greatest difference in gain, in dB.
        phase: The greatest difference in phase, in degrees.
        rng: The NumPy generator to draw from.

    Returns:
        The signals (2, time).
    """
    from scipy import fft

    size = fft.next_fast_len(signals.shape[1], real=True)
    frequencies, knots = fft.rfftfreq(size, 1 / FS), [125, 500, 2000, 8000]
    decibels = np.interp(frequencies, knots, rng.uniform(-gain, gain, len(knots)))
    degrees = np.interp(frequencies, knots, rng.uniform(-phase, phase, len(knots)))
    response = 10 ** (decibels / 20) * np.exp(1j * np.radians(degrees))
    second = fft.irfft(fft.rfft(signals[1], size) * response, size)
    return np.stack([signals[0], second[: signals.shape[1]]])

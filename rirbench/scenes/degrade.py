"""What is done to responses before a method gets them. A mask is True for each kept channel."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .surface import FS

_ATTEMPTS = 20_000


def mask_of(channels: int, kept: Sequence[int] | np.ndarray) -> np.ndarray:
    mask = np.zeros(channels, bool)
    mask[np.asarray(kept, int)] = True
    return mask


def longest_gap(mask: np.ndarray) -> int:
    """The most missing channels in a row, ends included."""
    return int(np.diff(np.flatnonzero(np.r_[True, mask, True])).max() - 1)


def random_mask(
    channels: int, kept: int, rng: np.random.Generator, max_gap: int | None = None
) -> np.ndarray:
    """Choose channels at random.

    Args:
        channels: How many there are.
        kept: How many to keep.
        rng: A NumPy generator.
        max_gap: The most that may be missing in a row.

    Returns:
        (channel,): True for those that are kept.
    """
    for _ in range(_ATTEMPTS):
        mask = mask_of(channels, rng.choice(channels, kept, replace=False))
        if max_gap is None or longest_gap(mask) <= max_gap:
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
        channels: How many there are.
        kept: How many to keep.
        rng: A NumPy generator.
        block: The channels in a block. By default the blocks span the whole array.

    Returns:
        (channel,): True for those that are kept.
    """
    span = channels if block is None else block * kept
    if span > channels:
        raise InputError(f"{kept} blocks of {block} need more than {channels} channels.")
    edges = np.arange(kept + 1) * span // kept
    return mask_of(channels, rng.integers(edges[:-1], edges[1:]))


def add_noise(rirs: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise.

    Args:
        rirs: Impulse responses, (channel, time).
        snr: In dB: the mean power of the whole array over that of the noise.
        rng: A NumPy generator.

    Returns:
        The noisy responses, (channel, time).
    """
    return rirs + rng.standard_normal(rirs.shape) * np.sqrt(np.mean(rirs**2) / 10 ** (snr / 10))


def with_gain_errors(rirs: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """Give each channel a random gain, whose `deviation` is in dB."""
    return rirs * 10 ** (rng.normal(0, deviation, (len(rirs), 1)) / 20)


def mismatch(
    signals: np.ndarray, gain: float, phase: float, rng: np.random.Generator
) -> np.ndarray:
    """Filter microphone 2 by a response that wanders with frequency.

    Args:
        signals: (2, time), at `FS`.
        gain: The most that it differs, in dB.
        phase: The same, in degrees.
        rng: A NumPy generator.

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

"""Basic checks of responses, and small operations on them. Time is the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

ALWAYS_CHANNELS_UP_TO = 1024
"""An array with more rows than this, and more rows than columns, is taken to be transposed."""

TRANSPOSED_FROM_RATIO = 8
"""An array with over this many times as many rows as columns is taken to be transposed too."""


def as_responses(rirs: ArrayLike, *, single: bool = False) -> np.ndarray:
    """Check `rirs`, and return them as floats (channel, time). `single` allows only one channel."""
    try:
        array = np.asarray(rirs)
    except ValueError as error:
        raise InputError("The responses differ in length. Pad them to one length.") from error
    if array.dtype.kind not in "iuf":
        raise InputError(f"Responses are real numbers, not {array.dtype}.")
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"Responses are (channel, time) or (time,), not of shape {array.shape}.")
    array = np.atleast_2d(array)
    channels, samples = array.shape
    if (
        channels > max(samples, ALWAYS_CHANNELS_UP_TO)
        or samples < channels // TRANSPOSED_FROM_RATIO
    ):
        raise InputError(
            f"The shape {array.shape} looks like (time, channel). Time is the last axis: give the "
            "transpose, .T."
        )
    if single and channels > 1:
        raise InputError(f"This takes one response (time,), not an array of shape {array.shape}.")
    return array.astype(float, copy=False)


def dead_channels(rirs: np.ndarray) -> np.ndarray:
    """Mark each channel of `rirs` (channel, time) that is constant, or holds NaN or infinity."""
    return ~np.isfinite(rirs).all(axis=1) | (rirs == rirs[:, :1]).all(axis=1)


def starts_after(rirs: np.ndarray, samples: int) -> np.ndarray:
    """Mark each channel of `rirs` (channel, time) whose sound comes after the first `samples`.

    That part then lies 20 dB under the peak, or else 6 dB under it and hardly above the noise in
    which the response ends.
    """
    size = np.abs(rirs - rirs.mean(axis=1, keepdims=True))
    early, peak = size[:, :samples].max(axis=1), size.max(axis=1)
    noise = size[:, -max(rirs.shape[1] // 10, 1) :].max(axis=1)
    return early < np.clip(1.5 * noise, 0.1 * peak, 0.5 * peak)


def excerpt(rir: np.ndarray, start: int, length: int) -> np.ndarray:
    """Return `length` samples from `start`, with zeros beyond either end of the response."""
    part = np.zeros((*rir.shape[:-1], length), rir.dtype)
    low, high = max(start, 0), min(start + length, rir.shape[-1])
    if low < high:
        part[..., low - start : high - start] = rir[..., low:high]
    return part


def excerpts(rirs: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Return `length` samples of each channel of `rirs` (channel, time), from its own start."""
    return np.array([excerpt(rir, start, length) for rir, start in zip(rirs, starts, strict=True)])


def delayed(rir: np.ndarray, samples: float) -> np.ndarray:
    """Delay a response by any number of samples, keeping its length. A whole number is exact."""
    from scipy import fft

    whole, length = round(samples), rir.shape[-1]
    if abs(samples - whole) > 1e-6:
        size = fft.next_fast_len(length + 256, real=True)
        turn = np.exp(-2j * np.pi * fft.rfftfreq(size) * (samples - whole))
        rir = fft.irfft(fft.rfft(rir, size) * turn, size)[..., :length]
    return excerpt(rir, -whole, length)


def in_decibels(power: ArrayLike, reference: ArrayLike = 1, floor: float = 1e-30) -> np.ndarray:
    """Return a power or an energy in dB over `reference`. No ratio counts as less than `floor`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.maximum(np.asarray(power, float) / reference, floor))


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Map values linearly, from 0 at `low` and below to 1 at `high` and above."""
    return np.clip((values - low) / (high - low), 0, 1)

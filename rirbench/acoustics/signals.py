"""Small operations on responses. Time is the last axis.

Facts about single channels of an array (channel, time).
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..errors import InputError


def excerpt(rir: np.ndarray, start: int, length: int) -> np.ndarray:
    """`length` samples from `start`, with zeros beyond either end."""
    part = np.zeros((*rir.shape[:-1], length), rir.dtype)
    low, high = max(start, 0), min(start + length, rir.shape[-1])
    if low < high:
        part[..., low - start : high - start] = rir[..., low:high]
    return part


def excerpts(rirs: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """The same of each channel (channel, time), from its own start."""
    return np.array([excerpt(rir, start, length) for rir, start in zip(rirs, starts, strict=True)])


def delayed(rir: np.ndarray, samples: float) -> np.ndarray:
    """A delay by whole samples is exact."""
    whole, length = round(samples), rir.shape[-1]
    if abs(samples - whole) > 1e-6:
        size = fft.next_fast_len(length + 256, real=True)
        turn = np.exp(-2j * np.pi * fft.rfftfreq(size) * (samples - whole))
        rir = fft.irfft(fft.rfft(rir, size) * turn, size)[..., :length]
    return excerpt(rir, -whole, length)


def in_decibels(power: ArrayLike) -> np.ndarray:
    return 10 * np.log10(np.asarray(power, float) + 1e-30)


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high`."""
    return np.clip((values - low) / (high - low), 0, 1)


ALWAYS_CHANNELS_UP_TO = 1024
"""An array with more rows than this, and than it has columns, has time as its first axis."""

TRANSPOSED_FROM_RATIO = 8


def as_responses(rirs: ArrayLike, *, single: bool = False) -> np.ndarray:
    """Floats (channel, time), from that shape or (time,). With `single`, one channel at most."""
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
    """Those that are silent (a constant offset too), or hold any NaN or infinity."""
    return ~np.isfinite(rirs).all(axis=1) | (rirs == rirs[:, :1]).all(axis=1)


def starts_after(rirs: np.ndarray, samples: int) -> np.ndarray:
    """Those whose sound comes only after the first `samples`.

    That part then lies 20 dB under the peak, or else 6 dB under it and hardly above the noise in
    which the response ends.
    """
    size = np.abs(rirs - rirs.mean(axis=1, keepdims=True))
    early, peak = size[:, :samples].max(axis=1), size.max(axis=1)
    noise = size[:, -max(rirs.shape[1] // 10, 1) :].max(axis=1)
    return early < np.clip(1.5 * noise, 0.1 * peak, 0.5 * peak)

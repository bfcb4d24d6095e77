"""Facts about single channels of an array (channel, time)."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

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

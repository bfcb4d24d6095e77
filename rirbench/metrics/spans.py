"""The error in the direct sound, the early reflections and the late reverberation.

Each span is counted from each channel's own onset in the truth: its first sample within 20 dB of
its peak. Arrays are (channel, time) at `fs` Hz. A span in which the truth is silent gives NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.onsets import onsets_of
from ..acoustics.quantities import check_rate
from .waveforms import audible, decibels

DIRECT_ENDS_MS, EARLY_ENDS_MS = 2.5, 50.0


def nmse_direct(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return `nmse_pooled` from the start up to 2.5 ms after each truth's onset.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The error in dB.
    """
    return nmse_by_span(*audible(estimate, truth), check_rate(fs))["direct"]


def nmse_early(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return `nmse_pooled` from 2.5 to 50 ms after each truth's onset.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The error in dB.
    """
    return nmse_by_span(*audible(estimate, truth), check_rate(fs))["early"]


def nmse_late(estimate: ArrayLike, truth: ArrayLike, fs: float) -> float:
    """Return `nmse_pooled` from 50 ms after each truth's onset to the end.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.

    Returns:
        The error in dB.
    """
    return nmse_by_span(*audible(estimate, truth), check_rate(fs))["late"]


def nmse_by_span(guess: np.ndarray, true: np.ndarray, fs: float) -> dict[str, float]:
    since_onset = np.arange(true.shape[1]) - onsets_of(true, fs)[:, None]
    is_reflected, is_late = (
        since_onset >= ms * fs / 1000 for ms in (DIRECT_ENDS_MS, EARLY_ENDS_MS)
    )
    spans = {"direct": ~is_reflected, "early": is_reflected & ~is_late, "late": is_late}
    errors, energies = (guess - true) ** 2, true**2
    totals = {name: (errors.sum(where=x), energies.sum(where=x)) for name, x in spans.items()}
    return {
        name: float(decibels(error / energy)) if energy else np.nan
        for name, (error, energy) in totals.items()
    }

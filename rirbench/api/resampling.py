"""Bringing a second file to the rate of a measurement."""

import logging
from fractions import Fraction

import numpy as np

from ..acoustics.quantities import check_rate
from ..formats.stored_array import StoredArray, check_size

log = logging.getLogger(__name__)


def at_rate(signal: StoredArray, fs: float, noun: str, most_samples: int) -> np.ndarray:
    """(channel, time). A file that states no rate has the measurement's. `noun` is its name."""
    if signal.fs in (None, fs):
        return signal.samples
    from scipy.signal import resample

    log.info("The %s was resampled from %g Hz to the measurement's %g Hz.", noun, signal.rate, fs)
    samples = signal.samples.shape[1]
    ratio = (Fraction(fs) / Fraction(check_rate(signal.rate))).limit_denominator(samples)
    # A whole number of new samples, or the signal would be stretched.
    blocks = samples // ratio.denominator + 1
    check_size(f"The resampled {noun}", blocks * ratio.numerator, most=most_samples)
    padded = np.pad(signal.samples, [(0, 0), (0, blocks * ratio.denominator - samples)])
    return resample(padded, blocks * ratio.numerator, axis=1)

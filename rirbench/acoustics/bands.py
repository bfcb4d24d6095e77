"""Octave bands. Time is the last axis."""

from functools import lru_cache

import numpy as np
from numpy import fft

from ..errors import InputError
from .quantities import check_rate
from .signals import as_responses

OCTAVES = (125, 250, 500, 1000, 2000, 4000, 8000, 16000)
ALL_OCTAVES = tuple(125 * 2**step for step in range(13))
"""The centres in Hz of all octaves that begin below the Nyquist frequency of the highest rate."""

LOWEST_CENTRE_HZ = 20.0
"""A lower centre is refused, since it was probably typed in kHz."""

FEWEST_PERIODS = 4
"""A response must last this many periods of an octave's centre to have that octave."""

HIGHEST_EDGE_SHARE = 0.495
"""An octave that reaches this share of the sampling rate gets a high-pass, not a band-pass."""

STEEPER_FROM_SHARE = 0.17
"""From this share of the sampling rate, the lower skirt of six poles misses IEC 61260's class 1."""

OCTAVE_RATIO = 10**0.3
"""IEC 61260's octaves are this far apart, so that the centre of "16 kHz" is 15,849 Hz."""


def octave_bins(frequencies: np.ndarray, centre: float) -> np.ndarray:
    return (frequencies >= centre / np.sqrt(2)) & (frequencies < centre * np.sqrt(2))


def octaves_of(samples: int, fs: float) -> list[int]:
    """Return a response's octaves whose centres, in Hz, lie below the Nyquist frequency."""
    return [centre for centre in OCTAVES if FEWEST_PERIODS * fs / samples <= centre < fs / 2]


def covering_octaves(samples: int, fs: float) -> list[int]:
    """Return the centres in Hz of a response's octaves that begin below the Nyquist frequency."""
    lowest = FEWEST_PERIODS * fs / samples
    return [centre for centre in ALL_OCTAVES if lowest <= centre < fs / np.sqrt(2)]


def octave_energies(rirs: np.ndarray, fs: float) -> dict[int, np.ndarray]:
    """Return each channel's energy in ideal octave bands, up to a common factor.

    Args:
        rirs: Impulse responses, (channel, time) or (time,).
        fs: The sampling rate, in Hz.

    Returns:
        The energies (channel,), by each band's centre in Hz. The last band ends at the Nyquist
        frequency.
    """
    return band_energies(as_responses(rirs).reshape(np.shape(rirs)), check_rate(fs))


def band_energies(rirs: np.ndarray, fs: float) -> dict[int, np.ndarray]:
    """Do the work of `octave_energies`, for arguments that are already checked."""
    length = 2 ** (2 * rirs.shape[-1] - 1).bit_length()
    power = np.abs(fft.rfft(rirs, length)) ** 2
    frequencies = fft.rfftfreq(length, 1 / fs)
    return {
        centre: power[..., octave_bins(frequencies, centre)].sum(axis=-1)
        for centre in covering_octaves(rirs.shape[-1], fs)
    }


def octave_filtered(rirs: np.ndarray, fs: float, centre: float) -> tuple[np.ndarray, float]:
    """Filter responses to one octave, with a causal filter that meets class 1 of IEC 61260-1.

    It is a Butterworth band-pass of six poles, or of eight near the Nyquist frequency.

    Args:
        rirs: Impulse responses, (channel, time) or (time,).
        fs: The sampling rate, in Hz.
        centre: The octave's centre, in Hz.

    Returns:
        The filtered responses, in the same shape, and the time in s by which the filter has passed
        half of an impulse's energy.
    """
    array = as_responses(rirs).reshape(np.shape(rirs))
    return band_passed(array, check_rate(fs), centre, is_class_1=True)


def band_passed(
    rirs: np.ndarray, fs: float, centre: float, *, is_class_1: bool = False
) -> tuple[np.ndarray, float]:
    """Do the work of `octave_filtered`, for arguments that are already checked.

    Without `is_class_1`, every octave has six poles. The published scores rest on that filter.
    """
    from scipy.signal import sosfilt

    sections, delay = _octave_filter(fs, centre, is_class_1 and centre >= STEEPER_FROM_SHARE * fs)
    return sosfilt(sections, rirs), delay


@lru_cache
def _octave_filter(fs: float, centre: float, is_steep: bool) -> tuple[np.ndarray, float]:
    from scipy.signal import butter, sosfilt, unit_impulse

    if not LOWEST_CENTRE_HZ <= centre < fs / np.sqrt(2):
        raise InputError(
            f"There is no octave of {centre:g} Hz at a sampling rate of {fs:g} Hz. Its centre is "
            f"in Hz, from {LOWEST_CENTRE_HZ:g} to below {fs / np.sqrt(2):.0f}."
        )
    low, high = centre / np.sqrt(2), centre * np.sqrt(2)
    if is_steep:
        # Steeper edges must lie at the standard's exact frequencies.
        low, high = 1000 * OCTAVE_RATIO ** np.log2(np.array([low, high]) / 1000)
    edges, kind = ([low, high], "bandpass") if high < HIGHEST_EDGE_SHARE * fs else (low, "highpass")
    sections = butter(4 if is_steep else 3, edges, kind, fs=fs, output="sos")
    passed = np.cumsum(sosfilt(sections, unit_impulse(round(20 * fs / centre))) ** 2)
    return sections, int(np.searchsorted(passed, passed[-1] / 2)) / fs

"""Telling whether a channel can be used at all: it may have clipped, or hold another sound."""

import numpy as np
from scipy import fft

from .bands import envelopes_of
from .excitation import Excitation
from .take import REPEAT_BEYOND_SHARE, Take

AT_LIMIT_FROM_SHARE, NEAR_LIMIT_FROM_SHARE = 1 - 1e-6, 0.99
"""A sample is at, or near, the limit from these shares of the channel's highest or lowest sample.
Clipping puts more samples at the limit than near it.
"""

SURELY_CLIPPED_FROM_SAMPLES = 16
"""Fewer samples at the limit must include two in a row, since the excitation may just repeat."""

TWO_VALUED_FROM_ENERGY_SHARE = 0.99
"""A signal with this share of its energy at the limits has only two values, and did not clip."""

BANDS, MEDIAN_OF_SAMPLES = 10, 2000
LOWEST_BAND_HZ = 50.0
BAND_HEARD_FROM_SHARE = 0.02
BAND_HEARD_FROM_MEDIAN_RATIO = 6.0
"""A band is heard if its envelope's peak, for each hertz, is 2% of the highest band's, and is six
times the envelope's own median.
"""

BAND_PEAKS_WITHIN_S = 0.25
FEWEST_BANDS_TOGETHER = 2
TOGETHER_FROM_SHARE, NEAR_PEAK_FROM_SHARE = 0.6, 0.5
"""In a response, at least two bands, and 60% of those heard, come to half of their own peak within
0.25 s of the broadband peak. An echo may be louder in some bands.
"""

SWAPPED_ABOVE_DB = 10.0
"""The two files are swapped if dividing them the other way round is this much clearer."""


def clipped_samples(recording: np.ndarray) -> int:
    """Count the samples of `recording` (time,) that were cut off at its highest or lowest value."""
    # The limits are counted from the middle of the range, which an offset moves with them.
    recording = recording - (recording.max() + recording.min()) / 2
    count, energy = 0, 0.0
    for side in (recording, -recording):
        limit = side.max()
        near = np.flatnonzero(side >= NEAR_LIMIT_FROM_SHARE * limit)
        at = near[side[near] >= AT_LIMIT_FROM_SHARE * limit]
        is_flat = len(at) >= SURELY_CLIPPED_FROM_SAMPLES or (np.diff(at) == 1).any()
        if is_flat and len(at) > len(near) - len(at):
            count, energy = count + len(at), energy + len(at) * limit**2
    # A maximum length sequence through a cable has only those two values.
    if count and energy >= TWO_VALUED_FROM_ENERGY_SHARE * (recording @ recording):
        return 0
    return count


def is_response(take: Take) -> bool:
    """Tell whether the take is heard, and most of its audible bands peak near its peak."""
    if not take.is_heard:
        return False
    fs, (lowest, highest) = take.excitation.fs, take.excitation.band
    half_width = max(REPEAT_BEYOND_SHARE * take.excitation.duration, 2 * BAND_PEAKS_WITHIN_S * fs)
    size = fft.next_fast_len(min(round(2 * half_width), len(take.whole)), real=True)
    near = take.between(take.peak_at - size // 2, take.peak_at - size // 2 + size)
    edges = np.geomspace(max(lowest, min(LOWEST_BAND_HZ, highest / BANDS)), highest, BANDS + 1)
    envelopes = envelopes_of(near, edges, fs)
    peaks = np.array([envelope.max() for envelope in envelopes])
    is_heard = peaks >= BAND_HEARD_FROM_SHARE * peaks.max()
    # An envelope is smooth, so a part of its samples gives the median.
    medians = np.array([np.median(x[:: 1 + len(x) // MEDIAN_OF_SAMPLES]) for x in envelopes])
    is_heard &= peaks >= BAND_HEARD_FROM_MEDIAN_RATIO * medians
    # These are the shares of an envelope that lie too far before the peak, and too far after it.
    far = np.maximum(0.5 - (BAND_PEAKS_WITHIN_S + 2 / np.diff(edges)) * fs / size, 0)
    near_peaks = [
        x[int(share * len(x)) : len(x) - int(share * len(x))].max()
        for x, share in zip(envelopes, far, strict=True)
    ]
    together = np.sum(is_heard & (near_peaks >= NEAR_PEAK_FROM_SHARE * peaks))
    return bool(together >= max(FEWEST_BANDS_TOGETHER, TOGETHER_FROM_SHARE * is_heard.sum()))


def are_swapped(take: Take) -> bool:
    """Tell whether the excitation is far more clearly a recording of the take than the reverse."""
    sound = take.excitation.sound
    reverse = Take(sound, Excitation(take.recording, take.excitation.fs, len(sound)))
    is_clearer = reverse.clearness > take.clearness + SWAPPED_ABOVE_DB
    return is_clearer and reverse.peak_at >= 0 and is_response(reverse)

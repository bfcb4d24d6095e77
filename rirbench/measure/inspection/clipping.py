"""Channels whose peak was cut off. Responses are (channel, time)."""

import numpy as np
from scipy.signal import resample
from scipy.spatial import KDTree

from ...acoustics.signals import excerpts, in_decibels

TIED_WITHIN_SHARE, NEARLY_TIED_WITHIN_SHARE = 4e-5, 0.03
"""Of the peak. A filter after the converter ripples a flat top."""

FLAT_FROM_TIES, FLAT_FROM_STEPS = 4, 30
"""So many tied samples are a flat top, if it lies this many of the file's steps high for each
square root of their number. Coarse steps tie by chance."""

FINELY_FLAT_FROM_TIES, FINELY_FLAT_FROM_STEPS = 3, 3000
TIE_COUNTS_DB, NEAR_TIES_COUNT_DB = 4.0, 2.0
"""Two tied samples, or four that nearly tie, make a low peak this much more suspect."""

SHARP_UP_TO_SAMPLES = 3
DOUBT_FOR_A_GAP_DB = 2.0
"""For each usual spacing by which a channel's neighbour is farther off."""

_SAMPLED_VALUES, _AROUND_PEAK, _OVERSAMPLING = 2000, 64, 4


def resolutions(rirs: np.ndarray) -> np.ndarray:
    """For each channel, the step between the values that its file can hold, or a little more."""
    some = rirs[:, :: rirs.shape[1] // _SAMPLED_VALUES + 1]
    steps = np.diff(np.sort(np.c_[some, rirs.min(axis=1), rirs.max(axis=1)], axis=1))
    return np.where(steps > 0, steps, np.inf).min(axis=1)


def clipped_peaks(
    rirs: np.ndarray, offsets: np.ndarray, positions: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which channels have a flat top, how suspect each peak is, and what it lacks.

    The last two are in dB below the lower of its two neighbours' peaks, once the `gains` (dB) are
    undone. One clipped sample leaves no flat top, so only the neighbours can give it away.
    The `offsets` were taken off the responses, and a converter clips about zero.
    """
    tops, at, ties, near_ties = np.array(
        [_top_of(rir + offset) for rir, offset in zip(rirs, offsets, strict=True)]
    ).T
    steps = tops / resolutions(rirs)
    is_flat = (ties >= FLAT_FROM_TIES) & (steps > FLAT_FROM_STEPS * np.sqrt(ties))
    is_flat |= (ties >= FINELY_FLAT_FROM_TIES) & (steps > FINELY_FLAT_FROM_STEPS)
    if len(others := np.flatnonzero(~is_flat)) < 3:
        return is_flat, np.zeros(len(rirs)), np.zeros(len(rirs))

    around = excerpts(rirs, at.astype(int) - _AROUND_PEAK // 2, _AROUND_PEAK)
    peaks = np.abs(resample(around, _AROUND_PEAK * _OVERSAMPLING, axis=1)).max(axis=1)
    levels = in_decibels(peaks**2) - gains
    distances, nearest = KDTree(positions[others]).query(positions, 3)
    nearest = others[np.where(distances[:, :1] == 0, nearest[:, 1:], nearest[:, :2])]
    lacking = np.maximum(levels[nearest].min(axis=1) - levels, 0)
    apart = np.linalg.norm(positions - positions[nearest[:, 0]], axis=1)
    doubt = np.ptp(levels[nearest], axis=1) / 2
    doubt += DOUBT_FOR_A_GAP_DB * np.maximum(apart / np.median(apart) - 1, 0)
    # Had a pulse like its neighbour's been cut off there, would that have left a flat top? Then a
    # low peak without one is the room's doing, as at the edge of a loudspeaker's beam.
    cuts = tops * 10 ** ((gains[nearest[:, 0]] - gains) / 20)
    is_sharp = np.sum(np.abs(around[nearest[:, 0]]) > cuts[:, None], axis=1) <= SHARP_UP_TO_SAMPLES
    suspicion = np.where(
        near_ties >= FLAT_FROM_TIES, NEAR_TIES_COUNT_DB, np.where(is_sharp, 0, -np.inf)
    )
    suspicion += lacking - doubt
    return is_flat, np.where(ties > 1, lacking + TIE_COUNTS_DB, suspicion), lacking


def _top_of(rir: np.ndarray) -> tuple[float, int, int, int]:
    """The largest magnitude, its sample, and how many samples reach it, and nearly."""
    size = np.abs(rir)
    top = size[at := int(size.argmax())]
    near = size[size >= (1 - NEARLY_TIED_WITHIN_SHARE) * top]
    return top, at, int(np.sum(near >= (1 - TIED_WITHIN_SHARE) * top)), len(near)

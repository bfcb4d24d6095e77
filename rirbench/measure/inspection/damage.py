"""Find the channels whose signal is spoilt beyond mending: by noise, by clipping or by a copy.

Responses are (channel, time), and have had their offsets taken off.
"""

from collections.abc import Iterator

import numpy as np
from scipy.signal import resample
from scipy.spatial import KDTree

from ...acoustics import diffuse
from ...acoustics.signals import excerpts, in_decibels
from .prediction import SOUNDING_FROM_SHARE, Predictor
from .wiring import Wiring, linked_sets

FRAMES, FEWEST_SAMPLES_IN_A_FRAME = 24, 8
"""Levels are measured in this many frames. A response too short to fill them is not judged."""

STEADY_BELOW_DB, DECAYING_ABOVE_DB, DECAYING_QUANTILE = 5.0, 10.0, 0.75
"""A channel is steady, or decays, if its loudest frame is this far above its median frame. None is
called steady unless the channel at this quantile decays."""

NOISE_CREST_BELOW = 7.0
"""The peak of a steady channel is less than this many times its RMS. A response in strong hiss
hardly decays either, but it keeps its peak."""

NOISY_ABOVE_DB = 6.0
"""A channel is noisy if its floor is this far above the others', beyond what its gain explains."""

MATTERS_ABOVE_OTHERS_DB, MATTERS_BELOW_PEAK_DB = 10.0, 70.0
"""A floor does harm only if it is this far above the others', and this near to its own peak."""

SILENCE_BELOW_PEAK_DB = 200.0
"""A level this far below the peak is digital silence."""

BODY_FROM_S, BODY_LASTS_S, BODY_ABOVE_FLOOR_DB = 0.003, 0.03, 6.0
"""The early reflections in this span show a channel's gain, if they are this far above the
floor."""

FLOOR_LASTS_FRAMES, FLOOR_VARIES_DB = 8, 2.5
"""A level is a floor if this many of the quietest frames lie this close to it."""

RINGING_SAMPLES = 20
"""This many samples before a band-limited onset are not quiet."""

LEAD_QUANTILE = 0.2
"""The time before the onset is taken at this quantile of the channels, since the microphones
nearest to the source may have too little."""

HIDDEN_BELOW_TAIL_DB, MOST_ABOVE_TAIL_DB = 8.0, 6.0
"""Sound before the onset that differs from the tail by more is usually a filter's ringing."""


def _frame_levels(rirs: np.ndarray) -> np.ndarray:
    """Return the level (channel, frame) in dB, without each frame's offset."""
    length = rirs.shape[1] // FRAMES
    return in_decibels([np.var(rir[: length * FRAMES].reshape(FRAMES, -1), axis=1) for rir in rirs])


def steady_channels(rirs: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Return True for each channel whose level stays the same while that of the others decays."""
    if rirs.shape[1] < FEWEST_SAMPLES_IN_A_FRAME * FRAMES:
        return np.zeros(len(rirs), bool)
    levels = _frame_levels(rirs)
    contrast = levels.max(axis=1) - np.median(levels, axis=1)
    has_no_peak = peaks < NOISE_CREST_BELOW * np.sqrt(np.vecdot(rirs, rirs) / rirs.shape[1])
    others_decay = np.quantile(contrast, DECAYING_QUANTILE) > DECAYING_ABOVE_DB
    return (contrast < STEADY_BELOW_DB) & has_no_peak & others_decay


def noisy_channels(
    rirs: np.ndarray, fs: float, onsets: np.ndarray, peaks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return which channels are noisy, and how far each floor lies above the others', in dB.

    `onsets` are in samples, and `peaks` are the channels' largest magnitudes.
    """
    beyond_gain, raised = np.zeros((2, len(rirs)))
    # Floors are measured after the last onset, since a far microphone would seem quieter than a
    # near one before it. The very last onset is passed over, because it may be wrong.
    if len(rirs) < 3 or rirs.shape[1] - np.sort(onsets)[-2] < FEWEST_SAMPLES_IN_A_FRAME * FRAMES:
        return np.zeros(len(rirs), bool), raised
    peaks = in_decibels(peaks**2)
    bodies = excerpts(rirs, onsets + round(BODY_FROM_S * fs), round(BODY_LASTS_S * fs))
    bodies = in_decibels(np.mean(bodies**2, axis=1))
    for floor in _floors(rirs, onsets, peaks):
        usual = floor <= np.median(floor)
        excess, gain = floor - np.median(floor[usual]), peaks - np.median(peaks[usual])
        if np.median(bodies[usual] - floor[usual]) > BODY_ABOVE_FLOOR_DB:
            gain = np.maximum(gain, bodies - np.median(bodies[usual]))
        others = floor[usual | (excess < MATTERS_ABOVE_OTHERS_DB)]
        matters = excess >= MATTERS_ABOVE_OTHERS_DB + 2 * np.std(others)
        matters &= floor > peaks - MATTERS_BELOW_PEAK_DB
        beyond_gain = np.maximum(beyond_gain, matters * (excess - gain))
        raised = np.maximum(raised, floor - np.median(others))
    return beyond_gain > NOISY_ABOVE_DB, raised


def _floors(rirs: np.ndarray, onsets: np.ndarray, peaks: np.ndarray) -> Iterator[np.ndarray]:
    """Yield up to two upper bounds on each channel's noise, in dB like the `peaks`.

    The first comes from its quietest frames. The second comes from the time before its onset, since
    a short response ends above its floor.
    """
    rounding = np.median(in_decibels(_quantisation_steps(rirs) ** 2 / 6))
    silence = peaks - SILENCE_BELOW_PEAK_DB

    def plausible(floors: np.ndarray) -> np.ndarray:
        """Replace digital silence by the usual floor, and raise floors to the rounding noise."""
        is_measured = np.isfinite(floors) & (floors > silence)
        usual = np.median(floors[is_measured]) if is_measured.any() else rounding
        return np.maximum(np.where(is_measured, floors, usual), rounding)

    frames = _frame_levels(rirs[:, np.sort(onsets)[-2] :])
    frames = np.sort(np.where(frames < silence[:, None], np.inf, frames), axis=1)
    quiet = plausible(frames[:, 1])
    # A tail that still decays is no floor. Nor are echoes, which are absent before the onset.
    lasts = frames[:, FLOOR_LASTS_FRAMES - 1] < quiet + FLOOR_VARIES_DB
    for row in np.flatnonzero(onsets >= 2 * RINGING_SAMPLES):
        lead_in = rirs[row, : onsets[row] - RINGING_SAMPLES]
        if in_decibels(lead_in.var()) > silence[row]:
            lasts[row] &= in_decibels(np.mean(lead_in**2)) > quiet[row] - HIDDEN_BELOW_TAIL_DB
    yield np.where(lasts, quiet, np.minimum(quiet, np.median(quiet)))

    if (lead := int(np.quantile(onsets, LEAD_QUANTILE))) >= 2 * RINGING_SAMPLES:
        before = np.diff(excerpts(rirs, np.maximum(onsets - lead, 0), lead // 2))
        # The quieter half counts, since a deconvolution often leaves a click at time 0.
        halves = [np.mean(half**2, axis=1) / 2 for half in np.array_split(before, 2, axis=1)]
        early = plausible(in_decibels(np.minimum(*halves)))
        is_unclear = (early < quiet - HIDDEN_BELOW_TAIL_DB) | (onsets < lead // 2 + RINGING_SAMPLES)
        early = np.where(is_unclear, np.minimum(early, np.median(early)), early)
        yield np.minimum(early, quiet + MOST_ABOVE_TAIL_DB)


CLIPPED_ABOVE_DB = 6.0
"""A peak without a flat top is clipped if it is this far below its neighbours', after the
allowances below."""

TIED_WITHIN_SHARE, NEARLY_TIED_WITHIN_SHARE = 4e-5, 0.03
"""A sample ties, or nearly ties, with the peak if it lies within this share of it. Near ties count
because a filter after the converter ripples a flat top."""

FLAT_FROM_TIES, FLAT_FROM_STEPS = 4, 30
"""This many tied samples are a flat top, if its height in quantisation steps is this many times the
square root of their number. With coarser steps, samples tie by chance."""

FINELY_FLAT_FROM_TIES, FINELY_FLAT_FROM_STEPS = 3, 3000
"""Fewer ties are enough if the top is this many quantisation steps high."""

TIE_COUNTS_DB, NEAR_TIES_COUNT_DB = 4.0, 2.0
"""Two tied samples, or four that nearly tie, make a low peak this much more suspect."""

SHARP_UP_TO_SAMPLES = 3
"""A pulse is sharp if clipping would have cut off no more samples than this."""

DOUBT_FOR_A_GAP_DB = 2.0
"""A low peak is this much less suspect for each usual spacing that its neighbour is farther off."""

_SAMPLED_VALUES = 2000
"""The quantisation step is estimated from about this many samples."""

_AROUND_PEAK, _OVERSAMPLING = 64, 4
"""The true peak is found by oversampling this many samples around the largest, by this factor."""


def _quantisation_steps(rirs: np.ndarray) -> np.ndarray:
    """Return the step between the values that each channel's file can hold, or a little more."""
    some = rirs[:, :: rirs.shape[1] // _SAMPLED_VALUES + 1]
    steps = np.diff(np.sort(np.c_[some, rirs.min(axis=1), rirs.max(axis=1)], axis=1))
    return np.where(steps > 0, steps, np.inf).min(axis=1)


def clipped_channels(
    rirs: np.ndarray, offsets: np.ndarray, positions: np.ndarray, gains: np.ndarray, is_open: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return which channels are clipped, and how many dB each peak lacks.

    A peak is compared with the lower of its two neighbours' peaks, once the `gains` (dB) are
    undone. One clipped sample leaves no flat top, so only the neighbours can give it away. That
    works only if the array `is_open`, since the peaks otherwise differ with the microphones'
    directions. The `offsets` that were taken off the responses are added again, because a converter
    clips about zero.
    """
    tops, at, ties, near_ties = np.array(
        [_top_of(rir + offset) for rir, offset in zip(rirs, offsets, strict=True)]
    ).T
    steps = tops / _quantisation_steps(rirs)
    is_flat = (ties >= FLAT_FROM_TIES) & (steps > FLAT_FROM_STEPS * np.sqrt(ties))
    is_flat |= (ties >= FINELY_FLAT_FROM_TIES) & (steps > FINELY_FLAT_FROM_STEPS)
    if len(others := np.flatnonzero(~is_flat)) < 3:
        return is_flat, np.zeros(len(rirs))

    around = excerpts(rirs, at.astype(int) - _AROUND_PEAK // 2, _AROUND_PEAK)
    peaks = np.abs(resample(around, _AROUND_PEAK * _OVERSAMPLING, axis=1)).max(axis=1)
    levels = in_decibels(peaks**2) - gains
    distances, nearest = KDTree(positions[others]).query(positions, 3)
    nearest = others[np.where(distances[:, :1] == 0, nearest[:, 1:], nearest[:, :2])]
    lacking = np.maximum(levels[nearest].min(axis=1) - levels, 0)
    apart = np.linalg.norm(positions - positions[nearest[:, 0]], axis=1)
    doubt = np.ptp(levels[nearest], axis=1) / 2
    doubt += DOUBT_FOR_A_GAP_DB * np.maximum(apart / np.median(apart) - 1, 0)
    # If cutting the neighbour's pulse at this height would leave a flat top, then a low peak
    # without one is natural, as it is at the edge of a loudspeaker's beam.
    cuts = tops * 10 ** ((gains[nearest[:, 0]] - gains) / 20)
    is_sharp = np.sum(np.abs(around[nearest[:, 0]]) > cuts[:, None], axis=1) <= SHARP_UP_TO_SAMPLES
    suspicion = np.where(
        near_ties >= FLAT_FROM_TIES, NEAR_TIES_COUNT_DB, np.where(is_sharp, 0, -np.inf)
    )
    suspicion += lacking - doubt
    suspicion = np.where(ties > 1, lacking + TIE_COUNTS_DB, suspicion)
    return is_flat | (is_open & (suspicion > CLIPPED_ABOVE_DB)), lacking


def _top_of(rir: np.ndarray) -> tuple[float, int, int, int]:
    """Return the largest magnitude, its index, and how many samples tie and nearly tie with it."""
    size = np.abs(rir)
    top = size[at := int(size.argmax())]
    near = size[size >= (1 - NEARLY_TIED_WITHIN_SHARE) * top]
    return top, at, int(np.sum(near >= (1 - TIED_WITHIN_SHARE) * top)), len(near)


SAME_WITHIN_SHARE = 1e-3
"""Two channels are twins if they differ by less than this share of their amplitude, apart from gain
and sign. The self-noise of two microphones differs by more."""

NEARLY_SAME_BELOW_SHARE = 0.2
"""Two channels are near twins if their reverberation differs by less than this share of what the
closest microphones' must. A split cable or crosstalk leaves such twins, each with its own noise.
"""

DUPLICATE_ABOVE_NATS = 10.0
"""Twins are copies if their neighbours predict one of them this much worse than expected."""

ORIGINAL_FROM_NATS = 15.0
"""One of two twins is the original if the signal fits its place this much better than the other's.
That is the evidence which it takes to move a channel."""

WHOLE_INTERFACE_FROM_PAIRS = 3
"""From this many sets of twins, the first of each is taken as the original, because a run of copies
fits its places as well as the originals do."""

_PROJECTIONS = 16
"""Channels are compared by this many random projections, which is faster than by their samples."""


def _sketches(signals: np.ndarray) -> np.ndarray:
    """Return unit vectors (channel, projection) that lie close together for like `signals`."""
    sketches = signals @ np.random.default_rng(0).standard_normal((signals.shape[1], _PROJECTIONS))
    return sketches / (np.linalg.norm(sketches, axis=1, keepdims=True) + 1e-300)


def _twins(rirs: np.ndarray) -> np.ndarray:
    """Return the indices (2, pair) of the channels that hold the same signal."""
    sketches = _sketches(rirs)
    tree = KDTree(np.r_[sketches, -sketches])
    return tree.query_pairs(SAME_WITHIN_SHARE, output_type="ndarray").T % len(rirs)


def _near_twins(predictor: Predictor) -> np.ndarray:
    """Return the indices (2, pair) of the channels that are more alike than two microphones can be.

    Each channel is compared with the one whose magnitudes are most like its own. The comparison is
    by the coherence in each band, so the two may differ by a gain, a small delay or a filter.
    """
    is_sounding = predictor.spectra.strengths > SOUNDING_FROM_SHARE
    values = predictor.spectra.values[:, is_sounding]
    if len(values) < 3 or not values.size:
        return np.zeros((2, 0), int)
    sketches = _sketches(np.abs(values).reshape(len(values), -1) - np.abs(values).mean())
    first, second = pairs = KDTree(sketches).query(sketches, 2)[1].T
    powers = np.vecdot(values, values).real + 1e-15
    found = np.abs(np.vecdot(values[first], values[second])) ** 2 / powers[first] / powers[second]
    # In a wrong order, any two channels may truly be the closest microphones.
    closest = KDTree(predictor.positions).query(predictor.positions, 2)[0][:, 1].min()
    hertz = predictor.spectra.centres[is_sounding]
    least = np.sum(1 - diffuse.coherence(closest, hertz, predictor.speed_of_sound) ** 2)
    # One wave alone, or a symmetric room, makes most channels more alike than that.
    differences = np.sum(1 - found, axis=1)
    return pairs[:, differences < NEARLY_SAME_BELOW_SHARE * min(least, np.median(differences))]


def originals_of(
    rirs: np.ndarray, predictor: Predictor, wiring: Wiring, is_reverberant: bool
) -> np.ndarray:
    """Return for each channel the index of the one that it copies, or else its own index.

    A wrong routing leaves such copies. A symmetric simulation has true twins too, but these fit
    their places. In a room, symmetry makes twins of most channels, though never one signal of all.
    Any other twins in a room are surely copies. Near twins count only in a room, and if most of
    them do not fit their places. If either of two twins could be the original, each gets the other.
    """
    pairs, originals = _twins(rirs), np.arange(len(rirs))
    near = _near_twins(predictor)
    if not pairs.size and not (near.size and is_reverberant):
        return originals
    whole = predictor.fit(wiring)
    is_misfit = predictor.excess(whole) > DUPLICATE_ABOVE_NATS
    if is_reverberant and 2 * is_misfit[near].any(axis=0).sum() > near.shape[1]:
        pairs = np.c_[pairs, near]
    twins, twinned = linked_sets(pairs[0], pairs[1], len(rirs)), np.unique(pairs)
    for twin in twins:
        originals[twin] = twin[0]
        if len(twin) == 2 and len(rirs) > 3 and len(twins) < WHOLE_INTERFACE_FROM_PAIRS:
            costs = [predictor.fit(wiring.moved([other], [-1]), whole).cost for other in twin[::-1]]
            is_clear = np.ptp(costs) > ORIGINAL_FROM_NATS
            originals[twin] = twin[np.argmin(costs)] if is_clear else twin[::-1]
    is_symmetric = 2 * len(twinned) > len(rirs) and len(twins[0]) < len(rirs)
    if (is_reverberant and not is_symmetric) or is_misfit[twinned].any():
        return originals
    return np.arange(len(rirs))

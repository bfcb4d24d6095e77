"""Channels that hold only noise, or too much. Responses are (channel, time), without offsets."""

from collections.abc import Iterator

import numpy as np

from ...acoustics.signals import excerpts, in_decibels
from .clipping import resolutions

FRAMES, FEWEST_SAMPLES_IN_A_FRAME = 24, 8

STEADY_BELOW_DB, DECAYING_ABOVE_DB = 5.0, 10.0
"""From a channel's median frame to its loudest."""

NOISE_CREST_BELOW = 7.0
"""The peak over the RMS. A response in strong hiss hardly decays either, but it keeps its peak."""

MATTERS_ABOVE_OTHERS_DB, MATTERS_BELOW_PEAK_DB = 10.0, 70.0
"""A floor that lies lower does no harm."""

SILENCE_BELOW_PEAK_DB = 200.0
BODY_FROM_S, BODY_LASTS_S, BODY_ABOVE_FLOOR_DB = 0.003, 0.03, 6.0
"""The early reflections show a channel's gain, where they are that far above the floor."""

FLOOR_LASTS_FRAMES, FLOOR_VARIES_DB = 8, 2.5
RINGING_SAMPLES = 20
"""Before a band-limited onset, these are not quiet."""

HIDDEN_BELOW_TAIL_DB, MOST_ABOVE_TAIL_DB = 8.0, 6.0
"""Noise before the onset that lies outside these is more often a filter's ringing."""


def _frame_levels(rirs: np.ndarray) -> np.ndarray:
    length = rirs.shape[1] // FRAMES
    return in_decibels([np.var(rir[: length * FRAMES].reshape(FRAMES, -1), axis=1) for rir in rirs])


def steady_channels(rirs: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """True for those whose level stays the same, while that of the others decays."""
    if rirs.shape[1] < FEWEST_SAMPLES_IN_A_FRAME * FRAMES:
        return np.zeros(len(rirs), bool)
    levels = _frame_levels(rirs)
    contrast = levels.max(axis=1) - np.median(levels, axis=1)
    has_no_peak = peaks < NOISE_CREST_BELOW * np.sqrt(np.vecdot(rirs, rirs) / rirs.shape[1])
    others_decay = np.quantile(contrast, 0.75) > DECAYING_ABOVE_DB
    return (contrast < STEADY_BELOW_DB) & has_no_peak & others_decay


def raised_floors(
    rirs: np.ndarray, fs: float, onsets: np.ndarray, peaks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The dB by which each channel's floor is above the others': beyond its gain, and in all.

    The first is 0 for a floor that does not matter. `onsets` are in samples.
    """
    beyond_gain, raised = np.zeros((2, len(rirs)))
    # Before its onset, a far microphone would seem quieter than a near one. One may be astray.
    if len(rirs) < 3 or rirs.shape[1] - np.sort(onsets)[-2] < FEWEST_SAMPLES_IN_A_FRAME * FRAMES:
        return beyond_gain, raised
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
    return beyond_gain, raised


def _floors(rirs: np.ndarray, onsets: np.ndarray, peaks: np.ndarray) -> Iterator[np.ndarray]:
    """Upper bounds on each channel's noise in dB: its quiet frames, and the time before its onset,
    since a short response ends above its floor.
    """
    rounding = np.median(in_decibels(resolutions(rirs) ** 2 / 6))
    silence = peaks - SILENCE_BELOW_PEAK_DB

    def settled(floors: np.ndarray) -> np.ndarray:
        """Digital silence tells nothing, and a floor under the last bit only seems lower."""
        is_told = np.isfinite(floors) & (floors > silence)
        usual = np.median(floors[is_told]) if is_told.any() else rounding
        return np.maximum(np.where(is_told, floors, usual), rounding)

    frames = _frame_levels(rirs[:, np.sort(onsets)[-2] :])
    frames = np.sort(np.where(frames < silence[:, None], np.inf, frames), axis=1)
    quiet = settled(frames[:, 1])
    # A tail that still decays is no floor. Nor are echoes, which are absent before the onset.
    lasts = frames[:, FLOOR_LASTS_FRAMES - 1] < quiet + FLOOR_VARIES_DB
    for row in np.flatnonzero(onsets >= 2 * RINGING_SAMPLES):
        lead_in = rirs[row, : onsets[row] - RINGING_SAMPLES]
        if in_decibels(lead_in.var()) > silence[row]:
            lasts[row] &= in_decibels(np.mean(lead_in**2)) > quiet[row] - HIDDEN_BELOW_TAIL_DB
    yield np.where(lasts, quiet, np.minimum(quiet, np.median(quiet)))

    # The microphones nearest to the source may have too little time before it.
    if (lead := int(np.quantile(onsets, 0.2))) >= 2 * RINGING_SAMPLES:
        before = np.diff(excerpts(rirs, np.maximum(onsets - lead, 0), lead // 2))
        # The quieter half, since a deconvolution often leaves a click at time 0.
        halves = [np.mean(half**2, axis=1) / 2 for half in np.array_split(before, 2, axis=1)]
        early = settled(in_decibels(np.minimum(*halves)))
        is_unclear = (early < quiet - HIDDEN_BELOW_TAIL_DB) | (onsets < lead // 2 + RINGING_SAMPLES)
        early = np.where(is_unclear, np.minimum(early, np.median(early)), early)
        yield np.minimum(early, quiet + MOST_ABOVE_TAIL_DB)

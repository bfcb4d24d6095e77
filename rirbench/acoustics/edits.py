"""Finding a response's offset, and where it was faded, gated or padded.

The level of any sum of decays and noise, in dB, is convex: it never falls faster than it did
before. Where it does, the response was faded, gated or padded, whatever filter, resampling or
dither came after. An echo breaks that rule too, so the search begins at the last echo.
"""

import numpy as np

from .floor import window_edges
from .onsets import MEDIAN_OF_UNIT_NOISE
from .signals import in_decibels

SHORTEST_WINDOW_S = 0.005
DROP_ABOVE_DB = 1.5
DROP_ABOVE_SIGMAS = 4.0
"""The level must drop below a straight line by the sum of these two, to count as an edit."""

REFLECTIONS_END_S = 0.05
DROP_AMONG_REFLECTIONS_DB = 12.0
"""Early on, single reflections make the level jump, so a drop must be this much larger there."""

OFFSET_PARTS = 16
"""The offset is a weighted mean over so many parts of a response."""

FEWEST_PADDING_SAMPLES = 16
"""So many equal samples at either end of a response are padding."""

WRAPPED_SHARE = 0.01
"""This share at the end is ignored, since resampling leaves the onset's ringing there."""

RISE_WINDOWS = 3
"""A rise is measured against this many windows before it."""

_MEDIAN_BEND_OF_UNIT_NOISE = MEDIAN_OF_UNIT_NOISE * np.sqrt(6)


def lengths_without_zeros(rirs: np.ndarray) -> np.ndarray:
    """Return the length of each channel of `rirs` (channel, time), less the zeros that pad it."""
    return rirs.shape[1] - np.argmax(rirs[:, ::-1] != 0, axis=1)


def without_offset(rir: np.ndarray) -> np.ndarray:
    """Return `rir` (time,) less any constant offset, and with its padding set to 0."""
    runs = int(np.argmax(rir != rir[0])), int(np.argmax(rir[::-1] != rir[-1]))
    before, after = (run if run >= FEWEST_PADDING_SAMPLES else 0 for run in runs)
    sound = rir[before : len(rir) - after]
    if len(sound) < 2 * OFFSET_PARTS:
        return rir - np.median(rir)
    # Each part's mean counts by its precision, so that the quietest parts decide.
    parts = sound[len(sound) % OFFSET_PARTS :].reshape(OFFSET_PARTS, -1)
    variances = parts.var(axis=1)
    weights = 1 / (variances / (variances.max() or 1) + np.finfo(float).eps ** 2)
    centred = rir - parts.mean(axis=1) @ weights / weights.sum()
    centred[:before] = centred[len(rir) - after :] = 0
    return centred


def level_deviations(levels: np.ndarray) -> np.ndarray:
    """Estimate the standard deviation of `levels` (window,) about their smooth course, in dB.

    Each window but the first and last gets one estimate, and only their median is reliable.
    """
    return np.abs(np.diff(levels, 2)) / _MEDIAN_BEND_OF_UNIT_NOISE


def unedited_length(decay: np.ndarray, fs: float) -> int:
    """Count the samples before the first edit of `decay` (time,), which begins with a sound."""
    searched = decay[: len(decay) - round(WRAPPED_SHARE * len(decay))]
    edges = window_edges(max(round(SHORTEST_WINDOW_S * fs), 1), len(searched))
    if len(edges) <= 2 * RISE_WINDOWS:
        return len(decay)
    edges[0], edges[-1] = 0, len(searched)
    # The differences weigh high frequencies, whose level is steadier than a rumble's.
    views = searched, np.diff(searched, prepend=0)
    powers = [np.add.reduceat(view**2, edges[:-1]) / np.diff(edges) for view in views]
    kept = min(_unedited_windows(power, edges / fs) for power in powers)
    return int(edges[kept]) if kept < len(edges) - 1 else len(decay)


def _unedited_windows(power: np.ndarray, edges: np.ndarray) -> int:
    """Count the windows before the first edit. Their `edges` are in s from the onset."""
    levels, times = in_decibels(power / (power.max() or 1)), (edges[1:] + edges[:-1]) / 2
    index = np.arange(len(levels))
    halfway = np.searchsorted(edges, times / 2) - 1
    tolerance = DROP_ABOVE_DB + DROP_ABOVE_SIGMAS * np.median(level_deviations(levels))

    is_just_before = (index < index[:, None]) & (index >= index[:, None] - RISE_WINDOWS)
    rises = levels > np.where(is_just_before, levels, np.inf).min(axis=1) + 2 * tolerance

    # A knee is a window after which the level may drop. Its drop is its height above the line from
    # the window at half its time to the loudest level from a later window on.
    # A steady rise up to the end is the onset's ringing, wrapped around by a resampler.
    swell = np.argmin(levels[:0:-1] > levels[-2::-1])
    loudest_since = np.maximum.accumulate(levels[::-1][swell:])[::-1]
    is_after_echo = rises.cumsum() > rises.cumsum()[halfway]
    knees = np.flatnonzero((halfway > 0) & (halfway < index) & ~is_after_echo)
    first, later = halfway[knees], index[: len(loudest_since), None]
    share = (times[knees] - times[first]) / np.maximum(times[later] - times[first], edges[1])
    drops = levels[knees] - (1 - share) * levels[first] - share * loudest_since[later]
    drops -= DROP_AMONG_REFLECTIONS_DB * np.minimum(REFLECTIONS_END_S / times[first], 1) ** 2
    drops[later <= knees] = 0
    dropped = np.flatnonzero((drops > tolerance).any(axis=1))
    # The knee itself may hold the edit's beginning.
    return int(knees[drops[dropped[0]].argmax()] if len(dropped) else len(levels))

"""Finding where a response was faded, gated or padded, so that only its true decay is read.

The level of any sum of decays and noise, in dB, is convex: it never falls faster than it did
before. Where it does, the response was faded, gated or padded, whatever filter, resampling or
dither came after. A sound long after the decay, such as a sweep's harmonic, ends it too.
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

STRAY_FROM_S = 0.2
STRAY_AFTER_FALL_DB = 25.0
"""A rise is an echo, unless the reverberation has fallen this far before it."""

DIRECT_ENDS_S = 0.01
WRAPPED_SHARE = 0.01
"""This share at the end is ignored, since resampling leaves the onset's ringing there."""

RISE_WINDOWS = 3
"""A rise is measured against this many windows before it."""

_MEDIAN_BEND_OF_UNIT_NOISE = MEDIAN_OF_UNIT_NOISE * np.sqrt(6)


def lengths_without_zeros(rirs: np.ndarray) -> np.ndarray:
    """Return the length of each channel of `rirs` (channel, time), less the zeros that pad it."""
    return rirs.shape[1] - np.argmax(rirs[:, ::-1] != 0, axis=1)


def unedited_lengths(rirs: np.ndarray, fs: float, onsets: np.ndarray) -> np.ndarray:
    """Return the number of samples before the first edit, for each of `rirs` (channel, time)."""
    lengths = lengths_without_zeros(rirs)
    for row, (rir, start) in enumerate(zip(rirs, onsets, strict=True)):
        decay = rir[start : lengths[row] - round(WRAPPED_SHARE * (lengths[row] - start))]
        edges = window_edges(max(round(SHORTEST_WINDOW_S * fs), 1), len(decay))
        if len(edges) > 2 * RISE_WINDOWS:
            edges[0], edges[-1] = 0, len(decay)
            # The differences weigh high frequencies, whose level is steadier than a rumble's.
            views = decay, np.diff(decay, prepend=0)
            powers = [np.add.reduceat(view**2, edges[:-1]) / np.diff(edges) for view in views]
            kept = min(_unedited_windows(power, edges / fs) for power in powers)
            if kept < len(edges) - 1:
                lengths[row] = start + edges[kept]
    return lengths


def _unedited_windows(power: np.ndarray, edges: np.ndarray) -> int:
    """Count the windows before the first edit. Their `edges` are in s from the onset."""
    levels, times = in_decibels(power / (power.max() or 1)), (edges[1:] + edges[:-1]) / 2
    index = np.arange(len(levels))
    halfway = np.searchsorted(edges, times / 2) - 1
    bends = np.abs(np.diff(levels, 2))
    tolerance = DROP_ABOVE_DB + DROP_ABOVE_SIGMAS * np.median(bends) / _MEDIAN_BEND_OF_UNIT_NOISE

    is_just_before = (index < index[:, None]) & (index >= index[:, None] - RISE_WINDOWS)
    rises = levels > np.where(is_just_before, levels, np.inf).min(axis=1) + 2 * tolerance
    reverberation = np.maximum.accumulate(np.where(times > DIRECT_ENDS_S, levels, -np.inf))
    just_before = np.where(is_just_before, levels, -np.inf).max(axis=1)
    has_sunk = just_before < np.roll(reverberation, 1) - STRAY_AFTER_FALL_DB
    strays = np.flatnonzero(rises & has_sunk & (times > STRAY_FROM_S))
    # The window before may hold the stray sound's beginning.
    count = strays[0] - 1 if len(strays) else len(levels)

    # A knee is a window after which the level may drop. Its drop is its height above the line from
    # the window at half its time to the loudest level from a later window on.
    loudest_since = np.maximum.accumulate(np.where(index < count, levels, -np.inf)[::-1])[::-1]
    is_after_echo = rises.cumsum() > rises.cumsum()[halfway]
    knees = np.flatnonzero((halfway > 0) & (halfway < index) & ~is_after_echo & (index < count))
    first, later = halfway[knees], index[:count, None]
    share = (times[knees] - times[first]) / np.maximum(times[later] - times[first], edges[1])
    drops = levels[knees] - (1 - share) * levels[first] - share * loudest_since[later]
    drops -= DROP_AMONG_REFLECTIONS_DB * np.minimum(REFLECTIONS_END_S / times[first], 1) ** 2
    drops[later <= knees] = 0
    dropped = np.flatnonzero((drops > tolerance).any(axis=1))
    # The knee itself may hold the edit's beginning.
    return int(knees[drops[dropped[0]].argmax()] if len(dropped) else count)

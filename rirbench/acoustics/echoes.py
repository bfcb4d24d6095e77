"""The sounds that follow a response's direct sound: echoes, and stray sounds.

Every later sound is kept as an echo, unless it comes long after the decay and either lacks the
room's decay or lies where a circular deconvolution leaves a sweep's harmonics.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from .edits import WRAPPED_SHARE, level_deviations
from .signals import in_decibels

WINDOW_S = 0.01
RISE_WINDOWS, BUILD_UP_WINDOWS = 4, 1
"""A rise is measured against so many windows, which end so many windows before it."""

RISE_ABOVE_DB, RISE_ABOVE_SIGMAS = 2.0, 3.0
"""The level must rise by the sum of these two for a new sound to begin."""

DEVIATION_WINDOWS = 31
"""The level's deviation is taken over so many windows, since noise and decay differ in it."""

NEARBY_DEVIATION_UP_TO_DB, DEVIATION_UP_TO_DB = 1.5, 4.0
"""Larger deviations are those of a train of echoes, and must not hide it."""

NEGLIGIBLE_BELOW_DB = -55.0
"""A window with less of the response's energy than this changes no parameter."""

APART_FROM_S, APART_AFTER_FALL_DB = 0.17, 25.0
"""A sound stands apart if it comes this long after the one before, whose level has fallen this far.
Flutter echoes follow each other sooner."""

USUAL_ECHO_UP_TO_S, ANY_ECHO_UP_TO_S = 1.0, 2.0
"""Sound travels 340 m in the first of these times. Few echoes are later, and hardly any after the
second."""

HARMONIC_BELOW_DB = -15.0
"""A sweep's harmonic has less of the response's energy than this."""

CUT_OFF_WITHIN_S = 0.6
"""The end of the file cuts a sound off if it comes this soon, and before the noise has returned."""

NOISE_STEADY_WITHIN_DB = 1.5
"""The noise has returned if the level stays this near to what it was before the sound."""

SAME_LEVEL_WITHIN_DB = 4.0
DIRECT_WINDOWS = 2
"""A direct sound lies within so many windows."""


class Kind(Enum):
    """What a later sound is taken for."""

    ECHO = auto()
    ODD_ECHO = auto()
    """It lacks the room's decay, but comes as early as a bare reflection can."""
    DOUBTFUL = auto()
    STRAY = auto()


@dataclass(frozen=True)
class LaterSound:
    """A rise of the level at the sample `start`, counted from the onset."""

    start: int
    kind: Kind


def later_sounds(decay: np.ndarray, fs: float) -> list[LaterSound]:
    """Find the sounds after the direct sound in `decay` (time,), which begins at its onset."""
    size = max(round(WINDOW_S * fs), 1)
    count = round((1 - WRAPPED_SHARE) * len(decay)) // size
    if count <= 2 * RISE_WINDOWS or not decay[: count * size].any():
        return []
    windows = decay[: count * size].reshape(count, size)
    # The differences weigh high frequencies, whose level is steadier than a rumble's.
    views = windows, np.diff(windows)
    powers = np.array([np.einsum("wt,wt->w", view, view) for view in views])
    powers /= np.maximum(powers.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    rises = _rises(in_decibels(powers))
    is_rising = np.max(rises, axis=0) > 0
    sounds, previous = [], 0
    for at in map(int, np.flatnonzero(is_rising[1:] & ~is_rising[:-1]) + 1):
        is_apart = (at - previous) * WINDOW_S >= APART_FROM_S
        power = powers[rises[:, at : at + 1 + BUILD_UP_WINDOWS].max(axis=1).argmax()]
        sounds.append(LaterSound(at * size, _kind(power, at) if is_apart else Kind.ECHO))
        previous = at
    return sounds


def _rises(levels: np.ndarray) -> np.ndarray:
    """Return by how many dB each rise in `levels` (view, window) exceeds what chance allows."""
    from scipy.ndimage import median_filter

    back, rises = RISE_WINDOWS + BUILD_UP_WINDOWS, np.full(levels.shape, -np.inf)
    before = np.max([levels[:, x : x - back] for x in range(RISE_WINDOWS)], axis=0)
    rises[:, back:] = levels[:, back:] - before - RISE_ABOVE_DB
    rises[levels < NEGLIGIBLE_BELOW_DB] = -np.inf
    for view in np.flatnonzero(rises.max(axis=1) > 0):
        deviations = level_deviations(levels[view])
        nearby = np.minimum(median_filter(deviations, DEVIATION_WINDOWS), NEARBY_DEVIATION_UP_TO_DB)
        deviation = np.clip(np.median(deviations), nearby, DEVIATION_UP_TO_DB)
        rises[view, 2:] -= RISE_ABOVE_SIGMAS * deviation
    return rises


def _kind(power: np.ndarray, at: int) -> Kind:
    """Judge the sound that begins at the window `at`. `power` (window,) has a sum of 1."""
    before = power[: at - BUILD_UP_WINDOWS][-RISE_WINDOWS:].mean()
    if in_decibels(before, power[:at].max()) > -APART_AFTER_FALL_DB:
        return Kind.ECHO
    delay, rest = at * WINDOW_S, (len(power) - at) * WINDOW_S
    is_weak = in_decibels(np.sum(power[at:] - before)) < HARMONIC_BELOW_DB
    last_quarters = np.array_split(power[at:], 4)[2:]
    final = in_decibels([part.sum() / max(len(part), 1) for part in last_quarters], before)
    is_cut_off = rest < CUT_OFF_WITHIN_S and np.abs(final).max() > NOISE_STEADY_WITHIN_DB
    # On a circle, the end of the file comes just before the onset.
    is_wrapped = is_weak and rest <= delay and (is_cut_off or delay > ANY_ECHO_UP_TO_S)
    recent = power[at - 2 * RISE_WINDOWS - BUILD_UP_WINDOWS : at - BUILD_UP_WINDOWS].max()
    is_flutter = _is_same_level(recent, max(recent, power[at : at + DIRECT_WINDOWS].max()))
    has_own_decay = any(_has_own_decay(power, at, before, x) for x in (0, DIRECT_WINDOWS))
    if not is_wrapped and (is_flutter or has_own_decay):
        return Kind.ECHO
    has_died = in_decibels(before) < NEGLIGIBLE_BELOW_DB or _is_same_level(
        before, np.median(power[at // 2 : 3 * at // 4])
    )
    if delay > USUAL_ECHO_UP_TO_S and is_weak and has_died:
        return Kind.STRAY
    if delay > USUAL_ECHO_UP_TO_S or is_wrapped:
        return Kind.DOUBTFUL
    return Kind.ODD_ECHO if has_died else Kind.ECHO


def _is_same_level(first: float, second: float) -> bool:
    return bool(abs(in_decibels(first) - in_decibels(second)) < SAME_LEVEL_WITHIN_DB)


def _has_own_decay(power: np.ndarray, at: int, before: float, skipped: int) -> bool:
    """Tell whether the sound at the window `at` is a scaled copy of the first, in its level.

    It is compared for as long as either stands clear of the power `before` it. The scale is
    fitted without the first `skipped` windows, which hold a direct sound of any strength.
    """
    length = min(at - BUILD_UP_WINDOWS, len(power) - at)
    first, second = power[:length], power[at : at + length]
    copy = before + first * max(np.sum(second[skipped:] - before), 0) / (first[skipped:].sum() or 1)
    is_clear = in_decibels(np.maximum(copy, second)) > in_decibels(before) + SAME_LEVEL_WITHIN_DB
    # A later echo may add to it, so the comparison ends where both have first sunk.
    clear = np.argmin(np.r_[True, is_clear[1:], False])
    misfit = np.abs(in_decibels(second[:clear]) - in_decibels(copy[:clear]))
    return bool(np.median(misfit) < SAME_LEVEL_WITHIN_DB)

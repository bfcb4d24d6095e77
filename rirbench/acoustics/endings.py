"""Where a decay with echoes meets its noise floor for the last time.

`floor` fits one exponential to a whole response, which would take a late echo for noise. Here that
fit is repeated after the last echo, and checked for sound that it leaves in the floor. Times are in
blocks, as there.
"""

from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from .floor import Ending, find_ending
from .signals import excerpts, in_decibels

RINGING_WINDOWS = 2
"""An echo's direct sound, and the filter's ringing, last so many windows and are not fitted."""

FADED_FROM_RATIO, SURE_FROM_NEPERS = 1.4, 5.0
"""An echo was faded out if it decays this many times as fast as the sound before it, whose power
was seen to fall this far."""

LONG_WINDOWS = 8
"""So many of the usual windows average over flutter echoes, and over the noise's fluctuation."""

DROPPED_ABOVE_RATIO = 1.5
"""A fit stops too soon if the energy just after its stop is this many times what it expects."""

SINKS_WITHIN_NEPERS = 3.0
"""An echo in which no decay is seen has sunk into the noise once its power has fallen this far."""

FLOOR_WITHIN_DB = 8.0
"""A response ends in noise if it ends this near to its quietest earlier level."""


class _Fit(NamedTuple):
    """The `Ending` of one response."""

    stop: int
    tail: float
    rate: float
    noise: float


def ending_after_echoes(
    remaining: np.ndarray, lengths: np.ndarray, window: int, echoes: np.ndarray
) -> Ending:
    """Find where each decay meets its noise floor, after all of its echoes.

    The arguments are those of `find_ending`. `echoes` (response, 2) holds the blocks at which the
    first and the last echo begin, or 0 if there is none.
    """
    rows = np.flatnonzero(echoes[:, 1])
    if not len(rows):
        return _checked(find_ending(remaining, lengths, window), remaining, lengths, window)
    firsts = echoes[rows, 0]
    lasts = np.minimum(echoes[rows, 1] + RINGING_WINDOWS * window, lengths[rows] - 1)
    # One call fits all responses, then their parts before any echo, then those after the last.
    parts = remaining, remaining[rows], excerpts(remaining[rows], lasts, remaining.shape[1])
    ending = find_ending(np.vstack(parts), np.r_[lengths, firsts, lengths[rows] - lasts], window)
    fits = list(map(_Fit._make, zip(*astuple(ending), strict=True)))
    befores, afters = fits[len(lengths) : -len(rows)], fits[-len(rows) :]
    for row, first, last, before, after in zip(rows, firsts, lasts, befores, afters, strict=True):
        curve, rate = remaining[row, : lengths[row] + 1], max(before.rate, fits[row].rate)
        is_sure = before.rate * first > SURE_FROM_NEPERS
        if is_sure and after.noise == 0 and after.rate > FADED_FROM_RATIO * before.rate:
            fits[row] = _Fit(last, curve[last], before.rate, 0.0)
        elif after.rate > 0:
            fits[row] = _with_mean_noise(after._replace(stop=last + after.stop), curve, window)
        elif rate > 0:
            fits[row] = _with_mean_noise(_brief_ending(curve, last, window, rate), curve, window)
    ending = Ending(*map(np.array, zip(*fits[: len(lengths)], strict=True)))
    return _checked(ending, remaining, lengths, window)


def _brief_ending(curve: np.ndarray, last: int, window: int, rate: float) -> _Fit:
    """End a `curve` (block,) with too little decay for a fit after the block `last`.

    It ends in noise, unless it was quieter before. It is continued at that `rate`.
    """
    length, span = len(curve) - 1, max(min(LONG_WINDOWS * window, last), 1)
    half = (length - last + 1) // 2
    final = curve[length - half] / half
    quietest = np.min(curve[:-span] - curve[span:]) / span
    stop = last + round(SINKS_WITHIN_NEPERS / rate)
    if stop < length and in_decibels(final) < in_decibels(quietest) + FLOOR_WITHIN_DB:
        return _Fit(stop, final / rate, rate, final)
    return _Fit(length, final / rate, rate, 0.0)


def _with_mean_noise(fit: _Fit, curve: np.ndarray, window: int) -> _Fit:
    """Measure the floor by its mean, since any bias adds up over the long wait for an echo."""
    quiet = 3 * (len(curve) - fit.stop) // 4
    if fit.noise == 0 or quiet < LONG_WINDOWS * window:
        return fit
    return fit._replace(noise=curve[-quiet - 1] / quiet)


def _checked(ending: Ending, remaining: np.ndarray, lengths: np.ndarray, window: int) -> Ending:
    """Check that only noise follows each stop, and otherwise fit again with longer windows.

    To a short window, the gaps between flutter echoes look like the floor.
    """
    rows, window = np.arange(len(lengths)), LONG_WINDOWS * window
    until = np.minimum(ending.stop + 2 * window, lengths)
    dropped = remaining[rows, ending.stop] - remaining[rows, until]
    is_early = dropped > DROPPED_ABOVE_RATIO * (ending.noise * (until - ending.stop) + ending.tail)
    if not is_early.any():
        return ending
    coarse = find_ending(remaining, lengths, window)
    is_better = is_early & (coarse.rate > 0) & (coarse.stop > ending.stop)
    fields = zip(astuple(coarse), astuple(ending), strict=True)
    return Ending(*(np.where(is_better, *pair) for pair in fields))

"""Schroeder's decay curve, and the decay times and clarity that are read from it (ISO 3382-1)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .endings import ending_after_echoes
from .floor import Ending, find_ending, fit_lines
from .quantities import check_rate
from .signals import as_responses, in_decibels

BLOCK_S = 0.001
"""A decay curve has one value for each block of this many seconds."""

MARGIN_DB = 10.0
"""A parameter needs the decay to be seen this far below the part that it is read from."""

C50_ENDS_S, C80_ENDS_S = 0.05, 0.08

SHORTEST_WINDOW_S, SHORTEST_WINDOW_PERIODS = 0.01, 3
"""A window in the search for the floor must hold a few of the band's independent values."""

DEEPEST_NEPERS = 50
"""The decay is continued beyond the noise floor until its power has fallen this far."""


class Span(NamedTuple):
    """The part of a decay curve that a decay time is read from, in dB below the curve's start.

    The response must be seen to fall by `needs` dB for that time to count.
    """

    top: float
    bottom: float
    needs: float


# Starting 0.1 dB down keeps any silence before the first arrival out of EDT's fit.
EDT = Span(0.1, 10.1, needs=10 + MARGIN_DB)
T20 = Span(5, 25, needs=25 + MARGIN_DB)
T30 = Span(5, 35, needs=35 + MARGIN_DB)


def decay_times(curves: np.ndarray, step: float, span: Span) -> np.ndarray:
    """Return the seconds to fall 60 dB at the slope of each of `curves` (channel, time) in dB.

    The slope is fitted within `span`, and the curves have a value every `step` seconds.
    """
    used = (curves <= -span.top) & (curves >= -span.bottom)
    length = 1 + np.flatnonzero(used.any(axis=0)).max(initial=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = fit_lines(np.arange(length) * step, curves[:, :length], used[:, :length])[1]
        return np.where(slope < 0, -60 / slope, np.nan)


def early_to_late(early: np.ndarray, late: np.ndarray) -> np.ndarray:
    """Return the ratio of two energies in dB, or NaN where either is 0."""
    ratio = in_decibels(early, late, floor=0)
    return np.where(np.isfinite(ratio), ratio, np.nan)


def early_decay_time(rir: ArrayLike, fs: float) -> float:
    """Return the time to fall 60 dB, at the slope of the first 10 dB.

    Args:
        rir: One response (time,), taken as it stands: it starts at its onset, and its noise counts.
        fs: The sampling rate, in Hz.

    Returns:
        The time in s, or NaN if there is no decay.
    """
    remaining = np.cumsum(as_responses(rir, single=True)[:, ::-1] ** 2, axis=1)[:, ::-1]
    curve = in_decibels(remaining, remaining[:, :1], floor=0)
    return float(decay_times(curve, 1 / check_rate(fs), EDT)[0])


def clarity(rir: ArrayLike, fs: float) -> float:
    """Return C50, which is the energy of the first 50 ms over the rest.

    Args:
        rir: One response (time,), taken as it stands: it starts at its onset, and its noise counts.
        fs: The sampling rate, in Hz.

    Returns:
        The ratio in dB, or NaN if either part is silent.
    """
    parts = np.split(as_responses(rir, single=True)[0], [round(C50_ENDS_S * check_rate(fs))])
    return float(early_to_late(*(np.sum(part**2) for part in parts)))


@dataclass(frozen=True)
class Decay:
    """Schroeder's backward integrals of several responses, without their noise floors.

    `remaining` (channel, block) is the energy from each block on. Beyond `ending.stop` it follows
    the late decay. A block lasts `step` seconds, and the direct sound comes `lead` (channel,)
    seconds after the first block begins. The methods return arrays (channel,).
    """

    remaining: np.ndarray
    step: float
    ending: Ending
    lead: np.ndarray

    @cached_property
    def curves(self) -> np.ndarray:
        return in_decibels(self.remaining, self.remaining[:, :1], floor=0)

    @property
    def total(self) -> np.ndarray:
        return self.remaining[:, 0]

    @property
    def level(self) -> np.ndarray:
        """Return the energy up to the noise floor, in dB."""
        return in_decibels(self.total - self.ending.tail, floor=0)

    def time(self, span: Span) -> np.ndarray:
        return decay_times(self.curves, self.step, span)

    def after(self, seconds: float) -> np.ndarray:
        """Return the energy that remains `seconds` after the direct sound, or NaN past the end."""
        blocks, rows = (self.lead + seconds) / self.step, np.arange(len(self.lead))
        below = np.minimum(blocks.astype(int), self.remaining.shape[1] - 2)
        share = np.where(blocks - below < 1, blocks - below, np.nan)
        return (1 - share) * self.remaining[rows, below] + share * self.remaining[rows, below + 1]

    def clarity(self, seconds: float) -> np.ndarray:
        late = self.after(seconds)
        return early_to_late(self.total - late, late)

    def fall_seen(self, energy: np.ndarray) -> np.ndarray:
        """Return how many dB the curve falls from `energy` to the noise floor or its end.

        It is NaN where no decay is seen.
        """
        tail = np.where(self.ending.rate > 0, self.ending.tail, np.nan)
        return in_decibels(energy, tail, floor=0)

    def shows(self, span: Span) -> np.ndarray:
        return self.fall_seen(self.total) >= span.needs

    def outlasts(self, seconds: float) -> np.ndarray:
        return self.fall_seen(self.after(seconds)) >= MARGIN_DB


def schroeder_decay(
    band: np.ndarray,
    fs: float,
    octave: float | None,
    onsets: np.ndarray,
    ends: np.ndarray,
    delay: float,
    *,
    less_noise: bool = False,
    echoes: np.ndarray | None = None,
) -> Decay:
    """Integrate each response of `band` (channel, time) backwards from its noise floor.

    The filter of that `octave` has delayed `band` by `delay` seconds. `onsets` and `ends` are in
    samples. `less_noise` subtracts the floor's power from the decay above it. With `echoes`
    (channel, 2), the samples at which the first and last echo begin, the floor is sought after
    those.
    """
    size = max(round(BLOCK_S * fs), 1)
    blocks = np.pad(band, [(0, 0), (0, -band.shape[1] % size)]).reshape(len(band), -1, size)
    energy = np.einsum("cbt,cbt->cb", blocks, blocks)
    first = onsets // size
    lengths = np.maximum(-(-ends // size) - first, 1)
    index = np.arange(lengths.max() + 1)
    energy = np.take_along_axis(energy, np.minimum(first[:, None] + index, energy.shape[1] - 1), 1)
    energy[index >= lengths[:, None]] = 0
    whole = energy[:, ::-1].cumsum(axis=1)[:, ::-1]
    window = max(SHORTEST_WINDOW_S, SHORTEST_WINDOW_PERIODS / octave if octave else 0)
    shortest = round(window * fs / size)
    if echoes is None:
        ending = find_ending(whole, lengths, shortest)
    else:
        starts = np.maximum(echoes // size - first[:, None], 0)
        ending = ending_after_echoes(whole, lengths, shortest, starts)
    stop, tail, rate = ending.stop[:, None], ending.tail[:, None], ending.rate[:, None]
    before = whole - np.take_along_axis(whole, stop, 1)
    if less_noise:
        before -= ending.noise[:, None] * np.maximum(stop - index, 0)
    beyond = np.minimum(rate * np.maximum(index - stop, 0), DEEPEST_NEPERS)
    remaining = np.maximum(before, 0) + tail * np.exp(-beyond)
    return Decay(remaining, size / fs, ending, lead=onsets % size / fs + delay)

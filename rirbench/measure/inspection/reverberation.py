"""Find the channels with a wrong colour or gain, from their levels in the reverberation.

Reverberation is equally loud everywhere, so a difference in its level is the channel's own.
"""

import numpy as np

from ...acoustics.diffuse import nearest_few
from ...acoustics.signals import in_decibels, ramp
from .time_frequency import HOP_S, TimeFrequencyGrid
from .wiring import clusters_of

LATE_FROM_S, LISTENED_S = 0.012, 0.6
"""The reverberation is measured between these times after the direct sound."""

PRESENT_FROM_S, PRESENT_FROM_DB = 0.03, -29.0
"""There is reverberation if it lasts this long, and has this level against the whole response."""

TRUSTED_BELOW_LOUDEST_DB, TRUSTED_ABOVE_FLOOR_DB = (-65, -45), (4, 10)
"""A bin's weight rises from 0 to 1 between these levels against the loudest bin and the floor."""

FLOOR_FLAT_WITHIN_DB = 1.5
"""A band has reached its floor if its last bins fall by less than this."""

MOST_VALUES_IN_A_BIN = 60
"""A bin counts for no more values of the STFT than this, or the treble would outvote the rest."""

GAINING_FROM_DB, GAINING_FROM_SIGMAS = 2.0, 3.0
"""A channel decays more slowly than the others if it gains on them by more than both of these."""

OUTLIER_FROM_DB = 5.0
"""A bin's level is limited to this distance from its channel's mean."""

DEVIATION_OF_ONE_VALUE_DB = 4.34
"""The standard deviation of a level is this, divided by the root of the number of its values."""

SETTLED_AFTER_S, DIFFUSE_FROM_S = 0.2, 0.07
"""A reverberation has even levels, or is at least diffuse, if it lasts this long. Early sound
differs from place to place, so levels vary more in a shorter one."""

COLOURED_ABOVE_SIGMAS = 4.0
"""A channel is coloured if two of its octaves differ by this many standard deviations, against its
neighbours'."""

COLOUR_FROM_HZ, COLOUR_NEIGHBOURS = 250.0, 6
"""Colour is judged from this frequency, against this many neighbours. Below it, a room's modes
differ too much from place to place."""

SOUNDING_WITHIN_DB = 25.0
"""A band that is further below the strongest band holds mostly what leaks from it."""

HEALTHY_COLOUR_DB = 0.7
"""The standard deviation of good microphones' levels in one octave."""


class Reverberation:
    """The late sound of responses (channel, time) that have no offsets.

    `onsets` are in samples. `is_present` says whether there is enough reverberation to use. If so,
    `seconds` is how long after the direct sound most channels hold more than noise, up to 0.6 s.
    Otherwise it is 0.
    """

    def __init__(self, rirs: np.ndarray, fs: float, onsets: np.ndarray) -> None:
        rirs = rirs[:, : int(onsets.max() + LISTENED_S * fs)]
        self._grid = grid = TimeFrequencyGrid(fs, rirs.shape[1], onsets)
        self._energies = np.array(list(map(grid.energies, rirs, onsets)))
        usual = np.median(self._energies, axis=0)
        padding = np.argmax((rirs != rirs[:, -1:]).any(axis=0)[::-1])
        left = (rirs.shape[1] - padding - onsets.max()) / fs

        density, is_whole = in_decibels(usual / grid.sizes), grid.times < left - HOP_S
        is_late = (grid.times > LATE_FROM_S) & is_whole
        trust = ramp(density - density.max(), *TRUSTED_BELOW_LOUDEST_DB) * is_late
        trust *= ramp(density - self._floors(density[:, is_late]), *TRUSTED_ABOVE_FLOOR_DB)
        is_sounding = density.max(axis=1, keepdims=True) > density.max() - SOUNDING_WITHIN_DB
        self._weights = trust * is_sounding * np.minimum(grid.sizes, MOST_VALUES_IN_A_BIN)
        # Without a room, what comes late is an offset and a filter's ringing, at the band's ends.
        inner = slice(1, max(len(usual) - 2, 2))
        share = in_decibels(np.sum((usual * trust)[inner]) / (usual[inner].sum() + 1e-300))
        lasts = min(grid.times[(trust > 0.5).any(axis=0)].max(initial=0) + 2 * HOP_S, left)
        self.is_present = bool(share > PRESENT_FROM_DB and lasts >= PRESENT_FROM_S)
        self.is_present &= bool(self._weights.any())
        self.seconds = float(lasts) if self.is_present else 0.0

    @property
    def is_diffuse(self) -> bool:
        """Whether it lasts long enough for sound to have come from many sides."""
        return self.seconds >= DIFFUSE_FROM_S

    @property
    def unsettledness(self) -> float:
        """The factor by which levels differ more between places than in a long reverberation."""
        return (SETTLED_AFTER_S / np.clip(self.seconds, DIFFUSE_FROM_S, SETTLED_AFTER_S)) ** 0.5

    def _floors(self, late: np.ndarray) -> np.ndarray:
        """Return the floors (band, 1) of the late bins in dB, or −∞ where a band still decays."""
        last = late[:, -max(late.shape[1] // 4, 2) :]
        if late.shape[1] < 4:
            return np.full((len(late), 1), -np.inf)
        is_flat = last[:, 0] - last[:, 1:].mean(axis=1) < FLOOR_FLAT_WITHIN_DB
        return np.where(is_flat, last.mean(axis=1), -np.inf)[:, None]

    def levels(self, channels: np.ndarray) -> tuple[np.ndarray, float]:
        """Return those channels' levels in dB, and the standard deviation that chance gives.

        Without reverberation, they are the levels of the whole responses.
        """
        if not self.is_present:
            return in_decibels(self._energies[channels].sum(axis=(1, 2))), 0.0
        return self._levels(self._energies[channels], self._weights)

    def decays_slowly(self) -> np.ndarray:
        """Return True for each channel whose level against the others clearly rises with time."""
        reached = self._weights.cumsum(axis=1)
        is_later = reached > reached[:, -1:] / 2
        halves = [self._weights * ~is_later, self._weights * is_later]
        if not self.is_present or not halves[0].any():
            return np.zeros(len(self._energies), bool)
        (early, one), (late, other) = (self._levels(self._energies, half) for half in halves)
        return late - early > max(GAINING_FROM_DB, GAINING_FROM_SIGMAS * np.hypot(one, other))

    def colours(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return which channels are coloured, and the tilt of each one's spectrum in dB.

        The tilt is the most significant difference between two octaves, against the neighbours'
        levels. It is positive where the treble is louder. `positions` is (channel, 3), in m.
        """
        octaves = np.floor(np.log2(self._grid.centres / COLOUR_FROM_HZ) + 1e-6)
        weights = [
            self._weights * (octaves == n)[:, None] for n in np.unique(octaves[octaves >= 0])
        ]
        found = [self._levels(self._energies, each) for each in weights if each.sum() > 1]
        if not self.is_present or len(found) < 2 or len(positions) < 3:
            return np.zeros(len(positions), bool), np.zeros(len(positions))
        levels, chances = (np.array(values) for values in zip(*found, strict=True))
        neighbours = nearest_few(positions, positions, COLOUR_NEIGHBOURS + 1)[:, 1:]
        offsets = levels - np.median(levels[:, neighbours], axis=2)
        lower, upper = np.triu_indices(len(levels), 1)
        tilts = offsets[upper] - offsets[lower]
        variances = chances**2 + (HEALTHY_COLOUR_DB * self.unsettledness) ** 2
        sigmas = np.abs(tilts) / np.sqrt(variances[upper] + variances[lower])[:, None]
        is_coloured = sigmas.max(axis=0) > COLOURED_ABOVE_SIGMAS
        return is_coloured, tilts[sigmas.argmax(axis=0), np.arange(len(positions))]

    def _levels(self, energies: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the weighted levels against the median channel, and their deviation, in dB."""
        used = weights > 0
        shares, offsets = weights[used] / weights.sum(), in_decibels(energies[:, used])
        offsets -= np.median(offsets, axis=0)
        rough = (offsets @ shares)[:, None]
        levels = np.clip(offsets, rough - OUTLIER_FROM_DB, rough + OUTLIER_FROM_DB) @ shares
        variance = np.sum(shares**2 / np.maximum(self._grid.sizes[used], 1))
        return levels, DEVIATION_OF_ONE_VALUE_DB * float(np.sqrt(variance))


GAIN_ABOVE_SIGMAS = 3.0
"""A group has a wrong gain if its level is this many standard deviations from the others'. Less is
within what chance gives."""

MATTERS_FROM_DB = 2.5
"""Groups whose gains differ by less than this are joined."""

HEALTHY_GAIN_DB = 0.625
"""The standard deviation by which good microphones, and places in a room, differ in level."""

SCATTER_QUANTILE, USUAL_SCATTER_DB, DEVIATION_OVER_SCATTER = 0.35, 0.6, 1.25
"""The scatter is this quantile of the differences between neighbours' levels. Where it is more than
usual, the standard deviation is at least this many times the excess."""

EARLY_DEVIATION_OVER_SCATTER = 3.75
"""Where only the early sound gives the levels, it is at least this many times the whole scatter."""

EDGE_PRICE, SUDDEN_FROM_SIGMAS, JUMP_FROM_SIGMAS = 5.0, 1.4, 2.4
"""A step in level must save this many variances. It must also be this large between two neighbours,
and this large between the channels on its two sides."""

CHANNELS_ON_A_SIDE = 8
"""Up to this many channels are averaged on each side of a step."""


def find_gains(reverberation: Reverberation, channels: np.ndarray) -> np.ndarray:
    """Return each channel's gain against the others in dB, or 0 where it is not clearly wrong.

    A wrong gain shows as a step in the levels along the array.
    """
    if len(channels) < 3:
        return np.zeros(len(channels))
    levels, chance = reverberation.levels(channels)
    # Channels two apart are compared too, or a gain of every second one would pass for scatter.
    scatter = min(np.quantile(np.abs(levels[n:] - levels[:-n]), SCATTER_QUANTILE) for n in (1, 2))
    deviation = max(
        HEALTHY_GAIN_DB * reverberation.unsettledness,
        DEVIATION_OVER_SCATTER * (scatter - USUAL_SCATTER_DB),
        EARLY_DEVIATION_OVER_SCATTER * scatter if not reverberation.is_present else chance,
    )
    offsets = _merged(_steps(levels / deviation), MATTERS_FROM_DB / deviation)
    reference = clusters_of(offsets, 0)[0]
    gains = offsets - offsets[reference[0]]
    if not reverberation.is_present:
        # The direct sound can rise or fall steeply along an array, but not in one channel alone.
        differs = np.diff(gains) != 0
        gains *= np.r_[False, differs] & np.r_[differs, False]
    return np.where(np.abs(gains) > GAIN_ABOVE_SIGMAS, gains * deviation, 0)


def _merged(offsets: np.ndarray, least: float) -> np.ndarray:
    """Join groups of equal offsets, for as long as the nearest two differ by less than `least`."""
    offsets = offsets.copy()
    while len(values := np.unique(offsets)) > 1 and (gaps := np.diff(values)).min() < least:
        is_joined = np.isin(offsets, values[gaps.argmin() :][:2])
        offsets[is_joined] = offsets[is_joined].mean()
    return offsets


def _steps(levels: np.ndarray) -> np.ndarray:
    """Return the sudden part of levels in standard deviations. A slow drift is the room's."""
    edges, offsets = _segments(levels), np.zeros(len(levels))
    for before, edge, after in zip(edges, edges[1:], edges[2:], strict=False):
        jump = levels[edge:after][:CHANNELS_ON_A_SIDE].mean()
        jump -= levels[before:edge][-CHANNELS_ON_A_SIDE:].mean()
        is_sudden = abs(levels[edge] - levels[edge - 1]) > SUDDEN_FROM_SIGMAS
        if is_sudden and abs(jump) > JUMP_FROM_SIGMAS:
            offsets[edge:] += jump
    return offsets


def _segments(values: np.ndarray) -> list[int]:
    """Return the edges, with both ends, of the steps that fit best at `EDGE_PRICE` for each."""
    sums, squares = np.r_[0, np.cumsum(values)], np.r_[0, np.cumsum(values**2)]
    costs, starts = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        spread = squares[end] - squares[:end]
        spread -= (sums[end] - sums[:end]) ** 2 / (end - np.arange(end))
        starts[end] = np.argmin(costs[:end] + spread)
        costs[end] = np.min(costs[:end] + spread) + EDGE_PRICE
    edges = [len(values)]
    while edges[0]:
        edges.insert(0, starts[edges[0]])
    return edges

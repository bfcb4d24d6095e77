"""Whether an array holds reverberation, and each channel's level in it.

Reverberation is equally loud everywhere, so its level shows a channel's gain and colour.
"""

import numpy as np

from ...acoustics.diffuse import nearest_few
from ...acoustics.signals import in_decibels, ramp
from .time_frequency import HOP_S, TimeFrequencyGrid

LATE_FROM_S, LISTENED_S = 0.012, 0.6
"""After the direct sound."""

PRESENT_FROM_S, PRESENT_FROM_DB = 0.03, -29.0
"""There is reverberation if it lasts so long, and has this much of the energy."""

TRUSTED_BELOW_LOUDEST_DB, TRUSTED_ABOVE_FLOOR_DB = (-65, -45), (4, 10)
"""Between these, a bin's weight rises from nothing to full."""

FLOOR_FLAT_WITHIN_DB = 1.5
MOST_VALUES_IN_A_BIN = 60
"""Of the STFT. More would let the treble outvote the rest."""

GAINING_FROM_DB, GAINING_FROM_SIGMAS = 2.0, 3.0
OUTLIER_FROM_DB = 5.0
DEVIATION_OF_ONE_VALUE_DB = 4.34

SETTLED_AFTER_S, DIFFUSE_FROM_S = 0.2, 0.07
"""Early sound differs from place to place, so levels vary more in a shorter reverberation."""

COLOUR_FROM_HZ, COLOUR_NEIGHBOURS = 250.0, 6
"""Below that frequency, a room's modes differ too much from place to place."""

SOUNDING_WITHIN_DB = 25.0
"""A band that is weaker still than the strongest holds mostly what leaks from it."""

HEALTHY_COLOUR_DB = 0.7
"""The deviation of good microphones in one octave."""


class Reverberation:
    """Of responses (channel, time) without offsets, whose `onsets` are in samples.

    `seconds` is how long after the direct sound most channels hold more than noise, up to 0.6 s.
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
        """By which factor levels differ more between places than in a long reverberation."""
        return (SETTLED_AFTER_S / np.clip(self.seconds, DIFFUSE_FROM_S, SETTLED_AFTER_S)) ** 0.5

    def _floors(self, late: np.ndarray) -> np.ndarray:
        """(band, 1) in dB, from the late bins. A band that decays to the end shows none."""
        last = late[:, -max(late.shape[1] // 4, 2) :]
        if late.shape[1] < 4:
            return np.full((len(late), 1), -np.inf)
        is_flat = last[:, 0] - last[:, 1:].mean(axis=1) < FLOOR_FLAT_WITHIN_DB
        return np.where(is_flat, last.mean(axis=1), -np.inf)[:, None]

    def levels(self, channels: np.ndarray) -> tuple[np.ndarray, float]:
        """Those channels' levels in dB, and the standard deviation that chance gives each.

        Without reverberation, they are the levels of the whole responses.
        """
        if not self.is_present:
            return in_decibels(self._energies[channels].sum(axis=(1, 2))), 0.0
        return self._levels(self._energies[channels], self._weights)

    def gains_on_the_others(self) -> np.ndarray:
        """True for channels that are clearly louder against the others late than they are early."""
        reached = self._weights.cumsum(axis=1)
        is_later = reached > reached[:, -1:] / 2
        halves = [self._weights * ~is_later, self._weights * is_later]
        if not self.is_present or not halves[0].any():
            return np.zeros(len(self._energies), bool)
        (early, one), (late, other) = (self._levels(self._energies, half) for half in halves)
        return late - early > max(GAINING_FROM_DB, GAINING_FROM_SIGMAS * np.hypot(one, other))

    def colours(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each channel's levels in octaves spread, against its neighbours'.

        That is in standard deviations, and in dB, which are positive where the treble is louder.
        """
        octaves = np.floor(np.log2(self._grid.centres / COLOUR_FROM_HZ) + 1e-6)
        weights = [
            self._weights * (octaves == n)[:, None] for n in np.unique(octaves[octaves >= 0])
        ]
        found = [self._levels(self._energies, each) for each in weights if each.sum() > 1]
        if not self.is_present or len(found) < 2 or len(positions) < 3:
            return np.zeros(len(positions)), np.zeros(len(positions))
        levels, chances = (np.array(values) for values in zip(*found, strict=True))
        neighbours = nearest_few(positions, positions, COLOUR_NEIGHBOURS + 1)[:, 1:]
        offsets = levels - np.median(levels[:, neighbours], axis=2)
        lower, upper = np.triu_indices(len(levels), 1)
        tilts = offsets[upper] - offsets[lower]
        variances = chances**2 + (HEALTHY_COLOUR_DB * self.unsettledness) ** 2
        sigmas = np.abs(tilts) / np.sqrt(variances[upper] + variances[lower])[:, None]
        return sigmas.max(axis=0), tilts[sigmas.argmax(axis=0), np.arange(len(positions))]

    def _levels(self, energies: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
        used = weights > 0
        shares, offsets = weights[used] / weights.sum(), in_decibels(energies[:, used])
        offsets -= np.median(offsets, axis=0)
        rough = (offsets @ shares)[:, None]
        levels = np.clip(offsets, rough - OUTLIER_FROM_DB, rough + OUTLIER_FROM_DB) @ shares
        variance = np.sum(shares**2 / np.maximum(self._grid.sizes[used], 1))
        return levels, DEVIATION_OF_ONE_VALUE_DB * float(np.sqrt(variance))

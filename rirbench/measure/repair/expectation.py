"""Carry what the cross-validation found at the hidden channels over to the wanted points."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..inspection.time_frequency import interpolation_matrix
from .energy import doubt
from .neighbours import NeighbourStatistics

STAGES_S = np.array([-0.002, 0.002, 0.008, 0.03, 0.1])
"""These times after the onset divide a response into stages, each with its own calibration."""

CAUTION = 1.5
"""The variance that a method states is multiplied by this."""

LEAST_VARYING_SHARE = 0.01
"""The envelope is taken to hold at least this share of a bin's energy. The rest may be an offset,
which the envelope leaves out."""

LIKENESS_PER_OCTAVE = 2.0
"""A hidden channel's weight falls by e to this power for each octave between its aliasing limit and
the wanted point's."""

UNPROVEN_BEYOND_BANDS, UNPROVEN_FROM_OCTAVES = 1.0, 1.0
"""No less error than a diffuse field's is expected this far above the top band that was tried. The
same starts to hold where a point's aliasing limit is this far below the hidden channel's, and holds
fully at twice as far."""


@dataclass(frozen=True)
class Expected:
    """The errors and energies of one response, as shares (band, time) of its neighbours' energy.

    Attributes:
        least_errors: The error of the method's own estimate.
        shortfalls: The dB by which that estimate is too quiet, for each band.
        errors: The error of the response that is returned.
        energies: The energy of the response that is returned.
        unseen: The part of `errors` that comes from lying off the array's line or plane.
    """

    least_errors: np.ndarray
    shortfalls: np.ndarray
    errors: np.ndarray
    energies: np.ndarray
    unseen: np.ndarray | float = 0.0


@dataclass(frozen=True)
class HiddenChannel:
    """What the cross-validation `found` at one microphone, in the bins at those `times` (s).

    The microphone lies at `point`, and its gap has that `aliasing_limit` in Hz. The method did best
    in the band with the index `best_band`.
    """

    point: np.ndarray
    aliasing_limit: float
    times: np.ndarray
    best_band: int
    found: Expected


@dataclass(frozen=True)
class Expectation:
    """The errors to expect at any point, from those at the `hidden` channels.

    With no hidden channels, they are the errors of the best prediction of a diffuse field. `widths`
    scale the variance in each stage of the response. The method itself was tried up to
    `tried_until` s after the onset.
    """

    matches_energy: bool
    hidden: list[HiddenChannel] = field(default_factory=list)
    widths: np.ndarray = field(default_factory=lambda: np.ones(len(STAGES_S) + 1))
    tried_until: float = np.inf

    def written(self, least_errors: np.ndarray) -> np.ndarray:
        """Return the errors of the output, which grow when the estimate gets its true level."""
        if not self.matches_energy:
            return least_errors
        return 2 - 2 * np.sqrt(1 - np.minimum(least_errors, 1))

    def at(self, neighbours: NeighbourStatistics, row: int) -> Expected:
        """Return what to expect at one point. Near and equally hard channels count most."""
        if not self.hidden:
            least = np.tile(neighbours.unexplained[row][:, None], len(neighbours.grid.times))
            energies = np.ones_like(least) if self.matches_energy else 1 - least
            return Expected(least, np.zeros(len(least)), self.written(least), energies)
        ratios = np.array([each.aliasing_limit for each in self.hidden])
        ratios /= neighbours.aliasing_limits[row]
        distances = np.linalg.norm(
            [each.point for each in self.hidden] - neighbours.feet[row], axis=1
        )
        unlike = np.abs(np.log2(ratios))
        weights = np.exp(-LIKENESS_PER_OCTAVE * (unlike - unlike.min()))
        weights /= distances + np.median(distances) + 1e-9
        shifted = [
            self._shifted(each, ratio, neighbours, row)
            for each, ratio in zip(self.hidden, ratios, strict=True)
        ]
        least, shortfalls, errors, energies = (
            np.average(values, axis=0, weights=weights) for values in zip(*shifted, strict=True)
        )
        # Matching adds error only where it acts.
        errors = np.minimum(errors, least + (errors - least) * doubt(neighbours, row, least))
        # No hidden channel lies off the array's line or plane, so none shows what that costs.
        unseen = neighbours.unseen(row)
        beside = least + np.maximum(1 - least, 0) * unseen
        added = self.written(beside) - self.written(least)
        energies = energies if self.matches_energy else energies * (1 - unseen)
        return Expected(beside, shortfalls, errors + added, energies, added)

    def tempered(
        self, neighbours: NeighbourStatistics, row: int, stated: np.ndarray | None
    ) -> Expected:
        """Return the same as `at`, but trust the method where it was not tried.

        There, the variance (time,) that it `stated` can lower the errors. The method is never
        believed to do better later than it did when it was last tried.
        """
        expected, grid = self.at(neighbours, row), neighbours.grid
        if stated is None or not (is_later := grid.times >= self.tried_until).any():
            return expected
        least, own = expected.least_errors, grid.pooled_power(stated, neighbours.onsets[row])
        ratios = own / (np.sum(least * neighbours.energies(row), axis=0) + 1e-300)
        factors = np.where(is_later, np.minimum(CAUTION * ratios, 1), 1)
        factors = np.maximum(factors, np.minimum(least[:, ~is_later][:, -1:] / least, 1))
        return replace(
            expected,
            least_errors=factors * least,
            errors=factors * (expected.errors - expected.unseen) + expected.unseen,
        )

    def variance(self, neighbours: NeighbourStatistics, row: int, expected: Expected) -> np.ndarray:
        """Return the variance of each sample's error."""
        grid, energies = neighbours.grid, neighbours.energies(row)
        onset, envelope = neighbours.onsets[row], neighbours.envelope(row)
        after = (np.arange(grid.samples) - onset) / grid.fs
        whole = np.maximum(
            grid.pooled_power(envelope, onset), LEAST_VARYING_SHARE * energies.sum(0)
        )
        validated, unseen = (
            np.interp(after, grid.times, np.sum(errors * energies, axis=0) / whole)
            for errors in (expected.errors - expected.unseen, expected.unseen)
        )
        return (self.widths[np.searchsorted(STAGES_S, after)] * validated + unseen) * envelope

    def _shifted(
        self, hidden: HiddenChannel, ratio: float, neighbours: NeighbourStatistics, row: int
    ) -> tuple[np.ndarray, ...]:
        """Return the findings, moved down in frequency for a limit that is `ratio` times lower."""
        found, octaves = hidden.found, np.log2(neighbours.grid.centres)
        # Below its best band, a method is limited by noise, which does not move with the gap.
        sources = np.maximum(
            octaves + np.log2(ratio), np.minimum(octaves, octaves[hidden.best_band])
        )
        across = interpolation_matrix(sources, octaves).T
        along = interpolation_matrix(neighbours.grid.times, hidden.times)
        beyond = 2 * (sources - octaves[-1]) / UNPROVEN_BEYOND_BANDS
        harder = np.log2(ratio) / UNPROVEN_FROM_OCTAVES - 1
        unproven = np.maximum(beyond, harder).clip(0, 1)[:, None]
        geometric = neighbours.unexplained[row][:, None]

        def moved(errors: np.ndarray, bound: np.ndarray) -> np.ndarray:
            there = np.exp(across @ np.log(errors + 1e-9)) @ along
            if ratio > 1:
                there = np.maximum(there, errors @ along)
            return there + unproven * np.maximum(bound - there, 0)

        return (
            moved(found.least_errors, geometric),
            across @ found.shortfalls,
            moved(found.errors, self.written(geometric)),
            across @ found.energies @ along,
        )

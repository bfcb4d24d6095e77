"""Giving a least-error estimate the level and decay that the true response has.

Such an estimate fades wherever it is unsure. It is left alone in the time-frequency bins where its
waveform is right. Elsewhere it is raised to its neighbours' energy, first by a gain, which adds the
least error, and then by a stand-in, since more gain would only amplify what is wrong.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...acoustics.signals import ramp
from .neighbours import NeighbourStatistics

MOST_GAIN, SHORTFALL_MATTERS_DB = 1.5, (0.5, 1.0)

# Shares of the energy, between which each description goes from false to true.
DOUBTFUL_ERROR = (0.04, 0.16)
HOPELESS_ERROR = (0.3, 0.5)
WORSE_THAN_SILENCE_ERROR = (0.9, 1.5)
UNDETERMINED_BY_GEOMETRY = (0.025, 0.08)

AFFORDABLE_SHARE = 0.3
"""Of a band's error, that may be in bins whose noise is replaced."""

SHORT_FROM_RATIO, EMPTY_STAND_IN_SHARE, LAST_GAINS = 1.01, 1e-3, (0.7, 1.4)


def error_after_matching(error: np.ndarray) -> np.ndarray:
    """What a least error of that share of the energy becomes, at the true level."""
    return 2 - 2 * np.sqrt(1 - np.minimum(error, 1))


def doubt(neighbours: NeighbourStatistics, row: int, errors: np.ndarray) -> np.ndarray:
    """(band, time), from 0 where the estimate's own energy is believed to 1 where its neighbours'.

    `errors` is the share of each bin's energy that the estimate is expected to miss.
    """
    energies, doubts = neighbours.energies(row), ramp(errors, *DOUBTFUL_ERROR)
    missed = np.sum(errors * energies, axis=1)
    # In a band that the geometry determines, what is missed is the microphones' own noise. Other
    # noise in its place adds as much error again, so it gets only what the band can afford.
    affordable = AFFORDABLE_SHARE * missed / (np.sum(doubts * errors * energies, axis=1) + 1e-300)
    is_open = ramp(neighbours.unexplained[row], *UNDETERMINED_BY_GEOMETRY)
    is_hopeless = ramp(np.min(missed / energies.sum(axis=1)), *HOPELESS_ERROR)
    return doubts * np.clip(affordable, np.maximum(is_open, is_hopeless), 1)[:, None]


@dataclass(frozen=True)
class Target:
    """For each bin (band, time): the `energy` to reach, the `most_gain` before a stand-in gives the
    rest, and the `doubt` of the estimate, from 0 to 1.
    """

    energy: np.ndarray
    most_gain: np.ndarray
    doubt: np.ndarray


def match_energy(
    estimate: np.ndarray,
    neighbours: NeighbourStatistics,
    row: int,
    errors: np.ndarray,
    shortfalls: np.ndarray,
) -> np.ndarray:
    """`shortfalls` are the dB by which the method is too quiet in each band's believed bins."""
    grid, onset, energies = neighbours.grid, neighbours.onsets[row], neighbours.energies(row)
    weights = doubt(neighbours, row, errors)
    boosts = (shortfalls * ramp(np.abs(shortfalls), *SHORTFALL_MATTERS_DB))[:, None]
    if not weights.any() and not boosts.any():
        return estimate
    given = grid.spectra(estimate, onset)
    wanted = weights * energies + (1 - weights) * (grid.pooled(given) + 1e-30) * 10 ** (boosts / 10)
    giving_way = weights * ramp(errors, *WORSE_THAN_SILENCE_ERROR)
    target = Target(wanted, MOST_GAIN * 10 ** (boosts.clip(0) / 20) * (1 - giving_way), weights)
    return estimate + change_towards(
        target, given, lambda: grid.spectra(neighbours.stand_in(row), onset), neighbours, row
    )


def change_towards(
    target: Target,
    given: np.ndarray,
    stand_in: Callable[[], np.ndarray],
    neighbours: NeighbourStatistics,
    row: int,
) -> np.ndarray:
    """What to add (..., time) to the estimate whose STFT is `given`. Channels count together."""
    grid, onset, wanted = neighbours.grid, neighbours.onsets[row], target.energy
    own = grid.pooled(given) + 1e-30
    gains = np.minimum(np.sqrt(wanted / own), target.most_gain)
    spectra = given * grid.spread(gains)
    if np.any(is_short := wanted > SHORT_FROM_RATIO * own * gains**2):
        filler = stand_in()
        # The amount a for which |spectra + a × filler|² has the wanted energy.
        power = grid.pooled(filler) + EMPTY_STAND_IN_SHARE * neighbours.energies(row)
        shared = np.maximum(grid.pooled(spectra, filler), 0) / power
        lacking = np.maximum(wanted - own * gains**2, 0) * is_short / power
        spectra += filler * grid.spread(np.sqrt(shared**2 + lacking) - shared)
    # Gains that are smooth, and frames that overlap, leave a little undone.
    spectra = grid.spectra(grid.response(spectra, onset), onset)
    rest = np.sqrt(wanted / (grid.pooled(spectra) + 1e-30)).clip(*LAST_GAINS) ** target.doubt
    return grid.response(spectra * grid.spread(rest) - given, onset)

"""Give a least-error estimate the level and the decay that the true response has.

Such an estimate fades wherever it is unsure. It is left alone in the time-frequency bins where its
waveform is right. Elsewhere it is raised to its neighbours' energy. A gain comes first, because it
adds the least error. A stand-in gives the rest, since more gain would only amplify what is wrong.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...acoustics.signals import ramp
from .neighbours import NeighbourStatistics

MOST_GAIN = 1.5
"""The largest factor on a bin's amplitude, before a stand-in gives the rest."""

SHORTFALL_MATTERS_DB = (0.5, 1.0)
"""A method's shortfall in level is ignored below the first value, and fully made up from the
second."""

DOUBTFUL_ERROR = (0.04, 0.16)
"""Doubt of a bin starts when its error has the first share of its energy, and is full at the
second."""

HOPELESS_ERROR = (0.3, 0.5)
"""All bands may be filled freely if even the best band's error has these shares of its energy."""

WORSE_THAN_SILENCE_ERROR = (0.9, 1.5)
"""Between these shares of error, the estimate gives way to the stand-in."""

UNDETERMINED_BY_GEOMETRY = (0.025, 0.08)
"""A band may be filled freely if the microphones leave these shares of a diffuse field
unexplained."""

AFFORDABLE_SHARE = 0.3
"""In any other band, the bins that are filled may hold this share of the band's error."""

SHORT_FROM_RATIO = 1.01
"""A bin needs a stand-in if the wanted energy is this many times what the gain reaches."""

EMPTY_STAND_IN_SHARE = 1e-3
"""This share of the neighbours' energy is added to a stand-in's, so that an empty one is not
amplified."""

LAST_GAINS = (0.7, 1.4)
"""The limits of the last factor on a bin's amplitude, which corrects what is left."""


def doubt(neighbours: NeighbourStatistics, row: int, errors: np.ndarray) -> np.ndarray:
    """Return 0 for each bin (band, time) whose own energy is believed, and 1 for its neighbours'.

    `errors` is the share of each bin's energy that the estimate is expected to miss.
    """
    energies, doubts = neighbours.energies(row), ramp(errors, *DOUBTFUL_ERROR)
    missed = np.sum(errors * energies, axis=1)
    # In a band that the geometry determines, what is missed is the microphones' own noise. Other
    # noise in its place adds as much error again, so it gets only what the band can afford.
    affordable = AFFORDABLE_SHARE * missed / (np.sum(doubts * errors * energies, axis=1) + 1e-300)
    is_undetermined = ramp(neighbours.unexplained[row], *UNDETERMINED_BY_GEOMETRY)
    is_hopeless = ramp(np.min(missed / energies.sum(axis=1)), *HOPELESS_ERROR)
    return doubts * np.clip(affordable, np.maximum(is_undetermined, is_hopeless), 1)[:, None]


@dataclass(frozen=True)
class Target:
    """What each bin (band, time) of an estimate should become.

    `energy` is the energy to reach, `most_gain` the largest gain before a stand-in gives the rest,
    and `doubt` the doubt of the estimate, from 0 to 1.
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
    """Return the estimate (time,) with its neighbours' energy in the bins that are in doubt.

    `errors` (band, time) are the shares of the energy that it is expected to miss. `shortfalls` are
    the dB by which the method is too quiet in each band's believed bins.
    """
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
    """Return what to add (..., time) to the estimate whose STFT is `given`, to reach the target.

    The energies of several channels are summed. `stand_in` gives an STFT, and is called only if the
    gain is not enough.
    """
    grid, onset, wanted = neighbours.grid, neighbours.onsets[row], target.energy
    own = grid.pooled(given) + 1e-30
    gains = np.minimum(np.sqrt(wanted / own), target.most_gain)
    spectra = given * grid.spread(gains)
    if np.any(is_short := wanted > SHORT_FROM_RATIO * own * gains**2):
        filler = stand_in()
        # Solve |spectra + a × filler|² = wanted for the amount a.
        power = grid.pooled(filler) + EMPTY_STAND_IN_SHARE * neighbours.energies(row)
        shared = np.maximum(grid.pooled(spectra, filler), 0) / power
        lacking = np.maximum(wanted - own * gains**2, 0) * is_short / power
        spectra += filler * grid.spread(np.sqrt(shared**2 + lacking) - shared)
    # The gains are smoothed and the frames overlap, so the bins still miss their energy a little.
    spectra = grid.spectra(grid.response(spectra, onset), onset)
    rest = np.sqrt(wanted / (grid.pooled(spectra) + 1e-30)).clip(*LAST_GAINS) ** target.doubt
    return grid.response(spectra * grid.spread(rest) - given, onset)

"""Giving a least-error estimate the level and decay that the true response has.

Such an estimate fades wherever it is unsure. It is left alone in the cells where its waveform is
right. Elsewhere it is raised to its neighbours' energy, first by a gain, which adds the least
error, and then by a stand-in, since more gain would only amplify what is wrong.
"""

import numpy as np

from .signals import ramp
from .surroundings import Surroundings

_MOST_GAIN = 1.5
_CLOSE_ENOUGH = 0.5
"""In dB."""

_AFFORDABLE = 0.3
"""The share of a band's error that may be in cells whose noise is replaced."""


def doubt(surroundings: Surroundings, row: int, errors: np.ndarray) -> np.ndarray:
    """(band, time), from 0 where the estimate's own energy is believed to 1 where its neighbours'.

    `errors` is the share of each cell's energy that the estimate is expected to miss.
    """
    energies, doubts = surroundings.energies(row), ramp(errors, 0.04, 0.16)
    missed = np.sum(errors * energies, axis=1)
    # In a band that the geometry determines, what is missed is the microphones' own noise. Other
    # noise in its place adds as much error again, so it gets only what the band can afford.
    affordable = _AFFORDABLE * missed / (np.sum(doubts * errors * energies, axis=1) + 1e-300)
    is_open = ramp(surroundings.unexplained[row], 0.025, 0.08)
    is_hopeless = ramp(np.min(missed / energies.sum(axis=1)), 0.3, 0.5)
    return doubts * np.clip(affordable, np.maximum(is_open, is_hopeless), 1)[:, None]


def match_energy(
    estimate: np.ndarray,
    surroundings: Surroundings,
    row: int,
    errors: np.ndarray,
    shortfalls: np.ndarray,
) -> np.ndarray:
    """`shortfalls` are the dB by which the method is too quiet in each band's believed cells."""
    cells, onset = surroundings.cells, surroundings.onsets[row]
    weights = doubt(surroundings, row, errors)
    boosts = shortfalls - shortfalls.clip(-_CLOSE_ENOUGH, _CLOSE_ENOUGH)
    if not weights.any() and not boosts.any():
        return estimate
    given = cells.spectra(estimate, onset)
    own = cells.pooled(given) + 1e-30
    wanted = weights * surroundings.energies(row)
    wanted += (1 - weights) * own * 10 ** (boosts[:, None] / 10)

    # An estimate that is worse than silence gives way to the stand-in.
    most = (
        _MOST_GAIN * 10 ** (boosts[:, None].clip(0) / 20) * (1 - weights * ramp(errors, 0.9, 1.5))
    )
    gains = np.minimum(np.sqrt(wanted / own), most)
    spectra = given * cells.spread(gains)
    if np.any(is_short := wanted > 1.01 * own * gains**2):
        filler = cells.spectra(surroundings.stand_in(row), onset)
        # The amount a for which |spectra + a × filler|² has the wanted energy.
        power = cells.pooled(filler) + 1e-3 * surroundings.energies(row)
        shared = np.maximum(cells.pooled(spectra, filler), 0) / power
        lacking = np.maximum(wanted - own * gains**2, 0) * is_short / power
        spectra += filler * cells.spread(np.sqrt(shared**2 + lacking) - shared)
    # Gains that are smooth, and frames that overlap, leave a little undone.
    spectra = cells.spectra(cells.response(spectra, onset), onset)
    rest = np.sqrt(wanted / (cells.pooled(spectra) + 1e-30)).clip(0.7, 1.4) ** weights
    return estimate + cells.response(spectra * cells.spread(rest) - given, onset)

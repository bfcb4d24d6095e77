"""What to expect of the responses that were written."""

from dataclasses import dataclass

import numpy as np

from ..acoustics.bands import octaves_of
from . import diffuse
from .signals import in_decibels, ramp
from .surroundings import Surroundings
from .trial import Trial

HOLDS_BELOW = -6.0
"""The error in dB under which a band counts as right: a quarter of its energy."""

_WORST_ALLOWED = 1.5
"""dB by which one response may be worse than that, while the mean holds."""

_TOO_FAR = 4.0
"""A point is too far if its reach is this many times lower than a usual microphone's."""


@dataclass(frozen=True)
class Octave:
    """The error and the level to expect, in dB against the true response, around `centre` Hz."""

    centre: int
    error: float
    level: float


@dataclass(frozen=True)
class Forecast:
    """The waveform of every estimated response is right up to `holds_up_to` Hz, which is 0 if
    nothing is promised. `doubts` then say why, if the data could not tell.

    `each` maps the estimated rows of the output to their own frequencies, and `too_far` lists
    those that lie too far from the microphones. `held_out` are the channels of the input that
    were hidden and repaired to find all this. Rows and channels count from 0.
    """

    holds_up_to: float
    octaves: list[Octave]
    each: dict[int, float]
    too_far: list[int]
    held_out: list[int]
    doubts: list[str]


def forecast_of(
    surroundings: Surroundings,
    trial: Trial,
    rows: np.ndarray,
    held_out: np.ndarray,
    doubts: list[str],
) -> Forecast:
    """`rows` are the places in the output of the points that `surroundings` is of."""
    far = rows[_too_far(surroundings)].tolist()
    if not trial.samples or doubts:
        return Forecast(0.0, [], dict.fromkeys(rows.tolist(), 0.0), far, [], doubts)
    cells, bands = surroundings.cells, []
    for row in range(len(rows)):
        expected, energies = trial.expected(surroundings, row), surroundings.energies(row)
        bands.append([energies.sum(axis=1), np.sum(expected.errors * energies, 1), expected.levels])
    whole, wrong, levels = np.transpose(bands, (1, 0, 2))

    octaves = []
    for centre in octaves_of(cells.samples, cells.fs):
        within = np.clip(1 - np.abs(np.log2(cells.centres / centre)), 0, 1)
        if within.any():
            error = in_decibels(np.mean(wrong @ within / (whole @ within)))
            level = in_decibels((whole * 10 ** (levels / 10)) @ within / (whole @ within)).mean()
            octaves.append(Octave(centre, round(float(error), 1), round(float(level), 1)))
    errors, density = in_decibels(wrong / whole), whole.mean(axis=0) / cells.sizes.sum(axis=1)
    mean = in_decibels(np.mean(wrong / whole, axis=0))
    overall = np.maximum(mean, errors.max(axis=0) - _WORST_ALLOWED)
    # Here a millimetre matters, so one place says less of another.
    margin = 3 * ramp(cells.centres, 5000, 16_000)
    holds, *each = (
        _holds_up_to(cells.centres, curve + margin, density, cells.fs)
        for curve in [overall, *errors]
    )
    each_row = dict(zip(rows.tolist(), each, strict=True))
    return Forecast(holds, octaves, each_row, far, sorted(held_out.tolist()), [])


def _holds_up_to(centres: np.ndarray, errors: np.ndarray, density: np.ndarray, fs: float) -> float:
    """Where the run of right bands ends. It may start above bands that the source left empty."""
    right = errors < HOLDS_BELOW
    sounding = np.flatnonzero(right[1:] & (density[1:] > 0.03 * density[1:].max(initial=0))) + 1
    if not right.any():
        return 0.0
    start = sounding[0] if len(sounding) else int(errors.argmin())
    if right[start:].all():
        return fs / 2
    end = start + int(right[start:].argmin())
    crossing = np.interp(HOLDS_BELOW, errors[end - 1 : end + 1], np.log(centres[end - 1 : end + 1]))
    return float(f"{np.exp(crossing):.2g}")


def _too_far(surroundings: Surroundings) -> np.ndarray:
    microphones, speed = surroundings.known.positions, surroundings.known.speed_of_sound
    if len(microphones) < 2:
        return np.ones(len(surroundings.points), bool)
    some = microphones[:: len(microphones) // 64 + 1]
    others = diffuse.nearest_few(some, microphones, diffuse.NEIGHBOURS + 1)[:, 1:]
    usual = np.median(diffuse.reach(some, microphones[others], speed))
    return surroundings.reaches < usual / _TOO_FAR

"""Learning what a method gets wrong in this array, by hiding good channels and repairing them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.progress import Progress, stage
from .energy import doubt, match_energy
from .holding_out import SNIPPET_SECONDS, abridged_times, choose_held_out
from .signals import in_decibels
from .surroundings import Known, Surroundings

Estimator = Callable[[Known, np.ndarray, Progress], np.ndarray]
"""Gives the responses at the wanted points, by their indices."""

_ENOUGH, _MOST_ROUNDS = 3, 2
_WITHIN_ONE_DEVIATION = 0.6827
_STAGES = np.array([-0.002, 0.002, 0.008, 0.03, 0.1])
"""Seconds after the onset, between which the variance is calibrated."""


@dataclass(frozen=True)
class Expected:
    """Of one response. Errors are (band, time), as shares of its neighbours' energy.

    `least_errors` and `shortfalls` (dB in each band) are of the method's estimate, and `errors`
    and `levels` (dB in each band) of what is returned.
    """

    least_errors: np.ndarray
    shortfalls: np.ndarray
    errors: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class _Sample:
    """A held-out channel. `times` are its cells' in the whole response."""

    surroundings: Surroundings
    row: int
    times: np.ndarray
    found: Expected

    @property
    def reach(self) -> float:
        return self.surroundings.reaches[self.row]


@dataclass(frozen=True)
class Trial:
    """`held_out` are places. `widths` scale the variance in each stage of the response."""

    held_out: np.ndarray
    samples: list[_Sample]
    matches_energy: bool
    widths: np.ndarray

    def expected(
        self, surroundings: Surroundings, row: int, times: np.ndarray | None = None
    ) -> Expected:
        """Errors depend on frequency over reach, which carries them from one gap to another."""
        cells, reach = surroundings.cells, surroundings.reaches[row]
        times = cells.times if times is None else times
        by_geometry = np.tile(surroundings.unexplained[row][:, None], len(times))
        written = 2 - 2 * np.sqrt(1 - by_geometry) if self.matches_energy else by_geometry
        if not self.samples:
            nothing = np.zeros(len(cells.centres))
            return Expected(by_geometry, nothing, written, nothing)

        ratios = np.array([sample.reach for sample in self.samples]) / reach
        distances = np.linalg.norm(
            [s.surroundings.points[s.row] - surroundings.points[row] for s in self.samples], axis=1
        )
        unlike = np.abs(np.log2(ratios))
        weights = np.exp(-2 * (unlike - unlike.min())) / (distances + np.median(distances) + 1e-9)
        weights /= weights.sum()
        carried = [
            _carried(sample, ratio, times, (by_geometry, written))
            for sample, ratio in zip(self.samples, ratios, strict=True)
        ]
        return Expected(
            *(np.tensordot(weights, values, 1) for values in zip(*carried, strict=True))
        )

    def variance(self, surroundings: Surroundings, row: int, errors: np.ndarray) -> np.ndarray:
        """Of each sample's error."""
        cells, energies = surroundings.cells, surroundings.energies(row)
        after = (np.arange(cells.samples) - surroundings.onsets[row]) / cells.fs
        shares = np.interp(after, cells.times, np.sum(errors * energies, 0) / energies.sum(0))
        return shares * surroundings.envelope(row) * self.widths[np.searchsorted(_STAGES, after)]


def _carried(
    sample: _Sample, ratio: float, times: np.ndarray, by_geometry: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, ...]:
    """The sample's findings, for a point whose reach is `ratio` times lower."""
    found, logs = sample.found, np.log(sample.surroundings.cells.centres)
    energies = sample.surroundings.energies(sample.row)
    best = logs[np.argmin(np.sum(found.least_errors * energies, 1) / energies.sum(1))]
    # Below its best band, a method is limited by noise, which does not move with the reach.
    sources = np.maximum(logs + np.log(ratio), np.minimum(logs, best))
    across = np.array([np.interp(sources, logs, row) for row in np.eye(len(logs))]).T
    along = np.array([np.interp(times, sample.times, row) for row in np.eye(len(sample.times))])
    # No trial vouches for more than geometry does beyond its top band, or for a far harder point.
    unproven = np.maximum((sources - logs[-1]) / 0.35, np.log2(ratio) - 1).clip(0, 1)[:, None]
    errors = []
    for own, bound in zip((found.least_errors, found.errors), by_geometry, strict=True):
        moved = np.exp(across @ np.log(own + 1e-9)) @ along
        if ratio > 1:
            moved = np.maximum(moved, own @ along)
        errors.append(moved + unproven * np.maximum(bound - moved, 0))
    return errors[0], across @ found.shortfalls, errors[1], across @ found.levels


def no_trial(matches_energy: bool) -> Trial:
    """Expects what geometry alone does."""
    return Trial(np.zeros(0, int), [], matches_energy, np.ones(len(_STAGES) + 1))


def run_trial(
    real: Surroundings, estimator: Estimator, matches_energy: bool, progress: Progress
) -> Trial:
    known, trial = real.known, no_trial(matches_energy)
    kept, fades = abridged_times(known.rirs.shape[1], known.onsets.max(), known.fs)
    short = replace(known, rirs=known.rirs[:, kept] * fades)
    # A cell that spanned two snippets would show only the louder.
    longest_cell = SNIPPET_SECONDS / 2.5 if len(kept) < known.rirs.shape[1] else np.inf
    tried, pairs = np.zeros(len(known.rirs), bool), []
    for done in range(_MOST_ROUNDS):
        held = choose_held_out(
            known.positions, real.points, real.reaches, known.speed_of_sound, tried
        )
        if tried.sum() >= _ENOUGH or not (held & ~tried).any():
            break
        tried |= held
        rest = replace(
            short, rirs=short.rirs[~held], places=known.places[~held], onsets=known.onsets[~held]
        )
        share = 1 if tried.sum() >= _ENOUGH else (done + 1) / _MOST_ROUNDS
        estimates = estimator(rest, known.places[held], stage(progress, done / _MOST_ROUNDS, share))
        around = Surroundings(rest, known.places[held], longest_cell)
        for row, (estimate, truth) in enumerate(zip(estimates, short.rirs[held], strict=True)):
            ticks = around.onsets[row] + around.cells.times * known.fs
            skipped = np.interp(ticks, np.arange(len(kept)), kept - np.arange(len(kept)))
            found = _compared(around, row, estimate, truth)
            trial.samples.append(
                _Sample(around, row, around.cells.times + skipped / known.fs, found)
            )
            pairs.append((estimate, truth))
    if not pairs:
        return trial
    trial = replace(trial, held_out=known.places[tried])
    if matches_energy:
        pairs = [
            (_matched(trial, sample, estimate), truth)
            for sample, (estimate, truth) in zip(trial.samples, pairs, strict=True)
        ]
        samples = []
        for sample, pair in zip(trial.samples, pairs, strict=True):
            written = _compared(sample.surroundings, sample.row, *pair)
            found = replace(sample.found, errors=written.errors, levels=written.levels)
            samples.append(replace(sample, found=found))
        trial = replace(trial, samples=samples)
    return replace(trial, widths=_widths(trial, [estimate - truth for estimate, truth in pairs]))


def _matched(trial: Trial, sample: _Sample, estimate: np.ndarray) -> np.ndarray:
    expected = trial.expected(sample.surroundings, sample.row, sample.times)
    return match_energy(
        estimate, sample.surroundings, sample.row, expected.least_errors, expected.shortfalls
    )


def _compared(around: Surroundings, row: int, estimate: np.ndarray, truth: np.ndarray) -> Expected:
    given, true, wrong = (
        around.cells.energies(rir, around.onsets[row])
        for rir in (estimate, truth, estimate - truth)
    )
    errors = np.minimum(wrong / around.energies(row), 8)
    believed = 1 - doubt(around, row, errors)
    # Where hardly a cell is believed, there is no shortfall to speak of.
    slack = 0.02 * true.sum(axis=1)
    true_part, given_part = (np.sum(believed * x, axis=1) + slack for x in (true, given))
    shortfalls = in_decibels(true_part) - in_decibels(given_part)
    levels = in_decibels(given.sum(axis=1)) - in_decibels(true.sum(axis=1))
    return Expected(errors, shortfalls.clip(-3, 3), errors, levels.clip(-99, 99))


def _widths(trial: Trial, errors: list[np.ndarray]) -> np.ndarray:
    ratios, stages = [], []
    for sample, error in zip(trial.samples, errors, strict=True):
        around, row = sample.surroundings, sample.row
        variance = trial.variance(around, row, trial.expected(around, row, sample.times).errors)
        after = (np.arange(len(error)) - around.onsets[row]) / around.cells.fs
        ratios.append(error[variance > 0] ** 2 / variance[variance > 0])
        stages.append(np.searchsorted(_STAGES, after[variance > 0]))
    ratio, numbers = np.concatenate(ratios), np.concatenate(stages)
    parts = (ratio[numbers == number] for number in range(len(_STAGES) + 1))
    widths = [np.quantile(part, _WITHIN_ONE_DEVIATION) if len(part) > 15 else 1 for part in parts]
    # Late errors are Gaussian, so there a narrow width only shows that the trial's gaps differed.
    return np.r_[widths[:-1], max(widths[-1], 0.9)]

"""Learning what a method gets wrong in this array, by hiding good channels and repairing them.

The method gets only the early sound, where methods differ. Later sound is diffuse, so there the
best linear prediction stands for it, which takes no time. Where the method was already worse than
that, it is taken to stay so.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ...acoustics import diffuse
from ...acoustics.signals import in_decibels
from ...core.progress import Progress, stage
from ..inspection.time_frequency import HOP_S, TimeFrequencyGrid
from .energy import doubt, match_energy
from .expectation import STAGES_S, Expectation, Expected, HiddenChannel
from .held_out_channels import choose_held_out
from .neighbours import NeighbourStatistics, ReferenceChannels

Estimator = Callable[[ReferenceChannels, np.ndarray, Progress], np.ndarray]
"""Gives the responses at the wanted points, by their indices."""

ENOUGH_CHANNELS, MOST_ROUNDS = 3, 2
LEAD_S, EARLY_S, EARLY_SAMPLES = 0.02, 0.035, 1600
"""The early sound is the longer of those two after the last onset, and has that lead."""

LARGEST_ERROR, LARGEST_SHORTFALL_DB, HARDLY_BELIEVED_SHARE = 8.0, 3.0, 0.02
WITHIN_ONE_DEVIATION, FEWEST_SAMPLES_IN_A_STAGE = 0.6827, 16
PREDICTED_FREQUENCIES, PREDICTION_MISMATCH_SHARE, PREDICTION_MARGIN_S = 96, 0.01, 0.02


@dataclass(frozen=True)
class _Repair:
    """Of the early sound of one hidden channel, which is `row` of the `neighbours`."""

    neighbours: NeighbourStatistics
    row: int
    truth: np.ndarray
    estimate: np.ndarray

    def compared(self) -> Expected:
        neighbours, onset = self.neighbours, self.neighbours.onsets[self.row]
        signals = self.estimate, self.truth, self.estimate - self.truth
        given, true, wrong = (neighbours.grid.energies(rir, onset) + 1e-30 for rir in signals)
        usual = neighbours.energies(self.row)
        errors = np.minimum(wrong / usual, LARGEST_ERROR)
        believed = 1 - doubt(neighbours, self.row, errors)
        slack = HARDLY_BELIEVED_SHARE * true.sum(axis=1)
        true_part, given_part = (np.sum(believed * x, axis=1) + slack for x in (true, given))
        shortfalls = in_decibels(true_part / given_part)
        energies = given / usual * (usual.sum(axis=1) / true.sum(axis=1))[:, None]
        return Expected(
            errors, shortfalls.clip(-LARGEST_SHORTFALL_DB, LARGEST_SHORTFALL_DB), errors, energies
        )

    def as_hidden(self) -> HiddenChannel:
        neighbours, row, found = self.neighbours, self.row, self.compared()
        usual = neighbours.energies(row)
        best = int(np.argmin(np.sum(found.errors * usual, axis=1) / usual.sum(axis=1)))
        point, limit = neighbours.points[row], neighbours.aliasing_limits[row]
        return HiddenChannel(point, limit, neighbours.grid.times, best, found)

    def matched(self, expectation: Expectation) -> "_Repair":
        expected = expectation.at(self.neighbours, self.row)
        estimate = match_energy(
            self.estimate, self.neighbours, self.row, expected.least_errors, expected.shortfalls
        )
        return replace(self, estimate=estimate)


def cross_validate(
    real: NeighbourStatistics, estimator: Estimator, matches_energy: bool, progress: Progress
) -> tuple[Expectation, np.ndarray]:
    """What to expect at the `real` targets, and the places of the channels that were hidden."""
    reference, early = real.reference, _early_sound(real.reference)
    left = reference.rirs.shape[1] - reference.onsets[0]
    has_later_sound = left - (early.rirs.shape[1] - early.onsets[0]) > HOP_S * reference.fs
    tried, repairs = np.zeros(len(reference.rirs), bool), []
    late_errors: list[np.ndarray] = []
    for done in range(MOST_ROUNDS):
        if tried.sum() >= ENOUGH_CHANNELS:
            break
        held = choose_held_out(
            reference.positions, real.feet, real.aliasing_limits, reference.speed_of_sound, tried
        )
        if not (held & ~tried).any():
            break
        tried |= held
        share = 1 if tried.sum() >= ENOUGH_CHANNELS else (done + 1) / MOST_ROUNDS
        rest, places = early.only(~held), early.places[held]
        estimates = estimator(rest, places, stage(progress, done / MOST_ROUNDS, share))
        neighbours = NeighbourStatistics(rest, places)
        for row, pair in enumerate(zip(early.rirs[held], estimates, strict=True)):
            repairs.append(_Repair(neighbours, row, *pair))
        if has_later_sound:
            late_errors += _errors_of_linear_prediction(reference, held, real.grid)

    expectation = Expectation(matches_energy, [repair.as_hidden() for repair in repairs])
    if matches_energy:
        repairs = [repair.matched(expectation) for repair in repairs]
        expectation = replace(expectation, hidden=[*map(_as_written, expectation.hidden, repairs)])
    if repairs:
        expectation = replace(expectation, widths=_widths(expectation, repairs))
    if late_errors:
        last_bin = min(each.times[-1] for each in expectation.hidden)
        expectation = replace(expectation, tried_until=last_bin + HOP_S / 2)
        hidden = (
            _continued(*each, real.grid.times, expectation)
            for each in zip(expectation.hidden, repairs, late_errors, strict=True)
        )
        expectation = replace(expectation, hidden=list(hidden))
    return expectation, reference.places[tried]


def _early_sound(reference: ReferenceChannels) -> ReferenceChannels:
    fs, onsets, samples = reference.fs, reference.onsets, reference.rirs.shape[1]
    start = int(np.clip(onsets.min() - LEAD_S * fs, 0, samples - 2))
    stop = max(round(onsets.max() + max(EARLY_S * fs, EARLY_SAMPLES)), start + 2)
    return replace(reference, rirs=reference.rirs[:, start:stop], onsets=onsets - start)


def _as_written(hidden: HiddenChannel, repair: _Repair) -> HiddenChannel:
    written = repair.compared()
    found = replace(hidden.found, errors=written.errors, energies=written.energies)
    return replace(hidden, found=found)


def _errors_of_linear_prediction(
    reference: ReferenceChannels, held: np.ndarray, grid: TimeFrequencyGrid
) -> Iterator[np.ndarray]:
    """For each `held` channel, the share (band, time) of its energy that the others miss."""
    others, points = np.flatnonzero(~held), reference.positions[held]
    nearest = others[diffuse.nearest_few(points, reference.positions[others])]
    size = fft.next_fast_len(grid.samples + round(PREDICTION_MARGIN_S * grid.fs), real=True)
    frequencies = fft.rfftfreq(size, 1 / grid.fs)
    knots = np.linspace(0, np.sqrt(grid.fs / 2), PREDICTED_FREQUENCIES) ** 2
    weights = diffuse.predictor(
        points,
        reference.positions[nearest],
        knots,
        reference.speed_of_sound,
        PREDICTION_MISMATCH_SHARE,
    )[0]
    spectra = {
        channel: fft.rfft(np.float32(reference.rirs[channel] / grid.unit), size)
        for channel in np.unique(nearest)
    }
    for channel, around, rows in zip(np.flatnonzero(held), nearest, weights, strict=True):
        spectrum = sum(
            spectra[neighbour] * np.interp(frequencies, knots, weight).astype(np.float32)
            for neighbour, weight in zip(around, rows.T, strict=True)
        )
        truth, onset = reference.rirs[channel], reference.onsets[channel]
        error = fft.irfft(spectrum, size)[: grid.samples].astype(float) * grid.unit - truth
        yield np.minimum(grid.energies(error, onset) / (grid.energies(truth, onset) + 1e-30), 1)


def _continued(
    hidden: HiddenChannel,
    repair: _Repair,
    late_errors: np.ndarray,
    times: np.ndarray,
    expectation: Expectation,
) -> HiddenChannel:
    """The findings at all `times`, with the `late_errors` from where the early sound ends."""
    neighbours, row, found = repair.neighbours, repair.row, hidden.found
    count = int(np.sum(hidden.times < expectation.tried_until))
    last = slice(int(np.searchsorted(hidden.times, hidden.times[count - 1] / 2)), count)

    def lastly(shares: np.ndarray) -> np.ndarray:
        """(band, 1): over the later half of the early sound."""
        weights = neighbours.energies(row)[:, last] + 1e-300
        return np.average(shares[:, last], axis=1, weights=weights)[:, None]

    least = np.maximum(late_errors[:, count:], lastly(found.least_errors))
    errors = np.maximum(expectation.written(least), lastly(found.errors))
    most = np.inf if expectation.matches_energy else np.maximum(1 - least, 0)
    energies = np.broadcast_to(np.minimum(lastly(found.energies), most), least.shape)
    found = Expected(
        np.c_[found.least_errors[:, :count], least],
        found.shortfalls,
        np.c_[found.errors[:, :count], errors],
        np.c_[found.energies[:, :count], energies],
    )
    return replace(hidden, times=np.r_[hidden.times[:count], times[count:]], found=found)


def _widths(expectation: Expectation, repairs: list[_Repair]) -> np.ndarray:
    """The factors on the variance that put the right share of the errors within one deviation."""
    ratios, stages = [], []
    for repair in repairs:
        neighbours, row = repair.neighbours, repair.row
        variance = expectation.variance(neighbours, row, expectation.at(neighbours, row))
        after = (np.arange(len(variance)) - neighbours.onsets[row]) / neighbours.grid.fs
        ratios.append((repair.estimate - repair.truth)[variance > 0] ** 2 / variance[variance > 0])
        stages.append(np.searchsorted(STAGES_S, after[variance > 0]))
    ratio, numbers = np.concatenate(ratios), np.concatenate(stages)
    widths = np.ones(len(STAGES_S) + 1)
    # Late errors are Gaussian, so the last stage needs no factor.
    for number in range(len(STAGES_S)):
        if len(part := ratio[numbers == number]) >= FEWEST_SAMPLES_IN_A_STAGE:
            widths[number] = np.quantile(part, WITHIN_ONE_DEVIATION)
    return widths

"""Carry out a plan: run the method, cross-validate it, and match the estimates' energy."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...acoustics.signals import delayed
from ...core.progress import Progress, no_progress, stage
from ...core.solving import Solver
from ...errors import InputError
from ...tasks.field.problem import FieldProblem
from ...tasks.interp.problem import InterpEstimate, InterpProblem
from ..inspection.faults import Fault
from .cross_validation import cross_validate
from .energy import match_energy
from .expectation import Expectation
from .forecast import Forecast, forecast_of
from .neighbours import NeighbourStatistics, ReferenceChannels
from .plan import RepairPlan

SOLVING_SHARE = 0.7
"""The method's share of the progress bar. The rest is the cross-validation's."""


@dataclass(frozen=True, kw_only=True)
class Repaired(InterpEstimate):
    """The result of `interpolate` with `full`.

    Attributes:
        rirs: The responses, (channel, time) or (point, time).
        variance: The variance of each sample's error, in the same shape. It is 0 in measured
            channels, and None only after `denoise` with a method that gives none.
        note: What the method found, in words.
        missing: The channels of the input that were replaced, counted from 0.
        faults: The faults that `inspect` found.
        forecast: How good the estimates are expected to be, or None if no response was missing.
    """

    missing: list[int]
    faults: list[Fault]
    forecast: Forecast | None


@dataclass(frozen=True)
class Repair:
    """A plan with the method that carries it out.

    Unless it is `full`, it gives no variance and no forecast. The `solver` is None if the plan
    needs no method.
    """

    solver: Solver | None
    plan: RepairPlan
    match_energy: bool
    full: bool

    def apply(self, progress: Progress = no_progress) -> Repaired:
        plan, rirs = self.plan, self.plan.measured()
        copy = Repaired(
            rirs=rirs,
            variance=np.zeros(rirs.shape) if self.full else None,
            missing=np.flatnonzero(plan.measurement.missing).tolist(),
            faults=plan.inspection.faults,
            forecast=None,
        )
        return self._with_estimates(copy, progress) if plan.needs_a_method else copy

    def _with_estimates(self, copy: Repaired, progress: Progress) -> Repaired:
        """Fill in the estimated rows of `copy`, which holds the measured ones."""
        plan, reference = self.plan, self.plan.reference()
        rirs, variance, forecast = copy.rirs, copy.variance, None
        rows, cleaned = np.flatnonzero(plan.is_wanted), np.flatnonzero(plan.is_denoised)
        asked, is_validated = np.r_[rows, cleaned], len(rows) and (self.match_energy or self.full)
        solving = stage(progress, 0, SOLVING_SHARE if is_validated else 1)
        rirs[asked], stated, note = self.solve(reference, plan.places[asked], solving)
        if variance is not None and len(cleaned):
            # Nothing can tell how well noise was removed: there is no clean truth.
            if stated is None:
                variance = None
            else:
                variance[cleaned] = stated[len(rows) :]

        if is_validated:
            neighbours = NeighbourStatistics(reference, plan.places[rows])
            validating = stage(progress, SOLVING_SHARE, 1)
            expectation, forecast_for = self.cross_validate(neighbours, validating)
            for index, row in enumerate(rows):
                expected = expectation.tempered(
                    neighbours, index, None if stated is None else stated[index]
                )
                if self.match_energy:
                    rirs[row] = match_energy(
                        rirs[row], neighbours, index, expected.least_errors, expected.shortfalls
                    )
                if variance is not None:
                    variance[row] = expectation.variance(neighbours, index, expected)
            if self.full:
                forecast = forecast_for(rows)
        for row in asked[(plan.factors[asked] != 1) | (plan.lags[asked] != 0)]:
            factor, lag = plan.factors[row], plan.lags[row]
            rirs[row] = factor * delayed(rirs[row], lag)
            if variance is not None:
                variance[row] = factor**2 * delayed(variance[row], round(lag))
        return replace(copy, variance=variance, note=note, forecast=forecast)

    def cross_validate(
        self, neighbours: NeighbourStatistics, progress: Progress
    ) -> tuple[Expectation, Callable[[np.ndarray], Forecast]]:
        """Return what to expect, and a function that makes the forecast for the output's rows."""
        try:
            expectation, places = cross_validate(
                neighbours, lambda *job: self.solve(*job)[0], self.match_energy, progress
            )
            doubts = [] if len(places) else ["There are too few channels to hold any out."]
        except InputError as refusal:
            expectation, places = Expectation(self.match_energy), np.zeros(0, int)
            doubts = [f"The method refused the cross-validation: {refusal}"]
        held_out, doubts = self.plan.channels_at(places), self.plan.doubts + doubts
        seconds = self.plan.inspection.reverberation
        return expectation, lambda rows: forecast_of(
            neighbours, expectation, rows, held_out, seconds, doubts
        )

    def solve(
        self, known: ReferenceChannels, wanted: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray | None, str]:
        """Return the method's estimate at the wanted places, its variance if any, and its note."""
        assert self.solver
        facts = {"fs": known.fs, "speed_of_sound": known.speed_of_sound}
        spacing = self.plan.geometry.spacing
        if self.solver.task.problem is FieldProblem or spacing is None:
            targets = known.points[wanted]
            field = FieldProblem(
                rirs=known.rirs, positions=known.positions, targets=targets, **facts
            )
            estimate = self.solver.for_user(field, progress)
            return estimate.rirs, estimate.variance, estimate.note
        given = np.zeros((len(known.points), known.rirs.shape[1]))
        given[known.places] = known.rirs
        observed = np.isin(np.arange(len(given)), known.places)
        line = InterpProblem(rirs=given, observed=observed, spacing=spacing, **facts)
        estimate = self.solver.for_user(line, progress)
        variance = None if estimate.variance is None else estimate.variance[wanted]
        return estimate.rirs[wanted], variance, estimate.note

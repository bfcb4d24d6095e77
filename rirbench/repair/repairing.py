"""Repairing a user's own measurement."""

from dataclasses import dataclass

import numpy as np

from ..core.progress import Progress, no_progress, stage
from ..errors import InputError
from ..running.solving import Solver
from ..tasks.field.problem import FieldProblem
from ..tasks.interp.problem import InterpEstimate, InterpProblem
from .energy import match_energy
from .faults import Fault
from .forecast import Forecast, forecast_of
from .layout import Layout
from .signals import delayed
from .surroundings import Known, Surroundings
from .trial import Trial, no_trial, run_trial


@dataclass(frozen=True, kw_only=True)
class Repaired(InterpEstimate):
    """The responses and their variance, what was found wrong with the input, and what to expect.

    `missing` are channels of the input, from 0. `forecast` is None if no response was missing.
    """

    missing: list[int]
    faults: list[Fault]
    forecast: Forecast | None


@dataclass(frozen=True)
class Repair:
    """How to repair. Unless it is `full`, there is no variance and no forecast."""

    solver: Solver
    layout: Layout
    match_energy: bool
    full: bool

    def apply(self, progress: Progress = no_progress) -> Repaired:
        layout, known = self.layout, self.layout.known()
        rirs, forecast, note = layout.measured(), None, ""
        variance = np.zeros(rirs.shape) if self.full else None
        rows, cleaned = np.flatnonzero(layout.is_wanted), np.flatnonzero(layout.is_denoised)
        needs_trial = bool(len(rows)) and (self.match_energy or self.full)

        if len(asked := np.r_[rows, cleaned]):
            share = 0.7 if needs_trial else 1
            rirs[asked], stated, note = self._solve(
                known, layout.places[asked], stage(progress, 0, share)
            )
            if variance is not None and len(cleaned):
                # No trial can tell how well noise was removed: there is no clean truth.
                if stated is None:
                    variance = None
                else:
                    variance[cleaned] = stated[len(rows) :]
            del stated
        if needs_trial:
            around = Surroundings(known, layout.places[rows])
            trial, doubts = self._trial(around, stage(progress, 0.7, 1))
            for index, row in enumerate(rows):
                expected = trial.expected(around, index)
                if self.match_energy:
                    rirs[row] = match_energy(
                        rirs[row], around, index, expected.least_errors, expected.shortfalls
                    )
                if variance is not None:
                    variance[row] = trial.variance(around, index, expected.errors)
            if self.full:
                held_out = layout.channels_at(trial.held_out)
                forecast = forecast_of(around, trial, rows, held_out, layout.doubts + doubts)
        for row in asked:
            factor, lag = layout.factors[row], layout.lags[row]
            rirs[row] = factor * delayed(rirs[row], lag)
            if variance is not None:
                variance[row] = factor**2 * delayed(variance[row], round(lag))
        return Repaired(
            rirs=rirs,
            variance=variance,
            note=note,
            missing=np.flatnonzero(layout.measurement.missing).tolist(),
            faults=layout.inspection.faults,
            forecast=forecast,
        )

    def _trial(self, around: Surroundings, progress: Progress) -> tuple[Trial, list[str]]:
        try:
            trial = run_trial(
                around, lambda *job: self._solve(*job)[0], self.match_energy, progress
            )
        except InputError as refusal:
            return no_trial(self.match_energy), [f"The method refused the trial: {refusal}"]
        return trial, [] if trial.samples else ["There are too few channels to hold any out."]

    def _solve(
        self, known: Known, wanted: np.ndarray, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray | None, str]:
        """The method's estimate at the wanted places, its variance if any, and its note."""
        facts = {"fs": known.fs, "speed_of_sound": known.speed_of_sound}
        spacing = self.layout.geometry.spacing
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

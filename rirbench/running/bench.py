"""Doing jobs one after another in this process."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..core.options import Variant
from ..core.progress import Progress, no_progress
from ..core.registry import Registry
from ..results.records import Record
from ..results.store import Store
from .plan import Case, Job
from .solving import Guard, Solver, attempt, score, unguarded


@dataclass
class Bench:
    """Keeps each method set up, and the last scene built.

    `unregistered` holds the methods that no plugin offers, by label.
    """

    registry: Registry
    unregistered: Mapping[str, Variant]
    store: Store | None
    device: str
    _solvers: dict[str, Solver] = field(default_factory=dict)
    _scenes: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def do(self, job: Job, guard: Guard = unguarded, progress: Progress = no_progress) -> Record:
        record, estimate = self._rescore(job) if job.rescore else self.solve(job, guard, progress)
        if self.store:
            self.store.write(record, estimate)
        return record

    def solve(
        self, job: Job, guard: Guard = unguarded, progress: Progress = no_progress
    ) -> tuple[Record, Any]:
        return attempt(job, self.scene(job.case), partial(self._solver, job), guard, progress)

    def scene(self, case: Case) -> tuple[Any, Any]:
        if case.key not in self._scenes:
            self._scenes = {case.key: case.settings.build()}
        return self._scenes[case.key]

    def _solver(self, job: Job) -> Solver:
        if job.label not in self._solvers:
            variant = self.unregistered.get(job.label) or self.registry.variant(job.label)
            self._solvers[job.label] = Solver(
                self.registry.task(job.case.task), variant, self.device
            )
        return self._solvers[job.label]

    def _rescore(self, job: Job) -> tuple[Record, Any]:
        assert self.store is not None
        record = self.store.read(job.case.suite, job.label, job.case.key)
        assert record is not None
        task = self.registry.task(job.case.task)
        estimate = self.store.estimate(record, task.estimate)
        scores = score(task, *self.scene(job.case), estimate)
        return record.model_copy(update={"scores": scores, "scorer": job.scorer}), estimate

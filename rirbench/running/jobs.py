"""Doing jobs one after another in this process."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..core.cases import CaseSpec
from ..core.progress import Progress, no_progress
from ..core.registry import Registry
from ..core.watching import watched
from ..errors import InvalidEstimate, Unsupported
from ..results.inputs import InputWatch
from ..results.probes import exact_hash, probe_of, probes_agree
from ..results.records import MethodKey, Probe, Record
from ..results.store import Store
from .devices import hardware
from .plan import Job, Recipe
from .solving import Solver, explain, score

Guard = Callable[[str], AbstractContextManager[None]]
"""Wraps the stages "setup" and "solve", in which a plugin's code runs."""


def unguarded(stage: str) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass
class BuiltCase:
    key: str
    problem: Any
    truth: Any

    @cached_property
    def probe(self) -> Probe:
        return probe_of(self.problem, self.truth)

    @cached_property
    def problem_hash(self) -> str:
        return exact_hash(self.problem)


class JobRunner:
    """Keeps each method set up, and the last case built."""

    def __init__(
        self, registry: Registry, recipe: Recipe, store: Store | None, device: str
    ) -> None:
        self.registry, self.recipe, self.store, self.device = registry, recipe, store, device
        self.task = registry.task(recipe.task)
        self._versions = self.task.score_versions
        self._solvers: dict[MethodKey, Solver] = {}
        self._watches: dict[MethodKey, InputWatch] = {}
        self._built: BuiltCase | None = None

    def do(
        self, job: Job, guard: Guard = unguarded, progress: Progress = no_progress
    ) -> Record | None:
        """The record as stored, or None for a review of a result that no longer holds."""
        record, estimate = self.review(job) if job.review else self._solve(job, guard, progress)
        if self.store and record:
            self.store.write(record, estimate)
        return record

    def review(self, job: Job) -> tuple[Record | None, Any]:
        assert self.store is not None
        old, built = (
            self.store.read(job.case.suite, job.method, job.case.key),
            self._build(job.case),
        )
        if old is None or not probes_agree(old.probe, built.probe, "problem"):
            return None, None
        estimate = self.store.estimate(old, self.task.estimate)
        # A worker that died left no probe, so its case cannot be compared.
        if (old.status == "ok" and estimate is None) or (old.builder and not old.probe):
            return None, None
        facts = self._facts(built, estimate) | {"problem_hash": old.problem_hash}
        if old.problem_hash != built.problem_hash:
            facts["doubt"] = "its cases are no longer the same to the last bit."
        return old.model_copy(update=facts), estimate

    def _build(self, case: CaseSpec) -> BuiltCase:
        if self._built is None or self._built.key != case.key:
            self._built = BuiltCase(case.key, *case.settings.build())
        return self._built

    def _facts(self, built: BuiltCase, estimate: Any) -> dict[str, Any]:
        """The scores, and what they came from."""
        scores = {} if estimate is None else score(self.task, built.problem, built.truth, estimate)
        return {
            "scores": scores,
            "versions": self._versions,
            "probe": built.probe,
            "problem_hash": built.problem_hash,
            "builder": self.recipe.builder.as_loaded(),
            "scorer": self.recipe.scorer.as_loaded(),
        }

    def _solve(self, job: Job, guard: Guard, progress: Progress) -> tuple[Record, Any]:
        """Whatever the method raises goes into the record."""
        built, planned, estimate = self._build(job.case), self.recipe.methods[job.method.key], None
        try:
            with guard("setup"):
                solver, watch = self._set_up(job.method.key)
            with guard("solve"), watched(watch.reads):
                seed = solver.variant.seed_for(job.case.key)
                estimate, times = solver.timed(built.problem, seed, progress)
            threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1
            environment = {
                "packages": planned.packages,
                "hardware": hardware(solver.device),
                "threads": int(threads),
            }
            record = job.record("ok", environment=environment, **times._asdict())
        except Unsupported as error:
            record = job.record("skipped", reason=str(error))
        except InvalidEstimate as error:
            record = job.record("invalid", reason=str(error))
        except (Exception, SystemExit) as error:
            record = job.record("error", reason=explain(error))
        facts = self._facts(built, estimate) | {"fingerprint": planned.sources.as_loaded()}
        if job.method.tracked and (seen := self._watches.get(job.method.key)):
            files = seen.hashes()
            facts |= {"files": files, "doubt": seen.doubt(files)}
        return record.model_copy(update=facts), estimate

    def _set_up(self, key: MethodKey) -> tuple[Solver, InputWatch]:
        if key not in self._solvers:
            label, shipped = key
            variant = self.recipe.own.get(key) or self.registry.variant(
                label, self.task.name, shipped
            )
            watch = self._watches[key] = InputWatch(variant, self.recipe.methods[key].sources)
            with watched(watch.reads):
                watch.note_options()
                self._solvers[key] = Solver(self.task, variant, self.device)
        return self._solvers[key], self._watches[key]

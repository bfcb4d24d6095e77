"""Doing jobs one after another in this process."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.cases import CaseSpec
from ...core.devices import hardware
from ...core.fingerprint import declared_files
from ...core.opened_files import OpenedFiles, home_of
from ...core.options import SUPPLIED, Variant, keyword_parameters
from ...core.progress import Progress, no_progress
from ...core.solving import Solver, explain, score
from ...core.task import Task
from ...errors import InvalidEstimate, Unsupported
from ..results.probes import probe_of, probes_agree
from ..results.records import MethodKey, Probe, Record
from ..results.store import Store
from .plan import Job, SuiteCode

Guard = Callable[[str], AbstractContextManager[Any]]
"""Wraps the stages "setup" and "solve", in which a plugin's code runs."""


@dataclass
class BuiltCase:
    key: str
    problem: Any
    truth: Any

    @cached_property
    def probe(self) -> Probe:
        return probe_of(self.problem, self.truth)


@dataclass
class _MethodAtWork:
    """`opened` is None where no file needs watching. `folder` is its own working directory."""

    solver: Solver | None = None
    opened: OpenedFiles | None = None
    folder: Path = field(default_factory=Path.cwd)

    def watched(self) -> AbstractContextManager[None]:
        return self.opened.watching() if self.opened else nullcontext()

    def set_up(self, task: Task, variant: Variant, device: str) -> Solver:
        if variant.module and not variant.shipped:
            self.opened = OpenedFiles(home_of(variant), declared_files(variant))
        with self.watched():
            for path in _named_files(variant) if self.opened else ():
                self.opened.note(path)  # type: ignore[union-attr]
            self.solver = Solver(task, variant, device)
        return self.solver


def _named_files(variant: Variant) -> list[str]:
    """An option that names a file counts by that file, also when it is left at its default."""
    values = [
        variant.options.get(name, parameter.default)
        for name, (_, parameter) in keyword_parameters(variant.method.functions).items()
        if name not in SUPPLIED
    ]
    paths = [
        x for x in values if isinstance(x, Path) and not Path.cwd().is_relative_to(x.resolve())
    ]
    texts = [x for x in values if isinstance(x, str) and len(x) < 256 and Path(x).is_file()]
    return [*map(str, paths), *texts]


@dataclass
class JobRunner:
    """Keeps each method set up, and the last case built. `solved` counts what it may remember."""

    task: Task
    recipe: SuiteCode
    variant_of: Callable[[MethodKey], Variant]
    store: Store | None
    device: str
    solved: int = 0
    _methods: dict[MethodKey, _MethodAtWork] = field(default_factory=dict)
    _built: BuiltCase | None = None

    def do(
        self, job: Job, guard: Guard = nullcontext, progress: Progress = no_progress
    ) -> Record | None:
        """The record as stored, or None for a review of a result that no longer holds."""
        record, estimate = self.review(job) if job.review else self._solve(job, guard, progress)
        if self.store and record:
            self.store.write(record, estimate)
        return record

    def review(self, job: Job) -> tuple[Record | None, Any]:
        assert self.store is not None
        old = self.store.read(job.case.suite, job.method, job.case.key)
        built = self._build(job.case)
        if old is None or not probes_agree(old.probe, built.probe, "problem"):
            return None, None
        estimate = self.store.estimate(old, self.task.estimate)
        # A worker that died left no probe, so its case cannot be compared.
        if (old.status == "ok" and estimate is None) or (old.builder and not old.probe):
            return None, None
        return old.model_copy(update=self._facts(built, estimate)), estimate

    def _build(self, case: CaseSpec) -> BuiltCase:
        if self._built is None or self._built.key != case.key:
            self._built = BuiltCase(case.key, *case.settings.build())
            self.recipe.builder.as_loaded()  # Its modules count as they are now, before long work.
        return self._built

    def _facts(self, built: BuiltCase, estimate: Any) -> dict[str, Any]:
        """The scores, and what they came from."""
        scores = {} if estimate is None else score(self.task, built.problem, built.truth, estimate)
        return {
            "scores": scores,
            "versions": self.task.score_versions,
            "metrics_edition": self.task.metrics_edition,
            "probe": built.probe,
            "builder": self.recipe.builder.as_loaded(),
            "scorer": self.recipe.scorer.as_loaded(),
        }

    def _solve(self, job: Job, guard: Guard, progress: Progress) -> tuple[Record, Any]:
        """Whatever the method raises goes into the record."""
        key, built, estimate = job.method.key, self._build(job.case), None
        planned, method = self.recipe.methods[key], self._methods.setdefault(key, _MethodAtWork())
        with chdir(method.folder):
            try:
                with guard("setup"):
                    solver = method.solver or method.set_up(
                        self.task, self.variant_of(key), self.device
                    )
                    planned.sources.as_loaded()
                with guard("solve"), method.watched():
                    estimate, times = solver.timed(built.problem, job.case.key, progress)
                record = job.record("ok", **times._asdict())
            except Unsupported as error:
                record = job.record("skipped", reason=str(error))
            except InvalidEstimate as error:
                record = job.record("invalid", reason=str(error))
            except (Exception, SystemExit) as error:
                record = job.record("error", reason=explain(error))
            method.folder = Path.cwd()
        facts = self._facts(built, estimate) | {
            "fingerprint": planned.sources.as_loaded(),
            "files": method.opened.hashes() if method.opened else {},
            "solved_before": self.solved,
        }
        if record.status == "ok":
            threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1
            machine = {"hardware": hardware(solver.device), "threads": int(threads)}
            facts["environment"] = {"packages": planned.packages, **machine}
        self.solved += 1
        return record.model_copy(update=facts), estimate

"""Doing a job in this process: build the case, call the method, score it and store the record."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.cases import CaseSpec
from ...core.devices import hardware
from ...core.fingerprint import declared_files
from ...core.opened_files import OpenedFiles, home_of
from ...core.options import Variant
from ...core.solving import Solver, explain, score
from ...core.task import Task
from ...errors import InvalidEstimate, Unsupported
from ..results.probes import probe_of, probes_agree
from ..results.records import MethodKey, Record
from ..results.store import Store
from .plan import Job, SuiteCode


class BuiltCase:
    """A case's problem and truth, and their probe: a few numbers that identify their content."""

    def __init__(self, case: CaseSpec) -> None:
        self.key = case.key
        self.problem, self.truth = case.settings.build()
        self.probe = probe_of(self.problem, self.truth)

    def scored(self, task: Task, code: SuiteCode, estimate: Any) -> dict[str, Any]:
        """Score an estimate, and return the fields of a `Record` on the scores and their origin.

        An estimate of None has no scores.
        """
        return {
            "scores": {} if estimate is None else score(task, self.problem, self.truth, estimate),
            "versions": task.score_versions,
            "metrics_edition": task.metrics_edition,
            "probe": self.probe,
            "builder": code.builder.as_loaded(),
            "scorer": code.scorer.as_loaded(),
        }


@dataclass
class _MethodState:
    """What is kept of a method from one case to the next.

    Attributes:
        solver: The method with the result of its `setup`, or None until that has succeeded.
        opened: The files that it has read. Only an outside plugin's are watched, or this is None.
        folder: Its working directory, which it may change without affecting anyone else.
    """

    solver: Solver | None = None
    opened: OpenedFiles | None = None
    folder: Path = field(default_factory=Path.cwd)

    def watched(self) -> AbstractContextManager[None]:
        return self.opened.watching() if self.opened else nullcontext()

    def set_up(self, task: Task, variant: Variant, device: str) -> Solver:
        if variant.module and not variant.shipped:
            self.opened = OpenedFiles(home_of(variant), declared_files(variant))
        with self.watched():
            if self.opened:
                self.opened.note_options(variant)
            self.solver = Solver(task, variant, device)
        return self.solver


@dataclass
class JobRunner:
    """Does jobs one after another. It sets each method up once, and keeps the last case it built.

    Attributes:
        variant_of: A function that returns the method with a given key.
        solved: The number of cases that this process has solved, which a method might remember.
    """

    task: Task
    code: SuiteCode
    variant_of: Callable[[MethodKey], Variant]
    store: Store | None
    device: str
    solved: int = 0
    _methods: dict[MethodKey, _MethodState] = field(default_factory=dict)
    _built: BuiltCase | None = None

    def do(self, job: Job) -> Record | None:
        """Do the job, and store and return its record. A review that rejects a result has none."""
        record, estimate = self.review(job) if job.review else self._solve(job)
        if self.store and record:
            self.store.write(record, estimate)
        return record

    def review(self, job: Job) -> tuple[Record | None, Any]:
        """Score a stored estimate again, and return the new record and the estimate.

        Both are None if the stored result is damaged, or the case's problem has changed since.
        """
        assert self.store is not None
        old = self.store.read(job.case.suite, job.method, job.case.key)
        built = self._build(job.case)
        if old is None or not probes_agree(old.probe, built.probe, "problem"):
            return None, None
        estimate = self.store.estimate(old, self.task.estimate)
        # A worker that died left no probe, so its case cannot be compared.
        if (old.status == "ok" and estimate is None) or (old.builder and not old.probe):
            return None, None
        return old.model_copy(update=built.scored(self.task, self.code, estimate)), estimate

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Return the context for a method's "setup" or "solve". A worker sets its time limit."""
        return nullcontext()

    def progress(self, share: float) -> None:
        """Take a method's report of its progress, from 0 to 1. Only a worker passes it on."""

    def _build(self, case: CaseSpec) -> BuiltCase:
        if self._built is None or self._built.key != case.key:
            self._built = BuiltCase(case)
            self.code.builder.as_loaded()  # Hash the new modules now, before they can be edited.
        return self._built

    def _solve(self, job: Job) -> tuple[Record, Any]:
        """Solve the case, and return the record and the estimate. Errors go into the record."""
        key, built, estimate = job.method.key, self._build(job.case), None
        planned, method = self.code.methods[key], self._methods.setdefault(key, _MethodState())
        with chdir(method.folder):
            try:
                with self.stage("setup"):
                    solver = method.solver or method.set_up(
                        self.task, self.variant_of(key), self.device
                    )
                    planned.sources.as_loaded()  # Hash the new modules, as in `_build`.
                with self.stage("solve"), method.watched():
                    estimate, times = solver.timed(built.problem, job.case.key, self.progress)
                record = job.record("ok", **times._asdict())
            except Unsupported as error:
                record = job.record("skipped", reason=str(error))
            except InvalidEstimate as error:
                record = job.record("invalid", reason=str(error))
            except (Exception, SystemExit) as error:
                record = job.record("error", reason=explain(error))
            method.folder = Path.cwd()
        fields = built.scored(self.task, self.code, estimate) | {
            "fingerprint": planned.sources.as_loaded(),
            "files": method.opened.hashes() if method.opened else {},
            "solved_before": self.solved,
        }
        if record.status == "ok":
            threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1
            machine = {"hardware": hardware(solver.device), "threads": int(threads)}
            fields["environment"] = {"packages": planned.packages, **machine}
        self.solved += 1
        return record.model_copy(update=fields), estimate

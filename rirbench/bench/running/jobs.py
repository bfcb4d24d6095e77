"""Doing a job in this process: build the case, call the method, score it and store the record."""

import os
import pickle
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, chdir, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.cases import CaseSpec
from ...core.devices import hardware
from ...core.fingerprint import declared_files
from ...core.opened_files import OpenedFiles, home_of, named_files, watching
from ...core.options import Variant
from ...core.registry import Registry
from ...core.solving import Solver, added_scores, explain, score
from ...core.task import Task
from ...errors import InvalidEstimate, Unsupported
from ...formats.atomic import replacing
from ..results.estimates import hash_of
from ..results.probes import probe_of, probes_agree
from ..results.records import Record, RowKey
from ..results.store import Store
from .memory import Rewrites
from .plan import Job, SuiteCode


class BuiltCase:
    """A case's problem and truth.

    Attributes:
        probe: A few numbers that identify their content.
        builder: The fingerprint of the code that built them.
        memo: What the task's scores have worked out from them.
    """

    def __init__(self, case: CaseSpec, code: SuiteCode) -> None:
        self.key = case.key
        self.problem, self.truth = case.settings.build()
        self.probe, self.builder = probe_of(self.problem, self.truth), code.builder.as_loaded()
        self.memo: dict[Any, Any] = {}

    def scored(
        self, task: Task, code: SuiteCode, estimate: Any, stored: Record | None = None
    ) -> dict[str, Any]:
        """Score an estimate, and return the fields of a `Record` on the scores and their origin.

        An estimate of None has no scores. That of the `stored` record keeps the ones it has.
        """
        scores, estimate_hash = {}, ""
        if estimate is not None:
            estimate_hash = hash_of(estimate)
            if stored and stored.estimate_hash == estimate_hash:
                scores = stored.scores
            else:
                scores = score(task, self.problem, self.truth, estimate, self.memo)
        return {
            "scores": scores,
            "estimate_hash": estimate_hash,
            "versions": task.score_versions,
            "metrics_edition": task.metrics_edition,
            "added": {},
            "metric_errors": {},
            "probe": self.probe,
            "builder": self.builder,
            "scorer": code.scorer.as_loaded(),
        }


@dataclass
class Shelf:
    """A folder in which workers leave built cases for others. Each may fill `room` bytes of it.

    A case that is not there, for lack of room or because it cannot be pickled, is built again.
    """

    folder: Path
    room: int

    def put(self, built: BuiltCase) -> None:
        if self.room > 0 and not (file := self.folder / built.key).exists():
            with suppress(Exception), replacing(file) as draft:
                self.room -= draft.write_bytes(pickle.dumps(built, pickle.HIGHEST_PROTOCOL))

    def get(self, case: CaseSpec) -> BuiltCase | None:
        file = self.folder / case.key
        return pickle.loads(file.read_bytes()) if file.exists() else None


@dataclass
class _MethodState:
    """What is kept of a method from one case to the next. All rows of its grid share it.

    Attributes:
        opened: The files that it has read. Only an outside plugin's are watched, or this is None.
        folder: Its working directory, which it may change without affecting anyone else.
        solvers: The method with the result of its `setup`, for each task and label.
        named: The files that the options of each label name.
    """

    opened: OpenedFiles | None
    folder: Path = field(default_factory=Path.cwd)
    solvers: dict[tuple[str, str], Solver] = field(default_factory=dict)
    named: dict[str, set[str]] = field(default_factory=dict)

    def files(self, label: str) -> dict[str, str]:
        """Return the hashes of the files that a row may depend on.

        Whatever one row has read may live on in a global, unless it is another's own option.
        """
        if not self.opened:
            return {}
        others = set().union(*self.named.values()) - self.named.get(label, set())
        return self.opened.hashes(without=others)


@dataclass
class JobRunner:
    """Does jobs one after another. It sets each method up once, and keeps the last case it built.

    Attributes:
        codes: The code of each suite, by its name.
        variant_of: A function that returns a row's method.
        solved: The number of cases that this process has solved, which a method might remember.
    """

    registry: Registry
    codes: Mapping[str, SuiteCode]
    variant_of: Callable[[RowKey], Variant]
    store: Store | None
    shelf: Shelf | None = None
    rewrites: Rewrites | None = None
    solved: int = 0
    _methods: dict[tuple[str, str], _MethodState] = field(default_factory=dict)
    _built: BuiltCase | None = None

    def do(self, job: Job, device: str) -> Record | None:
        """Do the job, and store and return its record, if it has one."""
        record, estimate = None, None
        if job.action == "solve":
            record, estimate = self._solve(job, device)
        elif job.action != "build":
            record, estimate = self.review(job)
        if self.store and record and not job.stored:
            self.store.write(record, estimate)
        if self.shelf and job.shelves:
            self.shelf.put(self._build(job.case))
        return record

    def review(self, job: Job) -> tuple[Record | None, Any]:
        """Score a stored estimate again, and return the new record and the estimate.

        Both are None if the stored result is damaged, or the case's problem has changed since.
        """
        assert self.store is not None
        old = self.store.read(job.case.suite, job.method, job.case.key)
        task, built = self.registry.task(job.case.task), self._build(job.case)
        if old is None or not probes_agree(old.probe, built.probe, "problem"):
            return None, None
        estimate = self.store.estimate(old, task.estimate)
        # A worker that died left no probe, so its case cannot be compared.
        if (old.status == "ok" and estimate is None) or (old.builder and not old.probe):
            return None, None
        code = self.codes[job.case.suite]
        if job.action == "review":
            return old.model_copy(update=built.scored(task, code, estimate)), estimate
        lacking = old.lacks(code.added_fingerprints)
        with self.stage("metrics"):
            scores, errors = added_scores(task, lacking, built.problem, built.truth, estimate)
        if any(code.added[name].as_loaded() != code.added[name].fingerprint for name in lacking):
            return None, None
        return old.with_added(lacking, scores, errors), estimate

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Return the context for a stage that runs a plugin's code. A worker limits its time."""
        return nullcontext()

    def progress(self, share: float) -> None:
        """Take a method's report of its progress, from 0 to 1. Only a worker passes it on."""

    def _build(self, case: CaseSpec) -> BuiltCase:
        if self._built is None or self._built.key != case.key:
            shelved = self.shelf.get(case) if self.shelf else None
            self._built = shelved or BuiltCase(case, self.codes[case.suite])
        return self._built

    def _solver(self, job: Job, method: _MethodState, device: str) -> Solver:
        """Return the row's method, which is set up the first time."""
        if (key := (job.case.task, job.method.key[0])) not in method.solvers:
            if job.batch == key:  # The other rows are done, and their models may be large.
                method.solvers.clear()
            with self.stage("setup"):
                variant = self.variant_of(job.row)
                if method.opened:
                    method.opened.declare(declared_files(variant), home_of(variant))
                with watching(method.opened, self.rewrites):
                    if method.opened:
                        method.named[key[1]] = named_files(variant)
                        for name in method.named[key[1]]:
                            method.opened.note(name)
                    method.solvers[key] = Solver(self.registry.task(key[0]), variant, device)
                # Hash the new modules now, before they can be edited.
                self.codes[job.case.suite].methods[job.method.key].sources.as_loaded()
        return method.solvers[key]

    def _solve(self, job: Job, device: str) -> tuple[Record, Any]:
        """Solve the case, and return the record and the estimate. Errors go into the record."""
        built, code, estimate = self._build(job.case), self.codes[job.case.suite], None
        planned, is_outside = code.methods[job.method.key], not job.method.shipped
        if planned.origin not in self._methods:
            is_watched = is_outside and job.method.tracked
            self._methods[planned.origin] = _MethodState(OpenedFiles() if is_watched else None)
        method, rewrites = self._methods[planned.origin], self.rewrites if is_outside else None
        with chdir(method.folder):
            try:
                solver = self._solver(job, method, device)
                if rewrites:
                    rewrites.begin_case()
                with self.stage("solve"), watching(method.opened, rewrites):
                    estimate, times = solver.timed(built.problem, job.case.key, self.progress)
                record = job.record("ok", **times._asdict())
            except Unsupported as error:
                record = job.record("skipped", reason=str(error))
            except InvalidEstimate as error:
                record = job.record("invalid", reason=str(error))
            except (Exception, SystemExit) as error:
                record = job.record("error", reason=explain(error))
            method.folder = Path.cwd()
        memory = rewrites.end_case() if rewrites and record.status == "ok" else None
        if memory and method.opened:
            method.opened.note_output(memory)
        fields = built.scored(self.registry.task(code.task), code, estimate, job.stored) | {
            "fingerprint": planned.sources.as_loaded(),
            "files": method.files(job.method.key[0]),
            "solved_before": self.solved,
            "memory": memory.name if memory else "",
        }
        if record.status == "ok":
            threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1
            machine = {"hardware": hardware(solver.device), "threads": int(threads)}
            fields["environment"] = {"packages": planned.packages, **machine}
        self.solved += 1
        return record.model_copy(update=fields), estimate

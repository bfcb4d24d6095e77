"""Carrying out a plan: reuse what is stored, and do the rest here, in workers or on a cluster."""

import logging
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from ..core.cases import fetch_inputs
from ..core.registry import Registry
from ..results.comparing import current_results
from ..results.records import Record, Results
from ..results.store import Store
from . import DEFAULT_TIMEOUT, reuse
from .devices import gpus
from .jobs import JobRunner
from .pickling import pickled
from .plan import Job, Plan, untracked
from .pool import run_in_workers
from .processes import available_cores
from .progress import Bars
from .slurm import run_on_slurm
from .worker import WorkerSetup

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Execution:
    """`jobs` is the number of workers: 0 for this process, None for all cores or GPUs."""

    jobs: int | None = None
    threads: int = 1
    timeout: float = DEFAULT_TIMEOUT
    device: str = "auto"
    slurm: Mapping[str, str] | None = None
    show_progress: bool = True
    fresh: bool = False


def execute(registry: Registry, plan: Plan, store: Store | None, how: Execution) -> Results:
    """The wanted results. One is absent if a cluster lost its job, or an edit overtook it."""
    if how.device not in ("auto", "cpu") and how.slurm is None:
        gpus(how.device)
    if how.jobs == 0:
        plan = _for_this_process(registry, plan)
    reused: list[Record] = []
    if store:
        plan, reused = _resume(registry, plan, store, how)
    done = {record.key for record in reused}
    pending = [job for job in plan.jobs() if job.key not in done]
    if store:
        log.info(
            "%s: %d to solve, %d in the store.", plan.suite.layout.name, len(pending), len(done)
        )
    solved = _Batch(registry, plan, store, how, pending).records()
    return current_results(plan.suite, plan.entries, [*reused, *solved])


def _for_this_process(registry: Registry, plan: Plan) -> Plan:
    """This process keeps running a module as it was imported, whatever its file now holds."""
    recipe = plan.recipe
    for sources in (recipe.builder, recipe.scorer):
        sources.is_known_here(registry.files)
    methods = {
        key: method if method.sources.is_known_here(registry.files) else untracked(method)
        for key, method in recipe.methods.items()
    }
    return replace(plan, recipe=replace(recipe, methods=methods))


def _resume(
    registry: Registry, plan: Plan, store: Store, how: Execution
) -> tuple[Plan, list[Record]]:
    """Bring the whole stored suite up to date, or a table would set old scores beside new ones.

    Returns the plan with its methods placed in the store, and the records that it can reuse.
    """
    name = plan.suite.layout.name
    earlier = store.entries(name)
    stored = {record.key: record for record in store.records(name, earlier)}
    groups = reuse.by_method(stored.values())
    asked = [
        reuse.with_files_now(entry, plan.variants[entry.key], groups[entry.key])
        for entry in store.placed(name, plan.entries)
    ]
    others = [
        reuse.after_edits(registry, plan.task, entry, groups[entry.key])
        for entry in earlier
        if entry.key not in plan.variants
    ]
    plan, entries = plan.with_entries(asked), [*asked, *others]
    if how.fresh:  # First, so that a run that is killed leaves no old result among the new.
        for record in filter(None, (stored.pop(key, None) for key in plan.wanted)):
            store.record_file(name, record.stem, record.case_key).unlink(missing_ok=True)
    store.declare(plan.suite, [*asked, *(entry for entry in others if entry not in earlier)])

    stale = {r.key for r in reuse.to_review(plan.suite, entries, stored.values())}
    if stale:
        log.info("%s: %d to score again.", name, len(stale))
        reviews = [
            Job(case, entry, review=True)
            for case in plan.cases
            for entry in entries
            if (case.key, entry.key) in stale
        ]
        fetch_inputs([job.case for job in reviews])
        reviewed = _Batch(registry, plan, store, replace(how, slurm=None), reviews).records()
        stored |= {record.key: record for record in reviewed}

    wanted = [stored[key] for key in plan.wanted if key in stored and not stored[key].failed]
    current = {record.key for record in current_results(plan.suite, asked, wanted).records}
    candidates = [record for record in wanted if record.key in current]
    for label, doubt in sorted({(r.method, r.doubt) for r in candidates if r.doubt}):
        log.warning("%s is run again, because %s", label, doubt)
    return plan, [record for record in candidates if not record.doubt and store.is_intact(record)]


@dataclass
class _Batch:
    """Jobs that are done together, under one progress bar."""

    registry: Registry
    plan: Plan
    store: Store | None
    how: Execution
    jobs: Sequence[Job]
    done: int = 0
    parts: dict[str, float] | None = None

    def records(self) -> list[Record]:
        if not self.jobs:
            return []
        records = []
        self.bars = Bars(self.plan.suite.layout.name, visible=self.how.show_progress)
        with self.bars, closing(self._source()) as source:
            for record in source:
                self.done += 1
                self._show()
                records += [record] if record else []
        return records

    def _source(self) -> Generator[Record | None, None, None]:
        how, recipe = self.how, self.plan.recipe
        if how.jobs == 0:
            yield from map(JobRunner(self.registry, recipe, self.store, how.device).do, self.jobs)
            return
        files = tuple(self.registry.files)
        own = [function for v in recipe.own.values() for function in v.method.functions]
        builder = recipe.builder.fingerprint
        setup = WorkerSetup(files, pickled(recipe, own), builder, self.store, how.timeout)
        if how.slurm is not None:
            yield from run_on_slurm(self.jobs, setup, how.slurm, how.device, how.threads)
        else:
            yield from run_in_workers(self.jobs, setup, self._devices(), how.threads, self._watch)

    def _devices(self) -> list[str]:
        """One entry for each worker."""
        how, methods = self.how, self.plan.recipe.methods
        solving = {job.method.key for job in self.jobs if not job.review}
        uses_torch = any("torch" in methods[key].packages for key in solving)
        found = gpus(how.device) if solving and (uses_torch or how.device != "auto") else []
        count = how.jobs or len(found) or max(available_cores() // how.threads, 1)
        devices = found or [how.device]
        return [devices[index % len(devices)] for index in range(count)]

    def _watch(self, running: list[tuple[Job, float]]) -> None:
        self.parts = {f"{job.method.label} {job.case.name}": share for job, share in running}
        self._show(sum(self.parts.values()))

    def _show(self, in_flight: float = 0.0) -> None:
        total = len(self.jobs)
        self.bars.update((self.done + in_flight) / total, f"{self.done}/{total}", self.parts)

"""Carrying out a plan: reuse what is stored, and do the rest here, in workers or on a cluster."""

import logging
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass

import cloudpickle

from ..core.registry import Registry
from ..results.records import Record, Results
from ..results.store import Store
from . import DEFAULT_TIMEOUT
from .bench import Bench
from .devices import gpus
from .plan import Job, Plan
from .pool import available_cores, run_in_workers
from .progress import Bars
from .slurm import run_on_slurm
from .worker import Workshop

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


def execute(registry: Registry, plan: Plan, store: Store | None, how: Execution) -> Results:
    """The results of the plan's jobs. One is absent only if a cluster lost its job."""
    if how.device not in ("auto", "cpu") and how.slurm is None:
        gpus(how.device)
    records: dict[tuple[str, str], Record] = {}
    pending = plan.jobs
    if store:
        pending = _resume(plan, store, records)
    if pending:
        with (
            Bars(plan.suite.layout.name, visible=how.show_progress) as bars,
            closing(_Run(registry, plan, store, how, pending, bars).records()) as finished,
        ):
            records |= {(record.case_key, record.method): record for record in finished}
    wanted = [(job.case.key, job.label) for job in plan.jobs]
    methods = {method.label: method for method in plan.methods}
    return Results(plan.suite, methods, [records[key] for key in wanted if key in records])


def _resume(plan: Plan, store: Store, reused: dict[tuple[str, str], Record]) -> list[Job]:
    """Put the reusable records into `reused`, and return the jobs that are left."""
    store.declare(plan.suite, plan.methods)
    stored = store.results(plan.suite.layout.name).records
    cases = {case.key: case for case in plan.cases}
    # Other methods too, or a table would set old scores beside new ones.
    stale = [
        Job(
            cases[record.case_key], record.method, record.fingerprint, plan.scorer, {}, rescore=True
        )
        for record in stored
        if record.status == "ok" and record.scorer != plan.scorer and record.case_key in cases
    ]
    reused |= {(record.case_key, record.method): record for record in stored if not record.failed}
    unsolved = [job for job in plan.jobs if (job.case.key, job.label) not in reused]
    log.info(
        "%s: %d to solve, %d in the store%s.",
        plan.suite.layout.name,
        len(unsolved),
        len(plan.jobs) - len(unsolved),
        f", {len(stale)} to score again" if stale else "",
    )
    return stale + unsolved


@dataclass
class _Run:
    registry: Registry
    plan: Plan
    store: Store | None
    how: Execution
    jobs: list[Job]
    bars: Bars
    done: int = 0
    parts: dict[str, float] | None = None

    def records(self) -> Generator[Record, None, None]:
        with closing(self._source()) as source:
            for record in source:
                self.done += 1
                self._show()
                yield record

    def _source(self) -> Generator[Record, None, None]:
        unregistered = {
            label: variant
            for label, variant in self.plan.variants.items()
            if not self.registry.offers(variant.method)
        }
        how = self.how
        if how.jobs == 0:
            yield from map(Bench(self.registry, unregistered, self.store, how.device).do, self.jobs)
            return
        files = tuple(self.registry.files)
        workshop = Workshop(files, cloudpickle.dumps(unregistered), self.store, how.timeout)
        if how.slurm is not None:
            yield from run_on_slurm(self.jobs, workshop, how.slurm, how.device, how.threads)
        else:
            yield from run_in_workers(
                self.jobs, workshop, self._devices(), how.threads, self._watch
            )

    def _devices(self) -> list[str]:
        """One entry for each worker."""
        how = self.how
        uses_torch = any("torch" in job.packages for job in self.jobs)
        found = gpus(how.device) if uses_torch or how.device != "auto" else []
        count = how.jobs or len(found) or max(available_cores() // how.threads, 1)
        devices = found or [how.device]
        return [devices[index % len(devices)] for index in range(count)]

    def _watch(self, running: list[tuple[Job, float]]) -> None:
        self.parts = {f"{job.label} {job.case.name}": share for job, share in running}
        self._show(sum(self.parts.values()))

    def _show(self, in_flight: float = 0.0) -> None:
        total = len(self.jobs)
        self.bars.update((self.done + in_flight) / total, f"{self.done}/{total}", self.parts)

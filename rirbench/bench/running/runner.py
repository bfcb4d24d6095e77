"""Getting jobs done: in this process, in workers or on a cluster."""

import inspect
import tempfile
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.cases import fetch_inputs
from ...core.devices import gpus
from ...core.method import resolve
from ...core.options import Variant
from ...core.processes import available_cores, pickled
from ...core.progress_bars import Bars
from ...core.registry import Registry
from ...errors import InputError
from ..results.records import MethodKey, Record
from ..results.store import Store
from . import DEFAULT_TIMEOUT
from .jobs import JobRunner
from .plan import Job, Plan
from .pool import Watcher, run_in_workers
from .slurm import run_on_slurm
from .worker import SentMethod, WorkerSetup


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
    recheck: bool = True


class Runner:
    """`unsent` says of each method that no other process can get why that is so."""

    def __init__(self, registry: Registry, plan: Plan, store: Store | None, how: Execution) -> None:
        self.registry, self.plan, self.store, self.how = registry, plan, store, how
        self._sent: dict[MethodKey, SentMethod] = {}
        self.unsent: dict[MethodKey, str] = {}
        if how.device not in ("auto", "cpu") and how.slurm is None:
            gpus(how.device)
        # Now, since a function's globals may come to hold what it remembers of the cases.
        for key, variant in plan.variants.items() if how.recheck or how.jobs != 0 else ():
            try:
                self._sent[key] = self._sendable(variant)
            except Exception as error:
                self.unsent[key] = f"It cannot be pickled: {error}"
                if how.jobs != 0:
                    raise InputError(f"No worker can get {key[0]}. {self.unsent[key]}") from error

    def _sendable(self, variant: Variant) -> SentMethod:
        method, sources = variant.method, self.registry.sources
        plugins = {sources["task", method.task]}
        if not variant.module:
            return SentMethod(plugins, pickled(variant, method.functions))
        plugins.add(sources["method", method.name, method.task, variant.shipped])
        return SentMethod(plugins, pickled((method.name, variant.options), []))

    def records(self, jobs: Sequence[Job]) -> list[Record]:
        """Of jobs of one kind, under one progress bar. A job that a cluster lost has none."""
        if not jobs:
            return []
        fetch_inputs([job.case for job in jobs])
        title = self.plan.suite.layout.name + (": recheck" if jobs[0].alone else "")
        ended: list[Record | None] = []

        def show(running: Sequence[tuple[Job, float]] = ()) -> None:
            parts = {f"{job.method.label} {job.case.name}": share for job, share in running}
            share = (len(ended) + sum(parts.values())) / len(jobs)
            bars.update(share, f"{len(ended)}/{len(jobs)}", parts)

        bars = Bars(title, visible=self.how.show_progress)
        with bars, closing(self._do(jobs, show)) as records:
            for record in records:
                ended.append(record)
                if self.how.jobs == 0 or self.how.slurm is not None:
                    show()
        return list(filter(None, ended))

    def _do(self, jobs: Sequence[Job], watch: Watcher) -> Generator[Record | None, None, None]:
        how, plan, first = self.how, self.plan, jobs[0]
        if how.jobs == 0 and not first.alone:
            variants = plan.variants.__getitem__
            runner = JobRunner(plan.task, plan.recipe, variants, self.store, how.device)
            # A plugin's modules may remember the caller's earlier runs too.
            runner.solved = sum(bool(v.module) and not v.shipped for v in plan.variants.values())
            yield from map(runner.do, jobs)
            return
        task = self.registry.sources["task", plan.task.name]
        store = None if first.alone else self.store
        setup = WorkerSetup(self.registry.files, task, plan.recipe, self._sent, store, how.timeout)
        if how.slurm is None or first.review or self.store is None:
            for some, devices in self._by_device(jobs):
                yield from run_in_workers(some, setup, devices, how.threads, watch)
            return
        logs = self.store.folder / "slurm"
        logs.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=logs) as scratch:  # The nodes answer through a store.
            setup = replace(setup, store=store or Store(Path(scratch)))
            yield from run_on_slurm(jobs, setup, logs, how.slurm, how.device, how.threads)

    def _by_device(self, jobs: Sequence[Job]) -> list[tuple[list[Job], list[str]]]:
        """The jobs for the GPUs and the others, each with one device for each worker."""
        how, methods = self.how, self.plan.recipe.methods
        keys = {job.method.key for job in jobs if not job.review}
        if how.device == "auto":  # Looking for a GPU takes torch, which is slow to import.
            keys = {key for key in keys if "torch" in methods[key].packages}
        found = gpus(how.device) if keys else []
        on_gpu = {key for key in keys if found and _takes_device(self.plan.variants[key])}
        cards = [found[index % len(found)] for index in range(how.jobs or len(found)) if found]
        cores = [how.device] * (how.jobs or max(available_cores() // how.threads, 1))
        pools = [
            ([job for job in jobs if job.method.key not in on_gpu], cores),
            ([job for job in jobs if job.method.key in on_gpu], cards),
        ]
        return [pool for pool in pools if pool[0]]


def _takes_device(variant: Variant) -> bool:
    with suppress(Exception, SystemExit):  # Its worker reports why it fails to import.
        functions = map(resolve, variant.method.functions)
        return any("device" in inspect.signature(function).parameters for function in functions)
    return False

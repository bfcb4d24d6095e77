"""Sending a plan's jobs to this process, to worker processes or to a cluster."""

import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from ...core.cases import fetch_inputs
from ...core.devices import gpus, takes_device
from ...core.options import Variant
from ...core.processes import available_cores, pickled
from ...core.progress_bars import Bars
from ...core.registry import Registry
from ...errors import InputError
from ..results.records import MethodKey, Record
from ..results.store import Store
from . import Execution
from .jobs import JobRunner
from .plan import Job, Plan
from .slurm import run_on_slurm
from .workers import PackedMethod, Watcher, WorkerSetup, run_in_workers


class Runner:
    """Does a plan's jobs wherever `how` says, and shows their progress.

    Attributes:
        unpicklable: The methods that cannot be sent to another process, each with the reason.
    """

    def __init__(self, registry: Registry, plan: Plan, store: Store | None, how: Execution) -> None:
        self.registry, self.plan, self.store, self.how = registry, plan, store, how
        self._packed: dict[MethodKey, PackedMethod] = {}
        self.unpicklable: dict[MethodKey, str] = {}
        if how.device not in ("auto", "cpu") and how.slurm is None:
            gpus(how.device)  # This fails before any work if there is no GPU.
        # Pickle before solving, since a function's globals may later hold what it remembers.
        for key, variant in plan.variants.items() if how.recheck or how.jobs != 0 else ():
            try:
                self._packed[key] = self._pack(variant)
            except Exception as error:
                self.unpicklable[key] = reason = f"It cannot be pickled: {error}"
                if how.jobs != 0:
                    raise InputError(f"No worker can get {key[0]}. {reason}") from error

    def _pack(self, variant: Variant) -> PackedMethod:
        method, sources = variant.method, self.registry.sources
        plugins = {sources["task", method.task]}
        if not variant.module:
            return PackedMethod(plugins, pickled(variant, method.functions))
        plugins.add(sources["method", method.name, method.task, variant.shipped])
        return PackedMethod(plugins, pickled((method.name, variant.options), []))

    def records(self, jobs: Sequence[Job]) -> list[Record]:
        """Do the jobs under one progress bar, and return their records.

        The jobs must be all ordinary, all reviews or all for a recheck. There is no record for a
        job that a cluster lost, or for a review that rejects the stored result.
        """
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
        with bars, closing(self._dispatch(jobs, show)) as records:
            for record in records:
                ended.append(record)
                if self.how.jobs == 0 or self.how.slurm is not None:  # Workers call it themselves.
                    show()
        return list(filter(None, ended))

    def _dispatch(self, jobs: Sequence[Job], watch: Watcher) -> Generator[Record | None]:
        """Send the jobs to where they are to be done, and yield each record as its job ends."""
        how, plan, first = self.how, self.plan, jobs[0]
        if how.jobs == 0 and not first.alone:
            variant_of = plan.variants.__getitem__
            runner = JobRunner(plan.task, plan.recipe, variant_of, self.store, how.device)
            # Count earlier cases, since a plugin's modules may remember the caller's earlier runs.
            runner.solved = sum(bool(v.module) and not v.shipped for v in plan.variants.values())
            yield from map(runner.do, jobs)
            return
        task_plugin = self.registry.sources["task", plan.task.name]
        store = None if first.alone else self.store
        setup = WorkerSetup(self.registry.files, task_plugin, plan.recipe, self._packed, store, how)
        if how.slurm is None or first.review or self.store is None:
            for some, devices in self._split_by_device(jobs):
                yield from run_in_workers(some, setup, devices, watch)
            return
        logs = self.store.folder / "slurm"
        logs.mkdir(parents=True, exist_ok=True)
        # The nodes return their records through a store, so a recheck needs a temporary one.
        with tempfile.TemporaryDirectory(dir=logs) as scratch:
            yield from run_on_slurm(jobs, replace(setup, store=store or Store(Path(scratch))), logs)

    def _split_by_device(self, jobs: Sequence[Job]) -> list[tuple[list[Job], list[str]]]:
        """Return the jobs for the cores and those for the GPUs, each with its workers' devices."""
        how, methods = self.how, self.plan.recipe.methods
        keys = {job.method.key for job in jobs if not job.review}
        if how.device == "auto":  # Looking for a GPU needs torch, which is slow to import.
            keys = {key for key in keys if "torch" in methods[key].packages}
        found = gpus(how.device) if keys else []
        on_gpu = {key for key in keys if found and _can_use_gpu(self.plan.variants[key])}
        cards = list(islice(cycle(found), how.jobs or len(found)))
        cores = [how.device] * (how.jobs or max(available_cores() // how.threads, 1))
        pools = [
            ([job for job in jobs if job.method.key not in on_gpu], cores),
            ([job for job in jobs if job.method.key in on_gpu], cards),
        ]
        return [(some, devices) for some, devices in pools if some]


def _can_use_gpu(variant: Variant) -> bool:
    with suppress(Exception, SystemExit):  # If the method fails to import, its worker reports why.
        return takes_device(variant.method)
    return False

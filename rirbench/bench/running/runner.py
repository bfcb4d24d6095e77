"""Sending a command's jobs to this process, to worker processes or to a cluster."""

import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from ...core.cases import CaseSpec, fetch_inputs
from ...core.devices import gpus, takes_device
from ...core.options import Variant
from ...core.processes import available_cores, pickled
from ...core.progress_bars import Bars
from ...core.registry import Registry
from ...errors import InputError, abridged
from ..results.records import MethodEntry, Record, RowKey
from ..results.store import Store
from . import Execution
from .jobs import JobRunner, Shelf
from .memory import Rewrites
from .plan import CLEAN, METRICS, Action, Group, Job, Plan
from .slurm import run_on_slurm
from .workers import Pool, Spare, Watcher, WorkerSetup

_SHELF_BYTES = 4 * 10**9
"""The most that the shelf of built cases holds, unless that is over a quarter of the free disk."""

_SUITES_IN_A_TITLE = 3


class Runner:
    """Does the jobs of some plans wherever `how` says, and shows their progress.

    It is a context manager, within which its workers last.

    Attributes:
        plans: Each plan, by the name of its suite.
        variants: The method of each row.
        unpicklable: The rows whose method cannot be sent to another process, each with the reason.
    """

    def __init__(
        self,
        registry: Registry,
        plans: Sequence[Plan],
        store: Store | None,
        how: Execution,
        spare: Spare | None = None,
    ) -> None:
        self.registry, self.store, self.how = registry, store, how
        self._spare = spare
        self.plans = {plan.name: plan for plan in plans}
        self.variants = {(p.name, key): x for p in plans for key, x in p.variants.items()}
        self.cases = {case.key: case for plan in plans for case in plan.cases}
        self.unpicklable: dict[RowKey, str] = {}
        self._cores = how.jobs or max(available_cores() // how.threads, 1)
        self._tasks = frozenset(registry.sources["task", name] for name in self._task_names())
        self._rounds = Counter[Group]()
        self._groups = self._first_groups()
        if how.device not in ("auto", "cpu") and how.slurm is None:
            gpus(how.device)  # This fails before any work if there is no GPU.
        codes = {plan.name: plan.recipe for plan in plans}
        self._setup = WorkerSetup(registry.files, codes, self._packed(), store, how)
        self._here = JobRunner(registry, codes, self.variants.__getitem__, store, None, Rewrites())
        # Count earlier cases, since a plugin's modules may remember the caller's earlier runs.
        self._here.solved = sum(bool(v.module) and not v.shipped for v in self.variants.values())

    def __enter__(self) -> "Runner":
        self._stack = ExitStack()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        room = min(_SHELF_BYTES, shutil.disk_usage(folder).free // 4) // self._cores
        self._pool = self._stack.enter_context(
            Pool(replace(self._setup, shelf=Shelf(folder, room)), self._spare)
        )
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _task_names(self) -> set[str]:
        own = {variant.method.task for variant in self.variants.values()}
        return own | {plan.task.name for plan in self.plans.values()}

    def _packed(self) -> dict[RowKey, bytes]:
        """Pickle each method now, since a function's globals may later hold what it remembers."""
        packed = {}
        for row, variant in self.variants.items() if self.how.recheck or self.how.jobs != 0 else ():
            try:
                if variant.module:
                    packed[row] = pickled((variant.method.name, variant.options), [])
                else:
                    packed[row] = pickled(variant, variant.method.functions)
            except Exception as error:
                self.unpicklable[row] = reason = f"It cannot be pickled: {error}"
                if self.how.jobs != 0:
                    raise InputError(f"No worker can get {variant.label}. {reason}") from error
        return packed

    def _first_groups(self) -> dict[RowKey, Group]:
        """Put all rows of an outside method into one group, and all other rows into `clean`."""
        names: dict[RowKey, object] = {}
        plugins = defaultdict[object, frozenset[str]](lambda: self._tasks)
        for (suite, key), variant in self.variants.items():
            plan, method = self.plans[suite], variant.method
            source = self.registry.sources.get(("method", method.name, method.task, key[1]))
            # Every worker loads the task's plugin, so its chance method has nothing to hide.
            is_clean = variant.shipped or (variant.label == plan.task.chance and variant.module)
            is_clean = is_clean and (variant.shipped or source in self._tasks)
            names[suite, key] = name = CLEAN if is_clean else plan.recipe.methods[key].origin
            plugins[name] |= {source} if variant.module and source else set()
        self.clean = Group(CLEAN, plugins[CLEAN])
        return {row: Group(name, plugins[name]) for row, name in names.items()}

    def group_of(self, row: RowKey) -> Group:
        return self._groups[row]

    def fresh_group(self, group: Group, *, is_taken: bool = True) -> Group:
        """Return a group like this one, whose only worker has solved nothing yet."""
        number = self._rounds[group] + 1
        self._rounds[group] += is_taken
        return replace(group, fresh=number)

    def separate(self, rows: Iterable[RowKey]) -> set[RowKey]:
        """From now on, let every row that shares workers with one of these have its own.

        Returns:
            The rows that this changes.
        """
        sizes = Counter(self._groups.values())
        shared = {group for group in map(self.group_of, rows) if sizes[group] > 1} - {self.clean}
        changed = {row for row, group in self._groups.items() if group in shared}
        self._groups |= {row: replace(self._groups[row], name=row) for row in changed}
        return changed

    def job(self, case: CaseSpec, entry: MethodEntry, action: Action = "solve") -> Job:
        """Return a job with its group and its batch."""
        if action == "add scores":
            sources = {x for key, x in self.registry.sources.items() if key[0] == "metric"}
            return Job(case, entry, action, Group(METRICS, self._tasks | sources), case.key)
        if action != "solve":
            return Job(case, entry, action, self.clean, case.key)
        group = self._groups[case.suite, entry.key]
        # A worker keeps to one case, to build it once, or else to one model, to hold only that.
        has_model = self.variants[case.suite, entry.key].method.setup and group != self.clean
        batch = (case.task, entry.key[0]) if has_model and self.how.jobs != 0 else case.key
        return Job(case, entry, action, group, batch)

    def solve(self, jobs: Sequence[Job], rechecked: Collection[Group] = ()) -> list[Record]:
        """Solve the jobs, and return their records. There is none for a job that a cluster lost.

        The clean workers come first, and shelve each case that others will need too. An outside
        method's workers share no case, since the method may have changed how they compute.
        Meanwhile the next workers start, and the fresh ones of the groups to be `rechecked`.
        """
        if self.how.jobs == 0 or self.how.slurm is not None:
            return self.records(jobs, later=self._started([], rechecked) if jobs else ())
        users = defaultdict[str, set[object]](set)
        for job in jobs:
            users[job.case.key].add((job.group, job.batch))
            users[job.case.key] |= {METRICS} if self.plans[job.case.suite].recipe.added else set()
        clean = [job for job in jobs if job.group == self.clean]
        others = [job for job in jobs if job.group != self.clean]
        built = {job.case.key for job in clean}
        unbuilt = {job.case.key: job for job in others if job.case.key not in built}
        shared = [job for key, job in unbuilt.items() if len(users[key]) > 1]
        clean += [self.job(job.case, job.method, "build") for job in shared]
        clean = [replace(job, shelves=len(users[job.case.key]) > 1) for job in clean]
        later = self._started([job.group for job in clean[:1] + others], rechecked)
        records = self.records(clean, later=later - {self.clean})
        return records + self.records(others, later={group for group in later if group.fresh})

    def _started(self, groups: Sequence[Group], rechecked: Collection[Group]) -> set[Group]:
        """Start a worker for the first few groups of each kind, and return those groups."""
        if self.how.slurm is not None:
            return set()
        fresh = [self.fresh_group(group, is_taken=False) for group in rechecked]
        first = [*list(dict.fromkeys(groups))[: self._cores + 1], *fresh[: self._cores]]
        for group in first:
            self._pool.start(group)
        return set(first)

    def records(self, jobs: Sequence[Job], later: Collection[Group] = ()) -> list[Record]:
        """Do the jobs under one progress bar, and return the records of those that have one.

        The workers of the groups in `later` are kept for further jobs.
        """
        if not jobs:
            return []
        fetch_inputs([job.case for job in jobs])
        title = abridged(list(dict.fromkeys(job.case.suite for job in jobs)), _SUITES_IN_A_TITLE)
        ended: list[Record | None] = []

        def show(running: Sequence[tuple[Job, float]] = ()) -> None:
            parts = {f"{job.method.label} {job.case.name}": share for job, share in running}
            share = (len(ended) + sum(parts.values())) / len(jobs)
            bars.update(share, f"{len(ended)}/{len(jobs)}", parts)

        bars = Bars(title + (": recheck" if jobs[0].stored else ""), visible=self.how.show_progress)
        with bars, closing(self._dispatch(jobs, show, later)) as records:
            for record in records:
                ended.append(record)
                if self.how.jobs == 0 or self.how.slurm is not None:  # Workers call it themselves.
                    show()
        return list(filter(None, ended))

    def _dispatch(
        self, jobs: Sequence[Job], watch: Watcher, later: Collection[Group]
    ) -> Generator[Record | None]:
        """Send the jobs to where they are to be done, and yield each record as its job ends."""
        how, first = self.how, jobs[0]
        if how.jobs == 0 and not first.stored:
            yield from (self._here.do(job, how.device) for job in jobs)
        elif how.slurm is None or first.action != "solve" or self.store is None:
            pools = self._split_by_device(jobs)
            for index, (some, devices) in enumerate(pools, 1):
                following = {job.group for others, _ in pools[index:] for job in others}
                yield from self._pool.run(some, devices, watch, {*later, *following})
        else:
            (logs := self.store.folder / "slurm").mkdir(parents=True, exist_ok=True)
            # The nodes return their records through a store, so a recheck needs a temporary one.
            with tempfile.TemporaryDirectory(dir=logs) as scratch:
                store = Store(Path(scratch)) if first.stored else self.store
                yield from run_on_slurm(jobs, replace(self._setup, store=store), logs)

    def _split_by_device(self, jobs: Sequence[Job]) -> list[tuple[list[Job], list[str]]]:
        """Return the jobs for the cores and those for the GPUs, each with its workers' devices."""
        how, rows = self.how, {job.row for job in jobs if job.action == "solve"}
        if how.device == "auto":  # Looking for a GPU needs torch, which is slow to import.
            rows = {r for r in rows if "torch" in self.plans[r[0]].recipe.methods[r[1]].packages}
        rows = {row for row in rows if how.device != "cpu" and _can_use_gpu(self.variants[row])}
        found = gpus(how.device) if rows else []
        on_gpu = rows if found else set()
        cards = list(islice(cycle(found), how.jobs or len(found)))
        pools = [
            ([job for job in jobs if job.row not in on_gpu], [how.device] * self._cores),
            ([job for job in jobs if job.row in on_gpu], cards),
        ]
        return [(some, devices) for some, devices in pools if some]


def _can_use_gpu(variant: Variant) -> bool:
    with suppress(Exception, SystemExit):  # If the method fails to import, its worker reports why.
        return takes_device(variant.method)
    return False

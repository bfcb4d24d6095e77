"""Doing jobs in worker processes, any of which may hang or crash at the cost of one case.

`Pool` and `_Process` run in the parent process, and `_Worker` in each worker. A worker reports
through two files, which can still be read after it has died: `state` holds its stage and its
progress, and `fault` gets the traceback of a crash or a time-out.
"""

import faulthandler
import logging
import pickle
import re
import signal
import tempfile
import time
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.imports import RIRBENCH_FOLDER
from ...core.opened_files import watching
from ...core.options import Variant
from ...core.processes import Child, ChildDied
from ...core.registry import Registry
from ..results.records import Record, RowKey, Status
from ..results.store import Store
from . import Execution
from .jobs import JobRunner, Shelf
from .memory import Rewrites
from .plan import CLEAN, Group, Job, SuiteCode

_SETUP_SECONDS = 1800.0
"""The time that a method's `setup` may take, unless the time-out of a case is longer."""

_REFRESH_SECONDS = 0.2
"""The time between two reports of a worker's progress."""

_FRAMES_SHOWN = 4
"""The most frames of a dead worker's traceback that its record quotes."""

Watcher = Callable[[list[tuple[Job, float]]], None]
"""A function that is called with the running jobs, each with its progress from 0 to 1."""


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker needs besides its jobs. It is the same for every worker.

    Attributes:
        plugin_files: The files that were given by `--plugin`.
        codes: The code of each suite, by its name.
        methods: Each row's name and options, or its whole `Variant` if no plugin offers it. They
            are pickled, since unpickling may execute code that only the row's own workers should.
        store: The store to write records to, or None if they are only returned.
        shelf: Where workers share the cases that they have built, if they can.
    """

    plugin_files: list[Path]
    codes: dict[str, SuiteCode]
    methods: dict[RowKey, bytes]
    store: Store | None
    how: Execution
    shelf: Shelf | None = None


class Spare:
    """A process that imports a plugin's file while its parent does, to be a recheck's later."""

    def __init__(self, file: Path, threads: int) -> None:
        self.plugin = str(file.resolve())
        self.child, self.thread = Child(threads), ThreadPoolExecutor(1)
        self.thread.submit(self.child.call, _preload, self.plugin)

    def stop(self) -> None:
        self.child.stop()
        self.thread.shutdown()


class Pool:
    """The worker processes of one command. Each lasts for as long as its `Group` has work.

    It is a context manager, which ends them all.
    """

    def __init__(self, setup: WorkerSetup, spare: Spare | None = None) -> None:
        self.setup, self._spare = setup, spare
        self._processes: list[_Process] = []

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *error: object) -> None:
        for process in self._processes:
            process.stop()

    def start(self, group: Group) -> None:
        """Give the group a worker, unless it has one, which loads its plugins in the background."""
        if all(process.group != group for process in self._processes):
            self._add(group)

    def _add(self, group: Group) -> None:
        spare = None
        if self._spare and group.fresh and self._spare.plugin in group.plugins:
            spare, self._spare = self._spare, None
        self._processes.append(_Process(self.setup, group, spare))

    def run(
        self,
        jobs: Sequence[Job],
        devices: Sequence[str],
        watch: Watcher = lambda running: None,
        later: Collection[Group] = (),
    ) -> Iterator[Record | None]:
        """Do the jobs, one at a time on each entry of `devices`, and yield each record as it ends.

        The workers of the groups in `later` are kept for another call.
        """
        waiting = defaultdict[Group, _Queue](_Queue)
        for job in jobs:
            waiting[job.group].add(job)
        watched = 0.0
        while waiting or any(process.job for process in self._processes):
            self._assign(waiting, devices, later)
            self._grow(waiting, len(devices))
            busy = {process.future: process for process in self._processes if process.future}
            for future in wait(busy, _REFRESH_SECONDS, FIRST_COMPLETED).done:
                yield from busy[future].harvest()
            if time.monotonic() - watched > _REFRESH_SECONDS:
                watched = time.monotonic()
                watch([(p.job, p.state()[1]) for p in self._processes if p.job])
        self._assign(waiting, devices, later)

    def _assign(
        self, waiting: "dict[Group, _Queue]", devices: Sequence[str], later: Collection[Group]
    ) -> None:
        """Give a job to each worker that is ready for one, and end those that will get none."""
        free = Counter(devices) - Counter(p.device or "" for p in self._processes if p.job)
        for process in [p for p in self._processes if not p.job]:
            if process.group not in waiting and process.group not in later:
                # A recheck's process is no longer fresh, but can still do its method's work.
                process.group = replace(process.group, fresh=0)
            is_wanted = process.group in waiting and process.device in (None, *devices)
            is_kept = process.group in later and process.group not in waiting
            if process.has_died or not (is_wanted or is_kept):
                process.stop()
                self._processes.remove(process)
            elif is_wanted and not process.future:
                device = process.device or next(iter(+free), "")
                if free[device] > 0:
                    free[device] -= 1
                    process.submit(waiting[process.group].take(process.batch), device)
                    if not waiting[process.group].size:
                        del waiting[process.group]

    def _grow(self, waiting: "dict[Group, _Queue]", most: int) -> None:
        """Start further workers while a core is free, each for the group that has the fewest."""
        while waiting:
            workers = Counter(process.group for process in self._processes)
            starting = Counter(p.group for p in self._processes if p.future and not p.job)
            short = [
                group
                for group, queue in waiting.items()
                if queue.size > starting[group] and not (group.fresh and workers[group])
            ]
            is_full = sum(bool(process.future) for process in self._processes) >= most
            if not short or (is_full and any(workers[group] for group in waiting)):
                return
            self._add(min(short, key=workers.__getitem__))


class _Queue:
    """A group's waiting jobs. A worker keeps to one `Job.batch` until it is done."""

    def __init__(self) -> None:
        self._batches = OrderedDict[object, deque[Job]]()
        self.size = 0

    def add(self, job: Job) -> None:
        self._batches.setdefault(None if job.group.fresh else job.batch, deque()).append(job)
        self.size += 1

    def take(self, batch: object) -> Job:
        """Remove and return a job of that batch, or else of the one that was begun longest ago.

        A batch that has not been begun counts as the oldest.
        """
        if batch not in self._batches:
            self._batches.move_to_end(batch := next(iter(self._batches)))
        job = self._batches[batch].popleft()
        if not self._batches[batch]:
            del self._batches[batch]
        self.size -= 1
        return job


class _Process:
    """A worker as its parent sees it.

    Attributes:
        future: The answer that is awaited, to its start or to its `job`. It is None while idle.
        device: The device of its first job, to which it then keeps.
    """

    def __init__(self, setup: WorkerSetup, group: Group, spare: Spare | None) -> None:
        self.setup, self.group, self.has_died = setup, group, False
        self.job: Job | None = None
        self.device: str | None = None
        self.batch: object = None
        self._files = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.folder = Path(self._files.name)
        (self.folder / "state").write_text("start 0")
        (self.folder / "fault").write_text("")
        self._child = spare.child if spare else Child(setup.how.threads)
        self._thread = spare.thread if spare else ThreadPoolExecutor(1)
        start = self._thread.submit(self._child.call, _start_worker, setup, group, self.folder)
        self.future: Future | None = start

    def submit(self, job: Job, device: str) -> None:
        self.job, self.batch, self.device = job, job.batch, device
        self.future = self._thread.submit(self._child.call, _do_job, job, device)

    def state(self) -> tuple[str, float]:
        """Return the worker's stage, and its progress from 0 to 1."""
        stage, share = (self.folder / "state").read_text().split()
        return stage, float(share)

    def harvest(self) -> list[Record | None]:
        """Take the answer, and return the record of the job, if there was one.

        If the worker has died, the record is made and stored here. One that died as it started is
        given a job all the same, whose record then says so.
        """
        assert self.future is not None
        future, job, self.future, self.job = self.future, self.job, None, None
        try:
            record = future.result()
        except ChildDied as death:
            self.has_died, record = job is not None, None
            if job and job.action == "solve":
                status, reason = self._cause_of_death(*death.args)
                builder = self.setup.codes[job.case.suite].builder.fingerprint
                record = job.record(status, reason=reason, builder=builder)
                if self.setup.store and not job.stored:
                    self.setup.store.write(record)
        return [record] if job else []

    def _cause_of_death(self, code: int) -> tuple[Status, str]:
        """Return the status and the reason for a worker that ended with that exit code."""
        stage, log = self.state()[0], (self.folder / "fault").read_text(errors="replace")
        # The main thread comes last in the log, and its innermost frame first.
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', log.rpartition("most recent")[2])
        place = ""
        for file, line, function in frames[:_FRAMES_SHOWN]:
            if Path(file).is_relative_to(RIRBENCH_FOLDER):
                break
            place += f"\n  {Path(file).name}, line {line}, in {function}"
        if log.startswith("Timeout"):
            limit = f"{self.setup.how.timeout:g} s (--timeout)" if stage == "solve" else "its limit"
            return "timeout", f"No answer from {stage} within {limit}.{place}"
        cause = f"exited with status {code}"
        if code < 0:
            cause = f"was ended by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
            cause += ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
        return "crashed", f"The worker {cause} during {stage}.{place}"

    def stop(self) -> None:
        self._child.stop()
        self._thread.shutdown(cancel_futures=True)
        self._files.cleanup()


class _Worker(JobRunner):
    """The `JobRunner` of a worker process. It reports its stage, and ends itself at a time-out."""

    def __init__(self, setup: WorkerSetup, group: Group, folder: Path) -> None:
        self.setup, self.last_report = setup, 0.0
        self.state, self.fault = (folder / "state").open("r+b", 0), (folder / "fault").open("w")
        faulthandler.enable(self.fault, all_threads=False)
        logging.getLogger("rirbench").setLevel(logging.ERROR)  # The parent names broken plugins.
        rewrites = Rewrites()  # A plugin may load its memory as it is imported.
        with nullcontext() if group.name == CLEAN else watching(rewrites):
            registry = Registry(setup.plugin_files, only=group.plugins)
        super().__init__(registry, setup.codes, self.unpack, setup.store, setup.shelf, rewrites)

    def unpack(self, row: RowKey) -> Variant:
        sent = pickle.loads(self.setup.methods[row])
        if isinstance(sent, Variant):
            return sent
        (name, options), (suite, (_, shipped)) = sent, row
        return replace(self.registry.named(name, self.codes[suite].task, shipped), options=options)

    def report(self, stage: str, share: float = 0.0) -> None:
        self.state.seek(0)  # Overwrite in place, so that the parent never finds the file empty.
        self.state.write(f"{stage:8} {share:5.3f}".encode())

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """End this process if the stage takes too long.

        faulthandler's timer works without the GIL, and logs the line at which the method hung.
        """
        self.report(name)
        timeout = self.setup.how.timeout
        limit = timeout if name == "solve" else max(_SETUP_SECONDS, timeout)
        faulthandler.dump_traceback_later(limit, exit=True, file=self.fault)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self.report("score", 1.0)

    def progress(self, share: float) -> None:
        if time.monotonic() - self.last_report > _REFRESH_SECONDS:
            self.last_report = time.monotonic()
            self.report("solve", min(max(float(share), 0.0), 1.0))


_worker: _Worker
"""In a worker process, its one `_Worker`."""


def _preload(plugin: str) -> None:
    logging.getLogger("rirbench").setLevel(logging.ERROR)
    Registry([plugin], only={plugin})


def _start_worker(setup: WorkerSetup, group: Group, folder: Path) -> None:
    global _worker
    _worker = _Worker(setup, group, folder)


def _do_job(job: Job, device: str) -> Record | None:
    _worker.report("build")
    return _worker.do(job, device)

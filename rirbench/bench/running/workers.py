"""Doing jobs in worker processes, any of which may hang or crash at the cost of one case.

`run_in_workers` and `_Slot` run in the parent process, and `_Worker` in each worker. A worker
reports through two files, which can still be read after it has died: `state` holds its stage and
its progress, and `fault` gets the traceback of a crash or a time-out.
"""

import faulthandler
import logging
import pickle
import re
import signal
import tempfile
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.imports import RIRBENCH_FOLDER
from ...core.options import Variant
from ...core.processes import Child, ChildDied
from ...core.registry import Registry
from ..results.records import MethodKey, Record, Status
from ..results.store import Store
from . import Execution
from .jobs import JobRunner
from .plan import Job, SuiteCode

_SETUP_SECONDS = 1800.0
"""The time that a method's `setup` may take, unless the time-out of a case is longer."""

_REFRESH_SECONDS = 0.2
"""The time between two reports of a worker's progress."""

_FRAMES_SHOWN = 4
"""The most frames of a dead worker's traceback that its record quotes."""

Watcher = Callable[[list[tuple[Job, float]]], None]
"""A function that is called with the running jobs, each with its progress from 0 to 1."""


@dataclass(frozen=True)
class PackedMethod:
    """A method in the form in which it is sent to workers.

    Only a worker that runs the method unpacks it, since loading its plugins and unpickling it may
    both execute its code.

    Attributes:
        plugins: The plugins that offer the method and its task.
        pickled: Its name and options, or the whole `Variant` if no plugin offers it.
    """

    plugins: set[str]
    pickled: bytes


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker needs besides its jobs. It is the same for every worker.

    Attributes:
        plugin_files: The files that were given by `--plugin`.
        task_plugin: The plugin that offers the suite's task.
        store: The store to write records to, or None if they are only returned.
    """

    plugin_files: list[Path]
    task_plugin: str
    code: SuiteCode
    methods: dict[MethodKey, PackedMethod]
    store: Store | None
    how: Execution


def run_in_workers(
    jobs: Sequence[Job],
    setup: WorkerSetup,
    devices: Sequence[str],
    watch: Watcher = lambda running: None,
) -> Iterator[Record | None]:
    """Do the jobs with one worker for each entry of `devices`, and yield each record as it ends."""
    waiting = defaultdict[object, deque[Job]](deque)
    plugins = defaultdict[object, set[str]](lambda: {setup.task_plugin})
    for job in jobs:
        waiting[job.group].append(job)
        if not job.review:
            plugins[job.group] |= setup.methods[job.method.key].plugins
    running: dict[Future, _Slot] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(devices)) as threads:
        slots = [_Slot(setup, device, Path(tempfile.mkdtemp(dir=scratch))) for device in devices]
        try:
            while waiting or running:
                # A slot that can keep its process chooses first.
                for slot in sorted(slots, key=lambda slot: slot.group not in waiting):
                    if waiting and slot not in running.values():
                        job = _take_job(waiting, slot, list(running.values()))
                        running[slot.submit(job, plugins[job.group], threads)] = slot
                for future in wait(running, _REFRESH_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future).result(future)
                watch([(slot.job, slot.state()[1]) for slot in running.values()])
        finally:
            for slot in slots:
                slot.stop()


class _Slot:
    """A place for one worker, with its device and a folder for its two files.

    The worker's process is replaced when it dies, and when it gets a job of another `Job.group`.
    """

    def __init__(self, setup: WorkerSetup, device: str, folder: Path) -> None:
        self.setup, self.device, self.folder = setup, device, folder
        self.child: Child | None = None
        self.group: object = None

    def submit(self, job: Job, plugins: set[str], threads: ThreadPoolExecutor) -> Future:
        """Give the job to the worker. One of the `threads` waits for its answer."""
        is_new = self.child is None or job.group != self.group
        if is_new:
            self.stop()
            (self.folder / "state").write_text("start 0")
            (self.folder / "fault").write_text("")
            self.child = Child(self.setup.how.threads)
        self.job, self.group, child = job, job.group, self.child
        assert child is not None

        def ask() -> Record | None:
            if is_new:  # The plugins must load first, since the job may hold their classes.
                child.call(_start_worker, self.setup, plugins, self.device, self.folder)
            return child.call(_do_job, job)

        return threads.submit(ask)

    def state(self) -> tuple[str, float]:
        """Return the worker's stage, and its progress from 0 to 1."""
        stage, share = (self.folder / "state").read_text().split()
        return stage, float(share)

    def result(self, future: Future) -> Record | None:
        """Return the finished job's record. If the worker has died, make and store it here."""
        try:
            return future.result()
        except ChildDied as death:
            self.stop()
            status, reason = self._cause_of_death(*death.args)
        if self.job.review:
            return None
        record = self.job.record(status, reason=reason, builder=self.setup.code.builder.fingerprint)
        if self.setup.store:
            self.setup.store.write(record)
        return record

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
        if self.child is not None:
            self.child.stop()
            self.child = None


def _take_job(waiting: dict[object, deque[Job]], slot: _Slot, busy: list[_Slot]) -> Job:
    """Remove and return a job of the slot's own group, or else of the group with fewest workers."""
    workers = Counter(other.group for other in busy)
    group = slot.group if slot.group in waiting else min(waiting, key=workers.__getitem__)
    job = waiting[group].popleft()
    if not waiting[group]:
        del waiting[group]
    return job


class _Worker(JobRunner):
    """The `JobRunner` of a worker process. It reports its stage, and ends itself at a time-out."""

    def __init__(self, setup: WorkerSetup, plugins: set[str], device: str, folder: Path) -> None:
        self.setup, self.last_report = setup, 0.0
        self.state, self.fault = (folder / "state").open("r+b", 0), (folder / "fault").open("w")
        faulthandler.enable(self.fault, all_threads=False)
        logging.getLogger("rirbench").setLevel(logging.ERROR)  # The parent names broken plugins.
        self.registry = Registry(setup.plugin_files, only=plugins)
        task = self.registry.task(setup.code.task)
        super().__init__(task, setup.code, self.unpack, setup.store, device)

    def unpack(self, key: MethodKey) -> Variant:
        sent = pickle.loads(self.setup.methods[key].pickled)
        if isinstance(sent, Variant):
            return sent
        name, options = sent
        return replace(self.registry.named(name, self.task.name, shipped=key[1]), options=options)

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


def _start_worker(setup: WorkerSetup, plugins: set[str], device: str, folder: Path) -> None:
    global _worker
    _worker = _Worker(setup, plugins, device, folder)


def _do_job(job: Job) -> Record | None:
    _worker.report("build")
    return _worker.do(job)

"""Spreading jobs over worker processes, any of which may hang or die."""

import re
import signal
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from ...core.processes import Child, ChildDied
from ..results.records import Record
from . import worker
from .plan import Job
from .worker import StatusFiles, WorkerSetup

Watcher = Callable[[list[tuple[Job, float]]], None]
"""Is told the jobs in flight and how far each is."""


class _Slot:
    """A device, and on it one process after another, each for one group of jobs."""

    def __init__(self, setup: WorkerSetup, files: str, device: str, threads: int) -> None:
        self.setup, self.device, self.threads = setup, device, threads
        self.status = StatusFiles(Path(f"{files}.state"), Path(f"{files}.fault"))
        self.child: Child | None = None
        self.group: object = None

    def start(self, job: Job, plugins: set[str], threads: ThreadPoolExecutor) -> Future:
        is_new = self.child is None or job.group != self.group
        if is_new:
            self.stop()
            self.status.state_file.write_text("start 0")
            self.status.fault_file.write_text("")
            self.child = Child(self.threads)
        self.job, self.group = job, job.group
        return threads.submit(self._do, plugins if is_new else None)

    def _do(self, plugins: set[str] | None) -> Record | None:
        child = self.child
        assert child is not None
        if plugins is not None:
            child.call(worker.start, self.setup, plugins, self.status, self.device)
        return child.call(worker.work, self.job)

    def finish(self, future: Future) -> Record | None:
        try:
            return future.result()
        except ChildDied as death:
            self.stop()
            record = self._post_mortem(*death.args)
        if self.job.review:
            return None
        record = record.model_copy(update={"builder": self.setup.recipe.builder.fingerprint})
        if self.setup.store:
            self.setup.store.write(record)
        return record

    def _post_mortem(self, code: int) -> Record:
        stage, log = self.status.state()[0], self.status.fault_file.read_text(errors="replace")
        # The main thread comes last in the log, and its innermost frame first.
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', log.rpartition("most recent")[2])
        harness = Path(__file__).parents[2]
        place = ""
        for file, line, function in frames[:4]:
            if Path(file).is_relative_to(harness):
                break
            place += f"\n  {Path(file).name}, line {line}, in {function}"
        if log.startswith("Timeout"):
            limit = f"{self.setup.timeout:g} s (--timeout)" if stage == "solve" else "its limit"
            return self.job.record(
                "timeout", reason=f"No answer from {stage} within {limit}.{place}"
            )
        cause = f"exited with status {code}"
        if code < 0:
            cause = f"was ended by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
            cause += ", perhaps for lack of memory" if -code == 9 else ""
        return self.job.record("crashed", reason=f"The worker {cause} during {stage}.{place}")

    def stop(self) -> None:
        if self.child is not None:
            self.child.stop()
            self.child = None


def run_in_workers(
    jobs: Sequence[Job],
    setup: WorkerSetup,
    devices: Sequence[str],
    threads: int,
    watch: Watcher = lambda running: None,
) -> Iterator[Record | None]:
    """Yield each job's record as it ends, from one worker at a time for each of `devices`."""
    waiting, plugins = defaultdict[object, deque[Job]](deque), defaultdict[object, set[str]](set)
    for job in jobs:
        waiting[job.group].append(job)
        plugins[job.group].add(setup.task_plugin)
        plugins[job.group] |= set() if job.review else setup.methods[job.method.key].plugins
    running: dict[Future, _Slot] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(devices)) as pool:
        slots = [_Slot(setup, f"{scratch}/{i}", x, threads) for i, x in enumerate(devices)]
        try:
            while waiting or running:
                # A slot that can keep its process chooses first.
                for slot in sorted(slots, key=lambda slot: slot.group not in waiting):
                    if waiting and slot not in running.values():
                        busy = Counter(other.group for other in running.values())
                        group = (
                            slot.group
                            if slot.group in waiting
                            else min(waiting, key=busy.__getitem__)
                        )
                        running[slot.start(waiting[group].popleft(), plugins[group], pool)] = slot
                        if not waiting[group]:
                            del waiting[group]
                for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future).finish(future)
                watch([(slot.job, slot.status.state()[1]) for slot in running.values()])
        finally:
            for slot in slots:
                slot.stop()

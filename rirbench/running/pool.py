"""Spreading jobs over worker processes, any of which may hang or die."""

import multiprocessing
import os
import pickle
import re
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path

import psutil
from pebble import ProcessExpired, ProcessPool

from ..errors import InputError
from ..results.records import Record
from .plan import Job
from .worker import Trail, Workshop, start_worker, work

Watcher = Callable[[list[tuple[Job, float]]], None]
"""Is told the jobs in flight and how far each is."""

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)

_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(10**9)}
"""Otherwise glibc returns freed arrays to the kernel, at a fifth of a deep prior's time."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def worker_environment(threads: int) -> Iterator[None]:
    """Set what libraries read only once, as a new process starts."""
    wanted = dict.fromkeys(_THREAD_VARIABLES, str(threads))
    wanted |= {name: os.environ.get(name, value) for name, value in _KEEP_MEMORY.items()}
    before = {name: os.environ.get(name) for name in wanted}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


class _Slot:
    """One worker, in a pool of its own, so that it keeps its device and its death is traceable."""

    def __init__(self, workshop: Workshop, trail: Trail, device: str) -> None:
        self.workshop, self.trail, self.device = workshop, trail, device
        self.pool: ProcessPool | None = None

    def start(self, job: Job) -> Future[Record]:
        if self.pool is None:
            context = multiprocessing.get_context("spawn")
            self.pool = ProcessPool(1, initializer=start_worker, context=context)
        self.job = job
        self.trail.clear()
        return self.pool.schedule(work, [self.workshop, self.trail, self.device, pickle.dumps(job)])

    def has_vanished(self) -> bool:
        """pebble overlooks a worker that exits with status 0 in mid-job."""
        pid = self.trail.state()[0]
        return bool(pid) and not psutil.pid_exists(pid)

    def finish(self, future: Future[Record]) -> Record:
        try:
            return future.result(timeout=0.5)
        except (ProcessExpired, BrokenProcessPool, TimeoutError) as error:
            self.stop()
            record = self._post_mortem(getattr(error, "exitcode", 0))
        if self.workshop.store and not self.job.rescore:
            self.workshop.store.write(record)
        return record

    def _post_mortem(self, code: int) -> Record:
        pid, stage, _ = self.trail.state()
        if not pid:
            raise InputError(
                "A worker could not start. A script that passes jobs= must do so under "
                '`if __name__ == "__main__":`.'
            )
        log = self.trail.fault_file.read_text(errors="replace")
        # The main thread comes last in the log, and its innermost frame first.
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', log.rpartition("most recent")[2])
        harness = Path(__file__).parents[1]
        place = ""
        for file, line, function in frames[:4]:
            if Path(file).is_relative_to(harness):
                break
            place += f"\n  {Path(file).name}, line {line}, in {function}"
        if log.startswith("Timeout"):
            limit = f"{self.workshop.timeout:g} s (--timeout)" if stage == "solve" else "its limit"
            return self.job.record(
                "timeout", reason=f"No answer from {stage} within {limit}.{place}"
            )
        cause = f"exited with status {code}"
        if code < 0:
            cause = f"was ended by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
            cause += ", perhaps for lack of memory" if -code == 9 else ""
        return self.job.record("crashed", reason=f"The worker {cause} during {stage}.{place}")

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.stop()
            self.pool.join()
            self.pool = None


def run_in_workers(
    jobs: Sequence[Job],
    workshop: Workshop,
    devices: Sequence[str],
    threads: int,
    watch: Watcher = lambda running: None,
) -> Iterator[Record]:
    """Yield each job's record as it ends, from one worker for each entry of `devices`."""
    waiting = deque(jobs)
    running: dict[Future[Record], _Slot] = {}
    with tempfile.TemporaryDirectory(prefix="rirbench-") as scratch, worker_environment(threads):
        slots = [
            _Slot(workshop, Trail(Path(scratch, str(index))), device)
            for index, device in enumerate(devices)
        ]
        try:
            while waiting or running:
                for slot in slots:
                    if waiting and slot not in running.values():
                        running[slot.start(waiting.popleft())] = slot
                wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
                for future, slot in list(running.items()):
                    if future.done() or slot.has_vanished():
                        del running[future]
                        yield slot.finish(future)
                watch([(slot.job, slot.trail.state()[2]) for slot in running.values()])
        finally:
            for slot in slots:
                slot.stop()

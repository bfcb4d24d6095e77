"""Spreading jobs over worker processes, any of which may hang or die."""

import multiprocessing
import pickle
import re
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import psutil
from pebble import ProcessExpired, ProcessPool

from ..errors import InputError
from ..results.records import Record
from .plan import Job
from .processes import shielded_from_ctrl_c, worker_environment
from .worker import StatusFiles, WorkerSetup, start_worker, work

Watcher = Callable[[list[tuple[Job, float]]], None]
"""Is told the jobs in flight and how far each is."""


class _Slot:
    """One worker, in a pool of its own, so that it keeps its device and its death is traceable."""

    def __init__(self, setup: WorkerSetup, status: StatusFiles, device: str) -> None:
        self.setup, self.status, self.device = setup, status, device
        self.pool: ProcessPool | None = None

    def start(self, job: Job) -> Future[Record | None]:
        self.job = job
        self.status.clear()
        arguments = [self.setup, self.status, self.device, pickle.dumps(job)]
        with shielded_from_ctrl_c():
            if self.pool is None:
                context = multiprocessing.get_context("spawn")
                self.pool = ProcessPool(1, initializer=start_worker, context=context)
            return self.pool.schedule(work, arguments)

    def has_vanished(self) -> bool:
        """pebble overlooks a worker that exits with status 0 in mid-job."""
        pid = self.status.state()[0]
        return bool(pid) and not psutil.pid_exists(pid)

    def finish(self, future: Future[Record | None]) -> Record | None:
        try:
            return future.result(timeout=0.5)
        except (ProcessExpired, BrokenProcessPool, TimeoutError) as error:
            self.stop()
            record = self._post_mortem(getattr(error, "exitcode", 0))
        if self.job.review:
            return None
        record = record.model_copy(update={"builder": self.setup.builder})
        if self.setup.store:
            self.setup.store.write(record)
        return record

    def _post_mortem(self, code: int) -> Record:
        pid, stage, _ = self.status.state()
        if not pid:
            raise InputError(
                "A worker could not start. A script that passes jobs= must do so under "
                '`if __name__ == "__main__":`.'
            )
        log = self.status.fault_file.read_text(errors="replace")
        # The main thread comes last in the log, and its innermost frame first.
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', log.rpartition("most recent")[2])
        harness = Path(__file__).parents[1]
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
        if self.pool is not None:
            self.pool.stop()
            self.pool.join()
            self.pool = None


def run_in_workers(
    jobs: Sequence[Job],
    setup: WorkerSetup,
    devices: Sequence[str],
    threads: int,
    watch: Watcher = lambda running: None,
) -> Iterator[Record | None]:
    """Yield each job's record as it ends, from one worker for each entry of `devices`."""
    waiting = deque(jobs)
    running: dict[Future[Record | None], _Slot] = {}
    with tempfile.TemporaryDirectory(prefix="rirbench-") as scratch, worker_environment(threads):
        slots = [
            _Slot(setup, StatusFiles(Path(scratch, str(index))), device)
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
                watch([(slot.job, slot.status.state()[2]) for slot in running.values()])
        finally:
            for slot in slots:
                slot.stop()

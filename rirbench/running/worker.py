"""What runs inside a worker process."""

import faulthandler
import logging
import os
import pickle
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..core.labels import split_label
from ..core.registry import Registry
from ..core.watching import paused
from ..hashing import seed_from
from ..results.records import Record
from ..results.store import Store
from .jobs import JobRunner
from .plan import Job
from .processes import start_child

SETUP_SECONDS = 1800.0


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker needs besides its jobs. The `Recipe` is pickled, since it may hold classes
    that only the plugins define. `builder` is its fingerprint for the record of a crash."""

    plugin_files: tuple[Path, ...]
    recipe: bytes
    builder: str
    store: Store | None
    timeout: float


@dataclass(frozen=True)
class StatusFiles:
    """Two files through which a worker can be watched, and read after it has died."""

    folder: Path

    @property
    def state_file(self) -> Path:
        return self.folder / "state"

    @property
    def fault_file(self) -> Path:
        return self.folder / "fault"

    def mark(self, stage: str, share: float = 0.0) -> None:
        # In place, so that a reader never finds it empty.
        with paused(), self.state_file.open("r+") as file:
            file.write(f"{os.getpid():12d} {stage:8} {share:5.3f}")

    def clear(self) -> None:
        self.folder.mkdir(exist_ok=True)
        self.state_file.write_text(f"{0:12d} {'start':8} {0:5.3f}")

    def state(self) -> tuple[int, str, float]:
        """The worker's process id (0 until it starts), its stage and its progress."""
        pid, stage, share = self.state_file.read_text().split()
        return int(pid), stage, float(share)


def start_worker() -> None:
    os.dup2(2, 1)  # A plugin's prints must stay out of the results on stdout.
    logging.getLogger("rirbench").setLevel(logging.ERROR)  # The parent has named broken plugins.
    start_child()


class _Worker:
    def __init__(self, setup: WorkerSetup, status: StatusFiles, device: str) -> None:
        self.status, self.timeout = status, setup.timeout
        self.faults = status.fault_file.open("w")
        faulthandler.enable(self.faults, all_threads=False)
        registry = Registry(setup.plugin_files)
        self.runner = JobRunner(registry, pickle.loads(setup.recipe), setup.store, device)
        self.seed, self.last_mark = 0, 0.0

    @contextmanager
    def guard(self, stage: str) -> Iterator[None]:
        """End the process if the stage overruns. The timer needs no GIL, and logs where it hung."""
        self.status.mark(stage)
        # Methods that ignore `rng` then still give the same figures for any number of workers.
        random.seed(self.seed)
        np.random.seed(self.seed)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(self.seed)
        limit = self.timeout if stage == "solve" else max(SETUP_SECONDS, self.timeout)
        faulthandler.dump_traceback_later(limit, exit=True, file=self.faults)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.flush()
            self.status.mark("score", 1.0)

    def progress(self, share: float) -> None:
        if time.monotonic() - self.last_mark > 0.2:
            self.last_mark = time.monotonic()
            self.status.mark("solve", min(max(float(share), 0.0), 1.0))


_worker = cache(_Worker)


def work(setup: WorkerSetup, status: StatusFiles, device: str, pickled_job: bytes) -> Record | None:
    status.mark("build")
    worker = _worker(setup, status, device)
    job: Job = pickle.loads(pickled_job)  # Only now are the plugins' classes importable.
    name, options = split_label(job.method.label)
    repeat = [options["seed"]] if "seed" in options else []
    worker.seed = seed_from("global", job.case.key, name, *repeat) % 2**32
    return worker.runner.do(job, worker.guard, worker.progress)

"""What runs inside a worker process."""

import faulthandler
import logging
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.options import Variant
from ...core.registry import Registry
from ..results.records import MethodKey, Record
from ..results.store import Store
from .jobs import JobRunner
from .plan import Job, SuiteCode

SETUP_SECONDS = 1800.0


@dataclass(frozen=True)
class SentMethod:
    """`pickled` is its name and options, or the whole `Variant` if no plugin offers it.

    Only its own worker unpickles it and loads its `plugins`, since both may run the method's code.
    """

    plugins: set[str]
    pickled: bytes


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker needs besides its jobs."""

    plugin_files: list[Path]
    task_plugin: str
    recipe: SuiteCode
    methods: dict[MethodKey, SentMethod]
    store: Store | None
    timeout: float


@dataclass(frozen=True)
class StatusFiles:
    """Two files through which a worker can be watched, and read after it has died."""

    state_file: Path
    fault_file: Path

    def state(self) -> tuple[str, float]:
        """The worker's stage, and its progress."""
        stage, share = self.state_file.read_text().split()
        return stage, float(share)


class _Worker:
    def __init__(
        self, setup: WorkerSetup, plugins: set[str], status: StatusFiles, device: str
    ) -> None:
        self.setup, self.last_mark = setup, 0.0
        self.state, self.faults = status.state_file.open("r+b", 0), status.fault_file.open("w")
        faulthandler.enable(self.faults, all_threads=False)
        logging.getLogger("rirbench").setLevel(logging.ERROR)  # The parent names broken plugins.
        self.registry = Registry(setup.plugin_files, only=plugins)
        task = self.registry.task(setup.recipe.task)
        self.runner = JobRunner(task, setup.recipe, self.variant, setup.store, device)

    def variant(self, key: MethodKey) -> Variant:
        sent = pickle.loads(self.setup.methods[key].pickled)
        if isinstance(sent, Variant):
            return sent
        name, options = sent
        return replace(self.registry.named(name, self.runner.task.name, key[1]), options=options)

    def mark(self, stage: str, share: float = 0.0) -> None:
        self.state.seek(0)  # In place, so that a reader never finds it empty.
        self.state.write(f"{stage:8} {share:5.3f}".encode())

    @contextmanager
    def guard(self, stage: str) -> Iterator[None]:
        """End the process if the stage overruns. The timer needs no GIL, and logs where it hung."""
        self.mark(stage)
        timeout = self.setup.timeout
        limit = timeout if stage == "solve" else max(SETUP_SECONDS, timeout)
        faulthandler.dump_traceback_later(limit, exit=True, file=self.faults)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self.mark("score", 1.0)

    def progress(self, share: float) -> None:
        if time.monotonic() - self.last_mark > 0.2:
            self.last_mark = time.monotonic()
            self.mark("solve", min(max(float(share), 0.0), 1.0))


_worker: _Worker


def start(setup: WorkerSetup, plugins: set[str], status: StatusFiles, device: str) -> None:
    global _worker
    _worker = _Worker(setup, plugins, status, device)


def work(job: Job) -> Record | None:
    _worker.mark("build")
    return _worker.runner.do(job, _worker.guard, _worker.progress)

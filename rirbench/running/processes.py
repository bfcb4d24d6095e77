"""Child processes that end with their parent, and that leave no process of their own behind."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from uuid import uuid4

_PR_SET_PDEATHSIG = 1

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)

_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(10**9)}
"""Otherwise glibc returns freed arrays to the kernel, at a fifth of a deep prior's time."""

_REAPER = """
import os, signal, sys
sys.stdin.read()
import psutil
for process in psutil.process_iter(["environ"]):
    if (process.info["environ"] or {}).get("RIRBENCH_WORKER") == sys.argv[1]:
        try:
            process.kill()
        except psutil.Error:
            pass
os.killpg(0, signal.SIGKILL)
"""
"""Waits for the worker to end. A descendant that left its process group still has its mark."""

_reapers: list[subprocess.Popen[bytes]] = []


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def environment(changes: dict[str, str | None]) -> Iterator[None]:
    """Set variables for a while. None removes one."""

    def apply(values: dict[str, str | None]) -> None:
        for name, value in values.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})

    before = {name: os.environ.get(name) for name in changes}
    apply(changes)
    try:
        yield
    finally:
        apply(before)


@contextmanager
def worker_environment(threads: int) -> Iterator[None]:
    """Set what libraries read only once, as a new process starts."""
    memory = {name: os.environ.get(name, value) for name, value in _KEEP_MEMORY.items()}
    with environment({**dict.fromkeys(_THREAD_VARIABLES, str(threads)), **memory}):
        yield


@contextmanager
def shielded_from_ctrl_c() -> Iterator[None]:
    """Processes started here do not hear Ctrl-C while they import, and so print no traceback."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_child() -> None:
    """Have this process end when its parent does, and its descendants when it does."""
    if sys.platform == "linux":  # The kernel can end even a process that holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform != "win32":
        _start_reaper()


def _start_reaper() -> None:
    os.setpgid(0, 0)  # From here on, the terminal's Ctrl-C reaches only the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # This discards one that is waiting.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # It may still print to the terminal.
    mark = uuid4().hex
    reaper = subprocess.Popen([sys.executable, "-P", "-c", _REAPER, mark], stdin=subprocess.PIPE)
    assert reaper.stdin is not None
    _reapers.append(reaper)  # Its pipe must stay open in this process, and in no other.
    os.register_at_fork(after_in_child=reaper.stdin.close)
    os.environ["RIRBENCH_WORKER"] = mark

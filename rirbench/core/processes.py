"""Calling functions in fresh Python processes.

Such a child ends with its parent, and any process that the child has started ends with it. Unlike
a process of `multiprocessing`, it never imports the caller's script, which may lack a guard such as
`if __name__ == "__main__"`.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

import cloudpickle

from .method import Function, module_of
from .progress import Progress

_PR_SET_PDEATHSIG = 1
"""The option of Linux's `prctl` that sends a process a signal when its parent ends."""

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)

_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(10**9)}
"""The settings, in bytes, that make glibc keep freed arrays. Returning them to the kernel would
take a fifth of the time of a deep prior."""

_START = f"""
import gc, sys
gc.set_threshold(100_000)
parent, *sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from {__name__} import serve
serve(int(parent))
"""
"""The child's script. Its arguments are the parent's process ID and `sys.path`. It collects
garbage as seldom as the command does."""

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
"""The script of a helper that waits for the child to end, and then kills the child's descendants.

It finds those that have left the child's process group by a variable in their environment.
"""


def available_cores() -> int:
    """Return the number of cores that this process is allowed to run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ChildDied(Exception):
    """Raised if a child ends during a call, with its exit status or minus the signal's number."""


class Child:
    """A process that calls functions for this one. The terminal's Ctrl-C does not reach it.

    Args:
        threads: The number of threads that its numerical libraries may use.
    """

    def __init__(self, threads: int = 1) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, str(os.getpid()), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_KEEP_MEMORY | os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
            process_group=0,
        )

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call the function in the child, and return its value or raise its error."""
        calls, answers = self._process.stdin, self._process.stdout
        assert calls and answers
        try:
            calls.write(pickle.dumps((function, arguments)))
            calls.flush()
            value, error = pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ChildDied(self._process.wait()) from None
        if error:
            raise error
        return value

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def in_children(
    function: Callable[..., Any], calls: Sequence[Sequence[Any]], jobs: int, progress: Progress
) -> list[Any]:
    """Return `function(*arguments)` for each of the `calls`, computed in `jobs` processes."""
    idle = SimpleQueue[Child]()

    def call(arguments: Sequence[Any]) -> Any:
        child = idle.get()
        try:
            return child.call(function, *arguments)
        finally:
            idle.put(child)

    with ExitStack() as stack:
        pool = ThreadPoolExecutor(jobs)
        stack.callback(pool.shutdown, cancel_futures=True)
        for _ in range(min(jobs, len(calls))):
            idle.put(child := Child())
            stack.callback(child.stop)
        futures = [pool.submit(call, arguments) for arguments in calls]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(done / len(calls))
    return [future.result() for future in futures]


def serve(parent: int) -> None:
    """Answer the parent's calls, in the child.

    The calls and answers take over stdin and stdout. What a plugin prints therefore goes to stderr,
    and its input is empty.
    """
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _end_with(parent)
    reaper = None if sys.platform == "win32" else _start_reaper()
    while calls.peek(1):
        try:
            function, arguments = pickle.load(calls)
            answer: tuple[Any, Exception | None] = function(*arguments), None
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = None, error
        sys.stdout.flush()
        answers.write(pickle.dumps(answer))
        answers.flush()
    del reaper  # Its pipe had to stay open until now.


def _end_with(parent: int) -> None:
    """Make this process end as soon as its parent does."""
    import psutil

    if sys.platform == "linux":  # The kernel can end even a process that holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        with suppress(psutil.Error):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_reaper() -> subprocess.Popen[bytes]:
    """Start `_REAPER`, which learns that this process has ended when its input pipe closes."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # Let a background process print to the terminal.
    mark = uuid4().hex
    reaper = subprocess.Popen([sys.executable, "-P", "-c", _REAPER, mark], stdin=subprocess.PIPE)
    assert reaper.stdin is not None
    os.register_at_fork(after_in_child=reaper.stdin.close)  # No other process may hold its pipe.
    os.environ["RIRBENCH_WORKER"] = mark
    return reaper


def _is_importable(module: str) -> bool:
    """Return whether a process that has not loaded the module yet could import it by its name."""
    package = module.partition(".")[0]
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


def pickled(value: object, functions: Iterable[Function]) -> bytes:
    """Pickle a value that holds those functions, to send it to a child.

    A function's code is included if the child could not import its module, as with a plugin file.
    """
    modules = {module_of(function) for function in functions if not isinstance(function, str)}
    with ExitStack() as stack:
        for name in modules & sys.modules.keys():
            if not _is_importable(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return cloudpickle.dumps(value)

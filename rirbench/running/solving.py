"""Calling a method as its contract says, and judging what it returns."""

import copy
import dataclasses
import inspect
import math
import os
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ..core.method import resolve
from ..core.options import Variant, call
from ..core.progress import Progress, no_progress
from ..core.task import Task
from ..errors import InputError, InvalidEstimate, Unsupported
from ..hashing import seed_from
from ..results.records import Record
from .devices import hardware, one_device
from .plan import Job

Guard = Callable[[str], AbstractContextManager[None]]
"""Wraps the stages "setup" and "solve", in which a plugin's code runs."""


def unguarded(stage: str) -> AbstractContextManager[None]:
    return nullcontext()


def _read_only(problem: Any) -> Any:
    for array in _arrays(problem).values():
        array.flags.writeable = False
    return problem


def _arrays(problem: Any) -> dict[str, np.ndarray]:
    values = {field.name: getattr(problem, field.name) for field in dataclasses.fields(problem)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


class Solver:
    """A method, set up on a device."""

    def __init__(self, task: Task, variant: Variant, device: str = "auto") -> None:
        self.task, self.options = task, variant.options
        functions = list(map(resolve, variant.method.functions))
        wants_device = any("device" in inspect.signature(f).parameters for f in functions)
        self.device = one_device(device) if wants_device else "cpu"
        self.function, *setup = functions
        self.state = call(setup[0], device=self.device, **self.options) if setup else None

    def _call(self, problem: Any, seed: int, progress: Progress) -> Any:
        supplied = {"rng": np.random.default_rng(seed), "device": self.device, "state": self.state}
        return call(self.function, problem, progress=progress, **supplied, **self.options)

    def timed(self, problem: Any, seed: int, progress: Progress = no_progress) -> tuple[Any, float]:
        """The checked estimate, and the seconds that the method took."""
        given = _read_only(copy.deepcopy(problem))  # Its arrays then lead to no other array.
        start = time.perf_counter()
        answer = self._call(given, seed, progress)
        seconds = time.perf_counter() - start
        # torch and C code write through the read-only flag.
        for name, array in _arrays(problem).items():
            if not np.array_equal(array, getattr(given, name)):
                raise InvalidEstimate(f"The method wrote to problem.{name}. Work on a copy of it.")
        return self.task.check(problem, answer), seconds

    def for_user(self, problem: Any, progress: Progress = no_progress) -> Any:
        """The estimate for a user's own data, which may be too large to copy."""
        views = {name: array.view() for name, array in _arrays(problem).items()}
        try:
            answer = self._call(_read_only(dataclasses.replace(problem, **views)), 0, progress)
            return self.task.check(problem, answer)
        except (Unsupported, InvalidEstimate) as error:
            raise InputError(str(error)) from error


def score(task: Task, problem: Any, truth: Any, estimate: Any) -> dict[str, float]:
    """The case's scores, without those that are undefined for it."""
    scores = resolve(task.score)(problem, truth, estimate)
    return {name: float(x) for name, x in scores.items() if x is not None and math.isfinite(x)}


def attempt(
    job: Job,
    scene: tuple[Any, Any],
    make_solver: Callable[[], Solver],
    guard: Guard = unguarded,
    progress: Progress = no_progress,
) -> tuple[Record, Any]:
    """The record and the estimate of a job. Whatever the method raises goes into the record."""
    problem, truth = scene
    try:
        with guard("setup"):
            solver = make_solver()
        with guard("solve"):
            estimate, seconds = solver.timed(problem, seed_from(job.case.key, job.label), progress)
    except Unsupported as error:
        return job.record("skipped", reason=str(error)), None
    except InvalidEstimate as error:
        return job.record("invalid", reason=str(error)), None
    except (Exception, SystemExit) as error:
        return job.record("error", reason=explain(error)), None
    environment = {
        "packages": job.packages,
        "hardware": hardware(solver.device),
        "threads": int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or os.cpu_count() or 1),
    }
    scores = score(solver.task, problem, truth, estimate)
    return job.record("ok", seconds=seconds, scores=scores, environment=environment), estimate


def explain(error: BaseException) -> str:
    """The error and the last frames of the plugin's traceback."""
    if isinstance(error, SystemExit):
        message = f"The method called exit({error.code!r}). Return an estimate, or raise."
    else:
        message = f"{type(error).__name__}: {error}"[:1000]
    if "read-only" in message:
        message += " (the problem's arrays cannot be written to: work on a copy)"
    harness = Path(__file__).parents[1]
    frames = [
        f"\n  {Path(frame.filename).name}, line {frame.lineno}, in {frame.name}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(harness) and "importlib" not in frame.filename
    ]
    return message + "".join(frames if len(frames) <= 4 else frames[:2] + frames[-2:])

"""Running methods on the cases of a suite.

A *job* is one method on one case, and its result is a `Record`. A *plan* lists the jobs that were
asked for on one suite, with the fingerprints (hashes) of the code that they are to run. A run
passes through these modules, in this order:

    plan        makes a plan for each suite
    execution   reuses the stored results that are still valid, and has the other jobs done
    runner      sends the jobs of all suites to this process, to worker processes or to a cluster
    slurm       submits them as a Slurm array, in which each task starts one worker
    workers     keeps the worker processes busy, and records those that hang or crash
    jobs        builds the case, calls the method, scores its estimate and stores the record

`execution` asks `present` whether a method has changed since its results were stored, `recheck`
whether a fresh process gives the same scores, and `memory` whether it keeps a memory on disk.
"""

from collections.abc import Mapping
from dataclasses import dataclass

DEFAULT_TIMEOUT = 4 * 3600.0
"""The time that a method may take for one case, in seconds."""


@dataclass(frozen=True, kw_only=True)
class Execution:
    """The user's choices of where and how to do the jobs.

    Attributes:
        jobs: The number of worker processes. With 0 the jobs are done in this process, and with
            None there is one worker for each core or GPU.
        threads: The number of threads of each worker.
        timeout: The time that a method may take for one case in a worker, in seconds.
        device: "auto", "cpu", "cuda", or one GPU such as "cuda:1".
        slurm: The options of `--slurm`, or None to run on this machine.
        show_progress: Whether to show a progress bar.
        fresh: Whether to solve the cases again even if their results are stored.
        recheck: Whether to solve a few cases again in a fresh process, and compare the scores.
    """

    jobs: int | None = None
    threads: int = 1
    timeout: float = DEFAULT_TIMEOUT
    device: str = "auto"
    slurm: Mapping[str, str] | None = None
    show_progress: bool = True
    fresh: bool = False
    recheck: bool = True

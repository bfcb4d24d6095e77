"""Running jobs as a Slurm array, whose tasks write into the same store as a local run."""

import logging
import math
import os
import pickle
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...core.registry import Registry
from ...errors import InputError
from ..results.records import Record
from ..results.store import Store
from .plan import Job
from .pool import run_in_workers
from .worker import WorkerSetup

log = logging.getLogger(__name__)

DEFAULT_TASKS = 50
_POLL_SECONDS = 2
_NO_LIMIT = 10**7

_FLAGS = {
    *("contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs", "nice", "no-kill"),
    *("no-requeue", "overcommit", "oversubscribe", "propagate", "reboot", "requeue"),
    *("spread-job", "use-min-nodes"),
}
"""The options of sbatch that need no value."""

_IS_OF_ALLOCATION = re.compile(r"(SLURMD?|SRUN)_(?!CONF|JWT$|CLUSTERS$).*")
"""Variables that an enclosing job would pass on, unlike those that say where Slurm is."""


def _run_share(setup: WorkerSetup, pickled_jobs: bytes, device: str, threads: int) -> None:
    """One task of the array. It has a worker of its own, so a crash still costs one case."""
    # submitit ignores SIGTERM, so a cancelled task would go on until Slurm kills it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Registry(setup.plugin_files)  # The jobs may hold a plugin's classes.
    # Slurm may start a task again, as after a pre-emption.
    jobs = [job for job, old in pickle.loads(pickled_jobs) if _stamp(setup.store, job) == old]
    for record in run_in_workers(jobs, setup, [device], threads):
        assert record is not None
        print(record.method, record.case, record.status, flush=True)


def _is_queued(array_id: str, where: Sequence[str]) -> bool:
    """Asks squeue, since sacct needs accounting, which a cluster may lack."""
    answer = subprocess.run(
        ["squeue", "--noheader", "--format=%i", f"--jobs={array_id}", *where],
        capture_output=True,
        text=True,
    )
    if answer.returncode:  # A busy controller is no sign that the array has ended.
        return "Invalid job id" not in answer.stderr
    return any(line.strip().startswith(array_id) for line in answer.stdout.splitlines())


def run_on_slurm(
    jobs: Sequence[Job],
    setup: WorkerSetup,
    logs: Path,
    options: Mapping[str, str],
    device: str,
    threads: int,
) -> Iterator[Record]:
    """Yield records as they appear in the store, until no task of the array is left.

    `options` go to sbatch, but for `tasks`, the size of the array, and `parallel`, how many run
    at once.
    """
    import submitit

    store = setup.store
    assert store is not None
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH.")
    sbatch = dict(options)
    sizes = [sbatch.pop("tasks", str(DEFAULT_TASKS)), sbatch.pop("parallel", "256")]
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise InputError("--slurm: tasks and parallel must be positive whole numbers.")
    count = min(int(sizes[0]), len(jobs))
    executor = submitit.SlurmExecutor(logs)
    # Under submitit's own keys, or it would write both lines, and the later would win.
    fixed = {"job-name": "rirbench", "time": "24:00:00"}
    fixed |= {} if "cpus-per-gpu" in sbatch else {"cpus-per-task": str(threads)}
    executor.update_parameters(
        array_parallelism=int(sizes[1]),
        signal_delay_s=1,
        time=_minutes((fixed | sbatch)["time"]),  # By this it tells a pre-emption from a time-out.
        additional_parameters={
            name.replace("-", "_"): value or True for name, value in (fixed | sbatch).items()
        },
    )
    # Sorted by method and dealt out, so that each task gets its part of the slow methods.
    stamps = {job.key: _stamp(store, job) for job in jobs}
    dealt = [(job, stamps[job.key]) for job in sorted(jobs, key=lambda job: job.method.key)]
    inherited = {name: x for name, x in os.environ.items() if _IS_OF_ALLOCATION.fullmatch(name)}
    try:
        for name in inherited:
            del os.environ[name]
        with executor.batch():
            array = [
                executor.submit(_run_share, setup, pickle.dumps(dealt[i::count]), device, threads)
                for i in range(count)
            ]
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {error}") from error
    finally:
        os.environ.update(inherited)
    # With the name, since another of several clusters may have a job of the same number.
    where = [f"--name={(fixed | sbatch)['job-name']}"]
    where += [f"--clusters={sbatch[name]}" for name in ("clusters", "cluster") if name in sbatch]
    array_id = array[0].job_id.partition("_")[0]
    log.info("Submitted Slurm job %s with %d tasks. Its logs are in '%s'.", array_id, count, logs)
    waiting, queued = list(jobs), True
    try:
        while queued:
            time.sleep(_POLL_SECONDS)
            queued = _is_queued(array_id, where)
            unfinished = []
            for job in waiting:
                is_new = _stamp(store, job) != stamps[job.key]
                if is_new and (record := store.read(job.case.suite, job.method, job.case.key)):
                    yield record
                else:
                    unfinished.append(job)
            waiting = unfinished
    finally:
        if queued:
            subprocess.run(["scancel", *where, array_id], check=False)


def _stamp(store: Store | None, job: Job) -> int | None:
    """A value that changes whenever that record is written, and that every node sees alike."""
    assert store is not None
    file = store.record_file(job.case.suite, job.method.stem, job.case.key)
    return file.stat().st_mtime_ns if file.exists() else None


def _minutes(limit: str) -> int:
    """Of M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. To Slurm, 0 or a word means no limit."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        return _NO_LIMIT
    days, parts = int(found[1] or 0), list(map(int, found[2].split(":")))
    hours, minutes, seconds, *_ = [*parts, 0, 0] if found[1] or len(parts) == 3 else [0, *parts, 0]
    return (days * 24 + hours) * 60 + minutes + math.ceil(seconds / 60) or _NO_LIMIT


def parse_options(text: str) -> dict[str, str]:
    """Read "partition=a,b,exclusive,time=60". A flag has an empty value.

    A word with no "=" goes on the list before it, unless it is one of sbatch's flags or starts
    with dashes.
    """
    options: dict[str, str] = {}
    last = ""
    for part in filter(None, map(str.strip, text.split(","))):
        word, equals, value = part.partition("=")
        name = word.lstrip("-").replace("_", "-")
        is_name = re.fullmatch(r"[A-Za-z][\w-]+", name) is not None
        is_flag = name in _FLAGS or word.startswith("--")
        if part.isprintable() and is_name and (value if equals else is_flag):
            options[last := name] = value
        elif part.isprintable() and options.get(last) and not (is_name and equals):
            options[last] += f",{part}"
        else:
            raise InputError(
                f"Cannot read --slurm '{text}'. Write it as partition=cpu,time=4:00:00."
            )
    if fixed := options.keys() & {"array", "wrap"}:
        raise InputError(f"--slurm cannot set {min(fixed)}. `tasks` and `parallel` size the array.")
    return options

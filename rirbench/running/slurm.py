"""Running jobs as a Slurm array, whose tasks write into the same store as a local run."""

import logging
import pickle
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..core.registry import Registry
from ..errors import InputError
from ..results.records import Record
from .plan import Job
from .pool import run_in_workers
from .worker import Workshop

log = logging.getLogger(__name__)

DEFAULT_TASKS = 50
_POLL_SECONDS = 2


def _run_share(workshop: Workshop, pickled_jobs: bytes, device: str, threads: int) -> None:
    """One task of the array. It has a worker of its own, so a crash still costs one case."""
    # submitit ignores SIGTERM, so a cancelled task would go on until Slurm kills it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Registry(workshop.plugin_files)  # The jobs may hold a plugin's classes.
    for record in run_in_workers(pickle.loads(pickled_jobs), workshop, [device], threads):
        print(record.method, record.case, record.status, flush=True)


def _is_queued(array_id: str) -> bool:
    """Asks squeue, since sacct needs accounting, which a cluster may lack."""
    answer = subprocess.run(
        ["squeue", "--noheader", "--format=%i", f"--jobs={array_id}"],
        capture_output=True,
        text=True,
    )
    if answer.returncode:  # A busy controller is no sign that the array has ended.
        return "Invalid job id" not in answer.stderr
    return bool(answer.stdout.strip())


def run_on_slurm(
    jobs: Sequence[Job], workshop: Workshop, options: Mapping[str, str], device: str, threads: int
) -> Iterator[Record]:
    """Yield records as they appear in the store, until no task of the array is left.

    `options` go to sbatch, but for `tasks`, the size of the array, and `parallel`, how many run
    at once.
    """
    import submitit

    store = workshop.store
    assert store is not None
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH.")
    sbatch = {name.replace("_", "-"): value for name, value in options.items()}
    sizes = [sbatch.pop("tasks", str(DEFAULT_TASKS)), sbatch.pop("parallel", "256")]
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise InputError("--slurm: tasks and parallel must be positive whole numbers.")
    count = min(int(sizes[0]), len(jobs))
    logs = Path(store.folder, "slurm")
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(
        job_name="rirbench",
        cpus_per_task=threads,
        array_parallelism=int(sizes[1]),
        signal_delay_s=1,
        additional_parameters={"time": "24:00:00", **sbatch},
    )
    # Sorted by method and dealt out, so that each task gets its part of the slow methods.
    dealt = sorted(jobs, key=lambda job: job.label)
    stamps = {store.stamp(job.case.suite, job.label, job.case.key) for job in jobs}
    try:
        with executor.batch():
            array = [
                executor.submit(
                    _run_share, workshop, pickle.dumps(dealt[i::count]), device, threads
                )
                for i in range(count)
            ]
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {error}") from error
    array_id = array[0].job_id.partition("_")[0]
    log.info("Submitted Slurm job %s with %d tasks. Its logs are in '%s'.", array_id, count, logs)
    waiting, queued = list(jobs), True
    try:
        while queued:
            time.sleep(_POLL_SECONDS)
            queued = _is_queued(array_id)
            unfinished = []
            for job in waiting:
                key = job.case.suite, job.label, job.case.key
                if store.stamp(*key) not in stamps and (record := store.read(*key)):
                    yield record
                else:
                    unfinished.append(job)
            waiting = unfinished
    finally:
        if queued:
            subprocess.run(["scancel", array_id], check=False)


def parse_options(text: str) -> dict[str, str]:
    """Read "partition=a,b,time=60": a comma starts a new option only before a name and "="."""
    pairs = [part.partition("=") for part in re.split(r",\s*(?=[\w-]+=)", text.strip()) if part]
    for name, equals, value in pairs:
        if not re.fullmatch(r"[\w-]+", name) or not equals or not value.isprintable():
            raise InputError(
                f"Cannot read --slurm '{text}'. Write it as partition=cpu,time=4:00:00."
            )
    return {name: value for name, _, value in pairs}

"""Doing jobs on a cluster, as a Slurm array whose tasks write into the store of a local run.

Here a "task" is one element of the array, as in Slurm's own terms. It does a share of the jobs.
"""

import logging
import math
import os
import pickle
import re
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from ...core.registry import Registry
from ...errors import InputError
from ..results.records import Record
from ..results.store import Store
from .plan import Job
from .workers import Pool, WorkerSetup

log = logging.getLogger(__name__)

_DEFAULTS = {"tasks": "50", "parallel": "256", "job-name": "rirbench", "time": "24:00:00"}
"""The default options. `tasks` is the size of the array, and `parallel` the number of its tasks
that run at once. All other options go to sbatch."""

_POLL_SECONDS = 2
_UNLIMITED_MINUTES = 10**7

_FLAGS = {
    *("contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs", "nice", "no-kill"),
    *("no-requeue", "overcommit", "oversubscribe", "propagate", "reboot", "requeue"),
    *("spread-job", "use-min-nodes"),
}
"""The options of sbatch that need no value."""

_OF_ALLOCATION = re.compile(r"(SLURMD?|SRUN)_(?!CONF|JWT$|CLUSTERS$).*")
"""The environment variables of an enclosing Slurm job, which the array must not inherit. Those that
say how to reach Slurm are not among them."""


def run_on_slurm(jobs: Sequence[Job], setup: WorkerSetup, logs: Path) -> Iterator[Record]:
    """Submit the jobs, and yield their records as they appear in the store, until the array ends.

    The array is cancelled if the caller stops early, as on Ctrl-C.
    """
    assert setup.store and setup.how.slurm is not None
    store, options = setup.store, {**_DEFAULTS, **setup.how.slurm}
    waiting = {job.key: (job, _written_at(store, job)) for job in jobs}
    array_id = _submit(list(waiting.values()), setup, logs, options)
    # Select by name too, since another of several clusters may have a job of the same number.
    where = [f"--name={options['job-name']}"]
    where += [f"--clusters={options[name]}" for name in ("clusters", "cluster") if name in options]
    queued = True
    try:
        while queued:
            time.sleep(_POLL_SECONDS)
            queued = _is_queued(array_id, where)
            for job, before in list(waiting.values()):
                is_new = _written_at(store, job) != before
                if is_new and (record := store.read(job.case.suite, job.method, job.case.key)):
                    del waiting[job.key]
                    yield record
    finally:
        if queued:
            subprocess.run(["scancel", *where, array_id], check=False)


def _submit(
    jobs: list[tuple[Job, int | None]], setup: WorkerSetup, logs: Path, options: Mapping[str, str]
) -> str:
    """Submit the array, and return its Slurm job ID. Each job comes with its `_written_at`."""
    import submitit

    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH.")
    sbatch = dict(options)
    tasks, parallel = sbatch.pop("tasks"), sbatch.pop("parallel")
    if not all(size.isdecimal() and int(size) > 0 for size in (tasks, parallel)):
        raise InputError("--slurm: tasks and parallel must be positive whole numbers.")
    if "cpus-per-gpu" not in sbatch:
        sbatch.setdefault("cpus-per-task", str(setup.how.threads))
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(
        array_parallelism=int(parallel),
        signal_delay_s=1,
        time=_minutes(sbatch["time"]),  # submitit needs it to tell a pre-emption from a time-out.
        # Spell the keys as submitit does, or it would write its own line too, which might win.
        additional_parameters={key.replace("-", "_"): x or True for key, x in sbatch.items()},
    )
    # Sort by method before dealing the jobs out, so that the slow methods are spread evenly. The
    # jobs of one fresh process stay together, and in their order.
    hands = defaultdict(list)
    for pair in jobs if jobs[0][0].stored else sorted(jobs, key=lambda pair: pair[0].method.key):
        hands[pair[0].group if pair[0].stored else pair[0].key].append(pair)
    dealt, count = list(hands.values()), min(int(tasks), len(hands))
    shares = [pickle.dumps(list(chain(*dealt[index::count]))) for index in range(count)]
    hidden = {x: os.environ.pop(x) for x in list(os.environ) if _OF_ALLOCATION.fullmatch(x)}
    try:
        with executor.batch():
            array = [executor.submit(_run_share, setup, share) for share in shares]
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {error}") from error
    finally:
        os.environ.update(hidden)
    array_id = array[0].job_id.partition("_")[0]
    log.info("Submitted Slurm job %s with %d tasks. Its logs are in '%s'.", array_id, count, logs)
    return array_id


def _run_share(setup: WorkerSetup, share: bytes) -> None:
    """Do one task's jobs on a node. They run in a worker, so that a crash costs only one case."""
    # submitit ignores SIGTERM, so a cancelled task would go on until Slurm kills it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Registry(setup.plugin_files)  # Load the plugins first, since the jobs may hold their classes.
    # Leave out the jobs that are done, since Slurm may start a task again after a pre-emption.
    jobs = [job for job, before in pickle.loads(share) if _written_at(setup.store, job) == before]
    with Pool(setup) as pool:
        for record in pool.run(jobs, [setup.how.device]):
            assert record and setup.store
            if jobs[0].stored:  # Workers do not store a recheck's records.
                setup.store.write(record)
            print(record.method, record.case, record.status, flush=True)


def _is_queued(array_id: str, where: Sequence[str]) -> bool:
    """Return whether any task of the array is waiting or running.

    This asks squeue, since sacct needs accounting, which a cluster may lack.
    """
    command = ["squeue", "--noheader", "--format=%i", f"--jobs={array_id}", *where]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:  # A busy controller is no sign that the array has ended.
        return "Invalid job id" not in answer.stderr
    return any(line.strip().startswith(array_id) for line in answer.stdout.splitlines())


def _written_at(store: Store | None, job: Job) -> int | None:
    """Return when the job's record was last written, in ns, or None if there is no record.

    The time is the file system's, so every node sees the same.
    """
    assert store is not None
    file = store.record_file(job.case.suite, job.method.stem, job.case.key)
    return file.stat().st_mtime_ns if file.exists() else None


def _minutes(limit: str) -> int:
    """Convert a time limit of Slurm to minutes: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.

    To Slurm, 0 or a word means that there is no limit.
    """
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        return _UNLIMITED_MINUTES
    days, parts = int(found[1] or 0), list(map(int, found[2].split(":")))
    hours, minutes, seconds, *_ = [*parts, 0, 0] if found[1] or len(parts) == 3 else [0, *parts, 0]
    return (days * 24 + hours) * 60 + minutes + math.ceil(seconds / 60) or _UNLIMITED_MINUTES


def parse_options(text: str) -> dict[str, str]:
    """Parse the text of `--slurm`, such as "partition=a,b,exclusive,time=60".

    A word without "=" continues the previous option's list of values, as "b" does here. But if it
    is one of sbatch's flags or starts with two dashes, it is a flag, and gets an empty value.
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

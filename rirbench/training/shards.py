"""Making training data in parallel, in pieces that outlive an interruption."""

import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

import numpy as np
from pebble import ProcessPool

from ..core.progress import Progress, no_progress
from ..formats.atomic import replacing
from ..hashing import digest
from ..running.pool import worker_environment
from ..running.worker import die_with_parent

Maker = Callable[..., Mapping[str, np.ndarray]]


def _write_shard(file: Path, make: Maker, arguments: Sequence[Any]) -> None:
    arrays = make(*arguments)
    with replacing(file) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def make_shards(
    make: Maker,
    calls: Sequence[Sequence[Any]],
    folder: Path,
    jobs: int,
    progress: Progress = no_progress,
) -> list[Path]:
    """One NPZ file of `make(*arguments)` for each call. Those that exist are not made again."""
    names = [[part.name if isinstance(part, Path) else part for part in call] for call in calls]
    files = [folder / f"{make.__name__}-{digest(name)[:16]}.npz" for name in names]
    context = multiprocessing.get_context("spawn")
    pool = ProcessPool(jobs, initializer=die_with_parent, context=context)
    with worker_environment(1):
        try:
            futures = [
                pool.schedule(_write_shard, [file, make, call])
                for file, call in zip(files, calls, strict=True)
                if not file.exists()
            ]
            for done, future in enumerate(as_completed(futures), len(files) - len(futures) + 1):
                future.result()
                progress(done / len(files))
        finally:
            pool.stop()
            pool.join()
    return files


def load_shards(files: Sequence[Path]) -> dict[str, np.ndarray]:
    """Each array of the shards, joined along its first axis."""
    shards = []
    for file in files:
        with np.load(file) as shard:
            shards.append(dict(shard))
    return {name: np.concatenate([shard.pop(name) for shard in shards]) for name in list(shards[0])}

"""Changing a published folder all at once, and by one process at a time."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK, _DRAFT, _READY = ".rirbench-lock", ".rirbench-draft", ".rirbench-ready"


@contextmanager
def transaction(folder: Path) -> Iterator[Path]:
    """Yield an empty draft, whose files and folders replace their namesakes if the block succeeds.

    One rename commits it. If the moves that follow are cut short, `recover` ends them.
    """
    with _locked(folder):
        _move_into_place(folder)
        shutil.rmtree(draft := folder / _DRAFT, ignore_errors=True)
        try:
            draft.mkdir()
            yield draft
            draft.rename(folder / _READY)
            _move_into_place(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def recover(folder: Path) -> None:
    if (folder / _READY).exists():
        with transaction(folder):
            pass


def _move_into_place(folder: Path) -> None:
    if not (ready := folder / _READY).exists():
        return
    for new in list(ready.glob("[!.]*")):
        if new.is_dir() and (folder / new.name).exists():
            (folder / new.name).rename(ready / f".{new.name}")
        new.replace(folder / new.name)
    shutil.rmtree(ready)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock's file is removed, to stay out of commits. One that waited for it tries again."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _LOCK
    while True:
        with path.open("a") as awaited, FileLock(path):
            if os.fstat(awaited.fileno()).st_nlink:
                try:
                    yield
                    return
                finally:
                    with suppress(OSError):  # Windows removes no file that is open.
                        path.unlink()

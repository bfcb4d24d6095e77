"""Keeping a command's outputs off its inputs."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from . import folders, meshrir


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input under any name, or a file of an input's folder."""
    read = {_identity(file): path for path in inputs if path for file in _existing(path)}
    for output in filter(None, outputs):
        for file in _existing(output):
            if (source := read.get(_identity(file))) is not None:
                part = f"{file.name}, a part of " if source.is_dir() and file.is_file() else ""
                raise InputError(
                    f"The output '{output}' would replace {part}the input '{source}'. "
                    "Give it another name."
                )


def array_files(folder: Path) -> list[Path]:
    """The files of a folder that hold its array. Pictures and notes are not among them."""
    return [*folders.audio_files(folder), *meshrir.members(folder)]


def _existing(path: Path) -> list[Path]:
    paths = [path, *array_files(path)] if path.is_dir() else [path]
    return list(filter(Path.exists, paths))


def _identity(path: Path) -> tuple[int, int]:
    """The same through links, and through another case where the file system ignores it."""
    status = path.stat()
    return status.st_dev, status.st_ino

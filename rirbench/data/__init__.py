"""The measured data and speech: downloaded on first use, and always checked by hash."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from ..errors import InputError, unknown
from ..hashing import content_hash

PREFIX = "rirbench:"


@dataclass(frozen=True)
class Download:
    name: str
    size: int
    sha256: str
    licence: str
    url: str


def shipped_folder(package: str) -> Path:
    """Where a package of data files lies. `importlib.resources` fails on an editable one."""
    return next(Path(entry) for entry in import_module(package).__path__ if Path(entry).is_dir())


def shipped_table(name: str) -> list[dict[str, str]]:
    with (shipped_folder("rirbench_suites") / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def downloads() -> dict[str, Download]:
    return {
        row["path"]: Download(
            row["path"], int(row["bytes"]), row["sha256"], row["licence"], row["url"]
        )
        for row in shipped_table("files.csv")
    }


def data_folder() -> Path:
    if given := os.environ.get("RIRBENCH_DATA"):
        return Path(given).expanduser()
    import pooch

    return Path(pooch.os_cache("rirbench"))


def _download_for(reference: str) -> Download:
    name = reference.removeprefix(PREFIX)
    if name not in downloads():
        raise unknown("data file", name, downloads())
    return downloads()[name]


def fetch(reference: str) -> Path:
    """The local path of an `InputFile`. A folder given by RIRBENCH_DATA is never written to."""
    if not reference.startswith(PREFIX):
        if not Path(reference).exists():
            raise InputError(f"There is no file '{reference}'.")
        return Path(reference)
    download = _download_for(reference)
    path = data_folder() / download.name
    if path.is_file() and content_hash(path) == download.sha256:
        return path
    if os.environ.get("RIRBENCH_DATA"):
        fault = "is corrupt: its SHA-256 is wrong" if path.exists() else "is missing"
        raise InputError(
            f"The data file '{path}' {fault}. Get it from {download.url}, "
            "or unset RIRBENCH_DATA to have it downloaded."
        )
    import pooch

    try:
        pooch.retrieve(download.url, download.sha256, fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {download.name}: {error}\n"
            f"Put a copy at '{path}', or set RIRBENCH_DATA to a folder that holds it."
        ) from error
    return path


def input_hash(reference: str) -> str:
    """The content hash of an `InputFile`, without downloading it."""
    if reference.startswith(PREFIX):
        return _download_for(reference).sha256
    return content_hash(fetch(reference))

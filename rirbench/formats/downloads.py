"""The table `downloads` of a suite's file, and the references to its files.

The measured data, the speech and an HRTF: downloaded on first use, and checked by hash.
"""

import csv
import hashlib
import logging
import os
import shutil
import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, NonNegativeInt, StringConstraints

from ..errors import InputError, unknown
from ..hashing import content_hash, digest

PREFIX = "rirbench:"
KEMAR = f"{PREFIX}hrtf/mit_kemar_normal_pinna.sofa"

_RETRIES = 3

log = logging.getLogger(__name__)

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w .+()=,-]*$")]
"""Of a data set or a file, which becomes one step of a path in the cache."""

Url = Annotated[str, StringConstraints(pattern=r"^https?://")]
Hash = Annotated[
    str, StringConstraints(pattern=r"^(?i:[0-9a-f]{64}|md5:[0-9a-f]{32})$", to_lower=True)
]


class File(BaseModel, extra="forbid"):
    hash: Hash
    bytes: NonNegativeInt = 0


class DataSet(BaseModel, extra="forbid"):
    """`url` is the address of the folder that holds the `files`.

    Those `on_request` are too large to download unasked.
    """

    url: Url
    licence: str = ""
    on_request: bool = False
    files: dict[Name, File]


@dataclass(frozen=True)
class Download:
    """`name` is "data set/file". `hash` is a SHA-256, or "md5:" and an MD5."""

    name: str
    size: int
    hash: str
    licence: str
    url: str
    on_request: bool = False

    @property
    def data_set(self) -> str:
        return self.name.partition("/")[0]


class Downloadable(str):
    """A reference that takes its `download` along to other processes, and an archive's `member`."""

    download: Download
    member: str


def downloads_of(data_sets: Mapping[str, DataSet]) -> dict[str, Download]:
    found = {}
    for folder, data in data_sets.items():
        for file_name, file in data.files.items():
            name, url = f"{folder}/{file_name}", f"{data.url.rstrip('/')}/{file_name}"
            found[name] = Download(name, file.bytes, file.hash, data.licence, url, data.on_request)
    return found


@cache
def downloads() -> dict[str, Download]:
    """Those that the standard suites declare, which any suite may name, and the HRTF."""
    files = sorted(shipped_folder("rirbench_suites").glob("*.toml"))
    files.append(Path(__file__).with_name("hrtf.toml"))
    suites = [tomllib.loads(file.read_text(encoding="utf-8")) for file in files]
    tables = {name: table for suite in suites for name, table in suite.get("downloads", {}).items()}
    return downloads_of({name: DataSet(**table) for name, table in tables.items()})


def find(reference: str, downloads: Mapping[str, Download]) -> Downloadable | None:
    """What "rirbench:data set/file" or "rirbench:data set/archive/member" names, if anything."""
    steps = reference.removeprefix(PREFIX).replace("\\", "/").split("/")
    if ".." in steps or "" in steps[:-1]:
        raise InputError(f"'{reference}' is no plain path within a data set.")
    if download := downloads.get("/".join(steps[:2])):
        found = Downloadable(reference)
        found.download, found.member = download, "/".join(steps[2:])
        return found
    return None


def _download_for(reference: str) -> Downloadable:
    if isinstance(reference, Downloadable):
        return reference
    if found := find(reference, downloads()):
        return found
    raise unknown("data file", reference.removeprefix(PREFIX), downloads())


def fetch(reference: str) -> Path:
    """The local path of an `InputFile`. A folder given by RIRBENCH_DATA is never written to."""
    if not reference.startswith(PREFIX):
        if not Path(reference).exists():
            raise InputError(f"There is no file '{reference}'.")
        return Path(reference)
    found = _download_for(reference)
    if not found.member:
        return fetch_file(found.download)
    if not (path := _unpacked(found.download) / found.member).exists():
        raise InputError(f"The archive {found.download.name} holds no '{found.member}'.")
    return path


def input_hash(reference: str) -> str:
    """The content hash of an `InputFile`, without downloading it."""
    if not reference.startswith(PREFIX):
        return content_hash(fetch(reference))
    found = _download_for(reference)
    return digest(found.download.hash, found.member) if found.member else found.download.hash


def fetch_file(download: Download, *, is_requested: bool = False) -> Path:
    path = data_folder() / download.name
    if path.is_file():
        algorithm, _, value = download.hash.rpartition(":")
        with path.open("rb") as file:
            if hashlib.file_digest(file, algorithm or "sha256").hexdigest() == value:
                return path
    if os.environ.get("RIRBENCH_DATA"):
        fault = "is corrupt: its hash is wrong" if path.exists() else "is missing"
        raise InputError(
            f"The data file '{path}' {fault}. Get it from {download.url}, "
            "or unset RIRBENCH_DATA, and rirbench can download it."
        )
    if download.on_request:
        size = f"about {download.size / 1e9:.2g} GB" if download.size else "large"
        if not is_requested:
            name = download.data_set if download.name in downloads() else "SUITE.toml"
            raise InputError(
                f"{download.name} is {size}, so it is downloaded only on request: "
                f"run `rirbench data fetch {name}`."
            )
        log.warning("%s is %s. Downloading it to '%s'.", download.name, size, path.parent)
    import pooch

    registry, urls = {path.name: download.hash}, {path.name: download.url}
    try:
        pooch.Pooch(path.parent, "", registry, urls, retry_if_failed=_RETRIES).fetch(path.name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {download.name}: {error}\n"
            f"Put a copy at '{path}', or set RIRBENCH_DATA to a folder that holds it."
        ) from error
    return path


def _unpacked(download: Download) -> Path:
    """The archive's content, in a folder of the cache that appears whole or not at all."""
    folder = _cache_folder() / "unpacked" / digest(download.hash)
    if not folder.exists():
        archive = fetch_file(download)
        log.info("Unpacking %s into '%s'.", download.name, folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            try:  # No member may lie outside the folder. A ZIP's are skipped without a filter.
                shutil.unpack_archive(
                    archive, draft, filter=None if archive.suffix == ".zip" else "data"
                )
                draft.rename(folder)
            except Exception as error:
                if not folder.exists():  # Another process may have been quicker.
                    raise InputError(f"Could not unpack '{archive}': {error}") from error
    return folder


def data_folder() -> Path:
    given = os.environ.get("RIRBENCH_DATA")
    return Path(given).expanduser() if given else _cache_folder()


def _cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("rirbench"))


def shipped_folder(package: str) -> Path:
    """Where a package of data files lies. `importlib.resources` fails on an editable one."""
    return next(Path(entry) for entry in import_module(package).__path__ if Path(entry).is_dir())


def shipped_table(name: str) -> list[dict[str, str]]:
    with (shipped_folder("rirbench_suites") / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))

"""The data files that rirbench downloads on first use, and checks by their hashes.

A suite's file declares them in its table `downloads`, as `hrtf.toml` does for the default HRTF. A
reference names one as "rirbench:data set/file", or as "rirbench:data set/archive/member". `fetch`
turns such a reference into a local path.
"""

import csv
import hashlib
import json
import logging
import os
import shutil
import tarfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import BaseModel, NonNegativeInt, StringConstraints

from ..errors import InputError, unknown
from ..hashing import content_hash, digest
from .atomic import write_text

PREFIX = "rirbench:"
KEMAR = f"{PREFIX}hrtf/mit_kemar_normal_pinna.sofa"
"""The reference to the default HRTF."""

_RETRIES = 3

log = logging.getLogger(__name__)

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w .+()=,-]*$")]
"""The name of a data set or a file, which becomes one step of a path in the cache."""

Url = Annotated[str, StringConstraints(pattern=r"^https?://")]
Hash = Annotated[
    str, StringConstraints(pattern=r"^(?i:[0-9a-f]{64}|md5:[0-9a-f]{32})$", to_lower=True)
]


class File(BaseModel, extra="forbid"):
    """One file of a data set as a suite declares it, with its hash and its size in bytes."""

    hash: Hash
    bytes: NonNegativeInt = 0


class DataSet(BaseModel, extra="forbid"):
    """One data set as a suite declares it.

    `url` is the address of the folder that holds the `files`. A data set that is `on_request` is
    too large to download unless the user asks for it.
    """

    url: Url
    licence: str = ""
    on_request: bool = False
    files: dict[Name, File]


@dataclass(frozen=True)
class Download:
    """One file to download.

    `name` is "data set/file", and `size` is in bytes. `hash` is a SHA-256, or "md5:" and an MD5.
    """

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
    """A reference that carries its `download`, so that other processes can fetch it too.

    `member` is the path within an archive, or "" if the reference names the file itself.
    """

    download: Download
    member: str


def downloads_of(data_sets: Mapping[str, DataSet]) -> dict[str, Download]:
    """Return the files of these data sets by their names, which are "data set/file"."""
    found = {}
    for folder, data in data_sets.items():
        for file_name, file in data.files.items():
            name, url = f"{folder}/{file_name}", f"{data.url.rstrip('/')}/{file_name}"
            found[name] = Download(name, file.bytes, file.hash, data.licence, url, data.on_request)
    return found


@cache
def downloads() -> dict[str, Download]:
    """Return the downloads that any suite may name: those of the standard suites, and the HRTF."""
    files = sorted(shipped_folder("rirbench_suites").glob("*.toml"))
    files.append(Path(__file__).with_name("hrtf.toml"))
    suites = [tomllib.loads(file.read_text(encoding="utf-8")) for file in files]
    tables = {name: table for suite in suites for name, table in suite.get("downloads", {}).items()}
    return downloads_of({name: DataSet(**table) for name, table in tables.items()})


def find(reference: str, downloads: Mapping[str, Download]) -> Downloadable | None:
    """Look a reference up among the `downloads`, and return None if it names none of them."""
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
    """Return the local path of an `InputFile`, downloading and unpacking it if need be."""
    if not reference.startswith(PREFIX):
        if not Path(reference).exists():
            raise InputError(f"There is no file '{reference}'.")
        return Path(reference)
    found = _download_for(reference)
    if not found.member:
        return fetch_file(found.download)
    if not (path := _unpacked(found.download, found.member)).exists():
        raise InputError(f"The archive {found.download.name} holds no '{found.member}'.")
    return path


def input_hash(reference: str) -> str:
    """Return the content hash of an `InputFile`, without downloading it."""
    if not reference.startswith(PREFIX):
        return content_hash(fetch(reference))
    found = _download_for(reference)
    return digest(found.download.hash, found.member) if found.member else found.download.hash


def fetch_file(download: Download, *, is_requested: bool = False) -> Path:
    """Return the path of a copy whose hash is right, downloading one if there is none.

    A folder given by RIRBENCH_DATA is never written to. A file that is downloaded only on request
    needs `is_requested`.
    """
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
    # Some servers call a .gz file an encoding of its content. Its hash is of the file itself.
    as_it_is = pooch.HTTPDownloader(
        headers={"Accept-Encoding": "identity"},
        hooks={"response": lambda answer, **_: answer.raw.headers.discard("Content-Encoding")},
    )
    try:
        source = pooch.Pooch(path.parent, "", registry, urls, retry_if_failed=_RETRIES)
        source.fetch(path.name, downloader=as_it_is)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {download.name}: {error}\n"
            f"Put a copy at '{path}', or set RIRBENCH_DATA to a folder that holds it."
        ) from error
    return path


def _unpacked(download: Download, member: str) -> Path:
    """Return the path of an archive's member in the cache.

    The archive is unpacked again unless the member's files are just as they were unpacked.
    """
    folder = cache_folder() / "unpacked" / digest(download.hash)
    listing = folder.with_suffix(".json")

    def is_intact() -> bool:
        if not (listing.exists() and folder.exists()):
            return False
        listed = _read_listing(listing, listing.stat().st_mtime_ns)
        within = f"{member.rstrip('/')}/"
        names = [member] if member in listed else [x for x in listed if x.startswith(within)]
        return _listing(folder, member) == {name: listed[name] for name in names}

    if not is_intact():
        from filelock import FileLock

        archive = fetch_file(download)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not is_intact():  # Another process may have been quicker.
                log.info("Unpacking %s into '%s'.", download.name, folder)
                listing.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                _unpack(archive, folder)
                write_text(listing, json.dumps(_listing(folder, "")))
    return folder / member


def _unpack(archive: Path, folder: Path) -> None:
    """Unpack a ZIP or a tar file, whatever its name, but no member that lies outside the folder."""
    try:
        if tarfile.is_tarfile(archive):
            shutil.unpack_archive(archive, folder, "tar", filter="data")
        else:
            shutil.unpack_archive(archive, folder, "zip")
    except Exception as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"Could not unpack '{archive}': {error}") from error


def _listing(folder: Path, member: str) -> dict[str, list[int]]:
    """Return the size and the time of each file of a member, by its path within the folder."""
    files = [path for path in [folder / member, *(folder / member).rglob("*")] if path.is_file()]
    stamps = {file.relative_to(folder).as_posix(): file.stat() for file in files}
    return {name: [stamp.st_size, stamp.st_mtime_ns] for name, stamp in stamps.items()}


@lru_cache
def _read_listing(file: Path, modified: int) -> dict[str, list[int]]:
    """Read a stored listing. The time is only a part of the cache's key."""
    return json.loads(file.read_bytes())


def data_folder() -> Path:
    """Return the folder of the data files, which is RIRBENCH_DATA or else the user's cache."""
    given = os.environ.get("RIRBENCH_DATA")
    return Path(given).expanduser() if given else cache_folder()


def cache_folder() -> Path:
    """Return the user's folder for whatever rirbench can make or download again."""
    return platformdirs.user_cache_path("rirbench")


def shipped_folder(package: str) -> Path:
    """Return the folder of a package of data files.

    `importlib.resources` would fail on a package that is installed as editable.
    """
    return next(Path(entry) for entry in import_module(package).__path__ if Path(entry).is_dir())


def shipped_table(name: str) -> list[dict[str, str]]:
    """Return the rows of a CSV file that ships with the standard suites."""
    with (shipped_folder("rirbench_suites") / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))

"""The table `downloads` of a suite's file, and the references to its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, NonNegativeInt, StringConstraints

from ..errors import InputError

PREFIX = "rirbench:"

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
    found = [
        Download(
            f"{name}/{file}",
            x.bytes,
            x.hash,
            data.licence,
            f"{data.url.rstrip('/')}/{file}",
            data.on_request,
        )
        for name, data in data_sets.items()
        for file, x in data.files.items()
    ]
    return {download.name: download for download in found}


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

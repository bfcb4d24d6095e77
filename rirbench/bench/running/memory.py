"""Finding a memory that a method keeps on disk, which a fresh process shares and so cannot show."""

import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from ...core.fingerprint import Stamp, file_stamp
from ...core.labels import name_of
from ...formats.atomic import write_text
from ...formats.downloads import cache_folder
from ..results.records import MethodEntry

_COMPILERS = (
    *("numba", "triton", "jax", "cupy", "Cython", "pyximport", "cffi", "pytensor", "pykeops"),
    *("torch._inductor", "torch._dynamo", "torch.utils.cpp_extension", "matplotlib.font_manager"),
)
"""The packages whose files are caches of compiled code or of fonts, and hold nothing of a case."""


class Rewrites:
    """Watches a method for a file that it reads with earlier content, and rewrites as it solves.

    That leaves out a log, which is never read, a scratch file, which is written before it is read,
    and a cache whose files are written once.
    """

    def __init__(self) -> None:
        self.since, self._is_solving = 0, False
        self._read: dict[Path, object] = {}  # Each file with its stamps as this case found it.
        self._two_way: set[Path] = set()  # Databases, and files opened to read and write at once.
        self._read_now: set[Path] = set()
        self._written_now: set[Path] = set()
        self._replaced_now: set[Path] = set()
        self._changes = Counter[Path]()

    def begin_case(self) -> None:
        self._is_solving = True
        self._read = {path: _stamps(path) for path in self._read if path.exists()}
        self._read_now, self._written_now, self._replaced_now = set(), set(), set()

    def end_case(self) -> Path | None:
        """Return a file that has served as a memory in this case, if any has."""
        self._is_solving = False
        for path, before in self._read.items():
            has_changed = _stamps(path) != before
            # Python does not see compiled code write, as in `torch.save`. But a file that changes
            # under the method's hands time and again is not being edited by its user.
            self._changes[path] += has_changed and path in self._read_now
            is_seen = path in self._written_now or (has_changed and path in self._two_way)
            if (is_seen or (has_changed and self._changes[path] > 1)) and path.exists():
                return path
        return None

    def observe(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect":
            name = os.fsdecode(arguments[0])
            path = Path(unquote(urlsplit(name).path) if name.startswith("file:") else name)
            self._two_way.add(path := path.absolute())
            if not self._is_solving:  # The connection may outlast the setup that creates the file.
                self._read[path] = None
            self._note_read(path)
        elif event == "os.rename":
            self._note_write(Path(os.fsdecode(arguments[1])).absolute(), replaces=True)
        elif event == "open":
            path, flags = Path(os.fsdecode(arguments[0])).absolute(), arguments[2]
            if flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND) or not path.exists():
                if flags & (os.O_WRONLY | os.O_RDWR):
                    self._note_write(path, replaces=bool(flags & os.O_TRUNC) or not path.exists())
            else:
                self._two_way |= {path} if flags & os.O_RDWR else set()
                self._note_read(path)

    def _note_write(self, path: Path, *, replaces: bool) -> None:
        self._written_now.add(path)
        if replaces:
            self._replaced_now.add(path)

    def _note_read(self, path: Path) -> None:
        stamp = file_stamp(path)
        if not (stamp and stamp.size and path.is_file()) or path in self._replaced_now:
            return
        is_output = stamp.modified > self.since and path not in self._written_now
        if not (is_output or "__pycache__" in path.parts or _is_by_compiler()):
            self._read.setdefault(path, _stamps(path))
            self._read_now.add(path)


def _stamps(path: Path) -> list[Stamp]:
    """Return the stamps of a file and of its journal, which takes an SQLite database's changes."""
    stamps = map(file_stamp, [path, Path(f"{path}-wal")])
    return [stamp for stamp in stamps if stamp and stamp.size]


def _is_by_compiler() -> bool:
    """Return whether the nearest caller outside Python and rirbench is one of the `_COMPILERS`."""
    frame: FrameType | None = sys._getframe()
    while frame:
        module = frame.f_globals.get("__name__") or ""
        if module.partition(".")[0] not in {"rirbench", *sys.stdlib_module_names}:
            return f"{module}.".startswith(tuple(f"{name}." for name in _COMPILERS))
        frame = frame.f_back
    return False


def note_file(entry: MethodEntry) -> Path:
    """Return where it is noted that this method keeps a memory in a place that Python cannot see.

    Such a memory shows only while it fills. Once it is full, a run into another folder would pass.
    """
    return cache_folder() / "memories" / f"{name_of(entry.label)}-{entry.fingerprint}.txt"


def write_note(entry: MethodEntry, detail: str) -> None:
    if entry.tracked:
        with suppress(OSError):
            write_text(note_file(entry), f"{entry.label}: {detail}\n")

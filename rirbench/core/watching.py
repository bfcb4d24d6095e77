"""What this process really loaded: its modules as they ran, and the files that methods read.

One audit hook sees both. What C or Rust code opens raises no event.
"""

import os
import sys
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from types import FrameType
from typing import Any

from ..hashing import content_hash, digest
from .imports import code_hash, is_installed

ABSENT = "absent"

_HARNESS = f"{Path(__file__).parents[1]}{os.sep}"
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


@dataclass
class Reads:
    """The hash of each file when it was read. A folder that was listed ends in a slash.

    Files under `home` count even where that is an installed package.
    """

    home: Path | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)

    def note(self, name: str) -> None:
        self.hashes[name] = file_hash(name)

    def is_scratch(self, name: str) -> bool:
        """What a method writes is its output, not its input."""
        return Path(name).absolute() in self.written


_sources: dict[str, bytes | None] = {}
"""Each module's text when it ran, or None if that is not known."""

_read_by_module: dict[str, dict[str, str]] = {}
"""A module may keep what it once read, for any method that uses it."""

_active: list[Reads | None] = [None]


def file_hash(name: str) -> str:
    """Of a file's content, a folder's files, or the names in a folder that ends in a slash."""
    path = Path(name)
    with paused(), suppress(OSError):
        if name.endswith("/"):
            names = sorted(entry.name for entry in path.iterdir())
            return digest([name for name in names if not name.startswith((".", "__pycache__"))])
        if path.is_dir():
            files = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
            return digest([(file.name, file_hash(str(file))) for file in files])
        if path.is_file():
            stat = path.stat()
            return _hash_of(path.absolute(), stat.st_ino, stat.st_size, stat.st_ctime_ns)
    return ABSENT


@lru_cache(maxsize=4096)
def _hash_of(path: Path, *stamp: int) -> str:
    return code_hash(path.read_bytes()) if path.suffix == ".py" else content_hash(path)


def loaded_hash(module: str, path: Path) -> str | None:
    """The hash of a module as this process runs it: None if not imported, and "" if unknown."""
    if module not in sys.modules or str(path) not in _sources:
        return None
    source = _sources[str(path)]
    return "" if source is None else code_hash(source)


def read_by(modules: Container[str]) -> dict[str, str]:
    """What the modules in those files have read so far."""
    return {
        name: value
        for module, hashes in _read_by_module.items()
        if module in modules
        for name, value in hashes.items()
    }


def forget(name: str) -> None:
    """A file that is known to serve one variant alone."""
    for hashes in _read_by_module.values():
        hashes.pop(name, None)


@contextmanager
def watched(reads: Reads | None) -> Iterator[None]:
    install()
    _active.append(reads)
    try:
        yield
    finally:
        _active.pop()


def paused() -> Any:
    return watched(None)


def current() -> Reads | None:
    return _active[-1]


@cache
def install() -> None:
    """Start watching. Python offers no way to stop."""
    import psutil

    started = psutil.Process().create_time()
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not is_installed(Path(file)):
            with suppress(OSError):
                is_sure = file.startswith(_HARNESS) or Path(file).stat().st_mtime < started
                _sources[file] = Path(file).read_bytes() if is_sure else None
    sys.addaudithook(_hook)


_EVENTS = {"open", "exec", "os.listdir", "os.scandir", "os.rename"}
_is_busy = False


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    global _is_busy
    if event not in _EVENTS or _is_busy:
        return
    _is_busy = True
    try:
        with suppress(OSError, TypeError, ValueError):  # As for a descriptor in place of a path.
            _observe(event, arguments, sys._getframe(1))
    finally:
        _is_busy = False


def _observe(event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
    reads = current()
    if event == "exec":
        name = getattr(arguments[0], "co_filename", "")
        if not name.endswith(".py") or is_installed(Path(name)):
            return
        _sources[name] = Path(name).read_bytes()
        _read_by_module.pop(name, None)
    elif "importlib._bootstrap" in frame.f_code.co_filename:
        return
    elif event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
        if reads:
            path = Path(os.fsdecode(arguments[event == "os.rename"])).absolute()
            reads.written |= {path, path.parent}
        return
    elif event == "open":
        name = os.fsdecode(arguments[0])
        if name.endswith((".py", ".pyc")) or Path(name).is_dir():  # Tracebacks read source files.
            return
    elif "importlib" in frame.f_code.co_filename:
        return
    else:
        name = f"{Path(os.fsdecode(arguments[0] or '.'))}/"
    if _is_users(Path(name).absolute(), reads.home if reads else None):
        _attribute(name, frame, reads)


def _is_users(path: Path, home: Path | None) -> bool:
    if home and path.is_relative_to(home):
        return True
    name = f"{path}/"
    is_metadata = ".egg-info/" in name or ".dist-info/" in name
    return not (name.startswith((*_SYSTEM, _HARNESS)) or is_installed(path / "x") or is_metadata)


def _attribute(name: str, frame: FrameType | None, reads: Reads | None) -> None:
    """To the method at work, and to the modules that were running, or being imported."""
    modules, is_importing = set(), False
    while frame and not frame.f_code.co_filename.startswith(f"{_HARNESS}core"):
        file = frame.f_code.co_filename
        if file in _sources and not file.startswith(_HARNESS):
            modules.add(file)
            is_top = frame.f_code.co_name == "<module>"
            is_importing |= is_top and frame.f_globals.get("__name__") != "__main__"
        frame = frame.f_back
    if reads or is_importing:
        value = file_hash(name)
        if reads:
            reads.hashes[name] = value
        for module in modules:
            _read_by_module.setdefault(module, {})[name] = value

"""Finding the files that a method reads without having declared them, such as its weights.

Python raises an audit event whenever it opens a file or lists a folder, and this module listens to
those. It cannot see what C code or another process opens. Only the recheck notices such files.
"""

import os
import sys
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from .fingerprint import file_hash, file_stamp
from .imports import RIRBENCH_FOLDER, is_installed
from .options import SUPPLIED, Variant, keyword_parameters

_HOME = "<plugin>/"
"""What stands for the plugin's folder in a stored file name, so that the plugin may be moved."""

_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")
_IGNORED_FOLDERS = (*_SYSTEM_FOLDERS, f"{RIRBENCH_FOLDER}{os.sep}")
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC

_NAME_LIMIT = 256
"""The length in characters from which an option's text is not tried as a file name."""


def home_of(variant: Variant) -> Path | None:
    """Return the folder of the plugin's file or package, or None if it has no folder of its own."""
    package = sys.modules.get(variant.module.partition(".")[0])
    file = getattr(package, "__file__", None)
    is_lone_library = file and not hasattr(package, "__path__") and is_installed(Path(file))
    return Path(file).parent if file and not is_lone_library else None


def hashes_now(home: Path | None, names: Iterable[str]) -> dict[str, str]:
    """Hash the files, as they are now, whose names `OpenedFiles.hashes` once gave."""
    return {name: file_hash(name.replace(_HOME, f"{home}/", 1)) for name in sorted(names)}


def named_files(variant: Variant) -> set[str]:
    """Return the files that the method's options name, including those left at their default."""
    names = set()
    for name, (_, parameter) in keyword_parameters(variant.method.functions).items():
        value = None if name in SUPPLIED else variant.options.get(name, parameter.default)
        # The working directory and its parents hold far more than a method's inputs.
        is_path = isinstance(value, Path) and not Path.cwd().is_relative_to(value.resolve())
        is_name = isinstance(value, str) and len(value) < _NAME_LIMIT and Path(value).is_file()
        if is_path or is_name:
            names.add(str(Path(str(value))))
    return names


class OpenedFiles:
    """The user's files that any thread of this process has read while it was `watching`.

    A folder that was listed counts too, and its name ends in a slash. The files of the system, of
    rirbench and of installed libraries do not count.
    """

    def __init__(self) -> None:
        self._home: Path | None = None
        self._folder = Path.cwd()
        self._declared: set[Path] = set()
        self._written: set[Path] = set()
        self._stamps: dict[str, object] = {}
        self._hashes: dict[str, str] = {}
        self.since = time.time_ns()

    def declare(self, files: Iterable[Path], home: Path | None) -> None:
        """Leave out these files from now on, because a fingerprint covers them.

        The files in the plugin's folder `home` count even if the plugin is installed.
        """
        self._declared |= {path.absolute() for path in files}
        self._home = home

    def note(self, name: str) -> None:
        """Count a file or a folder as read, if it is one of the user's."""
        path = Path(name).absolute()
        is_at_home = self._home and path.is_relative_to(self._home)
        if not is_at_home and (f"{path}/".startswith(_IGNORED_FOLDERS) or is_installed(path / "x")):
            return
        stamp = file_stamp(path)
        # A file this new was written by the method, perhaps through a program that it started.
        is_output = stamp and stamp.modified > self.since
        if not (is_output or self._declared.intersection([path, *path.parents])):
            # A relative name must hold in the first working directory, which the method may leave.
            holds = Path.cwd() == self._folder or Path(name).is_absolute()
            self._stamps[name if holds else f"{Path.cwd()}/{name}"] = stamp

    def note_output(self, path: Path) -> None:
        self._written |= {path.absolute(), path.absolute().parent}

    def hashes(self, without: Container[str] = ()) -> dict[str, str]:
        """Return each file's hash by its name, or "changed" if it has changed since it was read.

        A file that the method also wrote is an output, not an input, and is left out.
        """
        while self._stamps:
            name, stamp = self._stamps.popitem()
            self._hashes[name] = file_hash(name) if file_stamp(Path(name)) == stamp else "changed"
        home = f"{self._home}/"
        return {
            _HOME + name.removeprefix(home) if name.startswith(home) else name: value
            for name, value in self._hashes.items()
            if name not in without and Path(name).absolute() not in self._written
        }

    def observe(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Take one audit event, in which a file is opened or renamed, or a folder is listed."""
        path = Path(os.fsdecode(arguments[1 if event == "os.rename" else 0] or "."))
        if event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
            self.note_output(path)
        elif event in ("os.listdir", "os.scandir"):
            self.note(f"{path}/")
        elif event == "open" and path.suffix not in (".py", ".pyc") and not path.is_dir():
            self.note(str(path))  # Sources are left out, since tracebacks read them.


class Observer(Protocol):
    """Anything that takes audit events. `since` is the time in ns at which its watch last began."""

    since: int

    def observe(self, event: str, arguments: tuple[Any, ...]) -> None: ...


_EVENTS = {"open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect"}
_observers: list[Observer] = []


@contextmanager
def watching(*observers: Observer | None) -> Iterator[None]:
    """Tell the observers of each file that is opened or renamed, and each folder that is listed."""
    count = len(_observers)
    for observer in filter(None, observers):
        _add_audit_hook()
        observer.since = time.time_ns()
        _observers.append(observer)
    try:
        yield
    finally:
        del _observers[count:]


@cache
def _add_audit_hook() -> None:
    """Start listening to audit events. A hook cannot be removed, so this is done only once."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _observers and event in _EVENTS:
            caller = sys._getframe().f_back
            is_import = caller is None or "importlib" in caller.f_code.co_filename
            if not (is_import or isinstance(arguments[0], int)):
                for observer in _observers:
                    observer.observe(event, arguments)

    sys.addaudithook(hook)

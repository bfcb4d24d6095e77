"""The files that a method opens through Python without having declared them, such as its weights.

What C code or another process opens raises no audit event. The recheck notices those.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from .fingerprint import file_hash, file_stamp
from .imports import is_installed
from .options import Variant

_HOME = "<plugin>/"
_NOT_USERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")
_HARNESS = f"{Path(__file__).parents[1]}{os.sep}"
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


def home_of(variant: Variant) -> Path | None:
    """The folder of the plugin's file or package. Files under it are named relative to it."""
    package = sys.modules.get(variant.module.partition(".")[0])
    file = getattr(package, "__file__", None)
    is_lone_library = file and not hasattr(package, "__path__") and is_installed(Path(file))
    return Path(file).parent if file and not is_lone_library else None


def hashes_now(home: Path | None, names: Iterable[str]) -> dict[str, str]:
    return {name: file_hash(name.replace(_HOME, f"{home}/", 1)) for name in sorted(names)}


class OpenedFiles:
    """The user's files that any thread read while it was `watching`, but for `declared` ones.

    A folder that was listed ends in a slash. Files under `home` count even in an installed package.
    """

    def __init__(self, home: Path | None = None, declared: Iterable[Path] = ()) -> None:
        self._home, self._folder = home, Path.cwd()
        self._declared = {path.absolute() for path in declared}
        self._since = time.time_ns()
        self._written: set[Path] = set()
        self._stamps: dict[str, object] = {}
        self._hashes: dict[str, str] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        _add_audit_hook()
        _watchers.append(self)
        self._since = time.time_ns()
        try:
            yield
        finally:
            _watchers.remove(self)

    def note(self, name: str) -> None:
        path = Path(name).absolute()
        if not (self._home and path.is_relative_to(self._home)) and (
            f"{path}/".startswith((*_NOT_USERS, _HARNESS)) or is_installed(path / "x")
        ):
            return
        stamp = file_stamp(path)
        is_output = stamp and stamp.modified > self._since  # As of a program that it has started.
        if not (is_output or self._declared.intersection([path, *path.parents])):
            is_named_from_start = Path.cwd() == self._folder or Path(name).is_absolute()
            self._stamps[name if is_named_from_start else f"{Path.cwd()}/{name}"] = stamp

    def hashes(self) -> dict[str, str]:
        """Of each file as it was read. What was also written is an output, not an input."""
        while self._stamps:
            name, stamp = self._stamps.popitem()
            self._hashes[name] = file_hash(name) if file_stamp(Path(name)) == stamp else "changed"
        home = f"{self._home}/"
        return {
            _HOME + name.removeprefix(home) if name.startswith(home) else name: value
            for name, value in self._hashes.items()
            if Path(name).absolute() not in self._written
        }

    def observe(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = Path(os.fsdecode(arguments[1 if event == "os.rename" else 0] or "."))
        if event == "os.rename" or (event == "open" and arguments[2] & _WRITING):
            self._written |= {path.absolute(), path.absolute().parent}
        elif event != "open":
            self.note(f"{path}/")
        elif path.suffix not in (".py", ".pyc") and not path.is_dir():  # Tracebacks read sources.
            self.note(str(path))


_watchers: list[OpenedFiles] = []


@cache
def _add_audit_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event in ("open", "os.listdir", "os.scandir", "os.rename"):
            caller = sys._getframe().f_back
            is_import = caller is None or "importlib" in caller.f_code.co_filename
            if not (is_import or isinstance(arguments[0], int)):
                _watchers[-1].observe(event, arguments)

    sys.addaudithook(hook)

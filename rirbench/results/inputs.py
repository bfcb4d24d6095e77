"""The files that a method reads without having declared them, such as its weights."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..core import watching
from ..core.imports import is_installed
from ..core.options import SUPPLIED, Variant, keyword_parameters
from .fingerprint import Sources, declared_files

_HOME = "<plugin>/"


def home_of(variant: Variant) -> Path | None:
    """The folder of the plugin's file or package. Files under it are named relative to it."""
    package = sys.modules.get(variant.module.partition(".")[0])
    file = getattr(package, "__file__", None)
    is_lone_library = file and not hasattr(package, "__path__") and is_installed(Path(file))
    return Path(file).parent if file and not is_lone_library else None


def hashes_now(variant: Variant, names: Iterable[str]) -> dict[str, str]:
    home = f"{home_of(variant)}/"
    return {name: watching.file_hash(name.replace(_HOME, home, 1)) for name in sorted(names)}


class InputWatch:
    """Follows one method, from its import through every case."""

    def __init__(self, variant: Variant, sources: Sources) -> None:
        self.variant, self.reads = variant, watching.Reads(home_of(variant))
        self._code = {str(path) for path, _ in sources.modules.values()}
        self._declared = {path.absolute() for path in declared_files(variant)}
        kept = watching.read_by(self._code)
        self._outdated = {name for name, old in kept.items() if watching.file_hash(name) != old}

    def note_options(self) -> None:
        """An option that names a file counts by that file, also when it is left at its default."""
        parameters = keyword_parameters(self.variant.method.functions)
        for name, (_, parameter) in parameters.items():
            value = self.variant.options.get(name, parameter.default)
            is_file = isinstance(value, str) and len(value) < 256 and Path(value).is_file()
            is_path = isinstance(value, Path) and not Path.cwd().is_relative_to(value.resolve())
            if name not in SUPPLIED and (is_file or is_path):
                self.reads.note(str(value))

    def hashes(self) -> dict[str, str]:
        found = {}
        for name, value in (watching.read_by(self._code) | self.reads.hashes).items():
            path = Path(name).absolute()
            if self._declared.intersection([path, *path.parents]) or self.reads.is_scratch(name):
                watching.forget(name)
            elif str(path) not in self._code and name not in self._unread():
                found[self._portable(name)] = value
        return found

    def doubt(self, hashes: Mapping[str, str]) -> str:
        """Why its results cannot be reused, if so."""
        if unread := self._unread():
            return f"'{min(unread)}' had changed since its process last read it."
        has_data = any(not name.endswith((".py", "/")) for name in hashes)
        if self.variant.method.setup and not (has_data or self._declared):
            return (
                "it has a setup, but no file of it was declared or seen. List what it loads in "
                "Method(files=[...]), or files=[__file__] if it loads nothing."
            )
        return ""

    def _unread(self) -> set[str]:
        """Changed files that a module of this method may still hold as they were."""
        return self._outdated - self.reads.hashes.keys()

    def _portable(self, name: str) -> str:
        home = f"{self.reads.home}/"
        return _HOME + name.removeprefix(home) if name.startswith(home) else name

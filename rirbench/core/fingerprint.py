"""Fingerprints: hashes of the code and the files behind a result."""

import functools
import inspect
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..hashing import content_hash, digest
from .imports import PUBLIC, Imports, code_hash, trace_imports
from .method import Function
from .options import Variant
from .task import Task

ABSENT = "absent"

_TASK_CODE = (*PUBLIC, "tasks", "formats", "hashing")


def file_hash(name: str) -> str:
    """Of a file's content, a folder's files, or the names in a folder that ends in a slash."""
    path = Path(name)
    with suppress(OSError):
        if path.is_dir():
            entries = sorted(e.name for e in path.iterdir() if not e.name.startswith("."))
            if name.endswith("/"):
                return digest([entry for entry in entries if entry != "__pycache__"])
            return digest([(entry, file_hash(str(path / entry))) for entry in entries])
        if path.is_file():
            return _hash_of(path.absolute(), file_stamp(path))
    return ABSENT


class Stamp(NamedTuple):
    """Differs whenever a file has been written. Times are in ns."""

    inode: int
    size: int
    modified: int
    changed: int


def file_stamp(path: Path) -> Stamp | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


@functools.lru_cache(maxsize=4096)
def _hash_of(path: Path, stamp: object) -> str:
    return code_hash(path.read_bytes()) if path.suffix == ".py" else content_hash(path)


@dataclass(frozen=True)
class Sources:
    """Modules by name and files, each with its hash on disk, and whatever else counts."""

    modules: dict[str, tuple[Path, str]] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    facts: Any = None

    @functools.cached_property
    def fingerprint(self) -> str:
        # Without folders, so that a project may move.
        code = sorted((path.name, value) for path, value in self.modules.values())
        return digest(code, list(self.files.values()), self.libraries, self.facts)

    @property
    def own_fingerprint(self) -> str:
        """Of the user's part alone, which no upgrade of rirbench or a library changes."""
        modules = {name: x for name, x in self.modules.items() if not name.startswith("rirbench.")}
        return Sources(modules, self.files, facts=self.facts).fingerprint

    def as_loaded(self) -> str:
        """The fingerprint, unless an edit has made this process run something else."""
        has_files = all(file_hash(str(path)) == value for path, value in self.files.items())
        return self.fingerprint if has_files and not self._edited_module() else "edited"

    def check_loaded(self) -> None:
        if path := self._edited_module():
            raise InputError(
                f"'{path}' has changed since this process imported it. "
                "Restart Python, or pass jobs=1."
            )

    def _edited_module(self) -> Path | None:
        for name, (path, planned) in self.modules.items():
            # A module's first hash is kept on its spec, which a reload replaces.
            if spec := getattr(sys.modules.get(name), "__spec__", None):
                if not hasattr(spec, "rirbench_hash"):
                    spec.rirbench_hash = file_hash(str(path))
                if spec.rirbench_hash != planned:
                    return path
        return None


def module_of(function: Function) -> str:
    if isinstance(function, str):
        return function.partition(":")[0]
    if isinstance(function, functools.partial):
        return module_of(function.func)
    return function.__module__


@functools.cache
def _distributions() -> dict[str, list[str]]:
    return dict(packages_distributions())


def library_versions(libraries: Iterable[str]) -> dict[str, str]:
    names = {name for library in libraries for name in _distributions().get(library, [])}
    return {name: version(name) for name in sorted(names)}


def sources_of(imports: Imports, files: Iterable[Path] = (), facts: Any = None) -> Sources:
    return Sources(
        {name: (path, file_hash(str(path))) for name, path in imports.files.items()},
        {path: file_hash(str(path)) for path in files},
        library_versions(imports.libraries),
        facts,
    )


def declared_files(variant: Variant) -> list[Path]:
    paths = [value for _, value in sorted(variant.options.items()) if isinstance(value, Path)]
    return [*map(Path, variant.method.files), *paths]


def method_imports(variant: Variant, task: str) -> Imports:
    functions = variant.method.functions
    modules = list(map(module_of, functions))
    if variant.module and not all(isinstance(function, str) for function in functions):
        modules.append(variant.module)  # It may have bound arguments to the function.
    if adapter := variant.adapter(task):
        modules += map(module_of, [adapter.problem, adapter.estimate])
    return trace_imports(modules)


def method_sources(variant: Variant, task: str) -> Sources:
    method = variant.method
    facts = [f if isinstance(f, str) else _plain_defaults(f) for f in method.functions]
    sources = sources_of(method_imports(variant, task), declared_files(variant), facts)
    for file, value in sources.files.items():
        if value == ABSENT:
            raise InputError(f"Method {method.name} needs the file '{file}', which is missing.")
    return sources


def _plain_defaults(function: Any) -> dict[str, Any]:
    """A default may be computed, as from an environment variable."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if isinstance(parameter.default, int | float | str)
    }


def builder_sources(task: Task) -> Sources:
    """A change here only has the cases built again and compared, so it may cover too much."""
    classes = [kind for kind in task.settings.__mro__ if "build" in vars(kind)][:-1]
    imports = trace_imports({kind.__module__ for kind in [task.settings, *classes]}, _TASK_CODE)
    imports.libraries.update(task.libraries)
    return sources_of(imports)


def scorer_sources(task: Task) -> Sources:
    facts = [
        task.score if isinstance(task.score, str) else None,
        task.score_versions,
        task.metrics_edition,
    ]
    return sources_of(trace_imports([module_of(task.score)], _TASK_CODE), facts=facts)

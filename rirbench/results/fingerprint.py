"""Fingerprints: hashes of the code and the files behind a result."""

import functools
import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from ..core.imports import PUBLIC, Imports, trace_imports
from ..core.method import Function
from ..core.options import Variant
from ..core.task import Task
from ..core.watching import ABSENT, file_hash, loaded_hash
from ..errors import InputError
from ..hashing import digest

_TASK_CODE = (*PUBLIC, "tasks", "formats", "data", "hashing")


@dataclass(frozen=True)
class Sources:
    """Modules by name and files, each with its hash on disk, and whatever else counts."""

    modules: dict[str, tuple[Path, str]] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    facts: Any = None

    @functools.cached_property
    def fingerprint(self) -> str:
        return self._digest(self.modules.values(), self.files.values())

    @property
    def own_fingerprint(self) -> str:
        """Of the user's part alone, which no upgrade of rirbench or a library changes."""
        modules = {name: x for name, x in self.modules.items() if not name.startswith("rirbench.")}
        return Sources(modules, self.files, facts=self.facts).fingerprint

    def as_loaded(self) -> str:
        """The fingerprint of what this process runs, which differs after an edit during a run."""
        modules = [
            (path, loaded_hash(name, path) or planned)
            for name, (path, planned) in self.modules.items()
        ]
        files = [file_hash(str(path)) for path in self.files]
        if modules == list(self.modules.values()) and files == list(self.files.values()):
            return self.fingerprint
        return self._digest(modules, files)

    def _digest(self, modules: Iterable[tuple[Path, str]], files: Iterable[str]) -> str:
        # Without folders, so that a project may move.
        code = sorted((path.name, value) for path, value in modules)
        return digest(code, list(files), self.libraries, self.facts)

    def is_known_here(self, reloaded: Iterable[Path] = ()) -> bool:
        """Whether this process is sure to run the code on disk. It is an error if it does not."""
        hashes = {
            path: (loaded_hash(name, path), now) for name, (path, now) in self.modules.items()
        }
        for path, (loaded, now) in hashes.items():
            if loaded and loaded != now and path not in reloaded:
                raise InputError(
                    f"'{path}' has changed since this process imported it. "
                    "Restart Python, or pass jobs=1."
                )
        return all(loaded != "" for loaded, _ in hashes.values())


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
    facts = [task.score if isinstance(task.score, str) else None, task.score_versions]
    return sources_of(trace_imports([module_of(task.score)], _TASK_CODE), facts=facts)

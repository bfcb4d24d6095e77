"""Fingerprints, which show whether the code behind a stored result has changed.

A *fingerprint* is one hash of some modules, of the local modules that they import, of the versions
of the libraries that they use, and of any files that they declare. A method has one, and so have
the code that builds a task's cases, the code that scores them, and the code of a training.
"""

import functools
import inspect
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions, version
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..hashing import content_hash, digest
from .imports import PUBLIC, Imports, code_hash, is_installed, trace_imports
from .method import Function, module_of
from .options import Variant
from .task import Task

_ABSENT = "absent"
"""The hash of a file that does not exist or cannot be read."""

_TASK_CODE = (*PUBLIC, "tasks", "formats", "hashing")
"""The parts of rirbench that a case or a score may depend on."""


def file_hash(name: str) -> str:
    """Return the hash of a file, or of all files under a folder that are not hidden.

    If a folder's name ends in a slash, only the names of its entries are hashed.
    """
    path = Path(name)
    with suppress(OSError):
        if path.is_dir():
            entries = sorted(e.name for e in path.iterdir() if not e.name.startswith("."))
            if name.endswith("/"):
                return digest([entry for entry in entries if entry != "__pycache__"])
            return digest([(entry, file_hash(str(path / entry))) for entry in entries])
        if path.is_file():
            return _hash_of(path.absolute(), file_stamp(path))
    return _ABSENT


class Stamp(NamedTuple):
    """A file's metadata, which change whenever the file is written. The times are in ns."""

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
    """Hash a file. The stamp is only a part of the cache's key."""
    return code_hash(path.read_bytes()) if path.suffix == ".py" else content_hash(path)


@dataclass(frozen=True)
class Sources:
    """All that goes into one fingerprint, as it was on disk when this object was made.

    Attributes:
        modules: The path and the hash of each module, by its name.
        files: The hash of each declared file.
        libraries: The version of each installed library that the modules import.
        facts: Any further JSON data that the result depends on.
    """

    modules: dict[str, tuple[Path, str]] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    facts: Any = None

    @functools.cached_property
    def fingerprint(self) -> str:
        # The folders are left out, so that a project may be moved.
        code = sorted((path.name, value) for path, value in self.modules.values())
        return digest(code, list(self.files.values()), self.libraries, self.facts)

    @property
    def own_fingerprint(self) -> str:
        """The fingerprint without rirbench and the libraries, so that no upgrade changes it."""
        modules = {name: x for name, x in self.modules.items() if not name.startswith("rirbench.")}
        return Sources(modules, self.files, facts=self.facts).fingerprint

    def as_loaded(self) -> str:
        """Return the fingerprint, or "edited" if this process has other modules or files by now."""
        has_files = all(file_hash(str(path)) == value for path, value in self.files.items())
        return self.fingerprint if has_files and not self._edited_module() else "edited"

    def check_loaded(self) -> None:
        """Raise an `InputError` if this process has imported another version of a module."""
        if path := self._edited_module():
            raise InputError(
                f"'{path}' has changed since this process imported it. "
                "Restart Python, or pass jobs=1."
            )

    def _edited_module(self) -> Path | None:
        """Return a module whose hash differed when this process first looked at it, if any."""
        for name, (path, planned) in self.modules.items():
            # That first hash is kept on the module's spec, so that a reload discards it.
            if spec := getattr(sys.modules.get(name), "__spec__", None):
                if not hasattr(spec, "rirbench_hash"):
                    spec.rirbench_hash = file_hash(str(path))
                if spec.rirbench_hash != planned:
                    return path
        return None


_all_distributions, _version = functools.cache(packages_distributions), functools.cache(version)


@functools.cache
def _distributions(library: str) -> list[str]:
    """Return the distributions that provide a package. Searching all of them takes 0.2 s."""
    with suppress(PackageNotFoundError):
        return [distribution(library).name]
    return _all_distributions().get(library, [])


def library_versions(libraries: Iterable[str]) -> dict[str, str]:
    """Return the version of each distribution that provides one of those top-level packages."""
    names = {name for library in libraries for name in _distributions(library)}
    return {name: _version(name) for name in sorted(names)}


def _sources_of(imports: Imports, files: Iterable[Path] = (), facts: Any = None) -> Sources:
    return Sources(
        {name: (path, file_hash(str(path))) for name, path in imports.files.items()},
        {path: file_hash(str(path)) for path in files},
        library_versions(imports.libraries),
        facts,
    )


def declared_files(variant: Variant) -> list[Path]:
    """Return the method's `files`, and the paths that were given as its options."""
    paths = [value for _, value in sorted(variant.options.items()) if isinstance(value, Path)]
    return [*map(Path, variant.method.files), *paths]


def method_imports(variant: Variant, task: str) -> Imports:
    """Return all that a method imports when it solves that task's problems."""
    functions = variant.method.functions
    modules = list(map(module_of, functions))
    if variant.module and not all(isinstance(function, str) for function in functions):
        modules.append(variant.module)  # The plugin may have bound arguments to the function.
    if adapter := variant.adapter(task):
        modules += map(module_of, [adapter.problem, adapter.estimate])
    return trace_imports(modules)


def method_sources(variant: Variant, task: str) -> Sources:
    """Return the code and the files that a method's results on that task depend on."""
    method = variant.method
    facts = [f if isinstance(f, str) else _plain_defaults(f) for f in method.functions]
    sources = _sources_of(method_imports(variant, task), declared_files(variant), facts)
    for file, value in sources.files.items():
        if value == _ABSENT:
            raise InputError(f"Method {method.name} needs the file '{file}', which is missing.")
    return sources


def _plain_defaults(function: Any) -> dict[str, Any]:
    """Return the defaults that are numbers or text.

    The code's hash does not cover them, since one may be computed, as from an environment variable.
    """
    return {
        name: parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if isinstance(parameter.default, int | float | str)
    }


def builder_sources(task: Task) -> Sources:
    """Return the code that builds a task's cases.

    It does no harm if this covers too much, since a change only has the cases built and compared.
    """
    # The last of the classes is `CaseSettings` itself, which builds nothing.
    classes = [kind for kind in task.settings.__mro__ if "build" in vars(kind)][:-1]
    imports = trace_imports({kind.__module__ for kind in [task.settings, *classes]}, _TASK_CODE)
    imports.libraries.update(task.libraries)
    return _sources_of(imports)


def scorer_sources(task: Task) -> Sources:
    """Return the code that scores a task's estimates, with the versions of its metrics."""
    name = task.score if isinstance(task.score, str) else None
    facts = [name, task.score_versions, task.metrics_edition]
    return _sources_of(trace_imports([module_of(task.score)], _TASK_CODE), facts=facts)


def added_sources(task: Task) -> dict[str, Sources]:
    """Return the code of each metric that has a function of its own, by the metric's name."""
    return {
        name: _sources_of(trace_imports([module_of(function)]), facts=task.metric(name).version)
        for name, function in task.added_scores.items()
    }


def training_sources(function: Function, *classes: type) -> Sources:
    """Return the code behind a function that is used in training, and behind the user's classes.

    Raises:
        InputError: If that code has been edited since this process imported it.
    """
    modules = [module_of(function)]
    for kind in classes:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        if not is_installed(Path(file)):  # Following `torch.nn.Linear` would read all of torch.
            modules.append(kind.__module__)
    sources = _sources_of(trace_imports(modules, (*PUBLIC, "tasks")))
    sources.check_loaded()
    return sources

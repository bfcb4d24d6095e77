"""Fingerprints: hashes of the code behind a result, which decide whether it can be reused."""

import functools
import sys
from collections.abc import Container, Iterable
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from ..core.imports import Imports, trace_imports
from ..core.method import Function
from ..core.options import Variant
from ..core.task import Task
from ..errors import InputError
from ..hashing import content_hash, digest


def _module_of(function: Function) -> str:
    if isinstance(function, str):
        return function.partition(":")[0]
    if isinstance(function, functools.partial):
        return _module_of(function.func)
    return function.__module__


@functools.cache
def _distributions() -> dict[str, list[str]]:
    return dict(packages_distributions())


def library_versions(libraries: Iterable[str]) -> dict[str, str]:
    names = {name for library in libraries for name in _distributions().get(library, [])}
    return {name: version(name) for name in sorted(names)}


def _code_hash(imports: Imports) -> str:
    return digest(
        sorted(map(content_hash, imports.files.values())), library_versions(imports.libraries)
    )


def solver_imports(variant: Variant, declaring_module: str) -> Imports:
    functions = variant.method.functions
    modules = list(map(_module_of, functions))
    if not all(isinstance(function, str) for function in functions):
        modules.append(declaring_module)  # It may have bound arguments to the function.
    return trace_imports(modules)


def method_fingerprint(variant: Variant, imports: Imports) -> str:
    method = variant.method
    options: Iterable[Any] = variant.options.values()
    files = [*map(Path, method.files), *(value for value in options if isinstance(value, Path))]
    for file in files:
        if not file.exists():
            raise InputError(f"Method {method.name} needs the file '{file}', which is missing.")
    names = [function for function in method.functions if isinstance(function, str)]
    return digest(_code_hash(imports), names, list(map(content_hash, files)))


def scorer_fingerprint(task: Task) -> str:
    return _code_hash(trace_imports([_module_of(task.score)]))


_FIRST_SEEN: dict[Path, str] = {}


def refuse_outdated_modules(imports: Imports, reloaded: Container[Path]) -> None:
    """This process keeps running a module as it was imported, whatever its file now holds."""
    for name, path in imports.files.items():
        current = content_hash(path)
        if (
            _FIRST_SEEN.setdefault(path, current) != current
            and name in sys.modules
            and path not in reloaded
        ):
            raise InputError(
                f"'{path}' has changed since this process imported it. "
                "Restart Python, or pass jobs=1."
            )

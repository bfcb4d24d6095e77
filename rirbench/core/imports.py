"""Reading a module without running it, to find what it imports and to hash its code."""

import ast
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import numpy as np

RIRBENCH_FOLDER = Path(__file__).parents[1]

PUBLIC = ("acoustics", "metrics", "scenes", "training")
"""The packages of rirbench that a method may compute with, so that its results depend on them."""

_LAZY = {f"rirbench.{package}" for package in PUBLIC}
"""The full names of those packages, which load each of their public names on first use."""


@dataclass
class Imports:
    """What some modules import, directly or through other modules.

    Attributes:
        files: The file of each module whose imports were followed, by the module's name.
        libraries: The top-level names of the installed libraries that those modules import.
    """

    files: dict[str, Path] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)


def trace_imports(modules: Iterable[str], within: Container[str] = PUBLIC) -> Imports:
    """Follow imports through the modules' own packages, and through all code that is not installed.

    Of rirbench, only the packages `within` are followed. The rest is the harness, which runs a
    method but does not affect its results.
    """
    pending = list(modules)
    starts = set(pending)
    own_packages = {name.partition(".")[0] for name in pending} | {"rirbench"}
    found, seen = Imports(), set()
    while pending:
        name = pending.pop()
        package, layer, *_ = [*name.split("."), ""]
        is_harness = package == "rirbench" and layer not in within and name not in starts
        if name in seen or is_harness or package in sys.stdlib_module_names:
            continue
        seen.add(name)
        if package == "rirbench":
            pending += _defining_modules(name)
        spec = _find_spec(name)
        if spec is None or not spec.has_location or spec.origin is None:
            continue
        path = Path(spec.origin)
        if package not in own_packages and is_installed(path):
            found.libraries.add(package)
        else:
            found.files[name] = path
            pending.extend(_imported_names(path.read_bytes(), spec.parent))
    return found


def _defining_modules(name: str) -> list[str]:
    """Return the module that defines a public name, or those of all names of a public package."""
    package, _, attribute = name.partition(".")[2].partition(".")
    stub = RIRBENCH_FOLDER / package / "__init__.pyi"
    if not stub.exists():
        return []
    names = _imported_names(stub.read_bytes(), f"rirbench.{package}")
    homes = [name.rpartition(".") for name in names if name.count(".") > 2]
    return [module for module, _, defined in homes if attribute in ("", defined)]


@lru_cache(maxsize=1024)
def _imported_names(source: bytes, package: str | None) -> list[str]:
    """Return every name that a module imports anywhere. `from a import b` gives both a and a.b.

    For a public package of rirbench, only those of its names are given that the module uses.
    `package` is the module's own package, against which relative imports are resolved.
    """
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # It is compiled or broken. Running it will show which.
        return []
    names: list[str] = []
    bound: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            bound |= {alias.asname or alias.name: alias.name for alias in node.names}
            names += [alias.name for alias in node.names]
        elif (
            isinstance(node, ast.ImportFrom)
            and (package or "").count(".") + bool(package) >= node.level
        ):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            members = {alias.asname or alias.name: f"{base}.{alias.name}" for alias in node.names}
            bound |= members
            names += [base, *members.values()] if base not in _LAZY else members.values()
    attributes = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)]
    used = {
        origin + text.removeprefix(alias)
        for alias, origin in bound.items()
        if origin in {"rirbench", *_LAZY}
        for text in attributes
        if text.startswith(f"{alias}.")
    }
    narrowed = {name.rpartition(".")[0] for name in used} & _LAZY
    return [name.removesuffix(".*") for name in [*names, *used] if name not in narrowed]


def _find_spec(name: str) -> ModuleSpec | None:
    """Find a module as `importlib.util.find_spec` does, but import none of its parent packages."""
    parent, _, child = name.rpartition(".")
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not parent:
        return importlib.util.find_spec(name)
    package = _find_spec(parent)
    if package is None or not package.submodule_search_locations:
        return None
    folders = list(package.submodule_search_locations)
    spec = PathFinder.find_spec(child, folders)
    if spec is not None and spec.origin:
        return importlib.util.spec_from_file_location(name, spec.origin)
    # Otherwise it can only be a namespace package, which is a folder without `__init__.py`.
    folders = [str(Path(folder, child)) for folder in folders if Path(folder, child).is_dir()]
    spec = ModuleSpec(name, None)
    spec.submodule_search_locations = folders
    return spec


def is_installed(path: Path) -> bool:
    """Return whether the path lies within the standard library or a folder of site packages."""
    return str(path).startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    folders += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders.append(str(Path(np.__file__).parents[1]))
    return tuple(f"{folder}{os.sep}" for folder in folders)


@lru_cache(maxsize=1024)
def code_hash(source: bytes) -> str:
    """Return a hash of a module's code that ignores its comments, layout and docstrings."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return hashlib.sha256(source).hexdigest()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                part
                for part in body
                if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
            ]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()

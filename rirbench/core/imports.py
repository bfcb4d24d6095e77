"""Reading a module without running it: what it imports, and a hash of what it does."""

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

PUBLIC = ("acoustics", "metrics", "scenes", "training")
"""The packages of rirbench that compute for a method."""

_LAZY = {f"rirbench.{package}" for package in PUBLIC}


@dataclass
class Imports:
    """The local modules reached from some starting modules, and the libraries that they use."""

    files: dict[str, Path] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)


def trace_imports(modules: Iterable[str], within: Container[str] = PUBLIC) -> Imports:
    """Follow imports through the modules' own packages, and all code that is not installed.

    Of rirbench, only the packages `within` count: the rest is the harness.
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
            pending += _lazy_homes(name)
        spec = _find(name)
        if spec is None or not spec.has_location or spec.origin is None:
            continue
        path = Path(spec.origin)
        if package not in own_packages and is_installed(path):
            found.libraries.add(package)
        else:
            found.files[name] = path
            pending.extend(imported_names(path.read_bytes(), spec.parent))
    return found


def _lazy_homes(name: str) -> list[str]:
    """Where a public name, or each name of a public package, is defined."""
    package, _, attribute = name.partition(".")[2].partition(".")
    stub = Path(__file__).parents[1] / package / "__init__.pyi"
    if not stub.exists():
        return []
    names = imported_names(stub.read_bytes(), f"rirbench.{package}")
    homes = [name.rpartition(".") for name in names if name.count(".") > 2]
    return [module for module, _, defined in homes if attribute in ("", defined)]


@lru_cache(maxsize=1024)
def imported_names(source: bytes, package: str | None) -> list[str]:
    """Every name that a module imports anywhere. `from a import b` gives both a and a.b.

    A public package of rirbench stands only for those of its names that the module uses.
    """
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Compiled or broken; running it will say which.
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


def _find(name: str) -> ModuleSpec | None:
    """`importlib.util.find_spec`, without its importing of parent packages."""
    parent, _, child = name.rpartition(".")
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not parent:
        return importlib.util.find_spec(name)
    package = _find(parent)
    if package is None or not package.submodule_search_locations:
        return None
    folders = list(package.submodule_search_locations)
    spec = PathFinder.find_spec(child, folders)
    if spec is not None and spec.origin:
        return importlib.util.spec_from_file_location(name, spec.origin)
    folders = [str(Path(folder, child)) for folder in folders if Path(folder, child).is_dir()]
    spec = ModuleSpec(name, None)
    spec.submodule_search_locations = folders
    return spec


def is_installed(path: Path) -> bool:
    return str(path).startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    folders += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders.append(str(Path(np.__file__).parents[1]))
    return tuple(f"{folder}{os.sep}" for folder in folders)


@lru_cache(maxsize=1024)
def code_hash(source: bytes) -> str:
    """A hash of a module that its comments, layout and docstrings do not change."""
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

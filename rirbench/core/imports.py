"""Finding what a module imports without running it."""

import ast
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


@dataclass
class Imports:
    """The local modules reached from some starting modules, and the libraries that they use."""

    files: dict[str, Path] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)


def trace_imports(modules: Iterable[str]) -> Imports:
    """Follow imports through the modules' own packages, rirbench and all code not installed."""
    pending = list(modules)
    own_packages = {name.partition(".")[0] for name in pending} | {"rirbench"}
    found, seen = Imports(), set()
    while pending:
        name = pending.pop()
        # rirbench's top level leads to every module of the harness, metrics included.
        if name in seen or name == "rirbench":
            continue
        seen.add(name)
        package = name.partition(".")[0]
        spec = None if package in sys.stdlib_module_names else _find(name)
        if spec is None or not spec.has_location or spec.origin is None:
            continue
        path = Path(spec.origin)
        if package not in own_packages and _is_installed(path):
            found.libraries.add(package)
        else:
            found.files[name] = path
            pending.extend(imported_names(path, spec.parent))
    return found


def imported_names(path: Path, package: str | None = None) -> Iterator[str]:
    """Every name that a file imports anywhere. `from a import b` gives both a and a.b."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # Compiled or broken; running it will say which.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif (
            isinstance(node, ast.ImportFrom)
            and (package or "").count(".") + bool(package) >= node.level
        ):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)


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


def _is_installed(path: Path) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return any(path.is_relative_to(folder) for folder in folders)

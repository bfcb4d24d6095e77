"""Loading plugins, and finding their methods, suites and tasks by name."""

import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from ..errors import InputError, unknown
from ..hashing import digest
from . import hooks
from .imports import trace_imports
from .method import Method
from .options import Variant, convert_options, split_label
from .suite import Suite, read_suite
from .task import Task

log = logging.getLogger(__name__)


class Registry:
    """All that the installed plugins and the given plugin files offer.

    A plugin that fails to load is named in the log and in `broken`; the others still load.
    """

    def __init__(self, plugin_files: Iterable[str | Path] = ()) -> None:
        self.files = list(dict.fromkeys(Path(file).resolve() for file in plugin_files))
        self.methods: dict[str, Method] = {}
        self.suites: dict[str, Suite] = {}
        self.tasks: dict[str, Task] = {}
        self.broken: dict[str, str] = {}
        self.declaring_modules: dict[str, str] = {}
        self._sources: dict[tuple[str, str], str] = {}
        for entry in sorted(entry_points(group="rirbench"), key=lambda entry: entry.name):
            self._add(entry.value, entry.load)
        for file in self.files:
            if not file.is_file() or file.suffix != ".py":
                raise InputError(f"The plugin '{file}' does not exist or is not a .py file.")
            self._add(str(file), partial(_import_file, file))
        self._refuse_shared_helper_names()

    def _add(self, source: str, load: Callable[[], Any]) -> None:
        try:
            with redirect_stdout(sys.stderr):  # Only results go to stdout.
                plugin = load()
                offers = _offers(plugin)
        except (Exception, SystemExit) as error:
            self.broken[source] = f"{type(error).__name__}: {error}"
            log.warning("The plugin %s failed to load. %s", source, self.broken[source])
            return
        for offer in offers:
            kind = type(offer).__name__.lower()
            if other := self._sources.get((kind, offer.name)):
                raise InputError(
                    f"Two plugins offer the {kind} '{offer.name}': {other} and {source}."
                )
            self._sources[kind, offer.name] = source
            if isinstance(offer, Method):
                self.methods[offer.name] = offer
                self.declaring_modules[offer.name] = getattr(
                    plugin, "__name__", plugin.__class__.__module__
                )
            elif isinstance(offer, Suite):
                self.suites[offer.name] = offer
            else:
                self.tasks[offer.name] = offer

    def _refuse_shared_helper_names(self) -> None:
        """Python has one module of each name, so one plugin would silently use the other's."""
        if len({file.parent for file in self.files}) < 2:
            return
        for file in self.files:
            for name, used in trace_imports([_module_name(file)]).files.items():
                own = file.parent / name
                has_own = own.with_suffix(".py").is_file() or (own / "__init__.py").is_file()
                if "." not in name and has_own and file.parent not in used.parents[:2]:
                    raise InputError(
                        f"The plugin {file} imports '{name}', but another plugin's {used} has "
                        "the same name. Rename one, or run the plugins one at a time."
                    )

    def offers(self, method: Method) -> bool:
        """False for a caller's own function, even if it has the name of a plugin's method."""
        return self.methods.get(method.name) is method

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise unknown("task", name, self.tasks)
        return self.tasks[name]

    def suite(self, name: str | Path) -> Suite:
        """A registered suite, or the suite in a TOML file."""
        if Path(name).suffix.lower() != ".toml":
            if name not in self.suites:
                raise unknown("suite", str(name), self.suites)
            return self.suites[str(name)]
        suite = read_suite(Path(name))
        if suite.name in self.suites and suite.model_dump() != self.suites[suite.name].model_dump():
            raise InputError(
                f"'{name}' takes the name of the suite '{suite.name}'. Give it another."
            )
        return suite

    def task_and_suite(
        self, task: str | None, suite: str | Path | Suite | None
    ) -> tuple[Task, Suite]:
        """A suite implies its task, and a task has a default suite."""
        if suite is None:
            if task is None:
                raise InputError(f"Name a suite or a task. The tasks are: {', '.join(self.tasks)}.")
            suite = self.task(task).default_suite
        chosen = suite if isinstance(suite, Suite) else self.suite(suite)
        if task is not None and self.task(task).name != chosen.task:
            raise InputError(f"Suite {chosen.name} belongs to the task {chosen.task}, not {task}.")
        return self.task(chosen.task), chosen

    def method(self, name: str, task: str | None = None) -> Method:
        if name not in self.methods:
            names = [other.name for other in self.methods.values() if task in (None, other.task)]
            failures = "".join(
                f"\n{source} failed to load. {why}" for source, why in self.broken.items()
            )
            raise InputError(f"{unknown('method', name, names)}{failures}")
        method = self.methods[name]
        if task not in (None, method.task):
            raise InputError(f"Method {name} is for the task {method.task}, not {task}.")
        return method

    def variant(self, label: str, task: str | None = None) -> Variant:
        """The method and options that a label such as `kernel[ridge=0.1]` names."""
        name, texts = split_label(label)
        method = self.method(name, task)
        return Variant(method, convert_options(name, method.functions, texts))


def _offers(plugin: object) -> list[Method | Suite | Task]:
    # A manager for each plugin, so that a hook that raises costs only its own plugin.
    manager = pluggy.PluginManager("rirbench")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    manager.check_pending()
    offers: list[Any] = []
    for hook, kind in [
        (manager.hook.rirbench_tasks, Task),
        (manager.hook.rirbench_suites, Suite),
        (manager.hook.rirbench_methods, Method),
    ]:
        for result in hook():
            for offer in result if isinstance(result, list | tuple) else [result]:
                if kind is Suite and isinstance(offer, str | Path):
                    offer = read_suite(Path(offer))
                if not isinstance(offer, kind):
                    raise TypeError(f"{hook.name} must return a list of {kind.__name__}")
                offers.append(offer)
    if not offers:
        raise TypeError(
            "it offers nothing. Does rirbench_methods have @hookimpl, and return a list?"
        )
    return offers


def _module_name(file: Path) -> str:
    """A name that no library has, whatever the file is called."""
    return f"rirbench_plugin_{digest(str(file))[:12]}"


def _import_file(file: Path) -> ModuleType:
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))
    # Cached bytecode would hide an edit of the same size made within the same second.
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location(_module_name(file), file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def installed() -> Registry:
    """The installed plugins, loaded once."""
    return Registry()

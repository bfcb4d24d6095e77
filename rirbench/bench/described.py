"""Stored results with today's words for their suites and methods."""

from pathlib import Path

import docstring_parser

from ..core.labels import name_of
from ..core.method import Method, resolve
from ..core.options import SUPPLIED, keyword_parameters
from ..core.registry import Registry
from ..core.suite import SuiteLayout
from .results.records import MethodEntry, Results

_SUITE_TEXTS = ("title", "description", "group", "citation", "bibtex", "headings", "meanings")
_HISTORY = ("trained_on", "tuned_on")


def method_of(registry: Registry, task: str, entry: MethodEntry) -> Method | None:
    """The loaded method of an entry's name. This imports none of its code."""
    found = registry.find(name_of(entry.label), task, entry.shipped)
    return found.method if found and not entry.self_reported else None


def default_options(method: Method) -> dict[str, str]:
    """Each option with its default, where that is a plain value. This imports its code."""
    return {
        name: _shown(parameter.default)
        for name, (_, parameter) in keyword_parameters(method.functions).items()
        if name not in SUPPLIED
    }


def option_meanings(registry: Registry, method: Method, shipped: bool) -> dict[str, str]:
    """What its docstrings, for any task, say of each parameter. Any common style will do."""
    alike = [
        x.method for x in registry.offered if (x.method.name, x.shipped) == (method.name, shipped)
    ]
    functions = [function for each in [*alike, method] for function in each.functions]
    docstrings = (resolve(function).__doc__ or "" for function in functions)
    parameters = [each for text in docstrings for each in docstring_parser.parse(text).params]
    return {each.arg_name: " ".join((each.description or "").split()) for each in parameters}


def _shown(default: object) -> str:
    """Without the folders of the machine that makes the report."""
    if isinstance(default, str | Path) and Path(default).is_absolute():
        return Path(default).name
    return str(default) if isinstance(default, str | Path | int | float | tuple | None) else ""


def described(registry: Registry, results: Results) -> Results:
    layout, suite = results.layout, registry.suites.get(results.layout.name)
    # A user's suite may be older than the standard one that now has its name.
    definition = results.suite.definition
    if (
        suite
        and suite.task == layout.task
        and (not definition or definition.get("case", {}) == suite.case)
    ):
        texts = {name: text for name in _SUITE_TEXTS if (text := getattr(suite, name))}
        layout = layout.model_copy(update=texts)
    entries = [_described(registry, layout, entry) for entry in results.methods.values()]
    stored = results.suite.model_copy(update={"layout": layout})
    return Results(stored, entries, results.records, results.excluded)


def _described(registry: Registry, layout: SuiteLayout, entry: MethodEntry) -> MethodEntry:
    """What a row learned from is a fact of its run. A user's loaded method may be a mere
    namesake of the one that was run, so its words only fill gaps."""
    if not (method := method_of(registry, layout.task, entry)):
        return entry
    texts = {
        name: text
        for name, text in method.texts(layout.name).items()
        if not getattr(entry, name) or (entry.shipped and name not in _HISTORY)
    }
    return entry.model_copy(update=texts)

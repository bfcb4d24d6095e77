"""The suites and methods of stored results, as the loaded plugins define and describe them now."""

from collections.abc import Sequence
from pathlib import Path

from ..core.cases import CaseSpec, expand
from ..core.labels import name_of
from ..core.method import Method, resolve
from ..core.options import SUPPLIED, keyword_parameters
from ..core.registry import Registry
from ..core.suite import Suite, SuiteLayout, read_suite
from .results.currency import staleness
from .results.records import MethodEntry, Results, by_row
from .results.store import Store
from .running.present import as_now

_SUITE_TEXTS = ("title", "description", "group", "citation", "bibtex", "headings", "meanings")
_HISTORY = ("trained_on", "tuned_on")


def suite_now(registry: Registry, store: Store, results: Results) -> Suite | None:
    """Return the results' suite as its plugin or file defines it now, or else as it was run."""
    entry, name = results.suite, results.layout.name
    if name in registry.suites or not entry.definition:
        return registry.suites.get(name)
    origin = store.origin_file(entry)
    if not (entry.origin and origin.exists()):
        return Suite(**entry.definition)
    if origin.suffix.lower() == ".toml" and (suite := read_suite(origin)).name == name:
        return suite
    # The project may have moved.
    return Suite.model_validate(entry.definition | {"folder": origin.parent})


def cases_now(registry: Registry, store: Store, results: Results) -> list[CaseSpec]:
    suite = suite_now(registry, store, results)
    return expand(registry.task(suite.task), suite, results.suite.split) if suite else []


def changes_since(
    registry: Registry, results: Results, cases: Sequence[CaseSpec]
) -> dict[str, str]:
    """Return the reason for each method whose results a run on those cases would not reuse."""
    task, rows = registry.task(results.layout.task), by_row(results.records)
    suite = results.suite.model_copy(update={"case_keys": [case.key for case in cases]})
    entries = [
        as_now(registry, task, results.layout.name, entry, rows[results.layout.name, entry.key])
        for entry in results.methods.values()
    ]
    return {r.method: reason for r, reason in staleness(suite, entries, results.records) if reason}


def method_of(registry: Registry, task: str, entry: MethodEntry) -> Method | None:
    """Return the loaded method that has the entry's name. This imports none of its code."""
    found = registry.find(name_of(entry.label), task, entry.shipped)
    return found.method if found and not entry.self_reported else None


def default_options(method: Method) -> dict[str, str]:
    """Return each option's default as text, if it is a plain value. This imports the method."""
    return {
        name: _shown(parameter.default)
        for name, (_, parameter) in keyword_parameters(method.functions).items()
        if name not in SUPPLIED
    }


def option_meanings(registry: Registry, method: Method, shipped: bool) -> dict[str, str]:
    """Return what the method's docstrings, for any task, say of each parameter.

    The docstrings may be in any common style.
    """
    import docstring_parser

    alike = [
        x.method for x in registry.offered if (x.method.name, x.shipped) == (method.name, shipped)
    ]
    functions = [function for each in [*alike, method] for function in each.functions]
    docstrings = (resolve(function).__doc__ or "" for function in functions)
    parameters = [each for text in docstrings for each in docstring_parser.parse(text).params]
    return {each.arg_name: " ".join((each.description or "").split()) for each in parameters}


def _shown(default: object) -> str:
    """Return a default as text, without the folders of the machine that makes the report."""
    if isinstance(default, str | Path) and Path(default).is_absolute():
        return Path(default).name
    return str(default) if isinstance(default, str | Path | int | float | tuple | None) else ""


def described(registry: Registry, results: Results) -> Results:
    """Return the results with today's titles and descriptions of their suite and methods."""
    layout, suite = results.layout, registry.suites.get(results.layout.name)
    # A plugin's suite may only share its name with the user's suite that was run.
    definition = results.suite.definition
    is_same = suite and (not definition or definition.get("case", {}) == suite.case)
    if suite and is_same and suite.task == layout.task:
        texts = {name: text for name in _SUITE_TEXTS if (text := getattr(suite, name))}
        layout = layout.model_copy(update=texts)
    entries = [_described(registry, layout, entry) for entry in results.methods.values()]
    stored = results.suite.model_copy(update={"layout": layout})
    return Results(stored, entries, results.records, results.excluded)


def _described(registry: Registry, layout: SuiteLayout, entry: MethodEntry) -> MethodEntry:
    """Return the entry with the loaded method's texts.

    What a method was trained and tuned on is a fact of its run, so it is never replaced. A user's
    loaded method may only share its name with the one that was run, so its texts just fill gaps.
    """
    if not (method := method_of(registry, layout.task, entry)):
        return entry
    texts = {
        name: text
        for name, text in method.texts(layout.name).items()
        if not getattr(entry, name) or (entry.shipped and name not in _HISTORY)
    }
    return entry.model_copy(update=texts)

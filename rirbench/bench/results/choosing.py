"""Choosing among stored results, as `--suite`, `--methods` and `--where` do."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from ...core.labels import (
    SHIPPED_MARK,
    Names,
    grid_of,
    name_of,
    split_label,
    split_names,
    without_seed,
)
from ...core.registry import Registry
from ...core.selection import Where, matching
from ...core.task import CORE, core_suites
from ...errors import InputError, unknown
from .records import Results

_TRUTHS = dict.fromkeys(["true", "yes", "on", "t", "y"], 1.0)
_TRUTHS |= dict.fromkeys(["false", "no", "off", "f", "n"], 0.0)


def stored_labels(wanted: Names, stored: Sequence[str]) -> set[str]:
    """The labels that a list names, and their repeats."""
    labels = set()
    for label in split_names(wanted):
        spellings = labels_like(label, [*stored, *map(without_seed, stored)])
        if not (same := {x for x in stored if x in spellings or without_seed(x) in spellings}):
            raise unknown("method among the results,", label, sorted(stored))
        labels |= same
    return labels


def labels_like(label: str, labels: Iterable[str]) -> list[str]:
    """Those that a label or a grid names, whatever the order and the spelling of its options."""
    if label in (labels := list(labels)) and "|" in label:
        return [label]
    name, options, is_marked = _parts(label)
    return [
        other
        for wanted in grid_of(options)
        for other in dict.fromkeys(labels)
        if _canonical(*_parts(other)) == _canonical(name, wanted, is_marked)
    ]


def respelled(names: Mapping[str, str], all_results: Sequence[Results]) -> dict[str, str]:
    """With each method's label as the results spell it. Other keys stay as they are."""
    stored = [label for results in all_results for label in results.methods]
    labels = [*stored, *map(without_seed, stored)]
    return {
        label: name
        for key, name in names.items()
        for label in (name_of(key).strip() in map(name_of, labels) and labels_like(key, labels))
        or [key]
    }


def _parts(label: str) -> tuple[str, dict[str, str], bool]:
    return *split_label(label), label.endswith(SHIPPED_MARK)


def _canonical(name: str, options: Mapping[str, str], is_marked: bool) -> object:
    return name, {key: _value(text) for key, text in options.items()}, is_marked


def _value(text: str) -> object:
    try:
        return float(text) if text.lower() != "nan" else "nan"
    except ValueError:
        return _TRUTHS.get(text.lower(), PurePath(text.lower()))


def asks_for_core(all_results: Sequence[Results], suites: Names) -> bool:
    return CORE in split_names(suites) and all(r.layout.name != CORE for r in all_results)


def choose_suites(
    registry: Registry, all_results: Sequence[Results], suites: Names
) -> list[Results]:
    """`core` stands for those of its suites that are there."""
    by_name, names = {results.layout.name: results for results in all_results}, split_names(suites)
    if asks_for_core(all_results, suites):
        core = [name for name in core_suites(registry.tasks.values()) if name in by_name]
        names = [each for name in names for each in (core if name == CORE and core else [name])]
    for name in names:
        if name not in by_name:
            raise unknown("suite among the results,", name, by_name)
    return [by_name[name] for name in dict.fromkeys(names or by_name)]


def narrow(
    registry: Registry,
    all_results: Sequence[Results],
    methods: Names,
    where: Where,
    *,
    keep_chance: bool,
) -> list[Results]:
    """Each suite with only the wanted records, which may be none."""
    labels = stored_labels(methods, [label for r in all_results for label in r.methods])
    conditions = [record.conditions for results in all_results for record in results.records]
    wanted = iter(matching(conditions, where))
    narrowed = []
    for results in all_results:
        records = [record for record in results.records if next(wanted)]
        if labels:
            task = registry.task(results.layout.task) if keep_chance else None
            shown = labels | ({results.chance_label(task.chance)} if task else set())
            cases = {record.case_key for record in records if record.method in labels}
            records = [r for r in records if r.method in shown and r.case_key in cases]
        narrowed.append(results.only(records))
    return narrowed


def choose_results(
    registry: Registry,
    all_results: Sequence[Results],
    methods: Names,
    where: Where,
    *,
    keep_chance: bool,
) -> list[Results]:
    """Suites that are left with none of the wanted results are left out."""
    narrowed = narrow(registry, all_results, methods, where, keep_chance=keep_chance)
    if not (chosen := [results for results in narrowed if results.records]):
        raise InputError("No result meets all of those conditions.")
    return chosen

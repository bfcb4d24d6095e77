"""Choosing among stored results, as `--suite`, `--methods` and `--where` do."""

from collections.abc import Sequence

from ..core.labels import SHIPPED_MARK, Names, split_label, split_names, without_seed
from ..core.registry import Registry
from ..core.selection import Where, matching
from ..errors import InputError, unknown
from .records import Results


def stored_labels(wanted: Names, stored: Sequence[str]) -> set[str]:
    """The labels that a list names, whatever the order of their options, and their repeats."""
    labels = set()
    for label in split_names(wanted):
        same = {
            other
            for other in stored
            if _canonical(label) in (_canonical(other), _canonical(without_seed(other)))
        }
        if not same:
            raise unknown("method among the results,", label, sorted(stored))
        labels |= same
    return labels


def _canonical(label: str) -> tuple[str, dict[str, float | str], bool]:
    name, options = split_label(label)
    return name, {key: _value(text) for key, text in options.items()}, label.endswith(SHIPPED_MARK)


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()


def choose_suites(all_results: Sequence[Results], suites: Names) -> list[Results]:
    by_name = {results.layout.name: results for results in all_results}
    for name in (names := split_names(suites)):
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

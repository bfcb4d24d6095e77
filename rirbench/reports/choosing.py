"""Choosing which stored results to show."""

from collections.abc import Sequence

from ..core.options import split_label, split_outside_brackets
from ..core.registry import Registry
from ..core.selection import Where, matching
from ..errors import InputError, unknown
from ..results.records import Results


def stored_labels(text: str, all_results: Sequence[Results]) -> list[str]:
    """The stored methods that a list names, whatever the order of their options."""
    stored = {label for results in all_results for label in results.methods}
    labels = []
    for label in split_outside_brackets(text):
        same = [other for other in stored if _canonical(other) == _canonical(label)]
        if not same:
            raise unknown("method among the results,", label, sorted(stored))
        labels += same
    return labels


def _canonical(label: str) -> tuple[str, dict[str, float | str]]:
    name, options = split_label(label)
    return name, {key: _value(text) for key, text in options.items()}


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()


def choose_suites(all_results: Sequence[Results], suites: str) -> list[Results]:
    by_name = {results.layout.name: results for results in all_results}
    for name in (names := split_outside_brackets(suites)):
        if name not in by_name:
            raise unknown("suite among the results,", name, by_name)
    return [by_name[name] for name in names or by_name]


def choose_results(
    registry: Registry,
    all_results: Sequence[Results],
    methods: str,
    where: Where,
    *,
    keep_chance: bool,
) -> list[Results]:
    """Suites that are left with none of the wanted results are left out."""
    labels = set(stored_labels(methods, all_results))
    wanted = iter(
        matching([r.conditions for results in all_results for r in results.records], where)
    )
    chosen = []
    for results in all_results:
        records = [record for record in results.records if next(wanted)]
        if labels:
            extra = {registry.task(results.layout.task).chance} if keep_chance else set()
            cases = {record.case_key for record in records if record.method in labels}
            records = [r for r in records if r.method in labels | extra and r.case_key in cases]
        if records:
            chosen.append(results.only(records))
    if not chosen:
        raise InputError("No result meets all of those conditions.")
    return chosen

"""Deciding which results may share a table.

They must be current, which `staleness` decides for tables, runs, reports and publishing alike. They
must also answer the same problems, and be scored by the same metrics.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.labels import without_seed
from ...errors import abridged
from .probes import probes_agree
from .records import NOT_REPEATABLE, MethodEntry, Record, Results, SuiteEntry

CASE_CHANGED = "the settings or the data of the cases have changed"
TO_REVIEW = "their cases or scores are of other code, and were not checked again"

_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-3, 1e-9
"""A metric has changed if a chance score moves by this share of its largest, plus this amount."""


def staleness(
    suite: SuiteEntry, methods: Iterable[MethodEntry], records: Iterable[Record]
) -> Iterator[tuple[Record, str]]:
    """Yield each record with the reason why it is stale for that suite and those methods, or ""
    if it is current.
    """
    entries, cases = {entry.key: entry for entry in methods}, set(suite.case_keys)
    files = {key: dict(entry.files) for key, entry in entries.items()}
    for record in records:
        entry, known = entries[record.method_key], files[record.method_key]
        edited = f"{record.method} has changed since it was run"
        if record.case_key not in cases:
            yield record, CASE_CHANGED
        elif entry.is_published:
            is_sealed = record.seal == entry.seal_for(record)
            yield record, "" if is_sealed else "they were published for other cases or other code"
        elif record.fingerprint != entry.fingerprint:
            yield record, f"{edited}, in its code, a library or a file that it declares"
        elif record.generation != entry.generation:
            yield record, f"{edited}, as a recheck showed"
        elif changed := [n for n, old in record.files.items() if known.setdefault(n, old) != old]:
            yield record, f"{edited}, in '{changed[0]}'"
        else:
            is_built_alike = record.builder == suite.builder
            is_scored_alike = record.scorer == suite.scorer or record.status != "ok"
            yield record, "" if is_built_alike and is_scored_alike else TO_REVIEW


def current_results(
    suite: SuiteEntry, methods: Iterable[MethodEntry], records: Iterable[Record]
) -> Results:
    """Return the current records, with a note on the stale ones that leave a gap in the table."""
    entries = list(methods)
    judged = list(staleness(suite, entries, records))
    current = [record for record, reason in judged if not reason]
    rows, cases = {(r.case, r.method_key) for r in current}, {r.case for r in current}
    gaps = {
        (record.case, record.method_key): (record.method, reason)
        for record, reason in judged
        if reason and (reason != CASE_CHANGED or record.case in cases)
    }
    counts = Counter(cause for row, cause in gaps.items() if row not in rows)
    notes = [
        f"{label}: {count} results are excluded as stale, because {reason}. Run it again."
        for (label, reason), count in sorted(counts.items())
    ]
    # A run that was killed before its recheck has not marked the entry.
    remembering = {record.method_key for record in current if record.memory}
    marked = {"recheck": NOT_REPEATABLE}
    entries = [e.model_copy(update=marked) if e.key in remembering else e for e in entries]
    return Results(suite, entries, current, notes)


def newest_scores(results: Results) -> Results:
    """Return the results without the scores of which some row has a later version."""
    newest: dict[str, int] = {}
    for record in results.records:
        newest |= {name: max(v, newest.get(name, 1)) for name, v in record.versions.items()}
    if not newest:
        return results
    records, notes = _comparable(results.records, newest, set())
    return results.only(records, *notes)


def _comparable(
    records: Iterable[Record], versions: dict[str, int], changed: set[str]
) -> tuple[list[Record], list[str]]:
    """Drop the `changed` scores and those of other versions. Return the records, and notes."""
    kept, lost = [], defaultdict[str, set[str]](set)
    for record in records:
        other = {n for n in record.scores if record.versions.get(n, 1) != versions.get(n, 1)}
        if dropped := other | (changed & record.scores.keys()):
            lost[record.method] |= dropped
            scores = {name: x for name, x in record.scores.items() if name not in dropped}
            record = record.model_copy(update={"scores": scores})
        kept.append(record)
    methods = defaultdict(list)
    for label, names in sorted(lost.items()):
        methods[abridged(sorted(names), 6)].append(label)
    return kept, [
        f"{', '.join(labels)}: the scores {names} are left out, because their metric has changed."
        for names, labels in methods.items()
    ]


class Differences(NamedTuple):
    """The ways in which some results cannot be compared with a reference.

    `cases` are the keys of the cases that were built otherwise. `scores` are the names of the
    scores whose metric changed though its version did not.
    """

    cases: set[str]
    scores: set[str]


def differences(reference: Results, other: Results, chance: str) -> Differences:
    """Compare the cases by their probes, and the metrics by the scores of the chance row."""
    probes = {record.case_key: record.probe for record in reference.records if record.probe}
    theirs = {record.case_key: record.probe for record in other.records if record.probe}
    cases = {key for key in theirs if not probes_agree(theirs[key], probes.get(key, {}))}
    ours, old = (
        results.methods.get(results.chance_label(chance)) for results in (reference, other)
    )
    if not (ours and old and (ours.shipped or ours.fingerprint == old.fingerprint)):
        return Differences(cases, set())
    # The chance method gives both the same answers, so its scores differ only if a metric does.
    before = {r.case_key: r for r in other.records if r.method == old.label}
    pairs = defaultdict(list)
    for record in reference.records:
        if record.method == ours.label and (was := before.get(record.case_key)):
            for name in record.scores.keys() & was.scores.keys():
                is_alike = record.versions.get(name) == was.versions.get(name)
                if is_alike and record.case_key not in cases:
                    pairs[name].append((record.scores[name], was.scores[name]))
    return Differences(cases, {name for name, values in pairs.items() if _differ(values)})


def _differ(pairs: list[tuple[float, float]]) -> bool:
    limit = _RELATIVE_TOLERANCE * max(abs(x) for pair in pairs for x in pair) + _ABSOLUTE_TOLERANCE
    return any(abs(first - second) > limit for first, second in pairs)


def joined(own: Results, published: Results, chance: str) -> Results:
    """Add to `own` the published results of other methods on its cases, as far as they compare."""
    cases = {record.case_key for record in own.records}
    rows = set(map(_row, own.methods.values()))
    entries = [entry for entry in published.methods.values() if _row(entry) not in rows]
    labels = {entry.label for entry in entries}
    offered = [r for r in published.records if r.method in labels and r.case_key in cases]
    unlike = differences(own, published, chance)
    notes = []
    if outdated := [record for record in offered if record.case_key in unlike.cases]:
        notes.append(
            f"{', '.join(sorted({record.method for record in outdated}))}: {len(outdated)} "
            "published results are excluded as stale, because their cases were built otherwise."
        )
    versions = {name: v for record in own.records for name, v in record.versions.items()}
    same_cases = [record for record in offered if record.case_key not in unlike.cases]
    added, lost = _comparable(same_cases, versions, unlike.scores)
    return Results(
        own.suite,
        [*entries, *own.methods.values()],
        [*own.records, *added],
        [*own.excluded, *notes, *lost],
    )


def _row(entry: MethodEntry) -> tuple[str, bool]:
    """Return the key that a method shares with its repeats."""
    return without_seed(entry.key[0]), entry.shipped

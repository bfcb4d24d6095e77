"""Which results belong in one table: those of the same problems and metrics."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ...core.labels import without_seed
from ...errors import abridged
from .probes import probes_agree
from .records import Record, Results

_SCORE_TOLERANCE = 1e-3


def newest_scores(results: Results) -> Results:
    """Without the scores of which some row has a later version."""
    newest: dict[str, int] = {}
    for record in results.records:
        newest |= {name: max(v, newest.get(name, 1)) for name, v in record.versions.items()}
    if not newest:
        return results
    records, notes = _without(results.records, newest, set())
    return results.only(records, *notes)


def _without(
    records: Iterable[Record], versions: dict[str, int], changed: set[str]
) -> tuple[list[Record], list[str]]:
    """The records without the `changed` scores and those of other versions, and what that lost."""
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


@dataclass(frozen=True)
class Differences:
    """How other results differ from a reference: by the keys of the cases that were built
    otherwise, and the scores whose metric changed though its version did not."""

    cases: set[str]
    scores: set[str]


def differences(reference: Results, other: Results, chance: str) -> Differences:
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
    limit = _SCORE_TOLERANCE * max(abs(x) for pair in pairs for x in pair) + 1e-9
    return any(abs(first - second) > limit for first, second in pairs)


def joined(own: Results, published: Results, chance: str) -> Results:
    """`own`, and on its cases the methods that only `published` has, as far as they compare."""
    cases = {record.case_key for record in own.records}
    rows = {
        (without_seed(label), shipped) for label, shipped in (m.key for m in own.methods.values())
    }
    entries = [
        m for m in published.methods.values() if (without_seed(m.key[0]), m.shipped) not in rows
    ]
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
    added, lost = _without(same_cases, versions, unlike.scores)
    return Results(
        own.suite,
        [*entries, *own.methods.values()],
        [*own.records, *added],
        [*own.excluded, *notes, *lost],
    )

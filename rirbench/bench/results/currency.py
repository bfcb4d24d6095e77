"""Whether a stored result is current. Tables, runs, reports and publishing all ask `staleness`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from .records import MethodEntry, Record, Results, SuiteEntry

CASE_CHANGED = "the settings or the data of the cases have changed"
TO_REVIEW = "their cases or scores are of other code, and were not checked again"


def staleness(
    suite: SuiteEntry, methods: Iterable[MethodEntry], records: Iterable[Record]
) -> Iterator[tuple[Record, str]]:
    """Each record, and why it is not of that suite and those methods, or "" if it is."""
    entries, cases = {entry.key: entry for entry in methods}, set(suite.case_keys)
    files = {key: dict(entry.files) for key, entry in entries.items()}
    for record in records:
        entry, known = entries[record.method_key], files[record.method_key]
        edited = f"{record.method} has changed since it was run"
        if record.case_key not in cases:
            yield record, CASE_CHANGED
        elif entry.is_published:
            is_sealed = record.seal in ("", entry.seal_for(record))
            yield record, "" if is_sealed else "they were published for other cases or other code"
        elif record.fingerprint != entry.fingerprint:
            yield record, f"{edited}, in its code, a library or a file that it declares"
        elif record.generation != entry.generation:
            yield record, f"{edited}, as a recheck showed"
        elif changed := [n for n, old in record.files.items() if known.setdefault(n, old) != old]:
            yield record, f"{edited}, in '{changed[0]}'"
        else:
            is_built_alike = suite.builder in ("", record.builder)
            is_scored_alike = suite.scorer in ("", record.scorer) or record.status != "ok"
            yield record, "" if is_built_alike and is_scored_alike else TO_REVIEW


def current_results(
    suite: SuiteEntry, methods: Iterable[MethodEntry], records: Iterable[Record]
) -> Results:
    """The current records, and a note on those that leave a gap in their table."""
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
    return Results(suite, entries, current, notes)

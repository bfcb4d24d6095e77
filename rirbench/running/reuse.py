"""Rule 1: a stored result is reused only if running it now would give the same."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ..core.options import Variant
from ..core.registry import Registry
from ..core.task import Task
from ..errors import InputError
from ..results.inputs import hashes_now
from ..results.records import MethodEntry, MethodKey, Record, SuiteEntry
from .plan import plan_method

log = logging.getLogger(__name__)


def loadable(registry: Registry, task: Task, entry: MethodEntry) -> Variant | None:
    """The method behind stored results, if a plugin that is loaded offers it."""
    if not entry.self_reported:
        with suppress(InputError):
            return registry.variant(entry.key[0], task.name, entry.shipped)
    return None


def with_files_now(entry: MethodEntry, variant: Variant, records: Iterable[Record]) -> MethodEntry:
    """The entry, with today's hashes of the files that its results have read."""
    names = {name for r in records if r.fingerprint == entry.fingerprint for name in r.files}
    return entry.model_copy(update={"files": hashes_now(variant, names)})


def as_now(
    registry: Registry, task: Task, entry: MethodEntry, records: Iterable[Record]
) -> MethodEntry:
    """The entry that a run would declare now, or the stored one where that cannot be known."""
    if entry.tracked and (variant := loadable(registry, task, entry)):
        with suppress(InputError):  # A declared file is gone, so the method no longer loads.
            now = plan_method(task, variant).entry.model_copy(update={"stem": entry.stem})
            return with_files_now(now, variant, records)
    return entry


def after_edits(
    registry: Registry, task: Task, entry: MethodEntry, records: Sequence[Record]
) -> MethodEntry:
    """The entry of a method that a run was not asked for. Its user's edits set its results aside,
    but an upgrade does not, since stored results stay whole in later releases."""
    now = as_now(registry, task, entry, records)
    is_edited = not entry.shipped and now.own_fingerprint != entry.own_fingerprint
    known = {entry.fingerprint, *(record.fingerprint for record in records)}
    if is_edited or now.fingerprint in known:
        return now
    log.warning("%s keeps its results, from before an upgrade that may change them.", entry.label)
    variant = None if entry.shipped else loadable(registry, task, entry)
    return with_files_now(entry, variant, records) if variant else entry


def by_method(records: Iterable[Record]) -> dict[MethodKey, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.method_key].append(record)
    return groups


def is_of(entry: MethodEntry, record: Record) -> bool:
    """Whether the record came from that entry's code and files."""
    return record.fingerprint == entry.fingerprint and all(
        entry.files.get(name, value) == value for name, value in record.files.items()
    )


def to_review(
    suite: SuiteEntry, entries: Sequence[MethodEntry], records: Iterable[Record]
) -> list[Record]:
    """The current records whose cases were built, or scored, by other code than the suite's."""
    cases, by_key = set(suite.case_keys), {entry.key: entry for entry in entries}
    return [
        record
        for record in records
        if record.case_key in cases
        and is_of(by_key[record.method_key], record)
        and (
            record.builder != suite.builder
            or (record.status == "ok" and record.scorer != suite.scorer)
        )
    ]

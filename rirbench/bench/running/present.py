"""Checking whether a method has changed since its results were stored.

A method's *entry* (`MethodEntry`) holds the hashes of its code and files, and a stored record is
stale if it has other hashes. The functions here work out the entry that the method would get now.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...core.opened_files import hashes_now, home_of
from ...core.options import Variant
from ...core.registry import Registry
from ...core.task import Task
from ...errors import InputError
from ..results.records import NOT_RECHECKED, MethodEntry, Record, by_row
from ..results.store import Store
from .plan import Plan, plan_method

log = logging.getLogger(__name__)


def loadable(registry: Registry, task: Task, entry: MethodEntry) -> Variant | None:
    """Return the method that a stored entry describes, or None if no loaded plugin offers it."""
    if not entry.self_reported:
        with suppress(InputError):
            return registry.variant(entry.key[0], task.name, entry.shipped)
    return None


def carried_over(
    new: MethodEntry, stored: MethodEntry, variant: Variant, records: Iterable[Record]
) -> MethodEntry:
    """Return the `new` entry, completed so that it can replace the `stored` one.

    It keeps the stored file name and generation, and the recheck's mark unless an outside method's
    code has changed. The files that the method read for its `records` are hashed as they are now.
    """
    names = {name for r in records if r.fingerprint == new.fingerprint for name in r.files}
    keeps_mark = new.fingerprint == stored.fingerprint or new.shipped
    fields: dict[str, object] = {"stem": stored.stem, "generation": stored.generation}
    fields["recheck"] = stored.recheck if keeps_mark else NOT_RECHECKED
    fields["files"] = hashes_now(home_of(variant), names)
    return new.model_copy(update=fields)


def as_now(
    registry: Registry, task: Task, suite: str, entry: MethodEntry, records: Iterable[Record]
) -> MethodEntry:
    """Return the entry that a run would store now, or `entry` itself if that cannot be known."""
    if entry.tracked and (variant := loadable(registry, task, entry)):
        with suppress(InputError):  # A declared file is gone, so the method no longer loads.
            return carried_over(plan_method(task, suite, variant).entry, entry, variant, records)
    return entry


def _unasked_entry(
    registry: Registry, task: Task, suite: str, entry: MethodEntry, records: Sequence[Record]
) -> MethodEntry:
    """Return the entry to store for a method that has results, but is not part of this run.

    The user's edits to the method make its results stale. An upgrade of rirbench or of a library
    does not, since stored results must stay usable in later releases.
    """
    now = as_now(registry, task, suite, entry, records)
    is_edited = not entry.shipped and now.own_fingerprint != entry.own_fingerprint
    if is_edited or now.fingerprint in {entry.fingerprint, *(r.fingerprint for r in records)}:
        return now
    log.warning("%s keeps its results, from before an upgrade that may change them.", entry.label)
    variant = loadable(registry, task, entry)
    return carried_over(entry, entry, variant, records) if variant else entry


def declare(
    registry: Registry, plan: Plan, store: Store, *, fresh: bool
) -> tuple[list[MethodEntry], list[Record]]:
    """Store which cases and which code are current now, and return all entries and records.

    With `fresh`, the records that the plan wants are deleted first, so that a killed run leaves no
    old result among the new.
    """
    name, earlier = plan.name, {entry.key: entry for entry in store.entries(plan.name)}
    stored = {record.key: record for record in store.records(name, earlier.values())}
    rows = by_row(stored.values())
    entries = [
        carried_over(new, earlier.get(new.key, new), plan.variants[new.key], rows[name, new.key])
        for new in store.placed(name, [method.entry for method in plan.recipe.methods.values()])
    ]
    entries += [
        _unasked_entry(registry, plan.task, name, entry, rows[name, key])
        for key, entry in earlier.items()
        if key not in plan.variants
    ]
    for record in filter(None, (stored.pop(key, None) for key in plan.wanted if fresh)):
        store.record_file(name, record.stem, record.case_key).unlink(missing_ok=True)
    _warn_of_removed_cases(plan, store, stored.values())
    store.declare(plan.suite, [entry for entry in entries if entry != earlier.get(entry.key)])
    return entries, list(stored.values())


def _warn_of_removed_cases(plan: Plan, store: Store, records: Iterable[Record]) -> None:
    last = store.suite_entry(plan.name)
    gone = set(last.case_keys if last else ()).difference(plan.suite.case_keys)
    names = {case.name for case in plan.cases} if gone else ()
    dropped = Counter(r.method for r in records if r.case_key in gone and r.case not in names)
    for label, count in sorted(dropped.items()):
        log.warning(
            "%s: %d results are excluded as stale, because %s no longer has their cases.",
            *(label, count, plan.name),
        )

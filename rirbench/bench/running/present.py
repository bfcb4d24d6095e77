"""Checking whether a method has changed since its results were stored.

A method's *entry* (`MethodEntry`) holds the hashes of its code and files, and a stored record is
stale if it has other hashes. The functions here work out the entry that the method would get now.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...core.opened_files import hashes_now, home_of
from ...core.options import Variant
from ...core.registry import Registry
from ...core.task import Task
from ...errors import InputError
from ..results.records import NOT_RECHECKED, MethodEntry, MethodKey, Record
from .plan import plan_method

log = logging.getLogger(__name__)


def by_method(records: Iterable[Record]) -> dict[MethodKey, list[Record]]:
    """Group records by their method. Looking up a method that has none gives an empty list."""
    groups = defaultdict(list)
    for record in records:
        groups[record.method_key].append(record)
    return groups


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


def unasked_entry(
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

"""Stored methods as they are at present, to set beside the results that they once gave."""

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
    groups = defaultdict(list)
    for record in records:
        groups[record.method_key].append(record)
    return groups


def loadable(registry: Registry, task: Task, entry: MethodEntry) -> Variant | None:
    """The method behind stored results, if a plugin that is loaded offers it."""
    if not entry.self_reported:
        with suppress(InputError):
            return registry.variant(entry.key[0], task.name, entry.shipped)
    return None


def continued(
    new: MethodEntry, stored: MethodEntry, variant: Variant, records: Iterable[Record]
) -> MethodEntry:
    """The new entry in the stored one's place, with today's hashes of the files that it read."""
    names = {name for r in records if r.fingerprint == new.fingerprint for name in r.files}
    is_known = new.fingerprint == stored.fingerprint or new.shipped
    facts = {"stem": stored.stem, "generation": stored.generation}
    facts["files"] = hashes_now(home_of(variant), names)
    return new.model_copy(update=facts | {"recheck": stored.recheck if is_known else NOT_RECHECKED})


def as_now(
    registry: Registry, task: Task, suite: str, entry: MethodEntry, records: Iterable[Record]
) -> MethodEntry:
    """The entry that a run would declare now, or the stored one where that cannot be known."""
    if entry.tracked and (variant := loadable(registry, task, entry)):
        with suppress(InputError):  # A declared file is gone, so the method no longer loads.
            return continued(plan_method(task, suite, variant).entry, entry, variant, records)
    return entry


def after_edits(
    registry: Registry, task: Task, suite: str, entry: MethodEntry, records: Sequence[Record]
) -> MethodEntry:
    """The entry of a method that a run was not asked for. Its user's edits make its results stale,
    but an upgrade does not, since stored results stay whole in later releases."""
    now = as_now(registry, task, suite, entry, records)
    is_edited = not entry.shipped and now.own_fingerprint != entry.own_fingerprint
    if is_edited or now.fingerprint in {entry.fingerprint, *(r.fingerprint for r in records)}:
        return now
    log.warning("%s keeps its results, from before an upgrade that may change them.", entry.label)
    variant = loadable(registry, task, entry)
    return continued(entry, entry, variant, records) if variant else entry

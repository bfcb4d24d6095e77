"""Methods that share a row, in which each case is their mean."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...core.labels import without_seed
from ...errors import InputError
from ..results.records import RECHECK_MARKS, MethodEntry

Repeats = tuple[MethodEntry, list[int]]
"""A row's method, and the indices of the entries that it stands for."""


def rows_of(entries: Sequence[MethodEntry], names: Mapping[str, str], chance: str) -> list[Repeats]:
    """Other seeds of the same code are repeats, and so are methods that `names` calls alike."""
    seeds = defaultdict(list)
    for index, entry in enumerate(entries):
        seeds[without_seed(entry.label)].append(index)
    # The same label in every suite, whichever of the repeats that suite has.
    first_named = {name: label for label, name in reversed(list(names.items()))}
    rows = defaultdict(list)
    for plain, group in seeds.items():
        is_one_code = len(group) > 1 and len({entries[i].fingerprint for i in group}) == 1
        for index in group:
            own = entries[index].label
            label = plain if is_one_code else own
            name = names.get(label, names.get(own))
            rows[label if name is None else first_named[name]].append(index)
    for group in rows.values():
        if group[1:] and chance in (entries[index].label for index in group):
            raise InputError(f"The chance row {chance} cannot share its name with another method.")
    return [(merged(label, [entries[i] for i in group]), group) for label, group in rows.items()]


def merged(label: str, entries: Sequence[MethodEntry]) -> MethodEntry:
    """What a reader must know of any of them holds for the row."""
    marks = {entry.recheck for entry in entries}
    facts = {
        "label": label,
        "recheck": next((mark for mark in RECHECK_MARKS if mark in marks), ""),
        "self_reported": any(entry.self_reported for entry in entries),
        "caveat": " ".join(dict.fromkeys(entry.caveat for entry in entries if entry.caveat)),
        "trained_on": "; ".join(dict.fromkeys(e.trained_on for e in entries if e.trained_on)),
    }
    return entries[0].model_copy(update=facts)

"""Adding results to a published folder, which holds scores but no estimates of measured data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..formats.atomic import replacing, write_text
from ..hashing import digest
from .comparing import differences
from .estimates import to_arrays
from .records import FORMAT, MethodEntry, MethodKey, Record, Results, SuiteEntry
from .store import Store

_PUBLISHED_FIELDS = {
    *("format", "suite", "case", "case_key", "conditions", "method", "status", "reason"),
    *("seconds", "cpu_seconds", "scores", "versions"),
}


@dataclass(frozen=True)
class Publication:
    """A published suite as it is to be: every method's entry and records, however few."""

    suite: SuiteEntry
    entries: list[MethodEntry]
    records: list[Record]


def merge(new: Results, target: Store, chance: str, *, replace: bool) -> Publication:
    """The new results, and the published ones that are of other methods or of the same code."""
    name = new.layout.name
    old_entries = {entry.key: entry for entry in target.entries(name)}
    old = list(target.records(name, old_entries.values()))
    entries = old_entries | {e.key: _with_files(e, new.records) for e in new.methods.values()}
    same_code = {k for k, e in old_entries.items() if e.fingerprint == entries[k].fingerprint}
    same_code.add((chance, True))  # Its answers are the same in every release.
    unlike = differences(new, Results(new.suite, old_entries.values(), old), chance)
    cases = set(new.suite.case_keys) - unlike.cases
    fresh = {record.key: record for record in new.records}
    kept = [
        r for r in old if r.method_key in same_code and r.case_key in cases and r.key not in fresh
    ]
    if unlike.scores and kept:
        if not replace:
            raise InputError(
                f"The scores {', '.join(sorted(unlike.scores))} of {name} come from another metric "
                f"than the published ones of {_labels(r.method_key for r in kept)}. Run those "
                "too, or set their scores aside with --replace."
            )
        kept = [_without_scores(record, unlike.scores) for record in kept]
    records = [*kept, *fresh.values()]
    lost = {(r.case, r.method_key) for r in old} - {(r.case, r.method_key) for r in records}
    if lost and not replace:
        raise InputError(
            f"Publishing {name} would drop {len(lost)} published results of "
            f"{_labels(key for _, key in lost)}, which came from other code or other cases. "
            "Run those too, or allow it with --replace."
        )
    final = []
    for key, entry in entries.items():
        own, before = ([r for r in rows if r.method_key == key] for rows in (records, old))
        was = old_entries.get(key, entry)
        # Records that went missing stay counted, so that `check` fails until they are back.
        is_renewed = replace and any(record.key in fresh for record in own)
        missing = max(was.published_cases - len(before), 0) * (
            key in old_entries and not is_renewed
        )
        gained = len({r.case_key for r in own} - {r.case_key for r in before})
        count = max(len(own) + max(missing - gained, 0), entry.published_cases * (entry is not was))
        inherited = was.environments * any(record.key not in fresh for record in own)
        seen = [*inherited, *entry.environments, *(record.environment for record in own)]
        environments = [e for index, e in enumerate(seen) if e and e not in seen[:index]]
        final.append(
            entry.model_copy(update={"environments": environments, "published_cases": count})
        )
    # The rest holds paths and hashes of the machine that ran it.
    suite = SuiteEntry(layout=new.layout, case_keys=new.suite.case_keys)
    return Publication(suite, final, records)


def _labels(keys: Iterable[MethodKey]) -> str:
    return ", ".join(sorted({label for label, _ in keys}))


def _without_scores(record: Record, names: set[str]) -> Record:
    scores = {name: value for name, value in record.scores.items() if name not in names}
    return record.model_copy(update={"scores": scores})


def _with_files(entry: MethodEntry, records: Iterable[Record]) -> MethodEntry:
    """The files that a method read join its fingerprint, without their paths."""
    hashes = {h for r in records if r.method_key == entry.key for h in r.files.values()}
    fingerprint = digest(entry.fingerprint, sorted(hashes)) if hashes else entry.fingerprint
    return entry.model_copy(update={"fingerprint": fingerprint, "files": {}})


def _line(record: Record) -> str:
    brief = {
        "format": FORMAT,
        "method": record.method_key[0],
        "scores": {name: float(f"{value:.7g}") for name, value in record.scores.items()},
        "seconds": record.seconds and float(f"{record.seconds:.3g}"),
        "cpu_seconds": record.cpu_seconds and float(f"{record.cpu_seconds:.3g}"),
    }
    fields = _PUBLISHED_FIELDS - (set() if record.versions else {"versions"})
    return record.model_copy(update=brief).model_dump_json(include=fields) + "\n"


def write_publication(publication: Publication, target: Store, estimates: dict[Any, Any]) -> None:
    """`estimates` has, by the record's key, those that are to be kept for pictures."""
    name = publication.suite.layout.name
    order = {key: index for index, key in enumerate(publication.suite.case_keys)}
    records = sorted(publication.records, key=lambda record: order[record.case_key])
    entries = target.placed(name, publication.entries)
    target.declare(publication.suite, [entry for entry in entries if entry.published_cases])
    known = target.probes(name) | {r.case_key: r.probe for r in records if r.probe}
    target.write_probes(name, {key: known[key] for key in order if key in known})
    for entry in entries:
        own = [
            r.model_copy(update={"stem": entry.stem}) for r in records if r.method_key == entry.key
        ]
        file = target.published_file(name, entry.stem)
        if entry.published_cases:
            write_text(file, "".join(map(_line, own)))
        else:
            file.unlink(missing_ok=True)
            file.with_suffix(".json").unlink(missing_ok=True)
        # A record that has a fingerprint is new, so an earlier estimate is no longer its own.
        valid = {target.pictured_file(record) for record in own if not record.fingerprint}
        for stale in set(target.folder.glob(f"estimates/{name}/{entry.stem}/*.npz")) - valid:
            stale.unlink()
        for record in own:
            if record.key in estimates:
                _write_estimate(target, record, estimates[record.key])


def _write_estimate(target: Store, record: Record, estimate: Any) -> None:
    arrays: dict[str, Any] = {
        name: array.astype(np.float32) if array.ndim and array.dtype.kind == "f" else array
        for name, array in to_arrays(estimate)
    }
    with replacing(target.pictured_file(record)) as draft:
        np.savez_compressed(draft, **arrays)

"""Adding results to a published folder, which holds scores but no estimates of measured data."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...core.task import Task
from ...errors import InputError
from ...formats.atomic import replacing, write_text
from ...hashing import digest
from .currency import differences, staleness
from .estimates import to_arrays
from .probes import probes_agree
from .records import MethodEntry, MethodKey, Probe, Record, Results, SuiteEntry, by_row
from .regressions import changes
from .store import Store

_PUBLISHED_FIELDS = {
    *("format", "suite", "case", "case_key", "conditions", "method", "status", "reason"),
    *("seconds", "cpu_seconds", "scores", "versions", "metrics_edition", "seal"),
    *("added", "metric_errors"),
}

Sieve = Callable[[list[Record]], list[Record]]
"""A function that takes published records of unchanged code, and returns those that still hold."""

Estimates = dict[tuple[str, MethodKey], Any]
"""The estimates that are kept for pictures, by the keys of their records."""


def add_results(
    task: Task,
    new: Results,
    estimates: Estimates,
    sieve: Sieve,
    target: Store,
    draft: Store,
    replace: bool,
) -> None:
    """Write a suite's new results into `draft`, with those of `target` that still hold.

    These are the results of other methods or of the same code. Without `replace`, it is an error
    to lose any others.
    """
    name, chance = new.layout.name, (task.chance, True)
    # The rest of the suite's entry holds paths and hashes of the machine that ran it.
    suite = SuiteEntry(layout=new.layout, case_keys=new.suite.case_keys)
    old_entries = {entry.key: entry for entry in target.entries(name)}
    old = list(target.records(name, old_entries.values()))
    current = [r for r, reason in staleness(suite, old_entries.values(), old) if not reason]
    rescored = differences(new, Results(suite, old_entries.values(), current), task.chance).scores
    probes = _probes(target.probes(name), new.records, rescored)
    current = [r for r in current if probes_agree(r.probe, probes.get(r.case_key, {}))]
    fresh = {record.key: record for record in new.records}
    # The chance row is left alone, because any two git branches would otherwise conflict in it.
    for was in current:
        now = fresh.get(was.key) if was.method_key == chance and not rescored else None
        if now and _kinds_of_score(now) == _kinds_of_score(was):
            del fresh[was.key]
    renewed = {method for _, method in fresh}
    rows = by_row(new.records)
    entries = old_entries | {
        e.key: _with_files(e, rows[name, e.key]) for e in new.methods.values() if e.key in renewed
    }
    # The chance method's answers are the same in every release.
    edited = {k for k, e in old_entries.items() if e.fingerprint != entries[k].fingerprint}
    edited.discard(chance)
    kept = sieve([r for r in current if r.method_key not in edited and r.key not in fresh])
    records = [*(_without_scores(record, rescored) for record in kept), *fresh.values()]
    if not replace:
        replaced = [r for r in current if r.method_key in edited and r.key in fresh]
        _refuse_losses(task, old, kept, replaced, fresh, rescored)
    before, after = by_row(old), by_row(records)
    final = [
        _counted(entry, old_entries.get(key), before[name, key], after[name, key], replace)
        for key, entry in entries.items()
    ]
    _write(draft, suite, final, records, probes, estimates)


def _kinds_of_score(record: Record) -> object:
    return record.scores.keys(), record.versions, record.added


def _probes(old: dict[str, Probe], new: Iterable[Record], rescored: set[str]) -> dict[str, Probe]:
    """Return all probes. A case gets a new edition if it is new, or built or scored otherwise."""
    changed = dict(old) if rescored else {}
    for key, probe in {record.case_key: record.probe for record in new if record.probe}.items():
        if key not in old or not probes_agree(probe, old[key]):
            changed[key] = probe
    return old | {
        key: probe | {"edition": digest(probe, sorted(rescored))[:8]}
        for key, probe in changed.items()
    }


def _refuse_losses(
    task: Task,
    old: list[Record],
    kept: list[Record],
    replaced: list[Record],
    fresh: dict[tuple[str, MethodKey], Record],
    rescored: set[str],
) -> None:
    """Refuse to drop published scores or results, or to overwrite another author's."""
    if rescored and kept:
        raise InputError(
            f"The scores {', '.join(sorted(rescored))} of {kept[0].suite} come from another metric "
            f"than the published ones of {_labels(kept)}. Run those too, or drop their scores with "
            "--replace."
        )
    rows = {(record.case, record.method_key) for record in [*kept, *fresh.values()]}
    if lost := [record for record in old if (record.case, record.method_key) not in rows]:
        raise InputError(
            f"Publishing {lost[0].suite} would drop {len(lost)} published results of "
            f"{_labels(lost)}, which came from other code or other cases. Run those too, or allow "
            "it with --replace."
        )
    answered = [record for record in replaced if not record.shipped and record.status == "ok"]
    if others := [r for r in answered if any(changes(task, None, r, fresh[r.key]))]:
        raise InputError(
            f"{others[0].suite} has other published results of {_labels(others)}, from other code. "
            "If that is an earlier version of yours, give --replace. If not, rename your method."
        )


def _counted(
    entry: MethodEntry,
    was: MethodEntry | None,
    before: list[Record],
    own: list[Record],
    replace: bool,
) -> MethodEntry:
    """Return the entry with its count of cases, and the machines that solved them."""
    count, inherited = max(len(own), 0 if entry is was else entry.published_cases), []
    if was and (entry is was or not replace):
        # Records that went missing stay counted, so that `check` fails until they are back.
        gained = len({r.case_key for r in own} - {r.case_key for r in before})
        count = max(count, len(own) + was.published_cases - len(before) - gained)
    if was and not all(record.fingerprint for record in own):  # Only new records have one.
        inherited = was.environments
    seen = [*inherited, *entry.environments, *(record.environment for record in own)]
    environments = [e for index, e in enumerate(seen) if e and e not in seen[:index]]
    return entry.model_copy(update={"environments": environments, "published_cases": count})


def _labels(records: Iterable[Record]) -> str:
    return ", ".join(sorted({record.method for record in records}))


def _without_scores(record: Record, names: set[str]) -> Record:
    scores = {name: value for name, value in record.scores.items() if name not in names}
    return record.model_copy(update={"scores": scores})


def _with_files(entry: MethodEntry, records: Iterable[Record]) -> MethodEntry:
    """Fold the hashes of the files that a method read into its fingerprint, without their paths."""
    hashes = {h for r in records for h in r.files.values()}
    fingerprint = digest(entry.fingerprint, sorted(hashes)) if hashes else entry.fingerprint
    return entry.model_copy(update={"fingerprint": fingerprint, "files": {}, "generation": 0})


def _line(record: Record, entry: MethodEntry) -> str:
    """Return the record as a line of JSON, with its scores to 7 digits and its times to 3."""
    brief = {
        "seal": entry.seal_for(record),
        "method": record.method_key[0],
        "scores": {name: float(f"{value:.7g}") for name, value in record.scores.items()},
        "seconds": record.seconds and float(f"{record.seconds:.3g}"),
        "cpu_seconds": record.cpu_seconds and float(f"{record.cpu_seconds:.3g}"),
    }
    optional = ("versions", "metrics_edition", "added", "metric_errors")
    empty = {name for name in optional if not getattr(record, name)}
    return record.model_copy(update=brief).model_dump_json(include=_PUBLISHED_FIELDS - empty) + "\n"


def _write(
    target: Store,
    suite: SuiteEntry,
    entries: list[MethodEntry],
    records: list[Record],
    probes: dict[str, Probe],
    estimates: Estimates,
) -> None:
    """Write the whole of a published suite, and remove the files of methods with no results."""
    name, order = suite.layout.name, {key: index for index, key in enumerate(suite.case_keys)}
    rows = by_row(sorted(records, key=lambda record: order[record.case_key]))
    entries = target.placed(name, entries)
    target.declare(suite, [entry for entry in entries if entry.published_cases])
    target.write_probes(name, {key: probes[key] for key in order if key in probes})
    for entry in entries:
        own = [
            r.model_copy(update={"stem": entry.stem, "probe": probes.get(r.case_key, {})})
            for r in rows[name, entry.key]
        ]
        file = target.published_file(name, entry.stem)
        if entry.published_cases:
            write_text(file, "".join(_line(record, entry) for record in own))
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

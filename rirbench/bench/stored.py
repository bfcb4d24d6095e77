"""Opening a folder of results, and keeping its tables up to date."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.cases import CaseSpec, expand
from ..core.labels import Names
from ..core.registry import Plugins, Registry, registry_with
from ..core.selection import TEST, Split, Where, split_name
from ..core.suite import Suite, read_suite
from ..core.task import core_suites
from ..errors import InputError
from .described import described
from .ranking.board import Scoreboard
from .reports import folder as tables
from .reports import tabular
from .results import choosing
from .results.comparing import joined
from .results.currency import staleness
from .results.probes import probe_of, probes_agree
from .results.records import Results
from .results.store import Store, shipped_store
from .running.present import as_now, by_method

if TYPE_CHECKING:
    import pandas as pd

    from .research import Case

log = logging.getLogger(__name__)


def scoreboard_of(
    registry: Registry, results: Results, names: Mapping[str, str] | None = None
) -> Scoreboard:
    return Scoreboard(registry.task(results.layout.task), described(registry, results), names)


def check_comparable_to_published(split: str) -> None:
    if split != TEST:
        raise InputError(f"Published results are of the split test, so {split} has none to add.")


def add_published(registry: Registry, results: Results) -> Results:
    """Add the shipped results of other methods on the same cases."""
    check_comparable_to_published(results.suite.split)
    shipped, layout = shipped_store(), results.layout
    if layout.name not in shipped.suites():
        return results
    return joined(results, shipped.results(layout.name), registry.task(layout.task).chance)


def log_excluded(*all_results: Results) -> None:
    for note in dict.fromkeys(f"{r.layout.name}: {n}" for r in all_results for n in r.excluded):
        log.warning("%s", note)


def warn_of_partial_core(scoreboards: Sequence[Scoreboard]) -> None:
    whole = [each.layout.name for each in scoreboards if each.is_whole]
    for task in {each.task.name: each.task for each in scoreboards}.values():
        if lacking := [name for name in core_suites([task]) if name not in whole]:
            names = ", ".join(lacking)
            log.warning("%s has no overall figure, which needs all of %s.", task.name, names)


def suite_now(registry: Registry, store: Store, results: Results) -> Suite | None:
    """The results' suite as its plugin or its file defines it now, or else as it was run."""
    entry, name = results.suite, results.layout.name
    if name in registry.suites or not entry.definition:
        return registry.suites.get(name)
    origin = (store.folder.resolve() / entry.origin).resolve()
    if not (entry.origin and origin.exists()):
        return Suite(**entry.definition)
    if origin.suffix.lower() == ".toml" and (suite := read_suite(origin)).name == name:
        return suite
    # The project may have moved.
    return Suite.model_validate(entry.definition | {"folder": origin.parent})


def cases_now(registry: Registry, store: Store, results: Results) -> list[CaseSpec]:
    suite = suite_now(registry, store, results)
    return expand(registry.task(suite.task), suite, results.suite.split) if suite else []


def changes_since(
    registry: Registry, results: Results, cases: Sequence[CaseSpec]
) -> dict[str, str]:
    """For each method whose stored results a run on those cases would not reuse, the reason."""
    task, groups = registry.task(results.layout.task), by_method(results.records)
    suite = results.suite.model_copy(update={"case_keys": [case.key for case in cases]})
    entries = [
        as_now(registry, task, results.layout.name, entry, groups[entry.key])
        for entry in results.methods.values()
    ]
    return {r.method: reason for r, reason in staleness(suite, entries, results.records) if reason}


def origin_in(store: Store, suite: Suite) -> str:
    """Relative, so that a project may be moved or copied together with its results."""
    return os.path.relpath(suite.origin, store.folder.resolve()) if suite.origin else ""


def displaced_origin(store: Store, suite: Suite, cases: Sequence[CaseSpec]) -> Path | None:
    """Another file of the user's, whose stored results this suite of the same name would hide."""
    stored = store.suite_entry(suite.name)
    if not (stored and stored.origin and suite.origin):
        return None
    other = (store.folder.resolve() / stored.origin).resolve()
    is_same = other == suite.origin or {case.key for case in cases} & set(stored.case_keys)
    return None if is_same else other


def check_writable(
    registry: Registry, store: Store, suite: Suite, cases: Sequence[CaseSpec]
) -> None:
    """Fail before a run, not after it."""
    if store.is_published():
        raise InputError(f"'{store.folder}' holds published results. Run into another folder.")
    # A standard suite's file moves with each installation, so only its title tells it from a
    # user's older suite of that name.
    stored = store.suite_entry(suite.name)
    is_standard = suite.name in registry.suites and stored and stored.layout.title == suite.title
    if not is_standard and (other := displaced_origin(store, suite, cases)):
        raise InputError(
            f"'{store.folder}' holds another suite named {suite.name}, from '{other}'. "
            "Give this one another name, or run into another folder."
        )
    tables.check_tables(store.folder, suite.name)


def rebuild_tables(registry: Registry, store: Store, suite: str, with_published: bool) -> Results:
    """Write `<suite>.md` and `results.csv` from the whole store. Returns that suite's results."""
    everything = {name: store.results(name) for name in store.suites()}
    if with_published:
        everything[suite] = add_published(registry, everything[suite])
    if everything[suite].records:
        tables.write_suite_page(store.folder, scoreboard_of(registry, everything[suite]))
    else:
        (store.folder / f"{suite}.md").unlink(missing_ok=True)
    tables.write_case_table(store.folder, list(everything.values()))
    return everything[suite]


def open_results(
    registry: Registry,
    store: Store,
    suite: Names,
    methods: Names,
    where: Where,
    with_published: bool,
    *,
    keep_chance: bool,
) -> list[Results]:
    """The chosen results, with a message on those that are stale or out of date."""
    found = choosing.choose_suites(registry, store.all_results(), suite)
    if not store.is_published():
        for results in found:
            _warn_of_changes(registry, store, results)
    if with_published:
        found = [add_published(registry, results) for results in found]
    log_excluded(*found)
    return choosing.choose_results(registry, found, methods, where, keep_chance=keep_chance)


def _warn_of_changes(registry: Registry, store: Store, results: Results) -> None:
    """Stored results open whole, but their owner should know what a run would not reuse."""
    name = results.layout.name
    try:
        changes = changes_since(registry, results, cases_now(registry, store, results))
    except InputError as error:
        log.warning("%s may have changed since it was run. %s", name, error)
        return
    for label, reason in changes.items():
        log.warning("%s: the results of %s are out of date, because %s.", name, label, reason)


def load(
    folder: str | Path = "results",
    *,
    suite: Names = (),
    split: Split = TEST,
    methods: Names = (),
    where: Where = None,
    with_published: bool = False,
    plugins: Plugins = (),
) -> pd.DataFrame:
    """Open stored results.

    Args:
        folder: The folder of a run, or a published one.
        suite: Only these suites, as a list or with commas between them.
        split: "test", or "validation" or any whole number, which have other rooms and masks.
        methods: Only these methods, as a list or with commas between them.
        where: Only these cases, as in "room=Balder,mask=0,1" or {"room": "Balder", "mask": [0, 1]}.
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        plugins: The paths of plugin files to load.

    Returns:
        The DataFrame that `run` returns. It has the chance rows too, unless `methods` is given.
    """
    registry, store = registry_with(plugins), Store.open(folder, split_name(split))
    found = open_results(registry, store, suite, methods, where, with_published, keep_chance=False)
    return tabular.frame(found).infer_objects()


def load_estimate(folder: str | Path, case: Case, method: str) -> Any:
    """Open the estimate that a method gave for one case.

    Args:
        folder: The folder of a run, or a published one.
        case: One of `cases`.
        method: The method's label.

    Returns:
        The task's estimate, such as an `InterpEstimate`.
    """
    store = Store.open(folder, case.split)
    results = store.results(case.suite)
    labels = choosing.stored_labels([method], list(results.methods))
    found = [r for r in results.records if r.case_key == case.key and r.method in labels]
    subject = f"{method} on {case.suite}, {case.name}"
    if not found:
        raise InputError(" ".join([f"'{folder}' has no result of {subject}.", *results.excluded]))
    record = min(found, key=lambda record: len(record.method))  # Of repeats, the first.
    if record.status != "ok":
        raise InputError(f"The result of {subject} is {record.status}: {record.reason}")
    if not probes_agree(record.probe, probe_of(case.problem, case.truth), "problem"):
        raise InputError(f"The case was built otherwise for {subject}. Run it again.")
    if (estimate := store.estimate(record, case.task.estimate)) is None:
        raise InputError(f"'{folder}' has the scores of {subject}, but no whole estimate.")
    return estimate

"""Opening a folder of results, and keeping its tables up to date."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.cases import CaseSpec, expand
from ..core.labels import Names
from ..core.registry import Plugins, Registry, registry_with
from ..core.selection import Where
from ..core.suite import Suite
from ..errors import InputError
from ..ranking.board import Scoreboard
from ..reports import folder as tables
from ..reports import tabular
from ..results import choosing
from ..results.comparing import joined
from ..results.probes import probe_of, probes_agree
from ..results.records import Results
from ..results.store import Store, shipped_store
from ..running import reuse
from .described import described

if TYPE_CHECKING:
    import pandas as pd

    from .research import Case

log = logging.getLogger(__name__)


def scoreboard_of(registry: Registry, results: Results) -> Scoreboard:
    return Scoreboard(registry.task(results.layout.task), described(registry, results))


def add_published(registry: Registry, results: Results) -> Results:
    """Add the shipped results of other methods on the same cases."""
    shipped, layout = shipped_store(), results.layout
    if layout.name not in shipped.suites():
        return results
    return joined(results, shipped.results(layout.name), registry.task(layout.task).chance)


def log_set_aside(*all_results: Results) -> None:
    for note in dict.fromkeys(f"{r.layout.name}: {n}" for r in all_results for n in r.set_aside):
        log.warning("%s", note)


def stored_cases(registry: Registry, results: Results) -> list[CaseSpec]:
    """The cases of the suite as it was run, or else as a plugin defines it, or else none."""
    definition = results.suite.definition
    suite = Suite(**definition) if definition else registry.suites.get(results.layout.name)
    return expand(registry.task(results.layout.task), suite) if suite else []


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
    is_standard = suite.name in registry.suites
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
    """The chosen results, with a message on those that are set aside or out of date."""
    found = choosing.choose_suites(store.all_results(), suite)
    if not store.is_published():
        for results in found:
            _warn_of_edits(registry, results)
    if with_published:
        found = [add_published(registry, results) for results in found]
    log_set_aside(*found)
    return choosing.choose_results(registry, found, methods, where, keep_chance=keep_chance)


def _warn_of_edits(registry: Registry, results: Results) -> None:
    """Stored results open whole, but their owner should know what a run would not reuse."""
    if task := registry.tasks.get(results.layout.task):
        groups = reuse.by_method(results.records)
        for label, entry in results.methods.items():
            now = reuse.as_now(registry, task, entry, groups[entry.key])
            if not all(reuse.is_of(now, r) for r in groups[entry.key]):
                log.warning("%s: %s has changed since it was run.", results.layout.name, label)


def load(
    folder: str | Path = "results",
    *,
    suite: Names = (),
    methods: Names = (),
    where: Where = None,
    with_published: bool = False,
    plugins: Plugins = (),
) -> pd.DataFrame:
    """The results in a run's folder or a published one, as the DataFrame that `run` returns."""
    registry, store = registry_with(plugins), Store(Path(folder))
    found = open_results(registry, store, suite, methods, where, with_published, keep_chance=False)
    return tabular.frame(found).infer_objects()


def load_estimate(folder: str | Path, case: Case, method: str) -> Any:
    """The estimate that a method gave for one of `rirbench.cases`."""
    store = Store(Path(folder))
    results = store.results(case.suite)
    labels = choosing.stored_labels([method], list(results.methods))
    found = [r for r in results.records if r.case_key == case.key and r.method in labels]
    subject = f"{method} on {case.suite}, {case.name}"
    if not found:
        raise InputError(" ".join([f"'{folder}' has no result of {subject}.", *results.set_aside]))
    record = min(found, key=lambda record: len(record.method))  # Of repeats, the first.
    if record.status != "ok":
        raise InputError(f"The result of {subject} is {record.status}: {record.reason}")
    if not probes_agree(record.probe, probe_of(case.problem, case.truth), "problem"):
        raise InputError(f"The case was built otherwise for {subject}. Run it again.")
    if (estimate := store.estimate(record, case.task.estimate)) is None:
        raise InputError(f"'{folder}' has the scores of {subject}, but no whole estimate.")
    return estimate

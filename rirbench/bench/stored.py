"""Stored results as tables: loading them, and keeping the tables of a run's folder up to date."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.labels import Names
from ..core.registry import Plugins, Registry
from ..core.selection import TEST, Split, Where
from ..core.suite import Suite
from ..errors import InputError
from .choice import Choice, stored_labels
from .described import described
from .ranking.board import Scoreboard
from .reports import folder as tables
from .reports import tabular
from .rescoring import without_outdated_scores
from .research import Case
from .results.probes import probe_of, probes_agree
from .results.records import Results
from .results.store import Store
from .running.plan import Plan

if TYPE_CHECKING:
    import pandas as pd


def scoreboard_of(
    registry: Registry, results: Results, names: Mapping[str, str] | None = None
) -> Scoreboard:
    """Return the scoreboard of the results, with today's descriptions and any new `names`."""
    task, results = registry.task(results.layout.task), described(registry, results)
    plugins = [os.path.relpath(file) for file in registry.files]
    return Scoreboard(task, without_outdated_scores(task, results), names, plugins)


def plan_in_store(registry: Registry, store: Store, suite: Suite, plan: Plan) -> Plan:
    """Adapt a plan to the folder of its results, and fail now if it cannot be written there."""
    if store.is_published():
        raise InputError(f"'{store.folder}' holds published results. Run into another folder.")
    # A plugin's suite file moves with each installation, so only its title tells it from a
    # user's stored suite of that name.
    stored = store.suite_entry(suite.name)
    is_standard = suite.name in registry.suites and stored and stored.layout.title == suite.title
    if not is_standard and (other := store.displaced_origin(suite, plan.cases)):
        raise InputError(
            f"'{store.folder}' holds another suite named {suite.name}, from '{other}'. "
            "Give this one another name, or run into another folder."
        )
    tables.check_tables(store.folder, suite.name)

    # Every case that has a chance row keeps it, even if this run did not choose the case.
    chance = registry.chance(plan.task)
    with_chance = {
        (case.key, entry.key)
        for entry in store.entries(suite.name)
        if entry.key == (chance.label, chance.shipped)
        for case in plan.cases
        if store.record_file(suite.name, entry.stem, case.key).exists()
    }
    # The origin is relative, so that a project may be moved or copied with its results.
    origin = os.path.relpath(suite.origin, store.folder.resolve()) if suite.origin else ""
    entry = plan.suite.model_copy(update={"origin": origin})
    return replace(plan, suite=entry, wanted=plan.wanted | with_chance)


def rebuild_page(choice: Choice, store: Store, suite: str) -> Results:
    """Write `<suite>.md` from all of the suite's stored results, and return those."""
    results = choice.beside_published(store.results(suite))
    if results.records:
        tables.write_suite_page(store.folder, scoreboard_of(choice.registry, results))
    else:
        (store.folder / f"{suite}.md").unlink(missing_ok=True)
    return results


def rebuild_case_table(store: Store, known: Iterable[Results]) -> None:
    """Write `results.csv` from the whole store, of which the `known` suites need not be read."""
    given = {results.layout.name: results for results in known}
    everything = [given.get(name) or store.results(name) for name in store.suites()]
    tables.write_case_table(store.folder, everything)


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
        folder: The folder of a run, or a folder of published results.
        suite: The suites to take, as a list or with commas between them. The default is all.
        split: "test", "validation" or a whole number. Each has its own rooms and masks.
        methods: The methods to take, as a list or with commas between them. The default is all.
        where: The cases to take, as in "room=Balder,mask=0,1" or {"mask": [0, 1]}.
        with_published: Whether to add the results that ship with rirbench, on the same cases.
        plugins: The paths of plugin files to load.

    Returns:
        The DataFrame that `run` returns. It has the chance rows too, unless `methods` is given.
    """
    choice = Choice(suite, split, where, plugins, methods=methods, with_published=with_published)
    return tabular.frame(choice.results(choice.store(folder), keep_chance=False))


def load_estimate(folder: str | Path, case: Case, method: str) -> Any:
    """Open the estimate that a method gave for one case.

    Args:
        folder: The folder of a run, or a folder of published results.
        case: A `Case`, as `cases` returns.
        method: The method's label.

    Returns:
        The task's estimate, such as an `InterpEstimate`.
    """
    store = Store.open(folder, case.split)
    results = store.results(case.suite)
    labels = stored_labels([method], list(results.methods))
    found = [r for r in results.records if r.case_key == case.key and r.method in labels]
    subject = f"{method} on {case.suite}, {case.name}"
    if not found:
        raise InputError(" ".join([f"'{folder}' has no result of {subject}.", *results.excluded]))
    # Among repeats, the one without a seed has the shortest label.
    record = min(found, key=lambda record: len(record.method))
    if record.status != "ok":
        raise InputError(f"The result of {subject} is {record.status}: {record.reason}")
    if not probes_agree(record.probe, probe_of(case.problem, case.truth), "problem"):
        raise InputError(f"The case was built otherwise for {subject}. Run it again.")
    if (estimate := store.estimate(record, case.task.estimate)) is None:
        raise InputError(f"'{folder}' has the scores of {subject}, but no whole estimate.")
    return estimate

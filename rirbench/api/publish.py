"""`publish`: a run's results into a folder that can be committed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from ..core.cases import CaseSpec, expand
from ..core.labels import Names
from ..core.options import Variant
from ..core.registry import Plugins, Registry, registry_with
from ..core.task import Task
from ..errors import InputError
from ..ranking.regressions import changes
from ..reports import leaderboards
from ..results import choosing, publishing
from ..results.fingerprint import builder_sources, scorer_sources
from ..results.records import MethodEntry, Record, Results
from ..results.store import Store
from ..running import reuse
from ..running.jobs import JobRunner
from ..running.plan import Job, Plan, Recipe, plan_method
from ..running.runner import Execution, execute
from .described import default_options
from .pictured import first_and_last, is_quick
from .stored import log_set_aside, scoreboard_of, stored_cases

_SPOT_CHECK_SECONDS = 20.0


def publish(
    folder: Path,
    to: Path,
    *,
    suite: Names = (),
    methods: Names = (),
    replace: bool = False,
    plugins: Plugins = (),
) -> list[str]:
    """Add the results to those in `to`, and write all of its tables anew. Returns the suites."""
    registry, source, target = registry_with(plugins), Store(folder), Store(to)
    if any(to.glob("records/*/*/*.npz")):
        raise InputError(f"'{to}' holds a run's results. Publish to another folder.")
    found = choosing.choose_suites(source.all_results(), suite)
    found = choosing.choose_results(registry, found, methods, None, keep_chance=True)
    names = [results.layout.name for results in found]
    leaderboards.check_leaderboards(to, names)
    if folder.resolve() != to.resolve():
        log_set_aside(*found)
        if not source.is_published():
            found = [_vouched_for(registry, source, results) for results in found]
        # Every suite is checked before any is written.
        merged = [
            publishing.merge(r, target, registry.task(r.layout.task).chance, replace=replace)
            for r in found
        ]
        for results, publication in zip(found, merged, strict=True):
            publishing.write_publication(publication, target, _pictured(registry, source, results))
    published = target.all_results()
    log_set_aside(*(results for results in published if results.layout.name in names))
    leaderboards.write_leaderboards(to, [scoreboard_of(registry, r) for r in published])
    return names


def _vouched_for(registry: Registry, store: Store, results: Results) -> Results:
    """The results as a run would give them now, or an error that names those that it would not."""
    task, name = registry.task(results.layout.task), results.layout.name
    if name in registry.suites:
        keys = {case.key for case in expand(task, registry.suites[name])}
        if not keys.issuperset(record.case_key for record in results.records):
            raise InputError(f"The suite {name} has changed since it was run. Run it again.")
    groups, doubted = reuse.by_method(results.records), []
    for label, entry in results.methods.items():
        now, records = reuse.as_now(registry, task, entry, groups[entry.key]), groups[entry.key]
        if not all(reuse.is_of(now, record) for record in records):
            raise InputError(
                f"{label} has changed since it was run on {name}: its code, a library or a file "
                "that it reads. Run it again, or leave it out with --methods."
            )
        variant = reuse.loadable(registry, task, entry)
        if variant and (not entry.tracked or any(record.doubt for record in records)):
            doubted.append(variant)
    recipe = Recipe(task.name, builder_sources(task), scorer_sources(task), {}, {})
    results = _reviewed(registry, store, results, recipe)
    for variant in doubted:
        _spot_check(registry, results, recipe, variant)
    entries = [_with_options(registry, task, entry) for entry in results.methods.values()]
    return Results(results.suite, entries, results.records)


def _with_options(registry: Registry, task: Task, entry: MethodEntry) -> MethodEntry:
    """For a site that is made without the method's plugin."""
    if not entry.shipped and (variant := reuse.loadable(registry, task, entry)):
        with suppress(Exception, SystemExit):  # Its results already say that it fails to import.
            return entry.model_copy(update={"options": default_options(variant.method)})
    return entry


def _cases_of(
    registry: Registry, results: Results, records: Sequence[Record]
) -> dict[str, CaseSpec]:
    cases = {case.key: case for case in stored_cases(registry, results)} if records else {}
    if any(record.case_key not in cases for record in records):
        raise InputError(f"The cases of {results.layout.name} have changed. Run it again.")
    return cases


def _reviewed(registry: Registry, store: Store, results: Results, recipe: Recipe) -> Results:
    """With the estimates scored again, where the code of the cases or the metrics has changed."""
    now = {"builder": recipe.builder.fingerprint, "scorer": recipe.scorer.fingerprint}
    suite, entries = results.suite.model_copy(update=now), list(results.methods.values())
    stale = reuse.to_review(suite, entries, results.records)
    cases, runner = _cases_of(registry, results, stale), JobRunner(registry, recipe, store, "cpu")
    records = {record.key: record for record in results.records}
    for old in stale:
        new = runner.review(Job(cases[old.case_key], results.methods[old.method], review=True))[0]
        if new is None:
            raise InputError(
                f"The result of {old.method} on {old.suite}, {old.case} is damaged, or that case "
                "is now built otherwise. Run it again."
            )
        records[old.key] = new
    return Results(suite, entries, records.values())


def _spot_check(registry: Registry, results: Results, recipe: Recipe, variant: Variant) -> None:
    """Where no hash vouches for a method's results, its first cases are run again."""
    task, key = registry.task(recipe.task), (variant.label, variant.shipped)
    records = [r for r in results.records if r.method_key == key and r.status == "ok"]
    spent = accumulate((record.shown_seconds or 0 for record in records), initial=0.0)
    chosen = {
        r.key: r for r, so_far in zip(records, spent, strict=False) if so_far < _SPOT_CHECK_SECONDS
    }
    cases = list(_cases_of(registry, results, records).values())
    recipe = replace(recipe, methods={key: plan_method(task, variant)})
    plan = Plan(task, results.suite, cases, {key: variant}, recipe, set(chosen))
    for new in execute(registry, plan, None, Execution()).records:
        for _, change in changes(task, variant.method, chosen[new.key], new):
            raise InputError(
                f"{variant.label} no longer gives its stored result on {new.suite}, {new.case}: "
                f"{change}. Run it again, or leave it out with --methods."
            )


def _pictured(registry: Registry, store: Store, results: Results) -> dict[Any, Any]:
    """The estimates that a site could not make again. Those of measured data may be GPL."""
    task = registry.task(results.layout.task)
    wanted = [r for r in results.records if task.draw and not (r.shipped and is_quick(r))]
    cases = first_and_last(stored_cases(registry, results)) if wanted else []
    simulated = {case.key for case in cases if not case.settings.input_files()}
    estimates = {r.key: store.estimate(r, task.estimate) for r in wanted if r.case_key in simulated}
    return {key: estimate for key, estimate in estimates.items() if estimate is not None}

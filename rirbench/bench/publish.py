"""`publish`, which verifies a run's results and adds them to a folder that can be committed."""

import logging
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..core import command_line
from ..core.command_line import PATH
from ..core.options import Variant
from ..core.registry import Registry
from ..core.selection import TEST
from ..errors import InputError
from . import flags
from .choice import Choice, log_excluded
from .described import cases_now, changes_since, default_options, suite_now
from .results import publishing
from .results.currency import staleness
from .results.records import (
    NOT_RECHECKED,
    NOT_REPEATABLE,
    RECHECK_MARKS,
    VARIES,
    MethodEntry,
    Record,
    Results,
)
from .results.store import Store, transaction
from .running import Execution
from .running.jobs import JobRunner
from .running.plan import Job, Plan, make_plan
from .running.present import by_method, loadable
from .running.recheck import Finding, likeliest_to_remember, log_finding, quickest, recheck
from .running.runner import Runner

log = logging.getLogger(__name__)

_WAY_OUT = "Run it again, or leave it out with --methods."


@click.command("publish")
@click.argument("folder", type=PATH, default="results")
@click.option("--to", type=PATH, default="leaderboards", show_default=True)
@flags.suites
@flags.methods
@click.option("--replace", is_flag=True, help="Allow dropping or overwriting published results.")
@command_line.plugins
@flags.workers
def publish_command(folder: Path, to: Path, replace: bool, **options: Any) -> None:
    """Add results to a folder of leaderboards, and write all of its tables anew."""
    from .reports import leaderboards
    from .stored import scoreboard_of

    choice, how = Choice.taken_from(options), Execution(**options)
    registry, source, target = choice.registry, choice.store(folder), Store(to)
    if any(to.glob("records/*/*/*.npz")):
        raise InputError(f"'{to}' holds a run's results. Publish to another folder.")
    found = choice.narrowed(choice.stored_suites(source.all_results()), keep_chance=True)
    if splits := {results.suite.split for results in found} - {TEST}:
        raise InputError(f"'{folder}' holds the split {min(splits)}. Only test is published.")
    names = [results.layout.name for results in found]
    new: list[tuple[Results, publishing.Sieve]] = []
    if folder.resolve() != to.resolve():
        log_excluded(*found)
        is_run = not source.is_published()
        new = [_verified(registry, source, r, how) if is_run else (r, list) for r in found]
    with transaction(to) as draft:
        leaderboards.check_leaderboards(to, [*names, *target.suites()])
        if new:
            _copy_results(to, draft)
        for results, sieve in new:
            task = registry.task(results.layout.task)
            estimates = _kept_estimates(registry, source, results)
            publishing.add_results(task, results, estimates, sieve, target, Store(draft), replace)
        stores = dict.fromkeys(target.suites(), target)
        stores |= dict.fromkeys(names if new else (), Store(draft))
        published = [store.results(name) for name, store in sorted(stores.items())]
        log_excluded(*published)
        boards = [scoreboard_of(registry, results) for results in published if results.records]
        leaderboards.write_leaderboards(draft, boards)
    log.info("Published %s to '%s'.", ", ".join(names), to)


def _copy_results(folder: Path, draft: Path) -> None:
    for file in [*folder.glob("records/**/*"), *folder.glob("estimates/**/*")]:
        if file.is_file():
            (copy := draft / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)


def _verified(
    registry: Registry, store: Store, results: Results, how: Execution
) -> tuple[Results, publishing.Sieve]:
    """Return the results as a run would give them now, or refuse those that it would not give.

    The second value sifts the published results of the same methods in the same way.
    """
    task, name = registry.task(results.layout.task), results.layout.name
    suite, cases = suite_now(registry, store, results), cases_now(registry, store, results)
    refusals = changes_since(registry, results, cases)
    for label, entry in results.methods.items():
        if entry.recheck == NOT_REPEATABLE:
            refusals[label] = f"it is {NOT_REPEATABLE}: {RECHECK_MARKS[NOT_REPEATABLE]}"
    if refusals:
        label, reason = min(refusals.items())
        raise InputError(f"{label} on {name} is not published, because {reason}. {_WAY_OUT}")
    assert suite is not None
    # A shipped method declares all that it depends on, so a tracked fingerprint vouches for it.
    doubted = {
        entry.key: loadable(registry, task, entry)
        for entry in results.methods.values()
        if not (entry.self_reported or (entry.shipped and entry.tracked))
    }
    plan = make_plan(task, suite, cases, list(filter(None, doubted.values())), [])
    results, runner = _reviewed(store, results, plan), Runner(registry, plan, None, how)
    groups = by_method(results.records)
    chance = [r for r in results.records if r.method == results.chance_label(task.chance)]
    tried = list(plan.variants) if how.recheck else []
    findings = recheck(
        runner, [r for k in tried for r in likeliest_to_remember(plan, groups[k], chance)]
    )
    for key in doubted.keys() - tried:
        why = "--no-recheck was given." if doubted[key] else "It is not loaded: give its --plugin."
        findings[key] = Finding(NOT_RECHECKED, why)
    entries = []
    for label, entry in results.methods.items():
        finding = findings.get(entry.key, Finding("", ""))
        if finding.mark == NOT_REPEATABLE:
            raise InputError(
                f"{label} no longer gives its stored result on {name}, alone in a fresh process. "
                f"{finding.detail} {_WAY_OUT}"
            )
        if finding.mark:
            log_finding(label, finding)
        facts = {"recheck": VARIES if entry.recheck == VARIES else finding.mark}
        entries.append(_with_options(entry, doubted.get(entry.key)).model_copy(update=facts))
    return Results(results.suite, entries, results.records), partial(_still_holding, runner)


def _still_holding(runner: Runner, published: list[Record]) -> list[Record]:
    """Drop the records of each method that now gives other results, though no hash has changed."""
    groups = by_method(record for record in published if not record.failed)
    keys = [key for key in runner.plan.variants if groups[key] and runner.how.recheck]
    findings = recheck(runner, [quickest(groups[key]) for key in keys])
    changed = {key for key, finding in findings.items() if finding.mark == NOT_REPEATABLE}
    return [record for record in published if record.method_key not in changed]


def _with_options(entry: MethodEntry, variant: Variant | None) -> MethodEntry:
    """Add an outside method's defaults, for a site that is made without its plugin."""
    if variant and not entry.shipped:
        with suppress(Exception, SystemExit):  # Its results already say that it fails to import.
            return entry.model_copy(update={"options": default_options(variant.method)})
    return entry


def _reviewed(store: Store, results: Results, plan: Plan) -> Results:
    """Score the estimates again wherever the code of the cases or of the metrics has changed."""
    runner = JobRunner(plan.task, plan.recipe, plan.variants.__getitem__, store, "cpu")
    cases, records = {case.key: case for case in plan.cases}, []
    for old, reason in staleness(plan.suite, results.methods.values(), results.records):
        job = Job(cases[old.case_key], results.methods[old.method], review=True)
        if (new := runner.review(job)[0] if reason else old) is None:
            raise InputError(
                f"The result of {old.method} on {old.suite}, {old.case} is damaged, or that case "
                "is now built otherwise. Run it again."
            )
        records.append(new)
    return Results(plan.suite, results.methods.values(), records)


def _kept_estimates(registry: Registry, store: Store, results: Results) -> publishing.Estimates:
    """Return the estimates that a site draws and could not make again.

    Those of measured cases are left out, because their data may be under the GPL.
    """
    from .drawn_cases import first_and_last, is_quick

    task = registry.task(results.layout.task)
    wanted = [r for r in results.records if task.draw and not (r.shipped and is_quick(r))]
    cases = first_and_last(cases_now(registry, store, results)) if wanted else []
    simulated = {case.key for case in cases if not case.settings.input_files()}
    estimates = {r.key: store.estimate(r, task.estimate) for r in wanted if r.case_key in simulated}
    return {key: estimate for key, estimate in estimates.items() if estimate is not None}

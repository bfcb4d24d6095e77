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
from .rescoring import scored_again, with_added_scores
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
from .running.memory import note_file
from .running.plan import Plan, make_plan
from .running.present import loadable
from .running.recheck import (
    Finding,
    likeliest_to_remember,
    log_findings,
    recheck_each_row,
    spread_sample,
)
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
    choice, how = Choice.taken_from(options), Execution(**options)
    registry, source = choice.registry, choice.store(folder)
    if any(to.glob("records/*/*/*.npz")):
        raise InputError(f"'{to}' holds a run's results. Publish to another folder.")
    found = choice.narrowed(choice.load(source), keep_chance=True)
    if splits := {results.suite.split for results in found} - {TEST}:
        raise InputError(f"'{folder}' holds the split {min(splits)}. Only test is published.")
    names = [results.layout.name for results in found]
    new = [] if folder.resolve() == to.resolve() else found
    log_excluded(*new)
    planned = [] if source.is_published() else [_planned(registry, source, r) for r in new]
    with Runner(registry, [plan for plan, _ in planned], None, how) as runner:
        new = _rechecked(runner, [results for _, results in planned]) or new
        _write(runner, source, to, new, names, replace)
    log.info("Published %s to '%s'.", ", ".join(names), to)


def _write(
    runner: Runner, source: Store, to: Path, new: list[Results], names: list[str], replace: bool
) -> None:
    """Add the new results to the published folder, and write its tables, all at once."""
    from .reports import leaderboards
    from .stored import scoreboard_of

    registry, target, sieve = runner.registry, Store(to), partial(_still_holding, runner)
    with transaction(to) as draft:
        leaderboards.check_leaderboards(to, [*names, *target.suites()])
        if new:
            _copy_results(to, draft)
        for results in new:
            task = registry.task(results.layout.task)
            estimates = _kept_estimates(registry, source, results)
            publishing.add_results(task, results, estimates, sieve, target, Store(draft), replace)
        stores = dict.fromkeys(target.suites(), target)
        stores |= dict.fromkeys(names if new else (), Store(draft))
        published = [store.results(name) for name, store in sorted(stores.items())]
        log_excluded(*published)
        boards = [scoreboard_of(registry, results) for results in published if results.records]
        leaderboards.write_leaderboards(draft, boards)


def _copy_results(folder: Path, draft: Path) -> None:
    for file in [*folder.glob("records/**/*"), *folder.glob("estimates/**/*")]:
        if file.is_file():
            (copy := draft / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)


def _planned(registry: Registry, store: Store, results: Results) -> tuple[Plan, Results]:
    """Return the plan of a recheck, and the results as a run would score them now.

    Results that a run would not reuse are refused.
    """
    task, name = registry.task(results.layout.task), results.layout.name
    suite, cases = suite_now(registry, store, results), cases_now(registry, store, results)
    refusals = changes_since(registry, results, cases)
    for label, entry in results.methods.items():
        if entry.recheck == NOT_REPEATABLE or note_file(entry).exists():
            refusals[label] = f"it is {NOT_REPEATABLE}: {RECHECK_MARKS[NOT_REPEATABLE]}"
    if refusals:
        label, reason = min(refusals.items())
        raise InputError(f"{label} on {name} is not published, because {reason}. {_WAY_OUT}")
    assert suite is not None
    doubted = [loadable(registry, task, x) for x in results.methods.values() if _is_doubted(x)]
    plan = make_plan(task, suite, cases, list(filter(None, doubted)), [])
    stale = [
        r for r, why in staleness(plan.suite, results.methods.values(), results.records) if why
    ]
    reviewed = scored_again(registry, store, plan, results, stale, "review")
    if lost := next((record for record in stale if not reviewed.get(record.key)), None):
        raise InputError(
            f"The result of {lost.method} on {name}, {lost.case} is damaged, or that case is now "
            "built otherwise. Run it again."
        )
    records = [reviewed.get(record.key) or record for record in results.records]
    results = Results(plan.suite, results.methods.values(), records)
    return plan, with_added_scores(registry, store, results)


def _is_doubted(entry: MethodEntry) -> bool:
    """A shipped method declares all that it depends on, so a tracked fingerprint vouches for it."""
    return not (entry.self_reported or (entry.shipped and entry.tracked))


def _rechecked(runner: Runner, all_results: list[Results]) -> list[Results]:
    """Return the results with the marks of a recheck, or refuse those that are not repeatable."""
    records = [record for results in all_results for record in results.records]
    own = [record for record in records if record.row in runner.variants]
    chosen = [*likeliest_to_remember(runner, records), *spread_sample(runner, own)]
    findings = recheck_each_row(runner, chosen if runner.how.recheck else [])
    rechecked = []
    for results in all_results:
        entries = []
        for label, entry in results.methods.items():
            variant = runner.variants.get(row := (results.layout.name, entry.key))
            if _is_doubted(entry) and not (variant and runner.how.recheck):
                why = (
                    "--no-recheck was given." if variant else "It is not loaded: give its --plugin."
                )
                findings[row] = Finding(NOT_RECHECKED, why)
            mark, detail = findings.get(row, ("", ""))
            if mark == NOT_REPEATABLE:
                raise InputError(
                    f"{label} no longer gives its stored result on {row[0]}, in a fresh process. "
                    f"{detail} {_WAY_OUT}"
                )
            facts = {"recheck": VARIES if entry.recheck == VARIES else mark}
            entries.append(_with_options(entry, variant).model_copy(update=facts))
        rechecked.append(Results(results.suite, entries, results.records))
    log_findings(findings)
    return rechecked


def _still_holding(runner: Runner, published: list[Record]) -> list[Record]:
    """Drop the records of each method that now gives other results, though no hash has changed."""
    own = [record for record in published if record.row in runner.variants and runner.how.recheck]
    findings = recheck_each_row(runner, spread_sample(runner, own))
    changed = {row for row, finding in findings.items() if finding.mark == NOT_REPEATABLE}
    return [record for record in published if record.row not in changed]


def _with_options(entry: MethodEntry, variant: Variant | None) -> MethodEntry:
    """Add an outside method's defaults, for a site that is made without its plugin."""
    if variant and not entry.shipped:
        with suppress(Exception, SystemExit):  # Its results already say that it fails to import.
            return entry.model_copy(update={"options": default_options(variant.method)})
    return entry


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

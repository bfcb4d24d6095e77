"""`check`, which solves stored cases again and finds the results that got worse."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from ..core import command_line
from ..core.cases import expand
from ..core.command_line import PATH, list_option
from ..core.registry import Registry
from ..core.suite import Suite
from ..core.task import CORE
from ..errors import InputError, abridged
from . import flags
from .choice import Choice, log_excluded, meeting, stored_labels
from .results.currency import differences
from .results.records import NOT_REPEATABLE, RECHECK_MARKS, Record, Results
from .results.regressions import changes, comparable_scores, tolerances_of
from .results.store import Store
from .running import Execution
from .running.execution import execute
from .running.plan import JobKey, Plan, make_plan
from .running.present import loadable

_MOST_LOST_CASES_NAMED = 20


@dataclass
class Verdict:
    """What a check found, as lines to print.

    `excluded` names the scores that were not compared, because their metric has a new version.
    """

    compared: int = 0
    regressions: list[str] = field(default_factory=list)
    improvements: list[str] = field(default_factory=list)
    excluded: set[str] = field(default_factory=set)

    def lose(self, records: Sequence[Record], why: str) -> None:
        self.regressions += [f"{_name(record)}: lost, because {why}" for record in records]


def _name(record: Record) -> str:
    return f"{record.suite}, {record.method}, {record.case}"


@click.command("check")
@click.option(
    "--against",
    type=PATH,
    default="leaderboards",
    show_default=True,
    help="The folder of stored or published results.",
)
@list_option("--suite", metavar="NAME|FILE.toml,...", help="Take only these suites.")
@flags.methods
@flags.where
@flags.limit
@command_line.plugins
@flags.workers
def check_command(against: Path, **options: Any) -> None:
    """Run methods again, and exit 1 if any case is worse than its stored result."""
    verdict = _check(against, Choice.taken_from(options), Execution(**options))
    for line in sorted(verdict.excluded):
        click.echo(f"not compared: {line}, whose metric has a new version")
    for label, lines in [("better", verdict.improvements), ("WORSE", verdict.regressions)]:
        for line in lines:
            click.echo(f"{label}: {line}")
    has_passed = verdict.compared > 0 and not verdict.regressions
    counts = f"{verdict.compared} results compared, {len(verdict.regressions)} regressions"
    click.echo(f"{'Passed' if has_passed else 'Failed'}: {counts}.")
    sys.exit(0 if has_passed else 1)


def _check(against: Path, choice: Choice, how: Execution) -> Verdict:
    registry, store, verdict = choice.registry, choice.store(against), Verdict()
    if not (everything := list(map(store.results, store.suites()))):
        raise InputError(f"There are no results in '{against}'.")
    core = [CORE] if choice.asks_for_core(everything) else []
    suites = [registry.suite(name) for name in choice.suite_names if name not in core]
    named = {suite.name: suite for suite in suites}
    stored = choice.stored_suites(everything, [*core, *named])
    log_excluded(*stored)
    definitions = registry.suites | named
    # A method that has lost every record is in no table, but may still be asked for.
    known = [label for results in stored for label in results.methods]
    known += [entry.label for results in stored for entry in store.entries(results.layout.name)]
    labels = stored_labels(choice.methods, known)
    wanted = meeting(choice.where, [results.records for results in stored])
    parts = []
    for whole, part in zip(stored, wanted, strict=True):
        definition = definitions.get(whole.layout.name)
        verdict.regressions += _losses(registry, store, whole, definition, labels)
        records = [r for r in part if r.method in labels or not labels]
        keys = set(list(dict.fromkeys(record.case_key for record in records))[: choice.limit])
        chosen = [
            r for r in records if r.case_key in keys and not whole.methods[r.method].self_reported
        ]
        if definition is None:
            verdict.lose(chosen, "no plugin offers the suite")
        elif chosen:
            parts.append((whole, *_plan_again(registry, definition, whole, chosen, verdict)))
    executed = execute(registry, [plan for _, plan, _ in parts], None, how)
    for (whole, plan, old), fresh in zip(parts, executed, strict=True):
        _compare(plan, whole, old, fresh, verdict)
    return verdict


def _losses(
    registry: Registry, store: Store, stored: Results, suite: Suite | None, labels: set[str]
) -> Iterator[str]:
    """Yield a line for each chosen method that has fewer results than were published."""
    shown = {entry.key: label for label, entry in stored.methods.items()}
    for entry in store.entries(stored.layout.name):
        label = shown.get(entry.key, entry.label)
        present = {record.case_key for record in stored.records if record.method_key == entry.key}
        if len(present) < entry.published_cases and (label in labels or not labels):
            cases = expand(registry.task(suite.task), suite) if suite else []
            absent = [case.name for case in cases if case.key not in present]
            among = abridged(absent, _MOST_LOST_CASES_NAMED, "; ")
            yield f"{stored.layout.name}, {label}: published results are lost, among {among}"


def _plan_again(
    registry: Registry, suite: Suite, stored: Results, chosen: Sequence[Record], verdict: Verdict
) -> tuple[Plan, dict[JobKey, Record]]:
    """Return the plan that solves the chosen records again, and those of them that it can."""
    task = registry.task(suite.task)
    labels = sorted({record.method for record in chosen})
    variants = {label: loadable(registry, task, stored.methods[label]) for label in labels}
    verdict.lose([r for r in chosen if not variants[r.method]], "no plugin offers the method")
    old = {record.key: record for record in chosen if variants[record.method]}
    keys, cases = {key for key, _ in old}, expand(task, suite, stored.suite.split)
    cases_run = [case for case in cases if case.key in keys]
    # The chance row shows whether a metric has changed.
    chance = registry.chance(task)
    plan = make_plan(task, suite, cases, [*filter(None, variants.values()), chance], cases_run)
    wanted = {key for key in plan.wanted if key in old or key[1] == (chance.label, chance.shipped)}
    return replace(plan, wanted=wanted), old


def _compare(
    plan: Plan, stored: Results, old: dict[JobKey, Record], fresh: Results, verdict: Verdict
) -> None:
    """Add to the verdict how the fresh results differ from the `old` ones among those stored."""
    task, suite = plan.task, stored.layout
    for label, entry in fresh.methods.items():
        if entry.recheck == NOT_REPEATABLE:
            verdict.regressions.append(
                f"{suite.name}, {label}: {NOT_REPEATABLE}, as {RECHECK_MARKS[NOT_REPEATABLE]}"
            )
    unlike = differences(fresh, stored, task.chance)
    for name in sorted(unlike.scores & task.tolerances.keys()):
        verdict.regressions.append(
            f"{suite.name}: the metric {name} has changed, and its version was not raised"
        )
    for new in fresh.records:
        if not (before := old.pop(new.key, None)):
            continue
        if new.case_key in unlike.cases:
            verdict.lose([before], "the case is now built otherwise")
            continue
        method = plan.variants[new.method_key].method
        same = comparable_scores(task, method, before, new)
        other = (tolerances_of(task, method).keys() & before.scores.keys()) - set(same)
        verdict.excluded |= {f"{suite.name}, {before.method}: {name}" for name in other}
        verdict.compared += before.status == "ok" and bool(same or not other)
        for is_worse, text in changes(task, method, before, new):
            lines = verdict.regressions if is_worse else verdict.improvements
            lines.append(f"{_name(before)}: {text}")
    verdict.lose(list(old.values()), "the suite no longer defines the case that way")

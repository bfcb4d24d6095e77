"""Scoring stored estimates in this process, without changing their folder."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from ..core.fingerprint import added_sources
from ..core.registry import Registry
from ..core.task import Task
from ..errors import InputError, abridged
from .described import cases_now, suite_now
from .results.records import Record, Results
from .results.store import Store
from .running.jobs import JobRunner
from .running.plan import Action, Job, JobKey, Plan, make_plan

log = logging.getLogger(__name__)

_MOST_CASES_IN_A_MESSAGE = 4


def scored_again(
    registry: Registry,
    store: Store,
    plan: Plan,
    results: Results,
    records: Iterable[Record],
    action: Action,
) -> dict[JobKey, Record | None]:
    """Return what each of those records becomes, or None if its estimate or its case is lost."""
    runner = JobRunner(registry, {plan.name: plan.recipe}, lambda row: plan.variants[row[1]], store)
    cases = {case.key: case for case in plan.cases}
    return {
        record.key: runner.review(
            Job(cases[record.case_key], results.methods[record.method], action)
        )[0]
        for record in records
        if record.case_key in cases
    }


def _fingerprints(task: Task) -> dict[str, str]:
    return {name: sources.own_fingerprint for name, sources in added_sources(task).items()}


def without_outdated_scores(task: Task, results: Results) -> Results:
    """Return the results without the scores that other code of an added metric has given."""
    if not (added := _fingerprints(task)):
        return results
    return results.only(
        record.with_added(
            {name: "" for name, x in added.items() if record.added.get(name) != x}, {}, {}
        )
        for record in results.records
    )


def with_added_scores(registry: Registry, store: Store, results: Results) -> Results:
    """Return the results with the scores of every added metric, wherever an estimate is stored."""
    if results.layout.task not in registry.tasks:
        return results
    task = registry.task(results.layout.task)
    added, results = _fingerprints(task), without_outdated_scores(task, results)
    lacking = [
        record
        for record in results.records
        if record.lacks(added) and not results.methods[record.method].is_published
    ]
    if not lacking:
        return results
    log.info("%s: %d to score by %s.", results.layout.name, len(lacking), ", ".join(added))
    try:
        if not (suite := suite_now(registry, store, results)):
            raise InputError("No plugin offers the suite.")
        plan = make_plan(task, suite, cases_now(registry, store, results), [], [])
        scored = scored_again(registry, store, plan, results, lacking, "add scores")
    except InputError as error:
        log.warning("%s cannot be scored again. %s", results.layout.name, error)
        return results
    records = []
    for record in results.records:
        if new := scored.get(record.key):
            scores = {name: new.scores[name] for name in added if name in new.scores}
            record = record.with_added(added, scores, new.metric_errors)
        records.append(record)
    log_metric_errors(records)
    return results.only(records)


def log_metric_errors(records: Iterable[Record]) -> None:
    """Warn once of each added metric that raised, with its first error."""
    failures = defaultdict(list)
    for record in records:
        for name in record.metric_errors:
            failures[name].append(record)
    for name, failed in failures.items():
        some = abridged([f"{r.method}, {r.case}" for r in failed], _MOST_CASES_IN_A_MESSAGE, "; ")
        log.warning("The metric %s failed on %s\n  %s", name, some, failed[0].metric_errors[name])

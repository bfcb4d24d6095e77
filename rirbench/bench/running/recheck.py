"""The recheck: solving a case again, alone in a fresh process, and comparing the scores.

It finds what no fingerprint can: a change to something like an environment variable, and a method
that remembers earlier cases.
"""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..results.currency import staleness
from ..results.records import (
    NOT_RECHECKED,
    NOT_REPEATABLE,
    RECHECK_MARKS,
    VARIES,
    MethodKey,
    Record,
)
from ..results.regressions import changes, tolerances_of
from .plan import Job, JobKey, Plan
from .runner import Runner

log = logging.getLogger(__name__)

ADVICE = (
    "Draw random numbers from the parameter `rng`, state wider `tolerances` in its Method, "
    "or give --no-recheck."
)
"""What the author of a method whose scores vary can do."""


class Finding(NamedTuple):
    """Why a method did not pass the recheck.

    Attributes:
        mark: `NOT_REPEATABLE` if two fresh runs agree with each other, but not with the stored
            scores. `VARIES` if the first differs from the stored scores, and the second does not
            confirm it. `NOT_RECHECKED` if the case could not be solved again.
        detail: A sentence for the user on what happened.
    """

    mark: str
    detail: str


def log_finding(label: str, finding: Finding) -> None:
    advice = f" {ADVICE}" if finding.mark == VARIES else ""
    meaning = RECHECK_MARKS[finding.mark]
    log.warning("%s is marked `%s`: %s. %s%s", label, finding.mark, meaning, finding.detail, advice)


def quickest(records: Iterable[Record]) -> Record:
    """Return the record that took the least time, preferring those that have an estimate."""
    return min(records, key=lambda record: (record.status != "ok", record.shown_seconds or 0))


def likeliest_to_remember(
    plan: Plan, records: Iterable[Record], chance: Iterable[Record]
) -> list[Record]:
    """Return up to two records of one method that a memory of earlier cases would most have helped.

    One had the most cases before it in its process. The other gains most over the `chance` records.
    """
    if not (answered := [record for record in records if record.status == "ok"]):
        return []
    task, by_chance = plan.task, {record.case_key: record.scores for record in chance}
    tolerances = tolerances_of(task, plan.variants[answered[0].method_key].method)
    higher_wins = {metric.name for metric in task.metrics if metric.better == "higher"}

    def gain(record: Record) -> float:
        return sum(
            (score - by_chance.get(record.case_key, {}).get(name, 0))
            * (1 if name in higher_wins else -1)
            for name, score in record.scores.items()
            if name in tolerances
        )

    last = max(reversed(answered), key=lambda record: record.solved_before)
    return list({record.key: record for record in (last, max(answered, key=gain))}.values())


def recheck(runner: Runner, records: Sequence[Record]) -> dict[MethodKey, Finding]:
    """Solve the records' cases again, and return a finding for each method that does not pass.

    A case whose scores differ from the stored ones is solved a second time.
    """
    plan = runner.plan

    def difference(old: Record, new: Record | None) -> str:
        """Describe the first score that has moved beyond its tolerance, or return ""."""
        method = plan.variants[old.method_key].method
        return next((text for _, text in changes(plan.task, method, old, new)), "") if new else ""

    def finding(stored: Record) -> Finding | None:
        once, twice = first.get(stored.key), second.get(stored.key)
        if once is None:
            absent = "Its job was lost, or it was edited meanwhile."
            return Finding(NOT_RECHECKED, runner.unpicklable.get(stored.method_key, absent))
        if once.failed:
            return Finding(NOT_RECHECKED, f"Alone, {stored.case} failed: {once.reason}")
        if not (change := difference(stored, once)):
            return None
        is_confirmed = difference(stored, twice) and not difference(once, twice)
        return Finding(NOT_REPEATABLE if is_confirmed else VARIES, f"On {stored.case}, {change}.")

    first = _solve_alone(runner, records)
    answered = {key: record for key, record in first.items() if not record.failed}
    second = _solve_alone(runner, [r for r in records if difference(r, answered.get(r.key))])
    found = [(r.method_key, fault) for r in records if (fault := finding(r))]
    # Of a method's findings, the last in this order is kept. `VARIES` wins, since a method that
    # varies may agree with itself by chance.
    order = [NOT_RECHECKED, NOT_REPEATABLE, VARIES]
    return dict(sorted(found, key=lambda pair: order.index(pair[1].mark)))


def _solve_alone(runner: Runner, records: Sequence[Record]) -> dict[JobKey, Record]:
    """Solve each record's case in a fresh process, and return the new records.

    A result is left out if the method's code or files have been edited meanwhile.
    """
    plan, entries = runner.plan, {}
    for record in records:
        entry = plan.recipe.methods[record.method_key].entry
        entries[entry.key] = entry.model_copy(update={"stem": record.stem, "files": record.files})
    cases = {case.key: case for case in plan.cases}
    sent = [record for record in records if record.method_key not in runner.unpicklable]
    new = runner.records([Job(cases[r.case_key], entries[r.method_key], alone=True) for r in sent])
    judged = staleness(plan.suite, entries.values(), new)
    return {record.key: record for record, stale in judged if record.failed or not stale}

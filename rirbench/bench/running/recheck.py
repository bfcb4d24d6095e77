"""The recheck: solving a stored case again, alone in a fresh process, and comparing the scores.

No hash sees all that a method depends on, and none sees what it remembers between cases.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..results.currency import staleness
from ..results.records import NOT_RECHECKED, NOT_REPEATABLE, VARIES, MethodKey, Record
from ..results.regressions import changes, tolerances_of
from .plan import Job, Plan
from .runner import Runner

ADVICE = (
    "Draw random numbers from the parameter `rng`, state wider `tolerances` in its Method, "
    "or give --no-recheck."
)


class Finding(NamedTuple):
    """`mark` is NOT_REPEATABLE wherever the case, alone, twice gave the same other scores."""

    mark: str
    detail: str


def quickest(records: Iterable[Record]) -> Record:
    return min(records, key=lambda record: (record.status != "ok", record.shown_seconds or 0))


def likeliest_to_remember(
    plan: Plan, records: Iterable[Record], chance: Iterable[Record]
) -> list[Record]:
    """Of one method's records, the last of its process and the one that gains most over chance."""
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
    """What is wrong with each method whose records do not hold."""
    plan = runner.plan

    def difference(old: Record, new: Record | None) -> str:
        method = plan.variants[old.method_key].method
        return next((text for _, text in changes(plan.task, method, old, new)), "") if new else ""

    def finding(stored: Record) -> Finding | None:
        once, twice = first.get(stored.key), second.get(stored.key)
        if once is None:
            absent = "Its job was lost, or it was edited meanwhile."
            return Finding(NOT_RECHECKED, runner.unsent.get(stored.method_key, absent))
        if once.failed:
            return Finding(NOT_RECHECKED, f"Alone, {stored.case} failed: {once.reason}")
        if not (change := difference(stored, once)):
            return None
        is_steady = twice and difference(stored, twice) and not difference(once, twice)
        return Finding(NOT_REPEATABLE if is_steady else VARIES, f"On {stored.case}, {change}.")

    first = _alone(runner, records)
    differing = [
        r for r in records if (x := first.get(r.key)) and not x.failed and difference(r, x)
    ]
    second = _alone(runner, differing)
    found = [(r.method_key, fault) for r in records if (fault := finding(r))]
    # Of a method's findings the last counts. One that varies may also agree with itself by chance.
    order = [NOT_RECHECKED, NOT_REPEATABLE, VARIES]
    return dict(sorted(found, key=lambda pair: order.index(pair[1].mark)))


def _alone(runner: Runner, records: Sequence[Record]) -> dict[tuple[str, MethodKey], Record]:
    """The new records, without those of code or files that were edited meanwhile."""
    plan, entries = runner.plan, {}
    for record in records:
        entry = plan.recipe.methods[record.method_key].entry
        facts = {"stem": record.stem, "files": record.files}
        entries[entry.key] = entry.model_copy(update=facts)
    cases = {case.key: case for case in plan.cases}
    sent = [record for record in records if record.method_key not in runner.unsent]
    new = runner.records([Job(cases[r.case_key], entries[r.method_key], alone=True) for r in sent])
    return {
        r.key: r
        for r, stale in staleness(plan.suite, entries.values(), new)
        if r.failed or not stale
    }

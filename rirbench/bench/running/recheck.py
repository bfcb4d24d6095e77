"""The recheck: solving a few stored cases again in a fresh process, and comparing the scores.

It finds what no fingerprint can: a change to something like an environment variable, and a method
that remembers earlier cases. One process solves all chosen cases of a method. Only if a score has
moved do further processes solve them in the same order, to tell noise from a memory.
"""

import logging
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...core.selection import spread
from ..results.currency import staleness
from ..results.records import (
    NOT_RECHECKED,
    NOT_REPEATABLE,
    RECHECK_MARKS,
    VARIES,
    Record,
    RowKey,
    by_row,
)
from ..results.regressions import changes, comparable_scores, tolerances_of
from .plan import Group, Job, JobKey, Plan
from .runner import Runner

log = logging.getLogger(__name__)

ADVICE = (
    "Draw random numbers from the parameter `rng`, state wider `tolerances` in its Method, "
    "or give --no-recheck."
)
"""What the author of a method whose scores vary can do."""

_SHARE_BEFORE_REUSE, _LEAST_SECONDS_BEFORE_REUSE = 0.1, 1.0
"""The recheck before reuse takes this share of the time that is saved, or at least this time."""

_SECONDS_AROUND_A_CASE = 0.03
"""About how long it takes to build and score a case, beside the method's own time."""

_SECONDS_IN_A_PROCESS = 20.0
"""After so much work a fresh process costs little, so another takes over, on a free core."""

_MOST_SOLUTIONS, _FAR, _BEYOND_DOUBT = 8, 10.0, 1e4
"""A row is not repeatable if its stored scores, together, lie more standard deviations than `_FAR`
from this many fresh solutions, or more than `_BEYOND_DOUBT` from any two or more."""


class Finding(NamedTuple):
    """Why a row did not pass the recheck.

    Attributes:
        mark: `VARIES` if the stored scores lie within the spread of fresh solutions,
            `NOT_REPEATABLE` if they lie far outside it, and `NOT_RECHECKED` if a case could not be
            solved again.
        detail: A sentence for the user on what happened.
    """

    mark: str
    detail: str


def log_findings(findings: dict[RowKey, Finding]) -> None:
    """Warn once of each method's mark, however many suites it has."""
    details = {(key[0], mark): detail for (_, key), (mark, detail) in findings.items()}
    for (label, mark), detail in details.items():
        advice = f" {ADVICE}" if mark == VARIES else ""
        log.warning("%s is marked `%s`: %s. %s%s", label, mark, RECHECK_MARKS[mark], detail, advice)


def memory_on_disk(records: Iterable[Record]) -> Finding | None:
    """Return the finding for a row that was seen to keep a memory in a file, if it was."""
    if not (name := next((record.memory for record in records if record.memory), "")):
        return None
    detail = f"It reads and rewrites '{name}' as it solves. If that is a log, only append to it."
    return Finding(NOT_REPEATABLE, detail)


def _seconds(record: Record) -> float:
    return (record.shown_seconds or 0) + _SECONDS_AROUND_A_CASE


def spread_sample(runner: Runner, records: Iterable[Record]) -> list[Record]:
    """Return, for each row, as many cases as a share of its time allows, spread over the suite.

    The quickest is always among them.
    """
    rows = by_row(record for record in records if not record.failed)
    sharing = Counter(map(runner.group_of, rows))
    chosen, places = [], {key: index for index, key in enumerate(runner.cases)}
    for row, own in rows.items():
        quickest = min(own, key=lambda record: (record.status != "ok", _seconds(record)))
        least = _LEAST_SECONDS_BEFORE_REUSE / sharing[runner.group_of(row)]
        left = max(_SHARE_BEFORE_REUSE * sum(map(_seconds, own)), least) - _seconds(quickest)
        chosen.append(quickest)
        own.sort(key=lambda record: places[record.case_key])
        for index in spread([r.conditions for r in own], runner.plans[row[0]].suite.layout):
            if left < _seconds(quickest):
                break
            if own[index] is not quickest and _seconds(own[index]) <= left:
                chosen.append(own[index])
                left -= _seconds(own[index])
    return sorted(chosen, key=lambda record: places[record.case_key])


def likeliest_to_remember(runner: Runner, records: Collection[Record]) -> list[Record]:
    """Return the records of outside methods in which a memory would show most.

    For each row, one had the most cases before it in its process, and one gains most over the
    chance row. Between them comes the first that was solved, which only a memory on disk can
    change. The last row leads, so that what rows leave to each other is not what it was in the run.
    """
    rows, chosen = by_row(record for record in records if record.status == "ok"), []
    begun: set[tuple[str, Group]] = set()
    for row, variant in runner.variants.items():
        if variant.shipped or not (own := rows[row]):
            continue
        plan = runner.plans[row[0]]
        chance = runner.registry.chance(plan.task)
        first, *_, last = sorted(own * 2, key=lambda record: record.solved_before)
        others = [record for record in own if record.solved_before and record is not last]
        best = _gains_most(plan, others or [last], rows[row[0], (chance.label, chance.shipped)])
        is_first_row = (row[0], runner.group_of(row)) not in begun
        begun.add((row[0], runner.group_of(row)))
        picks = [last, first, best] if is_first_row else [last, best]
        chosen.append({record.key: record for record in picks}.values())
    return [record for picks in reversed(chosen) for record in picks]


def _gains_most(plan: Plan, records: Sequence[Record], chance: Iterable[Record]) -> Record:
    task, by_chance = plan.task, {record.case_key: record.scores for record in chance}
    tolerances = tolerances_of(task, plan.variants[records[0].method_key].method)
    higher_wins = {metric.name for metric in task.metrics if metric.better == "higher"}

    def gain(record: Record) -> float:
        return sum(
            (score - by_chance.get(record.case_key, {}).get(name, 0))
            * (1 if name in higher_wins else -1)
            for name, score in record.scores.items()
            if name in tolerances
        )

    return max(records, key=gain)


def recheck_each_row(
    runner: Runner, records: Sequence[Record], later: Collection[Group] = ()
) -> dict[RowKey, Finding]:
    """Do as `recheck`, but blame no row for what another row left in their common process."""
    findings = recheck(runner, records, later)
    apart = runner.separate(row for row, x in findings.items() if x.mark == NOT_REPEATABLE)
    kept = {row: finding for row, finding in findings.items() if row not in apart}
    return kept | recheck(runner, [record for record in records if record.row in apart])


def recheck(
    runner: Runner, records: Sequence[Record], later: Collection[Group] = ()
) -> dict[RowKey, Finding]:
    """Solve the records' cases again, and return a finding for each row that does not pass.

    The workers of the groups in `later` are kept for further jobs.
    """
    records = list({record.key: record for record in records}.values())
    undecided, findings = by_row(records), {}
    solutions = defaultdict[JobKey, list[Record]](list)
    for count in range(1, _MOST_SOLUTIONS + 1):
        if not (groups := set(map(runner.group_of, undecided))):
            break
        chosen = [record for record in records if runner.group_of(record.row) in groups]
        for new in _solve_afresh(runner, chosen, later if count == 1 else ()):
            solutions[new.key].append(new)
        for row, own in list(undecided.items()):
            finding, is_final = _judge(runner, [(old, solutions[old.key]) for old in own], count)
            if finding:
                findings[row] = finding
            if is_final:
                del undecided[row]
    return findings


def _judge(
    runner: Runner, cases: list[tuple[Record, list[Record]]], count: int
) -> tuple[Finding | None, bool]:
    """Judge a row by its stored records, each with its fresh solutions from `count` processes.

    Returns:
        The finding, or None if the row passes, and whether further solutions would be of no use.
    """
    row = cases[0][0].row
    task, method = runner.plans[row[0]].task, runner.variants[row].method
    if finding := memory_on_disk(new for _, fresh in cases for new in fresh):
        return finding, True
    answered = [(old, [new for new in fresh if not new.failed]) for old, fresh in cases]
    moved = [
        f"On {old.case} of {old.suite}, {text}."
        for old, fresh in answered
        for new in fresh
        for _, text in changes(task, method, old, new)
    ]
    if not moved:
        for old, fresh in cases:
            if not fresh:
                absent = "Its job was lost, or it was edited meanwhile."
                return Finding(NOT_RECHECKED, runner.unpicklable.get(row, absent)), True
            if fresh[0].failed:
                return Finding(NOT_RECHECKED, f"Alone, {old.case} failed: {fresh[0].reason}"), True
        return None, True

    def deviations(old: Record, fresh: list[Record]) -> float:
        """Return by how many standard deviations a score is off at most, beyond its tolerance."""
        if len(fresh) < 2 or not all(any(changes(task, method, old, new)) for new in fresh):
            return 0.0
        found = []
        for name in comparable_scores(task, method, old, fresh[0]):
            if len(values := [new.scores[name] for new in fresh if name in new.scores]) > 1:
                off = abs(old.scores[name] - statistics.mean(values))
                if (off := off - tolerances_of(task, method)[name]) > 0:
                    found.append(off / (statistics.stdev(values) or math.ulp(0)))
        # Where scores come or go, the fresh solutions either all agree, or they do not.
        do_agree = not any(any(changes(task, method, fresh[0], new)) for new in fresh)
        return max(found, default=math.inf if do_agree else 0.0)

    # One case was chosen for its good score. Noise in dB has a long tail, in which the luckiest of
    # n cases lies about log(n) deviations out.
    *others, furthest = sorted(deviations(old, fresh) for old, fresh in answered)
    distance = sum(others) + furthest / max(math.log(len(runner.plans[row[0]].cases)), 1)
    mark = NOT_REPEATABLE if distance > _FAR else VARIES
    return Finding(mark, moved[0]), count > 1 and not _FAR < distance <= _BEYOND_DOUBT


def _solve_afresh(
    runner: Runner, records: Sequence[Record], later: Collection[Group]
) -> Iterator[Record]:
    """Solve the records' cases in their order, and yield the new records.

    A result is left out if the method's code or files have been edited meanwhile.
    """
    jobs: list[Job] = []
    processes: dict[Group, Group] = {}
    seconds = defaultdict[Group, float](float)
    entries, sent = {}, [record for record in records if record.row not in runner.unpicklable]
    # A process holds one model at a time, so each model's cases are put together.
    models = list(dict.fromkeys(r.method for r in sent if runner.variants[r.row].method.setup))
    for record in sorted(sent, key=lambda r: models.index(r.method) if r.method in models else 0):
        entry = runner.plans[record.suite].recipe.methods[record.method_key].entry
        entries[record.key] = entry.model_copy(update={"stem": record.stem, "files": record.files})
        job = runner.job(runner.cases[record.case_key], entries[record.key])
        if job.group not in processes or seconds[processes[job.group]] > _SECONDS_IN_A_PROCESS:
            processes[job.group] = runner.fresh_group(job.group)
        seconds[processes[job.group]] += _seconds(record)
        jobs.append(replace(job, group=processes[job.group], stored=record))
    for new in runner.records(jobs, later):
        ((_, stale),) = staleness(runner.plans[new.suite].suite, [entries[new.key]], [new])
        if new.failed or new.memory or not stale:
            yield new

"""Finding the estimates of the cases that a report draws, or making them again."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout

from ..core.cases import CaseSpec
from ..core.registry import Registry
from ..core.selection import Where
from ..core.solving import Solver, score
from ..errors import InputError
from .choice import meeting
from .described import cases_now
from .ranking.board import Row, Scoreboard
from .reports.request import Answer, DrawnCase
from .results.probes import probe_of, probes_agree
from .results.records import Record
from .results.store import Store, shipped_store
from .running.present import loadable

log = logging.getLogger(__name__)

MOST_CASES = 24
"""The largest number of cases of one suite that `--pictures` draws."""
QUICK_SECONDS = 20.0
"""If its estimate was not kept, a method that took fewer seconds than this is run again."""
FIRST_ROW_SECONDS = 120.0
"""The limit in seconds for the table's first row, whose picture matters most."""
NO_PICTURES = "none"


def first_and_last(cases: Sequence[CaseSpec]) -> list[CaseSpec]:
    return list(cases[:: max(len(cases) - 1, 1)])


def is_quick(record: Record) -> bool:
    return (record.shown_seconds or 0) < QUICK_SECONDS


def cases_to_draw(
    registry: Registry,
    store: Store,
    where: Where,
    scoreboard: Scoreboard,
    rows: Sequence[Row],
    *,
    one: bool = False,
    first_only: bool = False,
) -> Iterator[DrawnCase]:
    """Yield the cases that `where` picks, or else the first and the last, with the rows' answers.

    With `one`, a case has only the first answer that can be had. With `one` or `first_only`, the
    default is the first case alone.
    """
    if scoreboard.task.draw is None or where == NO_PICTURES or not rows:
        return
    present = {record.case_key for record in scoreboard.results.records}
    try:
        cases = [c for c in cases_now(registry, store, scoreboard.results) if c.key in present]
        (chosen,) = meeting(where, [cases])
        usual = cases[:1] if one or first_only else first_and_last(cases)
        for case in chosen[:MOST_CASES] if where else usual:
            yield _drawn_case(registry, store, scoreboard, case, rows, one)
    except InputError as error:
        log.warning("%s has no pictures of cases. %s", scoreboard.layout.name, error)


def _drawn_case(
    registry: Registry,
    store: Store,
    scoreboard: Scoreboard,
    case: CaseSpec,
    rows: Sequence[Row],
    one: bool,
) -> DrawnCase:
    """Build the case, and find each row's estimate, make it again, or say why there is none."""
    task, results = scoreboard.task, scoreboard.results
    problem, truth = case.settings.build()
    answers: list[Answer] = []
    probe, absent = probe_of(problem, truth), {}
    records = {record.method: record for record in results.records if record.case_key == case.key}
    here = {entry.key for entry in store.entries(case.suite) if entry.is_published}
    for row in rows:
        if one and answers:
            break
        label, record = row.method.label, next(filter(None, map(records.get, row.labels)), None)
        if record is None or record.status != "ok":
            absent[label] = _without_result(record)
            continue
        entry = results.methods[record.method]
        source = shipped_store() if entry.is_published and entry.key not in here else store
        is_same = probes_agree(record.probe, probe)
        estimate = source.estimate(record, task.estimate) if is_same else None
        lost = "Its estimate was not kept" if is_same else "The case has changed since it was run"
        if estimate is not None:
            answers.append(Answer(row, record, estimate, is_rerun=False))
        elif not (variant := loadable(registry, task, entry)):
            why = "it is self-reported" if entry.self_reported else "its plugin is not loaded"
            absent[label] = f"{lost}, and {why}."
        elif (seconds := record.shown_seconds or 0) >= (
            FIRST_ROW_SECONDS if row is rows[0] else QUICK_SECONDS
        ):
            absent[label] = f"{lost}, and it would take {seconds:.0f} s to run again."
        else:
            try:
                with redirect_stdout(sys.stderr):
                    estimate = Solver(task, variant, "cpu").timed(problem, case.key)[0]
            except (Exception, SystemExit) as error:
                absent[label] = f"{lost}, and it now fails: {error}"
                continue
            again = record.model_copy(update={"scores": score(task, problem, truth, estimate)})
            answers.append(Answer(row, again, estimate, is_rerun=True))
    return DrawnCase(case.key, case.name, problem, truth, answers, absent)


def _without_result(record: Record | None) -> str:
    if record is None:
        return "It was not run on this case."
    what = {"skipped": "does not apply to", "timeout": "was too slow on"}.get(record.status)
    return f"It {what or 'failed on'} this case: {record.reason.partition(chr(10))[0]}"

"""Pictures of single cases for the web site."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.method import resolve
from ..core.registry import Registry
from ..core.selection import Where, matching
from ..core.suite import Suite
from ..errors import InputError
from ..ranking.board import Scoreboard
from ..results.records import Record
from ..results.store import Store, method_stem
from ..running.bench import Bench
from ..running.plan import Case, Job, expand
from .pictures import new_figure, save_figure

log = logging.getLogger(__name__)

MOST_CASES = 24
QUICK_SECONDS = 6.0
"""Published results hold no estimates, so methods that took less than this are run again."""


@dataclass(frozen=True)
class Picture:
    case: str
    method: str
    file: str
    caption: str


def _chosen_cases(registry: Registry, scoreboard: Scoreboard, where: Where) -> list[Case]:
    """Those that `where` picks, by default the first and the last."""
    results = scoreboard.results
    definition = results.suite.definition
    suite = Suite(**definition) if definition else registry.suites.get(scoreboard.layout.name)
    present = {record.case_key for record in results.records}
    cases = (
        [case for case in expand(scoreboard.task, suite) if case.key in present] if suite else []
    )
    if not where:
        return cases[:: max(len(cases) - 1, 1)]
    wanted = matching([case.conditions for case in cases], where)
    return [case for case, keep in zip(cases, wanted, strict=True) if keep][:MOST_CASES]


def draw_cases(
    registry: Registry, store: Store, scoreboard: Scoreboard, where: Where, folder: Path
) -> list[Picture]:
    if scoreboard.task.draw is None:
        return []
    try:
        bench = Bench(registry, {}, None, "cpu")
        cases = _chosen_cases(registry, scoreboard, where)
        return [
            picture
            for case in cases
            for picture in _draw_case(bench, store, scoreboard, case, folder)
        ]
    except InputError as error:
        log.warning("%s has no pictures of cases. %s", scoreboard.layout.name, error)
        return []


def _draw_case(
    bench: Bench, store: Store, scoreboard: Scoreboard, case: Case, folder: Path
) -> Iterator[Picture]:
    task = scoreboard.task
    assert task.draw
    order = [row.method.label for row in scoreboard.boards()[0].rows if not row.is_chance]
    records = {
        r.method: r
        for r in scoreboard.results.records
        if r.case_key == case.key and r.status == "ok"
    }
    for record in filter(None, map(records.get, order)):
        estimate, origin = store.estimate(record, task.estimate), ""
        if estimate is None and _is_quick(bench.registry, record):
            record, estimate = bench.solve(Job(case, record.method, "", "", {}))
            origin = " Run again for this picture."
        if estimate is None:
            continue
        resolve(task.draw)(figure := new_figure(), *bench.scene(case), estimate)
        file = f"{case.suite}-{case.key[:8]}-{method_stem(record.method)}.png"
        save_figure(figure, folder / file)
        shown = [m for m in task.metrics if m.name in task.tolerances and m.name in record.scores]
        scores = "; ".join(f"{m.heading}: {record.scores[m.name]:.{m.decimals}f}" for m in shown)
        yield Picture(case.name, record.method, file, f"{scores}.{origin}")


def _is_quick(registry: Registry, record: Record) -> bool:
    return record.method in registry.methods and (record.seconds or 0) < QUICK_SECONDS

"""A leaderboard: one metric, with a row for each method and a column for each condition's level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.suite import Level
from ..core.task import Metric, Task
from ..errors import unknown
from ..results.records import MethodEntry, Results
from .statistics import Summary, summarise_function, summarise_mean


@dataclass(frozen=True)
class Cell:
    """`count` of the column's `total` cases are in the figure. Both are 0 if it does not apply."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    rank: int | None = None
    count: int = 0
    total: int = 0


@dataclass(frozen=True)
class Row:
    method: MethodEntry
    cells: list[Cell]
    seconds: float | None
    is_chance: bool

    @property
    def overall(self) -> Cell:
        return self.cells[-1]


@dataclass(frozen=True)
class Board:
    """`levels` has an entry for each column but the last, which is over all cases."""

    metric: Metric
    by: list[str]
    levels: list[tuple[Level, ...]]
    headings: list[str]
    rows: list[Row]
    units: int
    unit_name: str

    @property
    def is_empty(self) -> bool:
        return all(row.overall.value is None for row in self.rows)


class Scoreboard:
    """A suite's results as arrays (method, case), from which any of its boards can be made."""

    def __init__(self, task: Task, results: Results) -> None:
        self.task, self.results, self.layout = task, results, results.layout
        cases = {record.case_key: record.conditions for record in results.records}
        self.conditions = list(cases.values())
        columns = {key: index for index, key in enumerate(cases)}
        rows = {label: index for index, label in enumerate(results.methods)}
        self._places = (
            [rows[record.method] for record in results.records],
            [columns[record.case_key] for record in results.records],
        )
        self._shape = (len(rows), len(columns))
        self._ok = self._spread([record.status == "ok" for record in results.records]) == 1
        self._failed = self._spread([record.failed for record in results.records]) == 1
        self._seconds = self._spread([record.seconds for record in results.records])
        self._units = self._groups(self.layout.unit or list(self.conditions[0]))[1]

    def _spread(self, values: Sequence[float | None]) -> np.ndarray:
        array = np.full(self._shape, np.nan)
        array[self._places] = np.array(values, float)
        return array

    def _groups(self, names: Sequence[str]) -> tuple[list[tuple[Level, ...]], np.ndarray]:
        """The distinct levels of those conditions, and each case's index among them."""
        for name in names:
            if name not in self.conditions[0]:
                raise unknown("condition", name, self.conditions[0])
        seen: dict[tuple[Level, ...], int] = {}
        index = [
            seen.setdefault(tuple(c[name] for name in names), len(seen)) for c in self.conditions
        ]
        return list(seen), np.array(index)

    def _score(self, name: str) -> np.ndarray:
        scores = self._spread([record.scores.get(name) for record in self.results.records])
        if name in self.task.misses:
            # Only for a method that estimates it, as far as its answers show.
            estimates = np.isfinite(scores).any(axis=1) | ~self._ok.any(axis=1)
            scores[self._failed & estimates[:, None]] = self.task.misses[name]
        return scores

    @property
    def ranking_metrics(self) -> list[str]:
        return list(self.layout.rank or self.task.rank)

    def boards(self, metrics: Sequence[str] = (), by: Sequence[str] = ()) -> list[Board]:
        """The boards of those metrics, by default of the ones that rank and have figures."""
        boards = [self.board(name, by) for name in metrics or self.ranking_metrics]
        return (
            boards if metrics else [board for board in boards if not board.is_empty] or boards[:1]
        )

    def other_boards(self, by: Sequence[str] = ()) -> list[Board]:
        names = [m.name for m in self.task.metrics if m.name not in self.ranking_metrics]
        return [board for name in names if not (board := self.board(name, by)).is_empty]

    def board(self, metric_name: str, by: Sequence[str] = ()) -> Board:
        metric, by = self.task.metric(metric_name), list(by or self.layout.columns)
        scores = np.array([self._score(name) for name in metric.inputs])
        known = np.isfinite(scores).all(axis=0)
        # A metric does not apply to a case that was answered, yet that it scored for nobody.
        applies = (known & self._ok).any(axis=0) | ~self._ok.any(axis=0)
        levels, groups = self._groups(by) if by else ([], np.array([]))
        selections = [applies & (groups == index) for index in range(len(levels))] + [applies]
        columns = [self._column(metric, scores, known, cases) for cases in selections]
        rows = [
            Row(
                entry,
                [column[index] for column in columns],
                float(np.nanmean(seconds)) if np.isfinite(seconds).any() else None,
                label == self.task.chance,
            )
            for index, ((label, entry), seconds) in enumerate(
                zip(self.results.methods.items(), self._seconds, strict=True)
            )
        ]
        sign = 1 if metric.better == "lower" else -1
        rows.sort(
            key=lambda row: (
                row.overall.value is None,
                row.overall.count < row.overall.total,
                sign * (row.overall.value or 0),
            )
        )
        headings = [self._heading(by, level) for level in levels] + [
            "All" if by else metric.heading
        ]
        unit_name = " × ".join(self.layout.unit) or "case"
        return Board(metric, by, levels, headings, rows, len(set(self._units[applies])), unit_name)

    def _heading(self, by: Sequence[str], level: tuple[Level, ...]) -> str:
        units = [self.layout.units.get(name, "") for name in by]
        if len(by) == 1 and not units[0] and not isinstance(level[0], str):
            return f"{by[0]} {level[0]}"
        return " ".join(
            f"{value}{'' if unit in ('', '°', '%') else ' '}{unit}"
            for value, unit in zip(level, units, strict=True)
        )

    def _column(
        self, metric: Metric, scores: np.ndarray, known: np.ndarray, cases: np.ndarray
    ) -> list[Cell]:
        total = int(cases.sum())
        summaries = [
            _summarise(metric, scores[:, row, has & cases], self._units[has & cases])
            for row, has in enumerate(known)
        ]
        counts = (known & cases).sum(axis=1)
        ranked = [
            summary if summary and count == total and summary.low is not None else None
            for summary, count in zip(summaries, counts, strict=True)
        ]
        cells = []
        for summary, rankable, count, ok in zip(summaries, ranked, counts, self._ok, strict=True):
            if summary is None:
                cells.append(Cell() if (ok & cases).any() else Cell(total=total))
                continue
            rank = None
            if rankable:
                pairs = [(other, summary) for other in ranked if other]
                lower_wins = metric.better == "lower"
                rank = 1 + sum(a.is_below(b) if lower_wins else b.is_below(a) for a, b in pairs)
            cells.append(Cell(summary.value, summary.low, summary.high, rank, int(count), total))
        return cells


def _summarise(metric: Metric, scores: np.ndarray, units: np.ndarray) -> Summary | None:
    if not len(units):
        return None
    terms = np.array(metric.terms(*scores) if metric.terms else scores, float)
    if metric.combine is None:
        return summarise_mean(terms[0], units)
    return summarise_function(terms, units, metric.combine)

"""A task's overall figure: the mean over its core suites, each of which counts the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ...core.task import CORE, Core, Metric, Task
from ..results.records import NOT_REPEATABLE, MethodKey
from .board import NOT_RUN, Board, Cell, Row, Scoreboard, place_of
from .differences import Difference
from .repeats import merged
from .statistics import TIE, ranks_of


@dataclass(frozen=True)
class MeanOfSuites:
    """`deviations` has each unit's part in the error of the `value`, by its kind and its name.

    Suites are independent, but a unit that two of them share, such as a scene, counts as one.
    """

    value: float
    deviations: pd.Series

    def __sub__(self, other: "MeanOfSuites") -> "MeanOfSuites":
        return MeanOfSuites(self.value - other.value, self.deviations - other.deviations)

    def error(self) -> tuple[float, float]:
        """The standard error, and its degrees of freedom after Welch and Satterthwaite."""
        kinds = (self.deviations**2).groupby(level=0)
        variances, variance = kinds.sum(), float(kinds.sum().sum())
        if not variance:
            return 0.0, np.inf
        return variance**0.5, variance**2 / float((variances**2 / (kinds.size() - 1)).sum())

    def interval(self) -> tuple[float, float]:
        error, freedom = self.error()
        half = float(stdtrit(min(freedom, 1e9), 0.975)) * error
        return self.value - half, self.value + half

    def is_below(self, other: "MeanOfSuites") -> bool:
        return (self - other).interval()[1] < -TIE


class Overall:
    """The `scoreboards` of all of a task's core suites, each with all of its cases."""

    def __init__(self, task: Task, core: Core, scoreboards: Sequence[Scoreboard]) -> None:
        self.task, self.core, self.scoreboards = task, core, list(scoreboards)
        kinds = {"Simulated": core.simulated, "Measured": core.measured, "Overall": core.suites}
        self._columns = {
            heading: [each for each in scoreboards if each.layout.name in names]
            for heading, names in kinds.items()
            if names
        }

    def has(self, metric: str) -> bool:
        """Only a mean can be averaged over suites."""
        means = [each.name for each in self.task.metrics if each.combine is None]
        return metric in (self.core.metric, *means)

    def board(self, metric_name: str = "") -> Board:
        metric, rows = self.task.metric(metric_name or self.core.metric), defaultdict(list)
        for scoreboard in self.scoreboards:
            for row in scoreboard.board(metric.name).rows:
                rows[row.method.key].append(row)
        entries = [merged(x[0].method.label, [row.method for row in x]) for x in rows.values()]
        may_rank = [metric.better != "neither" and x.recheck != NOT_REPEATABLE for x in entries]
        columns = [_column(some, metric, list(rows), may_rank) for some in self._columns.values()]
        made = []
        for entry, parts, *cells in zip(entries, rows.values(), *columns, strict=True):
            times = [x.seconds for x in parts if x.seconds is not None and x.overall.count]
            labels = list(dict.fromkeys(label for row in parts for label in row.labels))
            seconds = float(np.mean(times)) if times else None
            made.append(
                Row(CORE, entry, labels, cells, seconds, parts[0].is_chance, parts[0].is_own)
            )
        made.sort(key=lambda row: place_of(row, metric))
        headings = list(self._columns)
        levels: list[tuple] = [(heading,) for heading in headings[:-1]]
        return Board(metric, [], levels, headings, made, 0, "", "Student-t")

    def difference(self, metric_name: str, first: str, second: str) -> Difference | None:
        """One row's overall figure minus another's, if both have every case."""
        metric = self.task.metric(metric_name)
        keys = [
            {each.methods[x].key for each in self.scoreboards if x in each.methods}
            for x in (first, second)
        ]
        ours, theirs = (_mean(self.scoreboards, metric, min(key)) if key else None for key in keys)
        if not (ours and theirs):
            return None
        mean = ours - theirs
        error, freedom = mean.error()
        p = 2 * stdtr(freedom, -abs(mean.value) / error) if error else not mean.value
        counts = sum(len(each.conditions) for each in self.scoreboards), len(mean.deviations)
        return Difference(mean.value, *mean.interval(), float(p), *counts, "paired Welch t")


def overalls(scoreboards: Iterable[Scoreboard]) -> list[Overall]:
    """Of each task whose core suites are all there, whole."""
    whole = {each.layout.name: each for each in scoreboards if each.is_whole}
    tasks = {each.task.name: each.task for each in whole.values()}
    return [
        Overall(task, task.core, [whole[name] for name in task.core.suites])
        for task in tasks.values()
        if task.core and whole.keys() >= set(task.core.suites)
    ]


def _cells(scoreboards: Sequence[Scoreboard], metric: Metric, key: MethodKey) -> list[Cell]:
    return [
        next(
            (row.overall for row in each.board(metric.name).rows if row.method.key == key),
            Cell(gaps={NOT_RUN: len(each.conditions)}),
        )
        for each in scoreboards
    ]


def _mean(scoreboards: Sequence[Scoreboard], metric: Metric, key: MethodKey) -> MeanOfSuites | None:
    """None unless the method has every case."""
    cells = _cells(scoreboards, metric, key)
    if not all(cell.is_whole and cell.low is not None for cell in cells):
        return None
    parts = []
    for scoreboard in scoreboards:
        means = scoreboard.unit_means(metric.name, key[0])
        parts.append((means - means.mean()) / np.sqrt(len(means) * (len(means) - 1)))
    deviations = pd.concat(parts).groupby(level=[0, 1]).sum() / len(parts)
    return MeanOfSuites(float(np.mean([cell.value or 0 for cell in cells])), deviations)


def _column(
    scoreboards: Sequence[Scoreboard], metric: Metric, keys: list[MethodKey], may_rank: list[bool]
) -> list[Cell]:
    means = [_mean(scoreboards, metric, key) for key in keys]
    rankable = [mean if may else None for mean, may in zip(means, may_rank, strict=True)]
    column = []
    for key, mean, rank in zip(
        keys, means, ranks_of(rankable, metric.better == "lower"), strict=True
    ):
        cells = _cells(scoreboards, metric, key)
        if absent := [cell for cell in cells if cell.value is None]:
            column.append(absent[0])
            continue
        bounds = np.sort(metric.combine(np.arange(2.0))) if metric.combine else (-np.inf, np.inf)
        low, high = np.clip(mean.interval(), *bounds).tolist() if mean else (None, None)
        counts = np.sum([(x.count, x.total, x.cases, x.behind) for x in cells], axis=0).tolist()
        gaps = dict(sum((Counter(cell.gaps) for cell in cells), Counter[str]()).most_common())
        value = float(np.mean([cell.value or 0 for cell in cells]))
        column.append(Cell(value, low, high, rank, *counts, gaps=gaps))  # type: ignore[misc]
    return column

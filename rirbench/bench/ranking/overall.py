"""A task's overall leaderboard: the mean over its core suites, each of which counts the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ...core.task import CORE, Core, Metric, Task
from ..results.records import NOT_REPEATABLE, MethodEntry, MethodKey
from .board import NOT_RUN, Board, Cell, Row, Scoreboard, merged, place_of
from .statistics import Difference, MeanOfSuites, ranks_of, t_test_p


class Overall:
    """The `scoreboards` of all of a task's core suites, each with all of its cases."""

    def __init__(self, task: Task, core: Core, scoreboards: Sequence[Scoreboard]) -> None:
        self.task, self.core, self.scoreboards = task, core, list(scoreboards)
        kinds = {"Simulated": core.simulated, "Measured": core.measured, "Overall": core.suites}
        self._rows: dict[str, dict[MethodKey, dict[Scoreboard, Row]]] = {}
        self._columns = {
            heading: [each for each in scoreboards if each.layout.name in names]
            for heading, names in kinds.items()
            if names
        }

    def has(self, metric: str) -> bool:
        """Return whether a metric is a mean or the core's own, which alone can be averaged."""
        means = [each.name for each in self.task.metrics if each.combine is None]
        return metric in (self.core.metric, *means)

    def board(self, metric_name: str = "") -> Board:
        """Return a board with columns for the simulated, the measured and all core suites."""
        metric = self.task.metric(metric_name or self.core.metric)
        by_method = {key: list(rows.values()) for key, rows in self._by_method(metric).items()}
        entries = [merged(x[0].method.label, [row.method for row in x]) for x in by_method.values()]
        columns = [
            self._column(scoreboards, metric, entries) for scoreboards in self._columns.values()
        ]
        rows = []
        for entry, parts, *cells in zip(entries, by_method.values(), *columns, strict=True):
            times = [x.seconds for x in parts if x.seconds is not None and x.overall.count]
            labels = list(dict.fromkeys(label for row in parts for label in row.labels))
            seconds, first = float(np.mean(times)) if times else None, parts[0]
            rows.append(Row(CORE, entry, labels, cells, seconds, first.is_chance, first.is_own))
        rows.sort(key=lambda row: place_of(row, metric))
        headings = list(self._columns)
        levels: list[tuple] = [(heading,) for heading in headings[:-1]]
        return Board(metric, [], levels, headings, rows, 0, "", "Student-t")

    def difference(self, metric_name: str, first: str, second: str) -> Difference | None:
        """Return one row's overall value minus another's, if both have every case."""
        metric = self.task.metric(metric_name)
        keys = [
            {each.methods[label].key for each in self.scoreboards if label in each.methods}
            for label in (first, second)
        ]
        ours, theirs = (self._mean(self.scoreboards, metric, min(x)) if x else None for x in keys)
        if not (ours and theirs):
            return None
        mean = ours - theirs
        p = t_test_p(mean.value, *mean.error())
        counts = sum(len(each.conditions) for each in self.scoreboards), len(mean.deviations)
        return Difference(mean.value, *mean.interval(), p, *counts, "paired Welch t")

    def _by_method(self, metric: Metric) -> dict[MethodKey, dict[Scoreboard, Row]]:
        """Return each method's row in each suite that has one."""
        if metric.name not in self._rows:
            rows = self._rows[metric.name] = defaultdict(dict)
            for scoreboard in self.scoreboards:
                for row in scoreboard.board(metric.name).rows:
                    rows[row.method.key].setdefault(scoreboard, row)
        return self._rows[metric.name]

    def _cells(
        self, scoreboards: Sequence[Scoreboard], metric: Metric, key: MethodKey
    ) -> list[Cell]:
        """Return a method's cell over all cases in each suite. One that lacks a repeat has none."""
        rows = self._by_method(metric)[key]
        repeats = max(len(row.labels) for row in rows.values())
        return [
            rows[each].overall
            if each in rows and len(rows[each].labels) == repeats
            else Cell(gaps={NOT_RUN: len(each.conditions)})
            for each in scoreboards
        ]

    def _mean(
        self, scoreboards: Sequence[Scoreboard], metric: Metric, key: MethodKey
    ) -> MeanOfSuites | None:
        """Return a method's mean over the suites, if it has every case and an interval in each."""
        cells = self._cells(scoreboards, metric, key)
        if not all(cell.is_whole and cell.low is not None for cell in cells):
            return None
        deviations = defaultdict[tuple[str, str], float](float)
        for scoreboard in scoreboards:
            values = scoreboard.unit_values(
                metric, self._by_method(metric)[key][scoreboard].method.label
            )
            mean, count = np.mean(list(values.values())), len(values)
            for unit, value in values.items():
                deviations[unit] += (value - mean) / np.sqrt(count * (count - 1)) / len(cells)
        kinds = np.unique([kind for kind, _ in deviations], return_inverse=True)[1]
        value = float(np.mean([cell.value or 0 for cell in cells]))
        return MeanOfSuites(value, np.array(list(deviations.values())), kinds)

    def _column(
        self, scoreboards: Sequence[Scoreboard], metric: Metric, entries: list[MethodEntry]
    ) -> list[Cell]:
        """Return each method's cell in the column that averages those suites."""
        means = [self._mean(scoreboards, metric, entry.key) for entry in entries]
        rankable = [
            mean if metric.better != "neither" and entry.recheck != NOT_REPEATABLE else None
            for mean, entry in zip(means, entries, strict=True)
        ]
        ranks, column = ranks_of(rankable, metric.better == "lower"), []
        for entry, mean, rank in zip(entries, means, ranks, strict=True):
            cells = self._cells(scoreboards, metric, entry.key)
            if absent := [cell for cell in cells if cell.value is None]:
                column.append(absent[0])
                continue
            # The interval of a share ends at the values for no hit and for all hits.
            bounds = (
                np.sort(metric.combine(np.arange(2.0))) if metric.combine else (-np.inf, np.inf)
            )
            low, high = np.clip(mean.interval(), *bounds).tolist() if mean else (None, None)
            counts = np.sum([(x.count, x.total, x.cases, x.behind) for x in cells], axis=0).tolist()
            gaps = dict(sum((Counter(cell.gaps) for cell in cells), Counter[str]()).most_common())
            value = float(np.mean([cell.value or 0 for cell in cells]))
            column.append(Cell(value, low, high, rank, *counts, gaps=gaps))  # type: ignore[misc]
        return column


def overalls(scoreboards: Iterable[Scoreboard]) -> list[Overall]:
    """Return an `Overall` for each task whose core suites are all there, with all their cases."""
    whole = {each.layout.name: each for each in scoreboards if each.is_whole}
    tasks = {each.task.name: each.task for each in whole.values()}
    return [
        Overall(task, task.core, [whole[name] for name in task.core.suites])
        for task in tasks.values()
        if task.core and whole.keys() >= set(task.core.suites)
    ]

"""A leaderboard: one metric, with a row for each method and a column for each condition's level."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...core.suite import Level
from ...core.task import Metric, Task
from ...errors import InputError, unknown
from ..results.records import NOT_REPEATABLE, MethodEntry, Record, Results
from . import differences
from .repeats import rows_of
from .statistics import (
    Summary,
    ranks_of,
    summarise_function,
    summarise_mean,
    summarise_share,
    summarise_share_of_some,
)

TOO_SLOW, FAILED, NOT_RUN = "too slow", "failed", "not run"
DOES_NOT_APPLY, NOT_SCORED = "does not apply", "not scored"


@dataclass(frozen=True)
class Cell:
    """The metric has a value on `total` of the column's `cases`, and the method on `count`.

    Both are 0 if it does not apply. `behind` is how many the figure rests on, which are fewer still
    for a metric of some cases, such as the hits.

    `gaps` counts the cases with no score of their own by their cause, the commonest first. Where a
    task takes a failure for a miss, such a case is in the figure all the same.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    rank: int | None = None
    count: int = 0
    total: int = 0
    cases: int = 0
    behind: int = 0
    gaps: dict[str, int] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        return self.value is not None and self.count == self.total


@dataclass(frozen=True)
class Row:
    """`labels` are those of its records: several where it is the mean of repeats.

    It `is_own` if it comes from the user's run, and stands among published rows.
    """

    suite: str
    method: MethodEntry
    labels: list[str]
    cells: list[Cell]
    seconds: float | None
    is_chance: bool
    is_own: bool

    @property
    def overall(self) -> Cell:
        return self.cells[-1]


@dataclass(frozen=True)
class Board:
    """`levels` has an entry for each column but the last, which is over all cases.

    It `is_of_some_cases` if each method's figure is over cases of its own, so that none can rank.
    """

    metric: Metric
    by: list[str]
    levels: list[tuple[Level, ...]]
    headings: list[str]
    rows: list[Row]
    units: int
    unit_name: str
    interval: str
    is_of_some_cases: bool = False

    @property
    def can_rank(self) -> bool:
        return self.metric.better != "neither" and not self.is_of_some_cases

    @property
    def is_empty(self) -> bool:
        return all(row.overall.value is None for row in self.rows)


@dataclass(frozen=True)
class _Terms:
    """A row's `values` (term, case), where they are `known`. Counted terms are true or false.
    If the figure `is_of_some` cases, the last term says which.

    `causes` (case,) says why a case has no score of its own, and is empty where it has.
    """

    values: np.ndarray
    known: np.ndarray
    is_counted: bool
    is_of_some: bool
    causes: np.ndarray


class Scoreboard:
    """A suite's results as arrays (method, case), from which any of its boards can be made.

    Methods that `names` calls alike share a row.
    """

    def __init__(
        self, task: Task, results: Results, names: Mapping[str, str] | None = None
    ) -> None:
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
        self._ok, self._skipped, self._timed_out = (
            self._spread([record.status == status for record in results.records]) == 1
            for status in ("ok", "skipped", "timeout")
        )
        self._failed = self._spread([record.failed for record in results.records]) == 1
        self._seconds = self._spread([record.shown_seconds for record in results.records])
        self._unit_levels, self._units = self._groups(self.layout.unit or list(self.conditions[0]))
        self._chance = results.chance_label(task.chance)
        self._repeats = rows_of(list(results.methods.values()), names or {}, self._chance)
        self.methods = {entry.label: entry for entry, _ in self._repeats}
        """The method of each row, by its label."""
        self._boards: dict[tuple[str, ...], Board] = {}
        self._terms_by_metric: dict[str, tuple[list[_Terms], np.ndarray]] = {}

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
            given = np.isfinite(scores)
            estimates = given.any(axis=1) | ~self._ok.any(axis=1)
            withheld = self._ok & ~given & given.any(axis=0)
            scores[(self._failed | withheld) & estimates[:, None]] = self.task.misses[name]
        return scores

    @property
    def is_whole(self) -> bool:
        """Whether it has all of its suite's cases."""
        return len(self.conditions) == len(self.results.suite.case_keys)

    @property
    def ranking_metrics(self) -> list[str]:
        return list(self.layout.rank or self.task.rank)

    def boards(self, metrics: Sequence[str] = (), by: Sequence[str] = ()) -> list[Board]:
        """The boards of those metrics, by default of the ones that rank and have figures."""
        boards = [self.board(name, by) for name in metrics or self.ranking_metrics]
        return (
            boards if metrics else [board for board in boards if not board.is_empty] or boards[:1]
        )

    @property
    def rows(self) -> list[Row]:
        """By the first metric that ranks."""
        return self.boards()[0].rows

    def board(self, metric_name: str, by: Sequence[str] = ()) -> Board:
        by = list(by or self.layout.columns)
        if (key := (metric_name, *by)) not in self._boards:
            self._boards[key] = self._board(self.task.metric(metric_name), by)
        return self._boards[key]

    def difference(
        self, metric_name: str, first: str, second: str
    ) -> differences.Difference | None:
        """One row's figure minus another's, on the cases that both have, if there are any."""
        metric = self.task.metric(metric_name)
        terms = dict(zip(self.methods, self._all_terms(metric)[0], strict=True))
        if terms[first].is_of_some:
            raise InputError(
                f"For {metric_name} each method has other cases, so none can be paired."
            )
        if not (both := terms[first].known & terms[second].known).any():
            return None
        ours, theirs = (terms[label].values[:, both] for label in (first, second))
        if metric.combine is None:
            return differences.of_means(ours[0], theirs[0], self._units[both])
        ends = metric.combine(np.linspace(0, 1, 3)) if len(ours) == 1 else None
        if terms[first].is_counted and ends is not None and np.isclose(ends[1], ends.mean()):
            shares = metric.combine(ours[0]), metric.combine(theirs[0])  # A mean in another unit.
            return differences.of_means(*shares, self._units[both])
        return differences.of_functions(ours, theirs, self._units[both], metric.combine)

    def unit_means(self, metric_name: str, label: str) -> pd.Series:
        """A row's figure in each unit of replication, by the kind of unit and its level."""
        metric = self.task.metric(metric_name)
        terms, applies = self._all_terms(metric)
        values = terms[list(self.methods).index(label)].values[:, applies]
        means = pd.DataFrame(values.T).groupby(self._units[applies]).mean()
        figures = metric.combine(*means.to_numpy().T) if metric.combine else means[0].to_numpy()
        kind = " × ".join(self.layout.unit) or self.layout.name
        names = [(kind, str(self._unit_levels[unit])) for unit in means.index]
        return pd.Series(figures, pd.MultiIndex.from_tuples(names))

    def _all_terms(self, metric: Metric) -> tuple[list[_Terms], np.ndarray]:
        """Each row's terms, and the cases to which the metric applies."""
        if metric.name in self._terms_by_metric:
            return self._terms_by_metric[metric.name]
        scores = np.array([self._score(name) for name in metric.inputs])
        known, unscored = np.isfinite(scores).all(axis=0), self._unscored(metric)
        # A metric does not apply to a case that was answered, yet that it scored for nobody.
        applies = (known & self._ok).any(axis=0) | ~self._ok.any(axis=0)
        if not applies.any():
            applies = (unscored | ~self._ok).all(axis=0)
        terms = [self._terms(metric, scores, known, unscored, r) for _, r in self._repeats]
        self._terms_by_metric[metric.name] = terms, applies
        return terms, applies

    def _board(self, metric: Metric, by: list[str]) -> Board:
        terms, applies = self._all_terms(metric)
        levels, groups = self._groups(by) if by else ([], np.array([]))
        selections = [groups == index for index in range(len(levels))] + [np.ones_like(applies)]
        summaries = [
            [_summarise(metric, row, cases & applies, self._units) for row in terms]
            for cases in selections
        ]
        is_of_some = any(row.is_of_some for row in terms)
        can_rank = metric.better != "neither" and not is_of_some
        columns = [
            self._column(metric if can_rank else None, column, terms, cases & applies, cases.sum())
            for column, cases in zip(summaries, selections, strict=True)
        ]
        labels = list(self.results.methods)
        has_published = any(entry.is_published for entry in self.methods.values())
        rows = [
            Row(
                self.layout.name,
                entry,
                [labels[repeat] for repeat in repeats],
                [column[index] for column in columns],
                _mean_of_known(self._seconds[repeats]),
                is_chance := labels[repeats[0]] == self._chance,
                has_published and not entry.is_published and not is_chance,
            )
            for index, (entry, repeats) in enumerate(self._repeats)
        ]
        if can_rank or metric.name in self.ranking_metrics:
            rows.sort(key=lambda row: place_of(row, metric))
        else:  # An order by figure would be read as a ranking.
            order = [row.method.label for row in self.rows]
            rows.sort(key=lambda row: (row.overall.value is None, order.index(row.method.label)))
        headings = [self._heading(by, level) for level in levels]
        headings.append("All" if by else metric.heading)
        unit_name = " × ".join(self.layout.unit) or "case"
        interval = next((summary.interval for summary in summaries[-1] if summary), "Student-t")
        units = len(set(self._units[applies]))
        return Board(metric, by, levels, headings, rows, units, unit_name, interval, is_of_some)

    def _unscored(self, metric: Metric) -> np.ndarray:
        """The results that may be older than the metric. A published one has no estimate to score
        again. Where its edition is not known, only a task with `misses` leaves out a score."""
        now, methods = self.task.score_versions, self.results.methods

        def is_older(record: Record) -> bool:
            if any(record.versions.get(name, 1) != now.get(name, 1) for name in metric.inputs):
                return True
            if record.metrics_edition:
                return record.metrics_edition < metric.edition
            is_published = methods[record.method].is_published
            return metric.edition > 1 or (is_published and not self.task.misses)

        return self._ok & (self._spread(list(map(is_older, self.results.records))) == 1)

    def _terms(
        self,
        metric: Metric,
        scores: np.ndarray,
        known: np.ndarray,
        unscored: np.ndarray,
        repeats: list[int],
    ) -> _Terms:
        """A row's terms, averaged over its repeats. One that failed leaves the case lacking."""
        own, has = scores[:, repeats], known[repeats]
        parts = list(metric.terms(*own[:, has])) if metric.terms else list(own[:, has])
        sums = np.zeros((len(parts), *has.shape))
        sums[:, has] = np.array(parts, float)
        whole = has.any(axis=0) & ~(self._failed[repeats] & ~has).any(axis=0)
        is_counted = all(np.asarray(part).dtype == bool for part in parts)
        # The first that holds for any repeat.
        causes = {
            TOO_SLOW: self._timed_out,
            FAILED: self._failed,
            "": known,
            NOT_SCORED: unscored,
            DOES_NOT_APPLY: self._ok | self._skipped,
        }
        cause = np.select([x[repeats].any(axis=0) for x in causes.values()], list(causes), NOT_RUN)
        means = sums.sum(axis=1) / np.maximum(has.sum(axis=0), 1)
        return _Terms(means, whole, is_counted, _is_of_some(metric, parts), cause)

    def _heading(self, by: Sequence[str], level: tuple[Level, ...]) -> str:
        units = [self.layout.units.get(name, "") for name in by]
        if len(by) == 1 and not units[0] and not isinstance(level[0], str):
            return f"{by[0]} {level[0]}"
        return " ".join(
            f"{value}{'' if unit in ('', '°', '%') else ' '}{unit}"
            for value, unit in zip(level, units, strict=True)
        )

    def _column(
        self,
        ranking: Metric | None,
        summaries: list[Summary | None],
        terms: list[_Terms],
        applies: np.ndarray,
        cases: int,
    ) -> list[Cell]:
        total, counts = int(applies.sum()), [int(np.sum(row.known & applies)) for row in terms]
        rankable = [
            summary if ranking and count == total and entry.recheck != NOT_REPEATABLE else None
            for summary, count, (entry, _) in zip(summaries, counts, self._repeats, strict=True)
        ]
        rankable = [x if x and x.low is not None else None for x in rankable]
        ranks = ranks_of(rankable, lower_wins=bool(ranking and ranking.better == "lower"))
        cells = []
        for index, (summary, row) in enumerate(zip(summaries, terms, strict=True)):
            gaps = dict(Counter(filter(None, row.causes[applies].tolist())).most_common())
            if summary is None:
                has_answered = self._ok[self._repeats[index][1]][:, applies].any()
                cells.append(Cell(total=0 if has_answered else total, cases=int(cases), gaps=gaps))
                continue
            chosen = row.known & applies & (row.values[-1] > 0 if row.is_of_some else True)
            sizes = counts[index], total, int(cases), int(chosen.sum())
            cells.append(Cell(summary.value, summary.low, summary.high, ranks[index], *sizes, gaps))
        return cells


def place_of(row: Row, metric: Metric) -> tuple[bool | float, ...]:
    """By figure, but for the rows that cannot rank, which come last."""
    cell, sign = row.overall, -1 if metric.better == "higher" else 1
    cannot_rank = cell.value is None, row.method.recheck == NOT_REPEATABLE, cell.count < cell.total
    return *cannot_rank, sign * (cell.value or 0), cell.rank or 0


def _is_of_some(metric: Metric, terms: Sequence[np.ndarray]) -> bool:
    """Whether the figure is a sum over a count of cases, and so a mean over those cases alone."""
    if metric.combine is None or len(terms) != 2 or np.asarray(terms[1]).dtype != bool:
        return False
    whole, half = metric.combine(np.array([0.3, 0.15]), np.array([0.8, 0.4]))
    return bool(np.isclose(whole, half))


def _mean_of_known(values: np.ndarray) -> float | None:
    return float(np.nanmean(values)) if np.isfinite(values).any() else None


def _summarise(metric: Metric, row: _Terms, cases: np.ndarray, units: np.ndarray) -> Summary | None:
    terms, units = row.values[:, row.known & cases], units[row.known & cases]
    if not len(units):
        return None
    if metric.combine is None:
        return summarise_mean(terms[0], units)
    if row.is_counted and len(terms) == 1:
        return summarise_share(terms[0], units, metric.combine)
    if row.is_counted and row.is_of_some and (terms[0] <= terms[1]).all():
        return summarise_share_of_some(terms, units, metric.combine)
    return summarise_function(terms, units, metric.combine)

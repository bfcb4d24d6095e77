"""A leaderboard: one metric, with a row for each method and a column for each condition's level."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core.labels import without_seed
from ..core.suite import Level
from ..core.task import Metric, Task
from ..errors import unknown
from ..results.records import NOT_REPEATABLE, RECHECK_MARKS, MethodEntry, Results
from .statistics import (
    Summary,
    summarise_function,
    summarise_mean,
    summarise_share,
    summarise_share_of_some,
)

TOO_SLOW, FAILED, NOT_RUN = "too slow", "failed", "not run"
DOES_NOT_APPLY, NOT_SCORED = "does not apply", "not scored"


@dataclass(frozen=True)
class Cell:
    """`count` of the column's `total` cases are in the figure. Both are 0 if it does not apply.

    `gaps` counts the cases with no score of their own by their cause, the commonest first. Where a
    task takes a failure for a miss, such a case is in the figure all the same.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    rank: int | None = None
    count: int = 0
    total: int = 0
    gaps: dict[str, int] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        return self.value is not None and self.count == self.total


@dataclass(frozen=True)
class Row:
    """`labels` are those of its records: several where a method was repeated with other seeds.

    It `is_own` if it comes from the user's run, and stands among published rows.
    """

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
    """`levels` has an entry for each column but the last, which is over all cases."""

    metric: Metric
    by: list[str]
    levels: list[tuple[Level, ...]]
    headings: list[str]
    rows: list[Row]
    units: int
    unit_name: str
    interval: str

    @property
    def is_empty(self) -> bool:
        return all(row.overall.value is None for row in self.rows)


@dataclass(frozen=True)
class _Terms:
    """A row's `values` (term, case), where they are `known`. Counted terms are true or false.

    `causes` (case,) says why a case has no score of its own, and is empty where it has.
    """

    values: np.ndarray
    known: np.ndarray
    is_counted: bool
    causes: np.ndarray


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
        self._ok, self._skipped, self._timed_out = (
            self._spread([record.status == status for record in results.records]) == 1
            for status in ("ok", "skipped", "timeout")
        )
        self._failed = self._spread([record.failed for record in results.records]) == 1
        self._seconds = self._spread([record.shown_seconds for record in results.records])
        self._units = self._groups(self.layout.unit or list(self.conditions[0]))[1]
        self._repeats = _repeats(list(results.methods.values()))
        self.methods = {entry.label: entry for entry, _ in self._repeats}
        """The method of each row, by its label."""
        self._boards: dict[tuple[str, ...], Board] = {}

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

    def _board(self, metric: Metric, by: list[str]) -> Board:
        scores = np.array([self._score(name) for name in metric.inputs])
        known = np.isfinite(scores).all(axis=0)
        # A metric does not apply to a case that was answered, yet that it scored for nobody.
        applies = (known & self._ok).any(axis=0) | ~self._ok.any(axis=0)
        levels, groups = self._groups(by) if by else ([], np.array([]))
        selections = [applies & (groups == index) for index in range(len(levels))] + [applies]
        unscored = self._unscored(metric)
        terms = [self._terms(metric, scores, known, unscored, r) for _, r in self._repeats]
        summaries = [
            [_summarise(metric, row, cases, self._units) for row in terms] for cases in selections
        ]
        columns = [
            self._column(metric, column, terms, cases)
            for column, cases in zip(summaries, selections, strict=True)
        ]
        labels, chance = list(self.results.methods), self.results.chance_label(self.task.chance)
        has_published = any(entry.is_published for entry in self.methods.values())
        rows = [
            Row(
                entry,
                [labels[repeat] for repeat in repeats],
                [column[index] for column in columns],
                _mean_of_known(self._seconds[repeats]),
                entry.label == chance,
                has_published and not entry.is_published and entry.label != chance,
            )
            for index, (entry, repeats) in enumerate(self._repeats)
        ]
        sign = 1 if metric.better == "lower" else -1
        rows.sort(
            key=lambda row: (
                row.overall.value is None,
                row.method.recheck == NOT_REPEATABLE,
                row.overall.count < row.overall.total,
                sign * (row.overall.value or 0),
            )
        )
        headings = [self._heading(by, level) for level in levels] + [
            "All" if by else metric.heading
        ]
        unit_name = " × ".join(self.layout.unit) or "case"
        interval = next((summary.interval for summary in summaries[-1] if summary), "Student-t")
        units = len(set(self._units[applies]))
        return Board(metric, by, levels, headings, rows, units, unit_name, interval)

    def _unscored(self, metric: Metric) -> np.ndarray:
        """The results that may be older than the metric. A published one has no estimate to score
        again, and only a task with `misses` lets a method leave out a part of its answer."""
        now, methods = self.task.score_versions, self.results.methods
        is_older = [
            any(record.versions.get(name, 1) != now.get(name, 1) for name in metric.inputs)
            or (methods[record.method].is_published and not self.task.misses)
            for record in self.results.records
        ]
        return self._ok & (self._spread(is_older) == 1)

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
        return _Terms(sums.sum(axis=1) / np.maximum(has.sum(axis=0), 1), whole, is_counted, cause)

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
        metric: Metric,
        summaries: list[Summary | None],
        terms: list[_Terms],
        cases: np.ndarray,
    ) -> list[Cell]:
        total = int(cases.sum())
        counts = [np.sum(row.known & cases) for row in terms]
        answered = [self._ok[repeats].any(axis=0) for _, repeats in self._repeats]
        ranked = [
            summary
            if summary
            and summary.low is not None
            and count == total
            and entry.recheck != NOT_REPEATABLE
            else None
            for summary, count, (entry, _) in zip(summaries, counts, self._repeats, strict=True)
        ]
        cells = []
        for summary, rankable, count, ok, row in zip(
            summaries, ranked, counts, answered, terms, strict=True
        ):
            gaps = dict(Counter(filter(None, row.causes[cases].tolist())).most_common())
            if summary is None:
                cells.append(Cell(total=0 if (ok & cases).any() else total, gaps=gaps))
                continue
            rank = None
            if rankable:
                pairs = [(other, summary) for other in ranked if other]
                lower_wins = metric.better == "lower"
                rank = 1 + sum(a.is_below(b) if lower_wins else b.is_below(a) for a, b in pairs)
            bounds = summary.low, summary.high
            cells.append(Cell(summary.value, *bounds, rank, int(count), total, gaps))
        return cells


def _repeats(entries: list[MethodEntry]) -> list[tuple[MethodEntry, list[int]]]:
    """Each row's method, and which entries it stands for. Repeats must be of the same code."""
    groups = defaultdict(list)
    for index, entry in enumerate(entries):
        groups[without_seed(entry.label)].append(index)
    rows = []
    for label, group in groups.items():
        if len(group) > 1 and len({entries[index].fingerprint for index in group}) == 1:
            marks = {entries[index].recheck for index in group}
            facts = {"label": label, "recheck": next(filter(marks.__contains__, RECHECK_MARKS), "")}
            rows.append((entries[group[0]].model_copy(update=facts), group))
        else:
            rows += [(entries[index], [index]) for index in group]
    return rows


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
    if row.is_counted and len(terms) == 2 and (terms[0] <= terms[1]).all():
        whole, half = metric.combine(np.array([0.3, 0.15]), np.array([0.8, 0.4]))
        if np.isclose(whole, half):  # Then it depends on their ratio alone.
            return summarise_share_of_some(terms, units, metric.combine)
    return summarise_function(terms, units, metric.combine)

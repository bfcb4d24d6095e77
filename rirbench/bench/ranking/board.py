"""A suite's leaderboards.

A `Scoreboard` holds the suite's results. For any metric it makes a `Board`, which has a `Row` for
each method, and in it a `Cell` for each value of a condition and one over all cases.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.labels import without_seed
from ...core.selection import TEST
from ...core.suite import Level
from ...core.task import Metric, Task
from ...errors import InputError, unknown
from ..results.migration import metrics_edition
from ..results.records import NOT_REPEATABLE, RECHECK_MARKS, MethodEntry, Record, Results
from . import statistics
from .statistics import Difference, Summary

TOO_SLOW, FAILED, NOT_RUN = "too slow", "failed", "not run"
DOES_NOT_APPLY, NOT_SCORED = "does not apply", "not scored"
METRIC_FAILED = "metric failed"


@dataclass(frozen=True)
class Cell:
    """A method's result on the cases of one column.

    Attributes:
        value: The metric's value, with `low` and `high` as the ends of its 95% interval.
        rank: The method's rank in the column.
        count: The number of cases on which the method has the metric's scores.
        total: The number of cases to which the metric applies. It is 0 if the method answers, but
            does not estimate what the metric scores.
        cases: The number of cases in the column.
        behind: The number of cases on which the value rests. For a conditional metric, such as the
            error of the hits, it is less than `count`.
        gaps: The numbers of cases that have no score of their own, by cause, the commonest first.
            Where a task takes a failure for a miss, such a case counts in the value all the same.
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
        """Whether it has a value, and lacks no case to which the metric applies."""
        return self.value is not None and self.count == self.total


@dataclass(frozen=True)
class Row:
    """A method's cells in a board, and the mean time of a case.

    `labels` are those of its records, and are several if the row is the mean of repeats. A row
    `is_own` if it comes from the user's run and stands among published rows.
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
        """The cell over all cases."""
        return self.cells[-1]


@dataclass(frozen=True)
class Board:
    """The leaderboard of one metric.

    Attributes:
        by: The conditions that form the columns.
        levels: Their values in each column but the last, which is over all cases.
        headings: The heading of each column, the last too.
        units: The number of units of replication, each of which is a `unit_name`.
        interval: The name of the kind of interval.
        is_conditional: Whether each method's value is over cases of its own, so that none can rank.
        how_to_fill: A note with the command that scores the rows which lack an added metric.
    """

    metric: Metric
    by: list[str]
    levels: list[tuple[Level, ...]]
    headings: list[str]
    rows: list[Row]
    units: int
    unit_name: str
    interval: str
    is_conditional: bool = False
    how_to_fill: str = ""

    @property
    def can_rank(self) -> bool:
        return self.metric.better != "neither" and not self.is_conditional

    @property
    def is_empty(self) -> bool:
        return all(row.overall.value is None for row in self.rows)


@dataclass(frozen=True)
class _Terms:
    """The terms that a metric averages, for one row.

    Attributes:
        values: The terms (term, case), averaged over the row's repeats.
        known: Whether the row has the terms of each case (case,).
        is_answered: Whether the method gave an estimate for each case (case,).
        causes: Why each case (case,) has no score of its own, or "" where it has.
        is_boolean: Whether every term was true or false before the repeats were averaged.
        is_conditional: Whether the metric is over only the cases where its last term is true.
    """

    metric: Metric
    values: np.ndarray
    known: np.ndarray
    is_answered: np.ndarray
    causes: np.ndarray
    is_boolean: bool
    is_conditional: bool

    def summary(self, cases: np.ndarray, units: np.ndarray) -> Summary | None:
        """Return the metric's value and interval on those of the `cases` (case,) that it has."""
        chosen, combine = self.known & cases, self.metric.combine
        terms, units = self.values[:, chosen], units[chosen]
        if not chosen.any():
            return None
        if combine is None:
            return statistics.summarise_mean(terms[0], units)
        if self.is_boolean and len(terms) == 1:
            return statistics.summarise_share(terms[0], units, combine)
        is_pair = self.is_boolean and len(terms) == 2
        if is_pair and self.is_conditional and (terms[0] <= terms[1]).all():
            return statistics.summarise_conditional_share(terms, units, combine)
        return statistics.summarise_function(terms, units, combine)

    def cell(self, summary: Summary | None, cases: np.ndarray, applies: np.ndarray) -> Cell:
        """Return the row's cell, with no rank, in the column of those `cases` (case,)."""
        applies = applies & cases
        gaps = dict(Counter(filter(None, self.causes[applies].tolist())).most_common())
        total, size = int(applies.sum()), int(cases.sum())
        if summary is None:
            return Cell(
                total=0 if self.is_answered[applies].any() else total, cases=size, gaps=gaps
            )
        known = self.known & applies
        behind = known & (self.values[-1] > 0) if self.is_conditional else known
        counts = int(known.sum()), total, size, int(behind.sum())
        return Cell(summary.value, summary.low, summary.high, None, *counts, gaps)


class Scoreboard:
    """A suite's results as arrays (method, case), from which any of its boards can be made.

    Methods to which `names` gives the same name share a row, as repeats. `plugins` are the
    plugin files as the user would type them.

    Attributes:
        conditions: The conditions of each case.
        methods: The method of each row, by its label.
    """

    def __init__(
        self,
        task: Task,
        results: Results,
        names: Mapping[str, str] | None = None,
        plugins: Sequence[str] = (),
    ) -> None:
        self._plugins = plugins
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
        self._unit_values, self._units = self._groups(self.layout.unit or list(self.conditions[0]))
        self._chance = results.chance_label(task.chance)
        entries = list(results.methods.values())
        self._repeats = _repeats(entries, names or {}, self._chance)
        self.methods = {
            label: merged(label, [entries[index] for index in repeats])
            for label, repeats in self._repeats.items()
        }
        self._labels = list(results.methods)
        self._has_published = any(entry.is_published for entry in self.methods.values())
        self._boards: dict[tuple[str, ...], Board] = {}
        self._terms_by_metric: dict[str, tuple[dict[str, _Terms], np.ndarray]] = {}

    @property
    def is_whole(self) -> bool:
        """Whether it has all of its suite's cases."""
        return len(self.conditions) == len(self.results.suite.case_keys)

    @property
    def ranking_metrics(self) -> list[str]:
        return list(self.layout.rank or self.task.rank)

    @property
    def rows(self) -> list[Row]:
        """The rows of the first metric that ranks."""
        return self.boards()[0].rows

    def boards(self, metrics: Sequence[str] = (), by: Sequence[str] = ()) -> list[Board]:
        """Return the boards of those metrics, by default of the ones that rank and have values."""
        if metrics:
            return [self.board(name, by) for name in metrics]
        boards = [self.board(name, by) for name in self.ranking_metrics]
        return [board for board in boards if not board.is_empty] or boards[:1]

    def board(self, metric_name: str, by: Sequence[str] = ()) -> Board:
        """Return a metric's board. The conditions `by` form its columns, by default the suite's."""
        by = list(by or self.layout.columns)
        if (key := (metric_name, *by)) not in self._boards:
            self._boards[key] = self._board(self.task.metric(metric_name), by)
        return self._boards[key]

    def difference(self, metric_name: str, first: str, second: str) -> Difference | None:
        """Return one row's value minus another's, on the cases that both have, if there are any."""
        metric = self.task.metric(metric_name)
        terms, applies = self._all_terms(metric)
        if terms[first].is_conditional:
            raise InputError(
                f"For {metric_name} each method has other cases, so none can be paired."
            )
        if not (both := terms[first].known & terms[second].known & applies).any():
            return None
        ours, theirs = (terms[label].values[:, both] for label in (first, second))
        units = self._units[both]
        if metric.combine is None:
            return statistics.paired_t(ours[0], theirs[0], units)
        if terms[first].is_boolean and len(ours) == 1:
            # A share in percent is a mean of the cases' own values, but one in dB is not.
            hits = np.array([ours[0], theirs[0]])
            with np.errstate(all="ignore"):
                values = metric.combine(hits)
                is_mean = np.isclose(values.mean(axis=1), metric.combine(hits.mean(axis=1))).all()
            if is_mean and np.isfinite(values).all():
                return statistics.paired_t(values[0], values[1], units)
        return statistics.paired_bootstrap(ours, theirs, units, metric.combine)

    def _how_to_fill(self, metric: Metric, rows: Sequence[Row]) -> str:
        """Return a note on the rows that an added metric could not score, or "" if it has none."""
        rows = [row for row in rows if metric.task and NOT_SCORED in row.overall.gaps]
        if not (labels := [x for row in rows if not row.method.self_reported for x in row.labels]):
            return ""
        suite, plugins = (
            self.results.suite,
            [x for file in self._plugins for x in ("--plugin", file)],
        )
        split = [] if suite.split == TEST else ["--split", suite.split]
        command = ["rirbench", "run", "--suite", self.layout.name, "--methods", ",".join(labels)]
        return (
            f"Rows that are {NOT_SCORED} have no stored estimate. "
            f"This fills them: {shlex.join([*command, *split, *plugins])}"
        )

    def unit_values(self, metric: Metric, label: str) -> dict[tuple[str, str], float]:
        """Return a row's value in each unit of replication, by the unit's kind and name."""
        terms, applies = self._all_terms(metric)
        units, kind = self._units[applies], " × ".join(self.layout.unit) or self.layout.name
        parts = [statistics.unit_values(term, units) for term in terms[label].values[:, applies]]
        values = metric.combine(*parts) if metric.combine else parts[0]
        names = [(kind, str(self._unit_values[unit])) for unit in np.unique(units)]
        return dict(zip(names, values.tolist(), strict=True))

    def _board(self, metric: Metric, by: list[str]) -> Board:
        terms, applies = self._all_terms(metric)
        is_conditional = any(row.is_conditional for row in terms.values())
        can_rank = metric.better != "neither" and not is_conditional
        levels, groups = self._groups(by) if by else ([], np.array([]))
        selections = [groups == index for index in range(len(levels))] + [np.ones_like(applies)]
        columns = []
        for cases in selections:
            summaries = [row.summary(cases & applies, self._units) for row in terms.values()]
            pairs = zip(terms.values(), summaries, strict=True)
            cells = [row.cell(summary, cases, applies) for row, summary in pairs]
            columns.append(self._ranked(metric, cells, summaries) if can_rank else cells)
        rows = [self._row(label, cells) for label, *cells in zip(terms, *columns, strict=True)]
        if can_rank or metric.name in self.ranking_metrics:
            rows.sort(key=lambda row: place_of(row, metric))
        else:  # An order by value would be read as a ranking.
            order = {row.method.label: place for place, row in enumerate(self.rows)}
            rows.sort(key=lambda row: (row.overall.value is None, order[row.method.label]))
        headings = [self._heading(by, level) for level in levels]
        headings.append("All" if by else metric.heading)
        units, unit_name = len(set(self._units[applies])), " × ".join(self.layout.unit) or "case"
        # The summaries that are left are those of the last column, over all cases.
        interval = next((summary.interval for summary in summaries if summary), "Student-t")
        board = Board(
            metric, by, levels, headings, rows, units, unit_name, interval, is_conditional
        )
        return replace(board, how_to_fill=self._how_to_fill(metric, rows))

    def _ranked(
        self, metric: Metric, cells: list[Cell], summaries: list[Summary | None]
    ) -> list[Cell]:
        """Rank a column's cells. Each needs every case, an interval and a repeatable method."""
        rankable = [
            x
            if cell.is_whole and cell.low is not None and entry.recheck != NOT_REPEATABLE
            else None
            for x, cell, entry in zip(summaries, cells, self.methods.values(), strict=True)
        ]
        ranks = statistics.ranks_of(rankable, lower_wins=metric.better == "lower")
        return [replace(cell, rank=rank) for cell, rank in zip(cells, ranks, strict=True)]

    def _row(self, label: str, cells: list[Cell]) -> Row:
        entry, repeats = self.methods[label], self._repeats[label]
        labels = [self._labels[index] for index in repeats]
        times = self._seconds[repeats]
        seconds = float(np.nanmean(times)) if np.isfinite(times).any() else None
        is_chance = labels[0] == self._chance
        is_own = self._has_published and not entry.is_published and not is_chance
        return Row(self.layout.name, entry, labels, cells, seconds, is_chance, is_own)

    def _heading(self, by: Sequence[str], level: tuple[Level, ...]) -> str:
        """Return a column's heading, such as "30 dB" or, for a number with no unit, "mask 2"."""
        units = [self.layout.units.get(name, "") for name in by]
        if len(by) == 1 and not units[0] and not isinstance(level[0], str):
            return f"{by[0]} {level[0]}"
        return " ".join(
            f"{value}{'' if unit in ('', '°', '%') else ' '}{unit}"
            for value, unit in zip(level, units, strict=True)
        )

    def _all_terms(self, metric: Metric) -> tuple[dict[str, _Terms], np.ndarray]:
        """Return each row's terms by its label, and where the metric applies (case,)."""
        if metric.name in self._terms_by_metric:
            return self._terms_by_metric[metric.name]
        scores = np.array([self._score(name) for name in metric.inputs])
        known, unscored = np.isfinite(scores).all(axis=0), self._unscored(metric)
        # A metric does not apply to a case that was answered, yet that it scored for nobody.
        applies = (known & self._ok).any(axis=0) | ~self._ok.any(axis=0)
        if metric.task or not applies.any():
            applies |= (unscored | ~self._ok).all(axis=0)
        errors = [
            not r.metric_errors.keys().isdisjoint(metric.inputs) for r in self.results.records
        ]
        raised = self._spread(errors) == 1
        applies |= raised.any(axis=0)
        terms = {
            label: self._terms(
                metric, scores[:, repeats], unscored[repeats], raised[repeats], repeats
            )
            for label, repeats in self._repeats.items()
        }
        self._terms_by_metric[metric.name] = terms, applies
        return terms, applies

    def _terms(
        self,
        metric: Metric,
        scores: np.ndarray,
        unscored: np.ndarray,
        raised: np.ndarray,
        repeats: list[int],
    ) -> _Terms:
        """Return a row's terms, from its `scores` (score, repeat, case).

        The row lacks a case that any of its repeats lacks, so that all weigh the same.
        """
        has, ok, failed = np.isfinite(scores).all(axis=0), self._ok[repeats], self._failed[repeats]
        parts = list(metric.terms(*scores[:, has]) if metric.terms else scores[:, has])
        sums = np.zeros((len(parts), *has.shape))
        sums[:, has] = np.array(parts, float)
        means = sums.sum(axis=1) / np.maximum(has.sum(axis=0), 1)
        known = has.all(axis=0)
        # A case gets the first of these that holds for any repeat.
        reasons = {
            TOO_SLOW: self._timed_out[repeats],
            FAILED: failed,
            "": known[None],
            METRIC_FAILED: raised,
            NOT_SCORED: unscored & ~has,
            DOES_NOT_APPLY: (ok | self._skipped[repeats]) & ~has,
        }
        causes = np.select([x.any(axis=0) for x in reasons.values()], list(reasons), NOT_RUN)
        booleans = [np.asarray(part).dtype == bool for part in parts]
        is_conditional = (
            booleans[1:] == [True] if metric.conditional is None else metric.conditional
        )
        return _Terms(metric, means, known, ok.any(axis=0), causes, all(booleans), is_conditional)

    def _score(self, name: str) -> np.ndarray:
        """Return one score (method, case), with NaN where it is lacking and counts as no miss."""
        scores = self._spread([record.scores.get(name) for record in self.results.records])
        if name in self.task.misses:
            # A method can miss only a quantity that it estimates, as far as its answers show.
            given = np.isfinite(scores)
            estimates = given.any(axis=1) | ~self._ok.any(axis=1)
            withheld = self._ok & ~given & given.any(axis=0)
            scores[(self._failed | withheld) & estimates[:, None]] = self.task.misses[name]
        return scores

    def _unscored(self, metric: Metric) -> np.ndarray:
        """Return which results (method, case) may be older than the metric.

        A published result has no estimate to score again.
        """
        now, methods = self.task.score_versions, self.results.methods

        added = self.task.added_scores.keys() & metric.inputs

        def is_older(record: Record) -> bool:
            if added:
                return not added <= record.added.keys()
            if any(record.versions.get(name, 1) != now.get(name, 1) for name in metric.inputs):
                return True
            return metrics_edition(record, methods[record.method], self.task) < metric.edition

        return self._ok & (self._spread(list(map(is_older, self.results.records))) == 1)

    def _spread(self, values: Sequence[float | None]) -> np.ndarray:
        """Lay out a value for each record as (method, case), with NaN where there is none."""
        array = np.full(self._shape, np.nan)
        array[self._places] = np.array(values, float)
        return array

    def _groups(self, names: Sequence[str]) -> tuple[list[tuple[Level, ...]], np.ndarray]:
        """Return the distinct values of those conditions, and each case's index among them."""
        for name in names:
            if name not in self.conditions[0]:
                raise unknown("condition", name, self.conditions[0])
        seen: dict[tuple[Level, ...], int] = {}
        values = [tuple(case[name] for name in names) for case in self.conditions]
        index = [seen.setdefault(value, len(seen)) for value in values]
        return list(seen), np.array(index)


def place_of(row: Row, metric: Metric) -> tuple[bool | float, ...]:
    """Return a key that sorts the best value first, and the rows that cannot rank last."""
    cell, sign = row.overall, -1 if metric.better == "higher" else 1
    cannot_rank = cell.value is None, row.method.recheck == NOT_REPEATABLE, cell.count < cell.total
    return *cannot_rank, sign * (cell.value or 0), cell.rank or 0


def merged(label: str, entries: Sequence[MethodEntry]) -> MethodEntry:
    """Return one entry for a row of several, with every mark and caveat that any of them has."""
    marks = {entry.recheck for entry in entries}
    facts = {
        "label": label,
        "recheck": next((mark for mark in RECHECK_MARKS if mark in marks), ""),
        "self_reported": any(entry.self_reported for entry in entries),
        "caveat": " ".join(dict.fromkeys(entry.caveat for entry in entries if entry.caveat)),
        "trained_on": "; ".join(dict.fromkeys(e.trained_on for e in entries if e.trained_on)),
    }
    return entries[0].model_copy(update=facts)


def _repeats(
    entries: Sequence[MethodEntry], names: Mapping[str, str], chance: str
) -> dict[str, list[int]]:
    """Return, by each row's label, the indices of the entries that share the row.

    Other seeds of the same code share a row, and so do methods to which `names` gives one name.
    """
    seeds = defaultdict(list)
    for index, entry in enumerate(entries):
        seeds[without_seed(entry.label)].append(index)
    # A row must have the same label in every suite, whichever of the repeats that suite has.
    first_named = {name: label for label, name in reversed(list(names.items()))}
    rows = defaultdict(list)
    for plain, group in seeds.items():
        is_one_code = len(group) > 1 and len({entries[i].fingerprint for i in group}) == 1
        for index in group:
            own = entries[index].label
            label = plain if is_one_code else own
            name = names.get(label, names.get(own))
            rows[label if name is None else first_named[name]].append(index)
    for group in rows.values():
        if group[1:] and chance in (entries[index].label for index in group):
            raise InputError(f"The chance row {chance} cannot share its name with another method.")
    return dict(rows)

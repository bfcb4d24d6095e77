"""The tables that all formats share, with a row for each method and columns from any boards."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...core.task import CORE, Metric
from ..ranking.board import NOT_RUN, Board, Cell, Row, Scoreboard
from ..ranking.overall import Overall
from ..results.records import RECHECK_MARKS, MethodKey
from . import wording
from .series import OCTAVES, SPAN_NAMES, Series, series_of, shown_metrics
from .style import PLAIN, Style

_OCTAVE_EDGE = 2**0.5
"""The ratio of an octave's upper edge to its centre."""
_TAKEN_HEADINGS = {"all", "overall", "rank", "method", "seconds", *wording.MARKS}
"""The headings, in lower case, that some format gives to a column that is not a condition's."""


@dataclass(frozen=True)
class Column:
    """A column of a table, which shows the cells of that `index` in a board.

    `headings` go from the one that spans the most columns to its own. A column `is_partial` if it
    is of an octave that the Nyquist frequency cuts short.
    """

    headings: tuple[str, ...]
    suite: str
    board: Board
    index: int
    is_partial: bool = False

    @property
    def is_overall(self) -> bool:
        """Whether it is the board's last column, over all cases."""
        return self.index == len(self.board.levels)

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, self.headings))

    @cached_property
    def _cells(self) -> dict[MethodKey, Cell]:
        return {row.method.key: row.cells[self.index] for row in reversed(self.board.rows)}

    def cell(self, row: Row) -> Cell:
        """Return the cell of that row's method. The row may come from another board."""
        return self._cells.get(row.method.key) or Cell(gaps={NOT_RUN: 1})


@dataclass(frozen=True)
class ResultTable:
    """A table of results, before it is set in any format.

    A whole series counts as one of the `metrics`, and its columns lie at those `places` on its
    axis. Only a task's overall table has a `core_note`, which names its suites.
    """

    title: str
    scoreboards: list[Scoreboard]
    metrics: list[Metric]
    columns: list[Column]
    rows: list[Row]
    places: Sequence[float] = ()
    core_note: str = ""

    @property
    def board(self) -> Board:
        """The board of the first column."""
        return self.columns[0].board

    @cached_property
    def has_ranks(self) -> bool:
        """Whether each row has one rank, which needs the rows and all columns to be of one board.

        The rows of a series are those of the suite's first table, even if it has only one column.
        """
        is_one_board = all(column.board is self.board for column in self.columns)
        return is_one_board and self.board.can_rank and not self.places

    @property
    def every_row(self) -> list[Row]:
        """The rows of its methods on each of its suites."""
        return [row for scoreboard in self.scoreboards for row in scoreboard.rows]

    @property
    def has_seconds(self) -> bool:
        """Whether a row has one time, as it has on one suite or in an overall table."""
        return len(self.scoreboards) == 1 or bool(self.core_note)

    @property
    def is_empty(self) -> bool:
        return all(column.board.is_empty for column in self.columns)

    @property
    def has_partial_octave(self) -> bool:
        return any(column.is_partial for column in self.columns)

    def shows_rank(self, column: Column) -> bool:
        """Return whether a column's cells give their ranks, which a column of ranks else does."""
        return not (self.has_ranks and column.is_overall)

    @property
    def statistics(self) -> str:
        """The sentences that say what its intervals are."""
        if self.core_note:
            return "95% Student-t intervals, over each suite's own units of replication."
        notes = defaultdict(list)
        for column in self.columns:
            notes[column.suite].append(column.board)
        sentences = {name: wording.intervals_note(boards) for name, boards in notes.items()}
        if len(set(sentences.values())) == 1:
            return next(iter(sentences.values()))
        return " ".join(f"{name}: {sentence}" for name, sentence in sentences.items())

    @property
    def note(self) -> str:
        """The note under the table, on its intervals and ranks, and an overall table's times."""
        ranked = [c for c in self.columns if any(c.cell(row).rank for row in self.rows)]
        sentences = [self.statistics, wording.RANKS if ranked else ""]
        if any(map(self.shows_rank, ranked)):
            sentences.append("Ranks within a column are in parentheses.")
        if any(column.board.is_conditional for column in self.columns):
            sentences.append("Figures over cases that differ from method to method have no rank.")
        if self.has_partial_octave:
            sentences.append(wording.PARTIAL)
        if self.core_note:
            sentences.append("Seconds are for a case, as a mean over suites.")
        return " ".join(filter(None, [*sentences, *self.how_to_fill]))

    @property
    def how_to_fill(self) -> list[str]:
        """The notes on rows that an added metric could not score."""
        return list(filter(None, dict.fromkeys(x.board.how_to_fill for x in self.columns)))


def condition_headings(board: Board, style: Style = PLAIN) -> list[str]:
    """Return the heading of each of a board's columns but the last, which is over all cases.

    One that reads like another column's is spelt out, so the value "all" becomes "error = all".
    """
    names = [style.name(heading) for heading in board.headings[:-1]]
    counts = Counter(names)
    return [
        ", ".join(wording.equations(board.by, level, style))
        if board.by and (counts[name] > 1 or name.strip().lower() in _TAKEN_HEADINGS)
        else name
        for name, level in zip(names, board.levels, strict=True)
    ]


def metric_table(
    scoreboard: Scoreboard, name: str, by: Sequence[str], style: Style = PLAIN
) -> ResultTable:
    """Return the table of one metric by the conditions, or of one series by its members."""
    if series := series_of(scoreboard.task).get(name):
        return _series_table(scoreboard, series, by, style)
    suite, board = style.name(scoreboard.layout.name), scoreboard.board(name, by)
    headings = [] if style.overall else condition_headings(board, style)
    columns = [Column((text,), suite, board, i) for i, text in enumerate(headings)]
    last = "All" if columns else wording.heading(board.metric, style)
    across = wording.conditions(scoreboard.layout, board.by if columns else [], style)
    title = wording.title(board.metric, across, style)
    columns.append(Column((last,), suite, board, len(board.levels)))
    return ResultTable(title, [scoreboard], [board.metric], columns, style.ordered(board.rows))


def _series_table(
    scoreboard: Scoreboard, series: Series, by: Sequence[str], style: Style
) -> ResultTable:
    """Return a table with a column for each member of the series that has values."""
    boards = {place: scoreboard.board(name, by) for place, name in series.members.items()}
    boards = {place: board for place, board in boards.items() if not board.is_empty} or boards
    nyquist = min(record.scores.get("nyquist", math.inf) for record in scoreboard.results.records)
    suite, is_of_octaves, columns = style.name(scoreboard.layout.name), series.axis == OCTAVES, []
    for place, board in boards.items():
        heading = f"{place:g} Hz" if is_of_octaves else SPAN_NAMES[int(place)].capitalize()
        if is_partial := is_of_octaves and place * _OCTAVE_EDGE > nyquist:
            heading += " (partial)"
        columns.append(Column((heading,), suite, board, len(board.levels), is_partial))
    title = wording.title(series.metric, "octave" if is_of_octaves else "span of time", style)
    rows = style.ordered(scoreboard.rows)
    return ResultTable(title, [scoreboard], [series.metric], columns, rows, list(boards))


def core_table(overall: Overall, metric: str = "", style: Style = PLAIN) -> ResultTable:
    """Return a task's overall table, by default of the core's own metric."""
    board = overall.board(metric)
    columns = [Column((heading,), CORE, board, i) for i, heading in enumerate(board.headings)]
    title = f"The core of {overall.task.name}: {wording.title(board.metric, style=style)}"
    rows, note = style.ordered(board.rows), wording.core_note(overall, style)
    return ResultTable(title, overall.scoreboards, [board.metric], columns, rows, core_note=note)


def main_tables(
    scoreboard: Scoreboard, metrics: Sequence[str], by: Sequence[str], style: Style = PLAIN
) -> list[ResultTable]:
    """Return the tables of those metrics, by default of the ones that rank."""
    names = metrics or [board.metric.name for board in scoreboard.boards((), by)]
    return [metric_table(scoreboard, name, by, style) for name in dict.fromkeys(names)]


def other_tables(
    scoreboard: Scoreboard, by: Sequence[str], style: Style = PLAIN
) -> list[ResultTable]:
    """Return the tables of the metrics and series that have values but do not rank."""
    names = [n for n in shown_metrics(scoreboard.task) if n not in scoreboard.ranking_metrics]
    tables = (metric_table(scoreboard, name, by, style) for name in names)
    return [table for table in tables if not table.is_empty]


def combined(tables: Iterable[ResultTable], style: Style) -> list[ResultTable]:
    """Join the tables of a suite's metrics, or of a task's suites, if the style asks for it."""
    groups = defaultdict(list)
    for part in tables:
        layout = part.scoreboards[0].layout
        suite = "" if "suites" in style.combine else layout.name
        metric = "" if "metrics" in style.combine else part.metrics[0].name
        groups[layout.task, suite, metric].append(part)
    return [_side_by_side(group, style) if group[1:] else group[0] for group in groups.values()]


def _marks(row: Row) -> tuple[bool, ...]:
    """Return whether a row has each mark, from the gravest to the mildest."""
    found = [row.method.recheck == mark for mark in RECHECK_MARKS]
    return *found, row.method.self_reported, bool(row.method.caveat)


def _side_by_side(parts: Sequence[ResultTable], style: Style) -> ResultTable:
    """Return one table with the columns of all, under headings for their suites and metrics."""
    scoreboards = list(dict.fromkeys(part.scoreboards[0] for part in parts))
    metrics = list({part.metrics[0].name: part.metrics[0] for part in parts}.values())
    has_subheadings = any(len(part.columns) > 1 or part.places for part in parts)
    columns: list[Column] = []
    rows: dict[MethodKey, Row] = {}
    for part in parts:
        metric = part.metrics[0]
        above = [part.columns[0].suite] if len(scoreboards) > 1 else []
        if len(metrics) > 1:
            above.append(f"{wording.heading(metric, style)} {wording.arrow(metric)}".strip())
        for column in part.columns:
            own = column.headings if len(part.columns) > 1 or part.places else ("All",)
            columns.append(replace(column, headings=(*above, *(own if has_subheadings else ()))))
        for row in part.rows:  # A method keeps the gravest mark that it has on any suite.
            rows[row.method.key] = max(rows.get(row.method.key, row), row, key=_marks)
    title = wording.joint_title(metrics, style)
    by_first_suite = sorted(rows.values(), key=lambda row: row.is_chance and len(scoreboards) > 1)
    return ResultTable(title, scoreboards, metrics, columns, style.ordered(by_first_suite))

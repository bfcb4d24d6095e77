"""Tables as every format lays them out: a row for each method, and columns from any boards."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...core.task import CORE, Metric
from ..ranking.board import NOT_RUN, Board, Cell, Row, Scoreboard
from ..ranking.overall import Overall
from ..results.records import RECHECK_MARKS, MethodKey
from . import wording
from .series import OCTAVES, series_of, shown_metrics
from .style import PLAIN, Style


@dataclass(frozen=True)
class Column:
    """The cells of that `index` in a board. `headings` go from the widest to its own."""

    headings: tuple[str, ...]
    suite: str
    board: Board
    index: int

    @property
    def is_overall(self) -> bool:
        return self.index == len(self.board.levels)

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, self.headings))

    def cell(self, row: Row) -> Cell:
        same = [other for other in self.board.rows if other.method.key == row.method.key]
        return same[0].cells[self.index] if same else Cell(gaps={NOT_RUN: 1})


@dataclass(frozen=True)
class ResultTable:
    """`metrics` has one for a whole series, whose columns lie at those `places` on its axis.

    A task's overall table has a `core_note`, which names its suites.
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
        return self.columns[0].board

    @property
    def has_ranks(self) -> bool:
        """Whether a row has one rank, since all columns are of one board."""
        return all(column.board is self.board for column in self.columns) and self.board.can_rank

    @property
    def every_row(self) -> list[Row]:
        """Its methods' rows on each of its suites."""
        return [row for scoreboard in self.scoreboards for row in scoreboard.rows]

    @property
    def has_seconds(self) -> bool:
        return len(self.scoreboards) == 1 or bool(self.core_note)

    @property
    def is_empty(self) -> bool:
        return all(column.board.is_empty for column in self.columns)

    def shows_rank(self, column: Column) -> bool:
        """Whether its cells give their ranks, which else stand in the first column."""
        return not (self.has_ranks and column.is_overall)

    @property
    def statistics(self) -> str:
        """On its intervals."""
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
        """On its intervals and ranks, and an overall table's times."""
        ranked = [c for c in self.columns if any(c.cell(row).rank for row in self.rows)]
        sentences = [self.statistics, wording.RANKS if ranked else ""]
        if any(map(self.shows_rank, ranked)):
            sentences.append("Ranks within a column are in parentheses.")
        if any(column.board.is_of_some_cases for column in self.columns):
            sentences.append("Figures over cases that differ from method to method have no rank.")
        if any(column.heading.endswith("(partial)") for column in self.columns):
            sentences.append(wording.PARTIAL)
        if self.core_note:
            sentences.append("Seconds are for a case, as a mean over suites.")
        return " ".join(filter(None, sentences))


def metric_table(
    scoreboard: Scoreboard, name: str, by: Sequence[str], style: Style = PLAIN
) -> ResultTable:
    """Of one metric by the conditions, or of a series by its members."""
    suite = style.name(scoreboard.layout.name)
    if series := series_of(scoreboard.task).get(name):
        boards = {place: scoreboard.board(part, by) for place, part in series.members.items()}
        boards = {place: board for place, board in boards.items() if not board.is_empty} or boards
        records = scoreboard.results.records
        nyquist = min(record.scores.get("nyquist", math.inf) for record in records)
        columns = [
            Column((series.heading(place, nyquist),), suite, board, len(board.levels))
            for place, board in boards.items()
        ]
        title = wording.title(
            series.metric, "octave" if series.axis == OCTAVES else "span of time", style
        )
        rows = style.ordered(scoreboard.rows)
        return ResultTable(title, [scoreboard], [series.metric], columns, rows, list(boards))
    board = scoreboard.board(name, by)
    columns = [
        Column((style.name(text),), suite, board, i) for i, text in enumerate(board.headings[:-1])
    ]
    if style.overall:
        columns = []
    last = "All" if columns else wording.heading(board.metric, style)
    across = wording.conditions(scoreboard.layout, board.by if columns else [], style)
    title = wording.title(board.metric, across, style)
    columns.append(Column((last,), suite, board, len(board.levels)))
    return ResultTable(title, [scoreboard], [board.metric], columns, style.ordered(board.rows))


def core_table(overall: Overall, metric: str = "", style: Style = PLAIN) -> ResultTable:
    board = overall.board(metric)
    columns = [Column((heading,), CORE, board, i) for i, heading in enumerate(board.headings)]
    title = f"The core of {overall.task.name}: {wording.title(board.metric, style=style)}"
    rows, note = style.ordered(board.rows), wording.core_note(overall, style)
    return ResultTable(title, overall.scoreboards, [board.metric], columns, rows, core_note=note)


def main_tables(
    scoreboard: Scoreboard, metrics: Sequence[str], by: Sequence[str], style: Style = PLAIN
) -> list[ResultTable]:
    """Of those metrics, by default of the ones that rank."""
    names = metrics or [board.metric.name for board in scoreboard.boards((), by)]
    return [metric_table(scoreboard, name, by, style) for name in dict.fromkeys(names)]


def other_tables(
    scoreboard: Scoreboard, by: Sequence[str], style: Style = PLAIN
) -> list[ResultTable]:
    """Of every metric that does not rank."""
    names = [n for n in shown_metrics(scoreboard.task) if n not in scoreboard.ranking_metrics]
    return [
        made for name in names if not (made := metric_table(scoreboard, name, by, style)).is_empty
    ]


def combined(tables: Iterable[ResultTable], style: Style) -> list[ResultTable]:
    """With the metrics of a suite, or the suites of a task, side by side if the style asks it."""
    groups = defaultdict(list)
    for part in tables:
        layout = part.scoreboards[0].layout
        suite = "" if "suites" in style.combine else layout.name
        metric = "" if "metrics" in style.combine else part.metrics[0].name
        groups[layout.task, suite, metric].append(part)
    return [_side_by_side(group, style) if group[1:] else group[0] for group in groups.values()]


def _marks(row: Row) -> tuple[bool, ...]:
    found = [row.method.recheck == mark for mark in RECHECK_MARKS]
    return *found, row.method.self_reported, bool(row.method.caveat)


def _side_by_side(parts: Sequence[ResultTable], style: Style) -> ResultTable:
    scoreboards = list(dict.fromkeys(part.scoreboards[0] for part in parts))
    metrics = list({part.metrics[0].name: part.metrics[0] for part in parts}.values())
    has_levels = any(len(part.columns) > 1 or part.places for part in parts)
    columns: list[Column] = []
    rows: dict[MethodKey, Row] = {}
    for part in parts:
        metric = part.metrics[0]
        above = [part.columns[0].suite] if len(scoreboards) > 1 else []
        above += (
            [f"{wording.heading(metric, style)} {wording.arrow(metric)}".strip()]
            if len(metrics) > 1
            else []
        )
        for column in part.columns:
            own = column.headings if len(part.columns) > 1 or part.places else ("All",)
            columns.append(replace(column, headings=(*above, *(own if has_levels else ()))))
        for row in part.rows:  # A mark that it has on any suite stays.
            rows[row.method.key] = max(rows.get(row.method.key, row), row, key=_marks)
    title = wording.joint_title(metrics, style)
    by_first_suite = sorted(rows.values(), key=lambda row: row.is_chance and len(scoreboards) > 1)
    return ResultTable(title, scoreboards, metrics, columns, style.ordered(by_first_suite))

"""The contents of the front page and the methods' pages, gathered over the suites."""

import math
import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ....core.labels import SHIPPED_MARK, name_of
from ....core.task import Metric, Task
from ...ranking.board import Board, Row, Scoreboard
from .. import tabular, wording
from ..request import Option, Request
from ..result_tables import Column, ResultTable

_ROWS_ON_A_CARD = 5
_LEADERS_SHOWN = 3
_LEAST_COST_S = 0.001
"""Under this time for a case, no method counts as quicker than another."""


@dataclass(frozen=True)
class Card:
    """A suite in brief, as the front page shows it."""

    scoreboard: Scoreboard
    board: Board

    @cached_property
    def ranked(self) -> int:
        """The number of methods that have a rank."""
        return sum(bool(row.overall.rank) for row in self.board.rows)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows with the best values, even on a part of the cases, the user's, and chance."""
        sign = -1 if self.board.metric.better == "higher" else 1
        rows = [row for row in self.board.rows if row.overall.value is not None]
        best = sorted(rows, key=lambda row: (row.is_chance, sign * (row.overall.value or 0)))
        kept = [*best[:_ROWS_ON_A_CARD], self.board.rows[0]]
        return [row for row in self.board.rows if row in kept or row.is_own or row.is_chance]

    @cached_property
    def own_rows(self) -> list[Row]:
        """The user's best rows. Their own methods come before shipped ones that they ran."""
        rows = [row for row in self.board.rows if _is_users(row)]
        return sorted(rows, key=lambda row: row.method.shipped)[:_ROWS_ON_A_CARD]

    @property
    def best_other(self) -> list[Row]:
        """The best row that is not the user's, if there is one."""
        return [row for row in self.board.rows if not _is_users(row)][:1]

    @property
    def advice(self) -> ResultTable:
        """The best method, and then each that is quicker than all better ones and beats chance."""
        board, suite = self.board, self.scoreboard.layout.name
        rows: list[Row] = []
        for row in board.rows:
            if row.is_chance:
                break
            if row.overall.rank and (not rows or _cost(row) < _cost(rows[-1])):
                rows.append(row)
        column = Column((board.metric.heading,), suite, board, len(board.levels))
        return ResultTable(f"{suite} advice", [self.scoreboard], [board.metric], [column], rows)


@dataclass(frozen=True)
class TaskSummary:
    """A task's part of the front page, with a card for each of its suites."""

    task: Task
    cards: list[Card]

    @property
    def leaders(self) -> list[tuple[Row, int, int]]:
        """The leading methods, each with the numbers of suites where it ranks 1 and 2."""
        rows = [row for card in self.cards for row in card.board.rows if not row.is_chance]
        ranks = Counter((row.method.key, row.overall.rank) for row in rows)
        leading = {row.method.key: row for row in rows if row.overall.rank in (1, 2)}
        counted = [(row, ranks[key, 1], ranks[key, 2]) for key, row in leading.items()]
        return sorted(counted, key=lambda each: each[1:], reverse=True)[:_LEADERS_SHOWN]

    @property
    def measured(self) -> list[Card]:
        """The cards of the measured core suites that are here with all of their cases."""
        names = self.task.core.measured if self.task.core else ()
        return [
            x for x in self.cards if x.scoreboard.layout.name in names and x.scoreboard.is_whole
        ]

    @property
    def groups(self) -> dict[str, list[Card]]:
        """The cards under the headings of their suites' groups."""
        cards = {card.scoreboard: card for card in self.cards}
        groups = wording.grouped(list(cards))
        return {heading: [cards[each] for each in group] for heading, group in groups.items()}

    @property
    def metrics(self) -> list[Metric]:
        return list({card.board.metric.name: card.board.metric for card in self.cards}.values())


def _cost(row: Row) -> float:
    return math.inf if row.seconds is None else max(row.seconds, _LEAST_COST_S)


def _is_users(row: Row) -> bool:
    """Return whether a row is the user's, even on a suite that has no published rows."""
    return row.is_own or not (row.method.shipped or row.method.is_published or row.is_chance)


def own_cards(tasks: Sequence[TaskSummary]) -> list[Card]:
    """Return the cards that have the user's rows, first those with a method of the user's own."""
    cards = [card for summary in tasks for card in summary.cards if card.own_rows]
    return sorted(cards, key=lambda card: card.own_rows[0].method.shipped)


def task_summaries(request: Request) -> list[TaskSummary]:
    groups = defaultdict(list)
    for scoreboard in request.scoreboards:
        board = request.tables_of(scoreboard)[0].board
        groups[scoreboard.task.name].append(Card(scoreboard, board))
    return [TaskSummary(cards[0].scoreboard.task, cards) for cards in groups.values()]


@dataclass(frozen=True)
class Result:
    """A method's row on one board of one suite, on which `ranked` methods have a rank."""

    scoreboard: Scoreboard
    board: Board
    row: Row
    ranked: int


@dataclass(frozen=True)
class MethodPage:
    """The page of a method under all of its labels. Its `options` are None if they are unknown."""

    name: str
    file: str
    options: dict[str, Option] | None
    results: list[Result]

    def texts(self, field: str) -> dict[str, str]:
        """Return each distinct text in that field of the method's entries.

        If there are several, each maps to the labels and tasks for which it holds, and else to "".
        """
        places = defaultdict(list)
        for result in self.results:
            if text := getattr(result.row.method, field):
                places[text].append(f"{result.row.method.label} on {result.scoreboard.task.name}")
        if len(places) == 1:
            return dict.fromkeys(places, "")
        return {text: wording.listed(list(dict.fromkeys(some))) for text, some in places.items()}

    def results_on(self, task: Task, metric: Metric) -> list[Result]:
        of_task = [result for result in self.results if result.scoreboard.task is task]
        return [result for result in of_task if result.board.metric.name == metric.name]

    def csv(self, task: Task, metric: Metric) -> str:
        lines = [
            {"suite": result.scoreboard.layout.name, "method": result.row.method.label}
            | tabular.cell_columns(metric.name, result.row.overall)
            | {"ranked": result.ranked}
            | tabular.row_columns(result.row)
            for result in self.results_on(task, metric)
        ]
        return tabular.lines_as_csv(lines)

    @property
    def tasks(self) -> list[Task]:
        return list({r.scoreboard.task.name: r.scoreboard.task for r in self.results}.values())

    def metrics(self, task: Task) -> list[Metric]:
        boards = [result.board for result in self.results if result.scoreboard.task is task]
        return list({board.metric.name: board.metric for board in boards}.values())


def page_key(row: Row) -> tuple[str, bool]:
    """Return the name of a row's method without its options, and whether rirbench ships it."""
    return name_of(row.method.label), row.method.shipped


def method_pages(request: Request) -> dict[tuple[str, bool], MethodPage]:
    """Return the page of each method, by its `page_key`."""
    groups = defaultdict(list)
    for scoreboard in request.scoreboards:
        for table in request.tables_of(scoreboard):
            for board in [column.board for column in table.columns if column.is_overall]:
                ranked = Card(scoreboard, board).ranked
                for row in board.rows:
                    groups[page_key(row)].append(Result(scoreboard, board, row, ranked))
    pages = {}
    for (name, shipped), results in sorted(groups.items()):
        has_namesake = shipped and (name, False) in groups
        file = f"method-{re.sub('[^a-z0-9-]', '_', name)}{'.rirbench' if has_namesake else ''}.html"
        title = request.style.name(name + (SHIPPED_MARK if has_namesake else ""))
        pages[name, shipped] = MethodPage(title, file, _options(request, results), results)
    return pages


def _options(request: Request, results: list[Result]) -> dict[str, Option] | None:
    """Return the options that a method has on any of its tasks, or None if none are known."""
    keys = dict.fromkeys((x.scoreboard.task.name, x.row.method.key) for x in results)
    known = [request.options[key] for key in keys if key in request.options]
    return dict(ChainMap(*map(dict, known))) if known else None

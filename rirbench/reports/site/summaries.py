"""What the front page and the methods' pages say, gathered over the suites."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from ...core.labels import SHIPPED_MARK, name_of
from ...core.task import Metric, Task
from ...ranking.board import Board, Row, Scoreboard
from ...results.records import NOT_REPEATABLE, MethodEntry, MethodKey
from .. import wording
from ..request import Options, Request

_ROWS_ON_A_CARD = 5


@dataclass(frozen=True)
class Card:
    """A suite in brief."""

    scoreboard: Scoreboard
    board: Board

    @property
    def rows(self) -> list[Row]:
        """Those with the best figures, even on a part of the cases, the user's own, and chance."""
        sign = -1 if self.board.metric.better == "higher" else 1
        rows = [row for row in self.board.rows if row.overall.value is not None]
        best = sorted(rows, key=lambda row: (row.is_chance, sign * (row.overall.value or 0)))
        kept = [*best[:_ROWS_ON_A_CARD], self.board.rows[0]]
        return [row for row in self.board.rows if row in kept or row.is_own or row.is_chance]


@dataclass(frozen=True)
class TaskSummary:
    task: Task
    cards: list[Card]

    @property
    def leaders(self) -> list[tuple[Row, int, int]]:
        """Up to three methods, and on how many suites each has the best and the second figure."""
        rows, places = {}, Counter[tuple[MethodKey, int]]()
        for card in self.cards:
            whole = [
                row
                for row in card.board.rows
                if row.overall.is_whole and row.method.recheck != NOT_REPEATABLE
            ]
            for place, row in enumerate(whole[:2]):
                if not row.is_chance:
                    rows[row.method.key] = row
                    places[row.method.key, place] += 1
        counted = [(row, places[key, 0], places[key, 1]) for key, row in rows.items()]
        return sorted(counted, key=lambda each: each[1:], reverse=True)[:3]

    @property
    def groups(self) -> dict[str, list[Card]]:
        cards = {card.scoreboard: card for card in self.cards}
        groups = wording.grouped(list(cards))
        return {heading: [cards[each] for each in group] for heading, group in groups.items()}

    @property
    def metrics(self) -> list[Metric]:
        return list({card.board.metric.name: card.board.metric for card in self.cards}.values())


def task_summaries(request: Request) -> list[TaskSummary]:
    groups = defaultdict(list)
    for scoreboard in request.scoreboards:
        groups[scoreboard.task.name].append(
            Card(scoreboard, request.tables_of(scoreboard)[0].board)
        )
    return [TaskSummary(cards[0].scoreboard.task, cards) for cards in groups.values()]


@dataclass(frozen=True)
class Result:
    scoreboard: Scoreboard
    board: Board
    row: Row


@dataclass(frozen=True)
class MethodFacts:
    """What a method is, as its rows with these `labels` on these `tasks` tell it."""

    entry: MethodEntry
    options: Options | None
    tasks: list[str]
    labels: list[str]


@dataclass(frozen=True)
class MethodPage:
    """A method under all of its options. Its versions differ where tasks have their own."""

    name: str
    file: str
    versions: list[MethodFacts]
    results: list[Result]

    @property
    def tasks(self) -> list[Task]:
        return list({r.scoreboard.task.name: r.scoreboard.task for r in self.results}.values())

    def metrics(self, task: Task) -> list[Metric]:
        boards = [result.board for result in self.results if result.scoreboard.task is task]
        return list({board.metric.name: board.metric for board in boards}.values())


def page_key(row: Row) -> tuple[str, bool]:
    return name_of(row.method.label), row.method.shipped


def method_pages(request: Request) -> dict[tuple[str, bool], MethodPage]:
    groups = defaultdict(list)
    for scoreboard in request.scoreboards:
        for table in request.tables_of(scoreboard):
            for board in [column.board for column in table.columns if column.is_overall]:
                for row in board.rows:
                    groups[page_key(row)].append(Result(scoreboard, board, row))
    pages = {}
    for (name, shipped), results in sorted(groups.items()):
        has_namesake = shipped and (name, False) in groups
        file = f"method-{re.sub('[^a-z0-9-]', '_', name)}{'.rirbench' if has_namesake else ''}.html"
        title = request.style.name(name + (SHIPPED_MARK if has_namesake else ""))
        pages[name, shipped] = MethodPage(title, file, _versions(request, results), results)
    return pages


def _versions(request: Request, results: list[Result]) -> list[MethodFacts]:
    texts = {"summary", "description", "citation", "bibtex", "trained_on", "tuned_on"}
    versions: dict[str, MethodFacts] = {}
    for result in results:
        entry, task = result.row.method, result.scoreboard.task.name
        options = request.options.get((task, entry.key))
        key = f"{entry.model_dump_json(include=texts)} {options}"
        version = versions.setdefault(key, MethodFacts(entry, options, [], []))
        for known, name in [(version.tasks, task), (version.labels, entry.label)]:
            if name not in known:
                known.append(name)
    return list(versions.values())

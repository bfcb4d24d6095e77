"""What a report is given in order to draw a case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..ranking.board import Row, Scoreboard
from ..results.records import Record


@dataclass(frozen=True)
class Answer:
    """`is_rerun` if no estimate was stored, and the method was run again for the picture."""

    row: Row
    record: Record
    estimate: Any
    is_rerun: bool


@dataclass(frozen=True)
class DrawnCase:
    """`answers` are in the order of the table. `absent` says, by label, why a method has none."""

    key: str
    name: str
    problem: Any
    truth: Any
    answers: list[Answer]
    absent: dict[str, str]


class CasesToDraw(Protocol):
    def __call__(
        self, scoreboard: Scoreboard, rows: Sequence[Row], *, one: bool = False
    ) -> Iterable[DrawnCase]:
        """The suite's cases that are to be drawn, with those rows' answers.

        With `one`, a case has only the first answer to be had, and by default there is one case.
        """

"""The cases that a report draws, with the methods' estimates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..ranking.board import Row, Scoreboard
from ..results.records import Record


@dataclass(frozen=True)
class Answer:
    """A method's estimate for one case.

    It `is_rerun` if no estimate was stored, and the method was run again for the picture.
    """

    row: Row
    record: Record
    estimate: Any
    is_rerun: bool


@dataclass(frozen=True)
class DrawnCase:
    """A case, with its `answers` in the order of the table.

    `absent` says, by each method's label, why it has no answer.
    """

    key: str
    name: str
    problem: Any
    truth: Any
    answers: list[Answer]
    absent: dict[str, str]


class CasesToDraw(Protocol):
    """The function through which a report gets its cases, since it cannot run methods itself."""

    def __call__(
        self, scoreboard: Scoreboard, rows: Sequence[Row], *, one: bool = False
    ) -> Iterable[DrawnCase]:
        """Yield the suite's cases that are to be drawn, with those rows' answers.

        With `one`, a case has only the first answer to be had, and by default there is one case.
        """

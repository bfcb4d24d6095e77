"""What a report is given in order to draw a case."""

from dataclasses import dataclass
from typing import Any

from ..results.records import Record


@dataclass(frozen=True)
class Answer:
    """`is_rerun` if no estimate was stored, and the method was run again for the picture."""

    record: Record
    estimate: Any
    is_rerun: bool


@dataclass(frozen=True)
class PicturedCase:
    """`answers` are in the order of the table. `absent` says, by label, why a method has none."""

    key: str
    name: str
    problem: Any
    truth: Any
    answers: list[Answer]
    absent: dict[str, str]

"""The tables that a folder of results keeps beside its records."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...formats.atomic import write_text
from ..ranking.board import Scoreboard
from ..results.records import Results
from . import markdown, tabular


def is_report(path: Path, signature: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature.encode() in file.read(500)


def check_replaceable(path: Path, signature: str) -> None:
    """A report may replace an earlier report or an empty file, but no other."""
    is_empty = path.is_file() and not path.stat().st_size
    if not path.exists() or is_empty or is_report(path, signature):
        return
    raise InputError(
        f"'{path}' exists and is no report of rirbench's. Move it, or write elsewhere."
    )


def write_report(path: Path, text: str, signature: str) -> None:
    check_replaceable(path, signature)
    write_text(path, text)


def write_markdown(path: Path, text: str) -> None:
    write_report(path, f"{markdown.SIGNATURE}\n\n{text}", markdown.SIGNATURE)


def write_suite_page(folder: Path, scoreboard: Scoreboard) -> None:
    write_markdown(
        folder / f"{scoreboard.layout.name}.md", markdown.suite_page(scoreboard, whole=True)
    )


def check_tables(folder: Path, suite: str) -> None:
    """Fail before a run, not after it, if its tables cannot be written."""
    check_replaceable(folder / f"{suite}.md", markdown.SIGNATURE)
    check_replaceable(folder / "results.csv", tabular.CSV_SIGNATURE)


def write_case_table(folder: Path, everything: Sequence[Results]) -> None:
    write_report(folder / "results.csv", tabular.csv_text(everything), tabular.CSV_SIGNATURE)

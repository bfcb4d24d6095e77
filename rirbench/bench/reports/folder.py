"""Writing reports, and the tables of a results folder, without replacing a user's own file."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...formats.atomic import write_text
from ..ranking.board import Scoreboard
from ..results.records import Results
from . import markdown, tabular

_SIGNATURE_WITHIN_BYTES = 500


def is_report(path: Path, signature: str) -> bool:
    """Return whether the file has, near its start, the text with which rirbench signs a format."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature.encode() in file.read(_SIGNATURE_WITHIN_BYTES)


def check_replaceable(path: Path, signature: str) -> None:
    """Refuse a path that holds anything but an earlier report or an empty file."""
    is_empty = path.is_file() and not path.stat().st_size
    if path.exists() and not is_empty and not is_report(path, signature):
        raise InputError(
            f"'{path}' exists and is no report of rirbench's. Move it, or write elsewhere."
        )


def write_report(path: Path, text: str, signature: str) -> None:
    check_replaceable(path, signature)
    write_text(path, text)


def write_markdown(path: Path, text: str) -> None:
    write_report(path, f"{markdown.SIGNATURE}\n\n{text}", markdown.SIGNATURE)


def write_suite_page(folder: Path, scoreboard: Scoreboard) -> None:
    """Write `<suite>.md`, with the tables of all metrics."""
    page = markdown.suite_page(scoreboard, whole=True)
    write_markdown(folder / f"{scoreboard.layout.name}.md", page)


def check_tables(folder: Path, suite: str) -> None:
    """Fail before a run, not after it, if its tables cannot be written."""
    check_replaceable(folder / f"{suite}.md", markdown.SIGNATURE)
    check_replaceable(folder / "results.csv", tabular.CSV_SIGNATURE)


def write_case_table(folder: Path, everything: Sequence[Results]) -> None:
    """Write `results.csv`, with a row for each case and method."""
    write_report(folder / "results.csv", tabular.csv_text(everything), tabular.CSV_SIGNATURE)

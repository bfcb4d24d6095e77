"""CSV tables as people and spreadsheets save them."""

import csv
import io
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from .text import read_text

_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")

COMMENT = r"#(?!(?:DIV/0|REF|VALUE|NUM|NULL)!|N/A|NAME\?)"
"""How a comment begins. A spreadsheet's error, such as #REF!, is none."""

Row = tuple[int, list[str]]
"""A line's number, and its cells."""

log = logging.getLogger(__name__)


def split_rows(path: Path, text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"'{path}', line {reader.line_num}: {error}.") from error


def read_table(path: Path, columns: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """The line number and the filled cells of each row. Each heading must be one of `columns`."""
    return _read_headed(path, columns)[1]


def _read_headed(
    path: Path, columns: Sequence[str]
) -> tuple[list[str], list[tuple[int, dict[str, str]]]]:
    text = read_text(path)
    line, delimiter = _find_header(path, text, columns)
    rows = split_rows(path, text, delimiter)
    headings = dict(rows)[line]
    header = ["" if name in _REMARKS else name for name in map(_column_name, headings)]
    for name in filter(None, header):
        if name not in columns:
            raise InputError(f"'{path}', line {line}: {unknown('column', name, columns)}")
        if header.count(name) > 1:
            raise InputError(f"'{path}', line {line}: there are two columns '{name}'.")
    table = []
    for number, cells in rows:
        if number <= line or not any(cells) or re.match(COMMENT, cells[0]):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"'{path}', line {number}: more cells than headings. A decimal comma needs "
                "quotes around the number, or semicolons between the cells."
            )
        if cells != headings:
            named = zip(header, cells, strict=False)
            table.append((number, {n: c for n, c in named if n and c.lower() not in _BLANKS}))
    return header, [(number, cells) for number, cells in table if cells]


def _find_header(path: Path, text: str, columns: Sequence[str]) -> tuple[int, str]:
    """The line and delimiter that give the most known headings; titles may stand above it."""
    candidates = [
        (len({_column_name(cell) for cell in cells} & set(columns)), -number, delimiter)
        for number, line in enumerate(text.split("\n", 50)[:50], start=1)
        for delimiter in ",;\t|"
        for cells in csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
    ]
    known, line, delimiter = max(candidates, default=(0, 0, ""), key=lambda entry: entry[:2])
    if not known:
        raise InputError(f"'{path}' has no row of headings. They may be: {', '.join(columns)}.")
    return -line, delimiter


def _column_name(heading: str) -> str:
    """ "Azimuth (°)" is azimuth. A unit other than the expected one stays, and is refused."""
    heading = re.sub(r"\s*[(\[](°|deg|degrees?|m|s|hz)[)\]]$", "", heading.strip().lower())
    return re.sub(r"[\s-]+", "_", heading)


def as_number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or comma, or None if it holds other text."""
    text = cell.replace("−", "-").removesuffix("°").strip()
    text = re.sub(r"(?<=\d)[\u00a0\u202f](?=\d{3}\b)", "", text)  # Thousands, set apart.
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text):
        return None
    return float(text.replace(",", "."))


def read_levels(
    path: Path, condition: str, settings: Sequence[str], given: Collection[str] = ()
) -> Iterator[tuple[str, dict[str, Any]]]:
    """One level of a condition for each row: its name, and the settings that it changes.

    The name comes from the column named as the condition, or else from the first word.
    Three columns that end in _x, _y and _z make one position. `given` has the settings that the
    suite makes elsewhere. Unless `file` is among them, a row with no file would be a simulated
    room: so a mere name is skipped, and in a table of files any other such row is refused.
    """
    axes = [f"{setting}_{axis}" for setting in settings for axis in "xyz"]
    header, rows = _read_headed(path, [condition, *settings, *axes])
    for line, cells in rows:
        words = (cell for cell in cells.values() if as_number(cell) is None)
        name = cells.get(condition) or next(words, f"line-{line}")
        values: dict[str, Any] = {
            column: cell if as_number(cell) is None else as_number(cell)
            for column, cell in cells.items()
            if column != condition or condition in settings
        }
        if "file" not in values and "file" not in given:
            if not values:
                log.info(f"'{path}', line {line}: skipped '{name}', which has only a name.")
                continue
            if "file" in header:
                raise InputError(
                    f"'{path}', line {line}: the row has no file. Give it one, or remove the row."
                )
        for position in {column[:-2] for column in values if column in axes}:
            values[position] = [values.pop(f"{position}_{axis}", None) for axis in "xyz"]
            if None in values[position]:
                raise InputError(f"'{path}', line {line}: {position} needs all of x, y and z.")
        yield name, values

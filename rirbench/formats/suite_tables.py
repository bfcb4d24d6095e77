"""Reading tables whose headings are known names: a suite's settings, or a method's estimates."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, abridged, unknown
from .tables import HEADING_CHARACTERS, NO_ROW, TextRow, TextTable, as_number, split_table
from .units import DEGREE, MILLISECOND, OTHER_THAN_METRES, RADIAN

_PASSED_OVER = re.compile(r"|notes?|comments?|remarks?|unnamed:_\d+")
"""The headings of columns that hold no data. pandas heads its index with "" or "Unnamed: 0"."""
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
"""The cells that count as empty."""
_STANDARD_UNIT = re.compile(rf"\s*[(\[]({DEGREE}|m|s|hz|db|m/s)[)\]]$", re.IGNORECASE)
"""A unit at the end of a heading that is one of those in which settings are given anyway."""
_OTHER_UNITS = f"{OTHER_THAN_METRES}|{RADIAN}|{MILLISECOND}|khz"
"""The units that are refused when only a remark or an unused column names them."""


def read_table(path: Path, columns: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Return the line number and the filled cells of each row, by the names of their columns.

    Each heading must be one of `columns`.
    """
    return [(row.line, cells) for row, cells in _read(path, columns)[2]]


def read_headings(path: Path, columns: Sequence[str]) -> list[str]:
    """Return those of the `columns` that the table has."""
    return list(filter(None, _read(path, columns)[1]))


def _read(
    path: Path, columns: Sequence[str]
) -> tuple[TextTable, list[str], list[tuple[TextRow, dict[str, str]]]]:
    """Return the table, the name of each column, and each row with its filled cells by name.

    A column that holds no data has the name "".
    """
    known = set(columns)
    table = split_table(path, lambda cell: name if (name := _column_name(cell)) in known else "")
    if table.header is NO_ROW:
        raise InputError(
            f"'{path}' has no row of headings. They may be: {abridged(list(columns), 40)}."
        )
    names = [_column_name(heading) for heading in table.header.cells]
    names = ["" if _PASSED_OVER.fullmatch(name) else name for name in names]
    for name in filter(None, names):
        if name not in known:
            raise table.error(table.header, str(unknown("column", name, columns)))
        if names.count(name) > 1:
            raise table.error(table.header, f"there are two columns '{name}'.")
    rows, unused = [], list(table.remarks)
    for row in table.rows:
        pairs = list(zip(names, row.cells, strict=False))
        cells = {name: cell for name, cell in pairs if name and cell.lower() not in _BLANKS}
        is_text = len(row.filled) == 1 and " " in row.filled[0]
        unused.append(row if is_text else TextRow(row.line, [c for name, c in pairs if not name]))
        if cells:
            rows.append((row, cells))
        else:
            table.warn(row, "the row is passed over, as it fills no column that counts.")
    if not any(map(_STANDARD_UNIT.search, table.header.cells)):
        advice = "They must be in m, s, Hz and degrees. If so, say it in a heading: azimuth (deg)."
        table.refuse_units(unused, _OTHER_UNITS, advice)
    return table, names, rows


def _column_name(heading: str) -> str:
    """Return the name in a heading, without a standard unit.

    Any other unit stays in the name, so that the column is refused as unknown.
    """
    name = _STANDARD_UNIT.sub("", heading[:HEADING_CHARACTERS].strip())
    return re.sub(r"[\s-]+", "_", name.lower())


def level_columns(condition: str, settings: Sequence[str]) -> list[str]:
    """Return the headings that a condition's table may have."""
    return [condition, *settings, *(f"{setting}_{axis}" for setting in settings for axis in "xyz")]


def read_levels(
    path: Path,
    condition: str,
    settings: Sequence[str],
    given: Collection[str] = (),
    truths: Collection[str] = (),
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield one value of a condition for each row, as its name and the settings that it changes.

    The name comes from the column named after the condition, or else from the first cell that is no
    number. Three columns that end in _x, _y and _z make one position.

    Args:
        path: The table.
        condition: The name of the condition.
        settings: The names of the settings that a row may change.
        given: The settings that the suite makes elsewhere. Unless `file` is among them, a row with
            no file would be a simulated room. So a row with only a name is skipped, and in a table
            of files any other such row is refused.
        truths: The settings that a method is scored against. An empty cell of one gets a warning.
    """
    table, names, rows = _read(path, level_columns(condition, settings))
    axes = [name for name in names if name not in ("", condition, *settings)]
    for row, cells in rows:
        words = (cell for cell in cells.values() if as_number(cell) is None)
        name = cells.get(condition) or next(words, f"line-{row.line}")
        values: dict[str, Any] = {
            column: cell if as_number(cell) is None else as_number(cell)
            for column, cell in cells.items()
            if column != condition or condition in settings
        }
        if "file" not in values and "file" not in given:
            if not values:
                table.warn(row, f"'{name}' is passed over, as it has only a name.")
                continue
            if "file" in names:
                raise table.error(row, "the row has no file. Give it one, or remove the row.")
        for position in {column[:-2] for column in values if column in axes}:
            values[position] = [values.pop(f"{position}_{axis}", None) for axis in "xyz"]
            if None in values[position]:
                raise table.error(row, f"{position} needs all of x, y and z.")
        if empty := [key for key in truths if key in names and key not in {*values, *given}]:
            table.warn(row, f"'{name}' has no {' or '.join(empty)}, and is not scored on that.")
        yield name, values

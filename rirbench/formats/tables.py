"""The one reader of tables, as spreadsheets, NumPy and pandas save them, and people type them.

It splits a file into headings, rows and remarks, and loses no text on the way. What the columns
mean is for `position_tables` and `suite_tables`.
"""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .text import read_text
from .units import metres_per

MOST_ROWS, MOST_CELLS = 100_000, 2_000_000
HEADING_CHARACTERS = 200

DECIMAL_COMMA = "A decimal comma needs quotes around the number, or semicolons between the cells."

_DELIMITERS = "\t;|, "
_MOST_TITLES = 50
_TRIAL_CHARACTERS = 5000
_TRIAL_CELLS = 200
_COMMENT = re.compile(r'\s*"?(%+|//|#+(?![#\d,;|\t"]|DIV/0!|REF!|VALUE!|NUM!|NULL!|N/A|NAME\?))')
"""How a comment begins. A name such as #2, the heading #, and a spreadsheet's error are none."""
_RULE = re.compile(r"[-=_:+*~`|,; \u2500-\u257f]{2,}")
_TWO_WORDS = re.compile(r"\w:? (?![cm]?m\b)\w")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3}\b)")

log = logging.getLogger(__name__)


class TextRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


NO_ROW = TextRow(0, [])


@dataclass(frozen=True)
class TextTable:
    """`rows` are the filled ones below the `header`, or all of them if there is none.

    `remarks` are the comments, and the titles above the header.
    """

    path: Path
    header: TextRow
    rows: list[TextRow]
    remarks: list[TextRow]
    units: TextRow = NO_ROW

    def column(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.rows]

    def error(self, row: TextRow, cause: str) -> InputError:
        return InputError(f"'{self.path}', line {row.line}: {cause}")

    def warn(self, row: TextRow, finding: str) -> None:
        log.warning(f"'{self.path}', line {row.line}: {finding}")

    def refuse_units(self, unused: Iterable[TextRow], units: str, advice: str) -> None:
        """Text that was passed over may name the unit of the numbers. `units` is a pattern.

        After a number, as in "3 cm apart", a unit belongs to that number.
        """
        pattern = re.compile(rf"(?<![^\W_])(?<!\d )({units})(?![^\W_])", re.IGNORECASE)
        for row in sorted(unused):
            if found := pattern.search("\n".join(row.cells)):
                raise InputError(
                    f"'{self.path}', line {row.line} speaks of {found[0].strip('()[]')}, "
                    f"but the numbers have no unit. {advice}"
                )


def as_number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or comma, or None if it holds other text."""
    text = _THOUSANDS_SPACE.sub("", cell.replace("−", "-").removesuffix("°").strip())
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def as_length(cell: str) -> tuple[float | None, float | None]:
    """The number in a cell, and the metres of the unit after it, if it has one."""
    number = cell.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
    size = metres_per(cell[len(number) :]) if number != cell else None
    return as_number(number if size else cell), size


def number_columns(row: TextRow) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if as_length(cell)[0] is not None]


def whole_numbers(cells: list[str]) -> list[int]:
    """Those of cells such as 3, 3.0e+00 or mic3. There are none unless all cells are alike."""
    numbers, prefixes = [], set()
    for cell in cells:
        value, prefix = as_number(cell), ""
        if value is None and (name := re.fullmatch(r"(\D+)(\d{1,9})", cell)):
            value, prefix = float(name[2]), name[1].lower().strip()
        if value is None or not value.is_integer():
            return []
        numbers.append(int(value))
        prefixes.add(prefix)
    return numbers if len(prefixes) == 1 else []


def is_count(numbers: list[int]) -> bool:
    """Whether they follow one another, as 3, 4 and 5 do, in any order."""
    return bool(numbers) and len(set(numbers)) == len(numbers) == max(numbers) - min(numbers) + 1


def split_table(path: Path, known_heading: Callable[[str], str], least: int = 1) -> TextTable:
    """The header is the row that names the most columns, and at least `least`.

    `known_heading` gives the column that a cell names, or "".
    """
    text = read_text(path)
    if text.count("\n") > MOST_ROWS + 2 * _MOST_TITLES:
        raise InputError(f"'{path}' has more lines than the limit for a table, {MOST_ROWS:,}.")
    lines, comments = text.split("\n"), []
    for index, line in enumerate(lines):
        if mark := _COMMENT.match(line):
            comments.append(TextRow(index + 1, [line[mark.end() :].strip()]))
            lines[index] = ""
    filled = [index for index, line in enumerate(lines) if line][: 2 * _MOST_TITLES]
    start = [line[:_TRIAL_CHARACTERS] for line in lines[: max(filled, default=0) + 1]]
    header, delimiter = _find_header(start, comments, known_heading, least)
    text = _without_padding("\n".join(lines), delimiter)
    widest = max(line.count(delimiter) for line in text.split("\n"))
    if widest > MOST_ROWS or text.count(delimiter) > MOST_CELLS:
        raise InputError(
            f"'{path}' has more cells than the limit for a table: {MOST_ROWS:,} in a row, and "
            f"{MOST_CELLS:,} in all."
        )
    try:
        as_typed = _split(text, delimiter)
    except csv.Error as error:
        raise InputError(
            f"'{path}' is no table, or has a quote that is not closed: {error}."
        ) from error
    rows = _filled(as_typed)
    titles = [row for row in rows if row.line < header.line]
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    comments = [row for row in comments if row.line != header.line]
    table = TextTable(path, header, body, titles + comments)
    _check_quotes(table, as_typed, delimiter)
    _check_widths(table)
    _check_no_row_is_lost(table, titles, comments, delimiter)
    return table


def with_unit_row(table: TextTable) -> TextTable:
    row = table.rows[0] if table.rows else NO_ROW
    units = TextRow(row.line, [cell.strip("()[]") for cell in row.cells])
    if number_columns(row) or not any(map(metres_per, units.cells)):
        return table
    return replace(table, rows=table.rows[1:], remarks=[*table.remarks, row], units=units)


def _without_padding(text: str, delimiter: str) -> str:
    """Between spaces, a unit belongs to the cell before it."""
    if delimiter != " ":
        return text
    text = re.sub(r"[ \t]+", " ", text)
    return re.sub(r"(?m)^ | $| (?=[(\[]|[cm]?m\b)", "", text)


def _split(text: str, delimiter: str) -> list[TextRow]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [TextRow(reader.line_num, cells) for cells in reader]


def _filled(rows: list[TextRow]) -> list[TextRow]:
    """Without those that are empty, or only a rule such as ---."""
    stripped = (TextRow(line, [cell.strip() for cell in cells]) for line, cells in rows if cells)
    return [row for row in stripped if not all(map(_RULE.fullmatch, row.filled))]


def _trial_split(lines: list[str], delimiter: str) -> list[TextRow]:
    """A few lines, as they would be split by a delimiter that may be the wrong one."""
    try:
        return _filled(_split(_without_padding("\n".join(lines), delimiter), delimiter))
    except csv.Error:
        return []


def _find_header(
    lines: list[str], comments: list[TextRow], known_heading: Callable[[str], str], least: int
) -> tuple[TextRow, str]:
    """The header, if there is one, and the rows' delimiter. NumPy's header is a comment."""
    begins = next((number for number, line in enumerate(lines) if line), 0)
    near = [row for row in comments if abs(row.line - begins) <= _MOST_TITLES]
    commented = {row.line: row.cells[0][:_TRIAL_CHARACTERS] for row in near}
    candidates = []
    for delimiter in _DELIMITERS:
        rows = _trial_split(lines, delimiter)[:_MOST_TITLES]
        for line, text in commented.items():
            rows += [TextRow(line, row.cells) for row in _trial_split([text], delimiter)]
        for row in rows:
            names = [known_heading(cell) for cell in row.filled[:_TRIAL_CELLS]]
            # A title may use the words of the headings, but has others too: "# z up, x east".
            is_prose = delimiter == " " and 2 * names.count("") > len(names)
            is_prose |= row.line in commented and any(map(_TWO_WORDS.search, row.cells))
            if (known := len(set(names) - {""})) >= least and not is_prose:
                words = len(re.findall(r"\w+", commented.get(row.line, lines[row.line - 1])))
                candidates.append(
                    ((-known, row.line in commented, words, row.line), row, delimiter)
                )
    for _, header, delimiter in sorted(candidates, key=lambda candidate: candidate[0]):
        below = lines[header.line :]
        delimiter = "," if len(header.cells) == 1 else _delimiter_below(header, delimiter, below)
        widths = [len(row.cells) for row in _trial_split(below, delimiter)]
        if header.line not in commented or len(header.cells) in widths:
            return header, delimiter
    return NO_ROW, _delimiter_of_numbers(lines)


def _delimiter_below(header: TextRow, own: str, lines: list[str]) -> str:
    """The header's `own`, unless another gives more numbers: NumPy keeps a header as typed."""

    def numbers(delimiter: str) -> int:
        rows = [
            row for row in _trial_split(lines, delimiter) if len(row.cells) == len(header.cells)
        ]
        return sum(len(number_columns(row)) for row in rows)

    return max(own + _DELIMITERS, key=numbers)


def _delimiter_of_numbers(lines: list[str]) -> str:
    """The one that gives the most rows of three numbers, or else of two."""

    def merit(delimiter: str) -> list[int]:
        rows = [TextRow(line, cells[:20]) for line, cells in _trial_split(lines, delimiter)]
        counts = [len(number_columns(row)) for row in rows]
        return [sum(count >= least for count in counts) for least in (3, 2)]

    return max(_DELIMITERS, key=merit)


def _check_quotes(table: TextTable, rows: list[TextRow], delimiter: str) -> None:
    """A stray quote makes one cell of all rows up to the next quote."""
    for row in rows:
        for cell in row.cells:
            if "\n" in cell and cell.count(delimiter) >= max(len(row.cells) - 1, 1):
                first = TextRow(row.line - cell.count("\n"), [])
                raise table.error(first, "a quote is not closed, and hides the rows after it.")


def _check_widths(table: TextTable) -> None:
    if table.header is NO_ROW:
        return
    headings = table.header.cells
    last = max(column for column, heading in enumerate(headings) if heading)
    for row in table.rows:
        unheaded = TextRow(row.line, row.cells[last + 1 :])
        if any(row.cells[len(headings) :]) or number_columns(unheaded):
            raise table.error(
                row, f"more cells than headings. Give each column one. {DECIMAL_COMMA}"
            )


def _check_no_row_is_lost(
    table: TextTable, titles: list[TextRow], comments: list[TextRow], delimiter: str
) -> None:
    """A title or a comment that has its numbers where the rows have theirs may be one of them."""
    some_rows = [row for row in table.rows[:_MOST_TITLES] if len(row.cells) < _TRIAL_CELLS]
    layouts = list(filter(None, map(number_columns, some_rows)))
    for row in titles:
        if number_columns(row) in layouts:
            raise table.error(
                row, "it looks like a row, but is above the headings. Move it, or begin it with #."
            )
    like_rows = [
        comment
        for comment in comments
        for row in _trial_split([comment.cells[0][:_TRIAL_CHARACTERS]], delimiter)
        if number_columns(row) in layouts
    ]
    if like_rows:
        more = f" So are {len(like_rows) - 1} more." if len(like_rows) > 1 else ""
        table.warn(like_rows[0], f"this row is passed over, as it begins like a comment.{more}")
    if any(layout[0] == 0 for layout in layouts):
        for row in table.rows:
            if row.cells[0].startswith("#") and as_number(row.cells[0][1:]) is not None:
                raise table.error(
                    row,
                    f"'{row.cells[0]}' may be a name or a comment. Remove the #, or the row.",
                )

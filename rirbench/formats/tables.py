"""The one reader of tables, as people type them and as spreadsheets, NumPy and pandas save them.

It splits a file into headings, rows and remarks, and loses no text on the way. The modules
`position_tables`, `paths` and `suite_tables` decide what the columns mean.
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
"""The number of characters at the start of a heading that are examined."""

DECIMAL_COMMA = "A decimal comma needs quotes around the number, or semicolons between the cells."

_DELIMITERS = "\t;|, "
_MOST_TITLES = 50
"""The header must be within this many rows of the start."""
_TRIAL_CHARACTERS = 5000
"""The number of characters of each line that are used to try out a delimiter."""
_TRIAL_CELLS = 200
"""The most cells of a row that are examined while guessing the table's layout."""
_COMMENT = re.compile(r'\s*"?(%+|//|#+(?![#\d,;|\t"]|DIV/0!|REF!|VALUE!|NUM!|NULL!|N/A|NAME\?))')
"""The start of a comment. A name such as #2, the heading #, and a spreadsheet's error are not
comments.
"""
_RULE = re.compile(r"[-=_:+*~`|,; \u2500-\u257f]{2,}")
"""A cell that only draws a line, such as "---"."""
_TWO_WORDS = re.compile(r"\w:? (?![cm]?m\b)\w")
"""Two words in one cell, which mark a comment as prose. A unit such as "cm" does not count."""
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3}\b)")

log = logging.getLogger(__name__)

THOUSANDS = r"[1-9]\d{0,2}[.,]\d{3}"
"""A number whose mark may separate thousands or decimals."""


class TextRow(NamedTuple):
    """The cells of one row, with the number of its line in the file, from 1."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Return the cell in this column, or "" if the row is shorter."""
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


NO_ROW = TextRow(0, [])
"""The header of a table that has none, and likewise its row of units."""


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are still text.

    Attributes:
        path: The file, which messages name.
        header: The row of headings, or `NO_ROW`.
        rows: The filled rows below the header, or all filled rows if there is no header.
        remarks: The comments, and the titles above the header.
        units: The row of units under the header, once `with_unit_row` has found one.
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

    def refuse_thousands(self, columns: list[int], pattern: str = THOUSANDS) -> None:
        """Refuse a number such as 1,250, unless another cell shows that its mark is decimal."""
        cells = [(row, row.cell(column)) for row in self.rows for column in columns]
        for mark in ",.":
            marked = [(row, cell) for row, cell in cells if mark in cell]
            if marked and all(re.fullmatch(rf"\D?{pattern}\D*", cell) for _, cell in marked):
                raise self.error(
                    marked[0][0],
                    f"{marked[0][1]} may have decimals or thousands. Write it without a thousands "
                    "separator, or with a fourth decimal.",
                )

    def refuse_units(self, unused: Iterable[TextRow], units: str, advice: str) -> None:
        """Refuse the table if its `unused` text names a unit that the numbers may be in.

        `units` is a regular expression. A unit after a number, as in "3 cm apart", belongs to that
        number and is ignored.
        """
        pattern = re.compile(rf"(?<![^\W_])(?<!\d )({units})(?![^\W_])", re.IGNORECASE)
        for row in sorted(unused):
            if found := pattern.search("\n".join(row.cells)):
                raise InputError(
                    f"'{self.path}', line {row.line} speaks of {found[0].strip('()[]')}, "
                    f"but the numbers have no unit. {advice}"
                )


def as_number(cell: str) -> float | None:
    """Return the number in a cell, with a decimal point or comma, or None for any other text."""
    text = _THOUSANDS_SPACE.sub("", cell.replace("−", "-").removesuffix("°").strip())
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def as_length(cell: str) -> tuple[float | None, float | None]:
    """Return the number in a cell, and the size in m of the unit after it. Either may be None."""
    number = cell.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
    size = metres_per(cell[len(number) :]) if number != cell else None
    return as_number(number if size else cell), size


def number_columns(row: TextRow) -> list[int]:
    """Return the columns in which the row has a number, with or without a unit of length."""
    return [column for column, cell in enumerate(row.cells) if as_length(cell)[0] is not None]


def whole_numbers(cells: list[str]) -> list[int]:
    """Return the whole number in each cell, where cells may look like 3, 3.0e+00 or mic3.

    The list is empty unless every cell has a whole number, and all have the same prefix.
    """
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
    """Tell whether the numbers are consecutive, as 3, 4 and 5 are, in any order."""
    return bool(numbers) and len(set(numbers)) == len(numbers) == max(numbers) - min(numbers) + 1


def split_table(path: Path, known_heading: Callable[[str], str], least: int = 1) -> TextTable:
    """Read a table, and find its delimiter and its header.

    `known_heading` returns the name of the column that a cell heads, or "". The header is the row
    that names the most columns, and it must name `least` or more.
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
    """Take the first row for the table's `units` if it has a unit of length and no number."""
    row = table.rows[0] if table.rows else NO_ROW
    units = TextRow(row.line, [cell.strip("()[]") for cell in row.cells])
    if number_columns(row) or not any(map(metres_per, units.cells)):
        return table
    return replace(table, rows=table.rows[1:], remarks=[*table.remarks, row], units=units)


def _without_padding(text: str, delimiter: str) -> str:
    """Leave one space between cells, if spaces are the delimiter.

    A unit is joined to the cell before it, so that it does not become a cell of its own.
    """
    if delimiter != " ":
        return text
    text = re.sub(r"[ \t]+", " ", text)
    return re.sub(r"(?m)^ | $| (?=[(\[]|[cm]?m\b)", "", text)


def _split(text: str, delimiter: str) -> list[TextRow]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [TextRow(reader.line_num, cells) for cells in reader]


def _filled(rows: list[TextRow]) -> list[TextRow]:
    """Strip the cells, and drop the rows that are empty or only draw a line."""
    stripped = (TextRow(line, [cell.strip() for cell in cells]) for line, cells in rows if cells)
    return [row for row in stripped if not all(map(_RULE.fullmatch, row.filled))]


def _trial_split(lines: list[str], delimiter: str) -> list[TextRow]:
    """Split a few lines by a delimiter that may be wrong. There are no rows if that fails."""
    try:
        return _filled(_split(_without_padding("\n".join(lines), delimiter), delimiter))
    except csv.Error:
        return []


def _find_header(
    lines: list[str], comments: list[TextRow], known_heading: Callable[[str], str], least: int
) -> tuple[TextRow, str]:
    """Return the header, or `NO_ROW`, and the delimiter of the rows.

    The header may be one of the `comments`, since NumPy writes it as one.
    """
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
                words = len(re.findall(r"\w+", commented.get(row.line) or lines[row.line - 1]))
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
    """Return the delimiter of the rows: the header's `own`, unless another gives more numbers.

    The two may differ because NumPy writes a header as it was typed.
    """

    def numbers(delimiter: str) -> int:
        rows = [
            row for row in _trial_split(lines, delimiter) if len(row.cells) == len(header.cells)
        ]
        return sum(len(number_columns(row)) for row in rows)

    return max(own + _DELIMITERS, key=numbers)


def _delimiter_of_numbers(lines: list[str]) -> str:
    """Return the delimiter that gives the most rows of three numbers, or else of two."""

    def merit(delimiter: str) -> list[int]:
        rows = [TextRow(line, cells[:20]) for line, cells in _trial_split(lines, delimiter)]
        counts = [len(number_columns(row)) for row in rows]
        return [sum(count >= least for count in counts) for least in (3, 2)]

    return max(_DELIMITERS, key=merit)


def _check_quotes(table: TextTable, rows: list[TextRow], delimiter: str) -> None:
    """Refuse a stray quote, which makes one cell of all rows up to the next quote."""
    for row in rows:
        for cell in row.cells:
            if "\n" in cell and cell.count(delimiter) >= max(len(row.cells) - 1, 1):
                first = TextRow(row.line - cell.count("\n"), [])
                raise table.error(first, "a quote is not closed, and hides the rows after it.")


def _check_widths(table: TextTable) -> None:
    """Refuse a row with a cell beyond the header, or a number after the last heading."""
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
    """Refuse a title, and warn of a comment, that has its numbers where the rows have theirs.

    Either may be a row. A first cell such as #2 among numbers is refused too.
    """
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

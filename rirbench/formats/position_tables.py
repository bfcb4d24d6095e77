"""Tables of positions, as spreadsheets save them and people type them."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from ..errors import InputError
from .tables import COMMENT, Row, as_number, split_rows
from .text import read_text
from .units import metres_per

MOST_POINTS = 100_000

_DELIMITERS = "\t;|, "
_FILLERS = {"pos", "position", "coord", "coordinate", "axis", "value", "mic", "microphone"}
_CHANNEL = re.compile(r"(ch|chan|channel)\W*(#|no|nr|number|index)?\W*", re.IGNORECASE)
_TOTALS = ("total", "sum", "mean", "average", "min", "max")
_MOST_TITLES = 50
_NO_POINTS = "has no row with the three numbers x, y and z."
_HEADINGS = "Put the headings x, y and z above them."


def read_position_table(path: Path) -> np.ndarray:
    """(point, 3) in m."""
    text = read_text(path)
    if text.count("\n") > MOST_POINTS + 100:
        raise InputError(f"'{path}' has more lines than the limit for positions, {MOST_POINTS:,}.")
    rows = _filled_rows(path, text)
    if [_axis(cells[0])[0] for _, cells in rows[-3:]] == [*"xyz"] and _count_numbers(rows[-1]):
        rows = _transposed(rows[-3:])
    header = next(filter(_is_header, rows[:_MOST_TITLES]), None)
    if header:
        body = [row for row in rows[rows.index(header) :] if row[1] != header[1]]
        body, columns, units = _headed_columns(path, header, body)
    else:
        (body, columns), units = _bare_columns(path, rows), [None] * 3
    if not any(units) and not _length(_cell(body[0][1], columns[0]))[1]:
        _check_title(path, text.split("\n")[: body[0][0] - 1])
    points = _numbers(path, body, columns, units)
    return points[_order(path, header[1] if header else [], body, columns)]


def _filled_rows(path: Path, text: str) -> list[Row]:
    """With the delimiter that gives the most rows of coordinates, and without comments."""
    # A comment that names the axes, as NumPy's savetxt writes it, is the row of headings.
    text = re.sub(r"(?im)^[ \t]*[#%]+[ \t]*(?=(\w+\W+)?x([\W_]\S*\W+|\W)\W*y[\W_])", "", text)
    text = re.sub(rf'(?m)^[ \t]*"?({COMMENT}(?![,;|\t\d"])|%|//).*', "", text)
    start = "\n".join(line[:10_000] for line in text.split("\n", 200)[:200])

    def merit(delimiter: str) -> list[int]:
        counts = list(map(_count_numbers, _rows(path, start, delimiter)))
        return [sum(count >= least for count in counts) for least in (3, 2)]

    return _rows(path, text, max(_DELIMITERS, key=merit))


def _rows(path: Path, text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":  # A unit belongs to the cell before it.
        text = re.sub(r"(?m)^ +| +$| +(?=[(\[]|[cm]?m\b)", "", text.replace("\t", " "))
    return [row for row in split_rows(path, text, delimiter) if any(row[1])]


def _length(cell: str) -> tuple[float | None, float | None]:
    """The number in a cell, and the metres of the unit after it, if it has one."""
    number, unit = re.split(r"\s*(?=[a-zA-Z]*$)", cell, maxsplit=1) if len(cell) < 99 else ("", "")
    size = metres_per(unit)
    return as_number(number if size else cell), size


def _count_numbers(row: Row) -> int:
    return sum(_length(cell)[0] is not None for cell in row[1])


def _is_header(row: Row) -> bool:
    return len({_axis(cell)[0] for cell in row[1]} - {""}) >= 2


def _axis(heading: str) -> tuple[str, list[str]]:
    """The axis that a heading names, or "", and its other words: "Mic X in cm" is x and [cm]."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[XYZ]\b)", " ", heading).lower())
    words = [word for word in words if word not in _FILLERS]
    if "in" in words[:-1]:
        words.remove("in")
    axes = [word for word in words if word in ("x", "y", "z")]
    if len(axes) == 1:
        return axes[0], [word for word in words if word != axes[0]]
    return ("z", words[1:]) if words[:1] == ["height"] else ("", [])


def _transposed(rows: list[Row]) -> list[Row]:
    width = max(len(cells) for _, cells in rows)
    columns = [[_cell(cells, index) for _, cells in rows] for index in range(width)]
    return [(rows[0][0], cells) for cells in columns if any(cells)]


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _is_remark(row: Row) -> bool:
    """A lone text, a rule or a total. "mic3" is none: it is a microphone that lacks its place."""
    filled = [cell for cell in row[1] if cell]
    if filled[0].lower().rstrip(":") in _TOTALS or not re.search(r"[^\W_]", "".join(filled)):
        return True
    return len(filled) == 1 and not re.fullmatch(r"[\d\W]+|[a-zA-Z_-]* ?\d+", filled[0])


def _check_title(path: Path, titles: list[str]) -> None:
    """A title's unit may be that of the coordinates, or of something else."""
    for line, title in enumerate(titles, start=1):
        for word in re.findall(r"(?i)(?:[(\[]|\bin |\bunits?\W+)([a-z]+)", title):
            if metres_per(word) not in (None, 1.0) and word != "in":
                raise InputError(
                    f"'{path}', line {line} speaks of {word}, but the coordinates have no unit. "
                    "Give it in their headings, as in x (cm) or x (m)."
                )


def _headed_columns(
    path: Path, header: Row, rows: list[Row]
) -> tuple[list[Row], list[int], list[float | None]]:
    """The rows of the points, the columns of x, y and z, and the metres of each one's unit."""
    below = [
        row
        for row in rows[:1]
        if not _count_numbers(row) and any(metres_per(cell.strip("()[]")) for cell in row[1])
    ]
    body = [row for row in rows[len(below) :] if not _is_remark(row)]
    if not body:
        raise InputError(f"'{path}' {_NO_POINTS}")
    line, headings = header
    columns, units = [], []
    for axis in "xyz":
        found = [index for index, heading in enumerate(headings) if _axis(heading)[0] == axis]
        if len(found) != 1:
            advice = "Keep only one." if found else "For points on a plane, add one with 0."
            raise InputError(
                f"'{path}', line {line}: there are {len(found) or 'no'} columns for {axis}. "
                + advice
            )
        heading = headings[found[0]]
        under = [_cell(cells, found[0]).strip("()[]") for _, cells in below]
        sizes = [size for word in _axis(heading)[1] + under if (size := metres_per(word))]
        if not sizes and re.search(r"[(\[/]", heading):
            raise InputError(
                f"'{path}', line {line}: '{heading}' has no known unit of length. Use m, cm or mm."
            )
        columns.append(found[0])
        units.append(sizes[0] if sizes else None)
    for number, cells in body:
        if any(cells[len(headings) :]):
            raise InputError(
                f"'{path}', line {number}: more cells than headings. A decimal comma needs "
                "quotes around the number, or semicolons between the cells."
            )
    for column, heading in enumerate(headings):
        named = {metres_per(_cell(cells, column)) for _, cells in body}
        if heading.lower() in ("unit", "units") and named != {1.0}:
            if len(named) > 1 or None in named or any(units):
                raise InputError(f"'{path}': give the unit in the headings, as in x (cm).")
            units = [named.pop()] * 3
    return body, columns, units


def _bare_columns(path: Path, rows: list[Row]) -> tuple[list[Row], list[int]]:
    """With no headings: the rows of the points, and the columns of their x, y and z."""
    rows = [row for row in rows if not _is_remark(row)]
    first = next((index for index, row in enumerate(rows) if _count_numbers(row)), None)
    if first is None:
        raise InputError(f"'{path}' {_NO_POINTS}")
    above, body = rows[:first], rows[first:]
    for line, cells in above[-1:]:
        if sum(map(bool, cells)) >= 3 and len(cells) <= max(len(row[1]) for row in body):
            raise InputError(
                f"'{path}', line {line}: the headings must include x, y and z, "
                f"but are {', '.join(filter(None, cells)):.80}."
            )
    if [cell for cell in body[0][1] if cell] == ["0", "1", "2"]:
        raise InputError(
            f"'{path}', line {body[0][0]}: 0, 1, 2 may be a point, or the numbers of the columns. "
            + _HEADINGS
        )
    layouts = [
        tuple(index for index, cell in enumerate(cells) if _length(cell)[0] is not None)
        for _, cells in body
    ]
    columns = list(Counter(layouts).most_common(1)[0][0])
    for (line, _), layout in zip(body, layouts, strict=True):
        if not set(layout) <= set(columns):
            raise InputError(
                f"'{path}', line {line}: it has {len(layout)} numbers, and other lines have "
                f"{len(columns)}, or have them in other columns. A decimal comma needs semicolons "
                "between the cells."
            )
    leading = [_cell(cells, columns[0]) for _, cells in body] if columns else []
    numbered = all(map(str.isdecimal, leading)) and len(set(leading)) == len(leading)
    if len(columns) == 4 and numbered and _is_run(list(map(int, leading))):
        return body, columns[1:]
    if len(columns) == 3 and numbered and len(body) > 2 and _is_run(list(map(int, leading))):
        raise InputError(
            f"In '{path}', the first of the three columns may count the points. {_HEADINGS}"
        )
    if len(columns) > 3 and len(body) == 3 and not numbered and not all(map(_is_whole, body)):
        return _transposed([(n, [_cell(cells, c) for c in columns]) for n, cells in body]), [
            0,
            1,
            2,
        ]
    if len(columns) != 3:
        raise InputError(
            f"'{path}' has {len(columns)} columns of numbers, where x, y and z are needed. "
            f"{_HEADINGS} A decimal comma needs semicolons between the cells."
        )
    return body, columns


def _is_whole(row: Row) -> bool:
    """Whether it could be a row of decimal commas, taken apart."""
    return not any("." in cell or "," in cell for cell in row[1])


def _is_run(numbers: list[int]) -> bool:
    """Whether they are 0, 1, 2 and so on, or 1, 2, 3, in any order."""
    first = min(numbers)
    return first <= 1 and sorted(numbers) == list(range(first, first + len(numbers)))


def _numbers(
    path: Path, body: list[Row], columns: list[int], units: list[float | None]
) -> np.ndarray:
    cells = [(line, _cell(row, column)) for line, row in body for column in columns]
    values, sizes = [], []
    for index, (line, cell) in enumerate(cells):
        value, size = _length(cell)
        if value is None:
            held = f"'{cell:.40}', which is not a number" if cell else "empty"
            raise InputError(f"'{path}', line {line}: {'xyz'[index % 3]} is {held}.")
        values.append(value)
        sizes.append(size or units[index % 3])
    unstated = [value for value, size in zip(values, sizes, strict=True) if size is None]
    if any(unstated) and set(sizes) - {None, 1.0}:
        raise InputError(f"'{path}' gives a unit for only some of x, y and z. Give it for each.")
    if 0.001 in sizes:
        _check_thousands(path, cells)
    return np.reshape(values, (-1, 3)) * np.reshape([size or 1.0 for size in sizes], (-1, 3))


def _check_thousands(path: Path, cells: list[tuple[int, str]]) -> None:
    """1,250 mm may be 1.25 mm or 1.25 m, unless another cell shows what the mark stands for."""
    for mark in ",.":
        marked = [(line, cell) for line, cell in cells if mark in cell]
        if marked and all(re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}\D*", c) for _, c in marked):
            raise InputError(
                "'{}', line {}: {} may have decimals or thousands. Write it without a thousands "
                "separator, or in metres.".format(path, *marked[0])
            )


def _order(path: Path, headings: list[str], body: list[Row], columns: list[int]) -> np.ndarray:
    """The rows by a column headed "channel". Any other numbering must agree with their order."""
    numberings = {}
    for column in sorted(set(range(len(body[0][1]))) - set(columns)):
        parts = [re.fullmatch(r"(\D*)(\d{1,9})", _cell(cells, column)) for _, cells in body]
        labels = [(part[1].lower().strip(), int(part[2])) for part in parts if part]
        numbers = [number for _, number in labels]
        if len(labels) == len(set(numbers)) == len(body) and len(dict(labels)) == 1:
            if _CHANNEL.fullmatch(_cell(headings, column)):
                return np.argsort(numbers)
            if _is_run(numbers):
                numberings[column] = numbers
    if numberings and not any(numbers == sorted(numbers) for numbers in numberings.values()):
        column, numbers = numberings.popitem()
        line, cells = body[int(np.argmax(np.diff(numbers) < 0)) + 1]
        raise InputError(
            f"'{path}', line {line}: '{cells[column]}' is out of order, so the rows and their "
            "numbers disagree. Sort the rows, or head that column 'channel' to go by the numbers."
        )
    return np.arange(len(body))

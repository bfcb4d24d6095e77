"""The rows of a table of positions: their order, and whether each of them is a point."""

import re
from collections.abc import Sequence

import numpy as np

from .tables import TextTable, as_number

_CHANNEL = re.compile(
    r"(ch|chan|channels?)[\W_]*(no|nr|num|number|id|idx|index)?\W*", re.IGNORECASE
)
_INDEX = re.compile(r"|index|Unnamed: \d+")
"""The headings that pandas gives its index."""
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average|avg|median|std)")
_EXTREMES = {"min": np.min, "minimum": np.min, "max": np.max, "maximum": np.max}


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


def row_order(table: TextTable, axes: list[int], channels: Sequence[int] | None) -> list[int]:
    """The rows by a column headed "channel". Any other numbering must agree with their order.

    `axes` are the columns of x, y and z. See `read_position_table` for `channels`.
    """
    assert table.header
    counts = {}
    for column in sorted(set(range(len(table.rows[0].cells))) - set(axes)):
        numbers = whole_numbers([row.cell(column) for row in table.rows])
        if _CHANNEL.fullmatch(table.header.cell(column)):
            _check_channels(table, column, numbers)
            if numbers:
                row_of = {number: index for index, number in enumerate(numbers)}
                is_chosen = channels is not None and sorted(channels) == sorted(numbers)
                return [
                    row_of[n] for n in (channels if channels and is_chosen else sorted(numbers))
                ]
        elif is_count(numbers):
            counts[column] = numbers
    named = [column for column in counts if not _INDEX.fullmatch(table.header.cell(column))]
    for column in named or counts:
        if len(falls := np.flatnonzero(np.diff(counts[column]) < 0)):
            row = table.rows[falls[0] + 1]
            raise table.error(
                row,
                f"'{row.cell(column)}' is out of order, so the rows and their numbers disagree. "
                "Sort the rows, or head that column 'channel' to go by the numbers.",
            )
    return list(range(len(table.rows)))


def _check_channels(table: TextTable, column: int, numbers: list[int]) -> None:
    """Each row needs a channel number of its own, unless all have names, such as L and R."""
    cells = [row.cell(column) for row in table.rows]
    if not numbers and all(as_number(cell) is None for cell in cells):
        return
    seen = set()
    for index, (row, cell) in enumerate(zip(table.rows, cells, strict=True)):
        value = numbers[index] if numbers else as_number(cell)
        if value is None or value % 1 or value in seen:
            raise table.error(
                row,
                f"the channel is '{cell}', but each row needs a whole number of its own. "
                "To go by the order of the rows, give that column another heading.",
            )
        seen.add(value)


def check_no_total(table: TextTable, points: np.ndarray) -> None:
    """A spreadsheet's row of totals would pass for a point. `points` is (row, 3)."""
    cause = "it looks like a row of totals. Remove it, or if it is a point, "
    for index, row in enumerate(table.rows):
        labels = [cell.lower().rstrip(":") for cell in row.filled[:2]]
        extremes = [_EXTREMES[label] for label in labels if label in _EXTREMES and index > 1]
        if any(map(_TOTAL.fullmatch, labels)) or any(
            np.allclose(extreme(points[:index], axis=0), points[index]) for extreme in extremes
        ):
            raise table.error(row, cause + "rename it.")
    if _is_sum(points[-1], points[:-1]):
        raise table.error(table.rows[-1], cause + "list it earlier.")


def _is_sum(point: np.ndarray, above: np.ndarray) -> bool:
    """A point may be the sum of two others, or of a ring about it. That of three is no chance."""
    if len(above) < 3 or not np.allclose(point, above.sum(axis=0), rtol=1e-3):
        return False
    is_beyond = np.abs(point) > 1.01 * np.abs(above).max(axis=0)
    return bool((is_beyond & (np.count_nonzero(above, axis=0) >= 3)).any())

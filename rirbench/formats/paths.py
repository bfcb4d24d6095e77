"""Reading a listener's path from a table with the columns time, x, y, z and perhaps yaw."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import tables, units
from .position_tables import axis_of, points_of
from .tables import NO_ROW, THOUSANDS, TextTable, as_number, is_count, whole_numbers

_NAMES = {"time": "time", "t": "time", "seconds": "time", "yaw": "yaw"}
"""The column that each first word of a heading stands for."""
_UNITS = {
    "time": (units.SECONDS, f"{units.MILLISECOND}|minutes?|samples", "s or ms"),
    "yaw": (units.DEGREES, units.RADIAN, "degrees or radians"),
}
"""For each column: the units that are converted, a pattern for those that are refused when only a
remark names them, and the units that an error message advises.
"""
_THOUSANDS = {("time", 0.001): THOUSANDS, ("yaw", 1.0): r"[1-9][.,]\d{3}"}
"""For a column and the size of its unit: the numbers whose mark may well separate thousands."""
_QUANTITY = re.compile(r"([-+−]?[\d.,]+)\D*")
"""A number that may have a unit after it, such as "90 deg"."""
_FEWEST_COUNTED = 3
"""Fewer consecutive numbers than this count the rows only if they begin at 0 or 1."""

FASTEST_M_PER_S = 10.0
WRAPS_FROM_DEGREES = 315
"""A step of yaw from this size to just under 360°, such as 350° to 10°, goes the short way."""
_ROUNDING_DEGREES = 1e-3
"""A step of yaw this close to a half or a whole turn counts as exactly that."""


@dataclass(frozen=True)
class Waypoints:
    """The places that a listener passes.

    `times` rise and are in s, `points` is (time, 3) in m, and `yaws` are in degrees from +x towards
    +y.
    """

    times: np.ndarray
    points: np.ndarray
    yaws: np.ndarray


def read_path(path: Path, yaw: float | None = None) -> Waypoints:
    """Read a path. `yaw` is a constant yaw in degrees, for a table that has no such column."""
    table = tables.split_table(path, lambda cell: _heading(cell)[0] or axis_of(cell)[0], least=2)
    table = tables.with_unit_row(table)
    if table.header is NO_ROW or not table.rows:
        raise InputError(
            f"'{path}' needs the headings time, x, y, z and perhaps yaw, and a row for each place."
        )
    columns = {name: _column_of(table, name) for name in _UNITS}
    if columns["time"] is None:
        raise table.error(table.header, "there is no column for time. Add one, in seconds.")
    points, axes = points_of(table)
    _refuse_other_numbers(table, [*axes, *columns.values()])
    times = _values(table, "time", columns["time"])
    _check_pace(table, times, points)
    if columns["yaw"] is None:
        return Waypoints(times, points, np.full(len(times), yaw or 0.0))
    if yaw is not None:
        raise InputError(f"'{path}' has a column for yaw. Drop it, or drop --yaw.")
    return Waypoints(times, points, _unwrapped(table, _values(table, "yaw", columns["yaw"])))


def _heading(cell: str) -> tuple[str, list[str]]:
    """Return the column that a heading names, or "", and the heading's other words.

    For example, "t in ms" gives "time" and ["ms"].
    """
    first, *rest = re.findall(r"[^\W_]+|°", cell[: tables.HEADING_CHARACTERS].lower()) or [""]
    return _NAMES.get(first, ""), [word for word in rest if word not in ("in", "angle")]


def _column_of(table: TextTable, name: str) -> int | None:
    found = [column for column, cell in enumerate(table.header.cells) if _heading(cell)[0] == name]
    if len(found) > 1:
        raise table.error(table.header, f"there are {len(found)} columns for {name}. Keep one.")
    return found[0] if found else None


def _values(table: TextTable, name: str, column: int) -> np.ndarray:
    """Return the times in s, or the yaws in degrees.

    The unit may stand in the heading, under it, or in each cell, and all of those must agree.
    """
    known, suspect, advised = _UNITS[name]
    stated = [*_heading(table.header.cell(column))[1], *filter(None, [table.units.cell(column)])]
    values, found = [], []
    for row in table.rows:
        cell = row.cell(column)
        number = re.sub("[a-zA-Z°]+$", "", cell)
        if (value := as_number(number)) is None or not np.isfinite(value):
            raise table.error(row, f"{name} is '{cell:.40}', which is not a number.")
        words = [*stated, *filter(None, [cell[len(number) :]])]
        sizes = {units.size_of(word, known) for word in words}
        if None in sizes or len(sizes) > 1:
            raise table.error(row, f"{name} is in '{' '.join(words):.40}'. Use {advised}.")
        values.append(value)
        found.append(next(iter(sizes), None))
    if not stated:
        table.refuse_units(table.remarks, suspect, f"Give it in the heading of {name}.")
    used = set(found)
    for row, value, size in zip(table.rows, values, found, strict=True):
        if value and size is None and any(other not in (None, 1.0) for other in used):
            raise table.error(row, f"{name} has no unit, but other rows give one. Add it.")
    for size in used:
        if pattern := _THOUSANDS.get((name, size or 1.0)):
            table.refuse_thousands([column], pattern)
    return np.multiply(values, [size or 1.0 for size in found])


def _refuse_other_numbers(table: TextTable, used: list[int | None]) -> None:
    """Refuse an unused column of numbers, unless it only counts the rows.

    A misspelt yaw, or a pitch, must not be lost in silence.
    """
    for column, heading in enumerate(table.header.cells):
        cells = table.column(column)
        quantities = [_QUANTITY.fullmatch(cell) for cell in cells if cell]
        numbers = [found[1] for found in quantities if found] if all(quantities) else cells
        counter = whole_numbers(cells)
        counts = is_count(counter) and (len(counter) >= _FEWEST_COUNTED or min(counter) in (0, 1))
        if column not in used and any(map(as_number, numbers)) and not counts:
            raise table.error(
                table.header,
                f"'{heading:.40}' is none of time, x, y, z and yaw. Rename or remove that column.",
            )


def _check_pace(table: TextTable, times: np.ndarray, points: np.ndarray) -> None:
    """Refuse times that are negative or do not rise, and a listener who moves too fast."""
    if times[0] < 0:
        raise table.error(table.rows[0], "the time is negative. The sound begins at 0.")
    distances = np.linalg.norm(np.diff(points, axis=0), axis=1)
    for row, seconds, metres in zip(table.rows[1:], np.diff(times), distances, strict=True):
        if seconds <= 0:
            raise table.error(row, "its time is no later than that of the row before.")
        if not metres <= FASTEST_M_PER_S * seconds:
            raise table.error(
                row,
                f"the listener would move {metres:.3g} m in {seconds:.3g} s. The limit is "
                f"{FASTEST_M_PER_S:g} m/s. Give the places in metres, and the times in seconds.",
            )


def _unwrapped(table: TextTable, yaws: np.ndarray) -> np.ndarray:
    """Return the yaws in degrees, with each step that wraps round turned the short way.

    The first step that could be meant either way gets a warning.
    """
    steps = np.diff(yaws)
    is_under_a_turn = np.abs(steps) < 360 - _ROUNDING_DEGREES
    wraps = is_under_a_turn & (np.abs(steps) >= WRAPS_FROM_DEGREES)
    if (is_ambiguous := is_under_a_turn & (np.abs(steps) > 180 + _ROUNDING_DEGREES)).any():
        index = int(is_ambiguous.argmax())
        way = "the short way" if wraps[index] else "the long way, as written"
        turn = f"from {yaws[index]:g}° to {yaws[index + 1]:g}°"
        table.warn(table.rows[index + 1], f"the listener turns {turn} {way}.")
    return yaws - np.r_[0, np.cumsum(360 * np.sign(steps) * wraps)]

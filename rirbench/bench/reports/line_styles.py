"""The colour, marker and dashes of each method, which are its own and the same in every chart."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, cycle
from typing import Any

from ..results.records import MethodKey
from .request import Request

INK, GRID, GREY = "#1b2430", "#dfe3e8", "#6b6b6b"

_COLOURS = {
    "#0068a5": "#58b4f0",
    "#c85200": "#ff9552",
    "#00875f": "#3fd0a0",
    "#b0508c": "#f29bd0",
    "#a87400": "#f0c040",
    "#5b3a9b": "#b49cf5",
    "#00909e": "#6fe0ec",
    "#b01c2e": "#ff7580",
    "#5d7a00": "#b4d65a",
    "#7a4b2a": "#d2a888",
    "#22305c": "#c9d4ff",
}
"""The colours of methods, each with what it becomes on a dark page."""
ON_DARK = _COLOURS | {INK: "#e4e9ef", GRID: "#333d49", GREY: "#a8a8a8"}
"""Each colour of a chart, and what it becomes on a dark page."""

_SHAPES = "osD^vP<X>*"
_SCALES = {"*": 1.5, "D": 0.9, "P": 1.15, "X": 1.15}
"""The factors on the sizes of some markers, so that all look equally large."""
_DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (2, 1.2))]


@dataclass(frozen=True)
class LineStyle:
    """The look of one method. Its marker and dashes tell it from others in greyscale."""

    colour: str
    marker: str
    fill: str
    dashes: Any

    def keywords(self, size: float, *, line: bool = False) -> dict[str, Any]:
        """Return matplotlib's keywords for markers of that size in pt, with or without a line."""
        marker = {"marker": self.marker, "ms": size * _SCALES.get(self.marker, 1), "mew": 0.8}
        dashes = self.dashes if line else ""
        return {"color": self.colour, "fillstyle": self.fill, "ls": dashes, **marker}


LineStyles = dict[MethodKey, LineStyle]


def _numerals() -> Iterator[tuple[str, str]]:
    """Yield the numerals from 1 as markers, for when the shapes have run out."""
    return ((f"${number}$", "full") for number in count(1))


def _method_styles() -> Iterator[LineStyle]:
    """Yield distinct styles without end.

    The numbers of colours and of markers share no factor, so every pair of them comes once.
    """
    markers = [(shape, fill) for fill in ("full", "none", "left") for shape in _SHAPES]
    endless = chain(markers * len(_COLOURS), _numerals())
    for (marker, fill), colour, dashes in zip(endless, cycle(_COLOURS), cycle(_DASHES)):
        yield LineStyle(colour, marker, fill, dashes)


def _chance_styles() -> Iterator[LineStyle]:
    """Yield distinct grey, dotted styles without end."""
    for marker, fill in chain(((shape, "full") for shape in "x+1234"), _numerals()):
        yield LineStyle(GREY, marker, fill, (0, (1, 1.5)))


def line_styles_of(request: Request) -> LineStyles:
    """Return each method's style. It follows the roster, so it does not depend on what is shown."""
    rows = [row for scoreboard in request.scoreboards for row in scoreboard.rows]
    keys = dict.fromkeys([*request.roster, *sorted(row.method.key for row in rows)])
    chance = {row.method.key for row in rows if row.is_chance}
    chance |= {(name, True) for name in request.chance}
    of_methods, of_chance = _method_styles(), _chance_styles()
    return {key: next(of_chance if key in chance else of_methods) for key in keys}

"""One colour and marker for each method, the same in every chart and never another's."""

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
ON_DARK = _COLOURS | {INK: "#e4e9ef", GRID: "#333d49", GREY: "#a8a8a8"}
"""Each colour of a chart, and what it becomes on a dark page."""

_SHAPES = "osD^vP<X>*"
_SCALES = {"*": 1.5, "D": 0.9, "P": 1.15, "X": 1.15}
"""So that all look equally large."""
_DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (2, 1.2))]


@dataclass(frozen=True)
class LineStyle:
    """Markers and dashes tell methods apart in greyscale."""

    colour: str
    marker: str
    fill: str
    dashes: Any

    def keywords(self, size: float) -> dict[str, Any]:
        marker = {"marker": self.marker, "ms": size * _SCALES.get(self.marker, 1), "mew": 0.8}
        return {"color": self.colour, "fillstyle": self.fill, **marker}


LineStyles = dict[MethodKey, LineStyle]


def _numerals() -> Iterator[tuple[str, str]]:
    return ((f"${number}$", "full") for number in count(1))


def _method_styles() -> Iterator[LineStyle]:
    """The numbers of colours and of markers share no factor, so every pair comes once."""
    markers = [(shape, fill) for fill in ("full", "none", "left") for shape in _SHAPES]
    endless = chain(markers * len(_COLOURS), _numerals())
    for (marker, fill), colour, dashes in zip(endless, cycle(_COLOURS), cycle(_DASHES)):
        yield LineStyle(colour, marker, fill, dashes)


def _chance_styles() -> Iterator[LineStyle]:
    for marker, fill in chain(((shape, "full") for shape in "x+1234"), _numerals()):
        yield LineStyle(GREY, marker, fill, (0, (1, 1.5)))


def line_styles_of(request: Request) -> LineStyles:
    rows = [row for scoreboard in request.scoreboards for row in scoreboard.rows]
    keys = dict.fromkeys([*request.roster, *sorted(row.method.key for row in rows)])
    chance = {row.method.key for row in rows if row.is_chance}
    chance |= {(name, True) for name in request.chance}
    line_styles = dict(
        zip([key for key in keys if key not in chance], _method_styles(), strict=False)
    )
    return line_styles | dict(
        zip([key for key in keys if key in chance], _chance_styles(), strict=False)
    )

"""One colour and marker for each method, the same in every chart and never another's."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle, islice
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

_SHAPES = "osD^vP<X>*phd"
_DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (2, 1.2))]


@dataclass(frozen=True)
class Look:
    """Markers and dashes tell methods apart in greyscale."""

    colour: str
    marker: str
    is_filled: bool
    dashes: Any

    @property
    def keywords(self) -> dict[str, Any]:
        fill = self.colour if self.is_filled else "none"
        return {"color": self.colour, "marker": self.marker, "mfc": fill, "mew": 0.8}


Looks = dict[MethodKey, Look]


def _method_looks() -> Iterator[Look]:
    """The numbers of colours and of markers share no factor, so every pair comes once."""
    markers = [(shape, is_filled) for is_filled in (True, False) for shape in _SHAPES]
    numerals = ((f"${number}$", True) for number in count(1))
    for source in (islice(cycle(markers), len(markers) * len(_COLOURS)), numerals):
        for (marker, is_filled), colour, dashes in zip(source, cycle(_COLOURS), cycle(_DASHES)):
            yield Look(colour, marker, is_filled, dashes)


def looks_of(request: Request) -> Looks:
    rows = [row for scoreboard in request.scoreboards for row in scoreboard.rows]
    keys = dict.fromkeys([*request.roster, *sorted(row.method.key for row in rows)])
    looks = dict(zip(keys, _method_looks(), strict=False))
    # Chance is grey, under its own marker.
    for key in {row.method.key for row in rows if row.is_chance}:
        looks[key] = Look(GREY, looks[key].marker, looks[key].is_filled, (0, (1, 1.5)))
    return looks

"""The user's choices of how results are shown, which change no score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...errors import InputError, unknown
from ..ranking.board import Row

COMBINED = ("metrics", "suites")
WIDTHS = ("auto", "column", "page")
FONT_SIZES = (8, 9, 10)


@dataclass(frozen=True)
class Style:
    """The options of `report` that bear on the look. `docs/reports.md` describes each."""

    names: Mapping[str, str] = field(default_factory=dict)
    order: Sequence[str] = ()
    combine: Sequence[str] = ()
    overall: bool = False
    intervals: bool = True
    width: str = "auto"
    font_size: int = 8

    def __post_init__(self) -> None:
        if strays := set(self.combine) - set(COMBINED):
            raise unknown("thing to combine,", min(strays), COMBINED)
        if self.width not in WIDTHS:
            raise unknown("width", self.width, WIDTHS)
        if self.font_size not in FONT_SIZES:
            raise InputError(f"The font size is 8, 9 or 10 pt, not {self.font_size!r}.")
        for key, name in self.names.items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"The name given to '{key}' must be a text that is not empty.")

    def name(self, key: str) -> str:
        """Return the user's name for a method, suite, metric, condition or column."""
        return self.names.get(key, key)

    def ordered(self, rows: Sequence[Row]) -> list[Row]:
        """Return the rows with those of `order` first, and the others as they were."""
        places = {label: index for index, label in enumerate(dict.fromkeys(self.order))}

        def place(row: Row) -> int:
            return min(places.get(label, len(places)) for label in (row.method.label, *row.labels))

        return sorted(rows, key=place)


PLAIN = Style()

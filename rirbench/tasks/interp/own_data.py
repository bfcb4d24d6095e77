"""`run --task interp --data FILE`."""

from pathlib import Path
from typing import Any, Literal

from ...acoustics.quantities import SPEED_OF_SOUND
from ...scenes.geometry import geometry_of_file
from ..responses.own_data import masked_suite, read_data


def data_suite(
    path: Path,
    *,
    spacing: float | None = None,
    keep: str = "",
    speed_of_sound: float = SPEED_OF_SOUND,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: Literal["rows", "columns"] | None = None,
    source: int | None = None,
    channels: str = "",
) -> dict[str, Any]:
    array, reading = read_data(path, fs, variable, time_axis, source, channels)
    line_spacing = geometry_of_file(array, spacing).line_spacing(path)
    # The key is the spacing of the file's channels, which a choice of them need not have.
    case = {"spacing": spacing if channels else line_spacing, "speed_of_sound": speed_of_sound}

    def pattern(kept: int) -> dict[str, str]:
        """Spread out where few are kept, as a sparse array is; at random where few are dead."""
        return {"pattern": "blocks" if 2 * kept <= len(array.samples) else "random"}

    return masked_suite(array, keep, case | reading, pattern)

"""`run --task field --data FILE`."""

import os
from pathlib import Path
from typing import Any, Literal

from ...acoustics.quantities import SPEED_OF_SOUND
from ...scenes.geometry import geometry_of_file
from ..responses.own_data import masked_suite, read_data


def data_suite(
    path: Path,
    *,
    positions: Path | None = None,
    keep: str = "",
    speed_of_sound: float = SPEED_OF_SOUND,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: Literal["rows", "columns"] | None = None,
    source: int | None = None,
    channels: str = "",
) -> dict[str, Any]:
    array, reading = read_data(path, fs, variable, time_axis, source, channels)
    geometry_of_file(array, positions=positions)  # Wrong ones are refused before any work.
    case = {
        "positions": positions and os.path.relpath(Path(positions).resolve(), path.parent),
        "speed_of_sound": speed_of_sound,
    }
    return masked_suite(array, keep, case | reading)

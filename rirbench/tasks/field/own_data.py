"""`run --task field --data FILE`."""

from pathlib import Path
from typing import Any, Literal

from ...formats.arrays import read_array
from ..responses.own_data import masked_suite
from .settings import positions_of


def data_suite(
    path: Path,
    *,
    positions: Path | None = None,
    keep: str = "",
    speed_of_sound: float = 343.0,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: Literal["rows", "columns"] | None = None,
) -> dict[str, Any]:
    array = read_array(path, fs=fs, variable=variable, time_axis=time_axis)
    positions_of(array, positions)  # Wrong ones are refused before any work.
    case = {
        "positions": positions and str(Path(positions).resolve()),
        "speed_of_sound": speed_of_sound,
        "variable": variable,
        "time_axis": time_axis,
    }
    return masked_suite(array, keep, case)

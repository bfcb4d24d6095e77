"""The suite for `run --task ssl --data TABLE.csv`, whose rows are a user's recordings."""

from pathlib import Path
from typing import Any

from ...acoustics.quantities import SPEED_OF_SOUND
from ...errors import InputError
from ...formats.suite_tables import level_columns, read_headings
from .problem import TOLERANCE
from .settings import SslSettings

DATA_OPTIONS = {
    "spacing": "The distance between neighbouring microphones, in m.",
    "heights": "Each microphone's distance from the surface in m, as in 0.12,0.15.",
    "tolerance": "The typical error of the spacing and the heights, in m.",
    "speed_of_sound": "The speed of sound, in m/s.",
}


def data_suite(
    path: Path,
    *,
    spacing: float | None = None,
    heights: str | None = None,
    tolerance: float = TOLERANCE,
    speed_of_sound: float = SPEED_OF_SOUND,
) -> dict[str, Any]:
    """Return the keys of the suite that has a case for each row of the table."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(
            "For ssl, --data takes a CSV table with the columns file, azimuth and elevation. "
            "For one recording whose direction is unknown, use `rirbench locate`."
        )
    columns = level_columns("recording", list(SslSettings.model_fields))
    if "file" not in read_headings(path, columns):
        raise InputError(f"'{path}' needs a column 'file', which names each row's recording.")
    case = {
        "spacing": spacing,
        "heights": heights and heights.split(","),
        "tolerance": tolerance,
        "speed_of_sound": speed_of_sound,
    }
    return {
        "folder": path.parent,
        "case": {key: value for key, value in case.items() if value is not None},
        "conditions": {"recording": {"table": path.name}},
    }

"""`run --task interp --data FILE`: hide some of a user's channels, five ways."""

from pathlib import Path
from typing import Any

from ...acoustics.quantities import check_rate, check_spacing
from ...errors import InputError
from ...formats.arrays import read_array

MASKS = 5


def data_suite(
    path: Path,
    *,
    spacing: float | None = None,
    keep: str = "",
    speed_of_sound: float = 343.0,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: str | None = None,
) -> dict[str, Any]:
    if spacing is not None:
        check_spacing(spacing)
    array = read_array(path, fs=fs, variable=variable, time_axis=time_axis)
    channels, samples = array.samples.shape
    counts = [count.strip() for count in keep.split(",")] if keep else [str(channels // 2)]
    if not all(count.isdecimal() and 0 < int(count) < channels for count in counts):
        raise InputError(
            f"'{path}' has {channels} channels, so --keep cannot be {','.join(counts)}."
        )
    case = {"file": str(path), "fs": check_rate(array.rate), "spacing": array.spacing_or(spacing)}
    case |= {"speed_of_sound": speed_of_sound, "variable": variable, "time_axis": time_axis}
    # Spread out where few are kept, as a sparse array would be; at random where few are dead.
    levels = {
        n: {"kept": int(n), "pattern": "blocks" if 2 * int(n) <= channels else "random"}
        for n in counts
    }
    return {
        "description": f"{channels} channels of {samples} samples at {array.rate:g} Hz.",
        "columns": ["kept"] if len(levels) > 1 else [],
        "unit": ["mask"],
        "case": case,
        "conditions": {"kept": levels, "mask": {"count": MASKS}},
    }

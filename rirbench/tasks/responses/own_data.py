"""`run --data FILE`: hide some of a user's channels, five ways."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...acoustics.quantities import check_rate
from ...errors import InputError
from ...formats.choice import channel_numbers
from ...formats.stored_array import StoredArray, check_size

MASKS = 5

OPTIONS = {
    "keep": "How many channels to keep, as in 8,12. By default half.",
    "speed_of_sound": "In m/s.",
    "fs": "The sampling rate in Hz, for a file that states none.",
    "variable": "The matrix in a MAT or NPZ file.",
    "time_axis": "Whether time runs along a matrix's rows or columns.",
    "source": "Which source of a SOFA file or a folder, counted from 1.",
    "channels": "Only these channels, counted from 1, as in 1-6,9.",
}


def read_data(
    path: Path,
    fs: float | None,
    variable: str | None,
    time_axis: str | None,
    source: int | None,
    channels: str,
) -> tuple[StoredArray, dict[str, Any]]:
    """The array, and the keys of a suite that read it the same way."""
    from ...formats.arrays import read_array

    numbers = channel_numbers("--channels", channels) if channels else None
    keys: dict[str, Any] = {"variable": variable, "time_axis": time_axis, "channels": numbers}
    array = read_array(path, fs=fs, source=source, first=1, **keys)
    check_size(path, array.samples.size, len(array.samples))
    return array, keys | {"source_number": source}


def masked_suite(
    array: StoredArray,
    keep: str,
    case: dict[str, Any],
    more: Callable[[int], dict[str, Any]] = lambda kept: {},
) -> dict[str, Any]:
    """The keys of the suite. `more` gives further settings for each number kept."""
    channels, samples = array.samples.shape
    counts = [count.strip() for count in keep.split(",")] if keep else [str(channels // 2)]
    if not all(count.isdecimal() and 0 < int(count) < channels for count in counts):
        raise InputError(
            f"'{array.path}' has {channels} channels, so --keep cannot be {','.join(counts)}."
        )
    values = {count: {"kept": int(count), **more(int(count))} for count in counts}
    return {
        "description": f"{channels} channels of {samples} samples at {array.rate:g} Hz.",
        "columns": ["kept"] if len(values) > 1 else [],
        "unit": ["mask"],
        "meanings": {
            "kept": "How many channels the method is given.",
            "mask": "A random choice of the channels that are kept.",
        },
        "folder": array.path.parent,
        "case": {"file": array.path.name, "fs": check_rate(array.rate), **case},
        "conditions": {"kept": values, "mask": {"count": MASKS}},
    }

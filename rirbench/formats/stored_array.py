"""What every format's reader gives, and the size limit that they share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

MOST_CHANNELS = 1024
"""Of an array that is inspected, repaired or measured for a suite. A file may hold more."""
MOST_VALUES = 100_000_000


@dataclass(frozen=True)
class StoredArray:
    """`samples` is (channel, time) in float64, with full scale at 1 if the file held integers.

    `fs` (Hz), `spacing` (m) and `positions` ((channel, 3), in m) are None where the file
    does not state them. `variable`, `time_axis` and `full_scale` say where and how a matrix held
    the samples.

    `chosen` has the indices of these channels among the `file_channels`, and `source` is an index
    among the `file_sources`. `names` are the stems of a folder's files, one for each channel.
    """

    path: Path
    samples: np.ndarray
    fs: float | None = None
    spacing: float | None = None
    positions: np.ndarray | None = None
    variable: str | None = None
    time_axis: str = "rows"
    full_scale: float = 1.0
    chosen: list[int] | None = None
    file_channels: int | None = None
    source: int = 0
    file_sources: int = 1
    names: list[str] | None = None

    @property
    def numbers(self) -> list[int]:
        """Each channel's index in the file, from 0."""
        return list(range(len(self.samples))) if self.chosen is None else self.chosen

    @property
    def is_whole(self) -> bool:
        """Whether it is all that the file holds, in the file's order."""
        every_channel = list(range(self.file_channels or len(self.samples)))
        return self.file_sources == 1 and self.numbers == every_channel

    @property
    def rate(self) -> float:
        if self.fs is None:
            raise InputError(f"'{self.path}' does not state a sampling rate. Give it with --fs.")
        return self.fs


def even_step(numbers: list[int]) -> int | None:
    """How many channels lie from each chosen one to the next, if that is always the same."""
    steps = set(np.diff(numbers).tolist()) or {1}
    return abs(steps.pop()) if len(steps) == 1 else None


def check_size(
    subject: Path | str, values: int, channels: int = 1, most: int = MOST_VALUES
) -> None:
    """For a file, this is called with the figures in its header, before the samples are read."""
    name = f"'{subject}'" if isinstance(subject, Path) else subject
    if channels > MOST_CHANNELS:
        raise InputError(f"{name} has {channels:,} channels; the limit is {MOST_CHANNELS:,}.")
    if values > most:
        raise InputError(f"{name} holds {values:,} samples in all; the limit is {most:,}.")

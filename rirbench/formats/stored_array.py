"""The array that every format's reader returns, and the size limits that the readers share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

MOST_CHANNELS = 1024
"""The most channels of an array that is inspected, repaired or used in a suite. A file may hold
more.
"""
MOST_VALUES = 100_000_000
"""The most samples that are read from a file, counted over all channels."""


@dataclass(frozen=True)
class StoredArray:
    """The samples that were read from a file, with what the file says about them.

    Attributes:
        path: The file or folder.
        samples: The samples as (channel, time) in float64. Integers have their full scale at 1.
        fs: The sampling rate in Hz, or None if the file states none.
        spacing: The distance between neighbouring channels in m, or None if the file states none.
        positions: The positions as (channel, 3) in m, or None if the file states none.
        variable: The name of the matrix that held the samples.
        time_axis: The axis of time in that matrix, "rows" or "columns".
        full_scale: The value in that matrix that became 1.
        chosen: The index of each channel in the file, or None if all are here in order.
        file_channels: The number of channels in the file.
        source: The index of this source in the file.
        file_sources: The number of sources in the file.
        names: The stem of each channel's file, for a folder of mono files.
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
        """The index of each channel in the file, from 0."""
        return list(range(len(self.samples))) if self.chosen is None else self.chosen

    @property
    def is_whole(self) -> bool:
        """Whether this is all that the file holds, in the file's order."""
        every_channel = list(range(self.file_channels or len(self.samples)))
        return self.file_sources == 1 and self.numbers == every_channel

    @property
    def rate(self) -> float:
        """The sampling rate in Hz. Asking for it is an error if the file states none."""
        if self.fs is None:
            raise InputError(f"'{self.path}' does not state a sampling rate. Give it with --fs.")
        return self.fs


def even_step(numbers: list[int]) -> int | None:
    """Return the size of the step between successive `numbers`, or None if the step varies."""
    steps = set(np.diff(numbers).tolist()) or {1}
    return abs(steps.pop()) if len(steps) == 1 else None


def check_size(
    subject: Path | str, values: int, channels: int = 1, most: int = MOST_VALUES
) -> None:
    """Refuse too many channels, or more than `most` samples in all.

    A reader calls this with the sizes in a file's header, before it reads the samples.
    """
    name = f"'{subject}'" if isinstance(subject, Path) else subject
    if channels > MOST_CHANNELS:
        raise InputError(f"{name} has {channels:,} channels; the limit is {MOST_CHANNELS:,}.")
    if values > most:
        raise InputError(f"{name} holds {values:,} samples in all; the limit is {most:,}.")

"""What every format's reader gives, and the size limit that they share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

MOST_CHANNELS = 1024
MOST_VALUES = 100_000_000


@dataclass(frozen=True)
class Loaded:
    """`samples` is (channel, time) in float64, with full scale at 1 if the file held integers.

    `fs` (Hz), `spacing` (m) and `positions` ((channel, 3), in m) are None where the file
    does not state them. `variable`, `time_axis` and `full_scale` say where and how a matrix held
    the samples.
    """

    path: Path
    samples: np.ndarray
    fs: float | None = None
    spacing: float | None = None
    positions: np.ndarray | None = None
    variable: str | None = None
    time_axis: str = "rows"
    full_scale: float = 1.0

    @property
    def rate(self) -> float:
        if self.fs is None:
            raise InputError(f"'{self.path}' does not state a sampling rate. Give it with --fs.")
        return self.fs


def check_size(
    subject: Path | str, values: int, channels: int = 1, most: int = MOST_VALUES
) -> None:
    """For a file, this is called with the figures in its header, before the samples are read."""
    name = f"'{subject}'" if isinstance(subject, Path) else subject
    if channels > MOST_CHANNELS:
        raise InputError(f"{name} has {channels:,} channels; the limit is {MOST_CHANNELS:,}.")
    if values > most:
        raise InputError(f"{name} holds {values:,} samples in all; the limit is {most:,}.")

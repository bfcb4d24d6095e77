"""What every format's reader gives, and the size limit that they share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

MOST_CHANNELS = 1024
MOST_VALUES = 100_000_000

_OFF_LINE = 0.05
"""How far a microphone may lie from its place on an even line, as a share of the spacing."""


@dataclass(frozen=True)
class Loaded:
    """`samples` is (channel, time) in float64, with full scale at 1 if the file held integers.

    `fs` (Hz), `stated_spacing` (m) and `positions` ((channel, 3), in m) are None where the file
    does not state them. `variable`, `time_axis` and `full_scale` say where and how a matrix held
    the samples.
    """

    path: Path
    samples: np.ndarray
    fs: float | None = None
    stated_spacing: float | None = None
    positions: np.ndarray | None = None
    variable: str | None = None
    time_axis: str = "rows"
    full_scale: float = 1.0

    @property
    def rate(self) -> float:
        if self.fs is None:
            raise InputError(f"'{self.path}' does not state a sampling rate. Give it with --fs.")
        return self.fs

    @property
    def spacing(self) -> float | None:
        """In m, if the file states it, or has its microphones in order on an even line."""
        if self.positions is None:
            return self.stated_spacing
        return None if _why_no_line(self.positions) else _step(self.positions)

    def spacing_or(self, given: float | None) -> float:
        """The file's spacing or the user's, which must agree."""
        if self.positions is not None and (cause := _why_no_line(self.positions)):
            raise InputError(
                f"The microphones of '{self.path}' are not evenly spaced on a line, in order: "
                f"{cause}."
            )
        own = self.spacing
        # A MAT or NPZ file has no units, so the same spacing in cm or mm is no contradiction.
        if own and given and not np.isclose(own / given, [1, 100, 1000], rtol=0.02).any():
            raise InputError(
                f"'{self.path}' has a spacing of {own:.4g} m, not {given:g}. Drop --spacing."
            )
        spacing = own if given is None else given
        if spacing is None:
            raise InputError(
                f"'{self.path}' does not state a spacing. Give it with --spacing, in m."
            )
        return spacing


def _step(points: np.ndarray) -> float:
    return round(float(np.linalg.norm(points[-1] - points[0])) / max(len(points) - 1, 1), 9)


def _why_no_line(points: np.ndarray) -> str | None:
    if not np.isfinite(points).all():
        return "a position is NaN or infinite"
    if not _step(points):
        return "the first and the last are at the same place"
    strays = np.linalg.norm(points - np.linspace(points[0], points[-1], len(points)), axis=1)
    if strays.max() > _OFF_LINE * _step(points):
        return f"number {strays.argmax() + 1} is {strays.max() * 1000:.1f} mm from its place"
    return None


def check_size(
    subject: Path | str, values: int, channels: int = 1, most: int = MOST_VALUES
) -> None:
    """For a file, this is called with the figures in its header, before the samples are read."""
    name = f"'{subject}'" if isinstance(subject, Path) else subject
    if channels > MOST_CHANNELS:
        raise InputError(f"{name} has {channels:,} channels; the limit is {MOST_CHANNELS:,}.")
    if values > most:
        raise InputError(f"{name} holds {values:,} samples in all; the limit is {most:,}.")

"""Where an array's microphones are, from a file or a suite all the way to the solver."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.positions import as_points, check_positions
from ..acoustics.quantities import check_spacing
from ..errors import InputError
from ..formats.stored_array import StoredArray, even_step

OFF_LINE_SHARE = 0.05
"""How far a microphone may lie from its place on an even line, as a share of the spacing."""

_ONE_GEOMETRY = "Give either the spacing of an even line or the positions, but not both."


@dataclass(frozen=True)
class Geometry:
    """`positions` is (channel, 3) in m. They are not `stated` if only a spacing was given."""

    positions: np.ndarray
    stated: bool = True

    @cached_property
    def strays(self) -> np.ndarray:
        """Each microphone's distance from its place on an even line from the first to the last."""
        points = self.positions
        return np.linalg.norm(points - np.linspace(points[0], points[-1], len(points)), axis=1)

    @cached_property
    def spacing(self) -> float | None:
        """In m, if the microphones lie in order on an even line."""
        length = float(np.linalg.norm(self.positions[-1] - self.positions[0]))
        step = round(length / max(len(self.positions) - 1, 1), 12)
        return step if self.strays.max() < OFF_LINE_SHARE * step else None

    def line_spacing(self, subject: object) -> float:
        """The spacing, for a use that needs one. `subject` names the array in the error."""
        if self.spacing is None:
            raise InputError(
                f"The microphones of '{subject}' are not evenly spaced on a line, in order: number "
                f"{self.strays.argmax() + 1} is {self.strays.max() * 1000:.1f} mm from its place."
            )
        return self.spacing


def geometry_of(
    channels: int | None, spacing: float | None, positions: ArrayLike | Path | None
) -> Geometry:
    """From the spacing of a line along x, or from positions, which may be in a file."""
    if (spacing is None) == (positions is None):
        raise InputError(_ONE_GEOMETRY)
    if spacing is not None:
        places = np.arange(channels or 0) * check_spacing(spacing)
        return Geometry(np.outer(places, [1, 0, 0]), stated=False)
    assert positions is not None
    points, what = _as_given(positions)
    return Geometry(check_positions(points, channels, what))


def _as_given(
    positions: ArrayLike | Path, channels: list[int] | None = None
) -> tuple[ArrayLike, str]:
    """The points, and what a message calls them."""
    if not isinstance(positions, Path):
        return positions, "The positions"
    from ..formats.positions import read_positions

    return read_positions(positions, channels), f"The positions in '{positions}'"


def geometry_of_file(
    array: StoredArray, spacing: float | None = None, positions: ArrayLike | Path | None = None
) -> Geometry:
    """What the user gave for a file, or else what it states. Two spacings must agree.

    After a choice of channels, `spacing` is still that of neighbours in the file. `positions` has a
    row for each channel of the file, or else for each chosen one.
    """
    channels = len(array.samples)
    if positions is not None:
        if spacing is not None:
            raise InputError(_ONE_GEOMETRY)
        is_part = channels < (array.file_channels or channels)
        points, what = _as_given(positions, [n + 1 for n in array.numbers] if is_part else None)
        if not array.is_whole and len(rows := as_points(points, what)) == array.file_channels:
            points = rows[array.numbers]
        return Geometry(check_positions(points, channels, what))
    if spacing is None and array.positions is not None:
        what = f"The positions in '{array.path}'"
        return Geometry(check_positions(array.positions, channels, what))
    own, step = _stated_spacing(array), even_step(array.numbers)
    if spacing is None:
        if own is None:
            raise InputError(
                f"'{array.path}' does not say where its microphones are. Give --spacing for an "
                "even line, in m, or --positions, a table of x, y and z. A suite has keys of those "
                "names."
            )
        spacing = own
    # A MAT or NPZ file has no units, so the same spacing in cm or mm is no contradiction.
    elif own and not np.isclose(own / check_spacing(spacing), [1, 100, 1000], rtol=0.02).any():
        raise InputError(
            f"'{array.path}' has a spacing of {own:.4g} m, not {spacing:g}. Drop --spacing."
        )
    if step is None and own and array.positions is not None:
        return geometry_of(channels, None, array.positions / 10 ** round(np.log10(own / spacing)))
    places = np.array(array.numbers) * check_spacing(spacing)
    return Geometry(np.outer(places, [1, 0, 0]), stated=step is None)


def _stated_spacing(array: StoredArray) -> float | None:
    """Between neighbours in the file, in its own unit. Stated positions must be an even line."""
    step = even_step(array.numbers)
    if array.positions is None:
        return array.spacing / step if array.spacing and step else None
    if len(array.positions) == 1:
        return None
    if step:
        return Geometry(array.positions).line_spacing(array.path) / step
    steps = np.diff(array.positions, axis=0) / np.diff(array.numbers)[:, None]
    spacing = float(np.linalg.norm(steps.mean(axis=0)))
    if np.ptp(steps, axis=0).max() > 2 * OFF_LINE_SHARE * spacing:
        raise InputError(f"The microphones of '{array.path}' are no even line. Drop --spacing.")
    return spacing

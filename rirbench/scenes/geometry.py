"""Where an array's microphones are, from a file or a suite all the way to the solver."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.positions import check_positions
from ..acoustics.quantities import check_spacing
from ..errors import InputError
from ..formats.loaded import Loaded

OFF_LINE_SHARE = 0.05
"""How far a microphone may lie from its place on an even line, as a share of the spacing."""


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
        raise InputError("Give either the spacing of an even line or the positions, but not both.")
    if spacing is not None:
        places = np.arange(channels or 0) * check_spacing(spacing)
        return Geometry(np.outer(places, [1, 0, 0]), stated=False)
    if isinstance(positions, Path):
        from ..formats.positions import read_positions

        what = f"The positions in '{positions}'"
        return Geometry(check_positions(read_positions(positions), channels, what))
    assert positions is not None
    return Geometry(check_positions(positions, channels))


def geometry_of_file(
    array: Loaded, spacing: float | None = None, positions: ArrayLike | Path | None = None
) -> Geometry:
    """What the user gave for a file, or else what it states. Two spacings must agree."""
    channels, own = len(array.samples), array.spacing
    if positions is not None:
        return geometry_of(channels, spacing, positions)
    if array.positions is not None:
        if spacing is None:
            what = f"The positions in '{array.path}'"
            return Geometry(check_positions(array.positions, channels, what))
        own = Geometry(array.positions).line_spacing(array.path)
    if spacing is None and own is None:
        raise InputError(
            f"'{array.path}' does not say where its microphones are. Give --spacing for an even "
            "line, in m, or --positions, a table of x, y and z. A suite has keys of those names."
        )
    # A MAT or NPZ file has no units, so the same spacing in cm or mm is no contradiction.
    if own and spacing and not np.isclose(own / spacing, [1, 100, 1000], rtol=0.02).any():
        raise InputError(
            f"'{array.path}' has a spacing of {own:.4g} m, not {spacing:g}. Drop --spacing."
        )
    return geometry_of(channels, own if spacing is None else spacing, None)

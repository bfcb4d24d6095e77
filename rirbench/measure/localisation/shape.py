"""What the direct sound tells an array of a given shape, and what it leaves open.

A line hears all directions on a cone around it alike, and a plane cannot tell a direction from its
mirror image. Only a solid array tells every direction from every other.
"""

from dataclasses import dataclass

import numpy as np

from ...scenes.bearings import direction
from ...tasks.ssl.problem import SslEstimate
from .array import NO_EXTENT_BELOW_M, RIGHT_WITHIN_DEGREES

STEP_DEGREES = 2.0
AZIMUTHS, ELEVATIONS = np.arange(1, 360, STEP_DEGREES), np.arange(-89, 90, STEP_DEGREES)
SPHERE = direction(AZIMUTHS, ELEVATIONS[:, None]).astype(np.float32)
"""The unit vectors (elevation, azimuth, 3) of the directions that are tried."""

THIN_BELOW_SHARE, THICK_FROM_M = 0.1, 0.01
"""An array has no extent along an axis on which it has under a tenth of its length, up to 1 cm."""

LEVEL_WITHIN_DEGREES = 5.0
"""A plane or a line counts as level, or as upright, if it leans by no more than this."""

CANDIDATE_COLUMNS = ["azimuth_1", "elevation_1", "azimuth_2", "elevation_2"]
"""A track gives these for a plane that leaves the azimuth open."""

UNSAID_SHARE = 0.05
"""The range of elevations that a level plane names leaves out this probability at each end."""


@dataclass(frozen=True, kw_only=True)
class DirectEstimate(SslEstimate):
    """A direction from the direct sound alone, in which an angle that is open is None.

    The elevation and the map run from −90° to 90°, and `aoa` is the angle to a line's axis.

    Attributes:
        candidates: The azimuth and the elevation, in degrees, of each of the two directions that a
            tilted or upright plane cannot tell apart. It is empty for any other shape.
    """

    candidates: tuple[tuple[float, float], ...] = ()


def _angles(vector: np.ndarray) -> tuple[float, float]:
    x, y, z = vector.tolist()
    return float(np.degrees(np.arctan2(y, x)) % 360), float(
        np.degrees(np.arctan2(z, np.hypot(x, y)))
    )


def _within(gaps: np.ndarray) -> np.ndarray:
    """Return the share of each cell of the grid that counts as right, from its gap in degrees."""
    return np.clip((RIGHT_WITHIN_DEGREES - np.abs(gaps)) / STEP_DEGREES + 0.5, 0, 1)


def _near(azimuth: float, elevation: float | None) -> np.ndarray:
    """Return the share of each cell (elevation, azimuth) that is near both of the angles."""
    rows = np.ones(len(ELEVATIONS)) if elevation is None else _within(ELEVATIONS - elevation)
    return np.outer(rows, _within((AZIMUTHS - azimuth + 180) % 360 - 180))


def _peak(vectors: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Return the mean (3,) of the unit `vectors` around the one with the most probability."""
    best = vectors[np.unravel_index(mass.argmax(), mass.shape)]
    near = mass * (vectors @ best > np.cos(np.radians(2 * RIGHT_WITHIN_DEGREES)))
    return np.tensordot(near, vectors, 2)


class Shape:
    """The shape of microphones at `points` (microphone, 3), in m.

    `dimensions` is 1 for a line, 2 for a plane and 3 for a solid. `axis` (3,) runs along a line
    from its first microphone towards its last, and is the normal of a plane.
    """

    def __init__(self, points: np.ndarray) -> None:
        axes = np.linalg.svd(points - points.mean(axis=0))[2]
        extents = np.ptp(points @ axes.T, axis=0)
        thin = np.clip(THIN_BELOW_SHARE * extents[0], NO_EXTENT_BELOW_M, THICK_FROM_M)
        self.dimensions = 1 + int(np.sum(extents[1:] >= thin))
        axis = axes[0 if self.dimensions == 1 else 2]
        # The sign must not depend on rounding: a track lists a plane's two sides in one order.
        forward = points[-1] - points[0] if self.dimensions == 1 else [0.01, 0.1, 1]
        self.axis = axis * np.copysign(1, axis @ forward)
        rise = abs(_angles(axis)[1])
        self._axis_is_upright = self.dimensions < 3 and rise >= 90 - LEVEL_WITHIN_DEGREES
        self._axis_is_level = rise <= LEVEL_WITHIN_DEGREES

    @property
    def has_two_answers(self) -> bool:
        """Whether the microphones lie in a plane that leaves the azimuth open."""
        return self.dimensions == 2 and not self._axis_is_upright

    @property
    def leaves_open(self) -> str:
        """A sentence on what no sound could tell this shape, or nothing for a solid."""
        if self.dimensions == 3:
            return ""
        if self.dimensions == 1:
            return "They lie on one line, so all directions on a cone around it sound alike."
        if self.has_two_answers:
            return "They lie in one plane, so a direction and its mirror image sound alike."
        return "They lie in a level plane, so they cannot tell above from below."

    def answer(self, mass: np.ndarray) -> DirectEstimate:
        """Return what can be stated, from each direction's probability (elevation, azimuth).

        The confidence is the probability that all of it is within 10°. The note says what is open.
        """
        if self.dimensions == 1:
            return self._on_a_cone(mass)
        if self.dimensions == 2:
            return self._mirrored(mass)
        azimuth, elevation = _angles(_peak(SPHERE, mass))
        confidence = float(np.sum(mass * _near(azimuth, elevation)))
        return DirectEstimate(azimuth=azimuth, elevation=elevation, confidence=confidence)

    def _on_a_cone(self, mass: np.ndarray) -> DirectEstimate:
        aoas = np.degrees(np.arccos((SPHERE @ self.axis).clip(-1, 1)))
        aoa = float(np.average(aoas, weights=mass * _within(aoas - aoas.flat[mass.argmax()])))
        return DirectEstimate(
            aoa=aoa,
            elevation=float(np.sign(self.axis[2]) * (90 - aoa)) if self._axis_is_upright else None,
            confidence=float(np.sum(mass * _within(aoas - aoa))),
            note=f"{self.leaves_open} The AOA is from the line, on its last microphone's side.",
        )

    def _mirrored(self, mass: np.ndarray) -> DirectEstimate:
        heights = SPHERE @ self.axis
        best = _peak(SPHERE - 2 * heights.clip(max=0)[..., None] * self.axis, mass)
        aside = (best @ self.axis) * self.axis
        first, second = candidates = _angles(best), _angles(best - 2 * aside)
        if self.has_two_answers:
            either = " or ".join(f"{azimuth:.0f}° and {up:.0f}°" for azimuth, up in candidates)
            return DirectEstimate(
                elevation=(first[1] + second[1]) / 2 if self._axis_is_level else None,
                candidates=candidates,
                confidence=float(np.sum(mass * np.maximum(_near(*first), _near(*second)))),
                note=f"{self.leaves_open} The azimuth and the elevation are {either}.",
            )
        azimuth = _angles(best - aside)[0]
        near = mass * _near(azimuth, None)
        # Near its own plane an array hardly tells one elevation from the next, so name a range.
        steps = (np.abs(ELEVATIONS) // STEP_DEGREES).astype(int)
        below = np.cumsum(np.bincount(steps, near.sum(axis=1))) / near.sum()
        least, most = STEP_DEGREES * np.searchsorted(below, [UNSAID_SHARE, 1 - UNSAID_SHARE])
        most += STEP_DEGREES
        return DirectEstimate(
            azimuth=azimuth,
            confidence=float(near.sum()),
            note=f"{self.leaves_open} The source is roughly {least:.0f}° to {most:.0f}° from it.",
        )

"""The angles and delays of a source, as heard by a pair of microphones near a surface.

Lengths are in m, and the surface is z = 0. The origin lies on it under the pair's midpoint, and x
is the horizontal direction from microphone 1 to microphone 2. The TDOA is the arrival at microphone
2 minus the arrival at microphone 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

MIRROR = np.array([1.0, 1.0, -1.0])


def check_heights(heights: Sequence[float], spacing: float) -> tuple[float, float]:
    """Return the two heights in m, or refuse those that a pair of that spacing cannot have."""
    if np.shape(heights) != (2,):
        raise InputError("Give two heights, one for each microphone.")
    first, second = map(float, heights)
    if not (0 <= first <= 2 and 0 <= second <= 2):
        raise InputError(
            f"Heights of {first:g} and {second:g} are out of range: they are in metres, 0 to 2."
        )
    if abs(second - first) > spacing * (1 + 1e-9):
        raise InputError(
            f"Heights of {first:g} and {second:g} m differ by more than the spacing of "
            f"{spacing:g} m, which is impossible."
        )
    return first, second


def microphones_in_frame(spacing: float, heights: Sequence[float] | np.ndarray) -> np.ndarray:
    """Place a pair above the origin, with x running from microphone 1 to 2.

    Args:
        spacing: The distance between the two microphones, in m.
        heights: The height of each above the surface, in m.

    Returns:
        The positions (2, 3), in m.
    """
    across = np.sqrt(max(spacing**2 - (heights[1] - heights[0]) ** 2, 0))
    return np.array([[-across / 2, 0, heights[0]], [across / 2, 0, heights[1]]])


def direction(azimuth: ArrayLike, elevation: ArrayLike) -> np.ndarray:
    """Turn angles into unit vectors.

    Args:
        azimuth: The azimuth in degrees from +x towards +y, of any shape.
        elevation: The elevation in degrees above the horizontal plane.

    Returns:
        The unit vectors (..., 3).
    """
    around, up = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)


def delays(microphones: ArrayLike, sources: ArrayLike, speed_of_sound: float) -> np.ndarray:
    """Return the delays of sources, by equations 6 to 8 of Di Carlo et al. (2019).

    Args:
        microphones: The pair (2, 3), in m, in any frame whose surface is z = 0.
        sources: Their positions (..., 3), in m.
        speed_of_sound: The speed of sound, in m/s.

    Returns:
        The TDOA, iTDOA and TDOE in s, (3, ...).
    """
    pair, sources = np.asarray(microphones), np.asarray(sources)
    first, second, first_image, second_image = (
        np.linalg.norm(sources - point, axis=-1) for point in [*pair, *pair * MIRROR]
    )
    return (
        np.stack([second - first, second_image - first_image, first_image - first]) / speed_of_sound
    )


def aoa_of(tdoa: ArrayLike, spacing: float, speed_of_sound: float) -> np.ndarray:
    """Turn a time difference of arrival into the angle to the pair's axis.

    Args:
        tdoa: The arrival at microphone 2 minus that at 1, in s, of any shape.
        spacing: The distance between the two microphones, in m.
        speed_of_sound: The speed of sound, in m/s.

    Returns:
        The angle in degrees, with 0 on the side of microphone 2.
    """
    return np.degrees(np.arccos(np.clip(-speed_of_sound * np.asarray(tdoa) / spacing, -1, 1)))


@dataclass(frozen=True, kw_only=True)
class Bearing:
    """A source's angles in degrees and its delays in s. A vertical pair has no azimuth."""

    azimuth: float | None
    elevation: float
    aoa: float
    tdoa: float
    itdoa: float
    tdoe: float


def bearing_of(microphones: ArrayLike, source: ArrayLike, speed_of_sound: float) -> Bearing:
    """Return the true angles and delays of a source.

    Args:
        microphones: The pair (2, 3), in m, in any frame whose surface is z = 0.
        source: Its position (3,), in m.
        speed_of_sound: The speed of sound, in m/s.

    Returns:
        A `Bearing`.
    """
    microphones, source = np.asarray(microphones), np.asarray(source)
    axis = microphones[1] - microphones[0]
    x, y = source[:2] - microphones.mean(axis=0)[:2]
    along, aside = x * axis[0] + y * axis[1], abs(y * axis[0] - x * axis[1])
    tdoa, itdoa, tdoe = map(float, delays(microphones, source, speed_of_sound))
    return Bearing(
        azimuth=float(np.degrees(np.arctan2(aside, along))) if along or aside else None,
        elevation=float(np.degrees(np.arctan2(source[2], np.hypot(x, y)))),
        aoa=float(aoa_of(tdoa, float(np.linalg.norm(axis)), speed_of_sound)),
        tdoa=tdoa,
        itdoa=itdoa,
        tdoe=tdoe,
    )

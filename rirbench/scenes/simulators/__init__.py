"""Room simulators. This module has the limits and checks that those of a shoebox share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.positions import as_points
from ...errors import InputError
from ...formats.stored_array import check_size

MOST_SECONDS, MOST_SAMPLES, MOST_MICROPHONES = 10, 1_000_000, 10_000
"""The limits of a simulation: each response's length, and the size of the array."""

SIDES = (0.1, 1000.0)
"""The shortest and the longest side of a room, in m."""

_LEAST_DISTANCE = 0.01
"""The least distance between the source and a microphone, in m."""


def shortest_t60(size: Sequence[float], speed_of_sound: float) -> float:
    """Return Sabine's T60 in s for a room whose walls absorb everything."""
    return _absorption(size, 1.0, speed_of_sound)


def _absorption(size: Sequence[float], t60: float, speed_of_sound: float) -> float:
    x, y, z = size
    return 24 * np.log(10) * x * y * z / (speed_of_sound * 2 * (x * y + y * z + z * x) * t60)


def sabine_absorption(size: Sequence[float], t60: float, speed_of_sound: float) -> float:
    """Return the share of the energy that the walls must absorb for a T60 in s, by Sabine."""
    if not t60 > 0:
        raise InputError(f"t60 is in s, and must be above 0, not {t60}.")
    absorption = _absorption(size, t60, speed_of_sound)
    if absorption > 1:
        raise InputError(f"No walls give this room a T60 below {t60 * absorption:.3f} s.")
    return float(absorption)


def check_sides(size: ArrayLike, limits: tuple[float, float] = SIDES) -> np.ndarray:
    """Return a room's size as floats (3,), and refuse a side outside `limits`, in m."""
    sides = _as_point(size, "size")
    if not ((sides >= limits[0]) & (sides <= limits[1])).all():
        raise InputError(
            f"A room of {sides.tolist()} is out of range: it is in m, "
            f"{limits[0]:g} to {limits[1]:,g}."
        )
    return sides


def checked_room(
    size: ArrayLike, source: ArrayLike, microphones: ArrayLike, limits: tuple[float, float] = SIDES
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the size (3,), the source (3,) and the microphones (N, 3) as arrays of floats.

    Each may be any sequence, in m. The points must lie inside the room.
    """
    sides, place = check_sides(size, limits), _as_point(source, "source")
    points = as_points(microphones, "The microphones")
    check_inside(sides.tolist(), place, points)
    return sides, place, points


def _as_point(point: ArrayLike, name: str) -> np.ndarray:
    if np.shape(point) != (3,):
        raise InputError(f"{name} must be (3,): x, y and z in m. It is {np.shape(point)}.")
    return np.asarray(point, float)


def check_inside(size: Sequence[float], source: np.ndarray, microphones: np.ndarray) -> None:
    for name, points in [("source", source), ("array", microphones)]:
        if not ((points > 0) & (points < np.asarray(size))).all():
            raise InputError(f"The {name} is not inside the room of {list(size)} m.")
    if np.linalg.norm(microphones - source, axis=1).min() < _LEAST_DISTANCE:
        raise InputError("The source is within 1 cm of a microphone.")


def check_length(fs: float, samples: int, microphones: int) -> None:
    """Refuse a simulation that is too long, or has too many microphones."""
    most = min(int(MOST_SECONDS * fs), MOST_SAMPLES)
    if not 1 <= samples <= most:
        raise InputError(
            f"A simulated response has 1 to {most:,} samples at {fs:g} Hz, not {samples:,}: "
            f"the limits are {MOST_SECONDS} s and {MOST_SAMPLES:,} samples."
        )
    if microphones > MOST_MICROPHONES:
        raise InputError(
            f"The simulated array has {microphones:,} microphones; "
            f"the limit is {MOST_MICROPHONES:,}."
        )
    check_size("The simulated array", microphones * samples)

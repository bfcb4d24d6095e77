"""Common shapes of microphone arrays, as positions (N, 3) in m."""

import numpy as np
from numpy.typing import ArrayLike

ORIGIN = (0.0, 0.0, 0.0)


def uneven_line(
    gaps: ArrayLike, centre: ArrayLike = ORIGIN, along: ArrayLike = (1, 0, 0)
) -> np.ndarray:
    """Place microphones on a line, with any gaps between them.

    Args:
        gaps: The distances between neighbours (gap,), in m.
        centre: The position of its centre (3,), in m.
        along: The line's direction (3,), of any length.

    Returns:
        The positions (gap + 1, 3), in m.
    """
    places = np.r_[0.0, np.cumsum(gaps)]
    axis = np.divide(along, np.linalg.norm(np.asarray(along)))
    return np.add(centre, np.outer(places - places[-1] / 2, axis))


def line(
    count: int, spacing: float, centre: ArrayLike = ORIGIN, along: ArrayLike = (1, 0, 0)
) -> np.ndarray:
    """Place microphones evenly on a line.

    Args:
        count: The number of microphones.
        spacing: The distance between neighbours, in m.
        centre: The position of its centre (3,), in m.
        along: The line's direction (3,), of any length.

    Returns:
        The positions (count, 3), in m.
    """
    return uneven_line(np.full(count - 1, spacing), centre, along)


def arc(
    count: int, radius: float, centre: ArrayLike = ORIGIN, start: float = 0, stop: float = 180
) -> np.ndarray:
    """Place microphones evenly on a horizontal arc, with one at each end.

    Args:
        count: The number of microphones.
        radius: The radius, in m.
        centre: The position of its centre (3,), in m.
        start: The first angle, in degrees from +x towards +y.
        stop: The last angle, in degrees.

    Returns:
        The positions (count, 3), in m.
    """
    angles = np.radians(np.linspace(start, stop, count))
    return np.add(centre, radius * np.c_[np.cos(angles), np.sin(angles), np.zeros(count)])


def circle(count: int, radius: float, centre: ArrayLike = ORIGIN) -> np.ndarray:
    """Place microphones evenly on a horizontal circle, starting on +x.

    Args:
        count: The number of microphones.
        radius: The radius, in m.
        centre: The position of its centre (3,), in m.

    Returns:
        The positions (count, 3), in m.
    """
    return arc(count, radius, centre, stop=360 * (count - 1) / count)


def grid(counts: tuple[int, ...], spacing: float, centre: ArrayLike = ORIGIN) -> np.ndarray:
    """Place microphones on a horizontal grid, or on one that fills a box. x varies fastest.

    Args:
        counts: The numbers of microphones along x and y, and for a box also along z.
        spacing: The distance between neighbours, in m.
        centre: The position of its centre (3,), in m.

    Returns:
        The positions (N, 3), in m.
    """
    axes = [(np.arange(count) - (count - 1) / 2) * spacing for count in (*counts, 1)[:3]]
    z, y, x = np.meshgrid(*axes[::-1], indexing="ij")
    return np.add(centre, np.c_[x.ravel(), y.ravel(), z.ravel()])


def sphere(count: int, radius: float, centre: ArrayLike = ORIGIN) -> np.ndarray:
    """Place microphones almost evenly on an open sphere, along a Fibonacci spiral.

    Args:
        count: The number of microphones.
        radius: The radius, in m.
        centre: The position of its centre (3,), in m.

    Returns:
        The positions (count, 3), in m.
    """
    height = 1 - (2 * np.arange(count) + 1) / count
    angles, ring = np.pi * (3 - np.sqrt(5)) * np.arange(count), np.sqrt(1 - height**2)
    return np.add(centre, radius * np.c_[ring * np.cos(angles), ring * np.sin(angles), height])


def ball(count: int, radius: float, centre: ArrayLike = ORIGIN) -> np.ndarray:
    """Fill a sphere's volume almost evenly with microphones. The last lies on its surface.

    Args:
        count: The number of microphones.
        radius: The radius, in m.
        centre: The position of its centre (3,), in m.

    Returns:
        The positions (count, 3), in m.
    """
    steps = np.arange(1, count + 1)
    # Multiples of these two irrationals never bunch: they are powers of the plastic number.
    height, turn = 2 * (steps * 0.7548776662466927 % 1) - 1, steps * 0.5698402909980532
    across = np.sqrt(1 - height**2) * np.exp(2j * np.pi * turn)
    radii = radius * np.cbrt(steps / count)
    return np.add(centre, radii[:, None] * np.c_[across.real, across.imag, height])


def array_positions(centre: ArrayLike, count: int, spacing: float) -> np.ndarray:
    """Place microphones evenly on a line along x, as the suite `sim-doa` does.

    Args:
        centre: The position of its centre (3,), in m.
        count: The number of microphones.
        spacing: The distance between neighbours, in m.

    Returns:
        The positions (count, 3), in m.
    """
    return np.asarray(centre) + np.outer((np.arange(count) - (count - 1) / 2) * spacing, [1, 0, 0])

"""The points at which a method is asked for the pressure: cubes about each listener.

The cubes lie on lattices, so that the places along a walk share most of their points.
"""

from dataclasses import dataclass

import numpy as np

CUBE = np.indices((4, 4, 4)).reshape(3, -1).T - 1.5
"""(point, 3) in steps of a lattice. Four points along an axis are the fewest that tell order 3."""

TOP_HZ, PHASE_PER_STEP = 20_000.0, 2.2
"""The finest step is this many radians, at that frequency or else the Nyquist frequency."""

COARSEST_STEP_M, LARGEST_RATIO = 0.06, 4.0
"""Long waves hardly change across a small cube, so they need larger ones."""


def lattice_steps(fs: float, speed_of_sound: float) -> np.ndarray:
    """In m, the finest first."""
    finest = PHASE_PER_STEP * speed_of_sound / (2 * np.pi * min(fs / 2, TOP_HZ))
    coarser = max(int(np.ceil(np.log(COARSEST_STEP_M / finest) / np.log(LARGEST_RATIO))), 0)
    return np.geomspace(min(finest, COARSEST_STEP_M), COARSEST_STEP_M, 1 + coarser)


@dataclass(frozen=True)
class Stretch:
    """Some listeners in a row. `cubes` (listener, step, 64) index their `points` (point, 3)."""

    rows: range
    points: np.ndarray
    cubes: np.ndarray


def stretches_of(listeners: np.ndarray, steps: np.ndarray, most_points: int) -> list[Stretch]:
    """As few as have at most so many points each, the listeners' own included."""
    stretches: list[Stretch] = []
    first = 0
    while first < len(listeners):
        stop, stretch = first + 1, _stretch(listeners, range(first, first + 1), steps)
        while stop < len(listeners):
            longer = _stretch(listeners, range(first, stop + 1), steps)
            if len(longer.points) + len(longer.rows) > most_points:
                break
            stop, stretch = stop + 1, longer
        stretches.append(stretch)
        first = stop
    return stretches


def _stretch(listeners: np.ndarray, rows: range, steps: np.ndarray) -> Stretch:
    """The first listener is at the centre of its cubes, and the others within half a step."""
    origin, steps = listeners[rows.start], steps[:, None, None]
    centres = np.round((listeners[rows, None, None] - origin) / steps)
    offsets = (centres + CUBE) * steps
    distinct, cubes = np.unique(offsets.reshape(-1, 3), axis=0, return_inverse=True)
    return Stretch(rows, origin + distinct, cubes.reshape(offsets.shape[:-1]))

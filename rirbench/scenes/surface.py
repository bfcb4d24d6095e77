"""Random shoebox rooms with a pair of microphones near the floor."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics import quantities
from ..errors import InputError
from .points import keep_as_arrays

FS = 16_000
SPEED_OF_SOUND = quantities.SPEED_OF_SOUND

Range = tuple[float, float]

HARD_WALL_ABSORPTION = (0.0, 0.1)
"""The range of the share of the energy that a hard wall absorbs."""

_ATTEMPTS = 10_000


@dataclass(frozen=True, kw_only=True)
class Ranges:
    """The ranges that scenes are drawn from. The defaults are those of the suite `surface`.

    Attributes:
        spacing: The distance between the two microphones, in m.
        heights: The (lowest, highest) height of a microphone, in m.
        surface_absorption: The (lowest, highest) share of the energy that the surface absorbs.
        wall_absorption: The same range for each other wall.
        scattering: The share of each reflection's energy that is scattered.
        nearest: The source's least distance from the pair, in m.
    """

    spacing: float = 0.10
    heights: Range = (0.02, 0.30)
    surface_absorption: Range = (0.0, 0.5)
    wall_absorption: Range = (0.5, 1.0)
    scattering: float = 0.5
    nearest: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Scene:
    """A shoebox room with a pair of microphones near its floor, and a source.

    `size` and `source` are (3,) and `microphones` is (2, 3), in m from a corner. `absorption` has a
    value for each of the six walls, and the surface comes last.
    """

    size: np.ndarray
    microphones: np.ndarray
    source: np.ndarray
    absorption: np.ndarray
    scattering: float

    def __post_init__(self) -> None:
        keep_as_arrays(self, "size", "microphones", "source", "absorption")


def draw_scene(rng: np.random.Generator, ranges: Ranges, size: ArrayLike | None = None) -> Scene:
    """Draw a room with a pair near its floor, and a source.

    Args:
        rng: The NumPy generator to draw from.
        ranges: The ranges to draw from.
        size: The room's sides (3,), in m. By default they are drawn too.

    Returns:
        A `Scene`.
    """
    # Each part has its own stream, so that changing one range leaves the other parts as they were.
    room_rng, pair_rng, source_rng = rng.spawn(3)
    drawn_size = room_rng.uniform([3, 3, 2], [9, 9, 4])
    size = drawn_size if size is None else np.asarray(size, float)
    absorption = np.r_[
        room_rng.uniform(*ranges.wall_absorption, 5), room_rng.uniform(*ranges.surface_absorption)
    ]
    microphones = _draw_pair(pair_rng, size, ranges)
    return Scene(
        size=size,
        microphones=microphones,
        source=draw_source(source_rng, size, microphones, ranges.nearest),
        absorption=absorption,
        scattering=ranges.scattering,
    )


def _draw_pair(rng: np.random.Generator, size: np.ndarray, ranges: Ranges) -> np.ndarray:
    low = np.array([0.5, 0.5, ranges.heights[0]])
    high = np.array([size[0] - 0.5, size[1] - 0.5, ranges.heights[1]])
    # The direction is kept while a place is sought, or horizontal pairs would be favoured.
    for attempt in range(_ATTEMPTS):
        if attempt % 100 == 0:
            axis = rng.standard_normal(3)
        half = axis * ranges.spacing / 2 / np.linalg.norm(axis)
        pair = low + (high - low) * rng.random(3) + np.array([-half, half])
        if ((pair >= low) & (pair <= high)).all():
            return pair
    raise InputError("The pair does not fit into the room at those heights, 0.5 m from the walls.")


def beside_a_wall(rng: np.random.Generator, scene: Scene, gap: Range, axis: int = 0) -> Scene:
    """Move a scene's pair close to a wall, and make that wall hard.

    Args:
        rng: The NumPy generator to draw from.
        scene: The `Scene` to change.
        gap: The (least, most) distance of the nearer microphone from the wall, in m.
        axis: 0 for the wall at x = 0, and 1 for that at y = 0.

    Returns:
        The new `Scene`. A source that is now under 1 m away is drawn again.
    """
    microphones, absorption = scene.microphones.copy(), scene.absorption.copy()
    microphones[:, axis] += rng.uniform(*gap) - microphones[:, axis].min()
    absorption[2 * axis] = rng.uniform(*HARD_WALL_ABSORPTION)
    source = scene.source
    if np.linalg.norm(source - microphones.mean(axis=0)) < Ranges.nearest:
        source = draw_source(rng, scene.size, microphones)
    return replace(scene, microphones=microphones, absorption=absorption, source=source)


def draw_source(
    rng: np.random.Generator, size: ArrayLike, microphones: ArrayLike, nearest: float = 1.0
) -> np.ndarray:
    """Draw a source at least 0.3 m from every wall.

    Args:
        rng: The NumPy generator to draw from.
        size: The room's sides (3,), in m.
        microphones: Their positions (microphone, 3), in m, in the same frame.
        nearest: Its least distance from the microphones, in m.

    Returns:
        Its position (3,), in m.
    """
    size, microphones = np.asarray(size), np.atleast_2d(microphones)
    for _ in range(_ATTEMPTS):
        source = 0.3 + (size - 0.6) * rng.random(3)
        if np.linalg.norm(source - microphones.mean(axis=0)) >= nearest:
            return source
    raise InputError(f"The room is too small for a source {nearest:g} m from the microphones.")

"""The sound that comes from definite places: the loudspeaker, its images, and the furniture."""

from dataclasses import dataclass, replace

import numpy as np

from ..image_source import images_within
from .loudspeaker import Loudspeaker
from .walls import Walls
from .waves import Waves, weights_of

MOST_IMAGES = 500_000

_EXACT_ORDER = 2
"""Up to this many bounces, each microphone has its own angles. Later all have the centre's."""


def fading(paths: np.ndarray, mixed_after: float) -> np.ndarray:
    """The gain of an image after `paths` m. The diffuse field takes over what it loses."""
    return np.cos(np.pi / 2 * np.clip(3 * paths / mixed_after - 2, 0, 1))


@dataclass(frozen=True)
class Echoes:
    """Images at `places` in `cells` (3, image), whose filters follow the listener, and `others`."""

    loudspeaker: Loudspeaker
    walls: Walls
    places: np.ndarray
    cells: np.ndarray
    fades: np.ndarray
    others: Waves | None = None

    def at(self, listener: np.ndarray) -> Waves:
        paths = listener[:, None] - self.places
        leaving = np.where(self.cells % 2, -paths, paths)
        filters = self.walls.filters(self.cells, paths) + self.loudspeaker.filters(leaving)
        weights, zeros = weights_of(np.exp(filters)) * self.fades[:, None], 0 * self.fades
        images = Waves(self.places, zeros, weights, zeros)
        return images + self.others if self.others else images


def echoes_of(
    loudspeaker: Loudspeaker,
    walls: Walls,
    size: np.ndarray,
    furniture: Waves,
    longest: float,
    mixed_after: float,
) -> Echoes:
    """All that reach any point of the room within `longest` m."""
    centre, radius = size / 2, np.linalg.norm(size / 2)
    farthest = min(longest + radius, mixed_after)
    places, cells = images_within(
        farthest, centre, size.tolist(), loudspeaker.position, MOST_IMAGES
    )
    fades = fading(np.linalg.norm(places, axis=0), mixed_after)
    is_first = np.abs(cells).sum(axis=0) <= _EXACT_ORDER
    first, later = (
        Echoes(loudspeaker, walls, places[:, some] + centre[:, None], cells[:, some], fades[some])
        for some in (is_first, ~is_first)
    )
    return replace(first, others=later.at(centre) + loudspeaker.edges + furniture)

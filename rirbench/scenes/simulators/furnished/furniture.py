"""Point scatterers of the direct sound: the furniture, and the array's stand."""

import numpy as np

from .loudspeaker import Loudspeaker
from .waves import FREQUENCIES, Waves, weights_of

_PIECE_SIZE, _STAND_SIZE = 0.1, 0.015
"""In m: a scatterer returns this share of the pressure to a point 1 m away."""

_STAND_PARTS = 3


def draw_furniture(
    rng: np.random.Generator,
    size: np.ndarray,
    loudspeaker: Loudspeaker,
    facing: np.ndarray,
    count: int,
) -> Waves:
    """That many pieces up to 1 m above the floor and, with any, a stand just below `facing`."""
    below = rng.uniform([-0.1, -0.1, -0.4], [0.1, 0.1, -0.1], (_STAND_PARTS, 3))
    stand = np.clip(facing + below, 0, size)[: _STAND_PARTS if count else 0]
    stand_waves = _scatterers(rng, loudspeaker, stand, _STAND_SIZE)
    pieces = rng.random((count, 3)) * [size[0], size[1], 1]
    return stand_waves + _scatterers(rng, loudspeaker, pieces, _PIECE_SIZE)


def _scatterers(
    rng: np.random.Generator, loudspeaker: Loudspeaker, places: np.ndarray, typical_size: float
) -> Waves:
    paths = (places - loudspeaker.position).T
    distances = np.linalg.norm(paths, axis=0)
    sizes = typical_size * rng.uniform(0.5, 1.5, len(places))
    # Nothing comes nearer to one than a few times its own size.
    gains = rng.choice([-1, 1], len(places)) * sizes / np.maximum(distances, 5 * sizes)
    # Longer waves than these pass it by.
    s, lowest = 1j * FREQUENCIES, 60 / np.maximum(sizes, 0.04)[:, None]
    responses = gains[:, None] * np.exp(loudspeaker.filters(paths)) * s / (s + lowest)
    return Waves(places.T, distances, weights_of(responses), 3 * sizes)

"""The waves that a furnished room returns: image sources, furniture and diffuse sound.

Lengths are in m. `mixed_after` is the length of path after which only diffuse sound is left.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..image_source import images_within
from .loudspeaker import Loudspeaker
from .walls import Walls
from .waves import FREQUENCIES, Waves, weights_of

MOST_IMAGES = 500_000

_EXACT_ORDER = 2
"""Up to this many bounces, each microphone has its own angles. Later images use the centre's."""

_PIECE_SIZE, _STAND_SIZE = 0.1, 0.015
"""The typical sizes of a piece of furniture and of a part of the array's stand, in m.

A scatterer returns this share of the pressure to a point 1 m away.
"""

_STAND_PARTS = 3

_WAVES_PER_METRE = 140
"""The number of diffuse waves per m of path.

That is 48,000 a second, so each frame of a few ms has more than an array can resolve.
"""

_CLEARANCE = 0.1
"""The least distance of a diffuse wave's origin behind the walls, in m."""


def _fading(paths: np.ndarray, mixed_after: float) -> np.ndarray:
    """Return the gain of an image after `paths` m. The diffuse sound takes over what it loses."""
    return np.cos(np.pi / 2 * np.clip(3 * paths / mixed_after - 2, 0, 1))


@dataclass(frozen=True)
class Echoes:
    """Image sources, whose filters depend on the listener's position, and `others`, which do not.

    `places` and `cells` are (3, image), as `images_within` returns them, but from the room's
    corner. `fades` (image,) are the images' gains.
    """

    loudspeaker: Loudspeaker
    walls: Walls
    places: np.ndarray
    cells: np.ndarray
    fades: np.ndarray
    others: Waves | None = None

    def at(self, listener: np.ndarray) -> Waves:
        """Return the waves as a listener at that position (3,) hears them."""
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
    """Return the direct sound and the echoes that reach any listener within `longest` m."""
    centre, radius = size / 2, np.linalg.norm(size / 2)
    farthest = min(longest + radius, mixed_after)
    places, cells = images_within(
        farthest, centre, size.tolist(), loudspeaker.position, MOST_IMAGES
    )
    fades = _fading(np.linalg.norm(places, axis=0), mixed_after)
    is_first = np.abs(cells).sum(axis=0) <= _EXACT_ORDER
    first, later = (
        Echoes(loudspeaker, walls, places[:, some] + centre[:, None], cells[:, some], fades[some])
        for some in (is_first, ~is_first)
    )
    return replace(first, others=later.at(centre) + loudspeaker.edges + furniture)


def draw_furniture(
    rng: np.random.Generator,
    size: np.ndarray,
    loudspeaker: Loudspeaker,
    facing: np.ndarray,
    count: int,
) -> Waves:
    """Draw the waves that furniture scatters from the direct sound.

    There are `count` pieces, up to 1 m above the floor. A room with any also has the array's stand,
    just below `facing`.
    """
    below = rng.uniform([-0.1, -0.1, -0.4], [0.1, 0.1, -0.1], (_STAND_PARTS, 3))
    stand = np.clip(facing + below, 0, size)[: _STAND_PARTS if count else 0]
    stand_waves = _scatterers(rng, loudspeaker, stand, _STAND_SIZE)
    pieces = rng.random((count, 3)) * [size[0], size[1], 1]
    return stand_waves + _scatterers(rng, loudspeaker, pieces, _PIECE_SIZE)


def _scatterers(
    rng: np.random.Generator, loudspeaker: Loudspeaker, places: np.ndarray, typical_size: float
) -> Waves:
    """Draw the waves of point scatterers at `places` (scatterer, 3)."""
    paths = (places - loudspeaker.position).T
    distances = np.linalg.norm(paths, axis=0)
    sizes = typical_size * rng.uniform(0.5, 1.5, len(places))
    # The loudspeaker is taken to be no nearer to a scatterer than a few times its size.
    gains = rng.choice([-1, 1], len(places)) * sizes / np.maximum(distances, 5 * sizes)
    # A scatterer is a high-pass, since waves much longer than its size pass it by.
    s, lowest = 1j * FREQUENCIES, 60 / np.maximum(sizes, 0.04)[:, None]
    responses = gains[:, None] * np.exp(loudspeaker.filters(paths)) * s / (s + lowest)
    return Waves(places.T, distances, weights_of(responses), 3 * sizes)


def draw_scattered(
    rng: np.random.Generator, size: np.ndarray, source: np.ndarray, longest: float
) -> Waves:
    """Draw the diffuse sound, as spherical waves from random points beyond the walls.

    They are all that reach any point of the room within `longest` m, and have an energy of 1 per m
    of path. Each starts as the direct sound passes its origin, so none can overtake the direct
    sound anywhere. The later ones start further away, and so come from all directions alike.
    """
    count = int((longest + np.linalg.norm(size)) * _WAVES_PER_METRE)
    jitter, height, turn, sign = rng.random((count, 4)).T
    radii, up = (np.arange(count) + jitter) / _WAVES_PER_METRE / 2, 2 * height - 1
    across = np.sqrt(1 - up**2) * np.exp(2j * np.pi * turn)
    places = source[:, None] + radii * np.array([across.real, across.imag, up])
    is_outside = (np.abs(places.T - size / 2) > size / 2 + _CLEARANCE).any(axis=1)
    gains = (np.sign(sign - 0.5) * radii / np.sqrt(_WAVES_PER_METRE))[is_outside]
    return Waves(places[:, is_outside], radii[is_outside], gains[:, None], 0 * gains)


class Envelope:
    """The level of the diffuse sound at each time and frequency, for `samples` at `fs` Hz."""

    def __init__(
        self,
        loudspeaker: Loudspeaker,
        walls: Walls,
        size: np.ndarray,
        mixed_after: float,
        *,
        fs: float,
        samples: int,
        speed_of_sound: float,
    ) -> None:
        from scipy import fft

        # The bands are octaves, up to the first one above the Nyquist frequency.
        bands = np.flatnonzero(fs > FREQUENCIES)[::2]
        paths = np.arange(samples) / fs * speed_of_sound
        specular = (
            np.exp(-np.outer(walls.scattered[bands], paths)) * _fading(paths, mixed_after) ** 2
        )
        # Images fill space evenly, so together they bring an energy of 4π / volume per m of path.
        power = loudspeaker.mean_power[bands, None] * 4 * np.pi / np.prod(size)
        energy = power * np.exp(-np.outer(walls.absorbed[bands], paths)) * (1 - specular)
        self._gains = np.sqrt(energy).astype(np.float32)
        self._length = fft.next_fast_len(samples + int(0.08 * fs), real=True)
        octaves = np.log2(np.maximum(fft.rfftfreq(self._length, 1 / fs), 1) / FREQUENCIES[0])
        from_centres = np.clip(octaves, 0, len(bands) - 1) - np.arange(len(bands))[:, None]
        shares = np.cos(np.pi / 2 * np.clip(from_centres, -1, 1)) ** 2
        self._shares = shares.astype(np.float32)

    def applied(self, sound: np.ndarray) -> np.ndarray:
        """Give a recording (time,) of the diffuse waves that level, and cut it to length."""
        from scipy import fft

        in_bands = fft.irfft(fft.rfft(sound, self._length) * self._shares, self._length)
        return np.einsum("bt,bt->t", in_bands[:, : self._gains.shape[1]], self._gains)

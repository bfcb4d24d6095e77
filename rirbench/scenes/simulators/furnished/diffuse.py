"""The scattered sound: a dense hail of spherical waves from random points beyond the walls."""

import numpy as np

from .echoes import fading
from .loudspeaker import Loudspeaker
from .walls import Walls
from .waves import FREQUENCIES, Waves

_WAVES_PER_METRE = 140
"""Of path, which is 48,000 a second: each frame of a few ms has more than an array can resolve."""

_CLEARANCE = 0.1
"""In m: how far behind a wall the nearest may start."""


def draw_scattered(
    rng: np.random.Generator, size: np.ndarray, source: np.ndarray, longest: float
) -> Waves:
    """Those that reach any point of the room within `longest` m, with an energy of 1 per m of path.

    Each starts as the direct sound passes its origin, so none can overtake that anywhere. The
    later ones start further away, and so come from all directions alike.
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
    """Gives the scattered sound its level at each time and frequency, for `samples` at `fs` Hz."""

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

        # Octaves, as far as the first above the Nyquist frequency.
        bands = np.flatnonzero(fs > FREQUENCIES)[::2]
        paths = np.arange(samples) / fs * speed_of_sound
        specular = (
            np.exp(-np.outer(walls.scattered[bands], paths)) * fading(paths, mixed_after) ** 2
        )
        # Images fill space evenly, so all of them bring 4π / volume per m of path.
        power = loudspeaker.mean_power[bands, None] * 4 * np.pi / np.prod(size)
        energy = power * np.exp(-np.outer(walls.absorbed[bands], paths)) * (1 - specular)
        self._gains = np.sqrt(energy).astype(np.float32)
        self._length = fft.next_fast_len(samples + int(0.08 * fs), real=True)
        octaves = np.log2(np.maximum(fft.rfftfreq(self._length, 1 / fs), 1) / FREQUENCIES[0])
        from_centres = np.clip(octaves, 0, len(bands) - 1) - np.arange(len(bands))[:, None]
        shares = np.cos(np.pi / 2 * np.clip(from_centres, -1, 1)) ** 2
        self._shares = shares.astype(np.float32)

    def applied(self, sound: np.ndarray) -> np.ndarray:
        from scipy import fft

        in_bands = fft.irfft(fft.rfft(sound, self._length) * self._shares, self._length)
        return np.einsum("bt,bt->t", in_bands[:, : self._gains.shape[1]], self._gains)

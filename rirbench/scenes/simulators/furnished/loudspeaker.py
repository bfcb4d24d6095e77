"""A model of a small loudspeaker: its directivity, its colour, and the edges of its cabinet."""

from dataclasses import dataclass

import numpy as np

from ..image_source import HALF_PULSE, pulse_spectrum
from .waves import FINE, FREQUENCIES, Waves, weights_of

_BANDWIDTH, _HALF_PULSE = 0.95, 0.002
"""The converter's bandwidth as a share of the Nyquist frequency, and how long it rings, in s."""

_EDGES, _EDGE_GAIN = 4, 0.15
"""The number of points on the cabinet's rim that diffract, and the gain of each."""


@dataclass(frozen=True)
class Loudspeaker:
    """A loudspeaker at `position` (3,), in m, which faces along the unit vector `axis`.

    `dulling` (frequency,) is the logarithm of its response at 90° over that on the axis. `lowest`
    is the corner of its high-pass, in Hz. `resonances` (3, count) are the centres in Hz, the gains
    and the Q of its colour. `edges` are the waves that its cabinet diffracts.
    """

    position: np.ndarray
    axis: np.ndarray
    dulling: np.ndarray
    lowest: float
    resonances: np.ndarray
    edges: Waves

    def filters(self, directions: np.ndarray) -> np.ndarray:
        """Return the log responses (direction, frequency) towards vectors (3, direction)."""
        cosines = self.axis @ directions / np.linalg.norm(directions, axis=0)
        return np.outer(1 - cosines, self.dulling)

    @property
    def mean_power(self) -> np.ndarray:
        """The mean power (frequency,) over all directions, relative to that on the axis."""
        off_axis = np.linspace(0.005, 1.995, 200)
        return np.exp(2 * np.outer(off_axis, self.dulling.real)).mean(axis=0)

    def pulse(self, fs: float, length: int) -> np.ndarray:
        """Return the spectrum on the axis, as `length` + 1 values from 0 Hz to fs."""
        s = 1j * np.linspace(0, fs, length + 1)
        response = s**2 / (s**2 + np.sqrt(2) * self.lowest * s + self.lowest**2)
        for centre, gain, quality in self.resonances.T:
            width, detuning = centre * s / quality, s**2 + centre**2
            response *= (detuning + width * np.sqrt(gain)) / (detuning + width / np.sqrt(gain))
        return response * pulse_spectrum(max(round(_HALF_PULSE * fs), 4), length, FINE, _BANDWIDTH)


@dataclass(frozen=True)
class PointSource(Loudspeaker):
    """The omnidirectional, uncoloured source of `image_method`."""

    def pulse(self, fs: float, length: int) -> np.ndarray:
        return pulse_spectrum(round(HALF_PULSE * fs), length, FINE)


def point_source(position: np.ndarray) -> PointSource:
    flat = np.zeros(len(FREQUENCIES), complex)
    none = Waves(np.zeros((3, 0)), np.zeros(0), weights_of(flat[None])[:0], np.zeros(0))
    return PointSource(position, np.zeros(3), flat, 0.0, np.zeros((3, 0)), none)


def draw_loudspeaker(
    rng: np.random.Generator, position: np.ndarray, facing: np.ndarray
) -> Loudspeaker:
    axis = (facing - position) / np.linalg.norm(facing - position)
    width = rng.uniform(0.15, 0.3)
    centres = 125 * 2 ** (np.arange(8) + rng.uniform(-0.5, 0.5, 8))
    return Loudspeaker(
        position,
        axis,
        # A larger cabinet beams from a lower frequency on.
        dulling=-0.52 * np.log(1 + 1j * FREQUENCIES * width / 170),
        lowest=18 / width,
        resonances=np.array([centres, 10 ** (rng.normal(0, 2, 8) / 20), rng.uniform(1, 3, 8)]),
        edges=_edges(rng, position, axis, width),
    )


def _edges(rng: np.random.Generator, position: np.ndarray, axis: np.ndarray, width: float) -> Waves:
    """Draw the weak, inverted copies that the rim diffracts. They change from angle to angle."""
    around = rng.standard_normal((3, _EDGES))
    around -= np.outer(axis, axis @ around)
    radii = width * rng.uniform(0.5, 1.1, _EDGES)
    s = 1j * FREQUENCIES
    band = s / (s + 150 / width) / (1 + s / 6000)
    weights = weights_of(np.tile(-_EDGE_GAIN * band, (_EDGES, 1)))
    places = position[:, None] + radii * around / np.linalg.norm(around, axis=0)
    return Waves(places, radii, weights, radii)

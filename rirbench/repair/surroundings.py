"""What the microphones around a point say of its response, short of the waveform."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from . import diffuse
from .cells import Cells
from .signals import delayed, ramp
from .wavefront import fit_wavefront


@dataclass(frozen=True)
class Known:
    """The sound channels, mended: `rirs` (channel, time) at `points[places]`.

    `points` (N, 3) also holds all points that may be wanted. `onsets` are in samples.
    """

    rirs: np.ndarray
    places: np.ndarray
    onsets: np.ndarray
    points: np.ndarray
    fs: float
    speed_of_sound: float

    @property
    def positions(self) -> np.ndarray:
        return self.points[self.places]


class Surroundings:
    """Of the points `known.points[wanted]`. A method's `row` counts among those."""

    def __init__(self, known: Known, wanted: np.ndarray, longest_cell: float = np.inf) -> None:
        self.known, self.points, speed = known, known.points[wanted], known.speed_of_sound
        self._nearest = diffuse.nearest_few(self.points, known.positions)
        around = known.positions[self._nearest]
        self._weights = diffuse.nearness(self.points, around)
        self.reaches = diffuse.reach(self.points, around, speed)

        paths = known.onsets / known.fs * speed
        front = fit_wavefront(known.positions, paths)
        misses = (paths - front.paths(known.positions))[self._nearest]
        expected = front.paths(self.points) + np.sum(self._weights * misses, axis=1)
        self.onsets = expected / speed * known.fs

        unit = max(known.rirs.max(), -known.rirs.min())
        self.cells = Cells(
            known.fs, known.rirs.shape[1], np.r_[self.onsets, known.onsets], unit, longest_cell
        )
        self.unexplained = diffuse.unexplained(self.points, around, self.cells.centres, speed)
        self._energies: dict[int, np.ndarray] = {}

    def _neighbours(self, row: int) -> list[tuple[int, float]]:
        pairs = zip(self._nearest[row].tolist(), self._weights[row].tolist(), strict=True)
        return [(channel, weight) for channel, weight in pairs if weight]

    def energies(self, row: int) -> np.ndarray:
        """(band, time): the energy to expect in each cell. Never 0."""
        for channel, _ in self._neighbours(row):
            if channel not in self._energies:
                rir, onset = self.known.rirs[channel], self.known.onsets[channel]
                self._energies[channel] = self.cells.energies(rir, onset)
        channels, weights = zip(*self._neighbours(row), strict=True)
        around = np.array([self._energies[channel] for channel in channels])
        total = np.tensordot(weights, around, 1)
        # Near a source, or at the edge of its beam, the direct sound changes by dB, not by energy.
        is_direct = self.cells.times < 0.01
        total[:, is_direct] = np.exp(np.tensordot(weights, np.log(around + 1e-30), 1))[:, is_direct]
        return total + 1e-16 * np.max(total)

    def envelope(self, row: int) -> np.ndarray:
        """The power to expect in each sample."""
        rirs, fs = self.known.rirs, self.known.fs
        power = np.zeros(rirs.shape[1])
        for channel, weight in self._neighbours(row):
            shift = round(self.onsets[row] - self.known.onsets[channel])
            own = (rirs[channel] - rirs[channel].mean()) ** 2
            power += weight * own[np.clip(np.arange(len(own)) - shift, 0, len(own) - 1)]
        # Echoes come from all sides, so their times differ more between the points.
        sharp, broad = (
            uniform_filter1d(power, max(round(seconds * fs), 3) | 1) for seconds in (0.0004, 0.002)
        )
        blend = ramp(np.abs(np.arange(len(power)) - self.onsets[row]) / fs, 0.002, 0.004)
        return np.maximum(sharp + blend * (broad - sharp), 0)

    def stand_in(self, row: int) -> np.ndarray:
        """A response that could be the point's: its neighbour's direct sound, and then noise."""
        known, channel = self.known, self._nearest[row, 0]
        direct = delayed(known.rirs[channel], self.onsets[row] - known.onsets[channel])
        after = (np.arange(len(direct)) - self.onsets[row]) / known.fs
        turn = np.pi / 2 * ramp(np.abs(after), 0.001, 0.002)
        return np.cos(turn) * direct + np.sin(turn) * np.sqrt(self.envelope(row)) * self._noise[row]

    @cached_property
    def _noise(self) -> np.ndarray:
        known = self.known
        return diffuse.unpredictable_noise(
            self.points, known.positions, known.rirs.shape[1], known.fs, known.speed_of_sound
        )

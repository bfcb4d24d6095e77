"""The search for single echoes, each a copy of one pulse from a point, and their refinement."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial import KDTree

from .geometry import directions, paths, spreading
from .pulses import FINE, Pulses, single

GRID_STEP = 0.5
"""The RMS difference in delay between neighbouring directions of the search, in samples."""

CAUTION_SIGMAS, DROP_BELOW_SIGMAS = 2.0, 1.6
"""The margin for adding an echo and the amplitude for dropping one, in standard deviations.

A new echo must exceed its threshold by `CAUTION_SIGMAS` over the number of microphones.
"""

OVERFIT = 0.4
"""How strongly the residual's level is raised where crowded echoes have fitted some noise."""

APART, TOGETHER = 2.0, 0.4
"""New echoes are at least `APART` samples apart, and two within `TOGETHER` samples are merged."""

SHRINKAGE, DAMPING, LONGEST_STEP, GRADIENT_STEPS = 2.0, 0.05, 0.5, 2

LEVEL_WIDTH = 16
"""The number of samples over which the residual's level is smoothed."""

QUIETEST = 3e-4
"""The floor of the residual's level, as a fraction of the strongest echo's amplitude."""

BLOCK = 8
"""The number of samples over which the search holds the wavefront's curvature fixed."""


def search_grid(points: np.ndarray) -> np.ndarray:
    return directions(np.clip(2 * points.std(axis=0) / GRID_STEP + 1, 3, 600))[0].astype(np.float32)


@dataclass(frozen=True)
class Echoes:
    """Each echo's time at the array's centre, direction cosines (echo, axis) and amplitude."""

    times: np.ndarray
    cosines: np.ndarray
    amplitudes: np.ndarray


class EchoFit:
    """A set of echoes that is fitted to the responses, one round at a time.

    `points` (microphone, axis) are the positions relative to their mean. No echo arrives before the
    time `first`. Every echo left the source at `emission`, so its time of arrival gives its
    curvature. An echo is added where it stands `add_above` standard deviations above the residual.
    """

    def __init__(
        self, pulses: Pulses, points: np.ndarray, emission: float, first: float, add_above: float
    ) -> None:
        self._add_above = add_above
        self.pulses, self.points, self.emission = pulses, points.astype(np.float32), emission
        self.echoes = Echoes(np.zeros(0), np.zeros((0, points.shape[1])), np.zeros(0))
        self.residual = pulses.rirs
        self.extents = points.std(axis=0) + 1e-3
        self._grid = search_grid(points)
        starts = np.arange(max(int(first) - 4, 0), pulses.samples, BLOCK)
        self.clock = starts[0] + np.arange(len(starts) * BLOCK * 2) / 2
        self.deviation = np.zeros(len(self.clock))
        self._floor, self._sizes = 0.0, torch.empty(len(starts), len(self._grid), 2 * BLOCK)
        # This holds where each block starts, for each direction and microphone, in quarter samples.
        self._rows = np.empty((len(starts), len(self._grid), len(points)), np.int32)
        for rows, start in zip(self._rows, starts.tolist(), strict=True):
            delays = paths(self._grid, 1 / max(float(start + BLOCK / 2 - emission), 1), self.points)
            rows[:] = (4 * (delays + start) + 0.5).clip(0, 4 * (pulses.size - BLOCK))
        self._rows += np.arange(len(points), dtype=np.int32) * 4 * pulses.size

    def curvatures(self, times: np.ndarray) -> np.ndarray:
        return single(1 / np.maximum(times - self.emission, 1))[:, None]

    def bends(self, points: np.ndarray) -> np.ndarray:
        """Return the extra delay (echo, point) that an emission one sample later would cause."""
        curvatures = self.curvatures(self.echoes.times)
        delays = paths(single(self.echoes.cosines), curvatures, single(points))
        sideways = np.sum(single(points) ** 2, axis=1) - delays**2
        return 0.5 * curvatures**2 * sideways * spreading(delays, curvatures)

    def crowding(self) -> np.ndarray:
        """Return the number of echo parameters per measured sample, at each time of `clock`."""
        counts = np.histogram(self.echoes.times, len(self.clock), self.clock[[0, -1]])[0]
        parameters = 2 + min(len(self.extents), 2)
        return gaussian_filter1d(2.0 * counts, 2 * LEVEL_WIDTH) * parameters / len(self.points)

    def deviations(self) -> np.ndarray:
        """Return the standard deviation of each echo's amplitude."""
        return np.interp(self.echoes.times, self.clock, self.deviation)

    def improve(self, *, add: bool = True) -> None:
        """Run one round: drop weak echoes, add the residual's peaks, and refine all the echoes."""
        found = self._peaks()
        kept = self._survivors()
        self.echoes = kept
        if add:
            self.echoes = Echoes(
                np.r_[kept.times, found.times],
                np.r_[kept.cosines, found.cosines],
                np.r_[kept.amplitudes, found.amplitudes],
            )
        if len(self.echoes.times):
            self._refine()
        spikes = self._spikes(*self._arrivals())
        self.pulses.reshape(spikes)
        self.residual = self.pulses.rirs - self.pulses.sound(spikes)

    def _beams(self) -> np.ndarray:
        """Return the amplitude that an echo would have at each (block, direction, half sample)."""
        quarters = self.pulses.match(self.residual)[:: FINE // 4] / self.pulses.strength()[0]
        runs = torch.from_numpy(quarters).unfold(0, 4 * BLOCK, 1)[:, ::2].contiguous()
        rows = torch.from_numpy(self._rows).flatten(0, 1)
        # This sums rows of a table, many times faster than indexing and adding.
        beams = torch.nn.functional.embedding_bag(rows, runs, mode="sum")
        return beams.numpy().reshape(*self._rows.shape[:2], -1)

    def _peaks(self) -> Echoes:
        """Return the residual's peaks as new echoes, and update its standard `deviation`."""
        beams = self._beams()
        sizes = torch.abs(torch.from_numpy(beams), out=self._sizes)
        largest = sizes.amax(dim=1).ravel().numpy()
        self._floor = self._floor or QUIETEST * float(largest.max())
        level = gaussian_filter1d(sizes.square_().mean(dim=1).ravel().numpy(), 2 * LEVEL_WIDTH)
        # The echoes have fitted some of the noise, so the residual understates it.
        self.deviation = np.sqrt(level) / np.maximum(1 - OVERFIT * self.crowding(), 0.2)
        self.deviation += self._floor + 1e-12
        # A peak beside one twice as high may be its side lobe.
        lobes = maximum_filter1d(largest, int(4 * self.extents[0]) + 9) / 2
        least = single(
            np.maximum(
                (self._add_above + CAUTION_SIGMAS / len(self.points)) * self.deviation, lobes
            )
        ).reshape(len(beams), 1, -1)
        block, direction, step = np.unravel_index(
            np.flatnonzero(sizes.numpy() > least**2), beams.shape
        )
        times, cosines = self.clock[block * 2 * BLOCK + step], self._grid[direction]
        peaks = Echoes(times, cosines, 0.8 * beams[block, direction, step])
        return _without(peaks, self._pairs(peaks, APART)[1])

    def _pairs(self, echoes: Echoes, distance: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the stronger and the weaker echo of each pair within `distance`."""
        tree = KDTree(np.c_[echoes.times, echoes.cosines * self.extents], balanced_tree=False)
        one, other = tree.query_pairs(distance, output_type="ndarray").T
        is_stronger = np.abs(echoes.amplitudes[one]) >= np.abs(echoes.amplitudes[other])
        return np.where(is_stronger, one, other), np.where(is_stronger, other, one)

    def _survivors(self) -> Echoes:
        echoes = _without(
            self.echoes, np.abs(self.echoes.amplitudes) < DROP_BELOW_SIGMAS * self.deviations()
        )
        stronger, weaker = self._pairs(echoes, TOGETHER)
        np.add.at(echoes.amplitudes, stronger, echoes.amplitudes[weaker])
        return _without(echoes, weaker)

    def _arrivals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return fine-grid indices, their fractions and the 1/r gains, each (echo, microphone)."""
        curvatures = self.curvatures(self.echoes.times)
        delays = paths(single(self.echoes.cosines), curvatures, self.points)
        places, fractions = self.pulses.places(self.echoes.times[:, None] + delays)
        return places, fractions, spreading(delays, curvatures)

    def _spikes(self, places: np.ndarray, fractions: np.ndarray, gains: np.ndarray) -> np.ndarray:
        sizes = single(self.echoes.amplitudes[:, None]) * gains
        return self.pulses.spikes(places, sizes * (1 - fractions), sizes * fractions)

    def _refine(self) -> None:
        """Take a damped Gauss-Newton step in all amplitudes, times and cosines, and the emission.

        Conjugate gradients solve for it, preconditioned with each echo's own block.
        """
        echoes, pulses, (channels, rank) = self.echoes, self.pulses, self.points.shape
        count, amplitudes, deviations = len(echoes.times), echoes.amplitudes, self.deviations()
        energy, sharpness = pulses.strength()
        places, fractions, gains = self._arrivals()
        sizes = single(amplitudes[:, None]) * gains

        # The slopes (echo, parameter, microphone) say how the time and the cosines move each spike,
        # weighted by its amplitude.
        slopes = np.concatenate([sizes[:, None], -self.points.T * (gains * sizes)[:, None]], axis=1)
        if rank == 3:  # The cosines are then a unit vector, which can only turn.
            cosines = single(echoes.cosines)
            slopes[:, 1:] -= cosines[:, :, None] * (cosines[:, None] @ slopes[:, 1:])
        scale = energy * sharpness / channels
        damping = energy * (DAMPING * sharpness * amplitudes**2 + 4 * deviations**2)[:, None]
        damping = damping * np.r_[1, self.extents**2]
        inverses = np.linalg.inv(scale * slopes @ slopes.mT + damping[..., None] * np.eye(rank + 1))
        # The time of emission bends every wavefront. It is credited only with the changes that no
        # echo's own parameters can mimic.
        bends = self.bends(self.points) * sizes
        mimicry = scale * (inverses @ (slopes @ bends[..., None]))[..., 0]
        bends -= (single(mimicry[:, None]) @ slopes)[:, 0]
        bending = scale * float(np.sum(bends**2))
        restraint = energy * np.median(deviations) ** 2 / 25 + DAMPING * bending
        ridge = energy * SHRINKAGE * deviations**2 / (amplitudes**2 + 1e-20)
        penalties = np.r_[ridge, damping.ravel(), restraint]
        own = energy * np.mean(gains**2, axis=1) + ridge

        def effect(step: np.ndarray) -> np.ndarray:
            step = single(step)
            louder = step[:count, None] * gains
            later = (step[count:-1].reshape(count, 1, -1) @ slopes)[:, 0] + step[-1] * bends
            after = later * FINE + louder * fractions
            return pulses.sound(pulses.spikes(places, louder - after, after))

        def gradient(rirs: np.ndarray) -> np.ndarray:
            matched = pulses.match(rirs)
            before = matched.take(places)
            rise = matched[1:].take(places) - before
            return np.r_[
                np.einsum("em,em->e", gains, before + rise * fractions),
                FINE * (slopes @ rise[..., None]).ravel(),
                FINE * np.vdot(bends, rise),
            ]

        def precondition(values: np.ndarray) -> np.ndarray:
            moves = inverses @ values[count:-1].reshape(count, -1, 1)
            return np.r_[values[:count] / own, moves.ravel(), values[-1] / (bending + restraint)]

        descent = gradient(pulses.rirs - pulses.sound(self._spikes(places, fractions, gains)))
        descent = descent - np.r_[ridge * amplitudes, np.zeros(len(descent) - count)]
        shape = (len(descent), len(descent))
        step = cg(
            LinearOperator(shape, lambda v: gradient(effect(v)) + penalties * v, dtype=float),
            descent,
            M=LinearOperator(shape, precondition, dtype=float),
            maxiter=GRADIENT_STEPS,
        )[0]

        moves = step[count:-1].reshape(count, -1) - mimicry * step[-1]
        lengths = np.linalg.norm(moves * np.r_[1, self.extents], axis=1, keepdims=True)
        moves /= np.maximum(lengths / LONGEST_STEP, 1)
        cosines = echoes.cosines + moves[:, 1:]
        norms = np.linalg.norm(cosines, axis=1, keepdims=True)
        cosines /= norms if rank == 3 else np.maximum(norms, 1)
        self.echoes = Echoes(echoes.times + moves[:, 0], cosines, amplitudes + step[:count])
        self.emission += float(step[-1])


def _without(echoes: Echoes, unwanted: np.ndarray) -> Echoes:
    return Echoes(*(np.delete(values, unwanted, axis=0) for values in vars(echoes).values()))

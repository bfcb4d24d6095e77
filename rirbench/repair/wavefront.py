"""The sphere that fits the direct sound's arrivals, whatever a few wrong channels say."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import KDTree

_NEIGHBOURS = 4
_DIRECTIONS = 150


def neighbour_pairs(positions: np.ndarray) -> np.ndarray:
    """(2, pair): each point with its nearest few, once."""
    count = min(_NEIGHBOURS, len(positions) - 1)
    nearest = KDTree(positions).query(positions, np.arange(2, count + 2))[1]
    pairs = np.c_[np.repeat(np.arange(len(positions)), count), nearest.ravel()]
    return np.unique(np.sort(pairs, axis=1), axis=0).T


def leeway(positions: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """In m: by how much a healthy pair's difference in path may miss the sphere's."""
    return 0.006 + 0.02 * np.linalg.norm(positions[pairs[0]] - positions[pairs[1]], axis=1)


def _paths(points: np.ndarray, direction: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """How much farther the source is from the points than from the origin. Plane waves too."""
    linear = curvature * np.sum(points**2, axis=1) - 2 * direction @ points.T
    return linear / (1 + np.sqrt(np.maximum(1 + curvature * linear, 0)))


@dataclass(frozen=True)
class Wavefront:
    """`shape` holds the source's direction from `centre`, the inverse of its distance in m, and
    the share by which the stated distances, or the speed of sound, are off.
    """

    centre: np.ndarray
    shape: np.ndarray

    def paths(self, positions: np.ndarray) -> np.ndarray:
        """In m, less that to the centre."""
        direction = self.shape[:3] / np.linalg.norm(self.shape[:3])
        return _paths(positions - self.centre, direction, self.shape[3]) * (1 + self.shape[4])


def fit_wavefront(
    positions: np.ndarray, paths: np.ndarray, group: np.ndarray | None = None
) -> Wavefront:
    """`paths` are the arrival times in m. The points in `group` may have a lag of their own.

    Only neighbours' differences are fitted, so a late group spoils just the pairs at its edge.
    """
    centre = positions.mean(axis=0)
    if len(positions) < 2:
        return Wavefront(centre, np.array([1.0, 0, 0, 0, 0]))
    points, pairs = positions - centre, neighbour_pairs(positions)
    if group is not None:
        pairs = pairs[:, group[pairs[0]] == group[pairs[1]]]
    steps, scale = paths[pairs[0]] - paths[pairs[1]], leeway(positions, pairs)

    def misfit(shape: np.ndarray) -> np.ndarray:
        model = Wavefront(centre, shape).paths(positions)
        priors = [shape[4] / 0.02, np.linalg.norm(shape[:3]) - 1, shape[3] / 5]
        return np.r_[(model[pairs[0]] - model[pairs[1]] - steps) / scale, priors]

    sources = _trial_sources(points, paths)
    curvatures = 1 / np.linalg.norm(sources, axis=1, keepdims=True)
    models = _paths(points, sources * curvatures, curvatures)
    misses = (models[:, pairs[0]] - models[:, pairs[1]] - steps) / scale
    fits = [
        least_squares(
            misfit,
            np.r_[sources[start] * curvatures[start], curvatures[start], 0],
            loss="cauchy",
            bounds=([-2, -2, -2, 0, -0.1], [2, 2, 2, np.inf, 0.1]),
            ftol=1e-4,
            max_nfev=30,
        )
        for start in np.argsort(np.log1p(misses**2).sum(axis=1))[:2]
    ]
    return Wavefront(centre, min(fits, key=lambda fit: fit.cost).x)


def _trial_sources(points: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """On spheres about the array's centre, and about the microphones that hear it first."""
    height = (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS * 2 - 1
    turn = np.arange(_DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    sphere = np.c_[np.sqrt(1 - height[:, None] ** 2) * np.c_[np.cos(turn), np.sin(turn)], height]
    first = np.median(points[np.argsort(paths)[:3]], axis=0)
    return np.concatenate(
        [radius * sphere for radius in (0.5, 1, 2, 4, 10)]
        + [first + radius * sphere for radius in (0.3, 0.6, 1.2, 2.5)]
    )

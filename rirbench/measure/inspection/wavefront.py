"""The sphere that fits the direct sound's arrivals, whatever a few wrong channels say."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import KDTree

NEIGHBOURS = 4
LEEWAY_M, LEEWAY_SHARE = 0.006, 0.02
"""By which a healthy pair's difference in path may miss the sphere's, with a share of its gap."""

USUAL_SCALE_ERROR, LARGEST_SCALE_ERROR, USUAL_CURVATURE_PER_M = 0.02, 0.1, 5.0

TRIED_DIRECTIONS, MOST_TRIED_PAIRS = 150, 200
TRIED_FROM_CENTRE_M, TRIED_FROM_FIRST_M = (0.5, 1, 2, 4, 10), (0.3, 0.6, 1.2, 2.5)
"""The fit starts from the best sources on spheres of these radii: about the array's centre, and
about the microphones that hear the sound first."""


def neighbour_pairs(positions: np.ndarray) -> np.ndarray:
    """(2, pair): each point with its nearest few, once."""
    count = min(NEIGHBOURS, len(positions) - 1)
    nearest = KDTree(positions).query(positions, np.arange(2, count + 2))[1]
    pairs = np.c_[np.repeat(np.arange(len(positions)), count), nearest.ravel()]
    return np.unique(np.sort(pairs, axis=1), axis=0).T


def leeway(positions: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """In m: by how much a healthy pair's difference in path may miss the sphere's."""
    return LEEWAY_M + LEEWAY_SHARE * np.linalg.norm(np.subtract(*positions[pairs]), axis=1)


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
        length = np.linalg.norm(shape[:3])
        priors = [length - 1, shape[3] / USUAL_CURVATURE_PER_M, shape[4] / USUAL_SCALE_ERROR]
        return np.r_[(model[pairs[0]] - model[pairs[1]] - steps) / scale, priors]

    sources = _trial_sources(points, paths)
    curvatures = 1 / np.linalg.norm(sources, axis=1, keepdims=True)
    some = slice(None, None, len(steps) // MOST_TRIED_PAIRS + 1)
    first, second = (_paths(points[ends[some]], sources * curvatures, curvatures) for ends in pairs)
    misses = (first - second - steps[some]) / scale[some]
    fits = [
        least_squares(
            misfit,
            np.r_[sources[start] * curvatures[start], curvatures[start], 0],
            loss="cauchy",
            bounds=([-2, -2, -2, 0, -LARGEST_SCALE_ERROR], [2, 2, 2, np.inf, LARGEST_SCALE_ERROR]),
            ftol=1e-4,
            max_nfev=30,
        )
        for start in np.argsort(np.log1p(misses**2).sum(axis=1))[:2]
    ]
    return Wavefront(centre, min(fits, key=lambda fit: fit.cost).x)


def _trial_sources(points: np.ndarray, paths: np.ndarray) -> np.ndarray:
    height = (np.arange(TRIED_DIRECTIONS) + 0.5) / TRIED_DIRECTIONS * 2 - 1
    turn = np.arange(TRIED_DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    sphere = np.c_[np.sqrt(1 - height[:, None] ** 2) * np.c_[np.cos(turn), np.sin(turn)], height]
    first = np.median(points[np.argsort(paths)[:3]], axis=0)
    return np.concatenate(
        [radius * sphere for radius in TRIED_FROM_CENTRE_M]
        + [first + radius * sphere for radius in TRIED_FROM_FIRST_M]
    )

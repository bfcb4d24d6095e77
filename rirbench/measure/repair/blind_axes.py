"""The directions in which a line or a plane of microphones cannot tell how the field changes."""

import numpy as np

from ...acoustics.diffuse import usual_gap

FLAT_BELOW_GAPS = 0.25
"""An array that spreads less than this along an axis, in its usual gaps, is blind along it."""


def blind_axes(microphones: np.ndarray) -> np.ndarray:
    """Return unit vectors (axis, 3): two for a line, one for a plane, and none for a volume."""
    if len(microphones) < 2:
        return np.eye(3)
    variances, axes = np.linalg.eigh(np.cov(microphones.T, bias=True))
    return axes.T[variances < (FLAT_BELOW_GAPS * usual_gap(microphones)) ** 2]


def projected(points: np.ndarray, microphones: np.ndarray) -> np.ndarray:
    """Return the points (N, 3) moved onto the microphones' line or plane, if they have one."""
    axes = blind_axes(microphones)
    return points - (points - microphones.mean(axis=0)) @ axes.T @ axes

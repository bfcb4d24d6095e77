"""The steered response over the two real microphones and their images."""

from functools import cache

import numpy as np

from rirbench.scenes import MIRROR, direction

AZIMUTHS, ELEVATIONS = np.linspace(0, 180, 361), np.linspace(0, 90, 181)


@cache
def _directions() -> np.ndarray:
    return direction(AZIMUTHS, ELEVATIONS[:, None])


def steered_response(
    delays: np.ndarray, deviations: np.ndarray, microphones: np.ndarray, speed_of_sound: float
) -> np.ndarray:
    """Return a map (elevation, azimuth) that sums Gaussians about the TDOA, iTDOA and TDOE.

    The source is assumed to be in the far field.
    """
    first, second = microphones
    baselines = np.array([second - first, (second - first) * MIRROR, first * MIRROR - first])
    predicted = -_directions() @ baselines.T / speed_of_sound
    return np.exp(-0.5 * ((predicted - delays) / deviations) ** 2).sum(axis=-1)


def peak(response: np.ndarray) -> tuple[float, float]:
    """Return the azimuth and elevation of the response's maximum, in degrees."""
    row, column = np.unravel_index(response.argmax(), response.shape)
    return float(AZIMUTHS[column]), float(ELEVATIONS[row])

"""Whether the microphones are omnidirectional and in the open, as all prediction assumes.

Open sound changes over a distance no faster than its wavelength allows: its squared gradient is k²
times its squared pressure. Cardioids that face apart differ by more, and so do microphones on a
rigid body, which the sound must go around.
"""

import numpy as np

from .prediction import Predictor, correlations
from .wavefront import neighbour_pairs
from .wiring import Wiring

MOST_RADIANS_APART = 1.0
"""Neighbours are compared only while their distance is so small a part of a wavelength."""

TOLD_FROM_HZ = 500.0
"""Below it, an array may lie in a node of a room's mode, or in the near field of its stand."""

WEAKEST_SHARE = 0.05
"""Of the strongest band's power. A weaker band may hold only noise."""

FEWEST_VALUES = 12
"""Independent ones, in the bands that are judged together."""

NEAR_WITHIN_GAPS, UNSEEN_AXIS_BELOW_SHARE = 1.5, 0.1


def roughness(predictor: Predictor, wiring: Wiring) -> float:
    """The share by which that ratio is too high along the array's axes, or 0.

    Only what holds at all frequencies up to some one counts, since noise and stands raise it here
    and there. It counts for less at long wavelengths, where the least mismatch looks like gradient.
    """
    channels = np.flatnonzero(wiring.places >= 0)
    points, spectra = predictor.positions[wiring.places[channels]], predictor.spectra
    pairs = neighbour_pairs(points)
    steps = points[pairs[0]] - points[pairs[1]]
    apart = np.linalg.norm(steps, axis=1)
    is_near = apart < NEAR_WITHIN_GAPS * np.median(apart)
    pairs, steps, apart = channels[pairs[:, is_near]], steps[is_near], apart[is_near]
    radians = 2 * np.pi * spectra.centres * apart[:, None] / predictor.speed_of_sound
    bands = np.flatnonzero(np.median(radians, axis=0) < MOST_RADIANS_APART)
    bands = bands[spectra.strengths[bands] > WEAKEST_SHARE]
    if not (count := min(int(len(bands) * spectra.independent / FEWEST_VALUES), len(bands))):
        return 0.0

    # Along each pair's own axis. A plane wave gives the squared cosine of its angle to that.
    alike = correlations(*(predictor.mended(wiring, some) for some in pairs))
    turns = np.arccos(alike.clip(-1, 1)) ** 2
    runs = np.array_split(bands, count)
    along = [turns[:, run].sum(axis=1) / np.sum(radians[:, run] ** 2, axis=1) for run in runs]
    axes = steps / apart[:, None]
    products = (axes[:, :, None] * axes[:, None]).reshape(-1, 9)
    gradients = np.linalg.lstsq(products, np.transpose(along), rcond=UNSEEN_AXIS_BELOW_SHARE)[0]
    excess = np.minimum.accumulate(np.trace(gradients.reshape(3, 3, -1))) - 1
    tops = [run[-1] for run in runs]
    excess *= np.median(radians[:, tops], axis=0) ** 2 * (spectra.centres[tops] > TOLD_FROM_HZ)
    return float(excess.max())

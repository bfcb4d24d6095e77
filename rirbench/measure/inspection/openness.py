"""Test whether the microphones are omnidirectional and in the open, as all prediction assumes.

Sound in the open changes with distance no faster than its wavelength allows: its squared gradient
is k² times its squared pressure. Cardioids that face apart differ by more. So do microphones on a
rigid body, because the sound must go around it.
"""

import numpy as np

from .direct_sound import neighbour_pairs
from .prediction import Predictor, correlations
from .wiring import Wiring

NOT_OPEN_ABOVE_SHARE = 0.3
"""The array is not open if its squared gradient is too large by this share."""

MOST_RADIANS_APART = 1.0
"""Neighbours are compared only in the bands where k times their distance is less than this."""

JUDGED_FROM_HZ = 500.0
"""Below this, an array may lie in a node of a room's mode, or in the near field of its stand."""

WEAKEST_SHARE = 0.05
"""A band with less than this share of the strongest band's power may hold only noise."""

FEWEST_VALUES = 12
"""Bands are judged together in runs that hold at least this many independent values."""

NEAR_WITHIN_GAPS = 1.5
"""A pair counts only if its distance is less than this many times the median."""

UNSEEN_AXIS_BELOW_SHARE = 0.1
"""The gradient is not fitted along an axis whose singular value is below this share of the
largest."""


def is_open(predictor: Predictor, wiring: Wiring, unsettledness: float) -> bool:
    """Return whether the array passes. The `unsettledness` of a short reverberation eases that."""
    is_rough = _roughness(predictor, wiring) / unsettledness > NOT_OPEN_ABOVE_SHARE
    return not is_rough


def _roughness(predictor: Predictor, wiring: Wiring) -> float:
    """Return the share by which the squared gradient along the array's axes is too large.

    An excess counts only if it holds at all frequencies up to some limit, since noise and stands
    raise it here and there. It counts for less at long wavelengths, where the least mismatch looks
    like a gradient. The result is 0 if no band can be judged.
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

    # `along` is the squared gradient along each pair's own axis, over k². For a plane wave, that
    # is the squared cosine of its angle to the axis.
    alike = correlations(*(predictor.mended(wiring, some) for some in pairs))
    turns = np.arccos(alike.clip(-1, 1)) ** 2
    runs = np.array_split(bands, count)
    along = [turns[:, run].sum(axis=1) / np.sum(radians[:, run] ** 2, axis=1) for run in runs]
    axes = steps / apart[:, None]
    products = (axes[:, :, None] * axes[:, None]).reshape(-1, 9)
    gradients = np.linalg.lstsq(products, np.transpose(along), rcond=UNSEEN_AXIS_BELOW_SHARE)[0]
    excess = np.minimum.accumulate(np.trace(gradients.reshape(3, 3, -1))) - 1
    tops = [run[-1] for run in runs]
    excess *= np.median(radians[:, tops], axis=0) ** 2 * (spectra.centres[tops] > JUDGED_FROM_HZ)
    return float(excess.max())

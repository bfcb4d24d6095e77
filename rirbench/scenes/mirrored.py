"""A pair above a rigid plane, made from R3VIVAL's open array.

A rigid plane adds to each microphone what its mirror image would hear. The array is an octahedron,
so a plane midway between two neighbours mirrors two of its microphones onto two others.
"""

from typing import Literal, get_args

import numpy as np

from .. import data
from . import r3vival
from .geometry import bearing_of
from .surface import FS

Plane = Literal["1-3", "1-4", "2-3", "2-4", "3-4", "3-5"]
"""The two channels, counted from 1, that it lies midway between."""


def mirrored_pair(plane: Plane, angle: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pair on the source's side (2, 3) and the source (3,), in a frame with the plane at z = 0.

    Last come the indices of the channels, as (microphone and image, 2).
    """
    points, source = r3vival.MICROPHONES, r3vival.source(angle)
    normal = np.subtract(*points[[int(channel) - 1 for channel in plane.split("-")]])
    normal *= (1 if normal @ source >= 0 else -1) / np.linalg.norm(normal)
    above = np.flatnonzero(points @ normal > 1e-6)
    images = points[above] - 2 * np.outer(points[above] @ normal, normal)
    below = np.linalg.norm(images[:, None] - points, axis=-1).argmin(axis=1)
    along = np.subtract(*points[above[::-1]])
    along /= np.linalg.norm(along)
    frame = np.array([along, np.cross(normal, along), normal])
    return points[above] @ frame.T, frame @ source, np.array([above, below])


def is_well_known(plane: Plane, angle: int) -> bool:
    """Whether the direction is over 10° from the plane, its normal, and the pair's axis.

    Nearer to those, the 2° to which it is known move the azimuth by 15° or more.
    """
    truth = bearing_of(*mirrored_pair(plane, angle)[:2], r3vival.SPEED_OF_SOUND)
    return 10 < truth.elevation < 80 and 10 < (truth.azimuth or 0) < 170


def number_of(panels: int, angle: int, plane: Plane) -> int:
    """A different one for each geometry."""
    choices = [(r3vival.PANELS, panels), (r3vival.ANGLES, angle), (get_args(Plane), plane)]
    indices = tuple(options.index(chosen) for options, chosen in choices)
    return int(np.ravel_multi_index(indices, [len(options) for options, _ in choices]))


def mirrored_responses(file: str, channels: np.ndarray) -> np.ndarray:
    """(2, time) at 16 kHz: each microphone's response plus its image's."""
    import soundfile
    from scipy.signal import resample_poly

    measured = soundfile.read(data.fetch(file))[0].T
    return resample_poly(measured[channels].sum(axis=0), FS, r3vival.FS, axis=1)

"""The R3VIVAL data set: one lab, a loudspeaker on a circle, and an open array at its centre.

The data set's own table of microphone angles does not match its recordings. The geometry here was
fitted to the direct arrivals, for 343 m/s, and holds to about 2°.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from typing import Any, Literal, get_args

import numpy as np

from ...formats.downloads import PREFIX
from ..bearings import bearing_of, direction
from ..geometry import Geometry
from ..origin import Responses, Simulated, Streams, furnished
from ..rooms import furnished_around
from ..surface import FS, SPEED_OF_SOUND
from . import MeasuredFile, Reading

_S = np.sqrt(0.5)
MICROPHONES = 0.0467 * np.array(
    [(1, 0, 0), (-1, 0, 0), (0, -_S, _S), (0, _S, _S), (0, -_S, -_S), (0, _S, -_S)]
)
"""The positions (6, 3) of channels 1 to 6, in m from the centre.

Channel 7 is left out, since it is of another type and 9 dB louder.
"""
MICROPHONES.flags.writeable = False

ARRAY: dict[str, Any] = {"positions": MICROPHONES, "channels": len(MICROPHONES)}
"""The keywords that tell a `MeasuredFile` about the array."""

PANELS = (0, 100)
"""The percentages of the wall panels that absorb."""
ANGLES = tuple(range(0, 360, 30))
"""The loudspeaker's places, in degrees clockwise from +x, as the files name them."""
DISTANCE, ELEVATION = 2.0, 3.0
"""The loudspeaker's distance from the centre in m, and its elevation in degrees."""

Plane = Literal["1-3", "1-4", "2-3", "2-4", "3-4", "3-5"]
"""The two channels, counted from 1, that a mirror plane lies midway between."""

_LEAST_DEGREES = 10
"""A well-known direction is further than this from the plane, its normal and the pair's axis.

Nearer to those, the 2° to which the geometry is known move the azimuth by 15° or more.
"""

_GEOMETRIES = list(product(PANELS, ANGLES, get_args(Plane)))


def file(panels: int, angle: float) -> str:
    """Return the `InputFile` of one measurement."""
    return f"{PREFIX}r3vival/RLRVarAcLab_Absorptive_{panels:03d}_S{angle:03.0f}-200_R1_FRL10cm.wav"


def source(angle: float) -> np.ndarray:
    """Return the loudspeaker's position (3,) at one of `ANGLES`, in the frame of `MICROPHONES`."""
    return DISTANCE * direction(-angle, ELEVATION)


@dataclass(frozen=True)
class MirroredPair:
    """The origin of a measured pair above an imagined rigid plane.

    Such a plane adds to each microphone what its mirror image would hear. The array is an
    octahedron, so a plane midway between two neighbours mirrors two of its microphones onto two
    others.
    """

    panels: int
    angle: float
    plane: Plane
    speed_of_sound: float = SPEED_OF_SOUND

    @property
    def file(self) -> str:
        return file(self.panels, self.angle)

    @property
    def number(self) -> int:
        """A number that differs for each combination of panels, angle and plane."""
        return _GEOMETRIES.index((self.panels, self.angle, self.plane))

    def is_well_known(self) -> bool:
        """Return whether the measured geometry is exact enough to give the true direction."""
        truth = bearing_of(*self._in_frame()[:2], SPEED_OF_SOUND)
        spans = [(truth.elevation, 90), (truth.azimuth or 0, 180)]
        return all(_LEAST_DEGREES < angle < most - _LEAST_DEGREES for angle, most in spans)

    def draw(self, streams: Streams) -> Responses:
        whole = MeasuredFile(file=self.file, reading=Reading(resample=FS), **ARRAY).draw()
        return self.heard(whole.rirs)

    def heard(self, rirs: np.ndarray) -> Responses:
        """Return the pair's responses, from those of the whole array (6, time)."""
        pair, loudspeaker, channels = self._in_frame()
        return Responses(rirs[channels].sum(axis=0), FS, Geometry(pair), loudspeaker)

    def stand_in(self) -> "FurnishedPair":
        return FurnishedPair(self)

    def _in_frame(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the pair (2, 3), the source (3,) and the channels, with the plane at z = 0.

        The pair is the one on the source's side. The channels are indices (2, 2): the first row is
        the pair, and the second its mirror images.
        """
        points, loudspeaker = MICROPHONES, source(self.angle)
        normal = np.subtract(*points[[int(channel) - 1 for channel in self.plane.split("-")]])
        normal *= (1 if normal @ loudspeaker >= 0 else -1) / np.linalg.norm(normal)
        above = np.flatnonzero(points @ normal > 1e-6)
        images = points[above] - 2 * np.outer(points[above] @ normal, normal)
        below = np.linalg.norm(images[:, None] - points, axis=-1).argmin(axis=1)
        along = np.subtract(*points[above[::-1]])
        along /= np.linalg.norm(along)
        frame = np.array([along, np.cross(normal, along), normal])
        return points[above] @ frame.T, frame @ loudspeaker, np.array([above, below])


@dataclass(frozen=True)
class FurnishedPair:
    """The stand-in of a `MirroredPair`: the same pair and plane in a furnished room.

    The loudspeaker is moved along its circle by up to 15°.
    """

    measured: MirroredPair

    def draw(self, streams: Streams) -> Responses:
        rng, angle = streams("loudspeaker"), self.measured.angle
        moved = (replace(self.measured, angle=angle + rng.uniform(-15, 15)) for _ in count())
        pair = next(pair for pair in moved if pair.is_well_known())
        array = Simulated(
            room=partial(furnished_around, points=MICROPHONES, source=source(pair.angle)),
            fs=FS,
            samples=FS,
            speed_of_sound=pair.speed_of_sound,
            simulator=furnished,
        )
        return pair.heard(array.draw(streams).rirs)

    def stand_in(self) -> "FurnishedPair":
        return self

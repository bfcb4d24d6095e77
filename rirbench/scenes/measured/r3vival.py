"""R3VIVAL: one lab, a loudspeaker on a circle, and an open array at the circle's centre.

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
"""(6, 3) in m from the centre: channels 1 to 6. Channel 7 is of another type, and 9 dB louder."""
MICROPHONES.flags.writeable = False

ARRAY: dict[str, Any] = {"positions": MICROPHONES, "channels": len(MICROPHONES)}
"""What a `MeasuredFile` needs to know of its files."""

PANELS = (0, 100)
"""The percentage of the wall panels that absorb."""
ANGLES = tuple(range(0, 360, 30))
"""The loudspeaker's places, in degrees clockwise from +x, as the files name them."""
DISTANCE, ELEVATION = 2.0, 3.0

Plane = Literal["1-3", "1-4", "2-3", "2-4", "3-4", "3-5"]
"""The two channels, counted from 1, that a mirror plane lies midway between."""

_GEOMETRIES = list(product(PANELS, ANGLES, get_args(Plane)))


def file(panels: int, angle: float) -> str:
    """The `InputFile` of one measurement."""
    return f"{PREFIX}r3vival/RLRVarAcLab_Absorptive_{panels:03d}_S{angle:03.0f}-200_R1_FRL10cm.wav"


def source(angle: float) -> np.ndarray:
    """The loudspeaker's position (3,), in the frame of `MICROPHONES`."""
    return DISTANCE * direction(-angle, ELEVATION)


@dataclass(frozen=True)
class MirroredPair:
    """A pair above a rigid plane, which adds to each microphone what its mirror image would hear.

    The array is an octahedron, so a plane midway between two neighbours mirrors two of its
    microphones onto two others.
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
        """A different one for each geometry."""
        return _GEOMETRIES.index((self.panels, self.angle, self.plane))

    def is_well_known(self) -> bool:
        """Whether the direction is over 10° from the plane, its normal, and the pair's axis.

        Nearer to those, the 2° to which it is known move the azimuth by 15° or more.
        """
        truth = bearing_of(*self._in_frame()[:2], SPEED_OF_SOUND)
        return 10 < truth.elevation < 80 and 10 < (truth.azimuth or 0) < 170

    def draw(self, streams: Streams) -> Responses:
        whole = MeasuredFile(file=self.file, reading=Reading(resample=FS), **ARRAY).draw()
        return self.heard(whole.rirs)

    def heard(self, rirs: np.ndarray) -> Responses:
        """The pair's responses, from those of the whole array (6, time)."""
        pair, loudspeaker, channels = self._in_frame()
        return Responses(rirs[channels].sum(axis=0), FS, Geometry(pair), loudspeaker)

    def stand_in(self) -> "FurnishedPair":
        return FurnishedPair(self)

    def _in_frame(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pair on the source's side (2, 3) and the source (3,), with the plane at z = 0.

        Last come the indices of the channels, as (microphone and image, 2).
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
    """The same pair and plane in a furnished room, with the loudspeaker up to 15° further round."""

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

"""R3VIVAL: one lab, a loudspeaker on a circle, and an open array at the circle's centre.

The data set's own table of microphone angles does not match its recordings. The geometry here was
fitted to the direct arrivals, for the speed of sound below, and holds to about 2°.
"""

import numpy as np

from ..data import PREFIX

FS = 48_000
SPEED_OF_SOUND = 343.0
DIRECT_SOUND = 480
"""Its sample in every file: the time of flight was removed."""

_S = np.sqrt(0.5)
MICROPHONES = 0.0467 * np.array(
    [(1, 0, 0), (-1, 0, 0), (0, -_S, _S), (0, _S, _S), (0, -_S, -_S), (0, _S, -_S)]
)
"""(6, 3) in m from the centre: channels 1 to 6. Channel 7 is of another type, and 9 dB louder."""
MICROPHONES.flags.writeable = False

PANELS = (0, 100)
"""The percentage of the wall panels that absorb."""
ANGLES = tuple(range(0, 360, 30))
"""The loudspeaker's places, in degrees clockwise from +x, as the files name them."""
DISTANCE, ELEVATION = 2.0, 3.0


def file(panels: int, angle: int) -> str:
    """The `InputFile` of one measurement."""
    return f"{PREFIX}r3vival/RLRVarAcLab_Absorptive_{panels:03d}_S{angle:03d}-200_R1_FRL10cm.wav"


def source(angle: float) -> np.ndarray:
    """The loudspeaker's position (3,), in the frame of `MICROPHONES`."""
    around, up = np.radians([-angle, ELEVATION])
    return DISTANCE * np.array(
        [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
    )

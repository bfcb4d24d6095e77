"""`rirbench.inspect`, of arrays and of files."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import SPEED_OF_SOUND
from ...formats.arrays import read_array
from ...formats.stored_array import StoredArray
from ...scenes.geometry import geometry_of, geometry_of_file
from .faults import Fault
from .inspecting import inspect_array
from .measurement import Channels, Measurement, as_array, measurement_of

log = logging.getLogger(__name__)


def inspect(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    speed_of_sound: float = SPEED_OF_SOUND,
) -> list[Fault]:
    """Find the faulty channels of a microphone array.

    Args:
        rirs: The impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        spacing: Between the microphones of an even line, in m.
        positions: Or else those of any array, (channel, 3), in m.
        speed_of_sound: In m/s.

    Returns:
        A `Fault` for each finding, with channels counted from 0. It is empty for a healthy array.
        What could not be tested is logged as a warning.

    Raises:
        InputError: If the signals are not impulse responses, or the geometry is wrong.

    Examples:
        >>> xyz = rirbench.scenes.line(12, 0.03, centre=(2, 2, 1.2))
        >>> rirs = rirbench.scenes.furnished_room(
        ...     (5, 4, 3), 0.4, (4, 3, 1.5), xyz, fs=8000, samples=2000
        ... )
        >>> rirs[3] *= -1
        >>> [(fault.channels, fault.kind) for fault in rirbench.inspect(rirs, 8000, positions=xyz)]
        [((3,), 'inverted')]
    """
    array = as_array(rirs)
    geometry = geometry_of(len(array), spacing, positions)
    found = inspect_array(measurement_of(array, fs, geometry, speed_of_sound))
    for sentence in found.untested:
        log.warning(sentence)
    return found.faults


@dataclass(frozen=True)
class ArrayFile:
    """A measurement on disk. `reading` holds the options of `read_array`."""

    path: Path
    spacing: float | None
    positions: Path | None
    speed_of_sound: float
    reading: dict[str, Any]

    def read(
        self, missing: Channels | None = None, *, in_place: bool = False
    ) -> tuple[StoredArray, Measurement]:
        """`in_place` keeps the file's own coordinates, also where a spacing was given."""
        loaded = read_array(self.path, **self.reading)
        rirs = as_array(loaded.samples)
        geometry = geometry_of_file(loaded, self.spacing, self.positions)
        if in_place and not geometry.stated and loaded.positions is not None:
            geometry = geometry_of_file(loaded)
        numbers, speed = np.add(loaded.numbers, 1), self.speed_of_sound
        return loaded, measurement_of(rirs, loaded.rate, geometry, speed, missing, numbers)

"""Simulators. Each is one module or package, whose function `responses` is a `Simulator`."""

from typing import Any, Protocol

import numpy as np

from . import furnished, image_source, pyroomacoustics


class Simulator(Protocol):
    def __call__(
        self, room: Any, rng: np.random.Generator, *, fs: float, samples: int, speed_of_sound: float
    ) -> np.ndarray:
        """(microphone, time) from the emission. `room` has the `source` and the `microphones`."""


SIMULATORS: dict[str, Simulator] = {
    "furnished": furnished.responses,
    "image-source": image_source.responses,
    "pyroomacoustics": pyroomacoustics.responses,
}
"""Those of a plain `Room`, by the name that a suite's key `simulator` gives."""

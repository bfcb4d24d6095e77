"""What every simulator of a shoebox room needs to know of it."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..formats.loaded import check_size

MOST_SECONDS, MOST_SAMPLES = 10, 1_000_000


def shortest_t60(size: Sequence[float], speed_of_sound: float) -> float:
    """Sabine's T60 for walls that absorb everything."""
    return _absorption(size, 1.0, speed_of_sound)


def _absorption(size: Sequence[float], t60: float, speed_of_sound: float) -> float:
    x, y, z = size
    return 24 * np.log(10) * x * y * z / (speed_of_sound * 2 * (x * y + y * z + z * x) * t60)


def sabine_absorption(size: Sequence[float], t60: float, speed_of_sound: float) -> float:
    absorption = _absorption(size, t60, speed_of_sound)
    if absorption > 1:
        raise InputError(f"No walls give this room a T60 below {t60 * absorption:.3f} s.")
    return float(absorption)


def check_inside(size: Sequence[float], source: np.ndarray, microphones: np.ndarray) -> None:
    for name, points in [("source", source), ("array", microphones)]:
        if not ((points > 0) & (points < np.asarray(size))).all():
            raise InputError(f"The {name} is not inside the room of {list(size)} m.")
    if np.linalg.norm(microphones - source, axis=1).min() < 0.01:
        raise InputError("The source is within 1 cm of a microphone.")


def check_length(fs: float, samples: int, microphones: int) -> None:
    most = min(int(MOST_SECONDS * fs), MOST_SAMPLES)
    if not 1 <= samples <= most:
        raise InputError(
            f"A simulated response has 1 to {most:,} samples at {fs:g} Hz, not {samples:,}: "
            f"the limits are {MOST_SECONDS} s and {MOST_SAMPLES:,} samples."
        )
    check_size("The simulated array", microphones * samples)

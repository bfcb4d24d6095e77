"""Simulated arrays in shoebox rooms."""

from collections.abc import Sequence

import numpy as np

from ..acoustics.rooms import impulse_responses, simulator
from ..errors import InputError

MOST_REFLECTIONS = 120
SHORTEST_SECONDS = 0.128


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


def array_positions(centre: Sequence[float], count: int, spacing: float) -> np.ndarray:
    """(microphone, 3) in m, along x."""
    return np.asarray(centre) + np.outer((np.arange(count) - (count - 1) / 2) * spacing, [1, 0, 0])


def simulate(
    size: Sequence[float],
    t60: float,
    source: np.ndarray,
    microphones: np.ndarray,
    *,
    fs: float,
    samples: int,
    speed_of_sound: float,
) -> np.ndarray:
    """(microphone, time) from the moment of emission, by the image-source model alone."""
    check_inside(size, source, microphones)
    # Every image that arrives in time, or whose interpolation filter does, is within this order.
    # The high-pass also looks ahead, so a short response is cut from a longer one.
    reach = speed_of_sound * (max(samples, SHORTEST_SECONDS * fs) + 41) / fs
    order = int(reach * np.linalg.norm(1 / np.asarray(size))) + 3
    if order > MOST_REFLECTIONS:
        raise InputError(
            f"{samples} samples in this room need reflections of order {order}; "
            f"the limit is {MOST_REFLECTIONS}. Simulate fewer samples."
        )
    absorption = sabine_absorption(size, t60, speed_of_sound)
    # Images are all positive, and without the 10 Hz high-pass they pile up into an offset that
    # no loudspeaker makes and that flatters every method by 4 dB.
    with simulator(speed_of_sound, high_pass=True) as pra:
        # A few microphones at a time: the room keeps every image's direction for each.
        rirs = []
        for group in np.array_split(microphones, 1 + len(microphones) * order**3 // 2_000_000):
            room = pra.ShoeBox(
                size, fs=round(fs), materials=pra.Material(absorption), max_order=order
            )
            room.add_source(source).add_microphone_array(group.T)
            rirs.append(impulse_responses(room, samples))
    return np.concatenate(rirs)


def add_noise(rirs: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise, `snr` dB below the mean power of the whole array."""
    return rirs + rng.standard_normal(rirs.shape) * np.sqrt(np.mean(rirs**2) / 10 ** (snr / 10))

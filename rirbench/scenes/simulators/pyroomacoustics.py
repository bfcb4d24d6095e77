"""The image sources of pyroomacoustics. The direct sound is 1 / distance."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate, check_speed
from ...errors import InputError
from ..shoebox import check_length, checked_room, sabine_absorption

if TYPE_CHECKING:
    from ..rooms import Room

MOST_REFLECTIONS = 120
SHORTEST_SECONDS = 0.128


@contextmanager
def library(speed_of_sound: float, *, high_pass: bool) -> Iterator[Any]:
    """Yield pyroomacoustics, and leave its process-wide constants as they were found."""
    import pyroomacoustics as pra

    # Its ray tracer's output varies with the number of threads.
    wanted = {"c": speed_of_sound, "rir_hpf_enable": high_pass, "num_threads": 1}
    wanted["frac_delay_length"] = 81
    before = {name: pra.constants.get(name) for name in wanted}
    for name, value in wanted.items():
        pra.constants.set(name, value)
    try:
        yield pra
    finally:
        for name, value in before.items():
            pra.constants.set(name, value)


def impulse_responses(room: Any, samples: int | None = None) -> np.ndarray:
    """(microphone, time) of the room's first source, with time 0 at the emission."""
    room.compute_rir()
    latency = 40  # Half of the fractional-delay filter.
    responses = [channel[0][latency:][:samples] for channel in room.rir]
    length = samples or max(map(len, responses))
    return np.array(
        [np.pad(response, (0, length - len(response))) for response in responses], float
    )


def simulate(
    size: ArrayLike,
    t60: float,
    source: ArrayLike,
    microphones: ArrayLike,
    *,
    fs: float,
    samples: int,
    speed_of_sound: float,
) -> np.ndarray:
    """Simulate a shoebox by pyroomacoustics' image sources alone, as in `sim-doa`.

    Args:
        size: The room's sides (3,), in m.
        t60: The nominal reverberation time in s, which sets Sabine's absorption.
        source: Its position (3,), in m from the room's corner.
        microphones: Their positions (microphone, 3), in m, in the same frame.
        fs: The sampling rate, in Hz.
        samples: The length of each response.
        speed_of_sound: In m/s.

    Returns:
        The responses (microphone, time), from the moment of emission. The direct sound is 1 /
        distance.
    """
    sides, source, microphones = checked_room(size, source, microphones)
    check_length(check_rate(fs), samples, len(microphones))
    check_speed(speed_of_sound)
    # Every image that arrives in time, or whose interpolation filter does, is within this order.
    # The high-pass also looks ahead, so a short response is cut from a longer one.
    longest_path = speed_of_sound * (max(samples, SHORTEST_SECONDS * fs) + 41) / fs
    order = int(longest_path * np.linalg.norm(1 / sides)) + 3
    if order > MOST_REFLECTIONS:
        raise InputError(
            f"{samples} samples in this room need reflections of order {order}; "
            f"the limit is {MOST_REFLECTIONS}. Simulate fewer samples."
        )
    absorption = sabine_absorption(sides.tolist(), t60, speed_of_sound)
    # Images are all positive, and without the 10 Hz high-pass they pile up into an offset that
    # no loudspeaker makes and that flatters every method by 4 dB.
    with library(speed_of_sound, high_pass=True) as pra:
        # A few microphones at a time: the room keeps every image's direction for each.
        rirs = []
        for group in np.array_split(microphones, 1 + len(microphones) * order**3 // 2_000_000):
            room = pra.ShoeBox(
                sides, fs=round(fs), materials=pra.Material(absorption), max_order=order
            )
            room.add_source(source).add_microphone_array(group.T)
            rirs.append(impulse_responses(room, samples))
    return np.concatenate(rirs)


def responses(
    room: Room, rng: np.random.Generator, *, fs: float, samples: int, speed_of_sound: float
) -> np.ndarray:
    scene = room.size.tolist(), room.t60, room.source, room.microphones
    return simulate(*scene, fs=fs, samples=samples, speed_of_sound=speed_of_sound)

"""Shoebox rooms simulated by pyroomacoustics. The direct sound is 1 / distance."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate, check_speed
from ...errors import InputError
from ..surface import FS, SPEED_OF_SOUND, Scene
from . import check_length, checked_room, sabine_absorption

MOST_REFLECTIONS = 120
"""The highest order of image sources that `simulate` allows."""

SHORTEST_SECONDS = 0.128
"""A shorter response is cut from one of this length, since the high-pass looks ahead."""

_LATENCY = 40
"""The delay of the library's fractional-delay filter in samples, which is half its length."""

_MOST_IMAGES_AT_ONCE = 2_000_000
"""A limit on microphones × order³, since a room keeps each image's direction for each of them."""

_RAYS_AFTER = 0.002
"""The ray-traced part starts this many s after the direct sound.

The ray tracer puts a spike of random sign on each direct arrival, which no room does.
"""

_WALLS = ("west", "east", "south", "north", "ceiling", "floor")


@contextmanager
def _library(speed_of_sound: float, *, high_pass: bool) -> Iterator[Any]:
    """Yield pyroomacoustics, and leave its process-wide constants as they were found."""
    import pyroomacoustics as pra

    # Its ray tracer's output varies with the number of threads.
    wanted = {"c": speed_of_sound, "rir_hpf_enable": high_pass, "num_threads": 1}
    wanted["frac_delay_length"] = 2 * _LATENCY + 1
    before = {name: pra.constants.get(name) for name in wanted}
    for name, value in wanted.items():
        pra.constants.set(name, value)
    try:
        yield pra
    finally:
        for name, value in before.items():
            pra.constants.set(name, value)


def _impulse_responses(room: Any, samples: int | None = None) -> np.ndarray:
    """Return the responses (microphone, time) of the room's first source, from the emission."""
    room.compute_rir()
    responses = [channel[0][_LATENCY:][:samples] for channel in room.rir]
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
        samples: The length of each response, in samples.
        speed_of_sound: The speed of sound, in m/s.

    Returns:
        The responses (microphone, time), from the moment of emission. The direct sound is 1 /
        distance.
    """
    sides, source, microphones = checked_room(size, source, microphones)
    check_length(check_rate(fs), samples, len(microphones))
    check_speed(speed_of_sound)
    # Every image that arrives in time, or whose interpolation filter does, is within this order.
    longest_path = speed_of_sound * (max(samples, SHORTEST_SECONDS * fs) + (_LATENCY + 1)) / fs
    order = int(longest_path * np.linalg.norm(1 / sides)) + 3
    if order > MOST_REFLECTIONS:
        raise InputError(
            f"{samples} samples in this room need reflections of order {order}; "
            f"the limit is {MOST_REFLECTIONS}. Simulate fewer samples."
        )
    absorption = sabine_absorption(sides.tolist(), t60, speed_of_sound)
    # Images are all positive, and without the 10 Hz high-pass they pile up into an offset that
    # no loudspeaker makes and that flatters every method by 4 dB.
    with _library(speed_of_sound, high_pass=True) as pra:
        rirs, groups = [], 1 + len(microphones) * order**3 // _MOST_IMAGES_AT_ONCE
        for group in np.array_split(microphones, groups):
            room = pra.ShoeBox(
                sides, fs=round(fs), materials=pra.Material(absorption), max_order=order
            )
            room.add_source(source).add_microphone_array(group.T)
            rirs.append(_impulse_responses(room, samples))
    return np.concatenate(rirs)


def response_parts(
    scene: Scene, rng: np.random.Generator, speed_of_sound: float = SPEED_OF_SOUND, fs: float = FS
) -> np.ndarray:
    """Simulate a scene whose walls scatter, by pyroomacoustics' image sources and ray tracer.

    Args:
        scene: The `Scene` to simulate.
        rng: The NumPy generator to draw from.
        speed_of_sound: The speed of sound, in m/s.
        fs: The sampling rate, in Hz.

    Returns:
        Two parts that add up to the responses, (part, microphone, time). The first has the images
        up to order 3, and the second the ray-traced rest.
    """
    with _library(speed_of_sound, high_pass=False) as pra:
        pra.random.seed(int(rng.integers(2**31)))
        materials = {
            wall: pra.Material(float(absorption), float(scene.scattering))
            for wall, absorption in zip(_WALLS, scene.absorption, strict=True)
        }
        room = pra.ShoeBox(
            scene.size, fs=round(fs), materials=materials, max_order=3, ray_tracing=True
        )
        room.set_ray_tracing(n_rays=2000)
        room.add_source(scene.source).add_microphone_array(scene.microphones.T)
        whole = _impulse_responses(room)
        room.unset_ray_tracing()
        images = _impulse_responses(room, whole.shape[1])
    arrivals = np.linalg.norm(scene.microphones - scene.source, axis=1) / speed_of_sound
    is_late = np.arange(whole.shape[1]) / fs >= arrivals[:, None] + _RAYS_AFTER
    return np.stack([images, (whole - images) * is_late])

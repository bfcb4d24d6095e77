"""A room with walls that scatter, by the image sources and the ray tracer of pyroomacoustics."""

import numpy as np

from ..surface import FS, SPEED_OF_SOUND, Scene
from .pyroomacoustics import impulse_responses, library

_WALLS = ("west", "east", "south", "north", "ceiling", "floor")


def responses(
    room: Scene, rng: np.random.Generator, *, fs: float, samples: int, speed_of_sound: float
) -> np.ndarray:
    """They end sooner if the rays have died away."""
    return response_parts(room, rng, speed_of_sound, fs).sum(axis=0)[:, :samples]


def response_parts(
    scene: Scene, rng: np.random.Generator, speed_of_sound: float = SPEED_OF_SOUND, fs: float = FS
) -> np.ndarray:
    """Simulate a scene with pyroomacoustics.

    Args:
        scene: Any `Scene`.
        rng: A NumPy generator.
        speed_of_sound: In m/s.
        fs: The sampling rate, in Hz.

    Returns:
        (2 parts, 2 microphones, time): the images to order 3, and the ray-traced rest.
    """
    with library(speed_of_sound, high_pass=False) as pra:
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
        whole = impulse_responses(room)
        room.unset_ray_tracing()
        images = impulse_responses(room, whole.shape[1])
    # The ray tracer puts a spike of random sign on each direct arrival, which no room does.
    arrivals = np.linalg.norm(scene.microphones - scene.source, axis=1) / speed_of_sound
    is_late = np.arange(whole.shape[1]) / fs >= arrivals[:, None] + 0.002
    return np.stack([images, (whole - images) * is_late])

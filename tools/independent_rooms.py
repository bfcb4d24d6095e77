"""Measure a method on rooms from a simulator that shares no code with pyroomacoustics.

The scenes are those of `surface`. Their responses come from the image-source model below, plus a
tail of plane waves from all directions, which has a real room's spatial coherence.

    python tools/independent_rooms.py echo-search
"""

import itertools
import sys
from functools import partial

import numpy as np
from tabulate import tabulate

import rirbench
from rirbench import scenes
from rirbench.scenes.near_surface import OnFloor
from rirbench.tasks.ssl.cases import SslSettings

SCENES = 60
SAMPLES, ORDER, PLANE_WAVES = 4096, 6, 64
SIGNALS: dict[str, dict] = {
    "wn": {},
    "sp": {"emits": "speech"},
    "sp+n": {"emits": "speech", "snr": 10},
}
_FREQUENCIES = np.fft.rfftfreq(SAMPLES, 1 / scenes.FS)


def image_sources(scene: scenes.Scene, reflections: np.ndarray) -> np.ndarray:
    """Simulate the images (2, time), after Allen and Berkley.

    `reflections` (axis, near or far wall) are the shares of the amplitude that the walls reflect.
    """
    cells = np.array(list(itertools.product(range(-ORDER, ORDER + 1), repeat=3)))
    cells = cells[np.abs(cells).sum(axis=1) <= ORDER]
    images = cells * scene.size + np.where(cells % 2, scene.size - scene.source, scene.source)
    far_bounces = (np.abs(cells) + (cells > 0)) // 2
    gains = np.prod(
        reflections[:, 0] ** (np.abs(cells) - far_bounces) * reflections[:, 1] ** far_bounces,
        axis=1,
    )
    responses = np.zeros((2, SAMPLES))
    for response, microphone in zip(responses, scene.microphones, strict=True):
        distances = np.linalg.norm(images - microphone, axis=1)[:, None]
        arrivals = distances / scenes.SPEED_OF_SOUND * scenes.FS
        taps = np.round(arrivals).astype(int) + np.arange(-32, 33)
        values = (
            gains[:, None]
            / distances
            * np.sinc(taps - arrivals)
            * np.cos(np.pi * (taps - arrivals) / 66) ** 2
        )
        np.add.at(response, taps[taps < SAMPLES], values[taps < SAMPLES])
    return responses


def diffuse_tail(scene: scenes.Scene, rng: np.random.Generator) -> np.ndarray:
    """Draw a tail (2, time) of unit energy.

    It starts 2 ms after the direct sound, and decays as Eyring's formula says.
    """
    directions = rng.standard_normal((PLANE_WAVES, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    lags = (
        (scene.microphones - scene.microphones.mean(axis=0)) @ directions.T / scenes.SPEED_OF_SOUND
    )
    waves = np.fft.rfft(rng.standard_normal((PLANE_WAVES, SAMPLES)))
    field = np.fft.irfft(
        np.sum(waves * np.exp(2j * np.pi * lags[..., None] * _FREQUENCIES), axis=1)
    )
    areas = np.repeat(scene.size.prod() / scene.size, 2)
    t60 = (
        0.161
        * scene.size.prod()
        / (-areas.sum() * np.log(1 - scene.absorption @ areas / areas.sum()))
    )
    arrival = np.linalg.norm(scene.source - scene.microphones[0]) / scenes.SPEED_OF_SOUND
    time = np.arange(SAMPLES) / scenes.FS - arrival - 0.002
    tail = field * (time > 0) * 10 ** (-3 * time.clip(0) / t60)
    return tail / np.linalg.norm(tail)


def same_energies(
    room: scenes.Scene,
    rng: np.random.Generator,
    speed_of_sound: float,
    *,
    tail: np.random.Generator,
) -> np.ndarray:
    """Return images and a tail (part, 2, time), each as strong as in the suite."""
    rays = scenes.response_parts(room, rng)[1]
    walls = room.absorption[[0, 1, 2, 3, 5, 4]].reshape(3, 2)
    specular = image_sources(room, np.sqrt((1 - walls) * (1 - room.scattering)))
    return np.array([specular, diffuse_tail(room, tail) * np.linalg.norm(rays)])


def strong_tail(
    room: scenes.Scene,
    rng: np.random.Generator,
    speed_of_sound: float,
    *,
    tail: np.random.Generator,
) -> np.ndarray:
    """Return the images of walls that scatter nothing, and a tail with as much energy."""
    walls = room.absorption[[0, 1, 2, 3, 5, 4]].reshape(3, 2)
    specular = image_sources(room, np.sqrt(1 - walls))
    return np.array([specular, diffuse_tail(room, tail) * np.linalg.norm(specular)])


def main(method: str) -> None:
    rows = []
    for name, own in [
        ("pyroomacoustics", None),
        ("same energies", same_energies),
        ("strong tail", strong_tail),
    ]:
        rows.append([name])
        for signal in SIGNALS.values():
            errors = []
            for scene in range(SCENES):
                case = SslSettings(scene=scene, **signal)
                simulator = partial(own, tail=case.rng("tail")) if own else scenes.response_parts
                problem, truth = case.case_from(OnFloor(simulator=simulator))
                answer = rirbench.solve(method, problem)
                errors.append(
                    np.array([answer.azimuth, answer.elevation], float)
                    - [truth.azimuth, truth.elevation]
                )
            rows[-1].append("{:.1f} / {:.1f}".format(*100 * np.mean(np.abs(errors) < 10, axis=0)))
    print(tabulate(rows, ["Percent under 10°, azimuth / elevation", *SIGNALS], "pipe"))


if __name__ == "__main__":
    main(*sys.argv[1:])

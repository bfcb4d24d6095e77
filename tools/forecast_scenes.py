"""Arrays with points on, beside and beyond them, for the trial of the forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from repair_scenes import SHAPES, Scene, furnished, measured_part, octahedron, ring

from rirbench.acoustics.diffuse import blind_axes

PLACES = ["dead channel", "between", "beside", "beyond"]


@dataclass(frozen=True)
class Job:
    """One trial. `options` ask `interpolate` for responses whose `truth` (point, time) is known."""

    place: str
    scene: Scene
    options: dict[str, Any]
    truth: np.ndarray


def forecast_jobs(count: int, seed: int) -> Iterator[Job]:
    """Yield the trials. Three in five are in furnished rooms, and the others are measured."""
    for number in range(seed, seed + count):
        rng, place, turn = np.random.default_rng(number), PLACES[number % 4], number // 4
        if turn % 5 < 3:
            yield _furnished(number, rng.choice(["line", "line", "plane", *SHAPES]), place, rng)
        else:
            yield _measured(int(rng.integers(2**31)), place, rng)


def _dead(scene: Scene, rng: np.random.Generator) -> Job:
    size = 2 if len(scene.rirs) > 8 and rng.random() < 0.3 else 1
    dead = rng.integers(len(scene.rirs) - size + 1) + np.arange(size)
    return Job(PLACES[0], scene, {"missing": dead}, scene.rirs[dead])


def _split(place: str, scene: Scene, kept: Any, wanted: Any) -> Job:
    array = replace(scene, rirs=scene.rirs[kept], positions=scene.positions[kept])
    return Job(place, array, {"at": scene.positions[wanted]}, scene.rirs[wanted])


def _furnished(seed: int, kind: str, place: str, rng: np.random.Generator) -> Job:
    scene = furnished(seed, kind)
    if place == PLACES[0]:
        return _dead(scene, rng)
    points, start = scene.positions, rng.integers(len(scene.positions) - 1)
    target = points[start] + rng.uniform(0.2, 0.8) * (points[start + 1] - points[start])
    distance, axes = np.exp(rng.uniform(np.log(0.01), np.log(0.2))), blind_axes(points)
    if place == "beside" and len(axes):
        aside = rng.standard_normal(len(axes)) @ axes
        target = target + distance * aside / np.linalg.norm(aside)
    elif place != "between":
        outwards = points[-1] - points.mean(axis=0)
        target = points[-1] + distance * outwards / np.linalg.norm(outwards)
    return _split(place, furnished(seed, kind, target[None]), slice(-1), [-1])


def _measured(seed: int, place: str, rng: np.random.Generator) -> Job:
    if place == PLACES[0]:
        return _dead([measured_part, measured_part, octahedron, ring][seed % 4](seed // 4), rng)
    if place == "beside":  # Four of R3VIVAL's microphones are a square, and two lie before it.
        return _split(place, octahedron(seed), slice(2, 6), [seed // 24 % 2])
    if place == "beyond" and seed % 3 == 0:
        return _split(place, ring(seed // 3), slice(5), [6])
    scene = measured_part(seed)
    if place == "between":
        return _split(place, scene, slice(0, None, 2), slice(1, -1, 2))
    gap = int(rng.integers(1, 4))
    return _split(place, scene, slice(gap, None), [0])

"""Training rooms: floors, tables and furnished rooms, with pairs that vary beyond the suites."""

from dataclasses import dataclass, replace

import numpy as np

from rirbench import scenes
from rirbench.scenes import FS, MIRROR, microphones_in_frame

from .scope import HEIGHTS, SPACINGS

SAMPLES = 4096
WALL_GAP = (0.03, 0.6)
"""In m."""


@dataclass(frozen=True)
class Room:
    """The `sources` (source, 3) have the responses `early` + `tails`, each (source, 2, time)."""

    pair: np.ndarray
    sources: np.ndarray
    early: np.ndarray
    tails: np.ndarray
    has_echo: bool = True


def pick(rng: np.random.Generator, *choices: tuple[float, scenes.Range]) -> scenes.Range:
    """One of the ranges, each of which comes with its probability."""
    return choices[rng.choice(len(choices), p=[share for share, _ in choices])][1]


def _log_uniform(rng: np.random.Generator, *choices: tuple[float, scenes.Range]) -> float:
    return float(np.exp(rng.uniform(*np.log(pick(rng, *choices)))))


def _walls_nearby(rng: np.random.Generator) -> range:
    """The axes across which a wall is near: none, one, or both in a corner."""
    return range(rng.choice(3, p=[0.8, 0.15, 0.05]))


def _low_pair(rng: np.random.Generator) -> np.ndarray:
    """Mostly low and level, as in a device, and turned at random."""
    spacing = _log_uniform(rng, (0.65, (0.04, 0.13)), (0.35, SPACINGS))
    lowest = _log_uniform(
        rng, (0.06, (HEIGHTS[0], 0.015)), (0.72, (0.015, 0.12)), (0.22, (0.1, 0.3))
    )
    rise = spacing * rng.random() if rng.random() < 0.4 else 0
    x, y, _ = scenes.direction(rng.uniform(0, 360), 0)
    turn = np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]])
    return microphones_in_frame(spacing, rng.permutation([lowest, lowest + rise])) @ turn


def _above(rng: np.random.Generator, pair: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """A source in any direction and 0.6 to 5 m away, within the room up to its far `corner`."""
    while True:
        elevation = np.degrees(np.arcsin(rng.uniform(0.05, 1)))
        away = scenes.direction(rng.uniform(0, 360), elevation) * _log_uniform(rng, (1, (0.6, 5)))
        source = pair.mean(axis=0) * [1, 1, 0] + away
        if (source[:2] > 0.3).all() and (source < corner - 0.2).all():
            return source


def on_a_floor(rng: np.random.Generator, count: int) -> Room:
    """From pyroomacoustics, with the pair in any orientation."""
    ranges = scenes.Ranges(
        spacing=_log_uniform(rng, (0.55, (0.08, 0.125)), (0.45, SPACINGS)),
        heights=pick(rng, (0.85, (0.02, 0.3)), (0.05, (0.005, 0.1)), (0.1, (0.1, HEIGHTS[1]))),
        surface_absorption=pick(rng, (0.8, (0, 0.5)), (0.11, (0.5, 0.9)), (0.09, (1, 1))),
        wall_absorption=pick(rng, (0.7, (0.5, 1)), (0.15, (0.2, 0.9)), (0.15, (0.1, 0.5))),
        scattering=rng.uniform(
            *pick(rng, (0.55, (0.4, 0.6)), (0.3, (0.02, 0.7)), (0.15, (0, 0.05)))
        ),
        nearest=0.6,
    )
    scene = scenes.draw_scene(rng, ranges)
    for axis in _walls_nearby(rng):
        scene = scenes.beside_a_wall(rng, scene, WALL_GAP, axis)
    others = [scenes.draw_source(rng, scene.size, scene.microphones) for _ in range(count - 1)]
    sources = np.array([scene.source, *others])
    early, tails = parts = np.zeros((2, count, 2, SAMPLES), np.float32)
    for number, source in enumerate(sources):
        found = scenes.response_parts(replace(scene, source=source), rng)[..., :SAMPLES]
        parts[:, number, :, : found.shape[-1]] = found
    if rng.random() < 0.5:  # A real room's tail is coherent at low frequencies; this one is not.
        tails = np.array([scenes.make_diffuse(tail, ranges.spacing) for tail in tails])
    return Room(scene.microphones, sources, early, tails, scene.absorption[-1] < 1)


def at_a_table(rng: np.random.Generator, count: int) -> Room:
    """The table may be endless, or absent."""
    table = replace(
        scenes.draw_table(rng, _low_pair(rng), pick(rng, (0.2, (0.1, 0.3)), (0.8, (0.25, 0.9)))),
        reflection=rng.uniform(*pick(rng, (0.72, (0.85, 1)), (0.16, (0.4, 0.85)), (0.12, (0, 0)))),
        directivity=rng.uniform(0, 0.95),
        scattering=rng.uniform(0.02, 0.5),
    )
    talkers = [table, *(scenes.with_talker(table, rng) for _ in range(count - 1))]
    if (kind := rng.random()) < 0.4:
        source = _above(rng, table.microphones, table.size - [0, 0, table.height])
        facing = rng.normal(0, 0.4, 3) + table.microphones[0] - source
        talkers[0] = replace(table, source=source, facing=facing / np.linalg.norm(facing))
    if kind < 0.3:
        talkers = [replace(each, edges=np.array([[-1e3, -1e3], [1e3, 1e3]])) for each in talkers]
    parts = [scenes.table_responses(each, rng, samples=SAMPLES) for each in talkers]
    early, tails = np.swapaxes(parts, 0, 1)
    has_echo = np.abs(scenes.echo_strength(talkers[0], np.linspace(20, 100, 9))).mean() > 0.2
    sources = np.array([each.source for each in talkers])
    return Room(
        table.microphones, sources, early, tails * (0.02 if rng.random() < 0.12 else 1), has_echo
    )


def furnished(rng: np.random.Generator, count: int) -> Room:
    """On the room's floor, or above an endless plane within it, with a coloured loudspeaker.

    Such a plane adds to each microphone what its mirror image would hear.
    """
    size, pair = rng.uniform([3.5, 3.5, 2.4], [10, 8, 4]), _low_pair(rng)
    lift = np.array([0, 0, rng.uniform(0.8, 2.5) if rng.random() < 0.7 else 0])
    size += lift
    pair[:, :2] += rng.uniform(0.7, size[:2] - 0.7)
    for axis in _walls_nearby(rng):
        pair[:, axis] += rng.uniform(*WALL_GAP) - pair[:, axis].min()
    points = np.r_[pair, pair * MIRROR] + lift if lift.any() else pair
    sources = np.array([_above(rng, pair, size - lift) for _ in range(count)])
    t60, seed, heard = rng.uniform(0.25, 0.9), rng.integers(2**32), []
    reflection = rng.uniform(*pick(rng, (0.75, (0.9, 1)), (0.25, (0.5, 0.9))))
    for source in sources + lift:
        aside = rng.normal(0, 0.3, 3) * np.linalg.norm(source - points[0])
        facing = np.clip(points[0] + aside, 0, size)
        rirs = scenes.furnished_room(
            size, t60, source, points, fs=FS, samples=SAMPLES, rng=seed, facing=facing
        )
        heard.append(rirs[:2] + reflection * rirs[2:] if lift.any() else rirs)
    # The late sound is apart, so that each recording can have more or less of it.
    arrivals = np.linalg.norm(sources - pair[0], axis=1) / scenes.SPEED_OF_SOUND
    is_late = (np.arange(SAMPLES) / FS > arrivals[:, None] + 0.02)[:, None]
    return Room(pair, sources, heard * ~is_late, heard * is_late)

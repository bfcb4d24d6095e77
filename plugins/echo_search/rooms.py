"""Training rooms: floors, tables, furnished rooms and the open air, varied beyond the suites."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from rirbench import scenes
from rirbench.scenes import FS, MIRROR, SPEED_OF_SOUND, microphones_in_frame

from .scope import HEIGHTS, SPACINGS

SAMPLES = 4096
WALL_GAP = (0.03, 0.6)
"""The range of distances from the pair to a nearby wall, in m."""

_LEVEL = np.eye(3)


@dataclass(frozen=True)
class TrainingRoom:
    """A simulated room, whose `sources` (source, 3) have the responses `early` + `tails`.

    Both parts have shape (source, 2, time).
    """

    pair: np.ndarray
    sources: np.ndarray
    early: np.ndarray
    tails: np.ndarray
    has_echo: bool = True


def pick(rng: np.random.Generator, *choices: tuple[float, scenes.Range]) -> scenes.Range:
    """Draw one range from `choices`, which are pairs of a probability and a range."""
    return choices[rng.choice(len(choices), p=[share for share, _ in choices])][1]


def _log_uniform(rng: np.random.Generator, *choices: tuple[float, scenes.Range]) -> float:
    return float(np.exp(rng.uniform(*np.log(pick(rng, *choices)))))


def _walls_nearby(rng: np.random.Generator) -> range:
    """Draw the axes along which a wall is near: none, one, or both in a corner."""
    return range(rng.choice(3, p=[0.8, 0.15, 0.05]))


def _low_pair(rng: np.random.Generator) -> np.ndarray:
    """Draw a pair (2, 3) that is turned at random, and usually low and level as in a device."""
    spacing = _log_uniform(rng, (0.65, (0.04, 0.13)), (0.35, SPACINGS))
    lowest = _log_uniform(
        rng, (0.06, (HEIGHTS[0], 0.015)), (0.72, (0.015, 0.12)), (0.22, (0.1, 0.3))
    )
    rise = spacing * rng.random() if rng.random() < 0.4 else 0
    x, y, _ = scenes.direction(rng.uniform(0, 360), 0)
    turn = np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]])
    return microphones_in_frame(spacing, rng.permutation([lowest, lowest + rise])) @ turn


def _away(rng: np.random.Generator) -> np.ndarray:
    """Draw the vector from under the pair to a source above the surface, 0.6 to 5 m away."""
    elevation = np.degrees(np.arcsin(rng.uniform(0.05, 1)))
    return scenes.direction(rng.uniform(0, 360), elevation) * _log_uniform(rng, (1, (0.6, 5)))


def _away_within(
    rng: np.random.Generator, foot: np.ndarray, size: np.ndarray, turn: np.ndarray = _LEVEL
) -> np.ndarray:
    """Draw as `_away` does, but keep the source inside a room.

    `turn` rotates row vectors from the surface's frame to the room's.
    """
    while True:
        source = foot + (away := _away(rng)) @ turn
        if (source > [0.3, 0.3, 0]).all() and (source < size - 0.2).all():
            return away


def _reflections(rng: np.random.Generator) -> np.ndarray:
    """Draw the amplitude (2, 1) of each microphone's echo, relative to its direct sound."""
    strength = rng.uniform(*pick(rng, (0.75, (0.9, 1)), (0.25, (0.5, 0.9))))
    # No real microphone hears two directions quite alike.
    return strength * 10 ** (rng.normal(0, 0.5, (2, 1)) / 20)


def on_a_floor(rng: np.random.Generator, count: int) -> TrainingRoom:
    """Simulate a room with pyroomacoustics, with the pair above its floor in any orientation."""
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
    return TrainingRoom(scene.microphones, sources, early, tails, scene.absorption[-1] < 1)


def at_a_table(rng: np.random.Generator, count: int) -> TrainingRoom:
    """Simulate a pair at a table, which may also be infinite or absent."""
    table = replace(
        scenes.draw_table(rng, _low_pair(rng), pick(rng, (0.2, (0.1, 0.3)), (0.8, (0.25, 0.9)))),
        reflection=rng.uniform(*pick(rng, (0.72, (0.85, 1)), (0.16, (0.4, 0.85)), (0.12, (0, 0)))),
        directivity=rng.uniform(0, 0.95),
        scattering=rng.uniform(0.02, 0.5),
    )
    talkers = [table, *(scenes.with_talker(table, rng) for _ in range(count - 1))]
    if (kind := rng.random()) < 0.4:
        foot = table.microphones.mean(axis=0) * [1, 1, 0]
        source = foot + _away_within(rng, foot, table.size - [0, 0, table.height])
        facing = rng.normal(0, 0.4, 3) + table.microphones[0] - source
        talkers[0] = replace(table, source=source, facing=facing / np.linalg.norm(facing))
    if kind < 0.3:
        talkers = [replace(each, edges=np.array([[-1e3, -1e3], [1e3, 1e3]])) for each in talkers]
    parts = [scenes.table_responses(each, rng, samples=SAMPLES) for each in talkers]
    early, tails = np.swapaxes(parts, 0, 1)
    has_echo = np.abs(scenes.echo_strength(talkers[0], np.linspace(20, 100, 9))).mean() > 0.2
    sources = np.array([each.source for each in talkers])
    return TrainingRoom(
        table.microphones, sources, early, tails * (0.02 if rng.random() < 0.12 else 1), has_echo
    )


def furnished(rng: np.random.Generator, count: int) -> TrainingRoom:
    """Simulate a furnished room with a coloured loudspeaker, and a pair on its floor or a plane.

    The plane is infinite, and adds to each microphone what its mirror image would hear. It is
    usually tilted. With a level plane the ceiling's echo always comes from above the source, and
    the network would learn to compensate for that.
    """
    size, pair = rng.uniform([3.5, 3.5, 2.4], [10, 8, 4]), _low_pair(rng)
    foot, turn = rng.uniform(1, size - 1), _LEVEL
    if is_on_the_floor := (kind := rng.random()) < 0.25:
        foot[2] = 0
    if kind < 0.45:
        for axis in _walls_nearby(rng):
            foot[axis] = rng.uniform(*WALL_GAP) - pair[:, axis].min()
    else:
        turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        turn *= np.sign(turn[2] @ (size / 2 - foot))  # The surface faces the room.
    points = foot + (pair if is_on_the_floor else np.r_[pair, pair * MIRROR]) @ turn
    sources = np.array([_away_within(rng, foot, size, turn) for _ in range(count)])
    t60, seed, heard = rng.uniform(0.25, 0.9), rng.integers(2**32), []
    reflections = _reflections(rng)
    for source in foot + sources @ turn:
        facing = np.clip(foot + rng.normal(0, 0.3, 3) * np.linalg.norm(source - foot), 0, size)
        rirs = scenes.furnished_room(
            size, t60, source, points, fs=FS, samples=SAMPLES, rng=seed, facing=facing
        )
        heard.append(rirs if is_on_the_floor else rirs[:2] + reflections * rirs[2:])
    # The late sound is kept separate, so that each recording can have more or less of it.
    arrivals = np.linalg.norm(sources, axis=1) / SPEED_OF_SOUND
    is_late = (np.arange(SAMPLES) / FS > arrivals[:, None] + 0.02)[:, None]
    return TrainingRoom(pair, sources, heard * ~is_late, heard * is_late)


def in_the_open(rng: np.random.Generator, count: int) -> TrainingRoom:
    """Simulate the direct sound and the surface's echo, with a usually faint diffuse tail."""
    pair, sources = _low_pair(rng), np.array([_away(rng) for _ in range(count)])
    distances = np.linalg.norm(sources[:, None, None] - [pair, pair * MIRROR], axis=-1)[..., None]
    waves = np.sinc(np.arange(SAMPLES) - 64 - distances * FS / SPEED_OF_SOUND) / distances
    noise = rng.standard_normal((count, 2, SAMPLES)) * np.linspace(0, 1, SAMPLES)[::-1] ** 3
    spacing = float(np.linalg.norm(pair[1] - pair[0]))
    tails = np.array([scenes.make_diffuse(x, spacing) for x in noise])
    tails *= 10 ** rng.uniform(-4.5, -2)
    return TrainingRoom(pair, sources, waves[:, 0] + _reflections(rng) * waves[:, 1], tails)

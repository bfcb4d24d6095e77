"""Training examples: rooms, tables and pairs that vary well beyond the suites'."""

from dataclasses import dataclass, replace

import numpy as np

from rirbench import scenes
from rirbench.scenes import (
    FS,
    MIRROR,
    SPEED_OF_SOUND,
    bearing_of,
    microphones_in_frame,
    training_rng,
)

from .evidence import gather_evidence
from .network import ECHO, HEIGHTS, NO_ECHO, NO_SOURCE, SPACINGS
from .sounds import recording, recording_of_nothing

LONGEST_RESPONSE = 5000
VIEWS = 4
"""Recordings of each room."""


@dataclass(frozen=True)
class _Room:
    """`early` and `tail` add up to the response (2, time). `rival` is a second source's."""

    pair: np.ndarray
    source: np.ndarray
    early: np.ndarray
    tail: np.ndarray
    rival: np.ndarray | None
    has_echo: bool


def pick(rng: np.random.Generator, *choices: tuple[float, scenes.Range]) -> scenes.Range:
    return choices[rng.choice(len(choices), p=[share for share, _ in choices])][1]


def _log_uniform(rng: np.random.Generator, *choices: tuple[float, scenes.Range]) -> float:
    return float(np.exp(rng.uniform(*np.log(pick(rng, *choices)))))


def free_field(scene: scenes.Scene) -> np.ndarray:
    """The direct sound and the surface's echo alone."""
    points = np.array([scene.microphones, scene.microphones * MIRROR])
    distances = np.linalg.norm(points - scene.source, axis=-1)[..., None]
    gains = np.array([1, np.sqrt(1 - scene.absorption[-1])])[:, None, None] / distances
    return np.sum(gains * np.sinc(np.arange(1024) - 64 - distances * FS / SPEED_OF_SOUND), axis=0)


def _on_a_floor(rng: np.random.Generator, has_rival: bool) -> _Room:
    """From pyroomacoustics, with the pair in any orientation."""
    ranges = scenes.Ranges(
        spacing=_log_uniform(rng, (0.5, (0.08, 0.125)), (0.5, SPACINGS)),
        heights=pick(rng, (0.82, (0.02, 0.3)), (0.06, (0.005, 0.1)), (0.12, (0.1, HEIGHTS[1]))),
        surface_absorption=pick(rng, (0.76, (0, 0.5)), (0.1, (0.5, 0.9)), (0.14, (1, 1))),
        wall_absorption=pick(rng, (0.7, (0.5, 1)), (0.15, (0.2, 0.9)), (0.15, (0.1, 0.5))),
        scattering=rng.uniform(*pick(rng, (0.55, (0.4, 0.6)), (0.45, (0.02, 0.7)))),
        nearest=0.6,
    )
    scene = scenes.draw_scene(rng, ranges)
    early, tail = scenes.response_parts(scene, rng)[..., :LONGEST_RESPONSE]
    if rng.random() < 0.5:  # A real room's tail is coherent at low frequencies; this one is not.
        tail = scenes.make_diffuse(tail, ranges.spacing)
    if rng.random() < 0.05:
        early, tail = free_field(scene), 1e-3 * tail[:, :1024]
        tail = np.pad(tail, [(0, 0), (0, 1024 - tail.shape[1])])
    rival = None
    if has_rival:
        other = replace(scene, source=scenes.draw_source(rng, scene.size, scene.microphones))
        rival = scenes.response_parts(other, rng).sum(axis=0)[:, :LONGEST_RESPONSE]
    return _Room(scene.microphones, scene.source, early, tail, rival, scene.absorption[-1] < 1)


def _anywhere_above(table: scenes.Table, rng: np.random.Generator) -> scenes.Table:
    """The source moved to any direction, or left where it is if that lies outside the room."""
    centre = table.microphones.mean(axis=0) * [1, 1, 0]
    towards = scenes.direction(rng.uniform(0, 360), np.degrees(np.arcsin(rng.uniform(0.05, 1))))
    for _ in range(20):
        source = centre + towards * _log_uniform(rng, (1, (0.7, 5)))
        highest = table.size - [0.3, 0.3, table.height + 0.1]
        if (source[:2] > 0.3).all() and (source < highest).all():
            facing = rng.normal(0, 0.4, 3) - towards
            return replace(table, source=source, facing=facing / np.linalg.norm(facing))
    return table


def _at_a_table(rng: np.random.Generator, has_rival: bool) -> _Room:
    """Mostly low and level, as devices are. The table may be endless, or absent."""
    spacing = _log_uniform(rng, (0.55, (0.04, 0.13)), (0.45, SPACINGS))
    lowest = _log_uniform(
        rng, (0.07, (HEIGHTS[0], 0.015)), (0.68, (0.015, 0.12)), (0.25, (0.1, 0.3))
    )
    rise = spacing * rng.random() * (rng.random() < 0.45)
    x, y, _ = scenes.direction(rng.uniform(0, 360), 0)
    turn = np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]])
    pair = microphones_in_frame(spacing, rng.permutation([lowest, lowest + rise])) @ turn
    table = replace(
        scenes.draw_table(rng, pair, pick(rng, (0.2, (0.1, 0.3)), (0.8, (0.25, 0.9)))),
        reflection=rng.uniform(*pick(rng, (0.7, (0.85, 1)), (0.16, (0.4, 0.85)), (0.14, (0, 0)))),
        directivity=rng.uniform(0, 0.95),
        scattering=rng.uniform(0.02, 0.5),
    )
    rival = None
    if has_rival:
        rival = scenes.table_responses(scenes.with_talker(table, rng), rng).sum(axis=0)
    if (kind := rng.random()) < 0.6:
        table = replace(table, height=rng.uniform(0, 1.2) if kind < 0.5 else table.height)
        table = _anywhere_above(table, rng)
    if kind < 0.5:
        table = replace(table, edges=np.array([[-1e3, -1e3], [1e3, 1e3]]))
    early, tail = scenes.table_responses(table, rng)
    tail *= 0.03 if rng.random() < 0.08 else 1
    has_echo = np.abs(scenes.echo_strength(table, np.linspace(20, 100, 9))).mean() > 0.2
    return _Room(table.microphones, table.source, early, tail, rival, has_echo)


def examples(seed: int, shard: int, rooms: int) -> dict[str, np.ndarray]:
    """`evidence`, `geometry`, `truth` and `kind`, as the network takes them, for each recording."""
    rng = training_rng("echo-search", seed, shard)
    evidence, geometry, truths, kinds = [], [], [], []
    for _ in range(rooms):
        room = (_on_a_floor if rng.random() < 0.45 else _at_a_table)(rng, rng.random() < 0.25)
        pair, truth = room.pair, bearing_of(room.pair, room.source, SPEED_OF_SOUND)
        spacing = float(np.linalg.norm(pair[1] - pair[0]))
        distance = np.linalg.norm(room.source - pair.mean(axis=0) * [1, 1, 0])
        rival = None if room.rival is None else room.rival.astype(np.float32)
        for _ in range(VIEWS):
            responses = room.early + room.tail * rng.choice([-1, 1]) * 10 ** rng.uniform(-0.2, 0.2)
            if rng.random() < 0.04:
                heard = recording_of_nothing(responses, room.tail, spacing, rng)
                kinds.append(NO_SOURCE)
            else:
                heard = recording(responses, rival, spacing, rng)
                kinds.append(ECHO if room.has_echo else NO_ECHO)
            evidence.append(gather_evidence(heard, FS))
            across = 2 * microphones_in_frame(spacing, pair[:, 2])[1, 0]
            geometry.append([across, *pair[:, 2], FS / SPEED_OF_SOUND])
            truths.append([truth.azimuth, truth.elevation, np.log(distance)])
    return {
        "evidence": np.array(evidence, np.float16),
        "geometry": np.array(geometry, np.float32),
        "truth": np.array(truths, np.float32),
        "kind": np.array(kinds),
    }

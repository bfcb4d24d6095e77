"""The aiming network's examples: a pair near a floor, with noise and mild faults."""

from dataclasses import replace

import numpy as np

from rirbench import scenes
from rirbench.scenes import (
    FS,
    SPEED_OF_SOUND,
    bearing_of,
    microphones_in_frame,
    training_rng,
    training_speech,
)

from ..evidence import gather_evidence
from ..examples import LONGEST_RESPONSE, free_field, pick
from ..network import HEIGHTS, SPACINGS
from ..sounds import coloured

VIEWS = 3
"""Recordings of each room."""


def _draw_scene(rng: np.random.Generator) -> scenes.Scene:
    spacing = np.exp(rng.uniform(*np.log(pick(rng, (0.5, (0.08, 0.125)), (0.5, SPACINGS)))))
    ranges = scenes.Ranges(
        spacing=spacing,
        heights=pick(rng, (0.8, (0.02, 0.3)), (0.08, (0.005, 0.1)), (0.12, (0.1, HEIGHTS[1]))),
        surface_absorption=pick(rng, (0.8, (0, 0.5)), (0.14, (0.5, 0.9)), (0.06, (0.99, 1))),
        wall_absorption=pick(rng, (0.7, (0.5, 1)), (0.15, (0.2, 0.9)), (0.15, (0.1, 0.5))),
        scattering=rng.uniform(*pick(rng, (0.5, (0.4, 0.6)), (0.5, (0.02, 0.7)))),
        nearest=0.6,
    )
    scene = scenes.draw_scene(rng, ranges)
    if rng.random() < 0.1:  # Someone at the same table.
        for _ in range(30):
            source = scenes.draw_source(rng, scene.size, scene.microphones, 0.6)
            if np.linalg.norm(source - scene.microphones[0]) < 1.5:
                return replace(scene, source=source)
    return scene


def _recording(
    responses: np.ndarray, rival: np.ndarray | None, spacing: float, rng: np.random.Generator
) -> np.ndarray:
    knots = np.array([0, 150, 400, 1000, 2000, 4000, 8000])
    seconds = rng.uniform(1, 5) if rng.random() < 0.9 else rng.uniform(0.1, 1)
    if rng.random() < 0.85:
        emitted = training_speech(rng, seconds).astype(np.float32)
    else:
        emitted = rng.standard_normal(int(min(seconds, 1.5) * FS), np.float32)
    if rng.random() < 0.6:
        responses = coloured(
            np.pad(responses, [(0, 0), (64, 0)]), rng.normal(0, 4, len(knots)), knots
        )
    if rng.random() < 0.3:
        responses = scenes.mismatch(responses, rng.uniform(0, 3), rng.uniform(0, 15), rng)
    heard = scenes.record(emitted, responses.astype(np.float32))
    if rival is not None and rng.random() < 0.7:
        talk = np.resize(training_speech(rng, max(seconds, 1)), len(emitted))
        heard = scenes.mix(heard, scenes.record(talk, rival), rng.uniform(5, 20))
    if (kind := rng.random()) < 0.75:
        noise = rng.standard_normal(heard.shape, np.float32)
        if rng.random() < 0.3:
            noise = scenes.make_diffuse(noise, spacing)
        if rng.random() < 0.25:
            noise = coloured(noise, -rng.uniform(0, 5) * np.arange(len(knots)), knots)
        heard = scenes.mix(heard, noise, -40 if kind < 0.01 else rng.triangular(-7, 2, 35))
    if rng.random() < 0.08:
        cutoff = rng.uniform(3300, 7000)
        heard = coloured(
            heard, np.array([0, -rng.uniform(50, 100)]), np.array([cutoff, cutoff + 500])
        )
    return heard


def plain_examples(seed: int, shard: int, rooms: int) -> dict[str, np.ndarray]:
    """`evidence`, `geometry` and `truth`, as the network takes them, for each recording."""
    rng = training_rng("echo-search", seed, shard)
    evidence, geometry, truths = [], [], []
    for _ in range(rooms):
        scene = _draw_scene(rng)
        pair, truth = scene.microphones, bearing_of(scene.microphones, scene.source, SPEED_OF_SOUND)
        spacing = float(np.linalg.norm(pair[1] - pair[0]))
        distance = np.linalg.norm(scene.source - pair.mean(axis=0) * [1, 1, 0])
        images, rays = scenes.response_parts(scene, rng)[..., :LONGEST_RESPONSE]
        rival = None
        if rng.random() < 0.15:
            other = replace(scene, source=scenes.draw_source(rng, scene.size, pair))
            rival = scenes.response_parts(other, rng).sum(axis=0)
        for _ in range(VIEWS):
            tail = rays * rng.choice([-1, 1], (2, 1)) * 10 ** (rng.uniform(-4, 5) / 20)
            # A real room's tail is coherent at low frequencies; the ray tracer's is not.
            tail = scenes.make_diffuse(tail, spacing) if rng.random() < 0.5 else tail
            responses = free_field(scene) if rng.random() < 0.04 else images + tail
            evidence.append(gather_evidence(_recording(responses, rival, spacing, rng), FS))
            across = 2 * microphones_in_frame(spacing, pair[:, 2])[1, 0]
            geometry.append([across, *pair[:, 2], FS / SPEED_OF_SOUND])
            truths.append([truth.azimuth, truth.elevation, np.log(distance)])
    return {
        "evidence": np.array(evidence, np.float16),
        "geometry": np.array(geometry, np.float32),
        "truth": np.array(truths, np.float32),
    }

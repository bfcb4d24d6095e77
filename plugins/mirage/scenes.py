"""The simulated rooms that both MIRAGE networks train on."""

import numpy as np

from rirbench import scenes
from rirbench.scenes import delays, training_rng

KEPT_SAMPLES = 2560
"""The number of samples that are kept of each response, which is 160 ms."""


def rooms(seed: int, shard: int, count: int) -> dict[str, np.ndarray]:
    """Return `responses` (scene, part, microphone, time), and `delays` (scene, 3) in seconds."""
    rng = training_rng("mirage", seed, shard)
    responses = np.zeros((count, 2, 2, KEPT_SAMPLES), np.float16)
    targets: list[np.ndarray] = []
    while len(targets) < count:
        scene = scenes.draw_scene(rng, scenes.Ranges())
        target = delays(scene.microphones, scene.source, scenes.SPEED_OF_SOUND)
        if abs(target[0] - target[1]) < 1e-6:  # The echo then cancels out of the features.
            continue
        parts = scenes.response_parts(scene, rng)[..., :KEPT_SAMPLES]
        responses[len(targets), ..., : parts.shape[-1]] = parts / np.abs(parts).max()
        targets.append(target)
    return {"responses": responses, "delays": np.array(targets)}

"""Features for training, from the simulated rooms."""

from pathlib import Path

import numpy as np

from rirbench import scenes
from rirbench.scenes import FS, training_rng, training_speech

from .features import features


def _heard(responses: np.ndarray, noisy: bool, rng: np.random.Generator) -> np.ndarray:
    is_speech = noisy and rng.random() < 0.8
    emitted = training_speech(rng, rng.uniform(1, 4)) if is_speech else rng.standard_normal(FS)
    heard = scenes.record(emitted.astype(np.float32), responses)
    if noisy and rng.random() < 0.8:
        heard = scenes.mix(heard, rng.standard_normal(heard.shape, np.float32), rng.uniform(-3, 25))
    return heard


def examples(rooms: Path, noisy: bool, view: int) -> dict[str, np.ndarray]:
    """Return `features` (scene, 1534) and `delays` (scene, 3). Each `view` draws new signals."""
    rng = training_rng("mirage examples", rooms.name, noisy, view)
    with np.load(rooms) as shard:
        responses, delays = shard["responses"].astype(np.float32), shard["delays"]
    # The ray-traced part has random signs, so negating it gives another, equally likely room.
    signs = np.array([[(-1) ** view], [(-1) ** (view + view // 2)]], np.float32)
    rows = [features(_heard(images + signs * rays, noisy, rng), FS) for images, rays in responses]
    return {"features": np.array(rows, np.float16), "delays": delays}

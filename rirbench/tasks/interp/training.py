"""Random rooms for training and tuning."""

from collections.abc import Iterator

import numpy as np

from ...hashing import seed_from
from ...scenes import masks, shoebox
from .problem import InterpProblem, hide


def training_cases(seed: int = 0) -> Iterator[tuple[InterpProblem, np.ndarray]]:
    """Endless (problem, truth): 16 to 64 microphones, 1024 samples, and noise in half of them."""
    rng = np.random.default_rng(seed_from("interp training", seed))
    while True:
        size = rng.uniform([4, 3, 2.4], [10, 8, 4])
        count, spacing = int(rng.integers(16, 65)), rng.uniform(0.02, 0.05)
        margin = np.array([count * spacing / 2, 0, 0]) + 0.3
        microphones = shoebox.array_positions(rng.uniform(margin, size - margin), count, spacing)
        source = rng.uniform(0.3, size - 0.3)
        if np.linalg.norm(microphones - source, axis=1).min() < 0.3:
            continue
        facts = {"fs": float(rng.choice([8000, 11025, 16000])), "speed_of_sound": 343.0}
        t60 = rng.uniform(0.2, 0.9)
        truth = shoebox.simulate(size.tolist(), t60, source, microphones, samples=1024, **facts)
        draw = masks.block_mask if rng.random() < 0.5 else masks.random_mask
        observed = draw(count, round(count * rng.uniform(0.2, 0.9)), rng)
        given = shoebox.add_noise(truth, rng.uniform(0, 50), rng) if rng.random() < 0.5 else truth
        yield hide(given, observed, spacing=spacing, **facts), truth

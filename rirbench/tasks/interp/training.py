"""Random rooms for training and tuning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...hashing import seed_from
from ...scenes import arrays, masks, shoebox
from ..responses.training import Options, Recipe, examples, random_recipe
from .problem import InterpProblem, hide
from .settings import InterpSettings, spacing_of

_HIGH_PASS = 10.0
"""In Hz: that of a given room's simulation."""


def training_cases(
    seed: int = 0,
    *,
    like: Sequence[InterpSettings] | None = None,
    fs: float | None = None,
    microphones: int | tuple[int, int] | None = None,
    samples: int | None = None,
    t60: float | tuple[float, float] | None = None,
) -> Iterator[tuple[InterpProblem, np.ndarray]]:
    """Endless (problem, truth). `like` gives the arrays, rates, lengths, masks and noise."""
    options = {"fs": fs, "microphones": microphones, "samples": samples, "t60": t60}
    rng = np.random.default_rng(seed_from("interp training", seed))
    if not like and all(value is None for value in options.values()):
        return _assorted(rng)

    def unlike(fixed: Options) -> Recipe:
        line = arrays.line(fixed.count(rng), rng.uniform(0.02, 0.05))
        draw = masks.block_mask if rng.random() < 0.5 else masks.random_mask
        return replace(random_recipe(rng, line, draw), high_pass=_HIGH_PASS)

    made = examples(
        rng, like, unlike, lambda case: _HIGH_PASS if case.room_size else 100, **options
    )
    return (
        (hide(each.given, each.observed, spacing=spacing_of(each.points), **each.facts), each.truth)
        for each in made
    )


def _assorted(rng: np.random.Generator) -> Iterator[tuple[InterpProblem, np.ndarray]]:
    """16 to 64 microphones, 1024 samples, and noise in half of them."""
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

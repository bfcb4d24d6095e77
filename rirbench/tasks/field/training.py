"""Random arrays in random rooms, for training and tuning."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...hashing import seed_from
from ...scenes import arrays, masks
from ..responses.training import Options, Recipe, examples, random_recipe
from .problem import FieldProblem, split
from .settings import FieldSettings


def training_cases(
    seed: int = 0,
    *,
    like: Sequence[FieldSettings] | None = None,
    fs: float | None = None,
    microphones: int | tuple[int, int] | None = None,
    samples: int | None = None,
    t60: float | tuple[float, float] | None = None,
) -> Iterator[tuple[FieldProblem, np.ndarray]]:
    """Endless (problem, truth). `like` gives the arrays, rates, lengths, masks and noise.

    `microphones` counts the known points and the targets together.
    """
    rng = np.random.default_rng(seed_from("field training", seed))

    def unlike(fixed: Options) -> Recipe:
        return random_recipe(rng, _random_array(rng, fixed.count(rng)), masks.random_mask)

    made = examples(rng, like, unlike, fs=fs, microphones=microphones, samples=samples, t60=t60)
    return (
        (
            split(each.given, each.points, each.observed, ~each.observed, **each.facts),
            each.truth[~each.observed],
        )
        for each in made
    )


def _random_array(rng: np.random.Generator, count: int) -> np.ndarray:
    """An uneven line, arc, plane, sphere or volume, with neighbours about 2 to 6 cm apart."""
    step = rng.uniform(0.02, 0.06)
    match rng.integers(5):
        case 0:
            return arrays.uneven_line(step * rng.uniform(0.4, 1.6, count - 1))
        case 1:
            angle = rng.uniform(60, 360) * (count - 1) / count
            return arrays.arc(count, step * (count - 1) / np.radians(angle), stop=angle)
        case 2:
            return arrays.grid((int(np.ceil(count**0.5)),) * 2, step)[:count]
        case 3:
            return arrays.sphere(count, step * np.sqrt(count / (4 * np.pi)))
        case _:
            cells = arrays.grid((int(np.ceil(count ** (1 / 3))),) * 3, step)[:count]
            return cells + step * rng.uniform(-0.3, 0.3, cells.shape)

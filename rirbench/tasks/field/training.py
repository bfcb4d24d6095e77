"""Random arrays in random rooms, for training."""

from functools import partial

import numpy as np

from ...scenes import arrays
from ...scenes.simulators import image_source
from ..responses import training
from .settings import FieldSettings


def _random_array(rng: np.random.Generator, count: int) -> tuple[np.ndarray, FieldSettings]:
    return _random_shape(rng, count), FieldSettings.model_construct()


def _random_shape(rng: np.random.Generator, count: int) -> np.ndarray:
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


training_cases = partial(training.training_cases, _random_array, image_source.responses)

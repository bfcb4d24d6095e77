"""Random lines in random rooms, for training."""

from functools import partial

import numpy as np

from ...scenes import arrays
from ...scenes.simulators import image_source
from ..responses import training
from .settings import InterpSettings


def _random_line(rng: np.random.Generator, count: int) -> tuple[np.ndarray, InterpSettings]:
    masking = InterpSettings.model_construct(pattern="blocks" if rng.random() < 0.5 else "random")
    return arrays.line(count, rng.uniform(0.02, 0.05)), masking


training_cases = partial(training.training_cases, _random_line, image_source.like_pyroomacoustics)

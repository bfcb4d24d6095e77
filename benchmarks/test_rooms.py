"""The speed of simulating a random room, beside two libraries, and of scoring a case."""

from functools import partial

import numpy as np
import pytest
import rir_generator

import rirbench
from rirbench import scenes

SIZE, T60, SOURCE = [6, 5, 3], 0.5, np.array([4.4, 2.1, 1.7])
POINTS = scenes.arc(64, 0.8, (3, 2.4, 1.5))
FACTS = {"fs": 8000, "samples": 1024, "speed_of_sound": 340}
SIMULATORS = {
    "image_method": partial(scenes.image_method, SIZE, T60, SOURCE, POINTS, **FACTS),
    "pyroomacoustics": partial(scenes.simulate, SIZE, T60, SOURCE, POINTS, **FACTS),
    "rir-generator": partial(
        rir_generator.generate, 340, 8000, POINTS, SOURCE, SIZE, None, T60, nsample=1024
    ),
}


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_room(measure, simulator):
    measure("simulating 64 microphones × 1024 samples", lambda: SIMULATORS[simulator])


@pytest.mark.parametrize("suite", ["sim-quick", "sim-arc", "sim-plane", "kth"])
def test_scoring(measure, suite):
    def prepare():
        case = next(iter(rirbench.cases(suite)))
        return partial(rirbench.score, case, rirbench.solve("nearest-neighbour", case))

    measure("scoring a case", prepare, rounds=5)

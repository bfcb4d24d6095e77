"""The speed of simulating a random room, beside two libraries, and of scoring a case."""

from functools import partial

import numpy as np
import pyroomacoustics as pra
import pytest
import rir_generator

import rirbench
from rirbench import scenes

SIZE, T60, SOURCE = [6, 5, 3], 0.5, np.array([4.4, 2.1, 1.7])
POINTS = scenes.arc(64, 0.8, (3, 2.4, 1.5))
FACTS = {"fs": 8000, "samples": 1024, "speed_of_sound": 340}


def with_absorption_in_bands():
    """Simulate to the order that holds most of the images in the first 1024 samples."""
    bands = {"coeffs": [0.12, 0.15, 0.18, 0.2, 0.21, 0.22], "center_freqs": 125 * 2 ** np.arange(6)}
    pra.constants.set("num_threads", 1)
    room = pra.ShoeBox(SIZE, fs=8000, materials=pra.Material(bands), max_order=17)
    room.add_source(SOURCE).add_microphone_array(POINTS.T).compute_rir()


SIMULATORS = {
    "furnished_room": partial(
        scenes.furnished_room, SIZE, T60, SOURCE, POINTS, **FACTS, scattering=0.25
    ),
    "furnished_room, nearly bare": partial(
        scenes.furnished_room, SIZE, T60, SOURCE, POINTS, **FACTS, scattering=0.1
    ),
    "pyroomacoustics in bands": with_absorption_in_bands,
    "image_method": partial(scenes.image_method, SIZE, T60, SOURCE, POINTS, **FACTS),
    "pyroomacoustics": partial(scenes.simulate, SIZE, T60, SOURCE, POINTS, **FACTS),
    "rir-generator": partial(
        rir_generator.generate, 340, 8000, POINTS, SOURCE, SIZE, None, T60, nsample=1024
    ),
}


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_room(measure, simulator):
    measure("simulating 64 microphones × 1024 samples", lambda: SIMULATORS[simulator])


@pytest.mark.parametrize(
    ("microphones", "samples", "fs"),
    [(64, 1024, 8000), (640, 1024, 8000), (64, 10_240, 8000), (32, 96_000, 48_000)],
)
def test_furnished_growth(measure, microphones, samples, fs):
    scene = SIZE, T60, SOURCE, scenes.arc(microphones, 0.8, (3, 2.4, 1.5))
    simulate = partial(scenes.furnished_room, *scene, fs=fs, samples=samples, scattering=0.1)
    measure("a furnished room's growth", lambda: simulate)


@pytest.mark.parametrize("suite", ["sim-quick", "sim-arc", "sim-plane", "kth"])
def test_scoring(measure, suite):
    def prepare():
        case = next(iter(rirbench.cases(suite)))
        return partial(rirbench.score, case, rirbench.solve("nearest-neighbour", case))

    measure("scoring a case", prepare, rounds=5)

"""The speed of `rirbench render`, for a listener who stands or walks, and how it grows."""

from functools import partial

import numpy as np
import pytest
import soundfile

from rirbench import scenes
from rirbench.cli import main

CENTRE = np.array([2, 2, 1.2])


def prepared(folder, microphones, fs, seconds, *options):
    rirs = scenes.furnished_room(
        (6, 5, 3), 0.5, (4, 3, 1.5), microphones, fs=fs, samples=round(seconds * fs)
    )
    np.savez(folder / "room.npz", rirs=rirs, fs=fs, positions=microphones)
    arguments = ["render", folder / "room.npz", folder / "out.wav", "--binaural", "--force"]
    return partial(main, list(map(str, [*arguments, *options])), standalone_mode=False)


@pytest.mark.parametrize("seconds", [1, 4])
def test_one_listener(measure, tmp_path, seconds):
    job = partial(prepared, tmp_path, scenes.ball(20, 0.15, CENTRE), 48_000, seconds)
    measure("A listener, from 20 channels at 48 kHz", job, rounds=1, warmups=0)


@pytest.mark.parametrize("metres", [0.15, 0.6])
def test_a_walk(measure, tmp_path, metres):
    sound, path = tmp_path / "dry.wav", tmp_path / "path.csv"
    soundfile.write(sound, np.random.default_rng(0).uniform(-1, 1, 160_000), 16_000)
    ends = CENTRE + np.outer([-0.5, 0.5], [0.83, 0.5, 0.25]) * metres
    np.savetxt(path, np.c_[[0, 10], ends], header="time x y z")
    options = "--sound", sound, "--path", path
    job = partial(prepared, tmp_path, scenes.ball(64, 0.35, CENTRE), 16_000, 1, *options)
    measure("A walk of 10 s, among 64 microphones at 16 kHz", job, rounds=1, warmups=0)

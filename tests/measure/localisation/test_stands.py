"""Arrays that are far from any surface, which are located from the direct sound alone."""

import io
import json
import re
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from image_room import FS, angles, heard, noise, syllables
from scipy.signal import resample_poly

import rirbench
from rirbench import InputError
from rirbench.measure.localisation.channels import Locator
from rirbench.measure.localisation.tracking import follow, live_windows
from rirbench.scenes import direction

UP = np.array([0, 0, 1.5])
LEVEL = 0.06 * direction(np.arange(6) * 60.0 + 10, 0)
SHAPES = {
    "level": LEVEL,
    "three": LEVEL[::2],
    "upright": LEVEL[:, [0, 2, 1]],
    "tilted": LEVEL[:, [0, 1, 1]] * [1, 0.5**0.5, 0.5**0.5],
    "solid": 0.04 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]),
    "line": np.outer([0.06, 0.02, -0.02, -0.06], [0, 1, 0]),
    "mast": np.outer([0.06, 0.02, -0.02, -0.06], [0, 0, 1]),
}


@cache
def take(shape, azimuth, elevation):
    sound = syllables(azimuth)[: 3 * FS // 2]
    clean = heard(azimuth, elevation, sound, microphones=SHAPES[shape] + UP, floor=0.5, height=1.5)
    return clean + 0.03 * clean.std() * noise(*clean.shape, seed=azimuth)


def located(shape, recording, fs=FS, **options):
    return rirbench.locate(recording, fs, positions=SHAPES[shape] + UP, **options)


@pytest.mark.parametrize(("shape", "elevation"), [("level", 35), ("level", -35), ("three", 5)])
def test_a_level_ring_gives_the_azimuth_and_leaves_the_elevation_open(shape, elevation):
    answer = located(shape, take(shape, 230, elevation))
    assert answer.azimuth == pytest.approx(230, abs=3) and answer.confidence > 0.8
    assert answer.elevation is None and not answer.others
    assert "direct sound alone" in answer.note and "above from below" in answer.note
    least, most = map(int, re.search(r"(\d+)° to (\d+)°", answer.note).groups())
    assert least <= abs(elevation) <= most < least + 40


@pytest.mark.parametrize("truth", [(359, -25), (100, 30)])
def test_a_solid_array_tells_above_from_below_at_any_height(truth):
    answer = rirbench.locate(
        take("solid", *truth), FS, positions=np.add(SHAPES["solid"], [4, 9, 3])
    )
    assert direction(*angles(answer)) @ direction(*truth) > np.cos(np.radians(4))
    assert answer.confidence > 0.8 and answer.note.endswith("direct sound alone.")


def test_a_plane_gives_both_mirror_images_and_states_only_what_they_share():
    answer = located("upright", take("upright", 300, 20))
    assert answer.azimuth is None and answer.elevation == pytest.approx(20, abs=4)
    assert np.ravel(answer.candidates) == pytest.approx([60, 20, 300, 20], abs=5)
    # Mirroring in the plane y = z swaps y and z.
    answer, truth = located("tilted", take("tilted", 300, 20)), direction(300, 20)
    assert angles(answer) == (None, None) and "mirror image" in answer.note
    found = direction(*np.transpose(answer.candidates))
    assert found == pytest.approx(np.array([truth, truth[[0, 2, 1]]]), abs=0.08)


def test_a_line_gives_only_its_cone():
    answer = located("line", take("line", 40, 25))
    assert angles(answer) == (None, None) and "cone" in answer.note and answer.confidence > 0.8
    assert answer.aoa == pytest.approx(np.degrees(np.arccos(-direction(40, 25)[1])), abs=3)
    answer = located("mast", take("mast", 40, 25))
    assert answer.azimuth is None and answer.elevation == pytest.approx(25, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_noise_a_diffuse_field_and_a_tone_are_no_source(seed):
    rng, times = np.random.default_rng(seed), np.arange(FS // 2) / FS
    waves = direction(rng.uniform(0, 360, 200), np.degrees(np.arcsin(rng.uniform(-1, 1, 200))))
    turns = np.exp(2j * np.pi * (LEVEL @ waves.T / 343)[..., None] * np.fft.rfftfreq(4000, 1 / FS))
    diffuse = np.fft.irfft(np.sum(turns * np.fft.rfft(noise(200, 4000, seed=seed)), axis=1))
    hiss = noise(6, FS // 2, seed=seed)
    standing = np.sin(2 * np.pi * 900 * times + rng.uniform(0, 7, (6, 1))) + 0.01 * hiss
    for recording in (hiss, diffuse, standing):
        answer = located("level", recording)
        assert answer.confidence < 0.3 and "No source" in answer.note


@pytest.mark.parametrize("rates", [(8000, 8000), (8000, 48_000), (44_100, 44_100)])
def test_any_rate_gives_the_same_azimuth(rates):
    once = resample_poly(take("level", 230, 35), rates[0], FS, axis=1)
    answer = located("level", resample_poly(once, rates[1], rates[0], axis=1), rates[1])
    # Upsampling leaves an image of this bright sound, which bends the answer a little.
    assert answer.azimuth == pytest.approx(230, abs=3 if rates[0] == rates[1] else 5)
    assert not answer.others


def test_talkers_are_listed_in_turn_or_at_once_but_not_a_reflection():
    first, second = take("level", 230, 35), take("level", 70, 0)
    for both in (first + second, np.c_[first, first, second, second]):
        answer = located("level", both)
        found = sorted(source.azimuth for source in (answer, *answer.others))
        assert found == pytest.approx([70, 230], abs=5)
    late = np.roll(syllables(230)[: 3 * FS // 2], 250)
    wall = heard(70, 0, late, microphones=LEVEL + UP, floor=0.5, height=1.5)
    assert not located("level", first + 0.7 * wall).others


@pytest.mark.parametrize(
    ("spoil", "cause", "is_confident"),
    [
        (lambda x: np.r_[-x[:1], x[1:]], "microphone 1 is inverted", True),
        (lambda x: np.r_[x[:1] / 5, x[1:]], "gain of microphone 1", True),
        (lambda x: np.r_[1e-5 * noise(1, x.shape[1]), x[1:]], "heard by microphone 1", False),
        (lambda x: x[[0, 1, 2, 3, 4, 1]], "2,6 are nearly identical", False),
        (lambda x: x[[1, 0, 2, 3, 4, 5]], "channels' order", False),
    ],
)
def test_faults_of_the_channels_are_named_beside_what_is_open(spoil, cause, is_confident):
    answer = located("level", spoil(take("level", 230, 35)))
    assert cause in answer.note and "above from below" in answer.note
    assert (answer.confidence > 0.8) == is_confident
    assert "order" in cause or answer.azimuth == pytest.approx(230, abs=4)


def test_a_solid_array_that_loses_a_channel_is_a_plane():
    recording = take("solid", 100, 30) * [[1], [1], [1], [0]] + 1e-6 * noise(4, 3 * FS // 2)
    answer = located("solid", recording)
    assert angles(answer) == (None, None) and len(answer.candidates) == 2


def test_another_method_gives_its_delays_to_the_same_frame():
    answer = located("solid", take("solid", 100, 30), method="gcc-phat")
    assert angles(answer) == pytest.approx((100, 30), abs=5) and answer.confidence is None


def test_what_is_refused_has_a_way_forward():
    with pytest.raises(InputError, match="add its height"):
        rirbench.locate(noise(4, FS), FS, positions=SHAPES["solid"])
    with pytest.raises(InputError, match="three or more microphones, or gcc-phat"):
        rirbench.locate(noise(2, FS), FS, spacing=0.1, heights=(1.5, 1.5))


def test_a_stream_is_tracked_as_its_recording_is_and_says_what_is_open(caplog):
    recording, points = take("upright", 300, 20), SHAPES["upright"] + UP
    track = rirbench.track(recording, FS, positions=points, window=1, hop=0.5)
    assert track.azimuth.isna().all() and list(track.azimuth_2) == pytest.approx([300] * 2, abs=5)
    assert caplog.text.count("mirror image") == 1
    facts = {"spacing": None, "heights": None, "delays": None, "tolerance": 0.003, "plugins": ()}
    live = Locator(
        range(6), FS, positions=points, method="echo-search", speed_of_sound=343, **facts
    )
    windows = live_windows(iter(np.array_split(recording, 7, axis=1)), FS, 1, 0.5, 0, None)
    pd.testing.assert_frame_equal(pd.DataFrame(follow(windows, live), dtype=float), track)


def test_the_command_prints_and_draws_what_is_open(cli):
    soundfile.write("ring.wav", take("upright", 300, 20).T / 4, FS, "FLOAT")
    np.savetxt("ring.csv", SHAPES["upright"] + UP, delimiter=",")
    given = ["locate", "ring.wav", "--positions", "ring.csv"]
    assert "Azimuth:    open" in cli(*given, "--plot").stdout and Path("ring-map.png").exists()
    answer = json.loads(cli(*given, "--json").stdout)
    assert answer["azimuth"] is None and answer["candidates"][1] == pytest.approx([300, 20], abs=5)
    track = pd.read_csv(io.StringIO(cli(*given, "--window", "1", "--plot").stdout))
    assert list(track.azimuth_1) == pytest.approx([60] * 2, abs=5)


def test_the_first_trials_in_furnished_rooms(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "tools")
    trials = import_module("locate_stands")
    for number in range(3):
        recording, stand = trials.take(trials.Kind(sound=trials.notes), "test", number)
        assert trials.is_right(rirbench.locate(recording, FS, positions=stand.points), stand)

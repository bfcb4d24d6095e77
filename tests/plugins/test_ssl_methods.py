"""Signs, units and scenes of `ssl`, and its methods on closed-form signals."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from rirbench_plugins.echo_search.places import coordinates, path_delays
from rirbench_plugins.mirage.features import features
from rirbench_plugins.mirage.steering import peak, steered_response
from scipy.signal import coherence, resample_poly

import rirbench
from rirbench import InputError, scenes
from rirbench.scenes import bearings, signals

HEIGHTS = (0.12, 0.15)
PAIR = bearings.microphones_in_frame(0.1, HEIGHTS)
METHODS = ["gcc-phat", "mirage", "mirage-noisy", "image-likelihood", "echo-search"]


def locate(recording, method="echo-search", fs=16_000, **facts):
    return rirbench.locate(
        recording, fs, method=method, **{"spacing": 0.1, "heights": HEIGHTS} | facts
    )


def test_the_frame_by_hand():
    # The pair lies along −y here, and the source is on microphone 2's side, 45° to it and 45° up.
    pair = np.array([[1, 1.05, 0.1], [1, 0.95, 0.1]])
    for side in (1, -1):
        truth = bearings.bearing_of(pair, np.array([1 + side * 1000, 1 - 1000, 1000 * 2**0.5]), 343)
        assert (truth.azimuth, truth.elevation, truth.aoa) == pytest.approx((45, 45, 60), abs=0.01)
        assert (truth.tdoa, truth.itdoa) == pytest.approx((-0.05 / 343, -0.05 / 343), rel=1e-3)
        assert truth.tdoe == pytest.approx(0.2 * 0.5**0.5 / 343, rel=1e-3)


@pytest.mark.parametrize(
    ("fs", "speed"), [(16_000, 343), (44_100, 343), (8000, 343), (48_000, 400)]
)
def test_gcc_phat_finds_a_fractional_delay(fs, speed):
    delay = 0.137e-3
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(fs))
    recording = np.fft.irfft(
        [spectrum, spectrum * np.exp(-2j * np.pi * np.arange(len(spectrum)) * delay)]
    )
    answer, swapped = (
        locate(x, "gcc-phat", fs, heights=None, speed_of_sound=speed)
        for x in (recording, recording[::-1])
    )
    assert (answer.tdoa, swapped.tdoa) == pytest.approx((delay, -delay), abs=2e-6)
    assert answer.aoa == pytest.approx(np.degrees(np.arccos(-speed * delay / 0.1)), abs=0.3)
    assert answer.azimuth is None and swapped.aoa == pytest.approx(180 - answer.aoa)


@given(st.floats(15, 165), st.floats(5, 70), st.floats(-0.07, 0.07))
def test_true_delays_steer_to_the_true_angles(azimuth, elevation, tilt):
    pair = bearings.microphones_in_frame(0.1, (0.15, 0.15 + tilt))
    delays = bearings.delays(pair, 1e4 * bearings.direction(azimuth, elevation), 343)
    found = peak(steered_response(delays, np.array([2e-5, 4e-5, 9e-5]), pair, 343))
    assert found == pytest.approx((azimuth, elevation), abs=2)


@given(st.floats(0, 180), st.floats(0, 90), st.floats(0.5, 8))
def test_echo_searchs_delays_are_the_tasks(azimuth, elevation, distance):
    tdoa, itdoa, tdoe = (
        bearings.delays(PAIR, distance * bearings.direction(azimuth, elevation), 343) * 16_000
    )
    facts = torch.tensor([2 * PAIR[1, 0], *HEIGHTS, 16_000 / 343])
    found = path_delays(facts, coordinates(torch.tensor([azimuth, elevation, np.log(distance)])))
    assert found.ravel().tolist() == pytest.approx([tdoa, tdoe, tdoe + itdoa - tdoa], abs=1e-3)


def test_mirages_features_in_closed_form():
    noise = np.random.default_rng(0).standard_normal(32_000)
    levels, real, imaginary = np.split(
        features(np.array([noise, 2 * np.roll(noise, 1)]), 16_000), [512, 1023]
    )
    assert levels == pytest.approx(np.full(512, np.log(2)), abs=0.03)
    assert real + 1j * imaginary == pytest.approx(
        np.exp(-2j * np.pi * np.arange(1, 512) / 1024), abs=0.03
    )


@pytest.mark.parametrize(
    ("method", "tolerance"),
    [("mirage", 12), ("mirage-noisy", 15), ("image-likelihood", 4), ("echo-search", 3)],
)
def test_both_angles_and_swapped_microphones(two_paths, method, tolerance):
    recording = two_paths(PAIR, 2.5 * bearings.direction(55, 35), reflection=0.6)
    answer, swapped = (
        locate(recording, method),
        locate(recording[::-1], method, heights=HEIGHTS[::-1]),
    )
    assert (answer.azimuth, answer.elevation) == pytest.approx((55, 35), abs=tolerance)
    assert (swapped.azimuth, swapped.elevation) == pytest.approx((125, 35), abs=tolerance)


@pytest.mark.parametrize(
    ("spacing", "heights"), [(0.04, (0.1, 0.1)), (0.25, (0.04, 0.2)), (0.6, (0.9, 1.0))]
)
def test_echo_search_uses_the_stated_geometry(two_paths, spacing, heights):
    recording = two_paths(
        bearings.microphones_in_frame(spacing, heights), 3 * bearings.direction(115, 25), fs=48_000
    )
    answer = locate(recording, fs=48_000, spacing=spacing, heights=heights)
    assert (answer.azimuth, answer.elevation) == pytest.approx((115, 25), abs=5)
    with pytest.raises(InputError, match="trained for a spacing"):
        locate(recording, "mirage", 48_000, spacing=spacing, heights=heights)


def test_what_cannot_be_told_is_said(two_paths):
    source = 2.5 * bearings.direction(70, 40)
    clear = locate(two_paths(PAIR, source))
    assert clear.confidence > 0.9 and clear.note is None
    upright = locate(
        two_paths(bearings.microphones_in_frame(0.1, (0.1, 0.2)), source), heights=(0.1, 0.2)
    )
    assert upright.azimuth is None and "upright" in upright.note and upright.confidence < 0.3
    assert upright.elevation == pytest.approx(40, abs=5)
    no_echo = locate(two_paths(PAIR, source, reflection=0))
    assert "echo" in no_echo.note and no_echo.confidence < 0.6
    assert locate(np.random.default_rng(0).standard_normal((2, 16_000))).confidence < 0.3


@pytest.mark.parametrize(
    ("spoil", "facts", "cause"),
    [
        (lambda x: x[0], {}, "mono"),
        (lambda x: x[[0, 0]], {}, "mono"),
        (lambda x: x.T, {}, "Transpose"),
        (lambda x: x * [[1], [0]], {}, "Microphone 2 is silent"),
        (lambda x: np.where(np.arange(x.shape[1]) == 9, np.nan, x), {}, "NaN"),
        (lambda x: x[:, :1000], {}, "shorter than one frame"),
        (lambda x: x, {"heights": (0.1, 0.25)}, "impossible"),
        (lambda x: x, {"heights": (12, 12)}, "metres"),
        (lambda x: x, {"heights": None}, "needs the heights"),
        (lambda x: x, {"spacing": 10}, "For 10 cm, give 0.1"),
        (lambda x: x, {"heights": (0.5, 0.5), "method": "mirage"}, "trained for heights"),
        (lambda x: x, {"heights": (1.3, 1.3)}, "comes too late"),
    ],
)
def test_bad_input_names_its_cause(two_paths, spoil, facts, cause):
    with pytest.raises(InputError, match=cause):
        locate(spoil(two_paths(PAIR, np.array([1, 2, 1]))), **facts)


@pytest.mark.data
@pytest.mark.parametrize("method", METHODS)
def test_empty_bands_and_silence_do_not_pull_to_broadside(method):
    pulls = []
    cases = (
        case
        for case in rirbench.training_cases("ssl", seed=3, speech=True)
        if abs(case[1].aoa - 90) > 30
    )
    for _, (problem, _) in zip(range(8), cases, strict=False):
        heard = problem.signals
        narrow = resample_poly(resample_poly(heard, 1, 2, axis=1), 2, 1, axis=1)
        gaps = np.concatenate(
            [np.pad(part, [(0, 0), (9000, 7000)]) for part in np.array_split(heard, 3, axis=1)],
            axis=1,
        )
        plain, *others = (
            abs(locate(x, method, heights=problem.heights).aoa - 90) for x in (heard, narrow, gaps)
        )
        pulls.append(plain - np.array(others))
    assert (np.median(pulls, axis=0) < 3).all()


@given(st.integers(0, 10_000))
def test_scenes_keep_the_protocols_limits(seed):
    scene = scenes.draw_scene(np.random.default_rng(seed), scenes.Ranges())
    pair = scene.microphones
    assert np.linalg.norm(pair[1] - pair[0]) == pytest.approx(0.1)
    assert (pair >= [0.5, 0.5, 0.02]).all() and (pair <= [*scene.size[:2] - 0.5, 0.3]).all()
    assert (scene.source >= 0.3).all() and (scene.source <= scene.size - 0.3).all()
    assert np.linalg.norm(scene.source - pair.mean(axis=0)) >= 1
    assert scene.absorption[-1] <= 0.5 <= scene.absorption[:-1].min()


def test_the_direct_sound_is_on_time_and_has_no_spike():
    scene = scenes.draw_scene(np.random.default_rng(4), scenes.Ranges())
    images, rays = parts = scenes.response_parts(scene, np.random.default_rng(0))
    assert np.array_equal(parts, scenes.response_parts(scene, np.random.default_rng(0)))
    arrival = np.linalg.norm(scene.source - scene.microphones[0]) / 343 * 16_000
    assert abs(images[0].argmax() - arrival) <= 1
    assert not rays[0, : int(arrival) + 32].any() and rays.any()


def test_diffuse_noise_has_its_coherence():
    noise = signals.make_diffuse(np.random.default_rng(0).standard_normal((2, 400_000)), 0.1)
    frequencies, measured = coherence(*noise, fs=16_000, nperseg=128, detrend=False)
    assert measured == pytest.approx(np.sinc(2 * frequencies * 0.1 / 343) ** 2, abs=0.03)


def test_no_reader_is_on_both_sides():
    splits = [signals.utterances(split) for split in ("train", "validation", "test")]
    assert list(map(len, splits)) == [40, 10, 50]
    assert len({name.split("-")[0] for names in splits for name in names}) == 100


def test_locate_takes_channels_and_a_span(cli, two_paths):
    left, right = (
        two_paths(PAIR, 2 * bearings.direction(azimuth, 30), fs=44_100) for azimuth in (140, 50)
    )
    first, second = np.concatenate([left, right], axis=1)
    soundfile.write("take.flac", np.c_[second, 0 * first, first], 44_100)
    command = ["locate", "take.flac", "--spacing", "0.1", "--heights", "0.12,0.15"]
    assert "--channels" in cli(*command, status=2).stderr
    assert "no span" in cli(*command, "--channels", "3,1", "--stop", "9", status=2).stderr
    answer = json.loads(
        cli(*command, "--channels", "3,1", "--start", "1", "--json", "--plot").stdout
    )
    assert (answer["azimuth"], answer["elevation"]) == pytest.approx((50, 30), abs=3)
    assert Path("take-map.png").read_bytes().startswith(b"\x89PNG")
    assert "Azimuth:    1" in cli(*command, "--channels", "3,1", "--stop", "1").stdout

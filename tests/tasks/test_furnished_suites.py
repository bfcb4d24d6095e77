"""The furnished suites, the errors that a suite can add, and `reverb`."""

from itertools import islice

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import rirbench
from rirbench import InputError, scenes
from rirbench.acoustics import onset, room_parameters
from rirbench.formats import downloads
from rirbench.scenes.rooms import furnished_around


def suite(task="field", conditions=None, **case):
    return rirbench.Suite(name="own", task=task, case=case, conditions=conditions or {"mask": [0]})


def test_the_rooms_follow_the_protocol():
    points = scenes.line(64, 0.03)
    rooms = [furnished_around(np.random.default_rng(seed), points) for seed in range(200)]
    for room in rooms:
        assert (room.size >= [5, 5, 2.5]).all() and (room.size <= [8, 8, 4]).all()
        assert 0.3 <= room.t60 <= 0.7 and np.allclose(room.array, points)
        assert 1 <= np.linalg.norm(room.source - room.microphones.mean(axis=0)) <= 3
    assert np.ptp([room.turn for room in rooms]) > 6


def test_errors_change_what_a_method_is_given_and_never_the_truth():
    cases = {x.conditions["error"]: x for x in rirbench.cases("furnished-errors", where="room=0")}
    exact, truth = cases["none"].problem, cases["none"].truth
    seen = {}
    for name, case in cases.items():
        given = case.problem
        assert np.array_equal(case.truth, truth) and np.array_equal(given.targets, exact.targets)
        gains = np.sum(given.rirs * exact.rirs, axis=1) / np.sum(exact.rirs**2, axis=1)
        seen[name] = [
            1000 * np.std(given.positions - exact.positions),
            np.std(20 * np.log10(gains)),
            100 * (given.speed_of_sound / exact.speed_of_sound - 1),
            100 * np.mean((given.rirs - gains[:, None] * exact.rirs) ** 2) / np.mean(exact.rirs**2),
        ]
    expected = {"none": [0, 0, 0, 0], "position-3mm": [3, 0, 0, 0], "position-10mm": [10, 0, 0, 0]}
    expected |= {"gain": [0, 1.5, 0, 0], "speed": [0, 0, 1.5, 0], "noise": [0, 0, 0, 1]}
    for name, errors in (expected | {"all": [10, 1.5, 1.5, 1]}).items():
        assert seen[name] == pytest.approx(errors, rel=0.3, abs=0.05), name


def test_a_measured_line_takes_errors_of_gain_and_speed(array):
    soundfile.write("a.wav", array.T, 8000, "DOUBLE")
    keys = {"file": "a.wav", "spacing": 0.03, "kept": 6, "gain_error": 3, "speed_error": -0.02}
    (case,) = rirbench.cases(suite("interp", **keys))
    kept = case.problem.observed
    assert np.array_equal(case.truth, array) and not case.problem.rirs[~kept].any()
    assert (
        1 < np.std(20 * np.log10(case.problem.rirs[kept].std(axis=1) / array[kept].std(axis=1))) < 6
    )
    assert case.problem.speed_of_sound == pytest.approx(0.98 * 343)


@pytest.mark.parametrize("centimetres", [5, 20])
def test_targets_beyond_the_ball_lie_that_far_outside(centimetres):
    (case,) = rirbench.cases("furnished-beyond", where=f"room=3,beyond={centimetres}")
    radii = np.linalg.norm(case.problem.targets, axis=1)
    assert radii == pytest.approx(np.full(32, 0.25 + centimetres / 100), abs=0.003)
    assert case.problem.positions.shape == (32, 3)
    assert np.linalg.norm(case.problem.positions, axis=1).max() < 0.253


ROOM = {"simulator": "furnished", "random_room": 100, "fs": 4000, "samples": 200, "kept": 4}


def test_a_users_suite_may_choose_furnished_rooms_and_their_t60():
    points = scenes.sphere(8, 0.2)
    (case,) = rirbench.cases(suite(**ROOM | {"samples": 5000}, positions=points.tolist(), t60=1.1))
    assert np.nanmean(room_parameters(case.truth, 4000, 1000).t20) == pytest.approx(1.1, rel=0.15)
    told = np.r_[case.problem.positions, case.problem.targets]
    assert np.allclose(np.sort(told, axis=0), np.sort(points - points.mean(axis=0), axis=0))


@pytest.mark.parametrize(
    ("task", "keys", "cause"),
    [
        ("interp", {"microphones": 8, "position_error": 0.003}, "told no positions"),
        ("field", {"array": "ball", "position_error": 3}, "give 0.003"),
        ("field", {"array": "ball", "speed_error": 1.5}, "give 0.015"),
        ("field", {"array": "plane", "beyond": 0.1}, 'needs array = "ball"'),
        ("field", {"array": "ball", "lead_in": 0.01}, "does not apply"),
        ("field", {"array": "ball", "t60": 0.4, "simulator": "image-source"}, "ideal walls"),
        ("field", {"array": "ball", "samples": 10**9}, "limits are 10 s"),
        ("field", {"array": "plane", "fs": 48_000, "samples": 480_000}, "limit is 100,000,000"),
        ("interp", {"microphones": 1024, "fs": 48_000, "samples": 480_000}, "limit is 100,000,000"),
    ],
)
def test_a_mistake_is_named_before_any_room_is_simulated(task, keys, cause):
    with pytest.raises(InputError, match=cause):
        rirbench.cases(suite(task, **ROOM | keys))


def test_a_lead_in_cuts_all_channels_at_one_place():
    rirs = np.zeros((3, 2000))
    rirs[[0, 1, 2], [1205, 1200, 1230]] = [1, 0.5, 0.8]
    for name, latency in [("early", 1190), ("late", 0)]:
        soundfile.write(f"take {name} {{1}}.wav", rirs[:, latency:].T + 0.2, 8000, "DOUBLE")
    keys = {"file": "take {when} {1}.wav", "spacing": 0.03, "kept": 2, "lead_in": 0.01}
    cases = rirbench.cases(suite("interp", {"when": {"early": {}, "late": {}}}, **keys))
    assert [x.truth.argmax(axis=1).tolist() for x in cases] == [[15, 10, 40], [85, 80, 110]]


@pytest.mark.data
def test_reverb_is_a_quarter_second_of_its_files_on_the_ring_that_the_arrivals_fit():
    assert len(rirbench.cases("reverb")) == 24 * 8
    for case in rirbench.cases("reverb", where="hidden=8"):
        room, distance, angle, _ = case.conditions.values()
        path = downloads.fetch(f"rirbench:reverb/RIR_{room}_{distance}_Angl{angle}.wav")
        whole = resample_poly(soundfile.read(path)[0].T, 1, 2, axis=1)
        rirs, points = (
            np.r_[case.problem.rirs, case.truth],
            np.r_[case.problem.positions, case.problem.targets],
        )
        start = onset(np.abs(whole).max(axis=0)) - 80
        assert np.array_equal(rirs, whole[:, start : start + 2000])
        towards = np.exp(1j * np.radians({"A": 45, "B": 132}[angle]))
        source = {"near": 0.5, "far": 2}[distance] * np.array([towards.real, towards.imag, 0])
        paths = np.array([onset(resample_poly(rir[:200], 8, 1)) for rir in rirs]) / 64_000 * 343
        assert np.corrcoef(paths, np.linalg.norm(points - source, axis=1))[0, 1] > 0.75


@pytest.mark.data
def test_other_splits_and_training_cases_of_a_measured_suite_have_a_loudspeakers_beam():
    """In a room with a point source, the direct sound has the reverberation's spectrum."""
    validation = [case.truth for case in rirbench.cases("reverb", split="validation")[::24]]
    training = [truth for _, truth in islice(rirbench.training_cases("field", like="reverb"), 8)]
    for truths in (validation, training):
        tilts = []
        for (rir,) in truths:
            parts = np.split(rir, [onset(rir) + 20])
            direct, rest = (np.abs(np.fft.rfft(part, 2000)) ** 2 for part in parts)
            high, low = (direct[x].sum() / rest[x].sum() for x in (slice(600, 900), slice(75, 150)))
            tilts.append(10 * np.log10(high / low))
        assert np.mean(tilts) > 3

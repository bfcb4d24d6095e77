"""Scenes, masks and metrics of `interp`."""

import numpy as np
import pyfar
import pyrato
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rirbench
from rirbench import InterpEstimate, InvalidEstimate, acoustics, scenes
from rirbench.scenes import degrade, origin
from rirbench.scenes.simulators import pyroomacoustics
from rirbench.tasks.interp.problem import check_estimate, hide
from rirbench.tasks.responses.scores import interp_scores


def cases(suite):
    return list(rirbench.cases(suite))


def decay(t60, seconds, fs=8000, channels=4):
    time = np.arange(round(seconds * fs)) / fs
    return np.random.default_rng(0).standard_normal((channels, len(time))) * 10 ** (-3 * time / t60)


def scores_of(truth, estimate):
    problem = hide(truth, np.arange(len(truth)) % 2 == 0, fs=8000, spacing=0.03)
    return interp_scores(problem, truth, InterpEstimate(rirs=estimate))


def test_the_suites_have_the_protocols_cases():
    counts = {"sim-quick": 6, "sim-doa": 10, "sim-t60": 48, "sim-snr": 72, "sim-missing": 60}
    counts |= {"kth": 20, "kth-early": 12, "kth-snr": 16, "estick": 18, "estick-repair": 9}
    counts |= {"sim-rooms": 100}
    assert {suite: len({case.name for case in cases(suite)}) for suite in counts} == counts


def test_sound_arrives_when_geometry_says():
    microphones = scenes.array_positions([2.6, 1.7, 1.6], 3, 0.343)
    source = np.array([2.6 - 3 * 0.343, 1.7, 1.6])
    rirs = scenes.simulate(
        [5.5, 3.4, 3.3], 0.3, source, microphones, fs=8000, samples=64, speed_of_sound=343
    )
    assert list(rirs.argmax(axis=1)) == [16, 24, 32]
    assert rirs.max(axis=1) == pytest.approx(1 / (0.343 * np.array([2, 3, 4])), rel=0.03)


def test_more_reflections_would_change_nothing(monkeypatch):
    truth = cases("sim-doa")[0].truth
    assert np.array_equal(truth[:, :256], cases("sim-quick")[0].truth)
    monkeypatch.setattr(pyroomacoustics, "SHORTEST_SECONDS", 0.2)
    monkeypatch.setattr(origin, "_simulate", origin._simulate.__wrapped__)  # Bypass the cache.
    longer = cases("sim-doa")[0].truth
    assert 0 < np.sum((longer - truth) ** 2) < 1e-3 * np.sum(truth**2)


def test_noise_has_its_snr_and_stays_out_of_the_truth():
    (noisy, truth), (other, same) = ((case.problem, case.truth) for case in cases("sim-snr")[2:4])
    assert np.array_equal(truth, same) and np.array_equal(noisy.observed, other.observed)
    noise = (noisy.rirs - truth)[noisy.observed]
    assert 10 * np.log10(np.mean(truth**2) / np.mean(noise**2)) == pytest.approx(10, abs=0.15)


@given(st.integers(0, 10_000))
def test_masks_keep_their_limits(seed):
    rng = np.random.default_rng(seed)
    mask = degrade.random_mask(32, 16, rng, 5)
    assert mask.sum() == 16 and "0" * 6 not in "".join(map(str, mask.astype(int)))
    blocks = degrade.block_mask(32, 10, rng, 3)
    assert (blocks[:30].reshape(10, 3).sum(axis=1) == 1).all() and blocks.sum() == 10


def test_nmse_in_closed_form():
    truth = decay(0.3, 0.5) * [[1], [10], [100], [1000]]
    half = scores_of(truth, truth * [[1], [0.5], [1], [0]])
    assert half["nmse"] == pytest.approx(10 * np.log10(1.25 / 4))
    assert [half["nmse_missing"], half["nmse_1000hz"]] == pytest.approx(
        [10 * np.log10(1.25 / 2)] * 2
    )
    assert half["nmse_pooled"] == pytest.approx(0, abs=0.01)
    assert half["cosine_distance"] == pytest.approx(0.5)
    assert scores_of(truth, truth)["nmse"] == -100
    louder = scores_of(truth, -2 * truth)
    assert [louder[name] for name in ("level_error", "edt_error", "c50_error")] == pytest.approx(
        [6.0206, 0, 0], abs=1e-4
    )


def test_an_error_shows_in_its_own_octave():
    truth = decay(0.3, 0.5)
    tone = np.hanning(4000) * np.sin(2 * np.pi * 1000 * np.arange(4000) / 8000)
    scores = scores_of(truth, truth + tone)
    assert scores["nmse_1000hz"] > 0 and max(scores["nmse_500hz"], scores["nmse_2000hz"]) < -60
    assert scores["nmse_4000hz"] < -60 and "nmse_8000hz" not in scores


def test_silent_channels_and_short_responses_give_no_score():
    truth = decay(0.6, 0.03) * [[1], [1], [1], [0]]
    scores = scores_of(truth, truth * 0.9 + [[0], [0], [0], [5]])
    assert scores["nmse"] == pytest.approx(-20)
    assert not {"edt_error", "c50_error", "nmse_125hz"} & set(scores)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("t60", [0.3, 0.8])
def test_edt_and_c50_agree_with_pyrato(t60):
    rir = decay(t60, 1.5)[0]
    curve = pyrato.edc.schroeder_integration(pyfar.Signal(rir, 8000))
    curve = pyfar.dsp.normalize(curve)
    edt = pyrato.parameters.reverberation_time_linear_regression(curve, "EDT")
    assert acoustics.early_decay_time(rir, 8000) == pytest.approx(np.ravel(edt)[0], rel=0.01)
    assert acoustics.early_decay_time(rir, 8000) == pytest.approx(t60, rel=0.15)
    assert acoustics.clarity(rir, 8000) == pytest.approx(
        np.ravel(pyrato.parameters.clarity(curve, 50))[0], abs=0.02
    )


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (np.transpose, "transposed"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x * 1j, "complex"),
        (lambda x: None, "NoneType"),
    ],
)
def test_an_unusable_estimate_says_why(array, spoil, reason):
    with pytest.raises(InvalidEstimate, match=reason):
        check_estimate(hide(array, np.arange(12) > 3, fs=8000, spacing=0.03), spoil(array))


@pytest.mark.data
def test_kth_gives_the_protocols_results():
    means = (
        rirbench.run("interp", "li,kernel", "kth")
        .groupby(["method", "room", "kept"], sort=False)
        .nmse.mean()
    )
    assert list(means["li"]) == pytest.approx([-3.298, -0.533, -6.294, -2.842], abs=0.001)
    assert list(means["kernel"]) == pytest.approx([-7.13, -3.84, -8.51, -4.36], abs=0.1)


@pytest.mark.data
def test_estick_loses_its_offset():
    case = cases("estick")[0]
    assert (case.problem.fs, case.truth.shape) == (11_250, (32, 2250))
    assert abs(case.truth[:, 1000:].mean()) < 0.1 * 0.5 / 32768


def own_case(**settings):
    suite = rirbench.Suite(name="own", task="interp", case=settings, conditions={"mask": [0]})
    return next(iter(rirbench.cases(suite)))


FAR = {"room_size": [15, 30, 6], "t60": 0.6, "microphones": 4, "spacing": 0.5, "fs": 2000}
FAR |= {"centre": [4, 7, 2], "source": [14, 7, 2], "kept": 2}


def test_a_room_that_ends_before_the_sound_is_refused():
    # The nearest microphone hears it at sample 54, and the farthest at 63.
    for samples in (30, 60):
        with pytest.raises(rirbench.InputError, match="channel 1 only at sample 63"):
            _ = own_case(**FAR, samples=samples).truth
    assert np.abs(own_case(**FAR, samples=64).truth).argmax(axis=1)[0] == 63


@pytest.mark.parametrize("noise", [0, 1e-4, 0.1])
@pytest.mark.parametrize("offset", [0, 0.5])
def test_a_file_that_is_cut_before_the_sound_is_refused(array, noise, offset):
    late = np.pad(array, [(0, 0), (500, 0)])
    late += offset + noise * np.abs(array).max() * np.random.default_rng(0).normal(size=late.shape)
    np.save("late.npy", late)
    settings = {"file": "late.npy", "fs": 8000, "spacing": 0.03, "kept": 6}
    with pytest.raises(rirbench.InputError, match="holds no sound"):
        _ = own_case(**settings, samples=400).truth
    assert np.array_equal(own_case(**settings, samples=560).truth, late[:, :560])


def test_an_edited_file_is_read_again(array):
    for gain in (1, 2):
        np.save("a.npy", gain * array)
        case = own_case(file="a.npy", fs=8000, spacing=0.03, kept=6)
        assert np.array_equal(case.truth, gain * array)

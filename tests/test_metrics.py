"""The public metrics: closed forms, pyrato's answers, and pinned values."""

import numpy as np
import pyfar
import pyrato
import pytest

import rirbench
from rirbench import InputError, acoustics, metrics
from rirbench.core.registry import installed
from rirbench.tasks.responses.scores import response_scores

FS = 8000


def decay(t60, seconds=1.5, channels=4, seed=0):
    time = np.arange(round(seconds * FS)) / FS
    return noise((channels, len(time)), 0, seed) * 10 ** (-3 * time / t60)


def noise(shape, level, seed=1):
    return np.random.default_rng(seed).standard_normal(shape) * 10 ** (level / 20)


def chirps(t60, speed):
    """Without random numbers, whose streams NumPy may change."""
    time = np.arange(FS) / FS
    phases = speed * np.arange(1, 5)[:, None] * np.arange(FS) ** 2
    return np.cos(phases) * (10 ** (-3 * time / t60) + 1e-3)


PINNED = {
    "nmse_missing": (1, -7.5611),
    "nmse_pooled": (1, -7.55905),
    "cosine_distance": (1, 0.174818),
    "one_minus_cos": (1, 0.091608),
    "level_error": (1, 0.987883),
    "edt_error": (1, 27.8921),
    "c50_error": (1, 0.595301),
    "nmse_125hz": (1, -8.02697),
    "nmse_1000hz": (1, -7.52536),
    "level_error_125hz": (1, 1.60628),
    "edt_error_125hz": (1, 82.7051),
    "t20_error_125hz": (1, 17.9464),
    "c50_error_125hz": (1, 1.92897),
    "level_error_1000hz": (1, 0.932691),
    "edt_error_1000hz": (1, 28.6359),
    "t20_error_1000hz": (1, 16.5041),
    "c50_error_1000hz": (1, 0.660237),
}
"""Each score's version and value. Octaves stand for their whole series."""


def test_a_metric_that_changes_needs_a_new_version():
    truth = chirps(0.4, 0.37)
    scores = response_scores(0.8 * truth + 0.3 * chirps(0.6, 0.53), truth, FS)
    unpinned = {name for name in scores if not name.endswith(("250hz", "500hz", "2000hz"))}
    assert unpinned == set(PINNED), "Pin the new score here."
    for task in ("interp", "field"):
        for name, (version, value) in PINNED.items():
            assert installed().task(task).metric(name).version == version, "Pin its new value."
            assert scores[name] == pytest.approx(value, rel=1e-4), (
                f"The score {name} has changed. Raise its Metric's version, and pin both here."
            )


def test_the_public_functions_give_the_scores_of_a_run():
    truth = decay(0.4) + noise((4, 12000), -60)
    estimate = truth + decay(0.5, seed=2)
    scores = response_scores(estimate, truth, FS)
    for name in ("nmse_pooled", "cosine_distance", "one_minus_cos", "level_error"):
        assert getattr(metrics, name)(estimate, truth) == scores[name]
    for name in ("edt_error", "c50_error"):
        assert getattr(metrics, name)(estimate, truth, FS) == scores[name]
    for name in ("nmse", "level_error", "edt_error", "t20_error", "c50_error"):
        assert getattr(metrics, name)(estimate, truth, FS, 500) == scores[f"{name}_500hz"]
        assert np.isnan(getattr(metrics, name)(estimate, truth, FS, 4000))
    assert set(scores) <= {metric.name for metric in installed().task("field").metrics}


def test_cosines_in_closed_form():
    at_60_degrees = [1, np.sqrt(3)]
    assert metrics.one_minus_cos(at_60_degrees, [5, 0]) == pytest.approx(0.5)
    assert metrics.cosine_distance(at_60_degrees, [5, 0]) == pytest.approx(0.75)
    assert [metrics.one_minus_cos([gain, 0], [1, 0]) for gain in (3, 0, -3)] == [0, 1, 2]


def test_integers_do_not_overflow():
    assert metrics.nmse(np.int16([-30000]), np.int16([30000])) == pytest.approx(6.0206)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(8), np.ones((8, 8))), "must be alike"),
        ((np.ones(8), np.zeros(8)), "silent"),
        ((np.full(8, np.nan), np.ones(8)), "NaN"),
        ((np.ones(8, complex), np.ones(8)), "complex"),
        ((np.ones(8), np.ones(8), None, 500), "needs fs"),
        ((np.ones(8), np.ones(8), FS, 600), "one of"),
    ],
)
def test_a_wrong_call_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        metrics.nmse(*arguments)


def test_octave_errors_in_closed_form():
    truth, slower = decay(0.5, channels=16), decay(0.6, channels=16)
    assert metrics.t20_error(slower, truth, FS, 2000) == pytest.approx(20, abs=1)
    assert metrics.edt_error(slower, truth, FS, 2000) == pytest.approx(100, abs=8)
    clarities = 10 * np.log10(10 ** (6 * 0.05 / np.array([0.5, 0.6])) - 1)
    assert metrics.c50_error(slower, truth, FS, 2000) == pytest.approx(
        clarities[0] - clarities[1], abs=0.1
    )
    assert metrics.level_error(-2 * truth, truth, FS, 125) == pytest.approx(6.0206)
    silent = response_scores(0 * truth, truth, FS)
    assert [silent["level_error_500hz"], silent["t20_error_500hz"]] == pytest.approx([100, 100])
    assert silent["edt_error_500hz"] == pytest.approx(500, rel=0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("octave", [250, 1000, 2000])
@pytest.mark.parametrize(("t60", "floor"), [(0.3, -50), (0.8, -42), (0.5, -60)])
def test_noisy_responses_agree_with_pyrato(octave, t60, floor):
    rirs = decay(t60) + noise((4, 12000), floor)
    ours = acoustics.room_parameters(rirs, FS, octave, onsets=np.zeros(4, int))
    band, delay = acoustics.octave_filtered(rirs, FS, octave)
    curve = pyrato.edc.energy_decay_curve_lundeby(
        pyfar.Signal(band, FS),
        smoothing_parameter=octave,
        time_shift=False,
        channel_independent=True,
    )
    for name, values in [("EDT", ours.edt), ("T20", ours.t20)]:
        theirs = pyrato.parameters.reverberation_time_linear_regression(curve, name)
        assert values == pytest.approx(np.ravel(theirs), rel=0.03)
    theirs = pyrato.parameters.clarity(curve, 50 + 1000 * delay)
    assert ours.c50 == pytest.approx(np.ravel(theirs), abs=0.15)


def test_the_octave_filter_is_pyfars():
    impulse = pyfar.signals.impulse(4096, sampling_rate=48000)
    theirs = pyfar.dsp.filter.fractional_octave_bands(
        impulse, 1, frequency_range=(900, 1100), order=3
    )
    ours = acoustics.octave_filtered(impulse.time, 48000, 1000)[0]
    assert metrics.nmse(ours[0], theirs.time.ravel()) < -40


@pytest.mark.parametrize("ending", ["noise", "noise and zeros", "cut"])
def test_how_a_response_ends_changes_no_parameter(ending):
    clean = np.pad(decay(0.4, 2), [(0, 0), (777, 0)])
    rirs = clean[:, :3300] if ending == "cut" else clean + noise(clean.shape, -45)
    rirs = np.pad(rirs, [(0, 0), (0, 9000 * ending.endswith("zeros"))])
    found, right = (acoustics.room_parameters(each, FS, 1000) for each in (rirs, clean))
    assert [*found.edt, *found.t20] == pytest.approx([*right.edt, *right.t20], rel=0.03)
    assert [*found.level, *found.c50] == pytest.approx([*right.level, *right.c50], abs=0.1)
    times, curves = acoustics.decay_curves(rirs, FS, 1000)
    assert curves[:, np.searchsorted(times, 0.2)] == pytest.approx([-30] * 4, abs=2)
    assert np.isnan(curves[:, times > 0.4]).all()


def test_a_near_source_does_not_pass_for_the_whole_decay():
    clean = decay(0.5)
    clean[:, 0] = 40
    rirs = clean + noise(clean.shape, -22)
    found, right = (acoustics.room_parameters(each, FS, 2000) for each in (rirs, clean))
    assert found.c50 == pytest.approx(right.c50, abs=0.7)


@pytest.mark.parametrize(
    ("floor", "given"), [(-45, "edt t20 c50"), (-27, "edt c50"), (-16, "c50"), (-3, "")]
)
def test_too_little_range_gives_no_figure(floor, given):
    truth = decay(1.0, 2.5) + noise((4, 20000), floor)
    scores = response_scores(decay(1.0, 2.5), truth, FS)
    assert [n for n in ("edt", "t20", "c50") if f"{n}_error_2000hz" in scores] == given.split()


def test_directions_in_closed_form():
    estimate, truth = [[5, 0], [355, 30], [100, 0], [np.nan, 0]], np.zeros((4, 2))
    assert metrics.share_under(estimate, truth) == 25
    assert metrics.share_under(np.array(estimate)[:, 0], truth[:, 0]) == 50
    assert metrics.angle_error([355, 20], [5, 0]) == 15
    assert metrics.error_within([2, 4, 50], [0, 0, 0]) == 3
    assert metrics.nrmse([0, 0], [-2, 2]) == 1 and np.isnan(metrics.nrmse([0, 1], [2, 2]))


def test_the_functions_of_directions_are_the_tables_metrics():
    rng = np.random.default_rng(0)
    truth, confidence = rng.uniform(30, 60, (40, 2)), rng.random(40)
    estimate = truth + rng.normal(0, 9, truth.shape)
    azimuths, errors = (estimate[:, 0], truth[:, 0]), np.abs(estimate - truth).T

    def in_table(name, *scores):
        metric = installed().task("ssl").metric(name)
        assert metric.version == 1, "Change the function in rirbench.metrics too."
        return pytest.approx(metric.combine(*map(np.mean, metric.terms(*scores))))

    assert rirbench.metrics.share_under(estimate, truth) == in_table("both_under_10", *errors)
    assert metrics.share_under(*azimuths, 20) == in_table("azimuth_under_20", errors[0])
    assert metrics.error_within(*azimuths) == in_table("azimuth_error_within_10", errors[0])
    assert metrics.nrmse(*azimuths) == in_table("tdoa_nrmse", errors[0], truth[:, 0])
    assert metrics.share_confident(confidence) == in_table("confident", confidence)

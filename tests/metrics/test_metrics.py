"""The public metrics: closed forms, pyrato's answers, and pinned values."""

from dataclasses import replace

import numpy as np
import pyfar
import pyrato
import pytest
from scipy import integrate, stats

import rirbench
from rirbench import InputError, acoustics, metrics
from rirbench.acoustics.onsets import onsets_of
from rirbench.core.registry import installed
from rirbench.tasks.responses.scores import response_scores

FS = 8000
SPANS = metrics.nmse_direct, metrics.nmse_early, metrics.nmse_late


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
    "nmse_direct": (1, -9.39171),
    "nmse_early": (1, -8.06631),
    "nmse_late": (1, -5.41271),
    "spectral_distance": (1, 3.36395),
    "crps": (1, 0.322485),
    "within_deviation": (1, 55.0469),
    "nmse_4000hz": (1, -7.67021),
    "level_error_4000hz": (1, 0.977307),
    "edt_error_4000hz": (1, 28.9167),
    "t20_error_4000hz": (1, 16.3031),
    "c50_error_4000hz": (1, 0.553785),
}
"""Each score's version and value. Octaves stand for their whole series."""


def test_a_metric_that_changes_needs_a_new_version():
    truth = chirps(0.4, 0.37)
    estimate, variance = 0.8 * truth + 0.3 * chirps(0.6, 0.53), 0.1 * chirps(0.5, 0) ** 2
    scores = response_scores(estimate, truth, FS, variance)
    others = ("250hz", "500hz", "2000hz", "nyquist")
    unpinned = {name for name in scores if not name.endswith(others)}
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
    assert metrics.crps(estimate, truth) == scores["crps"] and "within_deviation" not in scores
    for name in ("edt_error", "c50_error", "nmse_direct", "nmse_late", "spectral_distance"):
        assert getattr(metrics, name)(estimate, truth, FS) == scores[name]
    for name in ("nmse", "level_error", "edt_error", "t20_error", "c50_error"):
        assert getattr(metrics, name)(estimate, truth, FS, 500) == scores[f"{name}_500hz"]
        assert np.isnan(getattr(metrics, name)(estimate, truth, FS, 8000))
    assert set(scores) - {"nyquist"} <= {
        metric.name for metric in installed().task("field").metrics
    }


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


def test_the_onset_is_the_first_sample_within_20_db_of_the_peak():
    """Cases and metrics use it, and the slow methods' published rows cannot be scored again."""
    rirs = np.array([[0.099, -0.1, 0.5, -1, 0], [0, 0.01, 0.19, 0.2, 2]])
    assert list(onsets_of(rirs)) == [1, 3] == [acoustics.onset(rir) for rir in rirs]
    truths = [rirbench.cases(suite, limit=1)[0].truth for suite in ("sim-quick", "field-quick")]
    assert [int(onsets_of(truth).sum()) for truth in truths] == [880, 1550]


def test_the_spans_begin_at_each_channels_own_onset():
    truth = np.full((2, 1000), 0.01)
    truth[0, 100] = truth[1, 300] = 1
    # At 8 kHz, 2.5 ms are 20 samples, and 50 ms are 400.
    for after, wrong in [(-50, 0), (19, 0), (20, 1), (399, 1), (400, 2)]:
        estimate = truth.copy()
        estimate[[0, 1], [100 + after, 300 + after]] += 1
        errors = [span(estimate, truth, FS) for span in SPANS]
        assert [error > -100 for error in errors] == [index == wrong for index in range(3)]
    assert np.isnan(metrics.nmse_late(truth[:, :450], truth[:, :450], FS))


def test_the_spans_add_up_to_the_pooled_error():
    (case,) = rirbench.cases("sim-arc", limit=1)
    truth, estimate = case.truth, rirbench.solve("kernel", case).rirs
    ms = (np.arange(truth.shape[1]) - [[acoustics.onset(rir)] for rir in truth]) / 8
    shares = [np.sum(truth[x] ** 2) for x in (ms < 2.5, (ms >= 2.5) & (ms < 50), ms >= 50)]
    ratios = [10 ** (span(estimate, truth, FS) / 10) for span in SPANS]
    whole = 10 * np.log10(np.average(ratios, weights=shares))
    assert whole == pytest.approx(metrics.nmse_pooled(estimate, truth), abs=1e-9)


@pytest.mark.parametrize("fs", [4000, 8000, 11025, 11250, 16000, 44100, 48000, 192_000])
def test_the_octaves_leave_out_nothing_above_the_lowest(fs):
    rir = noise(2048, 0)
    energies = acoustics.octave_energies(rir, fs)
    power, frequencies = np.abs(np.fft.rfft(rir, 4096)) ** 2, np.fft.rfftfreq(4096, 1 / fs)
    above = power[frequencies >= min(energies) / np.sqrt(2)].sum()
    assert sum(energies.values()) == pytest.approx(above, rel=1e-12)
    scores = response_scores(np.zeros((1, 2048)), rir[None], fs)
    assert all(scores[f"nmse_{centre}hz"] == 0 for centre in energies)
    assert installed().task("field").metric(f"nmse_{max(energies)}hz")


def test_the_spectral_distance_is_of_levels_where_the_truth_is_heard():
    truth = decay(0.3, seconds=0.6)
    assert metrics.spectral_distance(-truth / 2, truth, FS) == pytest.approx(20 * np.log10(2))
    assert metrics.spectral_distance(0 * truth, truth, FS) == pytest.approx(100)
    # After 0.3 s the truth is 60 dB down.
    late = np.arange(truth.shape[1]) > 0.3 * FS
    assert metrics.spectral_distance(truth * (1 + 9 * late), truth, FS) == 0
    tones = np.sin(2 * np.pi * np.outer([1000, 2000], np.arange(80 * FS) / FS))
    one_louder = metrics.spectral_distance(tones[0] + 10 * tones[1], tones.sum(axis=0), FS)
    assert one_louder == pytest.approx(20 / np.sqrt(2), rel=0.01)


@pytest.mark.parametrize(("error", "deviation"), [(0, 1), (0.3, 2), (-3, 0.5), (1, 0.01)])
def test_crps_agrees_with_its_integral(error, deviation):
    truth, normal = 2.0, stats.norm(2.0 + error, deviation)
    below = integrate.quad(lambda x: normal.cdf(x) ** 2, -30, truth, points=[normal.mean()])[0]
    above = integrate.quad(lambda x: normal.sf(x) ** 2, truth, 30, points=[normal.mean()])[0]
    score = metrics.crps([truth + error], [truth], [deviation**2])
    assert score == pytest.approx((below + above) / truth, rel=1e-6)


def test_the_true_variance_scores_best():
    truth, variance = decay(0.4), decay(0.4, seed=3) ** 2
    estimate = truth + np.sqrt(variance) * noise(truth.shape, 0, seed=4)
    quarter, true, fourfold = (metrics.crps(estimate, truth, k * variance) for k in (0.25, 1, 4))
    assert true < min(quarter, fourfold)
    assert metrics.within_deviation(estimate, truth, variance) == pytest.approx(68.27, abs=0.7)
    absolute = np.abs(estimate - truth).mean() / np.abs(truth).mean()
    assert metrics.crps(estimate, truth) == metrics.crps(estimate, truth, 0) == absolute
    with pytest.raises(InputError, match="variance"):
        metrics.crps(estimate, truth, -variance)


@pytest.mark.parametrize("suite", ["sim-quick", "field-quick"])
def test_a_methods_variance_is_scored(suite):
    (case,) = rirbench.cases(suite, limit=1)
    estimate = rirbench.solve("kernel", case)
    exact = (estimate.rirs - case.truth) ** 2 * 1.0001
    scores = [rirbench.score(case, replace(estimate, variance=k * exact)) for k in (1e-30, 1, 1e9)]
    assert [score["within_deviation"] for score in scores] == [0, 100, 100]
    assert scores[1]["crps"] < scores[0]["crps"] < scores[2]["crps"]

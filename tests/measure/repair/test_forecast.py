"""The forecast and the variance beside an array and in the reverberation, and the filling noise."""

import json
from functools import cache

import numpy as np
import pytest
import soundfile

import rirbench
from rirbench import scenes
from rirbench.formats import downloads
from rirbench.measure.repair.noise_field import NoiseField

FS = 16_000
CENTRE = np.array([3, 2.3, 1.3])
LINE = scenes.line(16, 0.04, CENTRE)
WALL = CENTRE + scenes.grid((5, 5), 0.04)[:, [0, 2, 1]]
LATE = slice(2000, None)


def hear(points, fs=FS, samples=4000):
    return scenes.furnished_room(
        (6.2, 5.1, 2.9), 0.4, (3.4, 3.9, 1.6), points, fs=fs, samples=samples
    )


@cache
def line():
    return hear(LINE)


def in_band(rirs, low, high, fs=FS):
    frequencies = np.fft.rfftfreq(rirs.shape[-1], 1 / fs)
    return np.fft.rfft(rirs)[..., (frequencies >= low) & (frequencies < high)]


def error_below(top, estimate, truth, fs=FS):
    wrong, whole = (in_band(x, top / 2, top, fs) for x in (estimate - truth, truth))
    return 20 * np.log10(np.linalg.norm(wrong) / np.linalg.norm(whole))


@pytest.mark.parametrize("method", ["kernel", "adaptive-kernel"])
@pytest.mark.parametrize(("array", "aside"), [(LINE, 0.02), (LINE, 0.1), (WALL, 0.03)])
def test_beside_a_line_or_a_plane_the_forecast_the_level_and_the_variance_hold(
    array, aside, method
):
    point = CENTRE + np.array([[0, aside, 0]])
    repaired = rirbench.interpolate(
        hear(array), FS, positions=array, at=point, method=method, full=True
    )
    mine, truth, top = repaired.rirs, hear(point), repaired.forecast.holds_up_to
    direct = np.abs(truth).argmax() + 40
    # A wave along the offset is a quarter of a period off at c / 4d.
    assert 343 / 20 / aside < top <= repaired.forecast.direct_holds_up_to < 343 / 4 / aside
    for span in (slice(direct), slice(direct, None)):
        assert error_below(top, mine[:, span], truth[:, span]) < -4
    assert abs(10 * np.log10(np.sum((mine - truth) ** 2) / repaired.variance.sum())) < 3.5
    assert abs(10 * np.log10(np.sum(mine[:, direct:] ** 2) / np.sum(truth[:, direct:] ** 2))) < 1


@pytest.mark.data
def test_the_direct_sound_holds_further_than_the_reverberation(cli):
    rirs = rirbench.read(downloads.fetch("rirbench:estick/rir_source_5.wav")).rirs[:, :12_000]
    soundfile.write("in.wav", rirs.T, 48_000, "FLOAT")
    report = cli("interpolate", "in.wav", "o.wav", "--spacing", 0.03, "--missing", 5, "--json")
    forecast, mine = json.loads(report.stdout), soundfile.read("o.wav")[0].T[4]
    top, direct = forecast["holds_up_to"], forecast["direct_holds_up_to"]
    assert 2000 < top < 6000 and direct > 12_000
    assert error_below(direct, mine[:400], rirs[4, :400], 48_000) < -4
    for span in (slice(400, 2400), slice(2400, None)):
        assert error_below(top, mine[span], rirs[4, span], 48_000) < -4


def repaired_by(method):
    return rirbench.interpolate(line(), FS, spacing=0.04, missing=[7], method=method, full=True)


def test_a_poor_method_is_promised_only_the_reverberation_that_it_gets_right():
    repaired = repaired_by("nearest-neighbour")
    top, mine, truth = repaired.forecast.holds_up_to, repaired.rirs[7, LATE], line()[7, LATE]
    assert 1000 < top < 2000
    assert error_below(top, mine, truth) < -4 < error_below(2 * top, mine, truth)


def test_a_useless_method_is_tried_and_found_wrong_in_every_octave():
    forecast = repaired_by("zero").forecast
    assert forecast.held_out and not forecast.doubts
    assert forecast.holds_up_to == 0
    assert min(octave.error for octave in forecast.octaves) > -1


@pytest.mark.parametrize("method", ["zero", "nearest-neighbour"])
def test_a_poor_method_has_its_true_variance_in_the_reverberation(method):
    repaired = repaired_by(method)
    assert 0.55 < np.mean(((repaired.rirs - line()) ** 2 < repaired.variance)[7, LATE]) < 0.8


def test_the_noise_field_is_diffuse_and_of_unit_power():
    field, distances = NoiseField(FS, 64 * FS, 343), np.array([0, 0.02, 0.05, 0.1, 0.4])
    noises = np.array(
        [field.at(CENTRE + distance * np.array([0.6, 0, 0.8])) for distance in distances]
    )
    assert noises.var(axis=1) == pytest.approx(1, abs=0.01)
    for centre in (500, 2000):
        band = in_band(noises, centre - 50, centre + 50)
        coherences = np.real(band @ band[0].conj()) / np.vdot(band[0], band[0]).real
        assert coherences == pytest.approx(np.sinc(2 * centre * distances / 343), abs=0.06)


def test_separate_calls_fill_in_the_same_field():
    points = LINE[-1] + np.array([[0.3, 0, 0], [0.3, 0.2, 0], [0.303, 0, 0]])

    def late(some):
        rirs = rirbench.interpolate(line(), FS, positions=LINE, at=some, method="kernel")
        return np.fft.irfft(in_band(rirs[:, 1000:], 3000, 6000))

    together, apart = late(points), np.concatenate([late(point[None]) for point in points])
    likeness = np.corrcoef(together, apart)
    assert np.diagonal(likeness, 3).min() > 0.98
    assert abs(likeness[3, 4]) < 0.15 and likeness[3, 5] > 0.9


def test_a_high_rate_is_solved_quickly_at_little_cost():
    rirs, dead = hear(LINE[:12], 48_000, 4800), [4, 8]
    rirs = rirs + np.random.default_rng(0).normal(0, 1e-4 * rirs.max(), rirs.shape)
    errors = [
        rirbench.metrics.nmse(
            rirbench.interpolate(rirs, 48_000, spacing=0.04, missing=dead, method=method)[dead],
            rirs[dead],
        )
        for method in ("adaptive-kernel", "adaptive-kernel[quick=false]")
    ]
    assert 0 < abs(errors[0] - errors[1]) < 1

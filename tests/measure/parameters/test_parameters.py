"""`rirbench.parameters` and its command."""

import io
import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

import rirbench

FS = 16_000
FIGURES = ["edt", "t20", "t30", "c50", "c80", "d50", "drr"]


def decay(t60=0.6, seconds=2.0, channels=1, noise=None, seed=0):
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * FS)) / FS
    rirs = rng.standard_normal((channels, len(times))) * 10 ** (-3 * times / t60)
    return rirs + (rng.normal(0, 10 ** (noise / 20), rirs.shape) if noise else 0)


def row(rirs, octave=0):
    return rirbench.parameters(rirs, FS).set_index("octave").loc[octave]


@pytest.mark.parametrize("noise", [None, -55])
def test_the_figures_of_a_direct_sound_and_an_exponential_in_closed_form(noise):
    t60, gap = 0.8, 0.005
    late = np.pad(decay(t60, channels=24, noise=noise), [(0, 0), (500 + round(gap * FS), 0)])
    lifetime = t60 / np.log(1e6)
    late[:, 500] = np.sqrt(0.5 * lifetime * FS)
    table = rirbench.parameters(late, FS)
    assert list(table) == ["channel", "octave", *FIGURES, "reason"]
    assert list(table.octave[table.channel == 23]) == [0, 125, 250, 500, 1000, 2000, 4000]
    after50, after80 = np.exp(-(np.array([0.05, 0.08]) - gap) / lifetime)
    ratios = [1.5 / after50 - 1, 1.5 / after80 - 1, 0.5]
    for octave in (0, 1000, 4000):
        found = table[table.octave == octave]
        assert (found.reason == "").all()
        found = found[FIGURES].mean()
        assert list(found[["edt", "t20", "t30"]]) == pytest.approx([t60] * 3, rel=0.02)
        assert list(found[["c50", "c80", "drr"]]) == pytest.approx(10 * np.log10(ratios), abs=0.2)
        assert found.d50 == pytest.approx(1 - after50 / 1.5, abs=0.01)


def band_limited(rirs):
    spectrum = np.fft.rfft(np.pad(rirs, [(0, 0), (4000, 0)]))
    return np.fft.irfft(spectrum * (np.linspace(0, FS / 2, spectrum.shape[1]) < 2000))


def with_direct_sound(rirs, size):
    return np.c_[[[size]], rirs]


@pytest.mark.parametrize(
    ("rirs", "octave", "empty", "reason"),
    [
        (decay(noise=-40), 0, "t30", "dB of decay before the noise, of the 45 needed"),
        (decay(noise=-28), 0, "t20 t30", "dB of decay before the noise, of the 35 needed"),
        (decay(seconds=0.3), 0, "t20 t30", "before the response's end"),
        (decay(t60=8, seconds=0.15), 0, " ".join(FIGURES), "no decay is seen"),
        (decay(), 125, "drr", "drr: a period is longer than the direct sound"),
        (decay(t60=0.05), 250, "edt t20 t30 drr", "the octave's filter rings as long"),
        (with_direct_sound(decay(), 80), 0, "edt", "edt: the direct sound covers this range"),
        (band_limited(decay()), 4000, " ".join(FIGURES), "next to no sound in this octave"),
        (decay(0.3, 4) + 0.015 * decay(3, 4, seed=1), 0, "t30", "bends too much"),
    ],
)
def test_a_figure_that_the_decay_cannot_support_is_empty(rirs, octave, empty, reason):
    found = row(rirs, octave)
    assert [name for name in FIGURES if np.isnan(found[name])] == empty.split()
    assert reason in found.reason


@pytest.mark.filterwarnings("error")
def test_dead_channels_get_empty_rows_and_spoil_no_other():
    rirs = decay(channels=4)
    rirs[0], rirs[1, 7], rirs[2] = 0, np.nan, 0.3
    table = rirbench.parameters(rirs, FS)
    dead = table[table.channel < 3]
    assert dead[FIGURES].isna().all(axis=None) and dead.reason.str.contains("silent").all()
    alone = rirbench.parameters(rirs[3], FS)[FIGURES]
    assert table[table.channel == 3][FIGURES].values == pytest.approx(alone.values, nan_ok=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rirs", [[1.0], [0, 1, 0.5], np.eye(1, 9000, 50), decay(seconds=0.004)])
def test_an_anechoic_response_has_no_figures(rirs):
    table = rirbench.parameters(rirs, FS)
    assert table[FIGURES].isna().all(axis=None) and (table.reason != "").all()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_level_changes_nothing(scale):
    found, right = (row(x * decay(noise=-50))[FIGURES] for x in (scale, 1))
    assert list(found) == pytest.approx(list(right))


def test_the_published_rates_after_edits_hold(sweep_trials):
    rates = sweep_trials.endings(Namespace(trials=6))
    assert (rates["of those, within 5% (%)"] >= 94).all() and (rates["worst (%)"] < 15).all()
    assert rates["given (%)"].mean() > 55


@pytest.mark.parametrize("harmonic", [0.1, 0.15])
def test_a_sweeps_harmonics_change_nothing(sweep_trials, harmonic):
    sweep = sweep_trials.scenes.sweep(4, FS)
    inverse = sweep[::-1] * (0.45 * FS / 30) ** -np.linspace(0, 1, len(sweep))
    clean, distorted = (
        signal.fftconvolve(
            sweep_trials.scenes.played(sweep + x * sweep**2, decay(0.4, 0.6))[0], inverse
        )
        for x in (0, 2 * harmonic)
    )
    assert list(row(distorted, 1000)[:6]) == pytest.approx(list(row(clean, 1000)[:6]), rel=0.02)


@pytest.mark.data
def test_measured_rooms_agree_with_pyrato_after_a_sweep(sweep_trials):
    counts = sweep_trials.agreement(Namespace(sets=["kth", "r3vival", "reverb"], trials=2))
    assert counts["both give"].sum() > 0.8 * counts["octaves"].sum()
    assert counts["within 5% or 0.5 dB"].sum() >= 0.99 * counts["both give"].sum()


def test_the_command_keeps_the_good_files_rows(cli, sweep_trials):
    soundfile.write("=hall.wav", 0.1 * decay(channels=3, noise=-40).T, FS, "FLOAT")
    soundfile.write("sweep.wav", sweep_trials.scenes.sweep(2, FS), FS)
    done = cli("parameters", "sweep.wav", "=hall.wav", "gone.wav", status=2)
    assert "'sweep.wav'" in done.stderr and "deconvolve" in done.stderr and "gone" in done.stderr
    table = pd.read_csv(io.StringIO(done.stdout))
    assert set(table.file) == {"'=hall.wav"} and set(table.channel) == {1, 2, 3}
    assert table.t20.median() == pytest.approx(0.6, rel=0.03) and table.t30.isna().all()

    rows = json.loads(cli("parameters", "=hall.wav", "--channels", 3, "--json", "--plot").stdout)
    assert rows[0]["file"] == "=hall.wav" and {x["channel"] for x in rows} == {3}
    assert rows[0]["t30"] is None and rows[0]["t20"] == table.t20[14]
    assert Path("parameters.png").stat().st_size > 10_000
    assert "--force" in cli("parameters", "=hall.wav", "--plot", status=2).stderr

"""The speed of room parameters beside pyrato, and of deconvolution beside pyfar."""

import time
import warnings
from functools import partial

import numpy as np
import pyfar
import pyrato
import pytest
from scipy import signal

import rirbench

FS = 48_000


def responses(channels, seconds):
    rng, times = np.random.default_rng(0), np.arange(seconds * FS) / FS
    rirs = rng.standard_normal((channels, len(times))) * 10 ** (-3 * times / (0.5 * seconds))
    rirs[:, 0] = 30
    return rirs + 1e-3 * rng.standard_normal(rirs.shape)


def with_pyrato(rirs, fs):
    """Compute the same octaves and parameters, but for the DRR, which pyrato lacks."""
    whole, centres = pyfar.Signal(rirs, fs), rirbench.acoustics.OCTAVES
    with warnings.catch_warnings(action="ignore"):
        bands = pyfar.dsp.filter.fractional_octave_bands(
            whole, 1, frequency_range=(centres[0], centres[-1]), order=3
        )
        for centre, band in [("broadband", whole), *zip(centres, bands, strict=True)]:
            curves = pyrato.edc.energy_decay_curve_lundeby(
                band, smoothing_parameter=centre, channel_independent=True
            )
            for span in ("EDT", "T20", "T30"):
                pyrato.parameters.reverberation_time_linear_regression(curves, span)
            for limit in (50, 80):
                pyrato.parameters.clarity(curves, limit)
            pyrato.parameters.definition(curves, 50)


def with_pyfar(recording, sweep, fs):
    heard, played = pyfar.Signal(recording, fs), pyfar.Signal(sweep, fs)
    with warnings.catch_warnings(action="ignore"):
        return pyfar.dsp.deconvolve(heard, played, frequency_range=(30, 20_000)).time


def take(channels):
    """Return a recording of 12 s, and its sweep of 10 s."""
    sweep = signal.chirp(np.arange(10 * FS) / FS, 30, 10, 20_000, "log", phi=-90)
    heard = signal.fftconvolve(responses(channels, 1), sweep[None], axes=1)
    return np.pad(heard, [(0, 0), (1000, FS - 999)]), sweep


PARAMETERS = {"rirbench": rirbench.parameters, "pyrato": with_pyrato}
DECONVOLUTIONS = {"rirbench": rirbench.deconvolve, "pyfar": with_pyfar}


@pytest.mark.parametrize("tool", PARAMETERS)
def test_parameters(measure, tool):
    measure("parameters of 20 × 1 s", lambda: partial(PARAMETERS[tool], responses(20, 1), FS))


def test_parameters_are_twice_as_fast_as_pyratos():
    rirs, seconds = responses(20, 1), {}
    for name, tool in PARAMETERS.items():
        tool(rirs[:2], FS)
        start = time.process_time()
        tool(rirs, FS)
        seconds[name] = time.process_time() - start
    assert seconds["pyrato"] > 2 * seconds["rirbench"], seconds


@pytest.mark.parametrize(("channels", "seconds"), [(200, 1), (20, 10)])
def test_growth_of_parameters(measure, channels, seconds):
    measure(
        "parameters' growth", lambda: partial(rirbench.parameters, responses(channels, seconds), FS)
    )


@pytest.mark.parametrize("channels", [2, 20])
@pytest.mark.parametrize("tool", DECONVOLUTIONS)
def test_deconvolution(measure, tool, channels):
    measure(
        f"deconvolving {channels} × 12 s",
        lambda: partial(DECONVOLUTIONS[tool], *take(channels), FS),
    )

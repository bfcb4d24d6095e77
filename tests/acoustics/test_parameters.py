"""`acoustics.room_parameters`, and the arguments of the functions that take responses."""

import numpy as np
import pytest

import rirbench
from rirbench import InputError, acoustics

FS = 16_000


def decay(seconds=2.0, noise=None):
    """Return noise (1, time) with a T60 of 0.6 s, over a floor of `noise` dB."""
    rng, times = np.random.default_rng(0), np.arange(round(seconds * FS)) / FS
    rirs = rng.standard_normal((1, len(times))) * 10 ** (-3 * times / 0.6)
    return rirs + (rng.normal(0, 10 ** (noise / 20), rirs.shape) if noise else 0)


def test_an_edit_after_the_decay_changes_nothing(sweep_trials):
    rirs = decay(seconds=3, noise=-40)
    for name, edit in sweep_trials.scenes.EDITS.items():
        if "gate" not in name:
            edited = edit(rirs, FS, np.random.default_rng(0))
            for octave in (None, 1000):
                found = acoustics.room_parameters(edited, FS, octave)
                assert found.t20 == pytest.approx(0.6, rel=0.06), name


@pytest.mark.parametrize(
    "function",
    [
        rirbench.parameters,
        acoustics.room_parameters,
        acoustics.decay_curves,
        acoustics.onset,
        acoustics.early_decay_time,
        acoustics.clarity,
        acoustics.octave_energies,
        lambda rirs, fs: acoustics.octave_filtered(rirs, fs, 250),
    ],
)
def test_wrong_arguments_are_refused(function):
    (rir,) = decay()
    for rirs, fs, cause in [
        (rir, 16, "in Hz"),
        (rir, np.nan, "in Hz"),
        (np.c_[rir, rir], FS, "transpose"),
        (rir + 0j, FS, "real"),
        (rir[:0], FS, "shape"),
        (rir[None, None], FS, "shape"),
        ([[1, 2], [1]], FS, "length"),
    ]:
        with pytest.raises(InputError, match=cause):
            function(rirs, fs)


@pytest.mark.parametrize(
    "wrong", [{"octave": 1}, {"octave": 16_000}, {"onsets": [0.01]}, {"onsets": [1, 2]}]
)
def test_wrong_octaves_and_onsets_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        acoustics.room_parameters(decay(), FS, **wrong)

import numpy as np
import pytest

import rirbench
from rirbench import InputError
from rirbench.acoustics import onset
from rirbench.acoustics.onsets import onsets_of

FS, START = 16_000, 9000


def room(seed=0, t60=0.4):
    """A direct sound of 1 at `START`, and reverberation from 5 ms after it."""
    times = (np.arange(20_000) - START) / FS
    rir = np.random.default_rng(seed).normal(0, 0.1, len(times)) * 10 ** (-3 * times / t60)
    rir[times < 0.005] = 0
    rir[START] = 1
    return rir


def hiss(below):
    return np.random.default_rng(1).normal(0, 10 ** (-below / 20), 20_000)


def at_zero(sound):
    return np.pad(sound, (0, 20_000 - len(sound)))


STRAYS = {
    "hiss": hiss(28),
    "loud hiss": hiss(22),
    "a click": at_zero([0.6, -0.3]),
    "a click in hiss": at_zero([0.6]) + hiss(28),
    "the end wrapped around": at_zero(hiss(15)[:900] * np.linspace(1, 0, 900)),
    "a harmonic": 0.15 * np.roll(room(1), -FS // 2),
    "a short sweep's harmonic": 0.15 * np.roll(room(1), -FS // 10),
    "two harmonics": 0.3 * np.roll(room(1), -4000) + 0.2 * np.roll(room(2), -6340),
    "an anechoic harmonic": at_zero(np.r_[np.zeros(5000), 0.2]),
}


@pytest.mark.parametrize("stray", STRAYS)
def test_a_stray_sound_is_not_the_onset(stray):
    assert onset(room() + STRAYS[stray], FS) == START


def test_hiss_is_seen_in_a_padded_response():
    assert onset(np.pad(room() + hiss(28), (0, 30_000)), FS) == START


@pytest.mark.parametrize("earlier_ms", [1, 10, 45])
@pytest.mark.parametrize(("strength", "noise"), [(0.12, 90), (0.45, 28)])
def test_a_weak_direct_sound_before_a_stronger_echo_is(earlier_ms, strength, noise):
    rir, direct = room() + hiss(noise), START - earlier_ms * FS // 1000
    rir[direct] = strength
    assert onset(rir, FS) == onset(rir) == direct


def test_reverberation_joins_a_direct_sound_to_a_late_focused_echo():
    rir = 0.2 * room(t60=4)
    rir[START + FS // 8] = 1
    assert onset(rir, FS) == START


def test_a_response_may_begin_at_time_0():
    assert onset(room()[START:], FS) == 0
    assert all(onset(room(seed)[START + 80 :], FS) < 5 for seed in range(50))


def test_dead_channels_give_0():
    rirs = np.array([room(), 0 * room(), np.nan * room(), np.where(room(), np.inf, 0)])
    assert list(onsets_of(rirs, FS)) == [START, 0, 0, 0]


def test_one_onset_is_of_one_response():
    with pytest.raises(InputError, match="one response"):
        onset([room(), room()])


@pytest.mark.parametrize(
    "suite",
    [
        "sim-missing",
        "sim-arc",
        "furnished-line",
        *(pytest.param(name, marks=pytest.mark.data) for name in ("kth-early", "estick", "reverb")),
    ],
)
def test_published_truths_have_the_onsets_of_the_plain_rule(suite):
    for case in rirbench.cases(suite):
        size = np.abs(case.truth)
        plain = np.argmax(size >= 0.1 * size.max(axis=1, keepdims=True), axis=1)
        assert list(onsets_of(case.truth, case.problem.fs)) == list(plain), case.name


def test_hiss_is_seen_after_the_zeros_that_deconvolve_leaves():
    rir = room() + hiss(28)
    rir[: START - 800] = 0
    assert onset(rir, FS) == START


def test_a_direct_sound_at_time_0_is_no_click_if_reverberation_follows():
    rir = 0.2 * room(t60=2)[START + 80 :]
    rir[[0, 600]] = 0.5, 1
    assert onset(rir, FS) == 0

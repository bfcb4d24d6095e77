"""`rirbench.parameters` reports the response that it was given, and names what it leaves out."""

import importlib

import numpy as np
import pytest

import rirbench
from rirbench import acoustics

FS, LEAD = 16_000, 160
NAMES = ["edt", "t20", "t30", "c50", "c80"]


@pytest.fixture
def trials(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "tools")
    return importlib.import_module("parameter_trials")


def room(t60=0.4, seconds=2.0, seed=0):
    """Return a response with as much reverberant energy as its direct sound of 1 has."""
    times = np.arange(round(seconds * FS)) / FS
    tail = np.random.default_rng(seed).standard_normal(len(times)) * 10 ** (-3 * times / t60)
    return np.r_[1, tail[1:] / np.linalg.norm(tail[1:])]


def late(sound, seconds, gain=1.0):
    return gain * np.pad(sound, (round(seconds * FS), 2 * FS))[: 2 * FS]


def pulses(period, loss):
    train = np.zeros(2 * FS)
    step = round(period * FS)
    train[step::step] = 10 ** (-loss * np.arange(1, len(train[::step])) / 20)
    return train


def table(rir, lead=LEAD):
    rir = np.pad(rir, (lead, 0))
    noise = np.random.default_rng(9).normal(0, 1e-5, len(rir))
    return rirbench.parameters(rir + noise, FS).set_index("octave")


def assert_plain(found, right):
    assert list(found[NAMES[:3]]) == pytest.approx(right[:3], rel=0.05)
    assert list(found[NAMES[3:]]) == pytest.approx(right[3:], abs=0.3)


KEPT = {
    "an echo in the decay": room() + late(room(), 0.3, 0.5),
    "an echo after the decay": room(0.2) + late(room(0.2), 0.6, 0.2),
    "a very late echo": room(0.3) + late(room(0.3), 1.2, 0.12),
    "a bare slap-back": room(1) + late([0.5], 0.4),
    "slow flutter": room() + pulses(0.09, 4),
    "quick flutter": room(0.2) + pulses(0.04, 2),
    "a louder loudspeaker": room(0.8) + late(room(0.8, seed=1), 0.1, 1.12),
    "a louder loudspeaker after the decay": room(0.2) + late(room(0.2, seed=1), 0.5, 1.3),
}


@pytest.mark.parametrize("name", KEPT)
def test_echoes_and_second_loudspeakers_are_part_of_the_response(trials, name):
    found = table(KEPT[name])
    for octave in (0, 1000):
        assert_plain(found.loc[octave], trials.plain_values(KEPT[name], FS, octave))
        assert found.reason[octave] == ""


@pytest.mark.parametrize(
    ("rir", "note"),
    [
        (0.3 * room(1) + late(room(1, seed=1), 0.12), "the onset is a weak sound, 0.12 s before"),
        (room(0.2) + late([0.3], 0.6), "a sound at 0.61 s lacks the room's decay, but is kept"),
    ],
)
def test_an_odd_sound_that_is_kept_is_named(trials, rir, note):
    found = table(rir).loc[0]
    assert note in found.reason
    assert list(found[NAMES[3:]]) == pytest.approx(trials.plain_values(rir, FS, 0)[3:], abs=0.3)


@pytest.mark.parametrize(
    ("rir", "note"),
    [
        (np.r_[0.2 * room(0.2, 0.5, 1), room()], "an earlier, weaker sound at 0.01 s is passed"),
        (np.r_[0.03 * room(0.2, 0.5, 1), room()], "an earlier, weaker sound at 0.01 s is passed"),
        (room() + late([0.1], 1.4), "a stray sound at 1.41 s is cut off"),
        (room() + late(room(), 1.85, 0.1), "a stray sound at 1.86 s is cut off"),
    ],
)
def test_what_is_left_out_is_named_in_every_row(trials, rir, note):
    found = table(rir)
    assert found.reason.str.contains(note).all()
    assert_plain(found.loc[0], trials.plain_values(room(), FS, 0))


def test_a_fade_is_named():
    rir = room(1.5, 1.2) * np.clip(np.linspace(4, 0, round(1.2 * FS)), 0, 1) ** 2
    assert rirbench.parameters(rir, FS).reason.str.contains("a fade or gate from").all()


def test_an_echo_that_may_be_a_harmonic_leaves_only_what_both_readings_share():
    found = table((room(0.5) + late(room(0.5), 0.7, 0.07))[: round(0.95 * FS)]).loc[0]
    assert np.isnan(found.t20) and "0.71 s may be an echo or a stray sound" in found.reason
    assert found.c50 == pytest.approx(table(room(0.5)).c50[0], abs=0.3)


@pytest.mark.parametrize(("first", "pause"), [(0.5, 0.02), (1.2, 0.4)])
def test_a_direct_sound_that_may_be_a_click_gives_no_clarity(first, pause):
    second = room(0.6)
    second[1:] *= 3
    found = table(late([first], 0) + late(second, pause), lead=0).loc[0]
    assert np.isnan(found.c50) and "may be the direct sound or a click" in found.reason


@pytest.mark.parametrize("padding", [0, 4000])
@pytest.mark.parametrize("offset", [0.03, -2])
def test_an_offset_changes_nothing(offset, padding):
    rir = np.pad(room(seconds=1), (48, 0)) + np.random.default_rng(1).normal(0, 1e-4, FS + 48)
    found, right = (rirbench.parameters(np.pad(rir + x, padding), FS) for x in (offset, 0))
    assert found[NAMES].to_numpy() == pytest.approx(right[NAMES].to_numpy(), rel=1e-6, nan_ok=True)
    assert list(found.reason) == list(right.reason)


def test_the_public_functions_keep_echoes_too(trials):
    rir = KEPT["an echo in the decay"]
    right = trials.plain_values(rir, FS, 0)[3]
    assert acoustics.room_parameters(rir, FS).c50 == pytest.approx(right, abs=0.1)
    times, (curve,) = acoustics.decay_curves(rir, FS)
    assert curve[np.searchsorted(times, 0.25)] == pytest.approx(10 * np.log10(0.2), abs=0.2)


def test_the_published_rates_hold(trials):
    total = trials.plainness(trials=3, seed=1, sets=[]).loc["all"]
    assert total["of those, right (%)"] >= 98 and total["with no reason"] > 400

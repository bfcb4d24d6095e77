"""`deconvolve` checks its own result, and keeps all that stands clear of the noise."""

from argparse import Namespace

import numpy as np
import pytest
from scipy import signal

import rirbench
from rirbench import InputError

FS, LATENCY = 8000, 800
TIMES = np.arange(3 * FS) / FS
SWEEP = signal.chirp(TIMES, 30, 3, 3600, "log")
NOISE = np.random.default_rng(0).standard_normal(2 * FS)


def room(t60=0.4):
    times = np.arange(round(1.5 * t60 * FS)) / FS
    rir = 0.05 * np.random.default_rng(1).standard_normal(len(times)) * 10 ** (-3 * times / t60)
    rir[0] = 1
    return rir


def with_copy(rir, seconds, gain):
    delay = round(seconds * FS)
    return np.pad(rir, (0, delay)) + gain * np.pad(rir, (delay, 0))


def record(sound, rir=None, noise=1e-3, after=2.5):
    heard = signal.fftconvolve(sound, room() if rir is None else rir)
    heard = np.pad(heard, (LATENCY, round(after * FS)))
    return heard + noise * np.random.default_rng(2).standard_normal(len(heard))


def deconvolved(heard, sound=SWEEP, **options):
    return rirbench.deconvolve(heard, sound, FS, full=True, **options)


def alarms(heard, sound=SWEEP):
    try:
        return " ".join(deconvolved(heard, sound).warnings())
    except InputError as error:
        return str(error)


def spliced(samples, seconds, lost):
    at = round(seconds * FS)
    return np.r_[samples[:at], samples[at + lost :]]


@pytest.mark.parametrize("lost", [171, -43])
@pytest.mark.parametrize("seconds", [0.4, 1.0, 1.7, 2.4, 2.95])
def test_a_buffer_that_the_recorder_lost_or_repeated_is_named(seconds, lost):
    assert "buffer" in alarms(spliced(record(SWEEP), seconds, lost))


@pytest.mark.parametrize("sound", [SWEEP, SWEEP[::-1], NOISE], ids=["rising", "falling", "noise"])
def test_a_buffer_that_the_player_lost_is_named(sound):
    assert "buffer" in alarms(record(spliced(sound, 1.5, 171)), sound)


def test_a_jump_is_placed_in_whichever_channel_it_is():
    heard = record(SWEEP)
    other = np.pad(spliced(record(SWEEP, noise=0.01), 1.5, 20), (0, 20))
    assert "recording at 1.50 s" in alarms([heard, other])


@pytest.mark.parametrize("hertz", [150, 700, 2400])
def test_the_band_ends_where_the_playback_stopped(hertz):
    stop = 3 * np.log(hertz / 30) / np.log(120)
    back = deconvolved(record(SWEEP * np.clip((stop - TIMES) / 0.02, 0, 1)))
    assert "missing above" in back.warnings()[-1]
    assert back.band[1] == pytest.approx(hertz, rel=0.15)


def test_playback_that_began_muted_or_changed_is_named():
    assert "missing below" in alarms(record(SWEEP * (TIMES > 1.8)))
    assert "playback" in alarms(record(NOISE * (TIMES[: 2 * FS] < 1.5)), NOISE)
    once = np.pad(SWEEP[: 2 * FS], (0, FS // 2))
    assert "does not hold" in alarms(record(np.r_[once, once / 4]), np.r_[once, once])


@pytest.mark.parametrize(("gain", "words"), [(10, "just once"), (0.05, "heard again 3.50 s later")])
def test_an_unequal_repeat_is_refused_or_named(gain, words):
    assert words in alarms(record(np.r_[SWEEP, np.zeros(FS // 2), gain * SWEEP]))


def test_what_rooms_and_loudspeakers_do_is_no_alarm():
    def through(*design):
        return signal.sosfilt(signal.butter(*design, fs=FS, output="sos"), SWEEP)

    heard, fine = record(SWEEP), signal.resample_poly(SWEEP, 3, 1)
    rumble = signal.lfilter([0.02], [1, -0.999], np.random.default_rng(3).normal(size=len(heard)))
    for name, recording in {
        "no noise": record(SWEEP, noise=0),
        "noise": record(SWEEP, noise=0.3),
        "rumble": heard + rumble,
        "distortion": record(SWEEP + signal.resample_poly(0.3 * fine**2 + 0.2 * fine**3, 1, 3)),
        "telephone band": record(through(8, [300, 3000], "band")),
        "subwoofer": record(through(4, [25, 120], "band")),
        "echo": record(SWEEP, with_copy(room(), 0.7, 0.7)),
    }.items():
        back = deconvolved(recording)
        assert not back.warnings(), name
        assert name == "distortion" or back.seconds == pytest.approx(2), name
        assert back.latency == pytest.approx(LATENCY / FS, abs=0.02), name


@pytest.mark.parametrize("seconds", [0.12, 0.35, 0.9])
def test_a_weaker_first_loudspeaker_is_kept(sweep_trials, seconds):
    true = with_copy(room(), seconds, 5)
    back = deconvolved(record(SWEEP, true))
    assert back.latency == pytest.approx(LATENCY / FS, abs=0.001) and not back.warnings()
    late = np.pad(true, (LATENCY, 0))[None]
    assert sweep_trials.scenes.error_within((50, 3400), back.rirs, late, FS) < -40


@pytest.mark.parametrize("sound", [SWEEP, NOISE], ids=["sweep", "noise"])
def test_a_long_decay_is_kept_into_the_floor_in_all_channels(sound):
    hall = record(sound, room(5), after=0.5)
    back = deconvolved([record(sound, after=8)[: len(hall)], hall], sound)
    assert back.seconds > 6 and not back.warnings()
    assert rirbench.parameters(back.rirs[1], FS).t30[0] == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize("echo", [room(), np.ones(1)], ids=["reverberant", "one reflection"])
def test_a_late_echo_is_kept_or_its_loss_is_named(echo):
    true = np.r_[np.pad(room(), (0, round(2.4 * FS) - len(room()))), 0.02 * echo]
    heard = record(SWEEP, true, noise=0.03)
    back = deconvolved(heard)
    assert back.rirs[0, LATENCY + round(2.4 * FS)] == pytest.approx(0.018, rel=0.15)
    assert not back.warnings()
    assert "cut off after 2 s" in deconvolved(heard, seconds=2).warnings()[0]


def test_an_offset_hides_no_clipping_and_may_be_in_the_sweep():
    heard = record(SWEEP)
    assert "clipped" in alarms(heard.clip(-1, None) + 50)
    padded = np.pad(SWEEP, (0, 4 * FS))
    assert deconvolved(heard, padded + 0.1).rirs == pytest.approx(deconvolved(heard, padded).rirs)


def test_the_reference_gives_an_exponential_decays_parameters(sweep_trials):
    found = sweep_trials.plain_parameters(10 ** (-3 * TIMES / 0.5), FS, 0)
    c50, c80 = (10 * np.log10(10 ** (6 * limit / 0.5) - 1) for limit in (0.05, 0.08))
    assert found == pytest.approx([0.5, 0.5, 0.5, c50, c80, 1 - 10**-0.6], rel=1e-3)


@pytest.mark.parametrize("sets", [[], pytest.param(["reverb"], marks=pytest.mark.data)])
def test_parameters_with_no_warning_are_right(sweep_trials, sets):
    counts = sweep_trials.mishaps(Namespace(sets=sets, trials=2 if sets else 1))
    harmless = counts.loc[[*sweep_trials.scenes.ROOMS, "offset"]]
    assert not harmless[["refused", "named"]].any(axis=None) and harmless["values"].all()
    # One or two rooms scatter about the share of the long form, which docs/measuring.md gives.
    assert counts.right["all"] >= 0.95 * counts.unflagged["all"] > 100

import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

import rirbench
from rirbench import InputError

FS, LATENCY = 8000, 1234
ARRIVALS = [0, 17, 40]


@pytest.fixture
def scenes(sweep_trials):
    return sweep_trials.scenes


@pytest.fixture
def room(scenes):
    """Return responses (3, time) with direct sounds at `ARRIVALS`, and a whole decay of 0.3 s."""
    tails = 0.05 * scenes.decaying_noise(0.3, 0.6, FS, np.random.default_rng(0), channels=3)
    tails[:, 0] = 1
    return np.array([np.pad(x, (at, 40 - at)) for x, at in zip(tails, ARRIVALS, strict=True)])


@pytest.fixture
def sweep(scenes):
    return scenes.sweep(3, FS)


@pytest.fixture
def record(scenes, room):
    def make(sound, latency=LATENCY, harmonic=0.0):
        return scenes.measurement(sound, room, latency, np.random.default_rng(1), harmonic)

    return make


def late(rirs, samples=LATENCY):
    return np.pad(rirs, [(0, 0), (samples, 0)])


@pytest.mark.parametrize("latency", [LATENCY, 10 * FS])
def test_a_distorted_sweep_gives_the_responses_and_their_delays(
    scenes, room, sweep, record, latency
):
    back = rirbench.deconvolve(record(sweep, latency, 0.05), sweep, FS, seconds=0.5, full=True)
    assert back.band == pytest.approx((30, 0.45 * FS), rel=0.02, abs=8) and not back.warnings()
    assert scenes.error_within(back.band, back.rirs, late(room, latency), FS) < -45
    assert list(back.rirs.argmax(axis=1) - latency) == ARRIVALS
    assert back.latency == pytest.approx(latency / FS, abs=3 / FS) and back.start == 0
    assert back.seconds == pytest.approx(0.5)
    assert not back.rirs[:, : latency - FS // 16].any(), "The harmonics lay here."


def test_any_excitation_serves(scenes, room, record):
    for name, make in scenes.EXCITATIONS.items():
        sound = make(FS, np.random.default_rng(2))
        back = rirbench.deconvolve(record(sound), sound, FS, full=True)
        error = scenes.error_within(back.band, back.rirs, late(room), FS)
        assert error < (-35 if name == "music" else -45), name
        assert back.has_gaps == any("gaps" in line for line in back.warnings()) == (name == "music")


def test_a_repeats_harmonics_do_not_land_at_the_end(sweep, record):
    repeated = np.tile(np.pad(sweep, (0, FS)), 3)
    rirs = rirbench.deconvolve(record(repeated, harmonic=0.05), repeated, FS, seconds=3.9)
    assert np.abs(rirs[:, FS:]).max() < 1e-3


def test_noise_outside_the_band_does_not_explode(scenes, record):
    times = np.arange(3 * FS) / FS
    narrow = signal.chirp(times, 200, 3, 1500, "log") * signal.windows.tukey(len(times), 0.05)
    back = rirbench.deconvolve(record(narrow), narrow, FS, full=True)
    assert back.band == pytest.approx((200, 1500), rel=0.05) and back.peak_to_noise.min() > 60
    size, frequencies = np.abs(np.fft.rfft(back.rirs)), np.fft.rfftfreq(back.rirs.shape[1], 1 / FS)
    assert size[:, (frequencies < 100) | (frequencies > 2000)].max() < 0.01


def test_the_ratio_of_peak_to_noise_is_each_channels(scenes, room, sweep, record):
    clean = record(sweep)
    levels = np.array([[0.01], [0.1], [0.03]])
    back = rirbench.deconvolve(
        scenes.with_noise(clean, levels, np.random.default_rng(3)), sweep, FS, full=True
    )
    noise = back.rirs - rirbench.deconvolve(clean, sweep, FS)[:, : back.rirs.shape[1]]
    right = 20 * np.log10(back.rirs.max(axis=1) / noise[:, LATENCY:].std(axis=1))
    assert back.peak_to_noise == pytest.approx(right, abs=1)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_levels_and_offsets_do_not_matter(sweep, record, scale):
    found = rirbench.deconvolve(scale * (record(sweep) + 1), 3 * sweep, FS)
    assert 3 * found / scale == pytest.approx(
        rirbench.deconvolve(record(sweep), sweep, FS), abs=1e-4
    )


@pytest.mark.parametrize("two_valued", [False, True])
def test_a_cable_has_no_latency_and_does_not_clip(scenes, sweep, two_valued):
    sound = scenes.maximum_length_sequence(2, FS) if two_valued else np.round(sweep * 30_000)
    back = rirbench.deconvolve(np.pad(sound, (0, FS)), sound, FS, full=True)
    assert back.latency == back.start == back.rirs.argmax() == 0 and not back.warnings()


def test_a_recorder_started_late_loses_only_the_lowest_frequencies(scenes, room, sweep, record):
    back = rirbench.deconvolve(record(sweep, 0)[:, 2400:], sweep, FS, full=True)
    assert back.latency == pytest.approx(-0.3, abs=0.001) and "started after" in back.warnings()[0]
    assert 42 < back.band[0] < 55
    true = late(room, round((-0.3 - back.start) * FS))
    assert scenes.error_within((70, back.band[1]), back.rirs, true, FS) < -35


def test_a_recording_that_ends_while_the_room_rings_is_named(scenes, room, sweep, record):
    back = rirbench.deconvolve(record(sweep)[:, : LATENCY + len(sweep) + 800], sweep, FS, full=True)
    assert back.is_cut_short and back.seconds == pytest.approx(0.1, abs=0.01)
    assert scenes.error_within(back.band, back.rirs, late(room)[:, : back.rirs.shape[1]], FS) < -35


@pytest.mark.parametrize("fault", ["silent", "nan", "hiss", "hum", "a knock", "clipped"])
def test_a_bad_channel_stays_dead_for_interpolate(sweep, record, fault, caplog):
    heard = record(sweep)
    samples = heard.shape[1]
    heard[1] = {
        "silent": 0,
        "nan": np.nan,
        "hiss": np.random.default_rng(0).standard_normal(samples),
        "hum": np.sin(2 * np.pi * 50 * np.arange(samples) / FS),
        "a knock": np.eye(1, samples, 9000)[0],
        "clipped": heard[1].clip(-1, 1),
    }[fault]
    back = rirbench.deconvolve(heard, sweep, FS, full=True)
    assert back.silenced == [1] and back.clipped == ([1] if fault == "clipped" else [])
    assert np.isnan(back.peak_to_noise[1]) and not back.rirs[1].any()
    good = rirbench.deconvolve(record(sweep)[[0, 2]], sweep, FS)
    assert np.array_equal(rirbench.deconvolve(heard, sweep, FS)[[0, 2]], good)
    assert "left silent: channel 1" in caplog.text


def stretched(signals, share):
    return signal.resample(signals, round(signals.shape[1] * (1 + share)), axis=1)


def test_a_recording_that_would_give_a_wrong_result_is_refused(scenes, sweep, record):
    rng, heard = np.random.default_rng(4), record(sweep)
    noise = rng.standard_normal(5 * FS)
    for recording, sound, cause in [
        (heard.clip(-1, 1), sweep, "clipped"),
        (heard[:, : len(sweep)], sweep, "too short: it ends"),
        (heard[:, : len(sweep) // 2], sweep, "too short"),
        (heard[:, 2 * FS :], sweep, "too short"),
        (record(noise, 0)[:, 500:], noise, "too short: it begins"),
        (0 * heard, sweep, "silent"),
        (record(noise), sweep, "does not hold"),
        (record(scenes.SOUNDS["plucked tune"](FS, rng)), sweep, "does not hold"),
        (record(scenes.sweep(3, FS, "linear")), sweep, "does not hold"),
        (record(scenes.sweep(4, FS)), sweep, "does not hold"),
        (record(scenes.sweep(3, FS, low=20)), sweep, "does not hold"),
        (np.tile(heard, 2), sweep, "just once"),
        (stretched(heard, 48_000 / 44_100 - 1), sweep, "sampling rate"),
        (stretched(heard, 0.005), sweep, r"1\d\.\d ms longer.*clocks"),
        (stretched(record(noise), -1e-4), noise, "no one response explains.*clocks"),
        (sweep, heard[0], "swapped"),
        (np.pad(sweep, (0, 2 * FS)), heard[0], "swapped"),
        (sweep, heard, "swapped"),
        (heard, 0 * sweep, "sweep is silent"),
        (heard, sweep * np.nan, "NaN"),
        (heard.T, sweep, "transpose"),
    ]:
        with pytest.raises(InputError, match=cause):
            rirbench.deconvolve(recording, sound, FS)


@pytest.mark.parametrize(
    "wrong", [{"fs": 8}, {"seconds": 2000}, {"seconds": 0}, {"seconds": np.nan}]
)
def test_wrong_units_are_refused(sweep, record, wrong):
    with pytest.raises(InputError, match="out of range"):
        rirbench.deconvolve(record(sweep), sweep, **{"fs": FS} | wrong)


@pytest.mark.data
def test_measured_rooms_come_back_to_minus_40_db(sweep_trials, monkeypatch):
    name = "exponential sweep, 5 s"
    monkeypatch.setattr(
        sweep_trials.scenes, "EXCITATIONS", {name: sweep_trials.scenes.EXCITATIONS[name]}
    )
    assert (sweep_trials.round_trips(Namespace(sets=sweep_trials.scenes.SETS, trials=2)) < -40).all(
        axis=None
    )


@pytest.mark.parametrize("kind", ["mono", "stereo", "one side", "at another rate"])
def test_the_command_writes_the_responses(cli, scenes, room, sweep, record, kind):
    heard = 0.1 * record(sweep)
    heard[2] = 0
    soundfile.write("take.wav", heard.T, FS, "PCM_24")
    played = {
        "mono": (sweep, FS),
        "stereo": (np.c_[sweep, sweep], FS),
        "one side": (np.c_[0 * sweep, sweep], FS),
        "at another rate": (signal.resample(sweep, 3 * 11_025), 11_025),
    }
    soundfile.write("sweep.wav", *played[kind], "FLOAT")
    arguments = "deconvolve", "take.wav", "rirs.wav", "--sweep", "sweep.wav", "--channels", "2-3"
    done = cli(*arguments)
    assert "left silent: channel 3" in done.stderr and "Peak to noise" in done.stdout
    rirs, fs = soundfile.read("rirs.wav")
    assert fs == FS and not rirs[:, 1].any()
    assert scenes.error_within((40, 3500), 10 * rirs.T[:1], late(room)[1:2], FS) < -45

    assert "--force" in cli(*arguments, status=2).stderr
    found = json.loads(cli(*arguments, "--force", "--json", "--seconds", 0.25).stdout)
    assert found["channels"] == [2, 3] and found["silenced"] == [3]
    assert found["peak_to_noise"][1] is None and found["seconds"] == pytest.approx(0.25)


def test_the_command_spares_its_inputs_and_leaves_nothing_on_failure(cli, sweep, record):
    soundfile.write("take.wav", 0.1 * record(sweep[::-1]).T, FS)
    soundfile.write("sweep.wav", sweep, FS)
    for target, cause in [("take.wav", "replace"), ("sweep.wav", "replace"), ("out.wav", "hold")]:
        done = cli("deconvolve", "take.wav", target, "--sweep", "sweep.wav", "--force", status=2)
        assert cause in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["sweep.wav", "take.wav"]

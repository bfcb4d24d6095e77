"""Faults of the wiring: each is mended or named, and none leaves a wrong answer confident."""

import json

import numpy as np
import pytest
import soundfile
from image_room import FACTS, FS, OPTIONS, angles, heard, noise
from scipy.signal import resample_poly

import rirbench
from rirbench import InputError
from rirbench.scenes import direction

SIX = 0.0463 * direction(np.arange(6) * 60.0, 0) + [0, 0, 0.03]


def noisy(recording):
    return recording + 0.03 * recording.std() * noise(*recording.shape, seed=5)


def late(recording, lags):
    """Delay the channels by whole samples."""
    return np.array([np.roll(row, lag) for row, lag in zip(recording, lags, strict=True)])


@pytest.fixture(scope="module")
def pair():
    return noisy(heard(60, 30))


@pytest.fixture(scope="module")
def ring():
    return noisy(heard(200, 25, microphones=SIX))


def test_healthy_channels_get_no_note(pair, ring):
    assert rirbench.locate(pair, FS, **FACTS).note is None
    assert rirbench.locate(ring, FS, positions=SIX).note is None


@pytest.mark.parametrize("level", [1e-3, 0.5])
def test_idle_channels_are_named_and_a_shifted_ring_is_not_confident(ring, level):
    idle = level * ring.std() * noise(2, ring.shape[1], seed=9)
    answer = rirbench.locate(np.r_[idle, ring[:4]], FS, positions=SIX)
    assert "microphones 1-2" in answer.note and answer.confidence <= 0.5
    answer = rirbench.locate(np.r_[idle, ring[2:]], FS, positions=SIX)
    assert angles(answer) == pytest.approx((200, 25), abs=4)


def test_idle_channels_that_share_a_noise_or_hold_crosstalk_are_not_trusted(ring):
    hiss = 1e-3 * ring.std() * noise(2, ring.shape[1], seed=9)
    answer = rirbench.locate(np.r_[hiss + hiss[::-1] / 2, ring[:4]], FS, positions=SIX)
    assert "heard by microphones 1-2" in answer.note
    answer = rirbench.locate(np.r_[hiss[:1] + 3e-3 * ring[:1], ring[:5]], FS, positions=SIX)
    assert "crosstalk" in answer.note and answer.confidence <= 0.5


def test_a_pair_with_an_idle_channel_is_refused(pair):
    with pytest.raises(InputError, match="microphone 2"):
        rirbench.locate([pair[0], 1e-4 * noise(pair.shape[1], seed=9)], FS, **FACTS)


@pytest.mark.parametrize("method", ["echo-search", "gcc-phat"])
@pytest.mark.parametrize(("gain", "cause"), [(-1, "inverted"), (0.25, "gain")])
def test_polarity_and_gain_are_undone_for_any_method(pair, method, gain, cause):
    healthy = rirbench.locate(pair, FS, **FACTS, method=method)
    answer = rirbench.locate(pair * [[1], [gain]], FS, **FACTS, method=method)
    assert cause in answer.note and answer.aoa == pytest.approx(healthy.aoa, abs=0.5)
    assert answer.confidence == pytest.approx(healthy.confidence, abs=0.02)


def test_the_fewer_channels_are_the_inverted_ones(ring):
    answer = rirbench.locate(ring * np.c_[[-1, 1, 1, -1, 1, 1]], FS, positions=SIX)
    assert "microphones 1,4 is inverted" in answer.note and answer.confidence > 0.8
    assert angles(answer) == pytest.approx((200, 25), abs=3)


def test_a_repeated_channel_is_left_out(ring):
    answer = rirbench.locate(ring[[0, 1, 2, 3, 4, 1]], FS, positions=SIX)
    assert "microphones 2,6 are nearly identical" in answer.note and answer.confidence <= 0.5
    assert angles(answer) == pytest.approx((200, 25), abs=4)


@pytest.mark.parametrize("lags", [(0, 0, 0, 1, 1, 1), (0, 1, 0, 0, 0, 0), (0, 0, 40, 40, 0, 0)])
def test_lags_in_a_ring_are_named_until_they_are_stated(ring, lags):
    answer = rirbench.locate(late(ring, lags), FS, positions=SIX)
    assert "--delays" in answer.note and answer.confidence <= 0.5
    answer = rirbench.locate(late(ring, lags), FS, positions=SIX, delays=np.divide(lags, FS))
    assert answer.note is None and angles(answer) == pytest.approx((200, 25), abs=3)


def test_a_pair_names_a_lag_that_its_spacing_cannot_give(pair):
    answer = rirbench.locate(late(pair, (16, 0)), FS, **FACTS)
    assert answer.confidence == 0 and "reaches microphone 1 1" in answer.note


def test_a_stated_lag_may_be_part_of_a_sample(pair):
    skewed = resample_poly(late(resample_poly(pair, 4, 1, axis=1), (0, 7)), 1, 4, axis=1)
    assert abs(rirbench.locate(skewed, FS, **FACTS).azimuth - 60) > 10
    for delays in [(0, 1.75 / FS), (-1.75 / FS, 0)]:
        answer = rirbench.locate(skewed, FS, **FACTS, delays=delays)
        assert angles(answer) == pytest.approx((60, 30), abs=3)


@pytest.mark.parametrize(
    ("delays", "cause"), [((0, 1), "in seconds"), ((0,), "each of the 2"), ((0, np.nan), "each")]
)
def test_wrong_delays_name_their_cause(pair, delays, cause):
    with pytest.raises(InputError, match=cause):
        rirbench.locate(pair, FS, **FACTS, delays=delays)


def test_a_track_warns_once(pair, caplog):
    track = rirbench.track(pair * [[1], [-1]], FS, **FACTS, window=0.5)
    assert list(track.azimuth) == pytest.approx([60] * 5, abs=4)
    assert caplog.text.count("inverted") == 1


def test_the_command_says_what_it_assumes_and_takes_delays(cli, pair):
    soundfile.write("take.wav", np.r_[noise(1, pair.shape[1]) / 9, late(pair, (0, 1)) / 4].T, FS)
    given = ["locate", "take.wav", *OPTIONS, "--channels", "2,3"]
    assert "taken as simultaneous" in cli(*given).stdout
    for delays in ("0,62.5e-6", "1e-3,0,62.5e-6"):
        answer = json.loads(cli(*given, "--delays", delays, "--json").stdout)
        assert answer["azimuth"] == pytest.approx(60, abs=3) and not answer["taken_as_simultaneous"]

"""`locate` and `track` on recordings as people make them, from plain image sources."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sofar
import soundfile
from image_room import FACTS, FS, OPTIONS, PAIR, RING, angles, bursts, heard, noise, syllables
from matplotlib.figure import Figure
from scipy.signal import butter, resample_poly, sosfilt

import rirbench
from rirbench import InputError, SslEstimate, Unsupported
from rirbench.scenes import direction, microphones_in_frame
from rirbench.tasks.ssl.figures import draw_case


@pytest.fixture(scope="module")
def turns():
    """Return a recording of sound from 40° for 3 s, a pause of 2 s, and from 130° for 2 s."""
    parts = [heard(40, 25, bursts(3)), np.zeros((2, 2 * FS)), 0.7 * heard(130, 35, bursts(2, 1))]
    return np.concatenate(parts, axis=1) + 0.003 * noise(2, 7 * FS)


def buzz():
    time = np.arange(3 * FS // 2) / FS
    return sum(np.sin(2 * np.pi * 60 * k * time) / k for k in range(1, 50, 2))


def narrow(recording):
    band = sosfilt(butter(8, (3000, 3200), "band", fs=FS, output="sos"), recording)
    return band + 0.01 * band.std() * noise(*band.shape)


@pytest.mark.parametrize(
    ("make", "heights", "cause"),
    [
        (lambda: heard(120, 40, floor=0), None, "no echo"),
        (lambda: buzz() + 0.02 * noise(2, 3 * FS // 2), None, "No source"),
        (lambda: noise(2, FS), None, "No source"),
        (lambda: narrow(heard(70, 30)), None, "narrow band"),
        (lambda: heard(120, 40)[0] * [[1], [0.8]] + 3e-5 * noise(2, 24_000), None, "identical"),
        (lambda: heard(80, 55)[::-1], None, "swapped"),
        (lambda: heard(50, 65), (0.06, 0.075), "heights do not fit"),
    ],
)
def test_a_doubtful_answer_says_why(make, heights, cause):
    answer = rirbench.locate(make(), FS, spacing=0.1, heights=heights or FACTS["heights"])
    assert answer.confidence < 0.6 and cause in answer.note


def test_the_tolerance_widens_the_doubt():
    low = microphones_in_frame(0.1, (0.05, 0.05))  # A known tilt would tell the elevation too.
    tight, loose = (
        rirbench.locate(
            heard(70, 45, microphones=low), FS, spacing=0.1, heights=low[:, 2], tolerance=tolerance
        )
        for tolerance in (0.001, 0.02)
    )
    assert tight.confidence > 0.9 and loose.confidence < 0.6
    assert angles(tight) == pytest.approx((70, 45), abs=4)


@pytest.mark.parametrize("method", ["gcc-phat", "gcc-phat[pooled=true]", "echo-search"])
@pytest.mark.parametrize("rate", [8000, 11_025])
def test_the_images_of_a_lower_rate_are_not_heard(method, rate):
    delay = -np.cos(np.radians(52)) * 0.1 / 343
    spectrum = np.fft.rfft(noise(48_000))
    plain = np.fft.irfft([spectrum, spectrum * np.exp(-2j * np.pi * np.arange(24_001) * delay)])
    again = resample_poly(resample_poly(plain, rate, 48_000, axis=1), 48_000, rate, axis=1)
    answer = rirbench.locate(again, 48_000, **FACTS, method=method)
    assert answer.aoa == pytest.approx(52, abs=1.5 if method == "echo-search" else 0.5)


def test_a_short_loud_source_outweighs_a_fan():
    fan = heard(135, 20, 0.1 * noise(30 * FS, seed=1))
    answer = rirbench.locate(fan + heard(45, 30, np.pad(bursts(2), (9 * FS, 19 * FS))), FS, **FACTS)
    assert angles(answer) == pytest.approx((45, 30), abs=4) and answer.confidence > 0.8
    (other,) = answer.others
    assert angles(other) == pytest.approx((135, 20), abs=4) and "steady" in other.note


def test_both_talkers_are_found_and_one_is_not_doubled(turns):
    answer = rirbench.locate(turns, FS, **FACTS)
    (other,) = answer.others
    assert (*angles(answer), *angles(other)) == pytest.approx((40, 25, 130, 35), abs=4)
    assert "Heard between" in other.note
    assert not rirbench.locate(turns[:, : 5 * FS], FS, **FACTS).others


def test_an_array_lists_talkers_who_overlap():
    first, second = (
        heard(azimuth, 30, syllables(azimuth), microphones=RING, walls=0.2) for azimuth in (70, 200)
    )
    floor = 0.02 * first.std() * noise(*first.shape)
    answer = rirbench.locate((first + 0.6 * second + floor)[:, : 3 * FS // 2], FS, positions=RING)
    (other,) = answer.others
    assert sorted([answer.azimuth, other.azimuth]) == pytest.approx([70, 200], abs=5)
    assert "same time as source 1" in other.note
    assert not rirbench.locate(first + floor, FS, positions=RING).others


def test_a_reflection_is_not_listed_as_a_talker():
    sound = syllables(1)[: 3 * FS // 2]
    direct, mirrored = (
        heard(azimuth, 30, np.roll(sound, lag), microphones=RING, walls=0.2)
        for azimuth, lag in [(20, 0), (160, 250)]
    )
    floor = 0.02 * direct.std() * noise(*direct.shape)
    assert not rirbench.locate(direct + 0.8 * mirrored + floor, FS, positions=RING).others


def test_every_field_is_of_one_source():
    both = np.concatenate([heard(40, 25, noise(FS // 2)), heard(130, 25, noise(FS // 2))], axis=1)
    answer = rirbench.locate(both, FS, **FACTS)
    axis = (PAIR[1] - PAIR[0]) / 0.1
    assert answer.tdoa == pytest.approx(-np.cos(np.radians(answer.aoa)) * 0.1 / 343)
    assert np.degrees(np.arccos(direction(*angles(answer)) @ axis)) == pytest.approx(
        answer.aoa, abs=8
    )


def test_a_track_follows_the_talkers_and_doubts_the_pauses(turns):
    track = rirbench.track(np.pad(turns, [(0, 0), (0, FS)]), FS, **FACTS, window=1, hop=1)
    assert list(track.time) == [0.5 + n for n in range(8)]
    assert list(track.azimuth[[0, 1, 2, 5, 6]]) == pytest.approx([40, 40, 40, 130, 130], abs=4)
    assert (track.confidence[[0, 1, 2, 5, 6]] > 0.8).all() and track.confidence[4] < 0.1
    assert np.isnan(track.azimuth[7]) and track.confidence[7] == 0


def whole_lag(problem):
    first, second = problem.signals
    reach = int(problem.spacing / problem.speed_of_sound * problem.fs) + 1
    lag = max(range(-reach, reach + 1), key=lambda lag: np.roll(first, lag) @ second)
    return SslEstimate(tdoa=lag / problem.fs)


def test_a_users_method_gets_sources_tracks_and_arrays(turns):
    answer = rirbench.locate(turns, FS, spacing=0.1, method=whole_lag)
    assert answer.aoa < 60 and [other.aoa > 100 for other in answer.others] == [True]
    track = rirbench.track(turns, FS, spacing=0.1, method=whole_lag)
    assert len(track) == 13 and track.aoa[0] == answer.aoa and track.confidence.isna().all()
    around = rirbench.locate(heard(250, 20, microphones=RING), FS, positions=RING, method=whole_lag)
    assert around.azimuth == pytest.approx(250, abs=10) and around.confidence is None


def test_a_method_that_refuses_or_errs_is_heard(turns):
    def choosy(problem):
        raise Unsupported("It wants a cathedral.")

    for verb in (rirbench.locate, rirbench.track):
        with pytest.raises(InputError, match="cathedral"):
            verb(turns, FS, **FACTS, method=choosy)
        with pytest.raises(InputError, match="must be from 0 to 180"):
            verb(turns, FS, **FACTS, method=lambda problem: SslEstimate(aoa=400))


@pytest.mark.parametrize(("count", "azimuth"), [(3, 205), (4, 358), (8, 110)])
def test_an_array_hears_around_the_circle(count, azimuth):
    ring = 0.06 * direction(np.arange(count) * 360 / count, 0) + [0, 0, 0.08]
    answer = rirbench.locate(
        heard(azimuth, 30, microphones=ring), FS, positions=np.add(ring, [5, -7, 0])
    )
    assert abs((answer.azimuth - azimuth + 180) % 360 - 180) < 2 and 0 <= answer.azimuth < 360
    assert answer.elevation == pytest.approx(30, abs=3) and answer.confidence > 0.9


def test_an_array_says_what_it_cannot_tell():
    line = np.array([[0, y, 0.1] for y in (-0.08, 0, 0.08)])
    answer = rirbench.locate(heard(30, 30, microphones=line), FS, positions=line)
    assert answer.confidence < 0.6 and f"{(180 - answer.azimuth) % 360:.0f}°" in answer.note
    assert min(abs(answer.azimuth - side) for side in (30, 150)) < 4
    answer = rirbench.locate(heard(130, 30, microphones=RING)[[1, 0, 2, 3]], FS, positions=RING)
    assert answer.confidence < 0.6 and "order" in answer.note


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"positions": RING * 100}, "centimetres"),
        ({"positions": RING - [0, 0, 0.1]}, "below the surface"),
        ({"positions": RING[:3]}, "one position for each channel"),
        ({"positions": RING, "spacing": 0.1}, "not both"),
        ({"positions": RING, "tolerance": 5}, "For 5 mm"),
        ({"spacing": 0.1}, "Choose two"),
        ({}, "Give the spacing"),
    ],
)
def test_wrong_geometry_names_its_cause(facts, cause):
    with pytest.raises(InputError, match=cause):
        rirbench.locate(noise(4, FS), FS, **facts)


@pytest.mark.parametrize(
    ("timing", "cause"),
    [({"window": 1000}, "seconds"), ({"window": 3}, "less than a window"), ({"hop": 0}, "hop")],
)
def test_wrong_windows_name_their_cause(timing, cause):
    with pytest.raises(InputError, match=cause):
        rirbench.track(noise(2, FS), FS, **FACTS, **timing)


def test_the_command_lists_sources_and_prints_a_track(cli, turns):
    soundfile.write("talk.wav", turns.T / 4, FS)
    text = cli("locate", "talk.wav", *OPTIONS).stdout
    assert "Source 2" in text and "is as likely" in text
    answer = json.loads(cli("locate", "talk.wav", *OPTIONS, "--json").stdout)
    assert answer["others"][0]["mirror_azimuth"] == pytest.approx(230, abs=4)
    done = cli("locate", "talk.wav", *OPTIONS, "--window", "1", "--start", "5", "--plot")
    track = pd.read_csv(io.StringIO(done.stdout))
    assert list(track.time) == [5.5, 6, 6.5] and track.azimuth[1] == pytest.approx(130, abs=4)
    assert Path("talk-track.png").exists() and "mirror" in done.stderr


def test_the_command_takes_positions_from_a_table_or_a_sofa_file(cli):
    recording = heard(300, 35, microphones=RING) / 4
    soundfile.write("ring.wav", recording.T, FS)
    np.savetxt("ring.csv", RING, delimiter=",", header="x,y,z", comments="")
    sofa = sofar.Sofa("GeneralFIR")
    sofa.Data_IR, sofa.Data_SamplingRate, sofa.ReceiverPosition = recording[None], FS, RING
    sofa.Data_Delay = np.zeros((1, 4))
    sofar.write_sofa("ring.sofa", sofa)
    for given in (["ring.wav", "--positions", "ring.csv", "--channels", "4,2,1"], ["ring.sofa"]):
        answer = json.loads(cli("locate", *given, "--json").stdout)
        assert (answer["azimuth"], answer["elevation"]) == pytest.approx((300, 35), abs=3)
    pair = ["--channels", "1,2", "--spacing", "0.085", "--method", "gcc-phat"]
    assert "AOA" in cli("locate", "ring.sofa", *pair).stdout


def test_a_case_is_drawn_into_part_of_a_figure():
    figure = Figure((3.5, 5), layout="constrained")
    estimate = SslEstimate(azimuth=50, elevation=20, map=noise(9, 18), confidence=0.5)
    draw_case(part := figure.subfigures(2)[0], None, SslEstimate(azimuth=60, elevation=9), estimate)
    assert tuple(figure.get_size_inches()) == (3.5, 5)
    assert [line.get_xydata().tolist() for line in part.axes[0].lines] == [[[60, 9]], [[50, 20]]]


def test_a_problem_made_by_hand_may_hold_numpys_numbers():
    problem = rirbench.SslProblem(
        signals=heard(60, 30), fs=FS, spacing=np.float64(0.1), heights=PAIR[:, 2]
    )
    assert angles(rirbench.solve("echo-search", problem)) == pytest.approx((60, 30), abs=3)

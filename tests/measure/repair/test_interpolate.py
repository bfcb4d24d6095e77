"""`rirbench.interpolate` and `rirbench interpolate`."""

import json
from pathlib import Path

import numpy as np
import pytest
import sofar
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import rirbench
from rirbench import acoustics, scenes
from rirbench.formats.arrays import read_array
from rirbench.metrics import nmse

FACTS = ["--spacing", "0.03", "--method", "kernel"]


FS = 24_000
LINE = np.array([1.7, 1, 1.2]) + np.outer(np.arange(24) * 0.03, [1, 0, 0])
PLANE = np.array([1.7, 1, 1.2]) + np.indices((5, 5, 1)).reshape(3, -1).T * 0.05


def simulate(microphones, fs=FS):
    rirs = scenes.image_method(
        [5, 4, 3],
        0.3,
        np.array([3.2, 2.6, 1.4]),
        microphones,
        fs=fs,
        samples=round(0.15 * fs),
        speed_of_sound=343,
    )
    return rirs / np.abs(rirs).max() + np.random.default_rng(0).normal(0, 1e-4, rirs.shape)


@pytest.fixture(scope="module")
def room():
    """A line of 24 microphones, whose 3 cm is too wide for the top octaves."""
    rirs = simulate(LINE)
    rirs.flags.writeable = False
    return rirs


def repair(rirs, dead, **options):
    options = {"spacing": 0.03, "method": "kernel", "full": True} | options
    return rirbench.interpolate(rirs, FS, missing=dead, **options)


def error_in(low, high, estimate, truth, fs=FS):
    """In dB, between two frequencies."""
    frequencies = np.fft.rfftfreq(truth.shape[1], 1 / fs)
    band = (frequencies >= low) & (frequencies <= high)
    wrong, whole = (np.abs(np.fft.rfft(x)[:, band]) ** 2 for x in (estimate - truth, truth))
    return 10 * np.log10(np.mean(wrong.sum(axis=1) / whole.sum(axis=1)))


def late(rirs, samples):
    return np.pad(rirs, [(0, 0), (samples, 0)])[:, :-samples]


@pytest.fixture
def broken(array):
    rirs = array.copy()
    rirs[2], rirs[6, 100] = 0, np.nan
    soundfile.write("in.wav", rirs.T, 8000, "FLOAT")
    return rirs


def test_silent_and_nan_channels_are_found_and_the_rest_is_untouched(array, broken):
    before = broken.copy()
    estimate = rirbench.interpolate(broken, 8000, spacing=0.03, full=True)
    assert np.array_equal(before, broken, equal_nan=True)
    assert np.array_equal(
        np.delete(estimate.rirs, [2, 6], axis=0), np.delete(array, [2, 6], axis=0)
    )
    assert nmse(estimate.rirs[[2, 6]], array[[2, 6]]) < -20
    assert list(np.flatnonzero(estimate.variance.any(axis=1))) == [2, 6]


def test_denoise_replaces_the_measured_channels(array):
    noisy = array + np.random.default_rng(0).normal(0, 0.56 * array.std(), array.shape)
    assert (
        nmse(rirbench.interpolate(noisy, 8000, spacing=0.03, denoise=True), array)
        < nmse(noisy, array) - 3
    )


def test_upsampling_puts_microphones_between_the_real_ones(array):
    dense = rirbench.interpolate(array[::2], 8000, spacing=0.06, upsample=2)
    assert np.array_equal(dense[::2], array[::2]) and len(dense) == 11
    assert nmse(dense[1::2], array[1:11:2]) < -12


@pytest.mark.parametrize("name", ["o.wav", "o.MAT", "o.npy", "o.npz", "o.SOFA", "folder"])
def test_every_output_holds_the_same_samples(cli, array, broken, name):
    soundfile.write("in.wav", 7 * broken.T, 8000, "FLOAT")
    result = cli("interpolate", "in.wav", name, *FACTS)
    assert "taken as missing: channels 3,7" in result.stderr
    expected = rirbench.interpolate(7 * broken, 8000, spacing=0.03, method="kernel")
    assert expected.max() > 1
    assert read_array(Path(name), fs=8000).samples == pytest.approx(expected, abs=1e-6)
    if name == "o.SOFA":
        sofar.read_sofa(Path(name).rename("lower.sofa"), verify=True, verbose=False)


def test_measured_channels_come_out_bit_for_bit(cli, array):
    fine = array * np.pi
    np.save("fine.npy", fine)
    cli("interpolate", "fine.npy", "fine.wav", *FACTS, "--fs", "8000", "--missing", "1")
    assert np.array_equal(soundfile.read("fine.wav")[0].T[1:], fine[1:])
    counts = (array[:8] * 32768).astype(np.int16)
    np.save("counts.npy", counts)
    for name in ("out.npy", "out.flac"):
        cli("interpolate", "counts.npy", name, *FACTS, "--fs", "8000", "--missing", "1")
    assert np.array_equal(np.load("out.npy")[1:], counts[1:])
    assert np.array_equal(soundfile.read("out.flac")[0].T[1:], array[1:8])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("out.wav --spacing 3", "For 3 cm, give 0.03"),
        ("out.wav", "--spacing"),
        ("out.wav --spacing 0.03 --positions in.wav", "not both"),
        ("out.wav --spacing 0.03 --missing 1-12", "All channels"),
        ("out.wav --spacing 0.03 --missing 3,7,13", "Channel 13 is out of range"),
        ("out.wav --spacing 0.03 --missing 0,3,7", "Channel 0 is out of range"),
        ("out.wav --spacing 0.03 --missing 3", "Channels 7 are silent or hold NaN"),
        ("out.wav --spacing 0.03 --missing 9-7", "Cannot read"),
        ("out.wav --spacing 0.03 --fs 44100", "8000 Hz"),
        ("out.wav --spacing 0.03 --upsample 500", "the limit is"),
        ("out.flac --spacing 0.03", "at most 8 channels"),
        ("out.mp3 --spacing 0.03", "no known kind"),
        ("in.wav --spacing 0.03", "--force"),
        ("in.wav --spacing 0.03 --force", "in.wav"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, broken, arguments, cause):
    before = Path("in.wav").read_bytes()
    assert cause in cli("interpolate", "in.wav", *arguments.split(), status=2).stderr
    assert [(file.name, file.read_bytes()) for file in Path().iterdir()] == [("in.wav", before)]


@pytest.mark.parametrize("method", ["kernel", "li", "zero"])
def test_level_and_clarity_are_true_in_every_octave(room, method):
    dead = [4, 10, 11, 17]
    matched, plain = (
        repair(room, dead, method=method, match_energy=match).rirs[dead] for match in (True, False)
    )
    for octave in (500, 1000, 2000, 4000, 8000):
        mine, true = (acoustics.room_parameters(x, FS, octave) for x in (matched, room[dead]))
        assert abs(np.mean(mine.level - true.level)) < 1
        assert abs(np.mean(mine.c50 - true.c50)) < 1
    assert np.mean(acoustics.room_parameters(plain, FS, 8000).level - true.level) < -3


def test_matching_costs_little_where_the_waveform_is_right_and_repeats(room):
    dead = [0, 10, 11, 17]
    matched, again, plain = (
        repair(room, dead, match_energy=match).rirs[dead] for match in (True, True, False)
    )
    assert np.array_equal(matched, again)
    assert error_in(0, 2858, matched, room[dead]) < error_in(0, 2858, plain, room[dead]) + 1


def test_what_is_added_to_near_points_is_as_coherent_as_a_field(room):
    points = LINE[-1] + [[0.5, 0, 0], [0.505, 0, 0], [0.8, 0, 0]]
    rirs = repair(room, None, spacing=None, positions=LINE, at=points).rirs
    likeness = np.corrcoef(acoustics.octave_filtered(rirs, FS, 4000)[0][:, 1200:])
    assert likeness[0, 1] > 0.85 and abs(likeness[0, 2]) < 0.3


@pytest.mark.parametrize("match", [True, False])
def test_the_forecast_and_the_variance_are_those_of_what_is_returned(room, match):
    dead = [8, 15]
    repaired = repair(room, dead, match_energy=match)
    mine, true, top = repaired.rirs[dead], room[dead], repaired.forecast.holds_up_to
    assert error_in(top / 2, top, mine, true) < -4 < error_in(top, 2 * top, mine, true)
    last = repaired.forecast.octaves[-1]
    assert last.error == pytest.approx(error_in(5657, 11314, mine, true), abs=2)
    assert (last.level > -1) == match
    assert 0.6 < np.mean((mine - true) ** 2 < repaired.variance[dead]) < 0.76


@pytest.mark.parametrize(
    ("dead", "step", "upsample"), [([10, 11, 12], 1, 1), ([0, 1], 1, 1), ([], 2, 2)]
)
def test_the_forecast_carries_over_to_wide_gaps_ends_and_virtual_microphones(
    room, dead, step, upsample
):
    repaired = repair(room[::step], dead, spacing=0.03 * step, upsample=upsample)
    rows, top = list(repaired.forecast.each), repaired.forecast.holds_up_to
    assert error_in(top / 2, top, repaired.rirs[rows], room[rows]) < -4
    assert error_in(1.5 * top, 3 * top, repaired.rirs[rows], room[rows]) > -4


SPOILERS = {
    "gain": lambda rir: rir * 3,
    "delay": lambda rir: late(rir[None], 24)[0],
    "inverted": lambda rir: -rir,
    "clipped": lambda rir: rir.clip(-0.2, 0.2),
    "noisy": lambda rir: rir + np.random.default_rng(1).normal(0, 0.03, len(rir)),
    "steady": lambda rir: 0.1 * np.sin(2 * np.pi * 50 * np.arange(len(rir)) / FS),
}


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_faulty_neighbour_is_named_kept_and_spoils_nothing(room, kind, caplog):
    rirs = room.copy()
    rirs[8] = SPOILERS[kind](room[8])
    repaired, without = repair(rirs, [7]), repair(room, [7, 8])
    assert [(fault.kind, fault.channels) for fault in repaired.faults] == [(kind, (8,))]
    assert "Channel 8: " in caplog.text
    assert np.array_equal(np.delete(repaired.rirs, 7, axis=0), np.delete(rirs, 7, axis=0))
    assert nmse(repaired.rirs[[7]], room[[7]]) < nmse(without.rirs[[7]], room[[7]]) + 1


@pytest.fixture(scope="module")
def two_interfaces(room):
    """The second is 6 dB louder and 1 ms late."""
    return np.r_[room[:16], 2 * late(room[16:], 24)]


def test_a_repaired_channel_takes_the_gain_and_timing_of_its_group(two_interfaces):
    repaired = repair(two_interfaces, [5, 20])
    for row in (5, 20):
        assert error_in(0, 2000, repaired.rirs[[row]], two_interfaces[[row]]) < -20
    assert repaired.forecast.holds_up_to > 3000
    assert 0.55 < np.mean((repaired.rirs - two_interfaces)[20] ** 2 < repaired.variance[20]) < 0.8


@pytest.mark.parametrize(("dead", "taken"), [(16, "1-15"), (17, "18-24")])
def test_on_a_boundary_it_says_which_group_it_took(cli, two_interfaces, dead, taken):
    soundfile.write("in.wav", two_interfaces.T, FS, "DOUBLE")
    report = cli("interpolate", "in.wav", "out.wav", *FACTS, "--missing", dead).stdout
    assert f"with channels {taken}, and took" in report and "holds up to" not in report
    row = [dead - 1]
    assert error_in(0, 2000, soundfile.read("out.wav")[0].T[row], two_interfaces[row]) < -20


def test_correct_mends_gain_delay_polarity_and_order(cli, room, two_interfaces):
    rirs = two_interfaces.copy()
    rirs[[2, 9]], rirs[5], rirs[15] = rirs[[9, 2]], -rirs[5], 0
    soundfile.write("in.wav", rirs.T, FS, "DOUBLE")
    report = json.loads(cli("interpolate", "in.wav", "o.wav", *FACTS, "--correct", "--json").stdout)
    written = soundfile.read("o.wav")[0].T
    assert np.array_equal(written[:15], room[:15]) and nmse(written[16:], room[16:]) < -25
    assert report["missing"] == [16] and report["holds_up_to"] > 3000
    assert {fault["kind"]: fault["channels"] for fault in report["faults"]} == {
        "misplaced": [3, 10],
        "inverted": [6],
        "dead": [16],
        "gain": list(range(17, 25)),
        "delay": list(range(17, 25)),
    }
    assert [octave["centre"] for octave in report["octaves"]] == list(acoustics.OCTAVES[:-1])


def test_a_dead_channel_whose_place_is_in_doubt_gets_no_promise(room):
    order = np.argsort([str(number) for number in range(1, 25)])
    repaired = repair(room[order], [11])
    assert repaired.forecast.holds_up_to == 0 and "in doubt" in repaired.forecast.doubts[0]
    corrected = repair(room[order], [11], correct=True)
    assert np.array_equal(np.delete(corrected.rirs, 1, axis=0), np.delete(room, 1, axis=0))
    assert corrected.forecast.holds_up_to > 3000


def test_any_shape_is_repaired_and_far_targets_are_named(cli):
    points = PLANE[12] + [[0.025, 0.025, 0], [-0.025, 0.025, 0], [0.9, 0, 0]]
    rirs, wanted = np.split(simulate(np.r_[PLANE, points], 8000), [25])
    np.save("in.npy", rirs.T)
    np.savetxt("mics.csv", PLANE, delimiter=",", header="x,y,z", comments="")
    np.save("at.npy", points)
    facts = ["--fs", 8000, "--positions", "mics.csv", "--method", "kernel", "--plot"]
    cli("interpolate", "in.npy", "mended.npz", *facts, "--missing", 13)
    mended = read_array(Path("mended.npz"))
    assert (
        np.array_equal(mended.positions, PLANE)
        and error_in(0, 2000, mended.samples[[12]], rirs[[12]], 8000) < -20
    )

    report = cli("interpolate", "in.npy", "new.npz", *facts, "--at", "at.npy").stdout
    new = read_array(Path("new.npz"))
    assert "Too far from the microphones: target 3." in report
    assert np.array_equal(new.positions, points) and nmse(new.samples[:2], wanted[:2]) < -10
    assert np.allclose(
        new.samples, rirbench.interpolate(rirs, 8000, positions=PLANE, at=points, method="kernel")
    )
    assert Path("new.png").read_bytes().startswith(b"\x89PNG")


def test_a_function_gets_the_problem_that_the_call_suggests(array):
    def mean(problem):
        return np.tile(problem.rirs.mean(axis=0), (len(problem.targets), 1))

    rirs = rirbench.interpolate(
        array, 8000, positions=LINE[:12], missing=[3], method=mean, match_energy=False
    )
    assert rirs[3] == pytest.approx(np.delete(array, 3, axis=0).mean(axis=0))


def test_a_meshrir_folder_and_a_sofa_file_state_their_own_positions(cli):
    rirs = simulate(PLANE, 8000)
    Path("mesh").mkdir()
    for number, rir in enumerate(rirs):
        np.save(f"mesh/ir_{number}.npy", rir[None] * (number != 6) * (-1) ** (number == 18))
    np.save("mesh/pos_mic.npy", PLANE)
    np.save("mesh/pos_src.npy", [[3.2, 2.6, 1.4]])
    Path("mesh/data.json").write_text('{"samplerate": 8000}')
    cli("interpolate", "mesh", "out.sofa", "--method", "kernel")
    assert error_in(0, 1500, read_array(Path("out.sofa")).samples[[6]], rirs[[6]], 8000) < -15
    assert cli("inspect", "out.sofa", status=1).stdout.startswith("Channel 19: inverted")
    assert "not evenly" in cli("inspect", "out.sofa", "--spacing", 0.05, status=2).stderr


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"positions": 100 * LINE[:12]}, "centimetres"),
        ({"positions": LINE[:11]}, "12 channels"),
        ({"positions": PLANE[:12], "upsample": 2}, "Only an even line"),
        ({"positions": PLANE[:12], "spacing": 0.03}, "either"),
        ({"positions": PLANE[:12], "at": [[0, np.nan, 0]]}, "NaN"),
        ({"positions": PLANE[:12], "at": PLANE, "denoise": True}, "nothing to upsample"),
    ],
)
def test_wrong_positions_are_refused_with_the_cause(array, facts, cause):
    with pytest.raises(rirbench.InputError, match=cause):
        rirbench.interpolate(array, 8000, **facts)


def test_a_long_response_is_tried_in_part_and_stays_calibrated():
    rng, fs, x = np.random.default_rng(0), 8000, np.arange(12)[:, None] * 0.08
    turns = 2j * np.pi * np.fft.rfftfreq(fs, 1 / fs) * x / 343
    waves = (np.fft.rfft(rng.normal(size=fs)) * np.exp(turns * u) for u in np.linspace(-1, 1, 60))
    rirs = np.fft.irfft(sum(waves)) * 10 ** (-4 * np.arange(fs) / fs)
    rirs += rng.normal(0, 0.02, rirs.shape)
    lengths = []

    def watched(problem):
        lengths.append(problem.rirs.shape[1])
        return rirbench.solve("kernel", problem)

    repaired = rirbench.interpolate(
        rirs, fs, spacing=0.08, missing=[4, 8], method=watched, full=True
    )
    assert lengths[0] == fs and max(lengths[1:]) < fs / 2
    within = ((repaired.rirs - rirs) ** 2 < repaired.variance)[[4, 8]]
    assert within.reshape(2, 4, -1).mean(axis=(0, 2)) == pytest.approx([0.68] * 4, abs=0.08)


@given(
    channels=st.integers(2, 7),
    samples=st.sampled_from([2, 9, 40, 300]),
    scale=st.sampled_from([1e-30, 1.0, 1e30]),
    fs=st.sampled_from([500, 8000, 192_000]),
    spacing=st.sampled_from([0.001, 0.03, 0.9]),
    is_click=st.booleans(),
)
def test_odd_arrays_give_finite_answers(channels, samples, scale, fs, spacing, is_click):
    rirs = np.random.default_rng(0).normal(size=(channels, samples)) * scale
    if is_click:
        rirs[:, :-1] = 0
    repaired = rirbench.interpolate(rirs, fs, spacing=spacing, missing=[1], method="li", full=True)
    assert np.isfinite(repaired.rirs).all() and (repaired.variance >= 0).all()
    assert np.array_equal(repaired.rirs[0], rirs[0])
    assert np.abs(repaired.rirs).max() < 30 * np.abs(rirs).max()


@pytest.mark.parametrize("method", ["li", "kernel"])
def test_an_almost_even_line_gives_the_same_from_a_file_and_from_a_table(cli, array, method):
    points = np.outer(np.arange(12) * 0.03, [1, 0, 0])
    points[4, 0] += 0.0001
    broken = array * (np.arange(12) != 6)[:, None]
    np.savez("placed.npz", rirs=broken, fs=8000, positions=points)
    np.savez("plain.npz", rirs=broken, fs=8000)
    np.savetxt("mics.csv", points, delimiter=",")
    cli("interpolate", "placed.npz", "a.npz", "--method", method)
    cli("interpolate", "plain.npz", "b.npz", "--method", method, "--positions", "mics.csv")
    first, second = dict(np.load("a.npz")), dict(np.load("b.npz"))
    assert first.keys() == second.keys() and np.array_equal(first["positions"], points)
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_a_method_that_takes_positions_gets_them_as_stated_on_an_almost_even_line(array):
    points, seen = np.outer(np.arange(12) * 0.03, [1, 0, 0]), []
    points[4, 1] = 0.001

    def solve(problem):
        seen.append(problem.positions[:, 1].max())
        return np.zeros((len(problem.targets), problem.rirs.shape[1]))

    method = rirbench.Method("spy", task="field", solve=solve)
    rirbench.interpolate(array, 8000, positions=points, missing=[6], method=method)
    assert seen[0] == 0.001


def test_a_healthy_array_is_converted(cli, array):
    soundfile.write("in.wav", array.T, 8000)
    report = cli("interpolate", "in.wav", "out.sofa", "--spacing", 0.03).stdout
    assert "12 channels, 0.03 m apart. Replaced: none." in report
    converted = rirbench.read("out.sofa")
    assert np.array_equal(converted.rirs, array) and converted.positions[-1, 0] == pytest.approx(
        0.33
    )


def test_chosen_channels_keep_the_files_numbers(cli, array, broken):
    command = ["interpolate", "in.wav", "o.wav", *FACTS, "--channels", "5-12"]
    assert "has channels 5-12" in cli(*command, "--missing", 3, status=2).stderr
    report = json.loads(cli(*command, "--missing", "7,10", "--json").stdout)
    assert report["missing"] == [7, 10] and min(report["held_out"]) >= 5
    assert [each["channel"] for each in report["each"]] == [3, 6]
    assert nmse(soundfile.read("o.wav")[0].T[[2, 5]], array[[6, 9]]) < -10


@pytest.mark.parametrize("name", ["grid.npy", "grid.sofa"])
def test_more_targets_than_an_audio_file_holds_are_written(cli, broken, name):
    np.save("at.npy", scenes.grid((33, 33), 0.005, centre=(0.15, 0, 0)))
    facts = [*FACTS, "--at", "at.npy"]
    assert "SOFA, NPZ" in cli("interpolate", "in.wav", "grid.wav", *facts, status=2).stderr
    cli("interpolate", "in.wav", name, *facts)
    axis = {"time_axis": "rows"} if name.endswith("npy") else {}
    assert rirbench.read(name, fs=8000, **axis).rirs.shape == (1089, 400)

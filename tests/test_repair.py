"""`rirbench.interpolate` and `rirbench interpolate`."""

import re
from pathlib import Path

import numpy as np
import pytest
import sofar
import soundfile

import rirbench
from rirbench import acoustics
from rirbench.formats.arrays import read_array
from rirbench.metrics import nmse
from rirbench.repair import diagnosis
from rirbench.repair.outlook import choose_held_out
from rirbench.scenes import shoebox as scenes

FACTS = ["--spacing", "0.03", "--method", "kernel"]


@pytest.fixture(scope="module")
def room():
    """(24, 2400) at 24 kHz, where 3 cm is too wide for the top octaves."""
    microphones = scenes.array_positions([2, 1, 1.2], 24, 0.03)
    return scenes.simulate(
        [5, 4, 3],
        0.15,
        np.array([3.2, 2.6, 1.4]),
        microphones,
        fs=24_000,
        samples=2400,
        speed_of_sound=343,
    )


@pytest.fixture
def broken(array):
    rirs = array.copy()
    rirs[2], rirs[6, 100] = 0, np.nan
    soundfile.write("in.wav", rirs.T, 8000, "FLOAT")
    return rirs


def test_silent_and_nan_channels_are_found_and_the_rest_is_untouched(array, broken):
    given = broken.copy()
    estimate = rirbench.interpolate(broken, 8000, spacing=0.03, full=True)
    assert np.array_equal(given, broken, equal_nan=True)
    assert np.array_equal(
        np.delete(estimate.rirs, [2, 6], axis=0), np.delete(array, [2, 6], axis=0)
    )
    assert nmse(estimate.rirs[[2, 6]], array[[2, 6]]) < -20
    assert list(np.flatnonzero(estimate.variance.any(axis=1))) == [2, 6]


def test_denoise_replaces_the_measured_channels(array):
    noisy = scenes.add_noise(array, 5, np.random.default_rng(0))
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
        ("in.wav --spacing 0.03 --force", "the measurement itself"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, broken, arguments, cause):
    before = Path("in.wav").read_bytes()
    assert cause in cli("interpolate", "in.wav", *arguments.split(), status=2).stderr
    assert [(file.name, file.read_bytes()) for file in Path().iterdir()] == [("in.wav", before)]


def test_a_failed_write_leaves_the_old_file_and_no_half_one(cli, broken, monkeypatch):
    def run_out_of_space(path, *arguments):
        Path(path).write_text("half")
        raise OSError("No space left on device")

    Path("out.wav").write_text("old")
    monkeypatch.setattr(soundfile, "write", run_out_of_space)
    assert "No space" in cli("interpolate", "in.wav", "out.wav", *FACTS, "--force", status=2).stderr
    assert sorted(file.name for file in Path().iterdir()) == ["in.wav", "out.wav"]
    assert Path("out.wav").read_text() == "old"


def test_hiss_hum_and_inversion_are_named_and_spoil_no_neighbour(cli, room):
    rirs = room.copy()
    rirs[5], rirs[[4, 15, 16]] = 0, -rirs[[4, 15, 16]]
    rirs[6] = 0.05 * np.random.default_rng(0).standard_normal(2400)
    rirs[20] = 0.1 * np.sin(2 * np.pi * 50 * np.arange(2400) / 24_000)
    soundfile.write("in.wav", rirs.T, 24_000, "DOUBLE")
    messages = cli("interpolate", "in.wav", "out.wav", "--spacing", "0.03", "--plot").stderr
    assert "hiss or hum: channels 7,21." in messages and "polarity: channels 5,16-17." in messages
    repaired = soundfile.read("out.wav")[0].T
    assert np.array_equal(np.delete(repaired, 5, axis=0), np.delete(rirs, 5, axis=0))
    assert nmse(repaired[[5]], room[[5]]) < -6
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.data
@pytest.mark.parametrize(
    "name",
    ["kth/BalderRIR.mat", "kth/FrejaRIR.mat", "estick/rir_source_2.wav", "estick/rir_source_8.wav"],
)
@pytest.mark.parametrize("every", [1, 3, 5])
def test_healthy_measurements_raise_no_alarm(name, every):
    loaded = read_array(rirbench.data.fetch(f"rirbench:{name}"))
    used = np.arange(len(loaded.samples)) % every == 0
    assert not diagnosis.steady_channels(loaded.samples, used).any()
    assert not diagnosis.inverted_channels(loaded.samples, used, loaded.rate, 0.03 / 343).any()


def test_the_outlook_is_near_the_real_error_and_match_energy_restores_the_level(cli, room):
    soundfile.write("in.wav", room.T, 24_000, "DOUBLE")
    dead, whole = [8, 15], acoustics.octave_energies(room[[8, 15]], 24_000)

    def repair(name, *options):
        report = cli("interpolate", "in.wav", name, *FACTS, "--missing", "9, 16", *options).stdout
        repaired = soundfile.read(name)[0].T[dead]
        error, level = (
            {
                centre: 10 * np.log10(np.mean(energy / whole[centre]))
                for centre, energy in acoustics.octave_energies(x, 24_000).items()
            }
            for x in (repaired - room[dead], repaired)
        )
        return report, repaired, error, level

    report, _, error, level = repair("plain.wav")
    expected = re.search(r" 8000 +(\S+) +(\S+)", report).groups()
    assert list(map(float, expected)) == pytest.approx([error[8000], level[8000]], abs=3)
    assert 2000 < int(re.search(r"holds up to (\d+)", report)[1]) < 343 / 0.06
    assert level[8000] < -6 and "--match-energy" in report

    _, matched, error, level = repair("matched.wav", "--match-energy")
    assert list(level.values()) == pytest.approx([0] * len(level), abs=1.5) and error[500] < -15
    for mine, true in zip(matched, room[dead], strict=True):
        assert acoustics.clarity(mine, 24_000) == pytest.approx(
            acoustics.clarity(true, 24_000), abs=1.5
        )


@pytest.mark.parametrize(("dead", "held"), [([10, 11, 12], 3), ([0, 1], 2), ([7], 1)])
def test_the_trials_gaps_are_like_the_real_ones(dead, held):
    missing = np.isin(np.arange(40), dead)
    numbers = np.flatnonzero(choose_held_out(~missing, missing))
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    assert {len(run) for run in runs} == {held} and not missing[numbers].any()
    assert (39 in numbers) == (0 in dead)

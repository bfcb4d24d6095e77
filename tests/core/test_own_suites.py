"""Users' suites as TOML, and their tables of true angles."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import rirbench
from rirbench import InputError
from rirbench.scenes import bearings

SUITE = """\
task = "interp"
title = "Salle d'écoute"
unit = "mask"

[case]
file = "data/array.wav"
spacing = 0.03
kept = 6

[conditions]
mask = [0, 1]
"""

TABLE = "file,azimuth,elevation\nété.wav,60.5,30\nb.wav,-130,45\n"
RECORDINGS = """\
task = "ssl"
case = { spacing = 0.1, heights = [0.12, 0.15] }
conditions.take = { table = "truth.csv" }
"""


@pytest.fixture(autouse=True)
def _files(_own_folder, array, two_paths):
    Path("lab/data").mkdir(parents=True)
    soundfile.write("lab/data/array.wav", array.T, 8000)
    pair = bearings.microphones_in_frame(0.1, (0.12, 0.15))
    for name, angles in [("été", (60.5, 30)), ("b", (130, 45))]:
        soundfile.write(
            f"lab/{name}.wav", two_paths(pair, 2 * bearings.direction(*angles)).T, 16_000
        )


def run(text, method="li", encoding="utf-8"):
    Path("lab/My Suite.toml").write_bytes(text.encode(encoding))
    return rirbench.run(None, method, "lab/My Suite.toml")


def run_table(text, encoding="utf-8", suite=RECORDINGS):
    Path("lab/truth.csv").write_bytes(text.encode(encoding))
    return run(suite, "constant")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_suite_as_windows_saves_it(encoding):
    clean = run(SUITE)
    windows = run(
        SUITE.replace("\n", "\r\n").replace('"data/array.wav"', r"'data\array.wav'"),
        encoding=encoding,
    )
    assert list(clean.suite) == ["my-suite"] * 2 and list(windows.nmse) == list(clean.nmse)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("spacing", "spaceing", "Did you mean 'spacing'"),
        ("title", "titel", "Did you mean 'title'"),
        ("mask = [0, 1]", "mask = [0, 1]\nsnrr = [5]", "Did you mean 'snr'"),
        ("0.03", "0,03", "line 7"),
        ("0.03", "3", "For 3 cm"),
        ("kept = 6", "kept = 12", "Cannot keep 12 of 12"),
        ("kept = 6", "kept = 6\nt60 = 0.3", "'t60' does not apply"),
        ("kept = 6", "dead_channels = [[0], [1]]", "Channel 0 is out of range"),
        ("array.wav", "arrray.wav", "no file"),
        ("[0, 1]", "[0, 0]", "repeats a level"),
        ("[0, 1]", "{ count = 1000000000 }", "up to 100,000"),
        ('task = "interp"', 'task = "interp"\nname = "kth"', "takes the name"),
    ],
)
def test_a_mistake_in_a_suite_is_named(old, new, cause):
    with pytest.raises(InputError, match=cause):
        run(SUITE.replace(old, new))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace("\n", "\r\n"), "utf-8-sig"),
        (TABLE.replace(",", ";").replace("60.5", "60,5"), "cp1252"),
        (TABLE.replace(",", "\t"), "utf-16"),
        (
            "My takes,,\n\n File , Azimuth (°),ELEVATION [deg],Notes,\n"
            'été.wav,"60,5",30°,good,\n,,,\nb.wav,−130,45,,\n',
            "utf-8",
        ),
        (",file,azimuth,elevation\n0,été.wav,60.5,30\n1,b.wav,230,45\n", "utf-8"),
    ],
)
def test_a_table_as_spreadsheets_save_it(text, encoding):
    results = run_table(text, encoding)
    assert list(results.azimuth_error) == [29.5, 40] and list(results.elevation_error) == [1, 16]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("azimuth", "azimut", "Did you mean 'azimuth'"),
        ("azimuth", "azimuth (rad)", "Unknown column"),
        ("60.5", "60,5", "line 2: more cells"),
        ("60.5", "sixty", "azimuth = 'sixty'"),
        ("60.5,30", ",", "needs its truth"),
        (",45", ",145", "less than or equal to 90"),
        ("file,azimuth,elevation\n", "", "no row of headings"),
    ],
)
def test_a_mistake_in_a_table_is_named(old, new, cause):
    with pytest.raises(InputError, match=cause):
        run_table(TABLE.replace(old, new))


def test_angles_are_derived_from_positions(cli):
    # The scene of été.wav, turned by a quarter and moved.
    pair = bearings.microphones_in_frame(0.1, (0.12, 0.15))
    points = np.array([*pair, 2 * bearings.direction(60.5, 30)])[:, [1, 0, 2]] * [-1, 1, 1] + [
        4,
        3,
        0,
    ]
    header = ",".join(f"{point}_{axis}" for point in ("mic1", "mic2", "source") for axis in "xyz")
    Path("lab/truth.csv").write_text(
        f"file,{header}\nété.wav,{','.join(map(str, points.ravel()))}\n"
    )
    cli("run", "--task", "ssl", "--methods", "gcc-phat", "--data", "lab/truth.csv")
    results = run(
        'task = "ssl"\n[conditions]\ntake = { table = "truth.csv" }', "constant,gcc-phat"
    ).set_index("method")
    assert (
        results.azimuth_error["constant"],
        results.elevation_error["constant"],
    ) == pytest.approx((29.5, 1))
    assert results.aoa_error["gcc-phat"] < 3


def test_a_simulated_room_of_ones_own():
    suite = (
        'task = "ssl"\n[case]\nroom_size = [5, 4, 3]\nmic1 = [2, 2, 0.1]\nmic2 = [2.15, 2, 0.1]\n'
        "source = [2.075, 3, 1]\n[conditions]\nsnr = [10, 20]\n"
    )
    results = run(suite, "constant,gcc-phat").set_index("method")
    assert list(results.elevation_error["constant"]) == pytest.approx([16, 16])
    assert results.aoa_error["gcc-phat"].max() < 2


LINE = "fs=8000, samples=400, kept=4, microphones=8, spacing=0.03, centre=[2,2,1], source=[1,1,1]"


@pytest.mark.parametrize(
    ("task", "case", "cause"),
    [
        ("ssl", "room_size=[1e6,1e6,1e6]", "it is in m, 1 to 100"),
        ("ssl", "height_range=[20,30]", "less than or equal to 2"),
        ("ssl", "snr=1e9", "less than or equal to 1000"),
        ("interp", f"{LINE}, t60=1e9, room_size=[1e6,1e6,1e6]", "it is in m, 0.1 to 1,000"),
        ("interp", "file='long.wav', spacing=0.03, kept=1, resample=1000000", "the limit is"),
        (
            "field",
            "fs=8000, samples=400, kept=4, random_room=0, positions='grid.npy'",
            "10,201 microphones; the limit is",
        ),
    ],
)
def test_an_absurd_size_is_refused_before_any_work(task, case, cause):
    soundfile.write("lab/long.wav", np.tile([[0.1, 0.2], [0, 0]], (50_000, 1)), 1000)
    np.save("lab/grid.npy", rirbench.scenes.grid((101, 101), 0.005))
    suite = f"task = '{task}'\ncase = {{ {case} }}\nconditions.take.only = {{}}"
    with pytest.raises(InputError, match=cause):
        run(suite, "constant" if task == "ssl" else "zero")

"""What is written reads back, spares the inputs, and is whole or absent."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import sofar
import soundfile

from rirbench import InputError
from rirbench.formats.arrays import read_array
from rirbench.formats.atomic import write_text
from rirbench.formats.output import Output, protect_inputs
from rirbench.formats.positions import read_positions
from rirbench.formats.stored_array import StoredArray
from rirbench.formats.variables import write_npz
from rirbench.scenes.geometry import geometry_of_file

RNG = np.random.default_rng(0)
POINTS = RNG.random((12, 3))
RIRS = RNG.integers(-9999, 9999, (3, 12, 400)) / 32768
"""(source, microphone, time)"""


def save_meshrir(sources=3):
    Path("mesh").mkdir()
    for number in range(12):
        np.save(f"mesh/ir_{number}.npy", RIRS[:sources, number])
    np.save("mesh/pos_mic.npy", POINTS)
    np.save("mesh/pos_src.npy", np.arange(3.0 * sources).reshape(-1, 3))
    Path("mesh/data.json").write_text(json.dumps({"samplerate": 8000, "temperature": 17.1}))
    return Path("mesh")


def write(name, samples, original=None, spacing=None, positions=None):
    original = original or StoredArray(Path("in.wav"), samples, 8000.0)
    output = Output(Path(name), original, len(samples), spacing, samples, positions)
    output.check()
    output.write(samples)
    return Path(name)


def test_a_meshrir_folder_gives_one_source_and_the_positions():
    loaded = read_array(save_meshrir(), variable="source2")
    assert np.array_equal(loaded.samples, RIRS[1]) and loaded.rate == 8000
    assert np.array_equal(loaded.positions, POINTS) and loaded.spacing is None
    with pytest.raises(InputError, match=r"holds 3 sources.*--source"):
        read_array(Path("mesh"))


def test_some_of_meshrirs_files_keep_their_own_positions():
    save_meshrir(sources=1)
    Path("mesh/ir_3.npy").unlink()
    assert np.array_equal(read_array(Path("mesh")).samples, np.delete(RIRS[0], 3, axis=0))
    assert np.array_equal(read_positions(Path("mesh")), np.delete(POINTS, 3, axis=0))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: Path("mesh/ir_0.npy").rename("mesh/ir_12.npy"), "ir_0.npy to ir_11.npy"),
        (lambda: np.save("mesh/ir_5.npy", np.ones((1, 9))), "must match"),
        (lambda: os.truncate("mesh/ir_5.npy", 500), "truncated"),
        (lambda: Path("mesh/pos_mic.npy").unlink(), "pos_mic.npy"),
        (lambda: Path("mesh/data.json").write_text("{"), "not a JSON file"),
        (lambda: Path("mesh/data.json").unlink(), "--fs"),
    ],
)
def test_a_damaged_meshrir_folder_is_refused(damage, cause):
    save_meshrir(sources=1)
    damage()
    with pytest.raises(InputError, match=cause):
        _ = read_array(Path("mesh")).rate


@pytest.mark.parametrize("name", ["o.mat", "o.npz", "o.sofa", "folder"])
@pytest.mark.parametrize("shape", [(3, 400), (12, 400), (60, 40)])
def test_positions_read_back(name, shape):
    samples, targets = RNG.standard_normal(shape), RNG.random((shape[0], 3))
    original = read_array(save_meshrir(), variable="source3")
    loaded = read_array(write(name, samples, original, positions=targets))
    assert np.array_equal(loaded.samples, samples) and loaded.rate == 8000
    assert np.array_equal(loaded.positions, targets)
    assert np.array_equal(read_positions(Path(name)), targets)
    if name == "folder":
        assert np.load("folder/pos_src.npy").tolist() == [[6, 7, 8]]


@pytest.mark.parametrize("name", ["o.mat", "o.npz", "o.sofa"])
def test_a_spacing_reads_back_and_contradicts_another(name):
    loaded = read_array(write(name, RIRS[0], spacing=0.015))
    assert geometry_of_file(loaded, None).spacing == 0.015
    with pytest.raises(InputError, match=r"spacing of 0\.015 m, not 0\.03"):
        geometry_of_file(loaded, 0.03)


@pytest.mark.parametrize("suffix", ["wav", "aif", "aiff", "caf", "w64", "rf64", "bwf", "npy"])
def test_a_meshrir_folder_goes_into_any_format(suffix):
    original = read_array(save_meshrir(), variable="source1")
    path = write(f"o.{suffix}", RIRS[0] * np.pi, original, positions=POINTS)
    assert np.array_equal(read_array(path, fs=8000).samples, RIRS[0] * np.pi)


def test_a_sofa_file_with_more_microphones_keeps_its_line_and_licence():
    line = np.linspace([1, 2, 3], [1, 2.3, 3], 4)
    sofa = sofar.read_sofa(write("in.sofa", RIRS[0, :4], positions=line), verbose=False)
    sofa.GLOBAL_License = "CC BY 4.0"
    sofar.write_sofa("in.sofa", sofa)
    write("out.sofa", RIRS[0, :7], read_array(Path("in.sofa")), spacing=0.05)
    written = sofar.read_sofa("out.sofa", verify=True, verbose=False)
    assert written.ReceiverPosition[::2] == pytest.approx(line)
    assert written.GLOBAL_License == "CC BY 4.0"


def test_no_output_replaces_an_input_under_any_name():
    mics, mesh, table = write("mics", RIRS[0], spacing=0.03), save_meshrir(), Path("xyz.csv")
    table.touch()
    Path("link.png").symlink_to(table)
    os.link("mics/mic01.wav", "hard.wav")
    for output in ["mics", "mics/mic02.wav", "hard.wav", "mesh/pos_mic.npy", "link.png"]:
        with pytest.raises(InputError, match="would replace"):
            protect_inputs([mics, mesh, table, None], [None, Path("new.wav"), Path(output)])
    with pytest.raises(InputError, match="would replace"):
        protect_inputs([Path("mesh/pos_mic.npy")], [mesh])
    with pytest.raises(InputError, match=r"would replace mic02\.wav"):
        write("mics/mic02.wav", RIRS[1], read_array(mics), spacing=0.03)
    assert np.array_equal(soundfile.read("mics/mic02.wav")[0], RIRS[0, 1])
    Path("mics/plot.png").touch()
    protect_inputs([mics], [Path("mics/plot.png")])


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("share", [0.1, 0.99])
@pytest.mark.parametrize(
    "names",
    [
        *(f"in.wav o.{suffix}" for suffix in ("wav", "flac", "caf", "mat", "npy", "npz", "SOFA")),
        *("in.wav folder", "in.sofa o.sofa", "mesh folder"),
    ],
)
def test_a_full_disk_is_named_and_leaves_the_old_output(names, share, room_for):
    source, name = names.split()
    source = save_meshrir(1) if source == "mesh" else write(source, RIRS[0, :8], spacing=0.03)
    original = read_array(source)
    old = write(name, RIRS[1, :8], original, spacing=0.03)
    size = max(file.stat().st_size for file in [*old.glob("*")] or [old])
    before = contents()
    with pytest.raises(InputError) as caught, room_for(int(share * size)):
        write(name, RIRS[2, :8], original, spacing=0.03)
    assert caught.match(f"Could not write '{name}': (File too large|the disk may be full)")
    assert contents() == before


def test_a_full_disk_names_the_file_and_not_its_draft(room_for):
    with pytest.raises(OSError, match=r"too large: 'table\.csv'"), room_for(10):
        write_text(Path("table.csv"), "x" * 100)
    assert not contents()


def test_an_npz_file_holds_just_its_arrays_and_no_pickle():
    write_npz(Path("a.npz"), {"file": [1, 2], "record": "text"})
    with np.load("a.npz") as stored:
        assert {name: x.tolist() for name, x in stored.items()} == {
            "file": [1, 2],
            "record": "text",
        }
    with pytest.raises(ValueError, match="allow_pickle"):
        write_npz(Path("b.npz"), {"meta": {"room": "a"}})

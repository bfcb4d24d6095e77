"""Choosing a source and channels, and arrays of more channels than an audio file holds."""

import json
import logging
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import sofar
import soundfile
from scipy.io import savemat

import rirbench
from rirbench import InputError, scenes
from rirbench.formats.arrays import read_array
from rirbench.formats.output import Output
from rirbench.formats.positions import read_positions
from rirbench.formats.stored_array import StoredArray
from rirbench.scenes.geometry import geometry_of_file

RNG = np.random.default_rng(0)
RIRS = RNG.integers(-9999, 9999, (3, 8, 400)) / 32768
"""(source, microphone, time)"""
POINTS, SOURCES = RNG.random((8, 3)) / 4, RNG.random((3, 3)) + 1


def save_sofa(responses, kind="FIR", delays=None, **places):
    """By hand, since sofar writes none of the deprecated conventions."""
    with h5py.File("a.sofa", "w") as file:
        file.attrs.update(Conventions="SOFA", DataType=kind)
        file["Data.IR"], file["Data.SamplingRate"] = responses, [8000.0]
        file["Data.Delay"] = np.zeros((1, responses.shape[1])) if delays is None else delays
        file.update(places)
    return "a.sofa"


def save_meshrir(suffix):
    Path("mesh").mkdir()
    matrices = {f"ir_{n}": RIRS[:, n] for n in range(8)} | {"pos_mic": POINTS, "pos_src": SOURCES}
    for stem, matrix in matrices.items():
        if suffix == ".npy":
            np.save(f"mesh/{stem}.npy", matrix)
        else:
            savemat(f"mesh/{stem}.mat", {"ir" if stem.startswith("ir") else stem: matrix})
    Path("mesh/data.json").write_text(json.dumps({"samplerate": 8000}))
    return "mesh"


def save_folder(names, arrays):
    Path("folder").mkdir()
    for name, array in zip(names, arrays, strict=True):
        soundfile.write(f"folder/{name}.wav", array.T, 8000)
    return "folder"


EMITTERS = {"ReceiverPosition": POINTS[..., None], "EmitterPosition": SOURCES[..., None]}
SEVERAL_SOURCES = {
    "a source that moves": lambda: save_sofa(RIRS, ReceiverPosition=POINTS, SourcePosition=SOURCES),
    "one microphone that moves, for each source": lambda: save_sofa(
        RIRS.swapaxes(0, 1).reshape(24, 1, 400),
        ListenerPosition=POINTS.repeat(3, axis=0),
        SourcePosition=np.tile(SOURCES, (8, 1)),
    ),
    "emitters last": lambda: save_sofa(RIRS.transpose(1, 2, 0)[None], "FIR-E", **EMITTERS),
    "emitters before time": lambda: save_sofa(RIRS.swapaxes(0, 1)[None], "FIRE", **EMITTERS),
    "emitters last, under the older name": lambda: save_sofa(
        RIRS.transpose(1, 2, 0)[None], "FIRE", **EMITTERS
    ),
    "MeshRIR as NPY": lambda: save_meshrir(".npy"),
    "MeshRIR as MAT": lambda: save_meshrir(".mat"),
    "a file for each": lambda: save_folder(["take2", "take5", "take10"], RIRS),
}


@pytest.mark.parametrize("name", SEVERAL_SOURCES)
def test_one_of_several_sources_is_read(name, cli):
    path = SEVERAL_SOURCES[name]()
    array = rirbench.read(path, source=1, channels=[5, 0, 2])
    assert np.array_equal(array.rirs, RIRS[1, [5, 0, 2]]) and array.fs == 8000
    assert np.array_equal(rirbench.read(path, source=2).rirs, RIRS[2])
    if path != "folder":
        assert array.positions == pytest.approx(POINTS[[5, 0, 2]])
        assert read_positions(Path(path)) == pytest.approx(POINTS)
    with pytest.raises(InputError, match=r"holds 3 sources.*source=.* from 0 to 2, not 3"):
        rirbench.read(path, source=3)
    refusal = cli("inspect", path, status=2).output
    assert "holds 3 sources" in refusal and "--source, from 1 to 3" in refusal


def test_a_folders_source_is_named_and_a_mixed_folder_is_refused(caplog):
    caplog.set_level(logging.INFO)
    read_array(Path(save_folder(["take2", "take5", "take10"], RIRS)), source=2, first=1)
    assert "Source 2 of 'folder' is take5.wav." in caplog.text
    soundfile.write("folder/sweep.wav", RIRS[0, 0], 8000)
    with pytest.raises(InputError, match=r"8 channels, and sweep\.wav has 1"):
        rirbench.read("folder", source=0)


@pytest.mark.parametrize("kind", ["FIRE", "FIR-E"])
def test_each_emitter_has_its_own_delays(kind):
    stored = RIRS.swapaxes(0, 1) if kind == "FIRE" else RIRS.transpose(1, 2, 0)
    save_sofa(stored[None], kind, delays=np.arange(24.0).reshape(1, 8, 3))
    rirs = rirbench.read("a.sofa", source=2, channels=[1]).rirs
    assert np.array_equal(rirs[0], np.pad(RIRS[2, 1], (5, 0)))


def test_a_fire_file_of_one_emitter_is_read_and_copied():
    save_sofa(RIRS[0, None, :, None], "FIRE", ReceiverPosition=POINTS[..., None])
    original = read_array(Path("a.sofa"))
    assert np.array_equal(original.samples, RIRS[0])
    Output(Path("b.sofa"), original, 8, positions=POINTS).write(RIRS[1])
    with h5py.File("b.sofa") as file:
        assert np.array_equal(file["Data.IR"], RIRS[1, None, :, None])


ONE_SOURCE = {
    "a.wav": lambda: soundfile.write("a.wav", RIRS[0].T, 8000),
    "a.npy": lambda: np.save("a.npy", RIRS[0].T),
    "a.mat": lambda: savemat("a.mat", {"h": RIRS[0]}),
    "folder": lambda: save_folder(range(8), RIRS[0]),
}


@pytest.mark.parametrize("name", ONE_SOURCE)
def test_channels_come_in_the_order_given(name):
    ONE_SOURCE[name]()
    loaded = read_array(Path(name), source=1, channels=[8, 1, 2], first=1)
    assert np.array_equal(loaded.samples, RIRS[0, [7, 0, 1]]) and loaded.numbers == [7, 0, 1]
    assert rirbench.read(name, fs=8000).positions is None


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"channels": [8]}, "no channel 8.* from 0 to 7"),
        ({"channels": [-1]}, "no channel -1"),
        ({"channels": [True, False]}, "no channel True"),
        ({"channels": [1, 2, 1]}, "Channel 1 is chosen more than once"),
        ({"channels": []}, "No channel is chosen"),
        ({"channels": "1-6"}, "takes a list"),
        ({"source": 1}, "holds one source"),
    ],
)
def test_a_wrong_choice_is_named(choice, cause):
    ONE_SOURCE["a.wav"]()
    with pytest.raises(InputError, match=cause):
        rirbench.read("a.wav", **choice)


@pytest.mark.parametrize("channels", [[0, 1, 2], [2, 4, 6], [5, 4, 3], [0, 1, 2, 6]])
def test_a_chosen_channel_stays_at_its_place(channels):
    np.savez("line.npz", h=RIRS[0], fs=8000, spacing=0.03)
    np.savez("bare.npz", h=RIRS[0])
    expected = np.outer(channels, [0.03, 0, 0])
    assert rirbench.read("line.npz", channels=channels).positions == pytest.approx(expected)
    for name in ("line.npz", "bare.npz"):
        geometry = geometry_of_file(read_array(Path(name), channels=channels), 0.03)
        assert geometry.positions == pytest.approx(expected)
    with pytest.raises(InputError, match=r"spacing of 0\.03 m, not 0\.06"):
        geometry_of_file(read_array(Path("line.npz"), channels=channels), 0.06)


@pytest.mark.parametrize("channels", [[6, 1, 3], [1, 0, 2, 3, 4, 5, 7, 6]])
def test_a_table_has_a_row_for_each_channel_or_each_chosen_one(channels):
    ONE_SOURCE["a.wav"]()
    loaded = read_array(Path("a.wav"), channels=channels)
    np.savetxt("all.csv", POINTS)
    numbered = np.c_[1:9, POINTS][sorted(channels)]
    np.savetxt("numbered.csv", numbered, header="channel x y z")
    tables = [Path("all.csv"), Path("numbered.csv")]
    for table in tables if len(channels) == 8 else [*tables, POINTS[channels]]:
        assert np.array_equal(geometry_of_file(loaded, None, table).positions, POINTS[channels])


def test_a_choice_makes_a_file_readable_that_is_too_large():
    np.lib.format.open_memmap("huge.npy", "w+", np.int8, (20, 6_000_000))
    with h5py.File(save_sofa(RIRS), "r+") as file:
        del file["Data.IR"], file["Data.Delay"]
        file.create_dataset("Data.IR", (1, 200_000, 1000), float, chunks=(1, 1, 1000))
    for name in ("huge.npy", "a.sofa"):
        with pytest.raises(InputError, match="the limit is"):
            rirbench.read(name, fs=8000)
        assert len(rirbench.read(name, fs=8000, channels=[19, 3]).rirs) == 2


@pytest.mark.parametrize("channels", [None, [1, 0, 2, 3, 4, 5, 6, 7]])
def test_what_is_written_after_a_choice_holds_only_the_choice(channels):
    moving = SEVERAL_SOURCES["a source that moves"]()
    for path, name in [(moving, "b.sofa"), (save_meshrir(".mat"), "out")]:
        original = read_array(Path(path), source=1, channels=channels)
        Output(Path(name), original, 8, positions=original.positions).write(original.samples)
        written = rirbench.read(name)
        assert np.array_equal(written.rirs, original.samples)
        assert np.array_equal(written.positions, original.positions)
    assert np.array_equal(np.load("out/pos_src.npy"), SOURCES[[1]])
    assert sofar.read_sofa("b.sofa", verify=True, verbose=False).Data_IR.shape == (1, 8, 400)


def test_a_folders_chosen_channels_are_written_in_their_order():
    original = read_array(Path(ONE_SOURCE["folder"]()), channels=[7, 2, 3])
    Output(Path("out"), original, 3, 0.03, original.samples).write(original.samples)
    assert np.array_equal(rirbench.read("out").rirs, RIRS[0, [7, 2, 3]])


@pytest.mark.parametrize("task", ["interp", "field"])
def test_run_takes_a_choice_of_ones_own_data(task, array, cli):
    save_folder(["a", "b"], [array[::-1], array])
    soundfile.write("part.wav", array[1:11:2].T, 8000)
    np.savetxt("all.csv", scenes.line(12, 0.03))
    np.savetxt("part.csv", scenes.line(12, 0.03)[1:11:2])
    option, whole, part = {
        "interp": ("--spacing", 0.03, 0.06),
        "field": ("--positions", "all.csv", "part.csv"),
    }[task]
    run = ["run", "--task", task, "--methods", "kernel", "--limit", 1, option]
    cli(*run, whole, "--data", "folder", "--source", 2, "--channels", "2,4,6,8,10", "--out", "a")
    cli(*run, part, "--data", "part.wav", "--out", "b")
    chosen, cut = (pd.read_csv(f"{out}/results.csv").nmse_pooled.tolist() for out in "ab")
    assert chosen == pytest.approx(cut) and min(chosen) < 0


GRID = scenes.grid((33, 33), 0.01)


def decaying(samples):
    return RNG.standard_normal((len(GRID), samples)) * np.exp(-np.arange(samples) * 6 / samples)


@pytest.mark.parametrize("name", ["o.npz", "o.mat", "o.sofa", "o.npy", "folder"])
def test_a_grid_of_33_by_33_is_written_and_read_again(name):
    rirs = decaying(1200).astype(np.float32)
    output = Output(Path(name), StoredArray(Path("in.wav"), RIRS[0], 8000.0), 1089, positions=GRID)
    output.check()
    output.write(rirs)
    assert np.array_equal(rirbench.read(name, fs=8000).rirs, rirs)


@pytest.mark.parametrize("samples", [100, 1000])
def test_more_points_than_samples_are_not_taken_for_time(samples):
    np.save("a.npy", rirs := decaying(samples))
    with pytest.raises(InputError, match="--time-axis"):
        rirbench.read("a.npy", fs=8000)
    assert np.array_equal(rirbench.read("a.npy", fs=8000, time_axis="columns").rirs, rirs)


def test_a_format_that_cannot_hold_the_output_names_one_that_can():
    original = StoredArray(Path("in.wav"), RIRS[0], 8000.0)
    with pytest.raises(InputError, match=r"at most 1,024 channels, not 1,089\. Write SOFA"):
        Output(Path("o.wav"), original, 1089, positions=GRID).check()
    with pytest.raises(InputError, match=r"needs the microphones' positions.*Write WAV"):
        Output(Path("o.sofa"), original, 2).check()


@pytest.mark.parametrize("name", ["o.wav", "o.npz", "o.mat", "out"])
def test_an_output_may_have_no_geometry(name):
    output = Output(Path(name), read_array(Path(save_meshrir(".npy")), source=0), 2)
    output.check()
    output.write(RIRS[1, :2])
    written = rirbench.read(name)
    assert np.array_equal(written.rirs, RIRS[1, :2]) and written.positions is None


@pytest.mark.parametrize("shape", [(400,), (400, 1), (1, 400)])
def test_a_vector_is_one_channel(shape):
    np.savez("sweep.npz", sweep=RIRS[0, 0].reshape(shape), fs=8000)
    assert np.array_equal(rirbench.read("sweep.npz").rirs, RIRS[0, :1])
    np.savez("two.npz", sweep=RIRS[0, 0], times=np.arange(400.0), fs=8000)
    with pytest.raises(rirbench.InputError, match="Choose with --variable"):
        rirbench.read("two.npz")

"""Arrays in every format, written by other libraries."""

import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
import sofar
import soundfile
from scipy.io import savemat

from rirbench import InputError
from rirbench.formats.arrays import read_array
from rirbench.scenes.geometry import geometry_of_file


def save_mat73(path, **variables):
    """HDF5 behind MATLAB's header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T.astype(float)
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_sofa(path, rirs, positions=None, *, over="receivers", spherical=False, delays=None):
    positions = (
        np.outer(np.arange(len(rirs)) * 0.03, [0, 0.6, 0.8]) + np.array([1, 0, 0])
        if positions is None
        else positions
    )
    sofa = sofar.Sofa("GeneralFIR")
    sofa.GLOBAL_Title, sofa.Data_SamplingRate = "A title to keep", 8000
    delays = np.zeros(len(rirs)) if delays is None else delays
    if over == "receivers":
        if spherical:
            x, y, z = positions.T
            positions = np.c_[
                np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T,
                np.hypot(np.hypot(x, y), z),
            ]
            sofa.ReceiverPosition_Type, sofa.ReceiverPosition_Units = (
                "spherical",
                "degree, degree, metre",
            )
        sofa.Data_IR, sofa.ReceiverPosition, sofa.Data_Delay = rirs[None], positions, delays[None]
    else:
        sofa.Data_IR, sofa.ListenerPosition, sofa.Data_Delay = (
            rirs[:, None],
            positions,
            delays[:, None],
        )
    sofar.write_sofa("draft.sofa", sofa)
    Path("draft.sofa").rename(path)


def save_folder(path, rirs):
    Path(path).mkdir()
    Path(path, "._mic1.wav").write_text("left by macOS")
    for number, rir in enumerate(rirs, start=1):
        soundfile.write(Path(path, f"{'Mic' if number % 2 else 'mic'}{number}.wav"), rir, 8000)


def save_npy(path, matrix):
    with Path(path).open("wb") as file:
        np.save(file, matrix)


WRITERS = {
    "16 bit é.WAV": lambda path, x: soundfile.write(path, x.T, 8000, "PCM_16"),
    "24.wav": lambda path, x: soundfile.write(path, x.T, 8000, "PCM_24", format="WAVEX"),
    "32.wav": lambda path, x: soundfile.write(path, x.T, 8000, "PCM_32"),
    "float.wav": lambda path, x: soundfile.write(path, x.T, 8000, "FLOAT"),
    "a folder": save_folder,
    "rows é.MAT": lambda path, x: savemat(
        path, {"h": x.T, "Fs": 8000, "xyz": np.ones((12, 3))}, appendmat=False
    ),
    "struct.mat": lambda path, x: savemat(
        path, {"out": {"image": x, "fs": 8000.0, "who": "me"}}, do_compression=True
    ),
    "hdf é.MAT": lambda path, x: save_mat73(path, h=x.T, fs=8000),
    "integers.NPY": lambda path, x: save_npy(path, (x.T * 32768).astype(np.int16)),
    "single.npy": lambda path, x: save_npy(path, np.asfortranarray(x, np.float32)),
    "zipped.npz": lambda path, x: np.savez_compressed(path, x, sample_rate=8000),
    "receivers é.SOFA": save_sofa,
    "spherical.sofa": lambda path, x: save_sofa(path, x, spherical=True),
    "measurements.sofa": lambda path, x: save_sofa(path, x, over="measurements"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_array(name, array):
    WRITERS[name](name, array)
    loaded = read_array(Path(name), fs=8000 if "npy" in name.lower() else None)
    assert np.array_equal(loaded.samples, array) and loaded.rate == 8000
    if "sofa" in name.lower():
        assert geometry_of_file(loaded).spacing == pytest.approx(0.03)
    else:
        assert loaded.spacing is None and loaded.positions is None


@pytest.mark.parametrize("name", [name for name in WRITERS if "." in name])
@pytest.mark.parametrize("damage", ["truncated", "text", "empty"])
def test_a_damaged_file_is_refused(name, damage, array):
    WRITERS[name](name, array)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(
        {"truncated": whole[: len(whole) * 2 // 3], "text": b"1,2,3\n" * 99, "empty": b""}[damage]
    )
    with pytest.raises(InputError, match=r"truncated|not a"):
        read_array(Path(name))


def test_flac_whole_truncated_and_misnamed(array):
    soundfile.write("a.flac", np.tile(array[:8].T, (40, 1)), 8000)
    assert np.array_equal(read_array(Path("a.flac")).samples[:, :400], array[:8])
    whole = Path("a.flac").read_bytes()
    for name, content, cause in [
        ("b.flac", whole[: len(whole) // 2], "truncated"),
        ("c.wav", whole, "holds FLAC"),
    ]:
        Path(name).write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_array(Path(name))


def test_what_is_ambiguous_names_the_option(array):
    np.savez("two.npz", early=array, late=array)
    np.save("square.npy", array[:, :20])
    with pytest.raises(InputError, match="--variable"):
        read_array(Path("two.npz"))
    with pytest.raises(InputError, match="--fs"):
        _ = read_array(Path("two.npz"), variable="late").rate
    with pytest.raises(InputError, match="--time-axis"):
        read_array(Path("square.npy"))
    assert read_array(Path("square.npy"), time_axis="columns").samples.shape == (12, 20)


def test_a_gap_or_a_stranger_in_a_folder_is_refused(array):
    save_folder("mics", array)
    Path("mics/Mic5.wav").rename("mics/sweep.wav")
    with pytest.raises(InputError, match=r"sweep\.wav"):
        read_array(Path("mics"))
    Path("mics/sweep.wav").unlink()
    with pytest.raises(InputError, match=r"from mic4\.wav to mic6\.wav"):
        read_array(Path("mics"))


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_nothing_is_unpickled():
    np.save("a.npy", np.array([Trap()]), allow_pickle=True)
    np.savez("b.npz", x=np.array([Trap()]))
    Path("c.npy").write_bytes(pickle.dumps(Trap()))
    for name in ("a.npy", "b.npz", "c.npy"):
        with pytest.raises(InputError):
            read_array(Path(name))
    assert not Path("unpickled").exists()


def test_a_huge_array_is_refused_from_its_header():
    np.lib.format.open_memmap("huge.npy", "w+", np.int8, (1000, 500_000))
    save_mat73("huge.mat", fs=8000)
    with h5py.File("huge.mat", "r+") as file:
        file.create_dataset("h", (1000, 10**8), float, chunks=(1, 1000))
    for name in ("huge.npy", "huge.mat"):
        with pytest.raises(InputError, match="the limit is"):
            read_array(Path(name))


def test_sofa_positions_must_be_an_even_line(array):
    positions = np.outer(np.arange(12) * 0.03, [1, 0, 0])
    positions[4, 1] = 0.005
    save_sofa("bent.sofa", array, positions)
    with pytest.raises(InputError, match=r"number 5 is 5\.0 mm"):
        geometry_of_file(read_array(Path("bent.sofa")), 0.03)


@pytest.mark.parametrize("over", ["receivers", "measurements"])
def test_a_repaired_sofa_file_keeps_its_metadata_and_delays(cli, array, over):
    delays = np.arange(12.0)
    stored = np.array(
        [
            np.roll(rir, -int(delay))
            for rir, delay in zip(np.pad(array, [(0, 0), (20, 20)]), delays, strict=True)
        ]
    )
    save_sofa("in.sofa", stored * (np.arange(12) != 4)[:, None], over=over, delays=delays + 100)
    assert np.array_equal(read_array(Path("in.sofa")).samples[7, 120:520], array[7])
    cli("interpolate", "in.sofa", "out.sofa", "--method", "li", "--no-match-energy")
    before, after = (
        sofar.read_sofa(name, verify=True, verbose=False) for name in ("in.sofa", "out.sofa")
    )
    rirs, after.Data_IR = after.Data_IR.reshape(12, -1), before.Data_IR
    assert sofar.equals(before, after, verbose=False)
    assert np.array_equal(np.delete(rirs, 4, axis=0), np.delete(stored, 4, axis=0))
    assert rirs[4, 16:416] == pytest.approx((array[3] + array[5]) / 2)


def test_a_delay_that_all_channels_share_is_applied(array):
    save_sofa("a.sofa", array, delays=np.full(12, 200.0))
    assert np.array_equal(read_array(Path("a.sofa")).samples, np.pad(array, [(0, 0), (200, 0)]))


def change_sofa(path, **variables):
    """Replace variables by (values, Type, Units), which sofar would not write."""
    with h5py.File(path, "r+") as file:
        for name, (values, kind, units) in variables.items():
            file.pop(name, None)
            file[name] = np.asarray(values, float)
            file[name].attrs.update(Type=np.bytes_(kind), Units=np.bytes_(units))


@pytest.mark.parametrize(
    ("values", "kind", "units"),
    [
        ([[0, 100, 0], [0, 0, 50]], "cartesian", "centimetre"),
        ([[0, 1000, 0], [0, 0, 500]], "Cartesian", "mm, mm, mm"),
        ([[0, 1, 0], [0, 0, 0.5]], "cartesian", "Meters"),
        ([[90, 0, 100], [0, 90, 50]], "spherical", "degree, degree, cm"),
        ([[np.pi / 2, 0, 1], [0, np.pi / 2, 0.5]], "spherical", "radian radian meter"),
    ],
)
def test_sofa_units_are_converted(array, values, kind, units):
    save_sofa("a.sofa", array[:2])
    change_sofa("a.sofa", ReceiverPosition=(values, kind, units))
    assert read_array(Path("a.sofa")).positions == pytest.approx(np.array([[0, 1, 0], [0, 0, 0.5]]))


def test_sofa_receivers_move_and_turn_with_their_listener(array):
    """A microphone on a turntable, 0.5 m ahead of its centre, 0.1 m to the left and 0.2 m up."""
    save_sofa("a.sofa", array[:3], over="measurements")
    change_sofa(
        "a.sofa",
        ReceiverPosition=([[0.5, 0.1, 0.2]], "cartesian", "metre"),
        ListenerPosition=([[2, 3, 1]], "cartesian", "metre"),
        ListenerView=([[0, 0, 1], [90, 0, 1], [180, 0, 2]], "spherical", "degree, degree, metre"),
    )
    expected = np.array([[2.5, 3.1, 1.2], [1.9, 3.5, 1.2], [1.5, 2.9, 1.2]])
    assert read_array(Path("a.sofa")).positions == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "values", "kind", "units", "cause"),
    [
        ("SourcePosition", np.eye(3), "cartesian", "metre", "3 sources"),
        ("SourceView", np.eye(3), "cartesian", "metre", "3 sources"),
        ("EmitterPosition", np.eye(3)[None], "cartesian", "metre", "3 sources"),
        ("ListenerPosition", np.eye(3), "cartesian", "furlong", "is in 'furlong'"),
        ("ReceiverPosition", [[0, 0, 0]], "spherical harmonics", "metre", "not microphones"),
        ("Data.Delay", [[np.nan]], "", "", "NaN"),
    ],
)
def test_a_sofa_file_that_is_no_array_is_refused(array, name, values, kind, units, cause):
    save_sofa("a.sofa", array[:3], over="measurements")
    change_sofa("a.sofa", **{name: (values, kind, units)})
    with pytest.raises(InputError, match=cause):
        read_array(Path("a.sofa"))


def test_a_sofa_file_with_no_positions_takes_the_users_spacing(array):
    save_sofa("a.sofa", array, np.zeros((12, 3)))
    loaded = read_array(Path("a.sofa"))
    assert loaded.positions is None and geometry_of_file(loaded, 0.04).spacing == 0.04


def test_doubles_that_matlab_stored_as_integers_are_not_scaled(array):
    savemat("a.mat", {"h": (array * 32768).astype(np.int16)})
    content = bytearray(Path("a.mat").read_bytes())
    assert content[144] == 10  # The first variable's class: int16. That of double is 6.
    content[144] = 6
    Path("a.mat").write_bytes(content)
    assert np.array_equal(read_array(Path("a.mat")).samples, array * 32768)


def cells_of(items):
    cells = np.empty((1, len(items)), object)
    for index, item in enumerate(items):
        cells[0, index] = item
    return cells


def test_cells_and_struct_arrays_of_vectors_are_matrices(array):
    structs = np.array([(rir, 8000.0) for rir in array], [("ir", object), ("fs", object)])
    savemat("cells.mat", {"h": cells_of(array), "names": cells_of(["a", "bc"]), "fs": 8000})
    savemat("structs.mat", {"mics": structs})
    save_mat73("hdf.mat", fs=8000)
    with h5py.File("hdf.mat", "r+") as file:
        rows = [file.create_dataset(f"#refs#/{n}", data=rir[None]) for n, rir in enumerate(array)]
        file.create_dataset("h", data=[[row.ref] for row in rows], dtype=h5py.ref_dtype)
        file["labels"] = np.full((2, 40, 4), 97, np.uint16)
        for name, kind in [("h", "cell"), ("labels", "char")]:
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
    for name in ("cells.mat", "structs.mat", "hdf.mat"):
        loaded = read_array(Path(name))
        assert np.array_equal(loaded.samples, array) and loaded.rate == 8000


def test_cells_of_matrices_are_chosen_by_number_and_uneven_ones_are_named(array):
    savemat("a.mat", {"takes": cells_of([array, -array]), "h": cells_of([array[0], array[1, :9]])})
    assert np.array_equal(read_array(Path("a.mat"), variable="takes{2}").samples, -array)
    with pytest.raises(InputError, match=r"one length, but are \(400,\), \(9,\)"):
        read_array(Path("a.mat"), variable="h")


def test_a_complex_matrix_never_loses_its_imaginary_part(array):
    savemat("a.mat", {"h": array, "spectra": np.fft.fft(array)})
    assert np.array_equal(read_array(Path("a.mat"), variable="h").samples, array)
    with pytest.raises(InputError, match="must be a real matrix"):
        read_array(Path("a.mat"), variable="spectra")


def test_three_channels_are_a_rival_but_the_channels_positions_are_none():
    np.savez("rivals.npz", h=np.ones((2000, 3)), noise=np.ones((2000, 2)))
    with pytest.raises(InputError, match=r"h \(2000, 3\), noise \(2000, 2\)\. Choose"):
        read_array(Path("rivals.npz"))
    np.savez("one.npz", h=np.ones((2000, 64)), xyz=np.ones((3, 64)), meta={"room": "a"})
    assert read_array(Path("one.npz")).variable == "h"


def test_a_files_spacing_in_centimetres_yields_to_the_same_in_metres(array):
    savemat("a.mat", {"h": array, "spacing": 3})
    assert geometry_of_file(read_array(Path("a.mat")), 0.03).spacing == 0.03


@pytest.mark.needs("octave")
@pytest.mark.parametrize("version", ["-v6", "-v7"])
def test_a_workspace_that_octave_saved(shell, version):
    script = (
        "h = int16(reshape(1:800, 400, 2)); s(1).fs = 8000; s(2).fs = 8000; e = {}; none = [];"
        "mask = sparse(eye(40)); note = ['abc'; 'def']; deep = {{1, 'x'}, struct('a', 1)};"
        f"save {version} a.mat"
    )
    shell("octave", "--no-gui", "--norc", "--eval", script)
    loaded = read_array(Path("a.mat"))
    assert np.array_equal(loaded.samples * 32768, np.arange(1, 801).reshape(2, 400))
    assert loaded.rate == 8000

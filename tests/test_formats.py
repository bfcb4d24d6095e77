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
    assert loaded.spacing == (pytest.approx(0.03) if "sofa" in name.lower() else None)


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
        read_array(Path("bent.sofa")).spacing_or(0.03)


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
    cli("interpolate", "in.sofa", "out.sofa", "--method", "li")
    before, after = (
        sofar.read_sofa(name, verify=True, verbose=False) for name in ("in.sofa", "out.sofa")
    )
    rirs, after.Data_IR = after.Data_IR.reshape(12, -1), before.Data_IR
    assert sofar.equals(before, after, verbose=False)
    assert np.array_equal(np.delete(rirs, 4, axis=0), np.delete(stored, 4, axis=0))
    assert rirs[4, 16:416] == pytest.approx((array[3] + array[5]) / 2)

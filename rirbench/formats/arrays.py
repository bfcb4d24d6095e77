"""Reading a multichannel array from a file or folder of any supported format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from . import audio, folders, matrices, meshrir, variables
from .choice import Choice
from .stored_array import StoredArray

SUFFIXES = (*audio.CONTAINERS, *variables.SUFFIXES, ".sofa")


def check_suffix(path: Path, advice: str = "") -> str:
    """Return the suffix in lower case, or refuse an unknown one, adding `advice` to the error."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"'{path}' is of no known kind. These are: {', '.join(SUFFIXES)} and folders. "
            f"{advice}".strip()
        )
    return path.suffix.lower()


def read_array(
    path: Path,
    *,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: str | None = None,
    source: int | None = None,
    channels: Sequence[int] | None = None,
    first: int = 0,
) -> StoredArray:
    """Read the `channels` of one `source`, as if the file held nothing else.

    Args:
        path: The file or folder.
        fs: The sampling rate in Hz. If the file states one too, the two must agree.
        variable: The name of the matrix in a MAT or NPZ file, or "source3" for MeshRIR.
        time_axis: "rows" for a matrix stored as time × channel, and "columns" for the reverse.
        source: The number of the source, which is needed if the file holds several.
        channels: The numbers of the channels in the order wanted, or None for all of them.
        first: The number of the first source and channel: 0 in Python, 1 on the command line.
    """
    if time_axis not in (None, "rows", "columns"):
        raise InputError(f'The time axis is "rows" or "columns", not {time_axis!r}.')
    if not path.exists():
        raise InputError(f"There is no file '{path}'.")
    if not path.is_file() and not path.is_dir():
        raise InputError(
            f"'{path}' is a pipe or a device. Save its sound as a file first. Only `locate` reads "
            "a stream, on standard input, with - for the file."
        )
    suffix = ""
    if path.is_file():
        suffix = check_suffix(path, f"If it holds sound, convert it: {audio.how_to_convert(path)}")
    choice = Choice(source, channels, first)
    if suffix in variables.SUFFIXES:
        loaded = matrices.read_matrix(path, variable, time_axis, choice)
    elif is_meshrir(path) and not time_axis:
        loaded = meshrir.read_meshrir(path, variable, choice)
    elif variable or time_axis:
        option = "--time-axis" if time_axis else "--variable"
        raise InputError(f"{option} applies to MAT, NPY and NPZ files, not '{path}'.")
    elif suffix == ".sofa":
        from .sofa import read_sofa

        loaded = read_sofa(path, choice)
    else:
        loaded = audio.read_audio(path, choice) if suffix else folders.read_folder(path, choice)
    if not loaded.samples.size:
        raise InputError(f"'{path}' holds no samples.")
    if fs is not None and loaded.fs not in (None, fs):
        raise InputError(
            f"'{path}' has a sampling rate of {loaded.fs:g} Hz, not {fs:g}. Drop --fs."
        )
    return loaded if fs is None else replace(loaded, fs=fs)


def is_meshrir(path: Path) -> bool:
    """Tell whether `path` is a MeshRIR folder.

    It must hold response files. If it holds audio files too, it also needs the microphones'
    positions.
    """
    if not path.is_dir() or not meshrir.response_files(path):
        return False
    return bool(meshrir.position_file(path, meshrir.MICROPHONES) or not folders.audio_files(path))

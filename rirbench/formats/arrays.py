"""Reading a multichannel array from any of the formats."""

from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from . import audio, folders, matrices, meshrir, variables
from .loaded import Loaded

SUFFIXES = (*audio.CONTAINERS, *variables.SUFFIXES, ".sofa")


def check_suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"'{path}' is of no known kind. These are: {', '.join(SUFFIXES)} and folders."
        )
    return path.suffix.lower()


def read_array(
    path: Path,
    *,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: str | None = None,
) -> Loaded:
    """`time_axis` is "rows" for a matrix stored as time × channel, and "columns" for the other."""
    if not path.exists():
        raise InputError(f"There is no file '{path}'.")
    suffix = "" if path.is_dir() else check_suffix(path)
    if suffix in variables.SUFFIXES:
        loaded = matrices.read_matrix(path, variable, time_axis)
    elif is_meshrir(path) and not time_axis:
        loaded = meshrir.read_meshrir(path, variable)
    elif variable or time_axis:
        option = "--time-axis" if time_axis else "--variable"
        raise InputError(f"{option} applies to MAT, NPY and NPZ files, not '{path}'.")
    elif suffix == ".sofa":
        from .sofa import read_sofa

        loaded = read_sofa(path)
    else:
        loaded = audio.read_audio(path) if suffix else folders.read_folder(path)
    if not loaded.samples.size:
        raise InputError(f"'{path}' holds no samples.")
    if fs is not None and loaded.fs not in (None, fs):
        raise InputError(
            f"'{path}' has a sampling rate of {loaded.fs:g} Hz, not {fs:g}. Drop --fs."
        )
    return loaded if fs is None else replace(loaded, fs=fs)


def is_meshrir(path: Path) -> bool:
    if not path.is_dir() or not meshrir.response_files(path):
        return False
    return (path / meshrir.MICROPHONES).exists() or not folders.audio_files(path)

"""Folders in the layout of the MeshRIR data set (Koyama et al., 2021), in its NPY or MAT edition.

The file `ir_<n>` holds (source, time) for the microphone in row n of `pos_mic`, and `data.json`
holds `samplerate`.
"""

import json
import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from .choice import Choice
from .matrices import full_scale
from .stored_array import StoredArray, check_size
from .text import read_text
from .variables import map_npy, read_variables, reading, write_npy

MICROPHONES, SOURCES, METADATA = "pos_mic", "pos_src", "data.json"
_EDITIONS = (".npy", ".mat")

log = logging.getLogger(__name__)


def response_files(folder: Path) -> list[tuple[int, Path]]:
    """Return the number and the path of each file `ir_<n>` of one edition, sorted by number."""
    matches = [(re.fullmatch(r"ir_(\d+)", file.stem), file) for file in folder.iterdir()]
    numbered = sorted((int(match[1]), file) for match, file in matches if match)
    editions = ([pair for pair in numbered if pair[1].suffix == suffix] for suffix in _EDITIONS)
    return next(filter(None, editions), [])


def position_file(folder: Path, name: str) -> Path | None:
    """Return the file of the MICROPHONES or the SOURCES, or None if there is none."""
    return next(filter(Path.is_file, (folder / f"{name}{suffix}" for suffix in _EDITIONS)), None)


def array_files(folder: Path) -> list[Path]:
    """Return all files that make up a MeshRIR folder's array. Any other folder has none."""
    files = [file for _, file in response_files(folder)]
    others = [position_file(folder, MICROPHONES), position_file(folder, SOURCES), folder / METADATA]
    return files and [*files, *(file for file in others if file and file.exists())]


def read_microphones(folder: Path) -> np.ndarray:
    """Return the positions of the microphones that have a file, as (channel, 3) in m.

    So a folder with only some of the files is a part of the grid.
    """
    numbered, path = response_files(folder), position_file(folder, MICROPHONES)
    if not numbered or not path:
        raise InputError(
            f"The folder '{folder}' needs both {MICROPHONES}.npy and files ir_<n>.npy, "
            "or the same as .mat."
        )
    points = _read_matrix(path)
    if points.shape[1:] != (3,):
        raise InputError(f"'{path}' must be (microphone, 3), not {points.shape}.")
    numbers, last = [number for number, _ in numbered], numbered[-1][1]
    if numbers[-1] >= len(points) or len(set(numbers)) < len(numbers):
        raise InputError(
            f"'{path}' has {len(points)} rows, so the files must be among ir_0{last.suffix} to "
            f"ir_{len(points) - 1}{last.suffix}, each once. The last is {last.name}."
        )
    if len(numbers) < len(points):
        log.info(
            f"'{folder}' has files for {len(numbers)} of its {len(points)} positions. "
            "Only those count as channels."
        )
    return points[numbers].astype(float)


def read_meshrir(folder: Path, variable: str | None, choice: Choice) -> StoredArray:
    """Read one source. `variable` is another way to choose it: "source3" is the third."""
    if variable is not None:
        if choice.source is not None or not (named := re.fullmatch(r"source(\d+)", variable)):
            raise InputError(f"Drop --variable, and choose a source of '{folder}' with --source.")
        choice = replace(choice, source=int(named[1]) - 1 + choice.first)
    positions = read_microphones(folder)
    numbers = choice.channel_indices(folder, len(positions))
    numbered = response_files(folder)
    files = [numbered[number][1] for number in numbers]
    shape = _read_matrix(files[0]).shape
    source = choice.source_index(folder, shape[0])
    check_size(folder, len(files) * shape[1])
    samples = np.empty((len(files), shape[1]))
    for channel, file in zip(samples, files, strict=True):
        if (stored := _read_matrix(file)).shape != shape:
            raise InputError(
                f"'{file}' is {stored.shape}, but {files[0].name} is {shape}. They must match."
            )
        channel[:] = stored[source] / full_scale(stored)
    return StoredArray(
        folder,
        samples,
        _rate(folder),
        positions=positions[numbers],
        chosen=numbers,
        file_channels=len(positions),
        source=source,
        file_sources=shape[0],
    )


def _read_matrix(path: Path) -> np.ndarray:
    """Return the matrix in one file of the folder. An NPY file is mapped, and not read.

    In a MAT file, the variable must be named ir, pos_mic or pos_src, after the file.
    """
    if path.suffix == ".mat":
        variables, name = read_variables(path), re.sub(r"_\d+$", "", path.stem)
        if name not in variables:
            raise InputError(f"'{path}' must hold the matrix '{name}'.")
        stored = np.atleast_2d(variables[name])
    else:
        stored = np.atleast_2d(map_npy(path)["rirs"])
    if stored.ndim != 2 or stored.dtype.kind not in "fiu":
        raise InputError(f"'{path}' must be a real matrix, not {stored.dtype} {stored.shape}.")
    return stored


def _rate(folder: Path) -> float | None:
    if not (folder / METADATA).exists():
        return None
    with reading(folder / METADATA):
        metadata = json.loads(read_text(folder / METADATA))
        return float(metadata["samplerate"]) if "samplerate" in metadata else None


def file_names(channels: int) -> list[str]:
    """Return the names of the files that `write_meshrir` may write, with the responses first."""
    stems = [*(f"ir_{number}" for number in range(channels)), MICROPHONES, SOURCES]
    return [*(f"{stem}.npy" for stem in stems), METADATA]


def write_meshrir(
    folder: Path, samples: np.ndarray, positions: np.ndarray, original: StoredArray
) -> None:
    """Write (channel, time) `samples` at these `positions` in the NPY edition.

    The folder has one source, which is the one that was chosen from the `original`.
    """
    for name, channel in zip(file_names(len(samples)), samples, strict=False):
        write_npy(folder / name, channel[None])
    write_npy(folder / f"{MICROPHONES}.npy", positions)
    if sources := position_file(original.path, SOURCES):
        write_npy(folder / f"{SOURCES}.npy", _read_matrix(sources)[original.source :][:1])
    rate = int(original.rate) if float(original.rate).is_integer() else original.rate
    (folder / METADATA).write_text(json.dumps({"samplerate": rate}))

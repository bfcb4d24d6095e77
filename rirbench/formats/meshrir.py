"""Folders laid out as the MeshRIR data set's (Koyama et al., 2021).

`ir_<n>.npy` is (source, time) at row n of `pos_mic.npy`, and `data.json` holds `samplerate`.
"""

import json
import logging
import re
from pathlib import Path

import numpy as np

from ..errors import InputError, unknown
from .loaded import Loaded, check_size
from .matrices import full_scale
from .text import read_text
from .variables import reading, write_npy

MICROPHONES, SOURCES, FACTS = "pos_mic.npy", "pos_src.npy", "data.json"

log = logging.getLogger(__name__)


def response_files(folder: Path) -> list[tuple[int, Path]]:
    """Each with its number, in order. There are none in a folder of another kind."""
    matches = [(re.fullmatch(r"ir_(\d+)\.npy", file.name), file) for file in folder.iterdir()]
    return sorted((int(match[1]), file) for match, file in matches if match)


def members(folder: Path) -> list[Path]:
    files = [file for _, file in response_files(folder)]
    others = [folder / name for name in (MICROPHONES, SOURCES, FACTS)]
    return files and [*files, *filter(Path.exists, others)]


def read_microphones(folder: Path) -> np.ndarray:
    """(channel, 3), of those that have a file, so that some of the files are a part of a grid."""
    numbered = response_files(folder)
    if not numbered or not (folder / MICROPHONES).is_file():
        raise InputError(f"The folder '{folder}' needs both {MICROPHONES} and files ir_<n>.npy.")
    points = _mapped(folder / MICROPHONES)
    if points.shape[1:] != (3,):
        raise InputError(f"'{folder / MICROPHONES}' must be (microphone, 3), not {points.shape}.")
    numbers = [number for number, _ in numbered]
    if numbers[-1] >= len(points) or len(set(numbers)) < len(numbers):
        raise InputError(
            f"'{folder / MICROPHONES}' has {len(points)} rows, so the files must be among "
            f"ir_0.npy to ir_{len(points) - 1}.npy, each once. The last is {numbered[-1][1].name}."
        )
    if len(numbers) < len(points):
        log.info(
            f"'{folder}' has files for {len(numbers)} of its {len(points)} positions. "
            "Only those count as channels."
        )
    return points[numbers].astype(float)


def read_meshrir(folder: Path, variable: str | None) -> Loaded:
    """`variable` chooses the source, as in "source3"."""
    positions = read_microphones(folder)
    files = [file for _, file in response_files(folder)]
    shape = _mapped(files[0]).shape
    names = [f"source{number}" for number in range(1, shape[0] + 1)]
    if variable is None and len(names) != 1:
        raise InputError(
            f"'{folder}' holds {len(names)} sources. "
            f"Choose one with --variable, from source1 to source{len(names)}."
        )
    if variable is not None and variable not in names:
        raise unknown("variable", variable, names)
    check_size(folder, len(files) * shape[1], len(files))
    source = names.index(variable or names[0])
    samples = np.empty((len(files), shape[1]))
    for channel, file in zip(samples, files, strict=True):
        if (stored := _mapped(file)).shape != shape:
            raise InputError(
                f"'{file}' is {stored.shape}, but {files[0].name} is {shape}. They must match."
            )
        channel[:] = stored[source] / full_scale(stored)
    return Loaded(folder, samples, _rate(folder), positions=positions, variable=variable)


def _mapped(path: Path) -> np.ndarray:
    with reading(path):
        stored = np.atleast_2d(np.lib.format.open_memmap(path, "r"))
    if stored.ndim != 2 or stored.dtype.kind not in "fiu":
        raise InputError(f"'{path}' must be a real matrix, not {stored.dtype} {stored.shape}.")
    return stored


def _rate(folder: Path) -> float | None:
    if not (folder / FACTS).exists():
        return None
    with reading(folder / FACTS):
        facts = json.loads(read_text(folder / FACTS))
        return float(facts["samplerate"]) if "samplerate" in facts else None


def file_names(channels: int) -> list[str]:
    return [*(f"ir_{number}.npy" for number in range(channels)), MICROPHONES, SOURCES, FACTS]


def write_meshrir(
    folder: Path, samples: np.ndarray, positions: np.ndarray, original: Loaded
) -> None:
    """The original's one chosen source, at these microphones."""
    for name, channel in zip(file_names(len(samples)), samples, strict=False):
        write_npy(folder / name, channel[None])
    write_npy(folder / MICROPHONES, positions)
    if (original.path / SOURCES).exists():
        row = int((original.variable or "1").removeprefix("source")) - 1
        write_npy(folder / SOURCES, _mapped(original.path / SOURCES)[row : row + 1])
    rate = int(original.rate) if float(original.rate).is_integer() else original.rate
    (folder / FACTS).write_text(json.dumps({"samplerate": rate}))

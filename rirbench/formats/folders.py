"""Folders of audio: a mono file for each microphone, or a multichannel file for each source."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, abridged
from .audio import CONTAINERS, open_audio, read_audio, read_frames
from .choice import Choice
from .file_order import in_order
from .stored_array import StoredArray, check_size

log = logging.getLogger(__name__)


def audio_files(folder: Path) -> list[Path]:
    return [f for f in folder.iterdir() if f.suffix.lower() in CONTAINERS and f.name[0] != "."]


def read_folder(folder: Path, choice: Choice) -> StoredArray:
    widths = {}
    for path in sorted(audio_files(folder), key=_by_name):
        with open_audio(path) as file:
            widths[path] = file.channels
    if not widths:
        raise InputError(
            f"The folder '{folder}' holds no audio files, and no files ir_<n>.npy or ir_<n>.mat."
        )
    narrowest, widest = min(widths, key=widths.__getitem__), max(widths, key=widths.__getitem__)
    if widths[widest] == 1:
        return _read_microphones(folder, in_order(list(widths)), choice)
    if widths[narrowest] < widths[widest]:
        raise InputError(
            f"'{widest}' has {widths[widest]} channels, and {narrowest.name} has "
            f"{widths[narrowest]}. A folder's files must be mono, one for each microphone, or all "
            "have the same channels, one file for each source."
        )
    return _read_source(folder, list(widths), choice)


def _by_name(path: Path) -> list[str | int]:
    """As a file manager sorts: take2 comes before take10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts]


def _read_source(folder: Path, files: list[Path], choice: Choice) -> StoredArray:
    names = abridged([file.name for file in files], 3)
    index = choice.source_index(folder, len(files), f"sources, one in each file ({names})")
    log.info(f"Source {index + choice.first} of '{folder}' is {files[index].name}.")
    loaded = read_audio(files[index], replace(choice, source=None))
    return replace(loaded, path=folder, source=index, file_sources=len(files))


def _read_microphones(folder: Path, files: list[Path], choice: Choice) -> StoredArray:
    choice.source_index(folder, 1)
    numbers = choice.channel_indices(folder, len(files))
    chosen = [files[number] for number in numbers]
    with open_audio(chosen[0]) as file:
        fs, frames = file.samplerate, file.frames
    check_size(folder, frames * len(chosen))
    samples = np.empty((len(chosen), frames))
    for channel, path in zip(samples, chosen, strict=True):
        with open_audio(path) as file:
            if (file.samplerate, file.frames) != (fs, frames):
                raise InputError(
                    f"'{path.name}' has {file.samplerate} Hz and {file.frames} samples, but "
                    f"'{chosen[0].name}' has {fs} Hz and {frames}. They must match."
                )
            channel[:] = read_frames(file, frames)[0]
    names = [path.stem for path in chosen]
    return StoredArray(
        folder, samples, float(fs), chosen=numbers, file_channels=len(files), names=names
    )

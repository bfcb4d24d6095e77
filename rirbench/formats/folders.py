"""Folders of mono audio files, one for each microphone."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from .audio import CONTAINERS, open_audio, read_audio
from .file_order import in_order
from .loaded import Loaded, check_size


def audio_files(folder: Path) -> list[Path]:
    return [f for f in folder.iterdir() if f.suffix.lower() in CONTAINERS and f.name[0] != "."]


def channel_files(folder: Path) -> list[Path]:
    """The folder's audio files, in the order of the microphones."""
    files = audio_files(folder)
    if not files:
        raise InputError(f"The folder '{folder}' holds no audio files, and no files ir_<n>.npy.")
    check_size(folder, 0, len(files))
    return in_order(files)


def read_folder(folder: Path) -> Loaded:
    files = channel_files(folder)
    headers = []
    for path in files:
        with open_audio(path) as file:
            headers.append((file.samplerate, file.frames))
            if file.channels != 1:
                raise InputError(
                    f"'{path}' has {file.channels} channels, but a folder's files must be mono."
                )
        if headers[-1] != headers[0]:
            raise InputError(
                "'{}' has {} Hz and {} samples, but '{}' has {} Hz and {}. They must match.".format(
                    path.name, *headers[-1], files[0].name, *headers[0]
                )
            )
    fs, frames = headers[0]
    check_size(folder, frames * len(files), len(files))
    return Loaded(folder, np.concatenate([read_audio(path).samples for path in files]), float(fs))

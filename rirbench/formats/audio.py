"""Audio files, through libsndfile."""

import io
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from ..errors import InputError
from .choice import Choice
from .chunks import checked_end, is_wave64, plain_format_tag
from .stored_array import StoredArray, check_size

_WAVE = ("WAV", "WAVEX", "RF64", "W64")
CONTAINERS = {
    ".wav": _WAVE,
    ".bwf": _WAVE,
    ".rf64": ("RF64", *_WAVE),
    ".w64": ("W64", *_WAVE),
    ".flac": ("FLAC",),
    ".aiff": ("AIFF",),
    ".aif": ("AIFF",),
    ".aifc": ("AIFF",),
    ".caf": ("CAF",),
}
"""The formats that a file with each suffix may hold. The first is the one that is written."""

_MOST_CHANNELS = 1024
"""Of libsndfile."""

_BLOCK = 1 << 20
"""Samples of all channels that are read at once."""

_UNKNOWN_FRAMES = 2**62
"""libsndfile gives more than this as the length of a FLAC stream that states none."""


class _EditedFile(io.FileIO):
    """A file as libsndfile is to see it: it ends at byte `end`, and has `changes` to its bytes."""

    def __init__(self, path: Path, end: int, changes: dict[int, int] | None = None) -> None:
        super().__init__(path)
        self.end, self.changes = end, changes or {}

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            return super().seek(self.end + offset)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any, /) -> int:
        start = self.tell()
        count = super().readinto(buffer) or 0
        for place, value in self.changes.items():
            if start <= place < start + count:
                memoryview(buffer)[place - start] = value
        return count


class _Wave64File(soundfile.SoundFile):
    """libsndfile takes the metadata after its samples for sound, so it gets a view without any.

    It also takes any "extensible" format for integers, so the view states the true one.
    """

    def __init__(self, path: Path, end: int) -> None:
        self._view = _EditedFile(path, end, plain_format_tag(path))
        try:
            super().__init__(self._view)
        except soundfile.LibsndfileError:
            self._view.close()
            raise

    @property
    def name(self) -> str:
        return str(self._view.name)

    def close(self) -> None:
        super().close()
        self._view.close()


def open_audio(path: Path) -> soundfile.SoundFile:
    """The open file, once it has proved to be of its kind, and as long as its header says."""
    end = checked_end(path)
    with ExitStack() as on_failure:
        try:
            opened = _Wave64File(path, end) if is_wave64(path) else soundfile.SoundFile(path)
            file = on_failure.enter_context(opened)
        except soundfile.LibsndfileError as error:
            kind = path.suffix[1:].upper()
            raise InputError(
                f"'{path}' is not a {kind} file, or is damaged: {error.error_string}"
            ) from error
        if file.format not in CONTAINERS[path.suffix.lower()]:
            raise InputError(f"'{path}' holds {file.format} data, which is not what its name says.")
        if file.format == "FLAC":
            _check_flac_length(path, file)
        on_failure.pop_all()
    return file


def _check_flac_length(path: Path, file: soundfile.SoundFile) -> None:
    """Only a seek to its last sample, and one past it, show that a FLAC file's header is true."""
    if file.frames > _UNKNOWN_FRAMES:
        raise InputError(
            f"'{path}' does not state its length, as when it was written to a stream. "
            "Encode it again into a file, as with `sox IN.flac OUT.flac`."
        )
    if _has_more_samples(path, file.frames):
        raise InputError(f"'{path}' holds more samples than its header states. Encode it again.")
    read_frames(file, 1, start=file.frames - 1)
    read_frames(file, 0, start=0)


def _has_more_samples(path: Path, frames: int) -> bool:
    """libsndfile stops at the stated length, so it gets a private view that states one more."""
    with path.open("rb") as raw:
        head = raw.read(1 << 20)  # Tags may come first.
    start = head.find(b"fLaC") + 18  # Of the 64 bits whose last 36 are the length.
    longer = (int.from_bytes(head[start : start + 8]) + 1).to_bytes(9)[1:]
    try:
        with (
            _EditedFile(path, path.stat().st_size, dict(enumerate(longer, start))) as view,
            soundfile.SoundFile(view) as file,
        ):
            return file.seek(frames) == frames and file.frames > frames
    except soundfile.LibsndfileError:
        return False


def read_frames(file: soundfile.SoundFile, frames: int, start: int | None = None) -> np.ndarray:
    """(channel, time), from frame `start` or else from the current position."""
    try:
        if start is not None:
            file.seek(start)
        samples = file.read(frames, always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"'{file.name}' is truncated or damaged: {error.error_string}") from error
    if len(samples) < frames:
        raise InputError(f"'{file.name}' is truncated: it is shorter than its header says.")
    return samples.T


def read_audio(path: Path, choice: Choice) -> StoredArray:
    choice.source_index(path, 1)
    with open_audio(path) as file:
        numbers = choice.channel_indices(path, file.channels)
        check_size(path, file.frames * len(numbers))
        # Time × channel, as the file has them. In blocks, so that other channels take no memory.
        samples, size = np.empty((file.frames, len(numbers))), _BLOCK // file.channels
        for start in range(0, file.frames, size):
            block = samples[start : start + size]
            block[:] = read_frames(file, len(block))[numbers].T
        fs = float(file.samplerate)
        return StoredArray(path, samples.T, fs, chosen=numbers, file_channels=file.channels)


def lossless_subtype(suffix: str, channels: int, fs: float, exact: np.ndarray) -> str:
    """The sample format that holds `exact` unchanged. WAV gets floats, which cannot clip."""
    if fs != round(fs):
        raise InputError(f"An audio file cannot have a rate of {fs} Hz. Write MAT or NPZ instead.")
    if channels > _MOST_CHANNELS:
        raise InputError(
            f"An audio file holds at most {_MOST_CHANNELS:,} channels, not {channels:,}. "
            "Write SOFA, NPZ, MAT or NPY instead, or a folder."
        )
    if suffix != ".flac":
        return "FLOAT" if np.array_equal(exact.astype(np.float32), exact) else "DOUBLE"
    if channels > 8:
        raise InputError(f"FLAC holds at most 8 channels, not {channels}. Write WAV instead.")
    if (exact * 2**23 % 1).any() or np.abs(exact).max(initial=0) > 1:
        raise InputError(
            "FLAC's 24 bits would round or clip the measured channels. Write WAV instead."
        )
    return "PCM_24"


def write_audio(path: Path, samples: np.ndarray, fs: float, subtype: str) -> None:
    if subtype == "PCM_24":
        steps = np.round(samples * 2**23)
        if steps.max() >= 2**23 or steps.min() < -(2**23):
            raise InputError(
                "The result passes full scale, and FLAC would clip it. Write WAV instead."
            )
        samples = steps.astype(np.int32) << 8
    # Through memory: libsndfile does not name a full disk, nor notice one as it closes a file.
    content = io.BytesIO()
    try:
        container = CONTAINERS[path.suffix.lower()][0]
        soundfile.write(content, samples.T, round(fs), subtype, format=container)
    except soundfile.LibsndfileError as error:
        raise InputError(f"Could not write the audio: {error.error_string}") from error
    path.write_bytes(content.getbuffer())

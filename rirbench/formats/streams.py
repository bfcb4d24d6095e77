"""Sound that can be read only from start to end: compressed files, and WAV on standard input."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from threading import Thread

import numpy as np
import soundfile

from ..errors import InputError
from .audio import libsndfile_errors
from .stored_array import StoredArray, check_size

STDIN = Path("-")
COMPRESSED = (".mp3", ".ogg", ".oga", ".opus")

_LIVE_SECONDS = 0.02
"""The duration of each block that is read from standard input."""
_BACKLOG_SECONDS = 60
"""The most sound from standard input that is held for a busy reader."""
_BLOCK_FRAMES = 1 << 16
"""The number of frames in each block that is read from a compressed file."""
_UNKNOWN_SAMPLES = 2**27
"""A recorder that streams states either no samples in its header, or at least this many."""


@dataclass(frozen=True)
class Stream:
    """Sound that arrives in `blocks` of (channel, time), at the sampling rate `fs` in Hz."""

    blocks: Iterator[np.ndarray]
    fs: float
    channels: int


class _ForwardOnlyFile(soundfile.SoundFile):
    """A sound file that never seeks.

    soundfile otherwise seeks after each read, which restarts a decoder and leaves a click.
    """

    def seekable(self) -> bool:
        return False


def how_to_convert(path: Path) -> str:
    """Return advice with the ffmpeg command that converts a file to WAV."""
    # The paths are absolute because ffmpeg would take a bare name with a colon for a protocol.
    source, target = (shlex.quote(str(x.absolute())) for x in (path, path.with_suffix(".wav")))
    return f"If it holds sound, convert it: ffmpeg -i {source} -c:a pcm_f32le {target}"


def _blocks(file: soundfile.SoundFile, size: int, name: str) -> Iterator[np.ndarray]:
    """Yield (channel, time) blocks of `size` frames, and close the file at its end."""
    with file, libsndfile_errors(f"{name} is damaged"):
        while len(block := file.read(size, "float32", always_2d=True)):
            yield block.T


def open_compressed(path: Path) -> Stream:
    try:
        file = _ForwardOnlyFile(path)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"'{path}' cannot be read as {path.suffix[1:].upper()}. {how_to_convert(path)}"
        ) from error
    return Stream(_blocks(file, _BLOCK_FRAMES, f"'{path}'"), file.samplerate, file.channels)


def read_compressed(path: Path) -> StoredArray:
    """Decode a whole compressed file into memory."""
    stream, blocks, values = open_compressed(path), [], 0
    for block in stream.blocks:
        check_size(path, values := values + block.size)
        blocks.append(block)
    if not blocks:
        raise InputError(f"'{path}' holds no samples.")
    return StoredArray(path, np.hstack(blocks, dtype=float), stream.fs)


def open_stdin() -> Stream:
    """Open the WAV stream on standard input.

    A thread drains the pipe, since a recorder drops samples while its reader is busy.
    """
    if sys.stdin.isatty():
        raise InputError("'-' stands for a WAV stream on standard input, but nothing is piped in.")
    try:
        file = _ForwardOnlyFile(sys.stdin.fileno(), closefd=False)
    except soundfile.LibsndfileError as error:
        raise InputError(
            "Standard input holds no WAV stream. `arecord -t wav` and `ffmpeg ... -f wav -` "
            "write one."
        ) from error
    is_piped_wave = not sys.stdin.seekable() and file.format in ("WAV", "WAVEX", "RF64")
    if is_piped_wave and not 0 < file.frames * file.channels < _UNKNOWN_SAMPLES:
        # libsndfile would stop at the stated length, so the rest is read as bare samples.
        with file as header:
            form = (header.samplerate, header.channels, header.subtype, "LITTLE", "RAW", False)
        file = _ForwardOnlyFile(sys.stdin.fileno(), "r", *form)
    backlog = Queue[np.ndarray | Exception | None](round(_BACKLOG_SECONDS / _LIVE_SECONDS))

    def drain() -> None:
        try:
            for block in _blocks(file, max(round(_LIVE_SECONDS * fs), 1), "The stream"):
                backlog.put(block)
            backlog.put(None)
        except Exception as error:
            backlog.put(error)

    def blocks() -> Iterator[np.ndarray]:
        while (block := backlog.get()) is not None:
            if isinstance(block, Exception):
                raise block
            yield block

    fs, channels = file.samplerate, file.channels
    Thread(target=drain, daemon=True).start()
    return Stream(blocks(), fs, channels)

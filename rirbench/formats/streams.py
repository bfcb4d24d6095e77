"""Sound that can be read only from start to end: compressed files, and WAV on standard input.

libsndfile never gets the pipe itself, since it then misreads some formats and hangs on others. It
gets the header, as it would from a file, and then the bare samples as they come.
"""

import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Any, BinaryIO

import numpy as np
import soundfile

from ..errors import InputError
from . import audio
from .stored_array import StoredArray, check_size

STDIN = Path("-")
COMPRESSED = (".mp3", ".ogg", ".oga", ".opus")

_BLOCK_FRAMES = 1 << 16
"""The number of frames in each block that is read from a compressed file."""
_MOST_UNDECODED_BYTES = 4096
"""A decoder may leave this much of a file unread, which allows for tags and a last frame."""
_REORDERED_CHANNELS = (3, 5, 6, 7, 8)
"""For these numbers of channels, the order of Vorbis and Opus is not that of WAV."""

_PIECE_BYTES, _BACKLOG_PIECES = 1 << 15, 3000
"""Standard input is read in pieces of up to this size, and this many are held for a busy reader."""
_MOST_METADATA_BYTES = 1 << 22
"""The most that is read before the samples of a stream, or after them."""
_NAME = "The stream"
_NOT_PLAIN = (
    "Standard input holds no WAV stream of plain integers or floats. Give the name of the file "
    "instead, or convert the stream: ... | ffmpeg -i - -c:a pcm_f32le -f wav - | rirbench ..."
)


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


def open_compressed(path: Path) -> Stream:
    """Open an MP3, Ogg or Opus file. Its blocks raise `InputError` unless all of it is decoded."""
    try:
        with soundfile.SoundFile(path) as file:
            return Stream(_decoded(path), file.samplerate, file.channels)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"'{path}' cannot be read as {path.suffix[1:].upper()}. If it holds sound, convert it: "
            + audio.how_to_convert(path)
        ) from error


def _decoded(path: Path) -> Iterator[np.ndarray]:
    """Yield the (channel, time) blocks of a compressed file, and check that none is left.

    libsndfile ends with no error after the first of two joined files, and at its own estimate of
    the length of an MP3 that states none. So this looks at how far it has read the file.
    """
    with path.open("rb", buffering=0) as raw, audio.libsndfile_errors(f"'{path}' is damaged"):
        try:  # libsndfile closes the descriptor if it fails, so it gets its own.
            file = _ForwardOnlyFile(os.dup(raw.fileno()))
        except soundfile.LibsndfileError:
            # It knows an MP3 with padding before the sound only by its name.
            file = _ForwardOnlyFile(path)
            raw.seek(0, io.SEEK_END)
        with file:
            while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                yield block.T
        share, rest = 100 * raw.tell() // path.stat().st_size, raw.read(_MOST_UNDECODED_BYTES + 1)
    if len(rest) > _MOST_UNDECODED_BYTES and any(rest) and b"APETAGEX" not in rest:
        raise InputError(
            f"The decoder reads only {share}% of '{path}', as when files were joined or no length "
            f"is stated. Convert it: {audio.how_to_convert(path)}"
        )


def check_channel_order(path: Path, channels: int) -> None:
    """Refuse a compressed file whose encoder may have reordered the channels."""
    if channels in _REORDERED_CHANNELS:
        raise InputError(
            f"'{path}' does not show the order of its channels, since only some encoders put "
            f"{channels} in a cinema's order. Use the original. Or, if sox or libsndfile wrote it, "
            "convert it with that, as in `sox IN.ogg OUT.wav`. For any other encoder: "
            + audio.how_to_convert(path)
        )


def read_compressed(path: Path) -> StoredArray:
    """Decode a whole compressed file into memory, with its channels in the stored order."""
    stream, blocks, values = open_compressed(path), [], 0
    for block in stream.blocks:
        check_size(path, values := values + block.size)
        blocks.append(block)
    if not blocks:
        raise InputError(f"'{path}' holds no samples.")
    return StoredArray(path, np.hstack(blocks, dtype=float), stream.fs)


class _Drained(io.RawIOBase):
    """A pipe that a thread drains, since a recorder drops samples while its reader is busy."""

    def __init__(self, descriptor: int) -> None:
        self._backlog = Queue[bytes | OSError](_BACKLOG_PIECES)
        self._piece, self._has_ended = b"", False
        Thread(target=self._drain, args=[os.dup(descriptor)], daemon=True).start()

    def _drain(self, descriptor: int) -> None:
        try:
            with io.FileIO(descriptor) as pipe:
                while piece := pipe.read(_PIECE_BYTES):
                    self._backlog.put(piece)
            self._backlog.put(b"")
        except OSError as error:
            self._backlog.put(error)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        if not self._piece and not self._has_ended:
            if isinstance(piece := self._backlog.get(), OSError):
                raise piece
            self._piece, self._has_ended = piece, not piece
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count


class _Header(io.BytesIO):
    """The start of a `pipe` as a file, which takes from the pipe only as far as it is read."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe

    def read(self, size: int | None = -1, /) -> bytes:
        start = self.tell()
        missing = start + (size or 0) - self.seek(0, io.SEEK_END)
        if missing > 0 and self.write(self._pipe.read(missing)) < missing:
            raise InputError(_NOT_PLAIN)
        self.seek(start)
        return super().read(size)


def open_stdin() -> Stream:
    """Open the WAV stream on standard input, which must hold plain integers or floats."""
    if sys.stdin.isatty():
        raise InputError("'-' stands for a WAV stream on standard input, but nothing is piped in.")
    pipe = io.BufferedReader(_Drained(sys.stdin.fileno()))
    header = _Header(pipe)
    if header.read(4) not in (b"RIFF", b"RF64") or not (
        found := audio.find_chunk(header, audio.RIFF, audio.RIFF.samples, _MOST_METADATA_BYTES)
    ):
        raise InputError(_NOT_PLAIN)
    try:
        with soundfile.SoundFile(io.BytesIO(header.getvalue())) as file:
            audio.check_sample_width(_NAME, file)
            fs, channels, subtype = file.samplerate, file.channels, file.subtype
    except soundfile.LibsndfileError as error:
        raise InputError(_NOT_PLAIN) from error
    if subtype not in audio.SAMPLE_BYTES:
        raise InputError(_NOT_PLAIN)

    def blocks() -> Iterator[np.ndarray]:
        held, frame = b"", channels * audio.SAMPLE_BYTES[subtype]
        form = {"samplerate": fs, "channels": channels, "subtype": subtype, "endian": "LITTLE"}
        for piece in _stated_bytes(pipe, found[1]):
            held += piece
            if whole := len(held) // frame * frame:
                bare, held = io.BytesIO(held[:whole]), held[whole:]
                samples = soundfile.read(bare, always_2d=True, format="RAW", **form)[0].T
                audio.check_signs(_NAME, samples, subtype)
                yield samples.astype(np.float32)

    return Stream(blocks(), fs, channels)


def _stated_bytes(pipe: io.BufferedIOBase, size: int) -> Iterator[bytes]:
    """Yield the `size` bytes of samples as they come, and refuse a stream with fewer or more.

    A recorder that does not know the length states 0, or a mark. Its stream is read to the end.
    """
    if not size or audio.is_unknown_size(size):
        yield from iter(lambda: pipe.read1(_PIECE_BYTES), b"")
        return
    left = size
    while left and (piece := pipe.read1(min(left, _PIECE_BYTES))):
        left -= len(piece)
        yield piece
    mend = "To take all that comes: ... | ffmpeg -ignore_length 1 -i - -c:a copy -f wav - | ..."
    if left:
        raise InputError(
            f"{_NAME} is truncated: it held {(size - left) * 100 // size}% of the samples that "
            f"its header states. {mend}"
        )
    if not audio.ends_in_metadata(io.BytesIO(pipe.read(_MOST_METADATA_BYTES)), audio.RIFF, 0, size):
        raise InputError(f"{_NAME}'s header states the length of only a part of it. {mend}")

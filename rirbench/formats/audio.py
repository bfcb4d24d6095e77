"""Reading and writing audio files through libsndfile.

libsndfile reads the shorter of a file's stated and true length without an error, and its log of the
header is too short to show the difference once there are many channels. So this module checks the
length itself, by walking the file's chunks.
"""

import io
import re
import shlex
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from ..errors import InputError
from .choice import Choice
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
"""The most channels that libsndfile writes into one file."""

_BLOCK_SAMPLES = 1 << 20
"""The number of samples that are read at once, counted over all channels."""

_UNKNOWN_FRAMES = 2**62
"""libsndfile reports more frames than this for a FLAC stream that states no length."""


@dataclass(frozen=True)
class _ChunkFormat:
    """The layout of the chunks in one kind of container.

    Attributes:
        first_chunk: The byte at which the first chunk begins.
        header: The layout of a chunk's name and size.
        alignment: The number of bytes to a multiple of which each chunk is padded.
        samples: The name of the chunk that holds the samples.
        counts_header: Whether a chunk's stated size includes its header.
    """

    first_chunk: int
    header: struct.Struct
    alignment: int = 2
    samples: bytes = b"data"
    counts_header: bool = False


RIFF = _ChunkFormat(12, struct.Struct("<4sI"))
_LAYOUTS = {
    b"RIFF": RIFF,
    b"RF64": RIFF,
    b"RIFX": _ChunkFormat(12, struct.Struct(">4sI")),
    b"FORM": _ChunkFormat(12, struct.Struct(">4sI"), samples=b"SSND"),
    b"riff": _ChunkFormat(40, struct.Struct("<4s12xQ"), alignment=8, counts_header=True),
    b"caff": _ChunkFormat(8, struct.Struct(">4sQ"), alignment=1),
}
"""The layout for the first four bytes of each container. "riff" in lower case is Wave64."""
_UNKNOWN_SIZES = (0x7F000000, 2**31, 2**32, 2**63, 2**64)
"""The sizes, in bytes, that mark a length as unknown. A recorder that streams cannot go back to its
header, so it writes a size within `_UNKNOWN_SIZE_MARGIN` bytes of one of these.
"""
_UNKNOWN_SIZE_MARGIN = 1 << 17
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
"""The first bytes of the tags that players append to a file."""
_MOST_CHUNKS = 10_000
_MOST_PADDING_BYTES = 1 << 20
_EXTENSIBLE_BYTES = 40
"""The size of the "fmt " chunk in the "extensible" format."""

SAMPLE_BYTES = {
    "PCM_U8": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
    "ULAW": 1,
    "ALAW": 1,
}
"""The size of a sample in each of WAV's formats that store every sample by itself."""
_TOP_OF_24_BITS = 2.0**-7
"""The value that the lower 24 of 32 bits stay under, where full scale is 1."""
_WRAP_SHARE, _MOST_WRAPS = 0.9, 8
"""A step between samples of over this share of that value is a wrap from one end to the other. A
few may be the edges of impulses.
"""
_PADDED = (
    "pads its samples with a spare byte, and would be misread. Record with S32_LE or S24_3LE. "
    "If it is from `arecord -f S24_LE`, convert it: ffmpeg -c:a pcm_s32le -i IN.wav "
    '-af "aeval=mod(256*val(ch)+1\\,2)-1:c=same" -c:a pcm_f32le OUT.wav'
)


def how_to_convert(path: Path) -> str:
    """Return the ffmpeg command that converts a file to WAV."""
    # The paths are absolute because ffmpeg would take a bare name with a colon for a protocol.
    source, target = (shlex.quote(str(x.absolute())) for x in (path, path.with_suffix(".wav")))
    return f"ffmpeg -i {source} -c:a pcm_f32le {target}"


@contextmanager
def libsndfile_errors(message: str) -> Iterator[None]:
    """Turn an error of libsndfile into an `InputError` that gives `message` and then the cause."""
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InputError(f"{message}: {error.error_string}") from error


@contextmanager
def open_audio(path: Path) -> Iterator[soundfile.SoundFile]:
    """Yield the open file, after checking its format against its suffix, and its stated length."""
    with ExitStack() as stack:
        source: Path | _EditedFile = path
        with path.open("rb") as raw:
            magic = raw.read(4)
            end = _checked_end(path, raw, _LAYOUTS.get(magic))
            if magic == b"riff":
                # In Wave64, libsndfile takes metadata after the samples for sound, and any
                # "extensible" format for integers. So it gets a view that has neither.
                source = stack.enter_context(_EditedFile(path, end, _plain_format_tag(path, raw)))
        with libsndfile_errors(f"'{path}' is not a {path.suffix[1:].upper()} file, or is damaged"):
            file = stack.enter_context(soundfile.SoundFile(source))
        if file.format not in CONTAINERS[path.suffix.lower()]:
            raise InputError(f"'{path}' holds {file.format} data, which is not what its name says.")
        if file.format == "FLAC":
            _check_flac_length(path, file)
        if file.subtype.startswith("MPEG"):
            raise InputError(
                f"'{path}' holds MP3 data, which is not what its name says. "
                "Unpack it: ffmpeg -i IN.wav -c:a copy OUT.mp3"
            )
        check_sample_width(f"'{path}'", file)
        yield file


def check_sample_width(name: str, file: soundfile.SoundFile) -> None:
    """Refuse a WAV file whose samples lie further apart than libsndfile takes them to.

    libsndfile goes by the stated bits or by a guess, and only logs the stated size of a frame.
    """
    stated = re.search(r"Block Align +: (\d+)", file.extra_info)
    width = SAMPLE_BYTES.get(file.subtype)
    if stated and width and int(stated[1]) > width * file.channels:
        raise InputError(f"{name} {_PADDED}")


def check_signs(name: str, samples: np.ndarray, subtype: str) -> None:
    """Refuse (channel, time) `samples` of 24 bits that were padded to 32 with zeros.

    No header shows that. Negative samples then come out as the largest positive ones, so the
    sound wraps round wherever it crosses zero.
    """
    if subtype == "PCM_32" and ((samples >= 0) & (samples < _TOP_OF_24_BITS)).all():
        wraps = np.abs(np.diff(samples)) > _WRAP_SHARE * _TOP_OF_24_BITS
        if wraps.sum(axis=1).max() > _MOST_WRAPS:
            raise InputError(f"{name} {_PADDED}")


def read_frames(file: soundfile.SoundFile, frames: int, start: int | None = None) -> np.ndarray:
    """Read (channel, time) samples from frame `start`, or else from the current position."""
    with libsndfile_errors(f"'{file.name}' is truncated or damaged"):
        if start is not None:
            file.seek(start)
        samples = file.read(frames, always_2d=True)
    if len(samples) < frames:
        raise InputError(f"'{file.name}' is truncated: it is shorter than its header says.")
    check_signs(f"'{file.name}'", samples.T, file.subtype)
    return samples.T


def read_audio(path: Path, choice: Choice) -> StoredArray:
    """Read the chosen channels of an audio file."""
    choice.source_index(path, 1)
    with open_audio(path) as file:
        numbers = choice.channel_indices(path, file.channels)
        check_size(path, file.frames * len(numbers))
        # The file is time × channel. Reading it in blocks keeps other channels out of memory.
        samples, size = np.empty((file.frames, len(numbers))), _BLOCK_SAMPLES // file.channels
        for start in range(0, file.frames, size):
            block = samples[start : start + size]
            block[:] = read_frames(file, len(block))[numbers].T
        fs = float(file.samplerate)
        return StoredArray(path, samples.T, fs, chosen=numbers, file_channels=file.channels)


def lossless_subtype(suffix: str, channels: int, fs: float, exact: np.ndarray) -> str:
    """Return libsndfile's name for a sample format that holds the samples `exact` unchanged.

    Every format but FLAC gets floats, which cannot clip. A rate, a number of channels or samples
    that the format cannot hold are refused.
    """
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
    """Write (channel, time) `samples` in the container that the suffix names."""
    if subtype == "PCM_24":
        steps = np.round(samples * 2**23)
        if steps.max() >= 2**23 or steps.min() < -(2**23):
            raise InputError(
                "The result passes full scale, and FLAC would clip it. Write WAV instead."
            )
        samples = steps.astype(np.int32) << 8
    # The file is built in memory, because libsndfile does not name a full disk as the cause of an
    # error, and does not notice one as it closes a file.
    content = io.BytesIO()
    with libsndfile_errors("Could not write the audio"):
        container = CONTAINERS[path.suffix.lower()][0]
        soundfile.write(content, samples.T, round(fs), subtype, format=container)
    path.write_bytes(content.getbuffer())


class _EditedFile(io.FileIO):
    """A view of a file for libsndfile, which ends at byte `end` and has some bytes replaced.

    `changes` maps the offset of each such byte to its new value. The file itself is not changed.
    """

    def __init__(self, path: Path, end: int, changes: dict[int, int]) -> None:
        super().__init__(path)
        self.end, self.changes = end, changes

    def __str__(self) -> str:
        return str(self.name)  # Messages name a SoundFile by the object that it was opened on.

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


def _check_flac_length(path: Path, file: soundfile.SoundFile) -> None:
    """Refuse a FLAC file whose header states no length, or a wrong one.

    The header proves true only if the last sample can be read, and none follows it.
    """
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
    """Tell whether a FLAC file holds more than its stated `frames`.

    libsndfile stops at the stated length, so it is given a view that states one frame more.
    """
    with path.open("rb") as raw:
        head = raw.read(1 << 20)  # Tags may come first.
    start = head.find(b"fLaC") + 18  # The length is the last 36 of the 64 bits that start here.
    longer = (int.from_bytes(head[start : start + 8]) + 1).to_bytes(9)[1:]
    try:
        with (
            _EditedFile(path, path.stat().st_size, dict(enumerate(longer, start))) as view,
            soundfile.SoundFile(view) as file,
        ):
            return file.seek(frames) == frames and file.frames > frames
    except soundfile.LibsndfileError:
        return False


def _checked_end(path: Path, file: BinaryIO, layout: _ChunkFormat | None) -> int:
    """Return the byte at which the samples end, and refuse a file that holds fewer or more."""
    total = path.stat().st_size
    if layout is None or not (found := find_chunk(file, layout, layout.samples, total)):
        return total  # FLAC has no chunks, and otherwise libsndfile names the fault.
    start, size = found
    if start + size > total:
        if not is_unknown_size(size):
            raise InputError(
                f"'{path}' is truncated: it holds {(total - start) * 100 // size}% "
                "of the samples that its header states."
            )
    elif (not size and start < total) or not ends_in_metadata(file, layout, start + size, size):
        share = size * 100 // (total - start)
        raise InputError(
            f"The header of '{path}' states the length of only {share}% of its samples, "
            "as when a recorder streams or is cut off. Mend the header first: "
            "for WAV, `sox --ignore-length IN.wav OUT.wav` does it."
        )
    return min(start + size, total)


def is_unknown_size(size: int) -> bool:
    """Tell whether a stated size in bytes is a recorder's mark for an unknown length."""
    return any(abs(size - mark) < _UNKNOWN_SIZE_MARGIN for mark in _UNKNOWN_SIZES)


def ends_in_metadata(file: BinaryIO, layout: _ChunkFormat, end: int, size: int) -> bool:
    """Tell whether no more sound follows the `size` bytes of samples that end at byte `end`."""
    total = file.seek(0, io.SEEK_END)
    paddings = (-size % layout.alignment, 0, size % 2)
    return any(_is_metadata(file, layout, end + padding, total) for padding in paddings)


def _plain_format_tag(path: Path, file: BinaryIO) -> dict[int, int]:
    """Return the changes of bytes that turn Wave64's "extensible" format into its subformat."""
    found = find_chunk(file, _LAYOUTS[b"riff"], b"fmt ", path.stat().st_size)
    if found is None or found[1] < _EXTENSIBLE_BYTES:
        return {}
    file.seek(found[0])
    content = file.read(_EXTENSIBLE_BYTES)
    # The subformat is a GUID at byte 24, which begins with the tag of the plain format.
    return dict(enumerate(content[24:26], found[0])) if content[:2] == b"\xfe\xff" else {}


def find_chunk(
    file: BinaryIO, layout: _ChunkFormat, wanted: bytes, total: int
) -> tuple[int, int] | None:
    """Return the offset of the content of the chunk `wanted` and its stated size, or None."""
    position, long_size = layout.first_chunk, None
    for _ in range(_MOST_CHUNKS):
        if position + layout.header.size > total:
            break
        name, size = _chunk_at(file, layout, position)
        position += layout.header.size
        if name == wanted:
            return position, size if long_size is None else long_size
        if name == b"ds64":  # RF64 keeps the size of its samples here, after that of the file.
            long_size = int.from_bytes(file.read(16)[8:], "little")
        position += size + -size % layout.alignment
    return None


def _chunk_at(file: BinaryIO, layout: _ChunkFormat, position: int) -> tuple[bytes, int]:
    """Return the name of the chunk at `position`, and the size of its content in bytes."""
    file.seek(position)
    name, size = layout.header.unpack(file.read(layout.header.size))
    return name, max(size - layout.header.size, 0) if layout.counts_header else size


def _is_metadata(file: BinaryIO, layout: _ChunkFormat, position: int, total: int) -> bool:
    """Tell whether the file holds only metadata or padding from `position` on."""
    left = total - position - layout.header.size
    if left < 0:
        return True
    name, size = _chunk_at(file, layout, position)
    # Wave64 names its chunks by GUIDs, not all of which begin with letters.
    is_name = layout.counts_header or all(32 <= letter < 127 for letter in name)
    if is_name and any(name) and size <= left + 1:
        return True
    file.seek(position)
    rest = file.read(_MOST_PADDING_BYTES + 1)
    return rest.startswith(_TAGS) or (len(rest) <= _MOST_PADDING_BYTES and not any(rest))

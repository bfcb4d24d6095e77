"""What libsndfile overlooks in an audio file's header: a wrong length, and Wave64's subformat.

It reads the shorter of the stated and the true length without an error, and its log of the header
is too short to show the difference once there are many channels. So the chunks are walked here.
"""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError


@dataclass(frozen=True)
class _ChunkFormat:
    first_chunk: int
    header: struct.Struct
    """A chunk's name and size."""
    alignment: int = 2
    samples: bytes = b"data"
    counts_header: bool = False


_RIFF = _ChunkFormat(12, struct.Struct("<4sI"))
_LAYOUTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"RIFX": _ChunkFormat(12, struct.Struct(">4sI")),
    b"FORM": _ChunkFormat(12, struct.Struct(">4sI"), samples=b"SSND"),
    b"riff": _ChunkFormat(40, struct.Struct("<4s12xQ"), alignment=8, counts_header=True),
    b"caff": _ChunkFormat(8, struct.Struct(">4sQ"), alignment=1),
}
_UNKNOWN_SIZES = (0x7F000000, 2**31, 2**32, 2**63, 2**64)
"""A recorder that streams cannot go back to its header, and writes about one of these there."""
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_MOST_CHUNKS = 10_000
_MOST_PADDING = 1 << 20


def checked_end(path: Path) -> int:
    """The byte at which the samples end. A file that ends sooner, or has more, is refused."""
    total = path.stat().st_size
    with path.open("rb") as file:
        layout = _LAYOUTS.get(file.read(4))
        if layout is None or not (found := _find_chunk(file, layout, layout.samples, total)):
            return total  # FLAC has no chunks, and otherwise libsndfile names the fault.
        start, size = found
        if start + size > total:
            if not any(abs(size - mark) < 1 << 16 for mark in _UNKNOWN_SIZES):
                raise InputError(
                    f"'{path}' is truncated: it holds {(total - start) * 100 // size}% "
                    "of the samples that its header states."
                )
        elif (not size and start < total) or not any(
            _is_no_sound(file, layout, start + size + padding, total)
            for padding in (-size % layout.alignment, 0, size % 2)
        ):
            share = size * 100 // (total - start)
            raise InputError(
                f"The header of '{path}' states the length of only {share}% of its samples, "
                "as when a recorder streams or is cut off. Mend the header first: "
                "for WAV, `sox --ignore-length IN.wav OUT.wav` does it."
            )
    return min(start + size, total)


def is_wave64(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"riff"


def plain_format_tag(path: Path) -> dict[int, int]:
    """The bytes, by their place, that turn Wave64's "extensible" format into its subformat."""
    with path.open("rb") as file:
        found = _find_chunk(file, _LAYOUTS[b"riff"], b"fmt ", path.stat().st_size)
        if found is None or found[1] < 40:
            return {}
        file.seek(found[0])
        content = file.read(40)
    # The subformat is a GUID at byte 24, which begins with the tag of the plain format.
    return dict(enumerate(content[24:26], found[0])) if content[:2] == b"\xfe\xff" else {}


def _find_chunk(
    file: BinaryIO, layout: _ChunkFormat, wanted: bytes, total: int
) -> tuple[int, int] | None:
    """The first byte of a chunk's content, and its stated size."""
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
    file.seek(position)
    name, size = layout.header.unpack(file.read(layout.header.size))
    return name, max(size - layout.header.size, 0) if layout.counts_header else size


def _is_no_sound(file: BinaryIO, layout: _ChunkFormat, position: int, total: int) -> bool:
    """Whether the rest of the file is metadata or padding."""
    left = total - position - layout.header.size
    if left < 0:
        return True
    name, size = _chunk_at(file, layout, position)
    # Wave64 names its chunks by GUIDs, not all of which begin with letters.
    is_name = layout.counts_header or all(32 <= letter < 127 for letter in name)
    if is_name and any(name) and size <= left + 1:
        return True
    file.seek(position)
    rest = file.read(_MOST_PADDING + 1)
    return rest.startswith(_TAGS) or (len(rest) <= _MOST_PADDING and not any(rest))

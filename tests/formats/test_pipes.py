"""Sound on standard input gives what the same bytes give as a file, or is refused."""

import io
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
import soundfile

from rirbench import InputError
from rirbench.formats.arrays import read_array
from rirbench.formats.streams import STDIN, read_compressed
from rirbench.tasks.ssl.recordings import open_recording

FS = 8000
PLAIN = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]


def noise(channels, frames=1001):
    """Return (time, channel) samples that 16 bits hold exactly."""
    return np.random.default_rng(0).integers(-9999, 9999, (frames, channels)) / 32768


def encoded(samples, container="WAV", subtype="PCM_16", endian="FILE"):
    soundfile.write(content := io.BytesIO(), samples, FS, subtype, endian, container)
    return content.getvalue()


def header(size, channels=2, bits=16, width=2, before=b""):
    """Return the header of integers of `width` bytes, with the chunks `before` the samples."""
    frame = channels * width
    form = struct.pack("<8sIHHIIHH", b"WAVEfmt ", 16, 1, channels, FS, FS * frame, frame, bits)
    whole = struct.pack("<4sI", b"RIFF", min(size + 36 + len(before), 2**32 - 1))
    return whole + form + before + struct.pack("<4sI", b"data", size)


def read(path):
    with open_recording(path) as recording:
        assert recording.fs == FS
        return recording.read(0, recording.length).T


def from_file(content, name="a.wav"):
    Path(name).write_bytes(content)
    return read(Path(name))


def from_pipe(content, piece=997):
    """Read `content` from a real pipe, into which it is written in pieces that split frames."""
    source, sink = os.pipe()

    def feed():
        with suppress(OSError), os.fdopen(sink, "wb", buffering=0) as file:
            for start in range(0, len(content), piece):
                file.write(content[start : start + piece])

    Thread(target=feed, daemon=True).start()
    with os.fdopen(source) as stdin, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        return read(STDIN)


def from_redirection(content):
    Path("a.bin").write_bytes(content)
    with Path("a.bin").open() as stdin, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        return read(STDIN)


EVERY_WAY = pytest.mark.parametrize("way", [from_file, from_pipe, from_redirection])


# SD2 keeps its header in a second file, so it cannot be piped at all.
@pytest.mark.parametrize("container", sorted(set(soundfile.available_formats()) - {"SD2"}))
def test_every_format_is_piped_as_its_file_is_read_or_is_refused(container):
    for subtype in soundfile.available_subtypes(container):
        for endian in ("FILE", "BIG"):
            for channels in [*range(1, 10), 64]:
                is_plain = container in ("WAV", "WAVEX", "RF64") and subtype in PLAIN
                if subtype.startswith("ALAC") and channels > 8:
                    continue  # libsndfile does not check that limit as it writes.
                try:
                    content = encoded(noise(channels, 321), container, subtype, endian)
                except (ValueError, AssertionError, soundfile.LibsndfileError):
                    assert not is_plain or endian == "BIG"
                    continue
                if is_plain and endian == "FILE":
                    assert np.array_equal(piped := from_pipe(content), from_file(content))
                    assert np.abs(piped - noise(channels, 321)).max() < 0.02
                else:
                    with pytest.raises(InputError, match="ffmpeg -i - "):
                        from_pipe(content)


@EVERY_WAY
@pytest.mark.parametrize(
    "size",
    [0x80000000, 0x7FFFEFFF, 0xFFFFFFFF, 0x7FFF0000],
    ids=["arecord", "sox", "ffmpeg", "further from a power of two"],
)
def test_a_stream_of_unknown_length_is_read_to_its_end(way, size):
    samples = encoded(noise(3), "RAW", "PCM_24")
    assert np.array_equal(way(header(size, 3, 24, 3) + samples + b"\0"), noise(3))


@EVERY_WAY
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"LIST\x10\0\0\0INFOISFT\4\0\0\0abc\0", b"TAG" + b"x" * 125),
        (b"JUNK" + struct.pack("<I", 200_001) + bytes(200_002), b"iXML\x0a\0\0\0<BWFXML/>\n"),
        (b"", bytes(500)),
    ],
    ids=["tags", "chunks", "padding"],
)
def test_metadata_is_not_read_as_sound(way, before, after):
    samples = encoded(noise(2), "RAW")
    assert np.array_equal(way(header(len(samples), before=before) + samples + after), noise(2))


@EVERY_WAY
@pytest.mark.parametrize(
    ("size", "cause"), [(400, "states the length of only"), (8000, "truncated"), (10**9, "trunc")]
)
def test_a_false_length_is_refused(way, size, cause):
    with pytest.raises(InputError, match=cause):
        way(header(size) + encoded(noise(2), "RAW"))


def test_a_stream_that_ends_within_its_header_is_refused():
    """On a pipe, libsndfile never returns from some of these."""
    whole = header(2**31, before=b"LIST\x10\0\0\0INFOISFT\4\0\0\0abc\0")
    for length in range(len(whole)):
        with pytest.raises(InputError, match="no WAV stream"):
            from_pipe(whole[:length])


@EVERY_WAY
@pytest.mark.parametrize("bits", [24, 32], ids=["older arecord", "stated as 32 bits"])
@pytest.mark.parametrize("padding", [0xFFFFFF, -1], ids=["zeros", "sign"])
@pytest.mark.parametrize("level", [2**23, 2**9, 0], ids=["loud", "quiet", "late"])
def test_24_bits_in_four_bytes_are_read_rightly_or_refused(way, bits, padding, level):
    true = np.int32(noise(2, 4000) * (level or 2**23 * (np.arange(4000)[:, None] > 3000)))
    try:
        samples = way(header(2**31, 2, bits, 4) + (true & padding).astype("<i4").tobytes())
    except InputError as error:
        assert "S24_LE" in str(error) and "ffmpeg" in str(error)
        assert (bits, padding) != (32, -1)
    else:
        assert np.array_equal(samples * 2**31, true)


def test_a_faint_response_with_no_negative_sample_is_not_taken_for_padded():
    taps = np.zeros((1000, 2))
    taps[100::70] = 2.0**-7 / np.arange(1, 14)[:, None] - 2.0**-20
    assert from_file(encoded(taps, subtype="PCM_32")) == pytest.approx(taps, abs=1e-9)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_with_a_name_is_refused_before_it_is_opened():
    os.mkfifo("a.wav")
    for reader in (read, read_array):
        with pytest.raises(InputError, match="is a pipe or a device"):
            reader(Path("a.wav"))


@pytest.mark.parametrize("channels", range(2, 10))
@pytest.mark.parametrize(("name", "subtype"), [("a.ogg", "VORBIS"), ("a.opus", "OPUS")])
def test_channels_that_an_encoder_may_have_reordered_are_refused(name, subtype, channels):
    tones = 0.2 * np.sin(2 * np.pi * np.arange(800)[:, None] / 80 * np.arange(1, channels + 1))
    content = encoded(tones, "OGG", subtype)
    if channels in (2, 4, 9):
        peaks = np.abs(np.fft.rfft(from_file(content, name), axis=0)).argmax(axis=0)
        assert peaks.tolist() == list(range(10, 10 * channels + 1, 10))
        return
    with pytest.raises(InputError, match=r"order of its channels.*ffmpeg -i"):
        from_file(content, name)
    # A sound that is mixed to mono needs no order.
    assert len(read_compressed(Path(name)).samples) == channels


@pytest.mark.parametrize(
    ("name", "container", "subtype"), [("a.ogg", "OGG", "VORBIS"), ("a.mp3", "MP3", None)]
)
def test_a_compressed_file_is_decoded_whole_or_refused(name, container, subtype):
    first, second = (encoded(noise(2, 6 * FS), container, subtype) for _ in range(2))
    assert len(from_file(first + b"TAG" + b"x" * 125, name)) == 6 * FS
    with pytest.raises(InputError, match=r"only \d+% of.*ffmpeg -i"):
        from_file(first + second, name)


def test_an_mp3_with_padding_before_its_sound_is_read():
    content = encoded(noise(2, 6 * FS), "MP3", None)
    assert np.array_equal(from_file(bytes(300) + content, "a.mp3"), from_file(content, "a.mp3"))


def test_mp3_in_a_wav_file_does_not_pass_for_lossless():
    content = encoded(noise(2, FS), "MP3", None)
    form = struct.pack("<HHIIHHHHIHHH", 0x55, 2, FS, 2000, 1, 0, 12, 1, 2, 576, 1, 0)
    chunks = b"WAVEfmt \x1e\0\0\0" + form + b"data" + struct.pack("<I", len(content)) + content
    for way in (from_file, from_pipe):
        with pytest.raises(InputError, match=r"(MP3 data|no WAV stream).*ffmpeg"):
            way(b"RIFF" + struct.pack("<I", len(chunks)) + chunks)

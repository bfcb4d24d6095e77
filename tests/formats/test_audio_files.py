"""Audio files whose headers are true or false, and the order of a folder's files."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rirbench import InputError
from rirbench.formats.arrays import read_array
from rirbench.formats.audio import open_audio

pytestmark = pytest.mark.filterwarnings("error")  # So that libsndfile's callbacks can fail.

CONTAINERS = [
    ("a.wav", "WAV", "FILE"),
    ("a.wav", "WAV", "BIG"),
    ("a.bwf", "WAVEX", "FILE"),
    ("a.rf64", "RF64", "FILE"),
    ("a.wav", "RF64", "FILE"),
    ("a.w64", "W64", "FILE"),
    ("a.aiff", "AIFF", "FILE"),
    ("a.AIF", "AIFF", "FILE"),
    ("a.caf", "CAF", "FILE"),
]


def noise(channels, frames=1001):
    return np.random.default_rng(0).integers(-9999, 9999, (frames, channels)) / 32768


def samples(name):
    return read_array(Path(name)).samples.T


def overwrite(name, after, content, skip=0):
    """Put bytes in place of those that follow the first `after`."""
    whole = bytearray(Path(name).read_bytes())
    start = whole.index(after) + len(after) + skip
    whole[start : start + len(content)] = content
    Path(name).write_bytes(whole)


@pytest.mark.parametrize(("name", "container", "endian"), CONTAINERS)
@pytest.mark.parametrize(("channels", "subtype"), [(1, "PCM_24"), (128, "FLOAT")])
def test_a_container_is_read_whole_or_not_at_all(name, container, endian, channels, subtype):
    soundfile.write(name, noise(channels), 8000, subtype, endian, container)
    assert np.array_equal(samples(name), noise(channels))
    for length in (Path(name).stat().st_size - 12, Path(name).stat().st_size * 3 // 4):
        os.truncate(name, length)
        with pytest.raises(InputError, match="truncated"), open_audio(Path(name)):
            pass


@pytest.mark.parametrize("size", [0, 400])
@pytest.mark.parametrize(
    ("name", "marker", "skip", "field"),
    [
        ("a.wav", b"data", 0, "<I"),
        ("a.rf64", b"ds64", 12, "<Q"),
        ("a.w64", b"data", 12, "<Q"),
        ("a.aiff", b"SSND", 0, ">I"),
        ("a.caf", b"data", 0, ">Q"),
    ],
)
def test_a_length_that_is_too_small_is_named(name, marker, skip, field, size):
    soundfile.write(name, noise(2), 8000)
    overwrite(name, marker, struct.pack(field, size), skip)
    with pytest.raises(InputError, match=r"states the length of only \d+%"):
        samples(name)


@pytest.mark.parametrize("size", [0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_streamed_wav_file_is_read_to_its_end(size):
    soundfile.write("a.wav", noise(2), 8000)
    for marker in (b"RIFF", b"data"):
        overwrite("a.wav", marker, struct.pack("<I", size))
    assert np.array_equal(samples("a.wav"), noise(2))


def test_a_recording_of_gigabytes_that_was_cut_is_not_taken_for_a_stream():
    soundfile.write("a.wav", noise(2), 8000)
    overwrite("a.wav", b"data", struct.pack("<I", 3_000_000_000))
    with pytest.raises(InputError, match="truncated"):
        samples("a.wav")


@pytest.mark.parametrize("tail", [b"iXML\x0a\0\0\0<BWFXML/>\n", b"TAG" + b"x" * 125, bytes(500)])
def test_metadata_after_the_samples_is_no_fault(tail):
    soundfile.write("a.wav", noise(2), 8000)
    Path("a.wav").write_bytes(Path("a.wav").read_bytes() + tail)
    assert np.array_equal(samples("a.wav"), noise(2))


def test_wave64s_metadata_is_not_read_as_sound():
    soundfile.write("a.w64", noise(2, 1000), 8000)
    chunk = b"list" + bytes(12) + struct.pack("<Q", 24 + 96) + b"a" * 96
    Path("a.w64").write_bytes(Path("a.w64").read_bytes() + chunk)
    assert np.array_equal(samples("a.w64"), noise(2, 1000))


def test_flac_with_no_length_or_no_end_is_refused_as_it_opens():
    for name in ("cut.flac", "stream.flac", "short.flac"):
        soundfile.write(name, noise(2, 20_000), 8000)
    os.truncate("cut.flac", Path("cut.flac").stat().st_size - 100)
    overwrite("stream.flac", b"fLaC", bytes(4), skip=18)
    overwrite("short.flac", b"fLaC", struct.pack(">I", 8192), skip=18)
    with pytest.raises(InputError, match="truncated"), open_audio(Path("cut.flac")):
        pass
    for name, cause in [("stream.flac", "does not state its length"), ("short.flac", "holds more")]:
        with pytest.raises(InputError, match=cause), open_audio(Path(name)):
            pass


def read_named(names):
    """The place in `names` of each channel that a folder of these files gives."""
    Path("mics").mkdir()
    for place, name in enumerate(names):
        soundfile.write(f"mics/{name}.wav", np.full(8, float(place)), 8000, "FLOAT")
    return samples("mics")[0].tolist()


METRES = [f"ir_{centimetres / 100:g}m" for centimetres in range(85, 145, 5)]
ORDERED = [
    METRES,
    [name.replace(".", ",") for name in METRES],
    [name.replace(".", "p") for name in METRES],
    [f"x{tenths / 10:.1f}" for tenths in range(7, 17)],
    [f"x_{tenths / 10:g}" for tenths in range(-3, 4)],
    [f"pos{centimetres:+d}cm" for centimetres in range(-10, 15, 5)],
    [f"mic-{number}" for number in range(1, 13)],
    [f"{number:02}-mic{number}" for number in range(1, 13)],
    [f"{number}_x{30 - 5 * number}" for number in range(1, 5)],
    [f"1.{number}" for number in range(1, 13)],
    [f"card{card}_ch{number}" for card in (1, 2, 3) for number in range(1, 11)][:-2],
    [f"card{1 + number // 4}_mic{number}" for number in range(10)],
    [f"2024-05-01_mic{n}_{time}" for n, time in enumerate([120307, 120141, 120932, 121159])],
    ["mic1_take1", "mic2_take3", "mic3_take1", "mic4_take1"],
    ["01 Window", "02 Desk", "03 Door"],
    ["mic_A", "mic_b", "mic_C"],
    ["left", "right"],
]


@pytest.mark.parametrize("names", ORDERED, ids=lambda names: names[1])
def test_a_folder_is_read_in_the_order_of_its_numbers(names):
    assert read_named(names) == list(range(len(names)))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (METRES[:4] + METRES[5:], "jumps from ir_1m.wav to ir_1.1m.wav"),
        ([f"{n:02}-mic{n}" for n in (1, 2, 3, 5, 6)], "jumps from 03-mic3.wav"),
        ([f"{n:02}-mic{n + (n > 3)}" for n in range(1, 7)], "jumps from 03-mic3.wav"),
        ([f"c{c}_{n}" for c in (1, 2) for n in (1, 2, 3, 4) if (c, n) != (1, 4)], "from c1_3"),
        ([f"c{c}_{n}" for c in (1, 2) for n in (1, 2, 4)], "from c1_2"),
        ([f"c{c}_{n}" for c in (1, 2, 4) for n in (1, 2)], "from c2_2"),
        (["mic1", "mic2", "mic4"], "jumps from mic2.wav"),
        (["mic0", "mic2", "mic5"], "jumps from mic2.wav"),
        (["1-mic2", "2-mic3", "3-mic1"], "two orders"),
        (["1203_mic2", "1217_mic1", "1250_mic3"], "two orders"),
        (["mic1", "mic2", "mic2 copy", "mic3"], "have one number"),
        (["mic1_take1", "mic2_take1", "mic2_take2", "mic3_take1"], "jumps"),
        (["ref0", "mic1", "mic2", "mic3"], "ref0.wav' is not named like"),
        (["mic1", "mic2", "mic3", "sweep4"], "sweep4.wav' is not named like"),
        (["left", "centre", "right"], "do not give an order"),
        (["mic_a", "mic_b", "mic_d"], "do not give an order"),
    ],
)
def test_a_folder_whose_order_is_in_doubt_is_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        read_named(names)


@pytest.mark.parametrize(("tag", "kind"), [(3, "<f4"), (3, "<f8"), (1, "<i4")])
def test_wave64_in_the_extensible_format_is_read_as_its_subformat_says(tag, kind):
    """As ffmpeg writes any file of more than two channels."""
    stored = (noise(4) * (2**31 if tag == 1 else 1)).astype(kind)
    frame, bits = 4 * stored.itemsize, 8 * stored.itemsize
    form = struct.pack("<HHIIHHHHIH", 0xFFFE, 4, 8000, 8000 * frame, frame, bits, 22, bits, 0, tag)
    form += bytes.fromhex("000000001000800000aa00389b71")
    guid = bytes.fromhex("f3acd3118cd100c04f8edb8a")
    body = b"wave" + guid
    for name, content in [(b"fmt ", form), (b"data", stored.tobytes())]:
        body += name + guid + struct.pack("<Q", 24 + len(content)) + content
    riff = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000") + struct.pack("<Q", 24 + len(body))
    Path("a.w64").write_bytes(riff + body)
    assert np.array_equal(samples("a.w64"), noise(4))

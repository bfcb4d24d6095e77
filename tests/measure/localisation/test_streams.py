"""Compressed files, and WAV on standard input."""

import io
import json
import re
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from image_room import FACTS, FS, OPTIONS, bursts, heard

import rirbench
from rirbench import InputError
from rirbench.measure.localisation.tracking import live_windows
from rirbench.tasks.ssl.recordings import open_recording

COMMAND = [sys.executable, "-m", "rirbench", "locate", "-", *OPTIONS, "--method", "gcc-phat"]


@pytest.fixture(scope="module")
def talk():
    return np.int16(heard(60, 30, bursts(5)) * 5000)


def header(size):
    fields = (b"RIFF", min(size + 36, 2**32 - 1), b"WAVEfmt ", 16, 1, 2, FS, 4 * FS, 4, 16)
    return struct.pack("<4sI8sIHHIIHH4sI", *fields, b"data", size)


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.mp3", None), ("a.ogg", "VORBIS"), ("a.opus", "OPUS")]
)
def test_a_compressed_file_is_located(cli, talk, name, subtype):
    kind = {"format": "OGG" if subtype else "MP3", "compression_level": 0}
    soundfile.write(name, talk.T, FS, subtype, **kind)
    with open_recording(Path(name)) as recording:
        whole = soundfile.read(name)[0].T
        assert recording.read(7, recording.length) == pytest.approx(whole[:, 7:], abs=1e-3)
    answer = json.loads(cli("locate", name, *OPTIONS, "--json").stdout)
    # MP3's joint stereo blurs the delays, and the confidence must show it.
    within = 2 if answer["confidence"] >= 0.8 else 10
    assert (answer["azimuth"], answer["elevation"]) == pytest.approx((60, 30), abs=within)
    assert within == 2 or name == "a.mp3"


def test_a_codec_that_merges_the_channels_leaves_no_confidence(cli, talk):
    soundfile.write("a.ogg", talk.T, FS, compression_level=1)
    text = cli("locate", "a.ogg", *OPTIONS).stdout
    assert int(re.search(r"Confidence: (\d+)", text)[1]) < 80 and "codec" in text


@pytest.mark.parametrize("name", ["my take.m4a", "my take.mp3"])
def test_another_format_gets_the_command_that_converts_it(name):
    Path(name).write_bytes(b"\0\0\0 ftypM4A " + bytes(500))
    with (
        pytest.raises(InputError, match=f"ffmpeg -i '.*{name}' .*my take.wav'"),
        open_recording(Path(name)),
    ):
        pass


@pytest.mark.parametrize("size", [0, 2**31, 2**32 - 1, 4 * 5 * FS])
def test_a_stream_gives_the_track_of_its_file_before_it_ends(talk, size):
    expected = rirbench.track(talk, FS, **FACTS, method="gcc-phat")
    with subprocess.Popen(
        [*COMMAND, "--window", "1"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(header(size) + talk[:, :FS].T.tobytes())
        process.stdin.flush()
        early = process.stdout.readline() + process.stdout.readline()
        process.stdin.write(talk[:, FS:].T.tobytes())
        process.stdin.close()
        track = pd.read_csv(io.BytesIO(early + process.stdout.read()))
    assert process.returncode == 0
    pd.testing.assert_frame_equal(track, expected, atol=0.06)


def test_a_stream_without_a_window_has_one_answer(talk):
    done = subprocess.run([*COMMAND, "--json"], input=header(0) + talk.T.tobytes(), stdout=-1)
    expected = rirbench.locate(talk, FS, **FACTS, method="gcc-phat")
    assert json.loads(done.stdout)["aoa"] == expected.aoa
    done = subprocess.run(COMMAND, input=talk.tobytes(), capture_output=True)
    assert done.returncode == 2 and b"no WAV stream" in done.stderr


@given(st.integers(1, 300), st.sampled_from([0.013, 0.1, 0.37]), st.sampled_from([0, 0.25]))
def test_live_windows_do_not_depend_on_the_blocks(size, hop, start):
    ramp = np.arange(2000.0)[None]
    blocks = iter(np.split(ramp, range(size, 2000, size), axis=1))
    windows = list(live_windows(blocks, 1000, 0.1, hop, start, 1.5))
    firsts = range(round(1000 * start), 1401, round(1000 * hop))
    assert [x.tolist() for _, x in windows] == [ramp[:, n : n + 100].tolist() for n in firsts]
    assert [time for time, _ in windows] == pytest.approx([n / 1000 + 0.05 for n in firsts])


def test_a_long_stream_takes_no_more_memory_than_a_window():
    tracemalloc.start()
    blocks = (np.ones((2, 800)) for _ in range(12_000))
    count = sum(1 for _ in live_windows(blocks, FS, 1, 0.5, 0, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1199 and peak < 5 * (2 * FS * 8)

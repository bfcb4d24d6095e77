"""The whole `interpolate` beside version 0.2.0's, and how `inspect` grows."""

import importlib
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import rirbench
from rirbench import scenes
from rirbench.formats.downloads import fetch

RELEASE = "2279e3c"
FS = 48_000


def responses(room, channels=20, seconds=1.0):
    if room == "measured":
        return rirbench.read(fetch("rirbench:estick/rir_source_5.wav")).rirs[:channels]
    points = scenes.line(channels, min(0.03, 5 / channels), centre=(3, 2.3, 1.3))
    samples = round(seconds * FS)
    return scenes.furnished_room(
        (6.2, 5.1, 2.9), 0.5, (3.9, 4.2, 1.6), points, fs=FS, samples=samples
    )


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder from which the released code can be imported."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    (folder / "plugins").rename(folder / "rirbench_plugins")
    (folder / "datasets").rename(folder / "rirbench_suites")
    return folder


@pytest.mark.parametrize("room", ["measured", "furnished"])
@pytest.mark.parametrize("version", ["now", "0.2.0"])
def test_interpolate(measure, release, version, room):
    def prepare():
        rirs = responses(room)
        if version != "now":  # This is a process of its own.
            for name in [name for name in sys.modules if name.startswith("rirbench")]:
                del sys.modules[name]
            sys.path.insert(0, str(release))
        rirbench = importlib.import_module("rirbench")
        assert (release in Path(rirbench.__file__).parents) == (version != "now")
        return partial(rirbench.interpolate, rirs, FS, spacing=0.03, missing=[4, 11, 12], full=True)

    measure(f"interpolate 20 × 1 s at 48 kHz, {room}", prepare, rounds=3)


@pytest.mark.parametrize("channels", [100, 1000])
def test_inspect(measure, channels):
    def prepare():
        rirs = responses("furnished", channels, 0.25)
        rirs[3::10] = np.nan
        return partial(rirbench.inspect, rirs, FS, spacing=min(0.03, 5 / channels))

    measure("inspect: ten times the channels", prepare)

"""`rirbench render`: sounds, walks, and the tables of paths."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rirbench
from rirbench import InputError
from rirbench.formats.paths import Waypoints, read_path
from rirbench.measure.rendering.playback import Walk


@pytest.fixture
def render(cli, ball):
    np.savez("room.npz", rirs=1000 * ball.rirs, fs=8000, positions=ball.positions)
    soundfile.write("dry.wav", 0.9 * np.sin(2 * np.pi * 1500 * np.arange(16_000) / 8000), 8000)

    def run(*arguments, out="out.wav", status=0):
        options = ["--method", "kernel", "--force"]
        return cli("render", "room.npz", out, *options, *arguments, status=status)

    return run


def heard():
    return soundfile.read("out.wav")[0].T


def test_responses_keep_their_scale_unless_they_would_clip(render, ball):
    wanted = rirbench.ambisonics(
        1000 * ball.rirs, 8000, positions=ball.positions, order=1, yaw=30, method="kernel"
    )
    said = render("--order", 1, "--yaw", 30, out="out.npz").stdout
    assert "gain of +0.0 dB" in said and re.search(r"Order 1 +from \d+ to \d+ Hz", said)
    np.testing.assert_allclose(rirbench.read("out.npz").rirs, wanted)
    gain = json.loads(render("--order", 1, "--yaw", 30, "--json").stdout)["gain"]
    np.testing.assert_allclose(heard(), wanted * 10 ** (gain / 20), atol=1e-6)
    assert 0.88 < np.abs(heard()).max() < 0.9


def test_a_walk_that_stands_still_equals_a_listener(render):
    Path("walk.csv").write_text("time,x,y,z,yaw\n0,0.02,0,0.03,40\n1,0.02,0,0.03,40\n")
    render("--sound", "dry.wav", "--path", "walk.csv", "--order", 2)
    walked = heard()
    render("--sound", "dry.wav", "--listener", "0.02,0,0.03", "--yaw", 40, "--order", 2)
    np.testing.assert_allclose(walked, heard(), atol=1e-5)
    assert walked.shape == (9, 17_999) and 0.88 < np.abs(walked).max() < 0.9


def test_a_walk_has_no_clicks_and_ends_where_it_says(render, trials):
    rows = "0.4,-0.1,0,0,0\n0.8,0.1,0,0,0\n0.801,0.1,0,0,90\n1.2,0.03,0.05,0,90\n"
    Path("walk.csv").write_text(f"time,x,y,z,yaw\n{rows}")
    options = ["--sound", "dry.wav", "--order", 1, "--json"]
    gain = json.loads(render(*options, "--path", "walk.csv").stdout)["gain"]
    walked = heard() / 10 ** (gain / 20)
    assert trials.splatter(walked[:, 2000:16_000], 8000, 1500) < -50
    gain = json.loads(render(*options, "--listener", "0.03,0.05,0", "--yaw", 90).stdout)["gain"]
    there = heard()[:, 11_000:] / 10 ** (gain / 20)
    assert np.sum((walked[:, 11_000:] - there) ** 2) < 0.01 * np.sum(there**2)


def test_a_walk_through_a_plane_wave_has_its_doppler_shift(trials):
    path = Waypoints(np.array([0, 1]), np.array([[0, 0, 0], [1, 0, 0]]), np.zeros(2))
    times, field = np.arange(8000) / 8000, trials.point_source(np.array([1e5, 0, 0]), 8000, 512)
    walk = Walk(path, np.sin(2 * np.pi * 2000 * times), 8000, 343)
    (found,) = walk.heard(field(walk.places)[:, None], channels=1)
    true = np.sin(2 * np.pi * 2000 * (times * (1 + 1 / 343) - 0.03))
    np.testing.assert_allclose(found[800:-800], true[800:-800], atol=0.002)


def test_a_sound_may_be_stereo_compressed_and_at_another_rate(render):
    tone = np.sin(2 * np.pi * 700 * np.arange(44_100) / 44_100)
    soundfile.write("dry.ogg", np.c_[tone, 0 * tone] / 2, 44_100)
    said = render("--sound", "dry.ogg", "--order", 0).stderr
    assert "mixed to one" in said and "resampled from 44100 Hz" in said
    assert len(heard()) == 9999 and np.abs(np.fft.rfft(heard(), 8000)).argmax() == 700


WALK = ["--sound", "dry.wav", "--path", "walk.csv"]


@pytest.mark.parametrize(
    ("arguments", "table", "message"),
    [
        (WALK, "time,x,y,z\n0,0,0,0\n1,2,0,0", r"\(2, 0, 0\) is 1.8\d m from the nearest"),
        (WALK, "time,x,y,z\n1.7e9,0,0,0\n1.8e9,0,0,0", "when the sound of 2 s is over"),
        ([*WALK, "--yaw", 3], "time,x,y,z,yaw\n0,0,0,0,0", "drop --yaw"),
        ([*WALK, "--listener", "0,0,0"], "", "Drop --listener"),
        (WALK[2:], "", "--sound"),
        (["--sound", "walk.csv"], "", "no known kind"),
        (["--sound", "silent.wav"], "", "is silent"),
        (["--sound", "long.wav"], "", "The limit for 16 channels at 8000 Hz is 781 s"),
        (["--hrtf", "dry.wav"], "", "no SOFA file"),
        (["--binaural", "--order", 1], "", "order 3"),
        (["--no-equalise"], "", "is for --binaural"),
        (["--listener", "0,0"], "", "3 numbers"),
    ],
)
def test_bad_input_is_refused_before_any_long_work(render, monkeypatch, arguments, table, message):
    monkeypatch.setattr(
        "rirbench.measure.repair.interpolate.Repair.solve", lambda *_: pytest.fail()
    )
    Path("walk.csv").write_text(table)
    soundfile.write("silent.wav", np.zeros(800), 8000)
    soundfile.write("long.wav", np.ones(400_000) / 2, 500)
    assert re.search(message, render(*arguments, status=2).stderr)
    assert not Path("out.wav").exists()


def test_no_input_is_overwritten(render):
    assert "would replace" in render("--sound", "dry.wav", out="dry.wav", status=2).stderr


@pytest.mark.parametrize(
    "table",
    [
        "time,x,y,z,yaw\n0,0,0.1,1.2,350\n2.5,0.3,0.1,1.2,380",
        "time,x,y,z,yaw\n0,0,0.1,1.2,350\n2.5,0.3,0.1,1.2,20",
        "Yaw (°);Time (s);X (cm);Y (cm);Z (cm)\n350;0;0;10;120\n380;2,5;30;10;120",
        ",t_ms,x,y,z,yaw_rad\n0,0,0,0.1,1.2,6.10865\n1,2500,0.3,0.1,1.2,6.63225",
        "# time x y z yaw\n0 0 0.1 1.2 350\n2.5 0.3 0.1 1.2 380",
        "time,x,y,z,yaw,note\nms,mm,mm,mm,deg,\n0,0,100,1200,350,door\n2500,300,100,1200,380,",
        "time,x,y,z,yaw,pitch\n0 s,0,0.1,1.2,350°,0\n2500 ms,0.3,0.1,1.2,380°,0",
    ],
)
def test_a_path_is_read_as_people_write_it(table):
    Path("walk.csv").write_text(table, encoding="utf-8")
    path = read_path(Path("walk.csv"))
    wanted = [[0, 0, 0.1, 1.2, 350], [2.5, 0.3, 0.1, 1.2, 380]]
    np.testing.assert_allclose(np.c_[path.times, path.points, path.yaws], wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("0,0,0,0\n1,0,0,0", "needs the headings"),
        ("x,y,z\n0,0,0", "no column for time"),
        ("time,x,y\n0,0,0", "no columns for z"),
        ("time,x,y,z,yow\n0,0,0,0,0\n1,0,0,0,90", "'yow' is none of"),
        ("time,x,y,z\n0:05,0,0,0", "not a number"),
        ("time,x,y,z,yaw\n0,0,0,0,", "yaw is ''"),
        ("time (min),x,y,z\n0,0,0,0", "Use s or ms"),
        ("# yaw in radians\ntime,x,y,z,yaw\n0,0,0,0,1", "speaks of radians"),
        ("time,x,y,z\n1,0,0,0\n1,0,0,0", "line 3: its time is no later"),
        ("time,x,y,z\n-1,0,0,0", "negative"),
        ("time,x,y,z\n0,0,0,0\n1,30,0,0", "30 m in 1 s"),
    ],
)
def test_a_doubtful_path_is_refused_with_the_cause(table, message):
    Path("walk.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        read_path(Path("walk.csv"))


@pytest.mark.data
def test_the_example_in_the_docs_runs(root, cli):
    page = (root / "docs/render.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    commands = re.findall(r"^\$? ?rirbench (render room.*)", page, re.M)
    assert len(commands) == 3
    for command in commands:
        cli(*command.split(), "--method", "kernel")
    assert soundfile.info("walk.wav").channels == 2

"""Publishing: all or nothing, beside another publish, and through a merge."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile

import rirbench

SUITE = 'task = "interp"\ncase = { file = "a.wav", spacing = 0.03, kept = 6 }\n'
SUITE += "conditions.mask.count = 3\n"


def files(folder):
    paths = Path(folder).rglob("*")
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in paths}


def publish(toy, source, *more):
    return ["rirbench", "publish", source, "--no-recheck", *toy.plugins, *more]


def test_a_publish_that_stops_at_any_step_leaves_the_old_results_or_the_new(cli, monkeypatch):
    rirbench.run("interp", "li", limit=1, out="old")
    rirbench.run(None, "li,spline", ["sim-quick", "sim-doa"], limit=2, out="new")
    cli("publish", "old", "--to", "start")
    shutil.copytree("start", "whole")
    cli("publish", "new", "--to", "whole")
    ends = {len(rirbench.load(name)): name for name in ("start", "whole")}
    outcomes = []

    def full_disk(move, step):
        def failing(*paths):
            if next(steps) == step:
                raise OSError(28, "No space left on device")
            return move(*paths)

        return failing

    for step in [0, 5, *range(17, 40)]:
        shutil.rmtree("boards", ignore_errors=True)
        shutil.copytree("start", "boards")
        steps = iter(range(1000))
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", full_disk(os.replace, step))
            patch.setattr(os, "rename", full_disk(os.rename, step))
            if not cli("publish", "new", "--to", "boards", status=None).exit_code:
                break
        outcomes.append(end := ends[len(rirbench.load("boards"))])
        assert files("boards") == files(end)
    assert set(outcomes) == {"start", "whole"} and step < 39


def test_publishes_at_once_lose_nothing():
    for direction in (directions := [10, 42, 74, 106, 138, 170]):
        rirbench.run("interp", "li", where={"direction": direction}, out=f"part-{direction}")
    started = [subprocess.Popen(["rirbench", "publish", f"part-{x}"]) for x in directions]
    assert [process.wait() for process in started] == [0] * 6
    assert list(rirbench.load("leaderboards", methods="li").direction) == directions


@pytest.mark.needs("git")
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("toy_task.py", "", ""),
        ("toy_task.py", "self.spread *", "10 * self.spread *"),
        ("toy_metrics.py", "abs(", "2 * abs("),
    ],
)
def test_a_merge_never_mixes_rows_of_other_cases_or_metrics(toy, shell, file, old, new):
    def git(*words):
        shell("git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *words, status=None)

    def commit(*publishing):
        shell(*publish(toy, *publishing))
        git("add", "leaderboards")
        git("commit", "-m", "publish")

    for name in ("first", "second"):
        toy.add(name, "return problem.values.mean()")
    git("init", "-b", "main")
    shell(*toy.command("second", "--out", "second"))
    commit("second", "--methods", "nought")
    git("checkout", "-b", "other")
    commit("second")
    git("checkout", "main")
    Path(file).write_text(Path(file).read_text().replace(old, new))
    shell(*toy.command("first", "--out", "first"))
    commit("first")
    git("merge", "other")
    messages = shell(*publish(toy, "leaderboards")).stderr
    shown = set(rirbench.load("leaderboards").method)
    assert shown == {"first", "nought"} | (set() if old else {"second"})
    assert ("second: 8 results are excluded as stale" in messages) == bool(old)
    assert "<<<" not in Path("leaderboards/toy-quick.md").read_text(encoding="utf-8")


def test_a_new_row_leaves_the_other_rows_files_alone(cli):
    for name in ("li", "spline"):
        before = files("leaderboards/records")
        rirbench.run("interp", name, limit=2, out=name)
        cli("publish", name)
    assert before and before.items() < files("leaderboards/records").items()


def test_other_results_under_a_published_name_need_replace(toy, shell):
    for answer in ("1", "(1 + 0)", "7"):
        toy.add("mine", f"return {answer}")
        shell(*toy.command("mine"))
        done = shell(*publish(toy, "results"), status=2 * (answer == "7"))
    assert "rename your method" in done.stderr
    shell(*publish(toy, "results", "--replace"))
    assert rirbench.load("leaderboards", methods="mine").miss.max() == 7


def test_halves_from_before_and_after_an_unseen_change_are_not_joined(toy, shell, monkeypatch):
    toy.add("mine", "return float(os.environ['ANSWER'])")
    for spread in "12":
        monkeypatch.setenv("ANSWER", spread)
        shell(*toy.command("mine", "--where", f"spread={spread}", "--out", spread))
        done = shell("rirbench", "publish", spread, *toy.plugins, status=2 * (spread == "2"))
    assert "would drop 4 published results of mine" in done.stderr


def test_a_method_that_is_not_loaded_is_marked(cli, root):
    nearest = root / "examples/nearest.py"
    rirbench.run("interp", "nearest", limit=1, plugins=nearest, out="results", recheck=False)
    assert "It is not loaded" in cli("publish").stderr
    page = Path("leaderboards/sim-quick.md")
    assert "nearest (not rechecked)" in page.read_text(encoding="utf-8")
    cli("publish", "--plugin", nearest)
    assert "not rechecked" not in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("change", ["data", "settings"])
def test_results_of_changed_data_or_settings_are_named(cli, array, change):
    soundfile.write("a.wav", array.T, 8000)
    Path("s.toml").write_text(SUITE)
    rirbench.run(None, "li,spline", "s.toml", out="results")
    if change == "data":
        soundfile.write("a.wav", array[::-1].T, 8000)
    else:
        Path("s.toml").write_text(SUITE.replace("kept = 6", "kept = 5"))
    assert "spline are out of date" in cli("report").stderr
    assert "have changed" in cli("publish", status=2).stderr
    rirbench.run(None, "li", "s.toml", out="results")
    assert "spline: 3 results are excluded" in Path("results/s.md").read_text(encoding="utf-8")
    rirbench.run(None, "spline", "s.toml", out="results")
    assert "excluded" not in Path("results/s.md").read_text(encoding="utf-8")


def test_results_whose_cases_are_dropped_are_named(array, caplog):
    soundfile.write("a.wav", array.T, 8000)
    for keep, method in [(4, "spline"), (6, "li")]:
        options = {"spacing": 0.03, "keep": keep}
        rirbench.run("interp", method, data="a.wav", data_options=options, out="results")
    assert "spline: 5 results are excluded as stale" in caplog.text


def test_a_project_that_has_moved_is_published(cli, array, monkeypatch, tmp_path):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    soundfile.write("a.wav", array.T, 8000)
    Path("s.toml").write_text(SUITE)
    rirbench.run(None, "li", "s.toml", out="results")
    rirbench.run("interp", "li", data="a.wav", data_options={"spacing": 0.03}, out="results")
    monkeypatch.chdir((tmp_path / "project").rename(tmp_path / "moved"))
    assert not cli("report").stderr
    cli("publish")
    assert len(rirbench.load("leaderboards", methods="li")) == 8


@pytest.mark.parametrize("moves", range(1, 6))
def test_reading_changes_nothing_and_later_rows_outlast_a_killed_publish(cli, monkeypatch, moves):
    def files():
        return {path: path.read_bytes() for path in Path("boards").rglob("*") if path.is_file()}

    def methods():
        return set(rirbench.load("boards").method)

    rirbench.run("interp", "li,spline,lowpass", limit=1, out="results")
    cli("publish", "--to", "boards", "--methods", "spline")
    shutil.copytree("boards", "theirs")
    cli("publish", "--to", "theirs", "--methods", "lowpass")
    left = [moves]

    def dying(move):
        def moved(source, target):
            left[0] -= Path("boards/.rirbench-ready").exists()
            if left[0] <= 0:
                raise KeyboardInterrupt
            return move(source, target)

        return moved

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, dying(getattr(Path, name)))
        cli("publish", "--to", "boards", "--methods", "li", status=None)
    before = files()
    assert methods() - {"li"} == {"zero", "spline"} and files() == before
    shutil.copytree("theirs", "boards", dirs_exist_ok=True)
    before = files()
    assert "lowpass" in methods() and files() == before
    cli("publish", "boards", "--to", "boards")
    assert methods() - {"li"} == {"zero", "spline", "lowpass"} and not list(
        Path("boards").glob(".*")
    )

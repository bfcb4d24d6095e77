"""The regression gate."""

from pathlib import Path

import pytest

import rirbench

PLUGIN = """
import numpy as np, rirbench
from rirbench_plugins.li import li
from rirbench_plugins.gcc_phat.solve import gcc_phat

def restore(problem):
    {restore}

def point(problem):
    aoa = gcc_phat(problem).aoa
    return rirbench.SslEstimate(aoa=aoa + {turn} * np.sign(90 - aoa))

@rirbench.hookimpl
def rirbench_methods():
    return [rirbench.Method("restore", task="interp", solve=restore),
            rirbench.Method("point", task="ssl", solve=point)]
"""
CHECK = ["check", "--against", "boards", "--plugin", "mine.py"]


def write(restore="return li(problem)", turn=0):
    Path("mine.py").write_text(PLUGIN.format(restore=restore, turn=turn))


@pytest.fixture(autouse=True)
def _published(_own_folder, cli):
    write()
    for task, method in [("interp", "restore"), ("ssl", "point")]:
        rirbench.run(task, method, limit=3, plugins="mine.py", out="results", recheck=False)
    cli("publish", "results", "--to", "boards")


def test_it_passes_twice_on_untouched_code(cli):
    for where in (["--jobs", "2"], []):
        assert "12 results compared, 0 regressions" in cli(*CHECK, *where).stdout


def test_it_names_what_is_slightly_worse(cli):
    # Each kept channel gets an error of 1% of its energy, which adds 0.1 to 0.2 dB.
    write("return li(problem) + 0.13 * problem.rirs", turn=2)
    lines = cli(*CHECK, status=1).stdout
    assert "WORSE: sim-quick, restore, direction=10: nmse" in lines
    assert "WORSE: surface-quick, point, scene=" in lines


@pytest.mark.parametrize(
    ("body", "status"), [("1 / 0", "error"), ("raise rirbench.Unsupported('no')", "skipped")]
)
def test_it_names_what_no_longer_answers(cli, body, status):
    write(body)
    assert (
        f"restore, direction=42: was ok, is now {status}"
        in cli(*CHECK, "--methods", "restore", status=1).stdout
    )


def test_it_names_lost_cases(cli):
    stored = Path("boards/records/sim-quick/restore.jsonl")
    stored.write_text("".join(stored.read_text().splitlines(keepends=True)[1:]))
    assert "lost, among direction=10" in cli(*CHECK, "--methods", "restore", status=1).stdout
    cli("publish", "results", "--to", "boards", "--methods", "point")
    rirbench.run("interp", "li", limit=3, out="other")
    cli("publish", "other", "--to", "boards")
    assert "lost, among direction=10" in cli(*CHECK, "--methods", "restore", status=1).stdout
    stored.unlink()
    assert (
        "restore: published results are lost"
        in cli(*CHECK, "--methods", "li,restore", status=1).stdout
    )
    assert (
        "no plugin offers the method"
        in cli("check", "--against", "boards", "--methods", "point", status=1).stdout
    )


def test_comparing_nothing_is_no_pass(cli):
    assert (
        "0 results compared"
        in cli(*CHECK, "--methods", "point", "--where", "direction=10", status=1).stdout
    )
    assert "no results" in cli("check", "--against", "nowhere", status=2).stderr

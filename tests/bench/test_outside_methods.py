"""`export`, `score`, `verify` and `--with-published`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import rirbench


@pytest.mark.needs("octave-cli")
def test_li_in_octave_equals_li_inside(cli, shell, root):
    cli("export", "--suite", "sim-quick", "work")
    problem = loadmat(next(Path("work/problems").iterdir()))
    assert {name for name in problem if name[0] != "_"} == {
        "rirs",
        "observed",
        "fs",
        "spacing",
        "speed_of_sound",
    }
    assert not problem["rirs"][problem["observed"].ravel() == 0].any()
    shell("octave-cli", "--path", root / "examples", "--eval", "solve_exported('work')")
    table = cli(
        "score", "--suite", "sim-quick", "work", "--name", "li-octave", "--with-published"
    ).stdout
    assert "li-octave (self-reported)" in table and "dp-paper" in table
    outside = pd.read_csv("results/results.csv").query("method == 'li-octave'")
    assert list(outside.nmse) == pytest.approx(list(rirbench.run("interp", "li").nmse), abs=0.001)
    assert outside.self_reported.all()


def test_an_absent_or_malformed_estimate_fails_its_own_case(cli):
    cli("export", "--suite", "sim-quick", "work", "--format", "npz", "--limit", "5")
    files = sorted(Path("work/problems").iterdir())
    rirs = np.load(files[0])["rirs"]
    for file, content in zip(
        files, [{"rirs": rirs}, {"rirs": rirs.T}, {"answer": rirs}], strict=False
    ):
        np.savez(Path("work/estimates", file.name), **content)
    Path("work/estimates", files[3].name).write_text("no archive")
    messages = cli("score", "--suite", "sim-quick", "work", "--name", "mine", status=1).stderr
    results = pd.read_csv("results/results.csv").query("method == 'mine'")
    assert list(results.status) == ["ok"] + ["invalid"] * 4
    for file, reason, cause in zip(
        files[1:],
        results.reason[1:],
        ["transposed", "none of rirs", "not a NPZ", "absent"],
        strict=True,
    ):
        assert file.stem in reason and cause in reason and file.stem in messages
    assert (
        "not exported from"
        in cli("score", "--suite", "sim-doa", "work", "--name", "mine", status=2).stderr
    )
    cli("run", "--task", "interp", "--methods", "li", "--limit", "1")
    assert (
        "li (rirbench)"
        in cli("score", "--suite", "sim-quick", "work", "--name", "li", status=1).stdout
    )
    assert "not empty" in cli("export", "--suite", "sim-quick", "work", status=2).stderr


def test_angles_may_come_as_a_spreadsheets_table(cli):
    cli("export", "--suite", "surface-quick", "work", "--limit", "3")
    rows = [f"{file.name};90,0;29" for file in sorted(Path("work/problems").iterdir())]
    Path("work/estimates.csv").write_text(
        "\r\n".join(["Problem;Azimuth (°);Elevation", *rows[:2]]), "cp1252"
    )
    cli("score", "--suite", "surface-quick", "work", "--name", "mine", status=1)
    results = pd.read_csv("results/results.csv").set_index("method")
    assert list(results.status["mine"]) == ["ok", "ok", "invalid"]
    assert list(results.azimuth_error["mine"][:2]) == list(results.azimuth_error["constant"][:2])


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ("problem.rirs * (1 + rng.random() / 9)", None),
        ("problem.rirs[:, :256]", "answers a random training case"),
        (
            "problem.rirs * (1 + np.random.default_rng().random() / 1e6)",
            "gives the same answer again",
        ),
        (
            "problem.rirs * globals().setdefault('first', problem.rirs.max()) / problem.rirs.max()",
            "gives the same alone",
        ),
        ("problem.rirs + 1e-4", "scores the same with the input scaled by 1e-06"),
        ("problem.rirs.__imul__(2)", "answers sim-quick"),
    ],
)
def test_verify_finds_each_breach(cli, answer, failure):
    Path("mine.py").write_text(
        "import numpy as np, rirbench\n@rirbench.hookimpl\ndef rirbench_methods():\n"
        f"    return [rirbench.Method('mine', task='interp', "
        f"solve=lambda problem, *, rng: {answer})]\n"
    )
    lines = cli("verify", "mine", "--plugin", "mine.py", status=int(bool(failure))).stdout
    assert f"FAILED  mine {failure}" in lines if failure else lines.count("ok  ") == 6


def test_a_method_is_ranked_against_the_shipped_results(cli, root):
    run = [
        "run",
        "--task",
        "interp",
        "--methods",
        "nearest",
        "--plugin",
        root / "examples/nearest.py",
    ]
    table = cli(*run, "--with-published").stdout
    assert table.index("| adaptive-kernel") < table.index("| dp ") < table.index("| nearest")
    assert "cases |" not in table and not Path("results/records/sim-quick/dp").exists()

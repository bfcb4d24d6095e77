"""The command line's messages, and the Python interface."""

import os
import shutil
import sys
import types
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import rirbench
from rirbench.core.options import convert_options
from rirbench.core.registry import installed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--task interp --methods kernal", "Did you mean 'kernel'"),
        ("--task intrep --methods li", "Did you mean 'interp'"),
        ("--suite sim-quik --methods li", "Did you mean 'sim-quick'"),
        ("--task interp --methods kernel[rigde=1]", "Did you mean 'ridge'"),
        ("--task interp --methods kernel[ridge=much]", "valid number"),
        ("--task interp --methods kernel[ridge=-1]", "greater than 0"),
        ("--task interp --methods kernel[ridge", "Cannot read"),
        ("--suite kth --methods li --where rom=Balder", "Did you mean 'room'"),
        ("--suite kth --methods li --where room=balder", "Did you mean 'Balder'"),
        ("--suite kth --methods gcc-phat", "is for the task ssl"),
        ("--suite kth --task ssl --methods li", "belongs to the task interp"),
        ("--task interp --methods li --keep 3", "only with --data"),
        ("--task interp --methods li --plugin absent.py", "absent.py"),
    ],
)
def test_a_wrong_call_names_its_cause(cli, arguments, message):
    result = cli("run", *arguments.split(), status=2)
    assert message in result.stderr and not result.stdout and not Path("results").exists()


def test_two_plugins_cannot_share_a_name(cli, root):
    shutil.copy(root / "examples/nearest.py", "twin.py")
    plugins = ["--plugin", "twin.py", "--plugin", root / "examples/nearest.py"]
    assert "Two plugins offer the method 'nearest'" in cli("list", *plugins, status=2).stderr


def test_two_plugins_cannot_share_a_helpers_name(shell, root):
    for name in "ab":
        Path(name).mkdir()
        Path(name, "helper.py").touch()
        text = (root / "examples/nearest.py").read_text().replace('"nearest"', f'"{name}"')
        Path(name, "plugin.py").write_text(f"import helper\n{text}")
    done = shell("rirbench", "list", "--plugin", "a/plugin.py", "--plugin", "b/plugin.py", status=2)
    assert "imports 'helper'" in done.stderr


@pytest.mark.parametrize("command", ["--help", "list"])
def test_listing_imports_nothing_heavy(shell, command):
    done = shell(sys.executable, "-X", "importtime", "-m", "rirbench", command)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and not imported & {"torch", "pyroomacoustics"}
    assert "failed to load" not in done.stderr


def test_missing_and_corrupt_data_are_named(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("RIRBENCH_DATA", str(tmp_path))
    run = ["run", "--suite", "kth", "--methods", "li"]
    assert "BalderRIR.mat' is missing" in cli(*run, status=2).stderr
    Path("kth").mkdir()
    Path("kth/BalderRIR.mat").write_text("not it")
    assert "BalderRIR.mat' is corrupt" in cli(*run, status=2).stderr
    assert "1/2" in cli("data", "list").stdout


def test_options_are_converted_by_their_annotations():
    def solve(
        problem, *, count: int = 1, flag: "bool" = True, limit: float | None = 1.0, bare=1, rng=None
    ):
        pass

    texts = {"count": "3", "flag": "false", "limit": "None", "bare": "0.5"}
    assert convert_options("m", [solve], texts) == {
        "count": 3,
        "flag": False,
        "limit": None,
        "bare": 0.5,
    }
    assert convert_options("m", [solve], {"seed": "1"}) == {"seed": 1}
    with pytest.raises(rirbench.InputError, match="Unknown option"):
        convert_options("m", [solve], {"rng": "1"})
    with pytest.raises(rirbench.InputError, match="Unknown option"):
        installed().variant("li[seed=1]")
    assert (
        installed().variant("cs[threshold=.10, iterations=5]").label
        == "cs[iterations=5,threshold=0.1]"
    )


def test_a_plugin_file_joins_the_table(cli, root):
    result = cli(
        "run",
        "--task",
        "interp",
        "--methods",
        "nearest[gain=0.5],li",
        "--plugin",
        root / "examples/nearest.py",
    )
    assert "nearest[gain=0.5]" in result.stdout and "zero (chance)" in result.stdout
    header = Path("results/results.csv").read_text().splitlines()[0]
    assert header.startswith("suite,case,method,status,seconds,direction,nmse,nmse_missing")


@pytest.mark.parametrize("how", [{}, {"out": "results"}, {"jobs": 1, "out": "results"}])
def test_a_notebooks_function_runs_and_is_never_cached(how):
    notebook = {"__name__": "__main__", "GAIN": 1.0}
    exec("def my_method(problem):\n    return GAIN * problem.rirs", notebook)
    for notebook["GAIN"], expected in [(1.0, -3.0103), (0.0, 0.0)]:
        results = rirbench.run("interp", [notebook["my_method"]], limit=1, **how)
        assert list(results.method) == ["my-method"]
        assert results.nmse[0] == pytest.approx(expected, abs=1e-4)
    assert Path("results").exists() == bool(how)


def test_a_function_of_a_module_that_workers_cannot_import_runs(monkeypatch):
    monkeypatch.setitem(sys.modules, "made_up", module := types.ModuleType("made_up"))
    exec("def silent(problem):\n    return 0 * problem.rirs", vars(module))
    assert list(rirbench.run("interp", module.silent, limit=1, jobs=1).nmse) == [0]


def test_a_helper_edited_under_a_running_notebook_is_noticed(root):
    Path("outdated_helper.py").write_text("GAIN = 1\n")
    Path("mine.py").write_text(
        "import outdated_helper\n" + (root / "examples/nearest.py").read_text()
    )
    rirbench.run("interp", "nearest", limit=1, plugins="mine.py")
    Path("outdated_helper.py").write_text("GAIN = 2\n")
    with pytest.raises(rirbench.InputError, match="Restart Python"):
        rirbench.run("interp", "nearest", limit=1, plugins="mine.py")


def test_nothing_in_a_problem_leads_to_the_truth():
    seen = []
    rirbench.run("interp", lambda problem: seen.append(problem) or problem.rirs, limit=1)
    assert set(vars(seen[0])) == {"rirs", "observed", "fs", "spacing", "speed_of_sound"}
    assert seen[0].rirs.base is None and not seen[0].rirs[~seen[0].observed].any()


@pytest.mark.parametrize(("task", "field"), [("interp", "rirs"), ("ssl", "signals")])
def test_training_cases_follow_their_seed(task, field):
    first, second = (getattr(p, field) for p, _ in islice(rirbench.training_cases(task, seed=1), 2))
    again, other = (
        getattr(next(rirbench.training_cases(task, seed=seed))[0], field) for seed in (1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, second) and not np.array_equal(first, other)


def test_a_moved_file_keeps_its_results_and_an_edited_one_does_not(cli, array):
    np.savez("a.npz", rirs=array, fs=8000)
    Path("elsewhere").mkdir()
    run = [
        "run",
        "--task",
        "interp",
        "--methods",
        "li",
        "--spacing",
        "0.03",
        "--jobs",
        "1",
        "--data",
    ]
    cli(*run, "a.npz")
    shutil.move("a.npz", "elsewhere")
    assert "0 to solve" in cli(*run, "elsewhere/a.npz").stderr
    np.savez("elsewhere/a.npz", rirs=array[::-1], fs=8000)
    assert "10 to solve" in cli(*run, "elsewhere/a.npz").stderr
    assert len(Path("results/results.csv").read_text().splitlines()) == 11

    np.savez("a.npz", rirs=array, fs=8000)  # Another file of the same name.
    assert "data-a-npz-2: 10 to solve" in cli(*run, "a.npz").stderr
    assert len(Path("results/results.csv").read_text().splitlines()) == 21
    assert "data-a-npz: 0 to solve" in cli(*run, "elsewhere/a.npz").stderr


def test_a_suite_never_hides_the_results_of_a_namesake(cli, root):
    for day, direction in [("day1", "10,"), ("day2", "11,")]:
        Path(day).mkdir()
        text = (root / "datasets/sim-quick.toml").read_text()
        Path(day, "lab.toml").write_text(
            text.replace("[10, 42, 74, 106, 138, 170]", f"[{direction}]")
        )
    cli("run", "--suite", "day1/lab.toml", "--methods", "li")
    refusal = cli("run", "--suite", "day2/lab.toml", "--methods", "li", status=2).stderr
    assert "another suite named lab" in refusal and len(rirbench.load("results")) == 2


def test_several_suites_take_the_methods_of_their_tasks(cli):
    suites = "sim-quick,sim-doa,surface-quick"
    cli("run", "--suite", suites, "--methods", "li,gcc-phat", "--limit", "2", "--jobs", "1")
    counts = rirbench.load("results", methods="li,gcc-phat").groupby(["suite", "method"]).size()
    expected = [("sim-doa", "li"), ("sim-quick", "li"), ("surface-quick", "gcc-phat")]
    assert counts.to_dict() == dict.fromkeys(expected, 2)
    assert "None of those" in cli("run", "--suite", suites, "--methods", "li", status=2).stderr


@pytest.mark.parametrize("module", ["click", "numpy", "rirbench.bench.running.runner"])
@pytest.mark.parametrize(
    ("fault", "status", "line"),
    [
        ("os.kill(os.getpid(), 2)", 130, "Interrupted."),
        ("bytearray(2**60)", 2, "too little memory"),
    ],
)
def test_ctrl_c_or_no_memory_while_starting_is_one_line(shell, module, fault, status, line):
    script = (
        "import os, signal, sys; signal.signal(2, signal.default_int_handler)\n"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] == '{module}' and {fault})\n"
        "from rirbench.__main__ import main; main()"
    )
    run = ["run", "--task", "interp", "--methods", "li"]
    message = shell(sys.executable, "-c", script, *run, status=status).stderr.strip()
    assert line in message and "\n" not in message


def test_a_code_page_without_a_sign_costs_only_that_sign(shell):
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = shell(
        "rirbench", "run", "--task", "interp", "--methods", "li", "--limit", "2", env=variables
    )
    assert "| li " in done.stdout

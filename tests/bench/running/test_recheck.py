"""The recheck, and methods that must not reach each other."""

import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import rirbench

COUNTED = "open('calls', 'a').write('x')\n"
MEMORY = "seen = globals().setdefault('seen', [])\nseen.append(1)\n"
MEMORY += "return problem.values.mean() + (len(seen) == 1) * 5"


def calls():
    count = len(Path("calls").read_text())
    Path("calls").write_text("")
    return count


def test_a_change_that_no_hash_sees_is_solved_again_and_never_mixed(toy, shell, monkeypatch):
    toy.add("mine", COUNTED + "return float(os.environ['ANSWER'])")
    run = toy.command("mine", "--jobs", "1", recheck=True)
    monkeypatch.setenv("ANSWER", "10")
    shell(*run)
    assert 8 < calls() <= 10
    assert "0 to solve" in shell(*run).stderr and calls() == 1

    monkeypatch.setenv("ANSWER", "20")
    refusal = shell("rirbench", "publish", *toy.plugins, status=2).stderr
    assert "no longer gives its stored result" in refusal and not Path("leaderboards").exists()
    messages = shell(*run, "--limit", "2", "--fresh").stderr
    assert "mine is solved again" in messages and "6 results are excluded as stale" in messages
    assert list(toy.results().query("method == 'mine'").miss) == [20, 20]


def test_a_failed_recheck_loses_no_result(toy, shell, monkeypatch):
    toy.add("mine", "return float(os.environ['ANSWER'])")
    run = toy.command("mine", "--limit", "1", recheck=True)
    shell(*run, env=os.environ | {"ANSWER": "10"})
    done = shell(*run)
    assert "KeyError" in done.stderr and "mine (not rechecked)" in done.stdout
    assert list(toy.results().query("method == 'mine'").miss) == [10]


def test_a_shipped_method_is_never_rechecked(cli, monkeypatch):
    run = ["run", "--task", "interp", "--methods", "li", "--limit", "2", "--jobs", "1"]
    cli(*run)
    monkeypatch.setattr("subprocess.Popen", None)
    assert "0 to solve" in cli(*run).stderr
    cli("publish")


def test_a_method_with_a_memory_has_no_rank_and_is_not_published(toy, shell):
    toy.add("warm", MEMORY)
    toy.add("biased", "return problem.values.mean() + 2")
    run = toy.command("warm,biased", "--jobs", "1", recheck=True)
    # As if it had been killed before its recheck.
    assert "warm (not rechecked)" in shell(*run, "--no-recheck").stdout
    publish = ["rirbench", "publish", "--methods", "warm", *toy.plugins]
    assert "no longer gives" in shell(*publish, status=2).stderr
    assert "`not rechecked`" in shell(*publish, "--no-recheck", "--to", "trusting").stderr
    check = ["rirbench", "check", "--against", "trusting", "--jobs", "1", *toy.plugins]
    assert "warm: not repeatable" in shell(*check, status=1).stdout

    lines = shell(*run, status=1).stdout.splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:3]] for line in lines if line[:1] == "|"]
    assert cells[-1] == ["–", "warm (not repeatable)"] and cells[2][0] == "1"
    assert "not repeatable" in shell(*publish, "--no-recheck", status=2).stderr


def test_a_method_that_varies_keeps_its_rank_and_is_never_reused(toy, shell):
    toy.add("dice", "return 1e6 * np.random.default_rng().random()")
    run = toy.command("dice", "--jobs", "1", "--where", "spread=1", recheck=True)
    done = shell(*run)
    assert "`tolerances`" in done.stderr and "--no-recheck" in done.stderr
    (row,) = [line for line in done.stdout.splitlines() if "| dice (varies)" in line]
    assert row.split("|")[1].strip().isdecimal()
    again = shell(*run).stderr
    assert "nothing can be verified" in again and "4 to solve" in again
    shell("rirbench", "publish", *toy.plugins)
    assert "dice (varies)" in Path("leaderboards/toy-quick.md").read_text(encoding="utf-8")


def test_a_script_with_no_guard_runs_once_and_its_functions_memory_shows(shell):
    Path("script.py").write_text(
        "import rirbench\nprint('started')\nseen = []\n"
        "def warm(problem):\n    seen.append(1)\n    return problem.rirs * (len(seen) > 1)\n"
        "print(*set(rirbench.run('interp', warm, limit=2).recheck))\n"
    )
    assert shell(sys.executable, "script.py").stdout == "started\nnot repeatable\n"


def test_a_function_that_cannot_be_pickled_runs_and_is_marked(caplog):
    lock = threading.Lock()

    def locked(problem):
        with lock:
            return problem.rirs

    results = rirbench.run("interp", locked, limit=2)
    assert set(results.status) == {"ok"} and set(results.recheck) == {"not rechecked"}
    assert "cannot be pickled" in caplog.text


def test_no_method_changes_what_another_gives(toy, shell):
    Path("elsewhere").mkdir()
    Path("answer").write_text("10")
    toy.add("meddler", "os.chdir('elsewhere')\nnp.pi = 0\nreturn 0")
    Path("meddler.py").write_text(Path("meddler.py").read_text() + "np.e = 0\n")
    toy.add("reader", "return float(open('answer').read()) + np.pi + np.e")
    shell(*toy.command("meddler,reader", "--jobs", "1", "--limit", "1"))
    assert toy.results().set_index("method").miss["reader"] == pytest.approx(10 + np.pi + np.e)


def test_a_method_in_this_process_leaves_the_working_directory_alone():
    def wanders(problem):
        os.chdir("..")
        return problem.rirs

    before = Path.cwd()
    rirbench.run("interp", wanders, limit=1, recheck=False)
    assert Path.cwd() == before


def test_global_generators_give_the_same_everywhere_and_the_callers_stay_as_they_were(cli):
    Path("dice.py").write_text(
        "import random, numpy as np, rirbench\n"
        "def solve(problem, *, state):\n    import torch\n"
        "    return problem.rirs * (state + np.random.rand() + torch.rand(1).item())\n"
        "@rirbench.hookimpl\ndef rirbench_methods():\n"
        "    return [rirbench.Method('dice', task='interp', solve=solve, setup=lambda: "
        "random.random())]\n"
    )
    run = ["--task", "interp", "--methods", "dice", "--limit", "2", "--jobs", "1"]
    cli("run", *run, "--plugin", "dice.py", "--no-recheck")
    np.random.seed(5)
    here = rirbench.run("interp", "dice", limit=2, plugins="dice.py", recheck=False)
    assert np.random.rand() == np.random.RandomState(5).rand()
    assert list(here.nmse) == list(rirbench.load("results", methods="dice").nmse)
    case = rirbench.cases("sim-quick", limit=2, plugins="dice.py")[1]
    assert (
        rirbench.score(case, rirbench.solve("dice", case))["nmse"] == here.nmse[1] != here.nmse[0]
    )

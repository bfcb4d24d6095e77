"""The recheck, and methods that must not reach each other."""

import os
import re
import sqlite3
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest

import rirbench

COUNTED = "open('calls', 'a').write('x')\n"
MEMORY = "seen = globals().setdefault('seen', [])\nseen.append(1)\n"
MEMORY += "return problem.values.mean() + (len(seen) == 1) * 5"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Keep notes of hidden memories out of the user's cache, where a later run would find them."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def calls():
    count = len(Path("calls").read_text())
    Path("calls").write_text("")
    return count


def test_a_change_that_no_hash_sees_is_solved_again_and_never_mixed(toy, shell, monkeypatch):
    toy.add("mine", COUNTED + "return float(os.environ['ANSWER'])")
    run = toy.command("mine", "--jobs", "1", recheck=True)
    monkeypatch.setenv("ANSWER", "10")
    shell(*run)
    assert 8 < calls() <= 11
    assert "0 to solve" in shell(*run).stderr and calls() == 8  # They are so quick that all are.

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


ON_DISK = {
    "file": """
        count = int(Path("state").read_text()) if Path("state").exists() else 0
        Path("state").write_text("1")
    """,
    "appended file": """
        open("state", "a").write("x")
        count = len(open("state").read()) - 1
    """,
    "database": """
        with __import__("sqlite3").connect("state.db") as base:
            base.execute("create table if not exists seen(x)")
            (count,) = base.execute("select count(*) from seen").fetchone()
            base.execute("insert into seen values (1)")
    """,
    "file that another program writes": """
        count = len(open("state").read()) if Path("state").exists() else 0
        os.system("echo x >> state")
    """,
    "file that Python never opens": """
        count = int(os.popen("cat state 2>/dev/null; echo 1 > state").read() or 0)
    """,
}


@pytest.mark.parametrize(
    ("kind", "noise"), [*((kind, 0) for kind in ON_DISK), ("file that Python never opens", 0.1)]
)
def test_a_memory_on_disk_has_no_rank_in_any_folder(toy, cli, kind, noise):
    answer = (
        f"problem.values.mean() + 50 * (not count) + {noise} * np.random.default_rng().random()"
    )
    toy.add("warm", f"{textwrap.dedent(ON_DISK[kind])}return {answer}")
    for out in ("first", "second"):
        done = cli(*toy.command("warm", "--out", out, "--limit", "4", recheck=True)[1:], status=1)
        assert re.search(r"\| – +\| warm \(not repeatable\)", done.stdout)
        assert "not repeatable" in cli("publish", out, *toy.plugins, status=2).stderr


def test_a_memory_on_disk_is_not_held_against_another_method_of_its_file(toy, cli):
    body = textwrap.dedent(ON_DISK["file that Python never opens"])
    toy.add("warm", f"{body}return problem.values.mean() + 50 * (not count)")
    neighbour = (
        "def cold(problem):\n    return 1\n"
        "@rirbench.hookimpl(specname='rirbench_methods')\ndef rirbench_neighbours():\n"
        "    return [rirbench.Method('cold', task='toy', solve=cold)]\n"
    )
    Path("warm.py").write_text(Path("warm.py").read_text() + neighbour)
    run = toy.command("warm,cold", "--limit", "4", "--jobs", "1", recheck=True)[1:]
    for out in ("first", "second"):
        table = cli(*run, "--out", out, status=1).stdout
        assert "warm (not repeatable)" in table and re.search(r"\| \d +\| cold  ", table)


def test_a_memory_that_is_loaded_on_import_and_already_full_is_seen(toy, cli):
    Path("state").write_text("1")
    toy.add("warm", "Path('state').write_text('1')\nreturn STATE")
    Path("warm.py").write_text(Path("warm.py").read_text() + "STATE = int(open('state').read())\n")
    done = cli(*toy.command("warm", "--limit", "2")[1:], status=1)
    assert "reads and rewrites 'state'" in done.stderr


def test_a_memory_in_a_global_is_not_excused_by_noise(toy, cli):
    toy.add("warm", f"{MEMORY} + np.random.default_rng().random() / 30")
    done = cli(*toy.command("warm", "--limit", "3", recheck=True)[1:], status=1)
    assert "warm (not repeatable)" in done.stdout


def test_logs_caches_and_scratch_files_are_no_memory(toy, cli):
    Path("numba.py").write_text(
        "def index():\n    old = open('index').read()\n    open('index', 'w').write(old + 'x')\n"
    )
    Path("index").write_text("x")
    with sqlite3.connect("constants.db") as base:
        base.execute("create table constants as select 0")
    body = """
        import numba, sqlite3, tempfile
        numba.index()
        print("solving", file=open("log", "a"), flush=True)
        print("solving", file=open("other-log", "a+"), flush=True)
        if not Path("matrix.npy").exists():
            np.save("matrix.npy", np.eye(3))
        np.save("scratch.npy", problem.values)
        with tempfile.TemporaryDirectory() as folder:
            sqlite3.connect(f"{folder}/own.db").execute("create table scratch(x)")
        (zero,) = sqlite3.connect("constants.db").execute("select * from constants").fetchone()
        return np.load("scratch.npy").mean() * np.load("matrix.npy")[0, 0] + zero
    """
    toy.add("tidy", body)
    for out in ("first", "second"):
        table = cli(*toy.command("tidy", "--out", out, recheck=True)[1:]).stdout
        assert re.search(r"\| 1 +\| tidy  ", table)


def test_a_grid_over_suites_has_one_worker_and_one_fresh_process(toy, cli):
    Path("other.toml").write_text('task = "toy"\nconditions.draw = [7, 8]\n')
    task = Path("toy_task.py")
    counted = "def build(self):\n        open('builds', 'a').write(f'{self} ')"
    task.write_text(task.read_text().replace("def build(self):", counted))
    body = "print(os.getpid(), file=open('pids', 'a'), flush=True)\nreturn shift"
    toy.add("mine", body, "problem, *, shift=0")
    toy.add("rival", "return 1")
    run = toy.command("mine[shift=1|2|3],rival", "--suite", "toy-quick,other.toml", recheck=True)
    cli(*run[1:])
    assert len(set(Path("pids").read_text().split())) == 2
    assert Path("builds").read_text().count("draw") == 10


def test_rows_that_meet_in_a_global_are_solved_again_apart(toy, cli):
    toy.add("net", "return globals().setdefault('model', weights)", "problem, *, weights=0")
    run = toy.command("net[weights=10|20]", "--where", "draw=0", recheck=True)[1:]
    for _ in range(2):
        messages, table = cli(*run).stderr, toy.results().query("method != 'nought'")
        assert list(table.miss) == [10, 20] * 2 and "recheck" not in table
    assert "0 to solve" in messages


def test_a_change_to_the_slower_cases_alone_is_solved_again(toy, cli, monkeypatch):
    body = "if problem.values.mean() < 2.5:\n    return 0\nsum(range(10**5))\n"
    toy.add("mine", body + "return float(os.environ['ANSWER'])")
    for answer in ("10", "20"):
        monkeypatch.setenv("ANSWER", answer)
        cli(*toy.command("mine", recheck=True)[1:])
    assert toy.results().miss.max() == 17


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

"""What is reused, what is run again, and what is published."""

from pathlib import Path

import pandas as pd
import pytest

import rirbench
from rirbench.bench.results.store import Store
from rirbench.core import fingerprint


def calls(name):
    """How often that method has run since the last look."""
    log = Path(f"{name}.calls")
    count = len(log.read_text()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


def add_counted(toy, name, answer, declared=""):
    toy.add(name, f"open('{name}.calls', 'a').write('x')\n{answer}", declared=declared)


def test_an_edit_reruns_that_method_alone(toy, shell):
    Path("helper.py").write_text("from deeper import OFFSET\n")
    Path("deeper.py").write_text("OFFSET = 1\n")
    Path("weights").write_text("1")
    add_counted(toy, "first", "import helper\nreturn helper.OFFSET", "files=['weights']")
    add_counted(toy, "second", "return 2")

    def rerun(methods="first,second"):
        shell(*toy.command(methods))
        return calls("first"), calls("second")

    assert rerun() == (8, 8)
    assert rerun() == (0, 0)
    Path("deeper.py").write_text("OFFSET = 5\n")
    assert rerun() == (8, 0)
    assert toy.results().query("method == 'first'").miss.max() == 5
    Path("weights").write_text("2")
    assert rerun() == (8, 0)
    add_counted(toy, "second", "return 3")
    assert rerun() == (0, 8)

    # Neither words nor layout count.
    Path("deeper.py").write_text('"""A docstring."""\n\nOFFSET = (5)  # A comment.\n')
    assert rerun() == (0, 0)
    shell(*toy.command("second", "--fresh"))
    assert calls("second") == 8

    # A changed metric scores every stored method again, even one that was not asked for.
    metrics = Path("toy_metrics.py")
    metrics.write_text(metrics.read_text().replace("abs(", "10 * abs("))
    assert rerun("second") == (0, 0)
    assert toy.results().query("method == 'first'").miss.max() == 50


def test_an_upgrade_hides_no_result_that_was_not_asked_for(root, monkeypatch):
    run = {"limit": 1, "out": "results", "plugins": root / "examples/nearest.py"}
    rirbench.run("interp", "li,nearest", **run)
    monkeypatch.setattr(fingerprint, "version", lambda name: "99")
    rirbench.run("interp", "spline", **run)
    assert set(rirbench.load("results").method) == {"li", "nearest", "spline", "zero"}


def test_a_table_never_mixes_two_versions_of_a_method(toy, shell):
    toy.add("mine", "return 1")
    shell(*toy.command("mine"))
    toy.add("mine", "return 20")
    shell(*toy.command("mine", "--limit", "2"))
    assert list(toy.results().query("method == 'mine'").miss) == [20, 20]
    assert "2/8 cases" in Path("results/toy-quick.md").read_text()


def test_failed_and_damaged_results_are_tried_again(toy, shell):
    add_counted(toy, "flaky", "return float(Path('answer').read_text())")
    shell(*toy.command("flaky"), status=1)
    Path("answer").write_text("1")
    calls("flaky")
    shell(*toy.command("flaky"))
    assert calls("flaky") == 8
    next(Path("results/records/toy-quick/flaky").iterdir()).write_bytes(b"PK")
    shell(*toy.command("flaky"))
    assert calls("flaky") == 1


def test_a_damaged_estimate_is_solved_again(cli):
    run = ["run", "--task", "interp", "--methods", "li", "--limit", "1", "--jobs", "1"]
    cli(*run)
    (file,) = Path("results/records/sim-quick/li").iterdir()
    with file.open("r+b") as stored:
        stored.seek(20_000)
        stored.write(bytes(range(64)))
    assert "damaged" in cli("report", "--format", "html").stderr
    assert "1 to solve" in cli(*run).stderr and "0 to solve" in cli(*run).stderr


@pytest.mark.parametrize(
    ("body", "parameters", "declared"),
    [
        ("return state", "problem, *, state", "setup=lambda: float(Path('w/1').read_text())"),
        ("return np.fromfile(weights, sep=' ')[0]", "problem, *, weights=Path('w/1')", ""),
        ("return float(max(Path('w').iterdir()).read_text())", "problem", ""),
        ("return __import__('loads_early').W", "problem", ""),
    ],
)
def test_weights_count_without_being_declared(toy, shell, body, parameters, declared):
    Path("w").mkdir()
    Path("w/1").write_text("1")
    Path("loads_early.py").write_text("W = float(open('w/1').read())\n")
    toy.add("net", body, parameters, declared)
    run = toy.command("net", "--limit", "1", "--jobs", "1")
    shell(*run)
    assert "0 to solve" in shell(*run).stderr
    Path("w/2" if "max" in body else "w/1").write_text("7")
    assert "net has changed" in shell("rirbench", "publish", *toy.plugins, status=2).stderr
    shell(*run)
    assert list(toy.results().query("method == 'net'").miss) == [7]


def test_files_that_threads_read_all_count(toy, shell):
    body = """
        from concurrent.futures import ThreadPoolExecutor
        return sum(ThreadPoolExecutor(4).map(lambda n: float(open(f"w{n}").read()), range(4)))
    """
    toy.add("net", body)
    for number in range(4):
        Path(f"w{number}").write_text("1")
    shell(*toy.command("net", "--limit", "1"))
    results = Store(Path("results")).results("toy-quick")
    assert {name for r in results.records for name in r.files} == {"w0", "w1", "w2", "w3"}


def test_no_file_is_hashed_while_no_method_works(monkeypatch, root):
    rirbench.run("interp", "nearest", limit=1, plugins=root / "examples/nearest.py", recheck=False)
    hashed = []
    monkeypatch.setattr(fingerprint, "content_hash", hashed.append)
    monkeypatch.syspath_prepend(".")
    Path("large").write_text("x")
    Path("opens_on_import.py").write_text("DATA = open('large').read()\n")
    assert __import__("opens_on_import").DATA == "x" and not hashed


def test_a_result_is_stored_under_the_code_that_made_it(toy, shell):
    Path("late.py").write_text("ANSWER = 1\n")
    toy.add("editor", "os.system('echo ANSWER = 50 > late.py')\nreturn 0")
    toy.add("mine", "import late\nreturn late.ANSWER")
    run = toy.command("editor,mine", "--limit", "1", "--jobs", "1")
    assert "mine: 1 results are excluded as stale" in shell(*run, status=1).stderr
    Path("late.py").write_text("ANSWER = 1\n")
    shell(*run)
    assert list(toy.results().query("method == 'mine'").miss) == [1]


def test_a_users_method_is_kept_apart_from_its_shipped_namesake(cli, root):
    def li(problem):
        return 0 * problem.rirs

    rirbench.run("interp", "li", limit=2, out="results")
    joined = rirbench.run("interp", [li], limit=2, out="results", with_published=True)
    for table in (joined, rirbench.load("results")):
        means = table.groupby("method").nmse.mean()
        assert means["li"] == 0 and means["li (rirbench)"] < -4

    Path("mine.py").write_text(
        (root / "examples/nearest.py").read_text().replace('"nearest"', '"zero"')
    )
    table = cli("run", "--task", "interp", "--methods", "zero", "--plugin", "mine.py").stdout
    assert "| zero (rirbench) (chance)" in table and "| zero  " in table
    cli("publish", "--methods", "zero", "--plugin", "mine.py")
    assert "12 results compared" in cli("check", "--plugin", "mine.py").stdout


def test_options_leave_the_random_stream_alone_and_a_seed_changes_it(toy, shell):
    toy.add("dice", "return rng.random() + shift", "problem, *, rng, shift=0.0")
    table = shell(*toy.command("dice,dice[shift=1],dice[seed=1]", "--limit", "1")).stdout
    miss = toy.results().set_index("method").miss
    assert (
        miss["dice[shift=1]"] == pytest.approx(miss["dice"] + 1)
        and miss["dice[seed=1]"] != miss["dice"]
    )
    assert "dice (2 seeds)" in table


def test_publishing_keeps_scores_and_loses_nothing_unasked(toy, shell):
    toy.add("mine", "return 1")
    shell(*toy.command("mine,mean"))
    publish = ["rirbench", "publish", "results", "--to", "boards", *toy.plugins]
    shell(*publish)
    assert {file.suffix for file in Path("boards").rglob("*.*")} == {".md", ".json", ".jsonl"}
    assert not any(str(Path.cwd()) in file.read_text() for file in Path("boards").rglob("*.*"))
    assert len(pd.read_json("boards/records/toy-quick/mine.jsonl", lines=True)) == 8
    assert "published" in shell(*toy.command("mine", "--out", "boards"), status=2).stderr

    toy.add("mine", "return 2")
    shell(*toy.command("mine", "--limit", "3"))
    assert "drop 5 published results of mine" in shell(*publish, status=2).stderr
    shell(*publish, "--replace")
    assert len(pd.read_json("boards/records/toy-quick/mine.jsonl", lines=True)) == 3


def test_no_file_of_the_users_is_replaced(cli):
    Path("results.csv").write_text("my own\n")
    assert (
        "results.csv"
        in cli("run", "--task", "interp", "--methods", "li", "--out", ".", status=2).stderr
    )
    assert Path("results.csv").read_text() == "my own\n"


def test_what_another_program_writes_for_a_method_is_not_its_input(toy, shell):
    toy.add(
        "wrapper",
        "os.system(f'sleep 0.02; echo {problem.values.mean()} > answer')\n"
        "return float(open('answer').read())",
    )
    shell(*toy.command("wrapper", "--jobs", "1"))
    assert "0 to solve" in shell(*toy.command("wrapper")).stderr

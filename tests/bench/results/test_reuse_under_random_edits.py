"""The two rules for results, under random edits, runs, kills and publishing.

Each method's answer and each score has a closed form, so what a fresh run would give is known
without asking the harness.
"""

import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import rirbench
from rirbench.bench.results.store import Store
from rirbench.core.imports import trace_imports

CASES = 4
PLUGIN = """
import os, signal, sqlite3, sys
from pathlib import Path
import numpy as np, rirbench, {name}_helper as helper
seen = []
def load():
    return float(Path("{name}.weights").read_text())
def solve(problem, *, state, gain: float = {default}):
    open("calls", "a").write("x")
    if os.path.getsize("calls") == int(os.environ.get("KILL_AT", 0)):
        os.kill(os.getppid(), signal.SIGKILL)
        signal.pause()
    answer = problem.values[0] * gain + {method} + 10 * helper.OFFSET + 100 * state
    answer += 1000 * int(os.environ["{name}_variable"])
    answer += 10_000 * int(os.popen("cat {name}.model").read())
    answer += np.random.default_rng().random() * {noise}
    return answer + remembered("{memory}") / 4
def remembered(where):
    count = 0
    if where == "global":
        count = len(seen)
        seen.append(1)
    elif where == "file":
        count = len(Path("{name}.state").read_text())
        Path("{name}.state").write_text("x" * (count + 1))
    elif where == "database":
        with sqlite3.connect("{name}.db") as base:
            base.execute("insert into seen values (1)")
            count = base.execute("select count(*) from seen").fetchone()[0]
    return count
@rirbench.hookimpl
def rirbench_methods():
    return [rirbench.Method("{name}", task="toy", solve=solve, setup=load)]
"""
STOPPED_PUBLISH = """
import os, sys
left, is_killed = [int(sys.argv.pop(1))], sys.argv.pop(1) == "kill"
def stop(event, arguments):
    if event == "os.rename" and ".rirbench-" in str(arguments[0]):
        left[0] -= 1
        if not left[0]:
            os._exit(9) if is_killed else None
            raise OSError(28, "No space left on device")
sys.addaudithook(stop)
from rirbench.__main__ import main
main()
"""
SEEN = ("method", "helper", "default", "weights")
UNSEEN = ("variable", "model")


class Project:
    """A user's folder, whose every part is a number that can be edited."""

    def __init__(self, toy, root, memory="global", noise=0):
        """A method's `memory` lies there, and comes with that much `noise`, while it has one."""
        self.memory, self.noise = memory, noise
        for name in "ab":
            Path(f"{name}.state").write_text("x")
            sqlite3.connect(f"{name}.db").execute("create table seen(x)")
        parts = (*SEEN, "memory", *UNSEEN)
        self.state = {(name, part): 1 for name in "ab" for part in parts}
        self.state |= {"scene": 1, "metric": 1, "words": 1}
        self.task = (root / "tests/toy_task.py").read_text()
        self.plugins = [*toy.plugins, "--plugin", "a.py", "--plugin", "b.py"]
        self.ran = {}

    def write(self, monkeypatch):
        state = self.state
        for name in "ab":
            values = {part: state[name, part] for part in ("method", "default")}
            memory, noise = (self.memory, self.noise) if self.remembers(name) else ("", 0)
            text = PLUGIN.format(name=name, memory=memory, noise=noise, **values)
            Path(f"{name}.py").write_text(f'"{state["words"]}"{text}')
            Path(f"{name}_helper.py").write_text(f"OFFSET = {state[name, 'helper']}\n")
            Path(f"{name}.weights").write_text(str(state[name, "weights"]))
            Path(f"{name}.model").write_text(str(state[name, "model"]))
            monkeypatch.setenv(f"{name}_variable", str(state[name, "variable"]))
        Path("toy_metrics.py").write_text(
            "def score(problem, truth, estimate):\n"
            f"    return {{'miss': {state['metric']} * abs(estimate.mean - truth)}}\n"
        )
        Path("toy_scene.py").write_text(f"SHIFT = {state['scene']}\n")
        text = self.task.replace("self.draw + self.spread *", "self.draw + SHIFT + 0 *")
        text = text.replace("import rirbench\n", "import rirbench\nfrom toy_scene import SHIFT\n")
        Path("toy_task.py").write_text(text.replace("[1, 2]", "[1]"))
        Path("calls").write_text("")

    def remembers(self, name):
        return self.state[name, "memory"] == 2

    def identity(self, name):
        return *(value for key, value in self.state.items() if key[0] == name), self.state["scene"]

    def fresh(self, name, draw):
        """The score of that case, solved alone."""
        state, answer = self.state, 0
        if name != "nought":
            answer = (draw + state["scene"]) * state[name, "default"] + state[name, "method"]
            answer += 10 * state[name, "helper"] + 100 * state[name, "weights"]
            answer += 1000 * state[name, "variable"] + 10_000 * state[name, "model"]
        return state["metric"] * abs(answer - draw)

    def run(self, names, limit):
        """Return the command of a run, and note the state in which its results are solved."""
        self.ran |= {(name, draw): dict(self.state) for name in names for draw in range(limit)}
        methods = ["--methods", ",".join(names), "--limit", limit, "--jobs", "1"]
        return ["rirbench", "run", "--task", "toy", *methods, *self.plugins]

    def refusals(self, stored, names):
        """Return the messages with which publishing those methods' stored rows may be refused."""
        absent = set(names) - {name for name, _ in stored} if len(names) == 1 else ()
        reasons = {f"Unknown method among the results, '{name}'" for name in absent}
        for name, draw in (key for key in stored if key[0] in names):
            then, subject = self.ran[name, draw], f"{name} on toy-quick is not published, because"
            edited = {
                part for part in (*SEEN, *UNSEEN) if then[name, part] != self.state[name, part]
            }
            remembered = then[name, "memory"] == 2
            if edited.intersection(SEEN) or remembered != self.remembers(name):
                reasons.add(f"{subject} {name} has changed since it was run")
            if remembered:
                reasons.add(f"{subject} it is not repeatable")
            if remembered or edited.intersection(UNSEEN):
                reasons.add(f"{name} no longer gives its stored result on toy-quick")
            if then["scene"] != self.state["scene"]:  # The chance method's file imports the scene.
                reasons.add("nought on toy-quick is not published, because nought has changed")
        return reasons


def rows(table):
    return {(row.method, row.draw): row.miss for row in table.dropna(subset="miss").itertuples()}


def published():
    return rows(rirbench.load("leaderboards")) if Store.open("leaderboards").suites() else {}


def published_files():
    return {path: path.read_bytes() for path in Path("leaderboards").rglob("*") if path.is_file()}


def times(keys):
    """How long those stored results took, which tells each solving from any other."""
    store = Store(Path("results"))
    records = store.records("toy-quick", store.entries("toy-quick"))
    return {
        (r.method, r.case): r.seconds for r in records if (r.method, r.conditions["draw"]) in keys
    }


def check_run(project, toy, shell, names, limit, solved):
    """`solved` has the state in which each result that may be reused was solved."""
    wanted = {(name, draw) for draw in range(limit) for name in names}
    needed = [key for key in wanted if solved.get(key) != project.identity(key[0])]
    before = rows(toy.results()) if Path("results/results.csv").exists() else {}
    reusable = times(wanted.difference(needed))
    remembering = set(filter(project.remembers, names))
    messages = shell(*project.run(names, limit), status=int(bool(remembering))).stderr
    table = toy.results()
    shown = rows(table)
    assert shown.keys() >= wanted
    marked = set(table.method[table.get("recheck", table.status) == "not repeatable"])
    assert marked & set(names) == remembering
    unasked = re.search("not rechecked: (.*)\\.", messages)
    excused = remembering | set(unasked[1].split(", ") if unasked else ()) - set(names)
    for (name, draw), miss in shown.items():
        assert miss == project.fresh(name, draw) or name in excused, (name, draw, messages)
    for name, _ in before.keys() - shown.keys():
        assert re.search(f" {name}: .*excluded as stale", messages)
    assert times(wanted.difference(needed)) == reusable, "solved again without need"
    solved |= {key: project.identity(key[0]) for key in wanted if key[0] not in remembering}


def check_refusal(project, toy, names, status, message):
    """The model of the project must give the reason that `publish` states."""
    reasons = project.refusals(rows(toy.results()), names)
    assert status == 2 and any(reason in message for reason in reasons), (message, reasons)


def check_published(project, before, after, was):
    """Each method's rows are all as a fresh run gives them, or all as they were published."""
    is_comparable = was == (project.state["scene"], project.state["metric"])
    for name in {name for name, _ in after}:
        own = {key: miss for key, miss in after.items() if key[0] == name}
        is_fresh = all(miss == project.fresh(*key) for key, miss in own.items())
        assert is_fresh or (is_comparable and own.items() <= before.items()), own


@pytest.mark.parametrize(
    ("seed", "memory", "noise"), [(0, "global", 1e-3), (1, "file", 0), (2, "database", 1)]
)
def test_no_table_differs_from_a_fresh_runs(toy, root, shell, monkeypatch, seed, memory, noise):
    project, rng = Project(toy, root, memory, noise), random.Random(seed)
    project.state["a", "memory"] = 2
    publish = ["publish", "--replace", *project.plugins]
    solved, was = {}, None
    edits = [key for key in project.state for _ in range(1 + (key[1] in (*UNSEEN, "memory")))]
    rounds = ["publish", "two at once", rng.choice(["fail", "kill a publish"]), "kill a run"]
    for action in [step for x in rng.sample(rounds, len(rounds)) for step in ("run", x)] + ["run"]:
        # Most publishes come straight after their run, so that they have something to publish.
        for key in rng.sample(edits, rng.choice([1, 2, 3] if "run" in action else [0, 0, 1])):
            project.state[key] = rng.choice([1, 2, 3])  # It may undo an earlier edit.
            if key[1] in UNSEEN:
                solved = {other: x for other, x in solved.items() if other[0] != key[0]}
        project.write(monkeypatch)
        names, limit = rng.choice([["a"], ["b"], ["a", "b"], ["a", "b"]]), rng.choice([2, CASES])
        if action == "run":
            check_run(project, toy, shell, names, limit, solved)
            continue
        if action == "kill a run":
            variables = os.environ | {"KILL_AT": str(rng.randint(1, limit))}
            shell(*project.run(names, limit), "--fresh", status=-signal.SIGKILL, env=variables)
            solved = {key: x for key, x in solved.items() if key[0] not in names}
            Path("results/results.csv").unlink()  # It has rows that --fresh has removed.
            continue
        before, files = published(), published_files()
        if action == "two at once":
            commands = {(name,): ["rirbench", *publish, "--methods", name] for name in "ab"}
        elif action == "publish":
            commands = {("a", "b"): ["rirbench", *publish]}
        else:
            stop = [str(rng.randint(1, 14)), action.split()[0]]
            commands = {("a", "b"): [sys.executable, "-c", STOPPED_PUBLISH, *stop, *publish]}
        started = {
            chosen: subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            for chosen, command in commands.items()
        }
        messages = {chosen: process.communicate()[1] for chosen, process in started.items()}
        after, refused, stopped = published(), [], []
        for chosen, message in messages.items():
            status = started[chosen].returncode
            assert "Traceback" not in message
            if status == 0:
                assert {key for key in rows(toy.results()) if key[0] in chosen} <= after.keys()
            elif (action, status) == ("kill a publish", 9) or "No space left" in message:
                stopped.append(chosen)
            else:
                check_refusal(project, toy, chosen, status, message)
                assert {row for row in after.items() if row[0][0] in chosen} <= before.items()
                refused.append(chosen)
        if len(refused) == len(commands):
            assert published_files() == files
        elif after != before or not stopped:
            check_published(project, before, after, was)
            was = project.state["scene"], project.state["metric"]


def test_publishing_is_refused_just_while_a_run_would_give_other_results(
    toy, root, shell, monkeypatch
):
    project = Project(toy, root)
    publish, first = ["rirbench", "publish", "--replace", *project.plugins], dict(project.state)

    def check_refused():
        files, done = published_files(), shell(*publish, status=None)
        check_refusal(project, toy, ("a", "b"), done.returncode, done.stderr)
        assert published_files() == files

    project.write(monkeypatch)
    shell(*project.run(["a"], 2))
    shell(*publish)
    for key in [("a", "helper"), ("a", "weights"), ("a", "variable"), "scene"]:
        project.state = first | {key: 2}
        project.write(monkeypatch)
        check_refused()

    # A docstring changes no result, and a changed metric scores the stored estimates again.
    project.state = first | {"words": 2, "metric": 2}
    project.write(monkeypatch)
    shell(*publish)
    assert published() == {key: project.fresh(*key) for key in rows(toy.results())}

    project.state["a", "memory"] = 2
    project.write(monkeypatch)
    shell(*project.run(["a"], 2), status=1)
    check_refused()


def test_no_shipped_method_imports_the_harness_to_solve(shell):
    """Its fingerprint would not cover what it used of that."""
    script = """
        import pkgutil, sys
        from importlib.metadata import entry_points
        import rirbench
        rirbench.Method, rirbench.hookimpl, rirbench.Progress, rirbench.Unsupported
        rirbench.InterpProblem, rirbench.FieldProblem, rirbench.SslProblem
        before = set(sys.modules)
        plugins = [x.load() for x in entry_points(group="rirbench") if "_plugins." in x.value]
        for method in [method for plugin in plugins for method in plugin.rirbench_methods()]:
            [pkgutil.resolve_name(f) for f in method.functions if isinstance(f, str)]
        new = set(sys.modules) - before
        assert "rirbench_plugins.unet.solve" in new and "rirbench_plugins.unet.examples" not in new
        print(*{name.split(".")[1] for name in new if name.startswith("rirbench.")})
    """
    layers = set(shell(sys.executable, "-c", textwrap.dedent(script)).stdout.split())
    assert layers <= {"scenes", "acoustics", "metrics", "data", "hashing"}


def test_an_edit_to_the_harness_reruns_nothing(shell, root, monkeypatch):
    shutil.copytree(root / "rirbench", "rirbench", ignore=shutil.ignore_patterns("__pycache__"))
    run = [sys.executable, "-m", "rirbench", "run", "--task=interp", "--methods=li", "--limit=1"]
    shell(*run)
    for file in Path("rirbench").rglob("*.py"):
        file.write_text(file.read_text(encoding="utf-8") + "\nEDITED = 1\n", encoding="utf-8")
    messages = shell(*run).stderr
    assert "2 to score again" in messages and "0 to solve" in messages


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("toy_task.py", "self.draw + self", "0.01 + self.draw + self"), "built otherwise"),
        (("toy_metrics.py", "abs(", "2 * abs("), "metric has changed"),
        (("toy_task.py", '"Miss")', '"Miss", version=2)'), "metric has changed"),
    ],
)
def test_published_rows_of_another_scene_or_metric_are_excluded(
    toy, shell, monkeypatch, edit, message
):
    file, old, new = edit
    toy.add("mine", "return 1")
    shell(*toy.command("mean", "--out", "earlier"))
    shell("rirbench", "publish", "earlier", *toy.plugins)
    Path(file).write_text(Path(file).read_text().replace(old, new))
    shell(*toy.command("mine"))
    assert "Failed" in shell("rirbench", "check", *toy.plugins, status=1).stdout

    script = (
        "import rirbench, pathlib; from rirbench.bench.results import store\n"
        "store.shipped_folder = lambda package: pathlib.Path('leaderboards')\n"
        "table = rirbench.load(with_published=True, plugins='toy_task.py')\n"
        "print(sorted(set(table.dropna(subset='miss').method)))"
    )
    done = shell(sys.executable, "-c", script)
    assert (
        done.stdout == "['mine', 'nought']\n" and "mean: " in done.stderr and message in done.stderr
    )


@pytest.mark.parametrize(
    "source",
    [
        "from rirbench.scenes import aoa_of",
        "from rirbench import scenes\nscenes.aoa_of",
        "import rirbench as rb\nrb.scenes.aoa_of",
    ],
)
def test_a_method_depends_on_the_public_functions_that_it_uses(monkeypatch, tmp_path, source):
    Path("uses_scenes.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    modules = trace_imports(["uses_scenes"]).files
    assert "rirbench.scenes.bearings" in modules and "rirbench.scenes.signals" not in modules

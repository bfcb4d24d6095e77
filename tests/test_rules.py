"""The two rules for results, under random edits, runs, kills and publishing.

Each method's answer and each score has a closed form, so what a fresh run would give is known
without asking the harness.
"""

import io
import random
import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest

import rirbench
from rirbench.core.imports import trace_imports

CASES = 4
PLUGIN = """
import os, signal, sys
from pathlib import Path
import numpy as np, rirbench, {name}_helper as helper
def load():
    return float(Path("{name}.weights").read_text())
def solve(problem, *, state, gain: float = {default}):
    open("calls", "a").write("x")
    if os.path.getsize("calls") == int(os.environ.get("KILL_AT", 0)):
        os.kill(os.getppid(), signal.SIGKILL)
        signal.pause()
    return problem.values[0] * gain + {method} + 10 * helper.OFFSET + 100 * state
@rirbench.hookimpl
def rirbench_methods():
    return [rirbench.Method("{name}", task="toy", solve=solve, setup=load)]
"""


class Project:
    """A user's folder, whose every part is a number that can be edited."""

    def __init__(self, toy, root):
        parts = ("method", "helper", "default", "weights")
        self.state = {(name, part): 1 for name in "ab" for part in parts}
        self.state |= {"scene": 1, "metric": 1, "words": 1}
        self.task = (root / "tests/toy_task.py").read_text()
        self.plugins = [*toy.plugins, "--plugin", "a.py", "--plugin", "b.py"]
        self.write()

    def write(self):
        state = self.state
        for name in "ab":
            values = {part: state[name, part] for part in ("method", "default")}
            Path(f"{name}.py").write_text(
                f'"{state["words"]}"' + PLUGIN.format(name=name, **values)
            )
            Path(f"{name}_helper.py").write_text(f"OFFSET = {state[name, 'helper']}\n")
            Path(f"{name}.weights").write_text(str(state[name, "weights"]))
        Path("toy_metrics.py").write_text(
            "def score(problem, truth, estimate):\n"
            f"    return {{'miss': {state['metric']} * abs(estimate.mean - truth)}}\n"
        )
        Path("toy_scene.py").write_text(f"SHIFT = {state['scene']}\n")
        text = self.task.replace("self.draw + self.spread *", "self.draw + SHIFT + 0 *")
        text = text.replace("import rirbench\n", "import rirbench\nfrom toy_scene import SHIFT\n")
        Path("toy_task.py").write_text(text.replace("[1, 2]", "[1]"))

    def fresh(self, name, draw):
        state = self.state
        answer = 0
        if name != "nought":
            answer = (draw + state["scene"]) * state[name, "default"] + state[name, "method"]
            answer += 10 * state[name, "helper"] + 100 * state[name, "weights"]
        return state["metric"] * abs(answer - draw)


def rows(table):
    return {(row.method, row.draw): row.miss for row in table.dropna(subset="miss").itertuples()}


@pytest.mark.parametrize("seed", range(3))
def test_no_table_differs_from_a_fresh_runs(toy, root, shell, monkeypatch, seed):
    project, rng = Project(toy, root), random.Random(seed)
    solved, shown, published = {}, {}, {}

    def identity(name):
        parts = [value for key, value in project.state.items() if key[0] == name]
        return (*parts, project.state["scene"])

    for step in range(9):
        for key in rng.sample(list(project.state), rng.choice([0, 1, 1, 2])):
            project.state[key] = rng.choice([1, 2, 3])  # It may undo an earlier edit.
        project.write()
        Path("calls").write_text("")
        names, limit = rng.choice([["a"], ["b"], ["a", "b"]]), rng.choice([2, CASES])
        wanted = [(name, draw) for draw in range(limit) for name in names]
        needed = [key for key in wanted if solved.get(key) != identity(key[0])]
        run = ["rirbench", "run", "--task", "toy", "--methods", ",".join(names), *project.plugins]
        run += ["--limit", limit, "--jobs", "1"]
        action = rng.choice(["run", "run", "kill", "publish"]) if step else "run"

        if action == "publish":
            publish = ["rirbench", "publish", "--replace", *project.plugins]
            done = shell(*publish, status=None)
            assert done.returncode in (0, 2) and "Traceback" not in done.stderr
            if not done.returncode:
                table = rows(
                    pd.read_csv(
                        io.StringIO(
                            shell(
                                "rirbench",
                                "report",
                                "leaderboards",
                                "--format",
                                "csv",
                                *project.plugins,
                            ).stdout
                        )
                    )
                )
                for key, miss in table.items():
                    # A method's earlier code may stay published, on today's scene and metric.
                    is_kept = published.get(key) == (
                        miss,
                        project.state["scene"],
                        project.state["metric"],
                    )
                    assert miss == project.fresh(*key) or is_kept, (step, key)
                published = {
                    k: (x, project.state["scene"], project.state["metric"])
                    for k, x in table.items()
                }
        elif action == "kill" and needed:
            with monkeypatch.context() as patch:
                patch.setenv("KILL_AT", str(stop := rng.randint(1, len(needed))))
                shell(*run, status=-signal.SIGKILL)
            solved |= {key: identity(key[0]) for key in needed[: stop - 1]}
        else:
            messages = shell(*run).stderr
            assert len(Path("calls").read_text()) == len(needed), (step, messages)
            solved |= {key: identity(key[0]) for key in needed}
            before, shown = shown, rows(toy.results())
            assert shown == {key: project.fresh(*key) for key in shown}, step
            assert shown.keys() >= set(wanted)
            for name, _ in before.keys() - shown.keys():
                assert f" {name}: " in messages and "set aside" in messages


@pytest.mark.parametrize("method", ["dp", "li", "unet", "echo-search", "adaptive-kernel"])
def test_no_shipped_method_depends_on_the_harness(method):
    functions = rirbench.core.registry.installed().named(method).method.functions
    modules = [f.partition(":")[0] if isinstance(f, str) else f.__module__ for f in functions]
    layers = {
        name.split(".")[1] for name in trace_imports(modules).files if name.startswith("rirbench.")
    }
    assert layers <= {"scenes", "acoustics", "metrics"}


def test_an_edit_to_the_harness_reruns_nothing(shell, root, monkeypatch):
    shutil.copytree(root / "rirbench", "rirbench", ignore=shutil.ignore_patterns("__pycache__"))
    run = [
        sys.executable,
        "-m",
        "rirbench",
        "run",
        "--task",
        "interp",
        "--methods",
        "li",
        "--limit",
        "1",
    ]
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
def test_published_rows_of_another_scene_or_metric_are_set_aside(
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
        "import rirbench, pathlib; from rirbench.results import store\n"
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
    assert "rirbench.scenes.geometry" in modules and "rirbench.scenes.signals" not in modules

"""Metrics that a plugin adds to a shipped task."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import rirbench

PLUGIN = """
import numpy as np, rirbench
def peak(problem, truth, estimate):
    {}
    return {} * np.abs(estimate.rirs - truth).max()
@rirbench.hookimpl
def rirbench_metrics():
    return [rirbench.Metric({!r}, "Peak error", decimals=5, task="interp", score=peak)]
"""
PEAK = {"plugins": "peak.py", "metrics": "peak"}


def write(first="pass", gain=1, name="peak"):
    Path("peak.py").write_text(PLUGIN.format(first, gain, name))


def files():
    return {path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file()}


@pytest.fixture
def peaks():
    """Store results without the metric, and return each method's true scores."""
    write()
    rirbench.run("interp", "li", limit=3, out="results")
    cases = rirbench.cases("sim-quick", limit=3)
    return {
        name: [np.abs(rirbench.solve(name, case).rirs - case.truth).max() for case in cases]
        for name in ("li", "zero")
    }


def test_stored_estimates_are_scored_in_every_format_and_the_folder_stays(peaks):
    before, mean = files(), np.mean(peaks["li"])
    assert list(rirbench.load(methods="li", plugins="peak.py").peak) == peaks["li"]
    for kind in ("md", "latex"):
        assert f"{mean:.5f}" in rirbench.report(format=kind, **PEAK)
    assert str(peaks["li"][0])[:12] in rirbench.report(format="csv", **PEAK)
    (suite,) = json.loads(rirbench.report(format="json", **PEAK))["suites"]
    assert suite["tables"][0]["rows"][0]["cells"][-1]["value"] == pytest.approx(mean)
    rirbench.report(format="html", pictures="none", **PEAK)
    assert f"{mean:.5f}" in Path("site/suite-sim-quick.html").read_text(encoding="utf-8")
    difference = rirbench.compare("results", "li", "zero", **PEAK).difference[0]
    assert difference == pytest.approx(mean - np.mean(peaks["zero"])) and files() == before


def test_a_run_stores_the_scores_and_an_edit_renews_them_without_solving(peaks, cli):
    run = ["run", "--task=interp", "--methods=li", "--limit=3", "--jobs=1", "--plugin=peak.py"]
    for gain in (1, 2):
        write(gain=gain)
        assert "0 to solve" in cli(*run).stderr
        assert list(rirbench.load(methods="li").peak) == [gain * x for x in peaks["li"]]
    cli("publish", "--plugin", "peak.py")
    assert "not scored" not in rirbench.report("leaderboards", **PEAK)
    write(gain=3)
    assert rirbench.report("leaderboards", **PEAK).count("not scored |") == 2


def test_it_scores_a_run_that_is_not_stored_and_a_single_case(peaks):
    assert list(rirbench.run("interp", "li", limit=3, plugins="peak.py").peak) == peaks["li"]
    (case,) = rirbench.cases("sim-quick", limit=1, plugins="peak.py")
    assert rirbench.score(case, rirbench.solve("li", case))["peak"] == peaks["li"][0]


def test_a_published_row_names_the_command_that_fills_it(peaks, cli):
    shown = {"with_published": True, "methods": "li,spline", **PEAK}
    command = "rirbench run --suite sim-quick --methods spline --plugin peak.py"
    for kind in ("md", "json", "latex"):
        assert command in rirbench.report(format=kind, **shown).replace("-{}-", "--")
    cli(*shlex.split(command)[1:], "--limit=3")
    assert "not scored" not in rirbench.report(**shown)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("1 / 0", "metric failed"), ("__import__('os')._exit(1)", "not scored")],
    ids=["raises", "crashes"],
)
def test_a_metric_that_fails_costs_only_its_column(cli, fault, cause):
    write(f"truth[:] = 0 if estimate.rirs[~problem.observed].any() else {fault}")
    done = cli("run", "--task=interp", "--methods=li", "--limit=2", "--jobs=1", "--plugin=peak.py")
    assert ("ZeroDivisionError" in done.stderr) == (cause == "metric failed")
    assert cause in Path("results/sim-quick.md").read_text(encoding="utf-8")
    table = rirbench.load().set_index("method")
    assert list(table.nmse["li"]) == list(rirbench.run("interp", "li", limit=2).nmse)
    assert set(table.status) == {"ok"} and table.peak["li"].notna().all()


@pytest.mark.parametrize("name", ["nmse", "seconds", "t60"])
def test_a_name_that_the_results_have_is_refused(name):
    write(name=name)
    with pytest.raises(rirbench.InputError, match="Rename your metric"):
        rirbench.cases("sim-quick", plugins="peak.py")

"""`--suite core`: its suites, its overall figure, and that table in every format."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rirbench
from rirbench import InputError
from rirbench.bench.ranking.statistics import MeanOfSuites
from rirbench.core.registry import installed

FIELD = {
    "simulated": ["furnished-plane", "furnished-volume", "furnished-errors"],
    "measured": ["reverb", "r3vival"],
}


def core_csv(folder, **options):
    text = rirbench.report(folder, suite="core", format="csv", **options)
    return pd.read_csv(io.StringIO(text)).set_index(["task", "method"])


@pytest.fixture(scope="module")
def boards(root):
    return root / "leaderboards"


@pytest.fixture(scope="module")
def table(boards):
    return core_csv(boards)


def test_the_overall_figure_is_the_mean_over_suites_of_the_mean_over_cases(boards, table):
    cases = rirbench.load(boards, suite="core")
    means = cases.groupby(["method", "suite"]).nmse_pooled.mean()["kernel"]
    row = table.loc["field", "kernel"]
    for column, suites in (FIELD | {"overall": [*FIELD["simulated"], *FIELD["measured"]]}).items():
        assert row[column] == pytest.approx(means[suites].mean())
    assert table.loc["interp", "kernel"].overall == pytest.approx(
        means[["furnished-line", "kth"]].mean()
    )
    assert set(table.index.get_level_values("task")) == {"interp", "field", "ssl"}
    assert table.loc["ssl", "mirage"][["overall", "rank"]].isna().all()


def test_the_interval_and_the_test_of_two_suites_are_welchs(boards, table):
    cases = rirbench.load(boards, suite="furnished-line,kth", methods="cs,kernel")
    line, kth = (
        cases[cases.suite == suite].pivot_table("nmse_pooled", unit, "method")
        for suite, unit in [("furnished-line", "room"), ("kth", "mask")]
    )
    low, high = stats.ttest_ind(line.cs / 2, -kth.cs / 2, equal_var=False).confidence_interval()
    assert table.loc["interp", "cs"][["overall_low", "overall_high"]].tolist() == pytest.approx(
        [low, high]
    )
    test = stats.ttest_ind((line.cs - line.kernel) / 2, (kth.kernel - kth.cs) / 2, equal_var=False)
    row = rirbench.compare(boards, "cs", "kernel", suite="core").iloc[-1]
    assert row.suite == "core of interp"
    assert [row.low, row.high, row.p] == pytest.approx(
        [*test.confidence_interval(), test.pvalue], rel=1e-6, abs=0
    )


def test_a_unit_that_two_suites_share_counts_once(boards):
    """`surface` and `surface-hard` share scenes, so resampling those is the right answer."""
    cases = rirbench.load(boards, suite="surface,surface-hard", methods="constant")
    cases["hit"] = 100 * ((cases.azimuth_error < 10) & (cases.elevation_error < 10))
    scenes = cases.pivot_table("hit", "scene", "suite").to_numpy()
    drawn = scenes[np.random.default_rng(0).integers(len(scenes), size=(2000, len(scenes)))]
    row = core_csv(boards, methods="constant").loc["ssl", "constant"]
    half = (row.simulated_high - row.simulated_low) / 2
    assert half == pytest.approx(1.96 * np.nanmean(drawn, axis=1).mean(axis=1).std(), rel=0.08)


def test_equal_methods_do_not_differ():
    mean = MeanOfSuites(1, np.array([0.1, -0.1]), np.zeros(2))
    assert not MeanOfSuites.below([mean, mean]).any()


def test_every_format_leads_with_the_same_table(boards, table, no_charts):
    options = {"suite": "furnished-line,kth", "methods": "cs,kernel"}
    row = table.loc["interp", "cs"]
    figures = [f"{abs(x):.2f}" for x in (row.simulated, row.measured, row.overall)]
    site = rirbench.report(boards, format="html", pictures="none", metrics="nmse_pooled", **options)
    texts = {
        "</table>": Path(site).read_text(encoding="utf-8").partition('id="results"')[2],
        "# furnished-line": rirbench.report(boards, **options),
        r"\end{table": rirbench.report(boards, format="latex", **options),
    }
    for end, text in texts.items():
        assert all(x in text.partition(end)[0] for x in [*figures, "The core of interp"]), end
    assert "Time (s)" in texts[r"\end{table"].partition(r"\end{table")[0]
    (core,) = json.loads(rirbench.report(boards, format="json", **options))["core"]
    assert [f"{abs(cell['value']):.2f}" for cell in core["rows"][0]["cells"]] == figures


def test_a_part_of_the_cases_has_no_overall_figure(boards, caplog):
    text = rirbench.report(boards, suite="core", methods="cs", where="kept=32,33")
    assert "Overall" not in text and "needs all of furnished-line, kth" in caplog.text
    with pytest.raises(InputError, match="no overall table"):
        core_csv(boards, methods="cs", where="kept=32,33")


@pytest.mark.data
@pytest.mark.parametrize(
    ("task", "methods", "tasks"),
    [
        (None, "li", ["interp"]),
        (None, "nearest-neighbour", ["field"]),
        ("interp", "nearest-neighbour", ["interp"]),
        (None, "li,constant", ["interp", "ssl"]),
    ],
)
def test_a_run_takes_the_core_of_its_methods_tasks(task, methods, tasks):
    results = rirbench.run(task, methods, "core", limit=1, jobs=0, progress=False)
    assert list(results.suite.unique()) == [
        x for t in tasks for x in installed().task(t).core.suites
    ]


@pytest.mark.data
def test_a_run_of_the_core_ends_with_its_overall_table(cli, root, table):
    options = [
        "--suite",
        "core",
        "--methods",
        "nearest",
        "--plugin",
        str(root / "examples/nearest.py"),
    ]
    overall = cli("run", *options, "--with-published").stdout.partition("# Overall")[2]
    assert "nearest (yours)" in overall and f"{table.loc['interp', 'dp'].overall:.2f}" in overall


def test_a_users_own_suite_may_be_called_core():
    quick = installed().suite("field-quick")
    rirbench.run(None, "zero", quick.model_copy(update={"name": "core"}), limit=1, out="results")
    assert rirbench.report(suite="core", format="csv").startswith("suite,case")
    with pytest.raises(InputError, match="several suites"):
        rirbench.cases("core")


def test_a_standard_suite_does_not_displace_a_users_older_one_of_its_name(monkeypatch):
    Path("furnished-line.toml").write_text(
        'task = "interp"\nconditions.random_room = [100]\n'
        "case = { microphones = 8, fs = 8000, samples = 256, kept = 4 }\n"
    )
    with monkeypatch.context() as earlier:
        earlier.delitem(installed().suites, "furnished-line")
        rirbench.run(None, "li", "furnished-line.toml", out="results")
    with pytest.raises(InputError, match="holds another suite named furnished-line"):
        rirbench.run(None, "li", "furnished-line", limit=1, out="results")
    assert len(rirbench.load(methods="li")) == 1

"""The committed tables and docs say what the published results say."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

import rirbench
from rirbench.bench.ranking.board import Scoreboard
from rirbench.bench.results.probes import probe_of, probes_agree
from rirbench.bench.results.store import Store
from rirbench.core.cases import expand
from rirbench.core.registry import installed

PUBLISHED = sorted(set(installed().suites) - {"meshrir"})


def test_the_leaderboards_follow_from_their_records(cli, root):
    shutil.copytree(root / "leaderboards/records", "boards/records")
    cli("publish", "boards", "--to", "boards")
    made = {page.name: page.read_text(encoding="utf-8") for page in Path("boards").glob("*.md")}
    committed = {
        page.name: page.read_text(encoding="utf-8") for page in root.glob("leaderboards/*.md")
    }
    assert made.keys() == committed.keys()
    assert not [name for name in made if made[name] != committed[name]], "run `make tables`"


def test_the_docs_tables_follow_from_the_records(root):
    tool = runpy.run_path(root / "tools/update_docs.py")
    texts = {page.name: page.read_text(encoding="utf-8") for page in tool["pages"]()}
    assert not [name for name, text in texts.items() if tool["updated"](text) != text], (
        "run `make tables`"
    )
    assert set(re.findall(r"<!-- table: (\S+)", "".join(texts.values()))) == set(tool["TABLES"])


def test_every_suite_is_published_as_it_is_now_defined(root):
    assert Store(root / "leaderboards").suites() == PUBLISHED
    for suite in map(installed().suite, PUBLISHED):
        keys = [case.key for case in expand(installed().task(suite.task), suite)]
        assert Store(root / "leaderboards").results(suite.name).suite.case_keys == keys


@pytest.mark.data
@pytest.mark.parametrize("suite", PUBLISHED)
def test_every_suite_builds_the_cases_that_were_published(root, suite):
    probes, cases = Store(root / "leaderboards").probes(suite), rirbench.cases(suite)
    assert probes.keys() == {case.key for case in cases}
    for case in cases[:: -(-len(cases) // 3) + 1] + cases[-1:]:
        assert probes_agree(probes[case.key], probe_of(case.problem, case.truth)), (
            f"{case} has changed. Raise the version of its suite or task, and publish it again."
        )


def test_every_fast_method_has_every_case_and_is_in_the_gate(root):
    results = rirbench.load(root / "leaderboards")
    quick = results[results.suite.str.endswith("-quick") & ~results.method.str.contains(r"\[")]
    slowest = quick.cpu_seconds.fillna(quick.seconds).groupby(quick.method).max()
    fast = set(slowest.index[slowest < 10])
    gated = re.search(r"^FAST = (.*)", (root / "Makefile").read_text(encoding="utf-8"), re.M)[1]
    assert set(gated.split(",")) == fast
    for name, rows in results.groupby("suite"):
        task = installed().suite(name).task
        counts = rows.method.value_counts()
        for method in filter(lambda method: installed().find(method, task), fast):
            assert counts.get(method) == rows.case.nunique(), (name, method)


def test_the_docs_links_lead_somewhere(root):
    for page in [root / "README.md", *root.glob("docs/*.md"), *root.glob("leaderboards/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_in_no_published_table_has_a_better_figure_a_worse_rank(root):
    for results in Store(root / "leaderboards").all_results():
        scoreboard = Scoreboard(installed().task(results.layout.task), results)
        for board in scoreboard.boards([metric.name for metric in scoreboard.task.metrics]):
            sign = 1 if board.metric.better == "lower" else -1
            for column in zip(*(row.cells for row in board.rows), strict=True):
                ranks = [r for _, r in sorted((sign * c.value, c.rank) for c in column if c.rank)]
                assert ranks == sorted(ranks), (results.layout.name, board.metric.name)


def test_the_fast_methods_have_the_newest_metrics_and_the_slow_ones_say_that_they_lack_them(root):
    (suite,) = json.loads(
        rirbench.report(root / "leaderboards", suite="sim-quick", metrics="crps", format="json")
    )["suites"]
    gaps = {row["method"]: row["cells"][-1]["gaps"] for row in suite["tables"][0]["rows"]}
    slow = {name for name in gaps if name.startswith(("dp", "pinn"))}
    assert slow and all(gaps[name] == ({"not scored": 6} if name in slow else {}) for name in gaps)


def test_every_shipped_caveat_is_one_sentence_of_some_suite():
    for method in (variant.method for variant in installed().offered if variant.shipped):
        shown = {method.texts(suite)["caveat"] for suite in installed().suites}
        declared = [method.caveat] if isinstance(method.caveat, str) else method.caveat.values()
        assert all(text in shown and ". " not in text and len(text) < 90 for text in declared)

"""`compare`, against SciPy."""

import json
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import rirbench
from rirbench import InputError
from rirbench.bench.ranking.board import Scoreboard
from rirbench.bench.results.store import shipped_store
from rirbench.core.registry import installed


def expected(first, second):
    test = stats.ttest_rel(first, second)
    return [np.mean(first) - np.mean(second), *test.confidence_interval(), test.pvalue]


@pytest.mark.parametrize(("suite", "unit"), [("kth", "mask"), ("sim-snr", "source")])
def test_it_is_the_paired_t_test_on_the_units_means(root, suite, unit):
    table = rirbench.load(root / "leaderboards", suite=suite)
    means = table.groupby(["method", unit]).nmse.mean()
    found = rirbench.compare(root / "leaderboards", "cs", "unet", suite=suite)
    assert list(found) == ["suite", "metric", "difference", "low", "high", "p"]
    assert list(found.iloc[0, 2:]) == pytest.approx(expected(means["cs"], means["unet"]))


def test_a_share_is_compared_in_percent_and_another_figure_by_the_bootstrap(root):
    folder, options = root / "leaderboards", {"suite": "surface-quick"}
    table = rirbench.load(folder, **options)
    hits = (100.0 * (table.aoa_error < 10)).groupby([table.method, table.scene]).mean()
    pair = "mirage", "mirage-noisy"
    share, delay = rirbench.compare(
        folder, *pair, metrics="aoa_under_10,tdoa_nrmse", **options
    ).to_numpy()
    assert list(share[2:]) == pytest.approx(expected(*(hits[name] for name in pair)))
    by_method = table.groupby("method")
    nrmse = by_method.tdoa_error.apply(np.linalg.norm) / by_method.tdoa_true.std(ddof=0) / 10
    assert delay[2] == pytest.approx(nrmse[pair[0]] - nrmse[pair[1]])
    assert delay[3] < delay[2] < delay[4] and (delay[5] < 0.05) == (delay[3] * delay[4] > 0)
    with pytest.raises(InputError, match="other cases"):
        rirbench.compare(folder, *pair, metrics="aoa_error_within_10", **options)


def test_it_takes_the_cases_that_both_have_and_says_so(cli, stored):
    stored({"a": [-1, -2, -4, -4, -6, None], "b": [0, 0, -1, -2, "error", -3]})
    done = cli("compare", "results", "a", "b", "--json")
    (row,) = json.loads(done.stdout)
    assert (row["difference"], row["cases"], row["units"]) == (-2, 4, 2)
    assert "4 of 6 cases" in done.stderr and "-2 " in cli("compare", "results", "a", "b").stdout


def test_one_unit_has_no_p_value_and_equal_figures_have_1(cli, stored):
    stored({"a": [-1, -2], "b": [0, 0]}, suite="one")
    stored({"a": [-1] * 4, "b": [-1] * 4}, suite="two")
    rows = json.loads(cli("compare", "results", "a", "b", "--json").stdout)
    assert [(row["difference"], row["p"]) for row in rows] == [(-1.5, None), (0, 1)]


def test_repeats_and_published_rows_can_be_compared(results, stored):
    stored({"a[w=1]": [-1] * 4, "a[w=2]": [-3] * 4, "b": [0] * 4})
    names = {"a[w=1|2]": "Ours"}
    assert list(rirbench.compare("results", "Ours", "b", names=names).difference) == [-2]
    found = rirbench.compare(results, "mine", "dp", with_published=True)
    assert list(found.suite) == ["sim-quick"] and found.difference[0] > 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [("a bb", "Did you mean 'b'"), ("a a", "one row"), ("a b --metrics nsme", "Did you mean")],
)
def test_a_wrong_call_names_its_cause(cli, stored, words, cause):
    stored({"a": [-1], "b": [0]})
    assert cause in cli("compare", "results", *words.split(), status=2).stderr


def test_with_unequal_units_it_gives_the_difference_of_the_tables_values(stored):
    stored({"a": [-9, -9, 1, None, 2, None], "b": [0, 0, 0, None, 0, None]})
    assert rirbench.compare("results", "a", "b").difference[0] == pytest.approx(-15 / 4)


def test_on_every_published_table_it_gives_the_difference_of_two_values():
    compared = 0
    for results in shipped_store().all_results():
        scoreboard = Scoreboard(installed().task(results.layout.task), results)
        for board in scoreboard.boards([metric.name for metric in scoreboard.task.metrics]):
            rows = [row for row in board.rows if row.overall.is_whole and not board.is_conditional]
            for one, other in pairwise(rows[:3]):
                found = scoreboard.difference(
                    board.metric.name, one.method.label, other.method.label
                )
                assert found.difference == pytest.approx(one.overall.value - other.overall.value)
                compared += 1
    assert compared > 1000


def test_a_repeat_that_lacks_cases_leaves_a_gap(stored, read):
    stored({"a": [-4] * 6, "b": [-10] + [None] * 5, "c": [-1] * 6})
    (table,) = read.markdown(rirbench.report(names={"a": "Ours", "b": "Ours"}))
    row = table["Ours (2 repeats)"]
    assert (row["Rank"], row["All"]) == ("–", "-7.00 on 1/6 cases, 5 not run")


def test_a_row_that_is_given_anothers_label_becomes_its_repeat(stored, read):
    stored({"a": [-4] * 4, "b": [-10] * 4, "c": [-1] * 4})
    (table,) = read.markdown(rirbench.report(names={"b": "a"}))
    assert list(table) == ["a (2 repeats)", "c"]
    assert rirbench.compare("results", "a", "c", names={"b": "a"}).difference[0] == -6
    (table,) = read.markdown(rirbench.report(names={"b": "a", "a": "b"}))
    assert table["a"]["All"].startswith("-10") and table["b"]["All"].startswith("-4")


def test_two_suites_cannot_take_one_name(stored):
    stored({"a": [-4] * 4}, suite="one")
    stored({"a": [-5] * 4}, suite="two")
    with pytest.raises(rirbench.InputError, match="one and two would have one name"):
        rirbench.report(names={"two": "one"})

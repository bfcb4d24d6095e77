"""Intervals and ranks, against scipy.stats and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rirbench.bench.ranking.board import Scoreboard
from rirbench.bench.ranking.statistics import (
    ranks_of,
    summarise_function,
    summarise_mean,
    summarise_share,
)
from rirbench.bench.results.records import MethodEntry, Record, Results, SuiteEntry
from rirbench.core.registry import installed
from rirbench.core.suite import SuiteLayout


def is_below(one, other):
    return one.below([one, other])[0, 1]


def board(task, metric, **methods):
    """Each method gives a list with a case's scores, or its status, or None if it was not run."""
    records = [
        Record(
            suite="s",
            case=str(scene),
            case_key=str(scene),
            conditions={"scene": scene},
            method=method,
            status=scores if isinstance(scores, str) else "ok",
            scores={} if isinstance(scores, str) else scores,
        )
        for method, cases in methods.items()
        for scene, scores in enumerate(cases)
        if scores is not None
    ]
    suite = SuiteEntry(
        layout=SuiteLayout(name="s", task=task), case_keys=list(map(str, range(1000)))
    )
    entries = [MethodEntry(label=label, fingerprint="") for label in methods]
    rows = Scoreboard(installed().task(task), Results(suite, entries, records)).board(metric).rows
    return {row.method.label: row.overall for row in rows}


def nmse(values):
    return [{"nmse": value} for value in values]


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_means_agree_with_scipy(seed, count):
    first, second = np.random.default_rng(seed).normal([[0], [1]], 1, (2, count))
    a, b = (
        summarise_mean(np.repeat(x, 3), np.repeat(np.arange(count), 3)) for x in (first, second)
    )
    assert (a.low, a.high) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    assert is_below(a, b) == (stats.ttest_rel(first, second, alternative="less").pvalue < 0.025)


def flips(hits, count=50):
    return summarise_share(np.arange(count) < hits, np.arange(count), lambda share: share)


def test_a_bootstrap_interval_is_near_the_binomial_one():
    share = summarise_function(np.array([np.arange(200) < 120]), np.arange(200), lambda hits: hits)
    assert (share.low, share.high) == pytest.approx(
        stats.binomtest(120, 200).proportion_ci(), abs=0.01
    )


@pytest.mark.parametrize("share", [0.5, 0.98])
def test_a_shares_interval_covers_the_truth(share):
    """Over every outcome of 50 flips, weighted by its probability."""
    summaries = list(map(flips, range(51)))
    for hits, summary in enumerate(summaries):
        expected = stats.binomtest(hits, 50).proportion_ci(method="wilson")
        assert (summary.low, summary.high) == pytest.approx(expected)
    covers = [summary.low <= share <= summary.high for summary in summaries]
    assert stats.binom.pmf(range(51), 50, share) @ covers >= 0.92


@pytest.mark.parametrize("share", [0.5, 0.98])
@pytest.mark.parametrize("cases_in_a_unit", [1, 3])
def test_equal_shares_are_seldom_told_apart(share, cases_in_a_unit):
    units = np.repeat(np.arange(50), cases_in_a_unit)
    draws = np.random.default_rng(0).random((1000, 2, len(units))) < share
    pairs = [[summarise_share(hits, units, lambda x: x) for hits in pair] for pair in draws]
    assert np.mean([is_below(a, b) or is_below(b, a) for a, b in pairs]) <= 0.05


def test_shares_differ_from_six_wins_to_none():
    assert is_below(flips(44), flips(50)) and not is_below(flips(45), flips(50))


def test_no_share_has_an_interval_of_no_width():
    sure = [{"azimuth_error": 1, "elevation_error": 1, "confidence": p} for p in [0.9, 0.1] * 10]
    for metric, count in [("both_under_10", 20), ("confident_under_10", 10)]:
        cell = board("ssl", metric, m=sure)["m"]
        low = stats.binomtest(count, count).proportion_ci(method="wilson").low
        assert (cell.value, cell.low) == pytest.approx((100, 100 * low))


def test_repeats_share_a_row():
    repeats = {"m": nmse([-1, -2]), "m[seed=1]": nmse([-3, -6]), "m[a=1,seed=1]": nmse([0, 0])}
    values = {label: cell.value for label, cell in board("interp", "nmse", **repeats).items()}
    assert values == {"m": -3, "m[a=1,seed=1]": 0}
    assert board("interp", "nmse", **repeats | {"m": ["error", *nmse([-2])]})["m"].count == 1
    # Hits are averaged, not errors: 1° and 15° are half a hit, though their mean is under 10°.
    errors = {f"m[seed={s}]": [{"aoa_error": error}] * 2 for s, error in enumerate([1, 15])}
    assert board("ssl", "aoa_under_10", **errors)["m"].value == 50


def test_an_angle_that_is_withheld_is_a_miss():
    hit = {"azimuth_error": 1, "elevation_error": 2}
    cell = board("ssl", "both_under_10", shy=[hit, {"elevation_error": 2}], bold=[hit, hit])["shy"]
    assert (cell.value, cell.count) == (50, 2)


def test_methods_that_cannot_be_told_apart_share_a_rank():
    base = np.array([-9.0, -5, -7, -3])
    cells = board(
        "interp",
        "nmse",
        a=nmse(base),
        b=nmse(base + np.array([0.3, -0.2, 0.2, -0.1])),
        c=nmse(base + 1),
        lacking=[*nmse(base[:3] - 9), None],
        failing=[*nmse(base[:3] - 9), "error"],
    )
    assert {name: cell.rank for name, cell in cells.items()} == dict(
        a=1, b=1, c=3, lacking=None, failing=None
    )
    assert (cells["failing"].count, cells["failing"].total) == (3, 4)
    assert list(cells)[:3] == ["a", "b", "c"]


def test_one_unit_gives_no_interval_and_no_rank():
    cell = board("interp", "nmse", a=nmse([-3]))["a"]
    assert (cell.value, cell.low, cell.rank) == (-3, None, None)


def test_in_ssl_a_failure_is_a_miss_and_a_skip_is_not():
    hit = {"azimuth_error": 1, "elevation_error": 2, "aoa_error": 1}
    cells = board(
        "ssl",
        "both_under_10",
        fails=[hit, hit, hit, "crashed"],
        skips=[hit, hit, hit, "skipped"],
        aoa=[{"aoa_error": 1}] * 3 + ["error"],
    )
    assert (cells["fails"].value, cells["fails"].count) == (75, 4)
    assert (cells["skips"].value, cells["skips"].count, cells["skips"].rank) == (100, 3, None)
    assert cells["aoa"].value is None


def test_the_papers_ssl_metrics():
    truth, errors = np.random.default_rng(0).normal(2e-4, 1e-4, (2, 60))
    cases = [{"tdoe_error": abs(e), "tdoe_true": t} for e, t in zip(errors, truth, strict=True)]
    expected = np.linalg.norm(errors) / np.linalg.norm(truth - truth.mean())
    assert board("ssl", "tdoe_nrmse", m=cases)["m"].value == pytest.approx(expected)
    angles = [{"azimuth_error": error} for error in (2, 4, 15, 99)]
    for metric, value in dict(
        azimuth_under_20=75, azimuth_error=30, azimuth_error_within_10=3
    ).items():
        assert board("ssl", metric, m=angles)["m"].value == pytest.approx(value)


def test_an_erratic_method_is_not_first_with_the_worst_mean():
    steady = np.array([-9.0, -9.1, -8.9, -9.0])
    cells = board(
        "interp", "nmse", best=nmse(steady), next=nmse(steady + 1), erratic=nmse([-30, 25, -9, 9])
    )
    assert {name: cell.rank for name, cell in cells.items()} == dict(best=1, next=2, erratic=2)


@given(st.integers(0, 10_000), st.sampled_from(["nmse", "aoa_under_10"]))
def test_a_better_figure_never_has_a_worse_rank(seed, metric):
    rng = np.random.default_rng(seed)
    draws = rng.normal(rng.normal(10, 2, (7, 1)), rng.lognormal(0, 1.5, (7, 1)), (7, 12))
    task, score = ("interp", "nmse") if metric == "nmse" else ("ssl", "aoa_error")
    methods = {f"m{i}": [{score: value} for value in row] for i, row in enumerate(draws)}
    cells = list(board(task, metric, **methods).values())
    figures = [cell.value * (1 if metric == "nmse" else -1) for cell in cells]
    assert figures == sorted(figures) and cells[0].rank == 1
    assert [cell.rank for cell in cells] == sorted(cell.rank for cell in cells)


def test_equal_methods_seldom_rank_apart():
    draws = np.random.default_rng(0).normal(0, 1, (4000, 2, 6))
    ranks = [ranks_of([summarise_mean(x, np.arange(6)) for x in pair], True) for pair in draws]
    assert stats.binomtest(sum(a != b for a, b in ranks), 4000, 0.05, "greater").pvalue > 0.05


def test_a_figure_over_cases_that_the_method_chooses_has_no_rank_but_their_count():
    lucky = [{"azimuth_error": error} for error in (0.1, 90, 90, 90)]
    cells = board("ssl", "azimuth_error_within_10", lucky=lucky, good=[{"azimuth_error": 1}] * 4)
    assert [(cell.rank, cell.behind, cell.cases) for cell in map(cells.get, ["lucky", "good"])] == [
        (None, 1, 4),
        (None, 4, 4),
    ]
    stated = {name: [{"within_deviation": x}] * 2 for name, x in [("a", 68), ("b", 100)]}
    assert {cell.rank for cell in board("field", "within_deviation", **stated).values()} == {None}


def test_unequal_units_get_the_cluster_robust_interval_of_the_cases_mean():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(8), [12, 1, 1, 2, 5, 9, 1, 3])
    values = rng.normal(size=8)[units] + rng.normal(size=len(units))
    residuals = np.bincount(units, values - values.mean())
    error = np.sqrt(8 / 7 * np.sum(residuals**2)) / len(values)
    summary = summarise_mean(values, units)
    assert summary.replicates.mean() == pytest.approx(values.mean())
    assert summary.high - values.mean() == pytest.approx(stats.t.ppf(0.975, 7) * error)

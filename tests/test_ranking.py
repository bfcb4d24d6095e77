"""Intervals and ranks, against scipy.stats and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rirbench.core.registry import installed
from rirbench.core.suite import Layout
from rirbench.ranking.board import Scoreboard
from rirbench.ranking.statistics import summarise_function, summarise_mean
from rirbench.results.records import MethodEntry, Record, Results, SuiteEntry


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
    suite = SuiteEntry(layout=Layout(name="s", task=task), case_keys=list(map(str, range(1000))))
    entries = {label: MethodEntry(label=label, fingerprint="") for label in methods}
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
    assert a.is_below(b) == (stats.ttest_rel(first, second, alternative="less").pvalue < 0.025)


def test_a_shares_interval_is_near_the_binomial_one():
    share = summarise_function(np.array([np.arange(200) < 120]), np.arange(200), lambda hits: hits)
    assert share.value == 0.6
    assert (share.low, share.high) == pytest.approx(
        stats.binomtest(120, 200).proportion_ci(), abs=0.01
    )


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

"""A plugin's metrics, with and without the fields that declare their kind and their series."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rirbench import InputError, Metric
from rirbench.bench.ranking.board import Scoreboard
from rirbench.bench.reports.result_tables import metric_table
from rirbench.bench.reports.series import series_of
from rirbench.bench.results.records import MethodEntry, Record, Results, SuiteEntry
from rirbench.core.registry import installed
from rirbench.core.suite import SuiteLayout

MISSES = {"good": np.linspace(0.2, 1.2, 20), "lucky": np.repeat([0.1, 9], [5, 15])}


def task_with(*metrics):
    return replace(installed().task("interp"), metrics=metrics, rank=[metrics[0].name])


def scoreboard(*metrics, **scores):
    """Every score that the metrics read has the values of `MISSES`."""
    names = [name for metric in metrics for name in metric.inputs]
    records = [
        Record(
            suite="s",
            case=str(draw),
            case_key=str(draw),
            conditions={"draw": draw},
            method=method,
            status="ok",
            scores=dict.fromkeys(names, miss) | scores,
        )
        for method, misses in MISSES.items()
        for draw, miss in enumerate(misses)
    ]
    layout = SuiteLayout(name="s", task="interp")
    suite = SuiteEntry(layout=layout, case_keys=list(map(str, range(20))))
    entries = [MethodEntry(label=label, fingerprint="") for label in MISSES]
    return Scoreboard(task_with(*metrics), Results(suite, entries, records))


def of_misses(terms, combine, **fields):
    return scoreboard(Metric("m", "M", scores=["miss"], terms=terms, combine=combine, **fields))


def ranks_and_counts(scores):
    return {row.method.label: (row.overall.rank, row.overall.behind) for row in scores.rows}


def errors_and_hits(miss):
    return [miss * (miss < 1), miss < 1]


@pytest.mark.parametrize("conditional", [None, True])
def test_a_mean_over_the_hits_has_no_rank(conditional):
    scores = of_misses(errors_and_hits, lambda total, hits: total / hits, conditional=conditional)
    assert ranks_and_counts(scores) == {"lucky": (None, 5), "good": (None, 16)}
    with pytest.raises(InputError, match="none can be paired"):
        scores.difference("m", "good", "lucky")


def test_the_same_terms_with_a_penalty_for_a_miss_do_rank():
    scores = of_misses(errors_and_hits, lambda x, hits: x + 9 * (1 - hits), conditional=False)
    assert ranks_and_counts(scores) == {"good": (1, 20), "lucky": (2, 20)}
    assert scores.difference("m", "good", "lucky").test == "paired bootstrap"


def test_a_declared_kind_holds_whatever_the_terms_are():
    spread = of_misses(
        lambda miss: [miss**2 * (miss < 1), *errors_and_hits(miss)],
        lambda square, total, hits: square / hits - (total / hits) ** 2,
        conditional=True,
    )
    assert ranks_and_counts(spread) == {"lucky": (None, 5), "good": (None, 16)}
    ratio = of_misses(lambda x: [x, x > 0.15], lambda total, n: total / n, conditional=False)
    assert ranks_and_counts(ratio) == {"good": (1, 20), "lucky": (2, 20)}


def test_a_share_is_compared_by_a_t_test():
    scores = of_misses(lambda miss: [miss < 1], lambda hits: 100 * hits)
    found = scores.difference("m", "good", "lucky")
    expected = stats.ttest_rel(*(100.0 * (misses < 1) for misses in MISSES.values()))
    assert (found.difference, found.p) == pytest.approx((55, expected.pvalue))
    assert scores.board("m").interval == "Wilson"


def test_a_share_in_decibels_is_compared_by_the_bootstrap():
    scores = of_misses(lambda x: [x < 1], lambda hits: 10 * np.log10(hits))
    found = scores.difference("m", "good", "lucky")
    assert found.difference == pytest.approx(10 * np.log10(16 / 5))
    assert (found.test, scores.board("m").interval) == ("paired bootstrap", "Wilson")


def test_the_shipped_metrics_declare_their_series():
    for task in installed().tasks.values():
        members = [name for series in series_of(task).values() for name in series.members.values()]
        assert all(task.metric(name).series_label for name in members)


def test_a_series_is_never_labelled_as_one_of_its_members():
    def label(*metrics):
        return series_of(task_with(*metrics))["miss_octaves"].metric.label

    octaves = [Metric(f"miss_{centre}hz", f"Miss at {centre} Hz") for centre in (500, 1000)]
    assert label(*octaves) == "miss"
    assert label(Metric("miss", "Miss"), *octaves) == "Miss"
    assert label(*(replace(metric, series_label="Band miss") for metric in octaves)) == "Band miss"


@pytest.mark.parametrize(("nyquist", "is_partial"), [(1000, True), (2000, False)])
def test_an_octave_is_partial_if_it_passes_the_nyquist_frequency(nyquist, is_partial):
    octaves = [Metric(f"miss_{centre}hz", "Miss") for centre in (500, 1000)]
    table = metric_table(scoreboard(*octaves, nyquist=nyquist), "miss_octaves", ())
    assert [column.is_partial for column in table.columns] == [False, is_partial]
    assert ("Nyquist" in table.note) == is_partial

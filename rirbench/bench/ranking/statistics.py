"""Intervals, paired tests and ranks at the 95% level.

The cases of one unit of replication, such as a scene, are not independent. So each function takes
`units` (case,), the index of each case's unit, and treats the units as the sample.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import accumulate
from typing import Literal, TypeVar

import numpy as np
import scipy  # It loads `scipy.special` on first use, which spares `--help` the wait.

RESAMPLES = 2000
"""The number of random draws in a bootstrap or a sign-flip test."""
TIE = 1e-9
"""A smaller difference than this, in the metric's unit, is a rounding error."""
_BATCHES = 20
"""The draws are worked through in this many parts, to bound the memory."""
_LOW, _HIGH = 0.025, 0.975
"""The quantiles at the ends of a 95% interval."""

Combine = Callable[..., np.ndarray]


@dataclass(frozen=True)
class Summary:
    """A method's value of a metric, with its interval.

    `low` and `high` are None if there is only one unit. `replicates` has a number for each unit,
    or for each resample of a bootstrap, which `test` pairs with those of another method.
    """

    value: float
    low: float | None
    high: float | None
    replicates: np.ndarray
    test: Literal["t", "bootstrap", "sign-flip"]
    interval: Literal["Student-t", "bootstrap", "Wilson"]

    @staticmethod
    def below(summaries: Sequence[Summary]) -> np.ndarray:
        """Return whether each value is significantly lower than each other one, (each, other)."""
        replicates, test = np.array([x.replicates for x in summaries]), summaries[0].test
        if replicates.shape[1] < 2:
            return np.zeros((len(summaries), len(summaries)), bool)
        if test == "sign-flip":
            return _sign_flip_p(replicates) <= _LOW
        with np.errstate(invalid="ignore"):
            upper = _upper_quantile if test == "bootstrap" else _upper_limit
            return np.array([upper(own - replicates) < -TIE for own in replicates])


@dataclass(frozen=True)
class MeanOfSuites:
    """The mean of a method's values on several suites.

    `deviations` has each unit's part in the error of the `value`, and `kinds` the index of each
    unit's kind. Suites are independent, but a unit that two share, such as a scene, counts as one.
    """

    value: float
    deviations: np.ndarray
    kinds: np.ndarray

    def __sub__(self, other: MeanOfSuites) -> MeanOfSuites:
        return MeanOfSuites(
            self.value - other.value, self.deviations - other.deviations, self.kinds
        )

    def error(self) -> tuple[float, float]:
        """Return the standard error, and its degrees of freedom after Welch and Satterthwaite."""
        error, freedom = _welch(self.deviations, self.kinds)
        return float(error), float(freedom)

    def interval(self) -> tuple[float, float]:
        error, freedom = self.error()
        half = float(scipy.special.stdtrit(freedom, _HIGH)) * error
        return self.value - half, self.value + half

    @staticmethod
    def below(means: Sequence[MeanOfSuites]) -> np.ndarray:
        """Return whether each value is significantly lower than each other one, (each, other)."""
        values, deviations = (
            np.array([x.value for x in means]),
            np.array([x.deviations for x in means]),
        )
        rows = []
        for own in means:
            error, freedom = _welch(own.deviations - deviations, own.kinds)
            rows.append(own.value - values + scipy.special.stdtrit(freedom, _HIGH) * error < -TIE)
        return np.array(rows)


@dataclass(frozen=True)
class Difference:
    """One method's value minus another's, with its interval and its two-sided p-value.

    `low`, `high` and `p` are NaN if there is only one unit.
    """

    difference: float
    low: float
    high: float
    p: float
    cases: int
    units: int
    test: str


Ranked = TypeVar("Ranked", Summary, MeanOfSuites)


def ranks_of(summaries: Sequence[Ranked | None], lower_wins: bool) -> list[int | None]:
    """Return the rank of each summary, and None for each None.

    A rank is 1 plus the number of methods that are significantly better, or the rank of a better
    value if that is larger. Without the second rule an erratic method, which no test tells from
    any other, would be first.
    """
    ranked, sign = {i: x for i, x in enumerate(summaries) if x}, 1 if lower_wins else -1
    if not ranked:
        return [None] * len(summaries)
    below = next(iter(ranked.values())).below(list(ranked.values()))
    beaten_by = dict(zip(ranked, below.sum(axis=0 if lower_wins else 1).tolist(), strict=True))
    order = sorted(ranked, key=lambda index: (sign * ranked[index].value, beaten_by[index]))
    ranks = dict(zip(order, accumulate((1 + beaten_by[i] for i in order), max), strict=True))
    return list(map(ranks.get, range(len(summaries))))


def summarise_mean(values: np.ndarray, units: np.ndarray) -> Summary:
    """Return the mean of `values` (case,), with a Student-t interval over the units."""
    means, mean = unit_values(values, units), float(values.mean())
    if len(means) < 2:
        return Summary(mean, None, None, means, "t", "Student-t")
    half = float(_half_width(means))
    return Summary(mean, mean - half, mean + half, means, "t", "Student-t")


def summarise_function(terms: np.ndarray, units: np.ndarray, combine: Combine) -> Summary | None:
    """Return a function of the means of `terms` (term, case), with a percentile bootstrap interval.

    The result is None if the function has no finite value.
    """
    sums = _unit_sums(terms, units).T
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(combine(*terms.mean(axis=1)))
        if not np.isfinite(value):
            return None
        if len(sums) < 2:
            return Summary(value, None, None, np.array([value]), "bootstrap", "bootstrap")
        batches = np.array_split(_resamples(len(sums)), _BATCHES)
        *totals, counts = np.concatenate([batch @ sums for batch in batches]).T
        replicates = combine(*(total / counts for total in totals))
    low, high = np.quantile(replicates[np.isfinite(replicates)], [_LOW, _HIGH])
    return Summary(value, float(low), float(high), replicates, "bootstrap", "bootstrap")


def summarise_share(hits: np.ndarray, units: np.ndarray, combine: Combine) -> Summary:
    """Return a monotonic function of the share of `hits` (case,), with a Wilson interval."""
    sums, counts = _unit_sums([hits], units)
    value, *ends = map(float, combine(np.array([hits.mean(), *_wilson(sums, counts)])))
    low, high = sorted(ends) if len(sums) > 1 else (None, None)
    return Summary(value, low, high, sums * np.sign(ends[1] - ends[0]), "sign-flip", "Wilson")


def summarise_conditional_share(
    terms: np.ndarray, units: np.ndarray, combine: Combine
) -> Summary | None:
    """Return the share of hits among some of the cases, with a Wilson interval.

    `terms` (2, case) marks the hits, and then the cases that count.
    """
    summary = summarise_function(terms, units, combine)
    if summary is None or summary.low is None:
        return summary
    hits, counted, _ = _unit_sums(terms, units)
    low, high = sorted(map(float, combine(np.array(_wilson(hits, counted)), np.ones(2))))
    return replace(summary, low=low, high=high, interval="Wilson")


def paired_t(first: np.ndarray, second: np.ndarray, units: np.ndarray) -> Difference:
    """Compare two methods' values (case,) by Student's paired t-test over the units."""
    differences = unit_values(first - second, units)
    count, mean = len(differences), float(differences.mean())
    half = p = np.nan
    if count > 1:
        half = float(_half_width(differences))
        p = t_test_p(mean, differences.std(ddof=1) / np.sqrt(count), count - 1)
    return Difference(mean, mean - half, mean + half, p, len(units), count, "paired t")


def paired_bootstrap(
    first: np.ndarray, second: np.ndarray, units: np.ndarray, combine: Combine
) -> Difference | None:
    """Compare a function of the means of two methods' terms (term, case), on the same resamples."""
    ours, theirs = (summarise_function(terms, units, combine) for terms in (first, second))
    if ours is None or theirs is None:
        return None
    low = high = p = np.nan
    if ours.low is not None:
        drawn = ours.replicates - theirs.replicates
        drawn = drawn[np.isfinite(drawn)]
        low, high = map(float, np.quantile(drawn, [_LOW, _HIGH]))
        p = min(2 * (1 + int(min(np.sum(drawn <= 0), np.sum(drawn >= 0)))) / (1 + len(drawn)), 1)
    counts = len(units), len(set(units))
    return Difference(ours.value - theirs.value, low, high, p, *counts, "paired bootstrap")


def t_test_p(mean: float, error: float, freedom: float) -> float:
    """Return the two-sided p-value of a mean with that standard error and degrees of freedom."""
    return float(2 * scipy.special.stdtr(freedom, -abs(mean) / error) if error else not mean)


def unit_values(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return a value for each unit, whose mean is that of the `values` (case,).

    Where the units are of one size, these are their means. Otherwise a larger unit lies further
    out, in proportion to its weight, which gives the cluster-robust variance of the cases' mean.
    """
    sums, counts = _unit_sums([values], units)
    if np.ptp(counts) == 0:
        return sums / counts
    return values.mean() + (sums - values.mean() * counts) / counts.mean()


def _unit_sums(terms: Iterable[np.ndarray], units: np.ndarray) -> np.ndarray:
    """Return (term + 1, unit): each unit's sum of each term (case,), then its number of cases."""
    index = np.unique(units, return_inverse=True)[1]
    return np.array([np.bincount(index, term) for term in terms] + [np.bincount(index)])


def _half_width(values: np.ndarray) -> np.ndarray:
    """Return half the width of the Student-t interval of the mean along the last axis."""
    count = values.shape[-1]
    return scipy.special.stdtrit(count - 1, _HIGH) * values.std(axis=-1, ddof=1) / np.sqrt(count)


def _upper_limit(values: np.ndarray) -> np.ndarray:
    return values.mean(axis=-1) + _half_width(values)


def _upper_quantile(values: np.ndarray) -> np.ndarray:
    """Return the upper end of each row's percentile interval, over the values that are finite."""
    is_whole, ends = np.isfinite(values).all(axis=1), np.full(len(values), np.inf)
    ends[is_whole] = np.quantile(values[is_whole], _HIGH, axis=1)
    for row in np.flatnonzero(~is_whole):
        if len(finite := values[row, np.isfinite(values[row])]) > 1:
            ends[row] = np.quantile(finite, _HIGH)
    return ends


def _welch(deviations: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard error of `deviations` (..., unit), and its degrees of freedom."""
    is_of_kind = kinds[:, None] == np.unique(kinds)
    variances = deviations**2 @ is_of_kind
    variance, spread = variances.sum(-1), (variances**2 / (is_of_kind.sum(0) - 1)).sum(-1)
    return np.sqrt(variance), np.where(spread > 0, variance**2 / np.where(spread > 0, spread, 1), 1)


@lru_cache(maxsize=4)
def _resamples(units: int) -> np.ndarray:
    """Return how often each unit is drawn, (resample, unit). Every method gets the same draws."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(units, size=units) for _ in range(RESAMPLES))
    return np.array([np.bincount(draw, minlength=units).astype(np.uint8) for draw in draws])


def _sign_flip_p(replicates: np.ndarray) -> np.ndarray:
    """Return, for each pair of rows (row, unit), the probability of so low a sum of differences.

    Each difference is taken to be as likely of either sign. The result is exact where all of them
    are of one size, and otherwise comes from random signs.
    """
    rng, shape = np.random.default_rng(0), (RESAMPLES // _BATCHES, replicates.shape[1])

    @cache
    def flipped_sums() -> np.ndarray:
        signs = (rng.integers(2, size=shape) * 2.0 - 1 for _ in range(_BATCHES))
        return np.concatenate([batch @ replicates.T for batch in signs])

    rows = []
    for index, own in enumerate(replicates):
        differences = own - replicates
        sizes, sums = np.abs(differences), differences.sum(axis=1)
        counts, wins = (sizes > TIE).sum(axis=1), (differences > TIE).sum(axis=1)
        p = scipy.special.bdtr(wins, counts, 0.5)
        if (is_mixed := ((sizes > TIE) & (sizes < sizes.max(axis=1)[:, None] - TIE)).any(1)).any():
            drawn = flipped_sums()[:, [index]] - flipped_sums()[:, is_mixed]
            p[is_mixed] = (1 + (drawn <= sums[is_mixed] + TIE).sum(axis=0)) / (1 + RESAMPLES)
        rows.append(np.where(sums < -TIE, p, 1.0))
    return np.array(rows)


def _wilson(hits: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Return Wilson's interval of a share, from each unit's numbers of hits and of cases.

    The sample's size lies between the number of units and that of cases. It is the smaller, the
    more strongly the cases of a unit are correlated.
    """
    hits, counts = hits[counts > 0], counts[counts > 0]
    share, units, total = hits.sum() / counts.sum(), len(counts), counts.sum()
    size = float(units)
    if total > units > 1 and 0 < share < 1:
        variance = np.sum((hits - share * counts) ** 2) / total**2 * units / (units - 1)
        size = float(np.clip(share * (1 - share) / (variance + 1e-300), units, total))
    z = scipy.special.ndtri(_HIGH)
    centre = share + z**2 / (2 * size)
    half = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + z**2 / size), 0, 1)
    return float(low), float(high)

"""Intervals, paired tests and ranks at the 95% level.

The cases of one unit of replication, such as a scene, are not independent. So each function takes
`units` (case,), the index of each case's unit, and treats the units as the sample.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np
import scipy  # It loads `scipy.special` on first use, which spares `--help` the wait.

if TYPE_CHECKING:
    import pandas as pd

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

    def is_below(self, other: Summary) -> bool:
        """Return whether this value is significantly lower than the other."""
        differences = self.replicates - other.replicates
        differences = differences[np.isfinite(differences)]
        if len(differences) < 2:
            return False
        if self.test == "sign-flip":
            return _sign_flip_p(differences) <= _LOW
        if self.test == "bootstrap":
            return bool(np.quantile(differences, _HIGH) < -TIE)
        return bool(differences.mean() + _half_width(differences) < -TIE)


@dataclass(frozen=True)
class MeanOfSuites:
    """The mean of a method's values on several suites.

    `deviations` has each unit's part in the error of the `value`, indexed by the unit's kind and
    name. Suites are independent, but a unit that two of them share, such as a scene, counts as one.
    """

    value: float
    deviations: pd.Series

    def __sub__(self, other: MeanOfSuites) -> MeanOfSuites:
        return MeanOfSuites(self.value - other.value, self.deviations - other.deviations)

    def error(self) -> tuple[float, float]:
        """Return the standard error, and its degrees of freedom after Welch and Satterthwaite."""
        kinds = (self.deviations**2).groupby(level=0)
        variances, variance = kinds.sum(), float(kinds.sum().sum())
        if not variance:
            return 0.0, np.inf
        return variance**0.5, variance**2 / float((variances**2 / (kinds.size() - 1)).sum())

    def interval(self) -> tuple[float, float]:
        error, freedom = self.error()
        half = float(scipy.special.stdtrit(min(freedom, 1e9), _HIGH)) * error
        return self.value - half, self.value + half

    def is_below(self, other: MeanOfSuites) -> bool:
        """Return whether this value is significantly lower than the other."""
        return (self - other).interval()[1] < -TIE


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
    beaten_by = {
        index: sum(x.is_below(own) if lower_wins else own.is_below(x) for x in ranked.values())
        for index, own in ranked.items()
    }
    order = sorted(ranked, key=lambda index: (sign * ranked[index].value, beaten_by[index]))
    ranks = dict(zip(order, accumulate((1 + beaten_by[i] for i in order), max), strict=True))
    return list(map(ranks.get, range(len(summaries))))


def summarise_mean(values: np.ndarray, units: np.ndarray) -> Summary:
    """Return the mean of `values` (case,), with a Student-t interval over the units' means."""
    sums, counts = _unit_sums([values], units)
    means, mean = sums / counts, float(values.mean())
    if len(means) < 2:
        return Summary(mean, None, None, means, "t", "Student-t")
    half = _half_width(means)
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
    """Compare two methods' values (case,) by Student's paired t-test on the units' means."""
    sums, counts = _unit_sums([first - second], units)
    differences = sums / counts
    count, mean = len(differences), float(differences.mean())
    half = p = np.nan
    if count > 1:
        half = _half_width(differences)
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


def _unit_sums(terms: Iterable[np.ndarray], units: np.ndarray) -> np.ndarray:
    """Return (term + 1, unit): each unit's sum of each term (case,), then its number of cases."""
    index = np.unique(units, return_inverse=True)[1]
    return np.array([np.bincount(index, term) for term in terms] + [np.bincount(index)])


def _half_width(values: np.ndarray) -> float:
    """Return half the width of the Student-t interval of the values' mean."""
    quantile = scipy.special.stdtrit(len(values) - 1, _HIGH)
    return float(quantile * values.std(ddof=1) / np.sqrt(len(values)))


@lru_cache(maxsize=4)
def _resamples(units: int) -> np.ndarray:
    """Return how often each unit is drawn, (resample, unit). Every method gets the same draws."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(units, size=units) for _ in range(RESAMPLES))
    return np.array([np.bincount(draw, minlength=units).astype(np.uint8) for draw in draws])


def _sign_flip_p(differences: np.ndarray) -> float:
    """Return the probability of so low a sum, if each difference were as likely of either sign.

    It is exact where all differences are of one size, and otherwise comes from random signs.
    """
    differences = differences[np.abs(differences) > TIE]
    sizes = np.abs(differences)
    if differences.sum() >= 0:
        return 1.0
    if np.ptp(sizes) < TIE:
        return float(scipy.special.bdtr(int(np.sum(differences > 0)), len(differences), 0.5))
    rng, shape = np.random.default_rng(0), (RESAMPLES // _BATCHES, len(sizes))
    signs = (rng.integers(2, size=shape) * 2.0 - 1 for _ in range(_BATCHES))
    as_low = sum(np.sum(batch @ sizes <= differences.sum() + TIE) for batch in signs)
    return float((1 + as_low) / (1 + RESAMPLES))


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

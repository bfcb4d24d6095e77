"""Intervals and paired tests at the 95% level, over a suite's units of replication."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Literal, Protocol, Self, TypeVar

import numpy as np
from scipy.special import bdtr, ndtri, stdtrit

RESAMPLES = 2000
TIE = 1e-9


@dataclass(frozen=True)
class Summary:
    """A figure and its interval. `replicates` pair it with another method's on the same units."""

    value: float
    low: float | None
    high: float | None
    replicates: np.ndarray
    test: Literal["t", "bootstrap", "sign-flip"]
    interval: Literal["Student-t", "bootstrap", "Wilson"]

    def is_below(self, other: "Summary") -> bool:
        """Whether this figure is significantly lower than the other."""
        differences = self.replicates - other.replicates
        differences = differences[np.isfinite(differences)]
        if len(differences) < 2:
            return False
        if self.test == "sign-flip":
            return _chance_of_so_low_a_sum(differences) <= 0.025
        if self.test == "bootstrap":
            return bool(np.quantile(differences, 0.975) < -TIE)
        return bool(differences.mean() + half_width(differences) < -TIE)


class _Comparable(Protocol):
    @property
    def value(self) -> float: ...

    def is_below(self, other: Self) -> bool: ...


Figure = TypeVar("Figure", bound=_Comparable)


def ranks_of(summaries: Sequence[Figure | None], lower_wins: bool) -> list[int | None]:
    """1 plus the number that are significantly better, or the rank of a better figure if larger.

    Without the second part an erratic method, which no test tells from any other, would be first.
    """
    ranked, sign = {i: x for i, x in enumerate(summaries) if x}, 1 if lower_wins else -1
    beaten_by = {
        index: sum(x.is_below(own) if lower_wins else own.is_below(x) for x in ranked.values())
        for index, own in ranked.items()
    }
    order = sorted(ranked, key=lambda index: (sign * ranked[index].value, beaten_by[index]))
    ranks = dict(zip(order, accumulate((1 + beaten_by[i] for i in order), max), strict=True))
    return list(map(ranks.get, range(len(summaries))))


def _chance_of_so_low_a_sum(differences: np.ndarray) -> float:
    """If each difference were as likely to have the other sign. Exact where all are of one size."""
    differences = differences[np.abs(differences) > TIE]
    sizes = np.abs(differences)
    if differences.sum() >= 0:
        return 1.0
    if np.ptp(sizes) < TIE:
        return float(bdtr(int(np.sum(differences > 0)), len(differences), 0.5))
    rng = np.random.default_rng(0)
    signs = (rng.integers(2, size=(RESAMPLES // 20, len(sizes))) * 2.0 - 1 for _ in range(20))
    as_low = sum(np.sum(part @ sizes <= differences.sum() + TIE) for part in signs)
    return float((1 + as_low) / (1 + RESAMPLES))


def half_width(values: np.ndarray) -> float:
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))


def summarise_mean(values: np.ndarray, units: np.ndarray) -> Summary:
    """The mean of (cases,), with a Student-t interval over the means of the units."""
    index = np.unique(units, return_inverse=True)[1]
    means = np.bincount(index, values) / np.bincount(index)
    mean = float(values.mean())
    if len(means) < 2:
        return Summary(mean, None, None, means, "t", "Student-t")
    return Summary(
        mean, mean - half_width(means), mean + half_width(means), means, "t", "Student-t"
    )


@lru_cache(maxsize=4)
def _resamples(units: int) -> np.ndarray:
    """How often each unit is drawn, (resample, unit). Every method gets the same draws."""
    rng = np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(RESAMPLES)
    )
    return np.array([draw.astype(np.uint8) for draw in draws])


def summarise_function(
    terms: np.ndarray, units: np.ndarray, combine: Callable[..., np.ndarray]
) -> Summary | None:
    """A function of the means of (term, case), with a percentile bootstrap over the units."""
    index = np.unique(units, return_inverse=True)[1]
    sums = np.array([np.bincount(index, term) for term in terms] + [np.bincount(index)]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(combine(*terms.mean(axis=1)))
        if not np.isfinite(value):
            return None
        if len(sums) < 2:
            return Summary(value, None, None, np.array([value]), "bootstrap", "bootstrap")
        *totals, counts = np.concatenate(
            [part @ sums for part in np.array_split(_resamples(len(sums)), 20)]
        ).T
        replicates = combine(*(total / counts for total in totals))
    low, high = np.quantile(replicates[np.isfinite(replicates)], [0.025, 0.975])
    return Summary(value, float(low), float(high), replicates, "bootstrap", "bootstrap")


def _wilson(hits: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """From each unit's hits and cases. A unit's cases count for as much as they are independent."""
    hits, counts = hits[counts > 0], counts[counts > 0]
    share, units, total = hits.sum() / counts.sum(), len(counts), counts.sum()
    size = float(units)
    if total > units > 1 and 0 < share < 1:
        variance = np.sum((hits - share * counts) ** 2) / total**2 * units / (units - 1)
        size = float(np.clip(share * (1 - share) / (variance + 1e-300), units, total))
    z = ndtri(0.975)
    centre = share + z**2 / (2 * size)
    half = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + z**2 / size), 0, 1)
    return float(low), float(high)


def summarise_share(
    hits: np.ndarray, units: np.ndarray, combine: Callable[..., np.ndarray]
) -> Summary:
    """A monotonic function of the share of hits (cases,), with a Wilson interval."""
    index = np.unique(units, return_inverse=True)[1]
    sums, counts = np.bincount(index, hits), np.bincount(index)
    value, *ends = map(float, combine(np.array([hits.mean(), *_wilson(sums, counts)])))
    low, high = sorted(ends) if len(sums) > 1 else (None, None)
    return Summary(value, low, high, sums * np.sign(ends[1] - ends[0]), "sign-flip", "Wilson")


def summarise_share_of_some(
    terms: np.ndarray, units: np.ndarray, combine: Callable[..., np.ndarray]
) -> Summary | None:
    """The share of hits among some cases: `terms` is (2, case), the hits and those cases."""
    summary = summarise_function(terms, units, combine)
    if summary is None or summary.low is None:
        return summary
    index = np.unique(units, return_inverse=True)[1]
    ends = np.array(_wilson(*(np.bincount(index, term) for term in terms)))
    low, high = sorted(map(float, combine(ends, np.ones(2))))
    return replace(summary, low=low, high=high, interval="Wilson")

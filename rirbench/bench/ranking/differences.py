"""The paired difference between two methods' figures, with its 95% interval and its p-value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from .statistics import half_width, summarise_function


@dataclass(frozen=True)
class Difference:
    """With a single unit of replication, `low`, `high` and `p` are NaN. `p` is two-sided."""

    difference: float
    low: float
    high: float
    p: float
    cases: int
    units: int
    test: str


def of_means(first: np.ndarray, second: np.ndarray, units: np.ndarray) -> Difference:
    """Student's paired t-test on the units' means. All three arrays are (case,)."""
    index = np.unique(units, return_inverse=True)[1]
    differences = np.bincount(index, first - second) / np.bincount(index)
    count, mean = len(differences), float(differences.mean())
    half = p = np.nan
    if count > 1:
        half, error = half_width(differences), differences.std(ddof=1) / np.sqrt(count)
        p = 2 * stdtr(count - 1, -abs(mean) / error) if error else not mean
    return Difference(mean, mean - half, mean + half, float(p), len(units), count, "paired t")


def of_functions(
    first: np.ndarray, second: np.ndarray, units: np.ndarray, combine: Callable[..., np.ndarray]
) -> Difference | None:
    """For a function of the means of (term, case), by a paired percentile bootstrap."""
    ours, theirs = (summarise_function(terms, units, combine) for terms in (first, second))
    if ours is None or theirs is None:
        return None
    low = high = p = np.nan
    if ours.low is not None:
        drawn = ours.replicates - theirs.replicates
        drawn = drawn[np.isfinite(drawn)]
        low, high = map(float, np.quantile(drawn, [0.025, 0.975]))
        p = min(2 * (1 + int(min(np.sum(drawn <= 0), np.sum(drawn >= 0)))) / (1 + len(drawn)), 1)
    counts = len(units), len(set(units))
    return Difference(ours.value - theirs.value, low, high, p, *counts, "paired bootstrap")

"""How an array is wired: each channel's true place, polarity and lag."""

from dataclasses import dataclass, replace

import numpy as np

REFERENCE_OUTVOTED_BY = 1.45
"""The group of the first channel is taken as right, unless another is this many times as large."""


@dataclass(frozen=True)
class Wiring:
    """For each channel: its true place (−1 if it fits none), its sign, and its lag in s."""

    places: np.ndarray
    signs: np.ndarray
    lags: np.ndarray

    @classmethod
    def as_stated(cls, places: np.ndarray) -> "Wiring":
        return cls(places, np.ones(len(places)), np.zeros(len(places)))

    def occupants(self, count: int) -> np.ndarray:
        """The channel at each of `count` places, or −1."""
        occupants, placed = np.full(count, -1), np.flatnonzero(self.places >= 0)
        occupants[self.places[placed]] = placed
        return occupants

    def moved(self, channels: list[int], places: list[int]) -> "Wiring":
        new = self.places.copy()
        new[channels] = places
        return replace(self, places=new)

    def shifted(self, group: np.ndarray, lag: float = 0.0, sign: float = 1.0) -> "Wiring":
        return replace(
            self, signs=np.where(group, sign, 1) * self.signs, lags=self.lags + group * lag
        )


def common_orders(count: int) -> list[np.ndarray]:
    """The places of the channels after the usual mishaps, which no single swap would undo."""
    numbers = np.arange(count)
    first, second = np.split(numbers, [count // 2])
    interleaved = np.argsort(numbers % 2, kind="stable")
    return [
        *(np.argsort((numbers + start).astype(str)) for start in (0, 1)),  # Sorted as text.
        np.r_[second, first],
        np.r_[first, second[::-1]],
        np.r_[first[::-1], second],
        interleaved,
        np.argsort(interleaved),
        np.minimum(numbers ^ 1, count - 1),  # Left and right of each pair.
    ]


def clusters_of(values: np.ndarray, tolerance: float) -> list[np.ndarray]:
    """The indices of each cluster of values, the reference first."""
    order = np.argsort(values, kind="stable")
    clusters = np.split(order, np.flatnonzero(np.diff(values[order]) > tolerance) + 1)
    clusters.sort(key=lambda each: -len(each) * (REFERENCE_OUTVOTED_BY if 0 in each else 1))
    return [np.sort(cluster) for cluster in clusters]

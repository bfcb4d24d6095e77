"""How an array is wired: each channel's true place, polarity and lag."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Wiring:
    """For each channel: its true place (−1 if it fits none), its sign, and its lag in s."""

    places: np.ndarray
    signs: np.ndarray
    lags: np.ndarray

    @classmethod
    def as_stated(cls, places: np.ndarray) -> "Wiring":
        return cls(places, np.ones(len(places)), np.zeros(len(places)))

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


def levels_of(values: np.ndarray, tolerance: float) -> list[np.ndarray]:
    """The indices of each cluster of values, the reference first.

    That is the cluster of the first channel, unless another is half as large again.
    """
    order = np.argsort(values, kind="stable")
    clusters = np.split(order, np.flatnonzero(np.diff(values[order]) > tolerance) + 1)
    clusters.sort(key=lambda cluster: -len(cluster) * (1.45 if 0 in cluster else 1))
    return [np.sort(cluster) for cluster in clusters]

"""The wiring of an array: each channel's true place, polarity and lag."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

REFERENCE_OUTVOTED_BY = 1.45
"""The group of the first channel is taken as right, unless another is this many times as large."""


@dataclass(frozen=True)
class Wiring:
    """One guess of how the channels are wired.

    For each channel, `places` holds the index of its true position, or −1 if it fits none. `signs`
    holds its polarity as ±1, and `lags` how late it is, in s.
    """

    places: np.ndarray
    signs: np.ndarray
    lags: np.ndarray

    @classmethod
    def as_stated(cls, places: np.ndarray) -> "Wiring":
        """Return the wiring with the channels at those places, and none inverted or late."""
        return cls(places, np.ones(len(places)), np.zeros(len(places)))

    def occupants(self, count: int) -> np.ndarray:
        """Return the channel at each of `count` places, or −1 where a place is vacant."""
        occupants, placed = np.full(count, -1), np.flatnonzero(self.places >= 0)
        occupants[self.places[placed]] = placed
        return occupants

    def moved(self, channels: list[int], places: list[int]) -> "Wiring":
        new = self.places.copy()
        new[channels] = places
        return replace(self, places=new)

    def shifted(self, group: np.ndarray, lag: float = 0.0, sign: float = 1.0) -> "Wiring":
        """Return the wiring with a further lag (s) and sign where the mask `group` is True."""
        return replace(
            self, signs=np.where(group, sign, 1) * self.signs, lags=self.lags + group * lag
        )


def common_orders(count: int) -> list[np.ndarray]:
    """Return the channels' places after each usual mix-up that no single swap would undo."""
    numbers = np.arange(count)
    first, second = np.split(numbers, [count // 2])
    interleaved = np.argsort(numbers % 2, kind="stable")
    return [
        *(np.argsort((numbers + start).astype(str)) for start in (0, 1)),  # Names sorted as text.
        np.r_[second, first],
        np.r_[first, second[::-1]],
        np.r_[first[::-1], second],
        interleaved,
        np.argsort(interleaved),
        np.minimum(numbers ^ 1, count - 1),  # Left and right crossed in each pair.
    ]


def clusters_of(values: np.ndarray, tolerance: float) -> list[np.ndarray]:
    """Return the indices of each cluster of values, with the reference cluster first.

    A gap of more than `tolerance` separates two clusters.
    """
    order = np.argsort(values, kind="stable")
    clusters = np.split(order, np.flatnonzero(np.diff(values[order]) > tolerance) + 1)
    clusters.sort(key=lambda each: -len(each) * (REFERENCE_OUTVOTED_BY if 0 in each else 1))
    return [np.sort(cluster) for cluster in clusters]


def linked_sets(first: np.ndarray, second: np.ndarray, count: int) -> list[np.ndarray]:
    """Return each set of two or more of `count` channels that links `first` to `second` connect."""
    links = coo_array((np.ones(len(first)), (first, second)), (count, count))
    labels = connected_components(links, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]

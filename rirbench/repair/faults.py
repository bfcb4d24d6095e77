"""What can be wrong with a channel, and how it is put in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Kind = Literal["dead", "steady", "noisy", "clipped", "inverted", "gain", "delay", "misplaced"]

MENDABLE = ("inverted", "gain", "delay", "misplaced")


@dataclass(frozen=True)
class Fault:
    """One fault, and the channels (from 0) that share it.

    `amount` is in dB above the other channels for `gain`, and in s after them for `delay`. For
    `noisy` it is the dB by which the floor is raised, for `clipped` the dB cut off the peak, and
    for `misplaced` the farthest that a channel lies from its place, in m. It is None for the other
    kinds, and where the data cannot tell. `places` holds, for `misplaced` channels whose places
    were found, the channel that each should have been. Sound cannot tell an array from its mirror
    image, so if hardly a channel is in its place, the order `may_be_mirrored`, or turned.
    """

    channels: tuple[int, ...]
    kind: Kind
    amount: float | None = None
    places: tuple[int, ...] | None = None
    may_be_mirrored: bool = False

    @property
    def is_mendable(self) -> bool:
        return self.kind in MENDABLE and (self.kind != "misplaced" or self.places is not None)

    def describe(self, first: int = 0) -> str:
        """One sentence, with the channels counted from `first`."""
        return f"{named(self.channels, first).capitalize()}: {self._finding(first)}."

    def as_json(self, first: int = 0) -> dict[str, Any]:
        return {
            "channels": [channel + first for channel in self.channels],
            "kind": self.kind,
            "amount": None if self.amount is None else float(f"{self.amount:.4g}"),
            "places": self.places and [place + first for place in self.places],
            "may_be_mirrored": self.may_be_mirrored,
        }

    def _finding(self, first: int) -> str:
        size, is_more = abs(self.amount or 0), (self.amount or 0) > 0
        if self.kind == "misplaced" and self.places:
            places = ",".join(str(place + first) for place in self.places)
            doubt = ", or a mirror image or turn of that order" * self.may_be_mirrored
            return f"misplaced by up to {size:.2f} m, and should be {places}{doubt}"
        return {
            "dead": "dead (silent or NaN)",
            "steady": "steady (only hiss or hum)",
            "noisy": f"noisy, with a floor {size:.0f} dB above the others'",
            "clipped": f"clipped, about {size:.0f} dB below the peak" if size else "clipped",
            "inverted": "inverted in polarity",
            "gain": f"gain {size:.1f} dB too {'high' if is_more else 'low'}",
            "delay": f"delay, {1000 * size:.2f} ms {'late' if is_more else 'early'}",
            "misplaced": "misplaced, and no place in the array was found to fit",
        }[self.kind]


def fault_of(
    channels: np.ndarray, kind: Kind, amount: float | None = None, places: np.ndarray | None = None
) -> Fault:
    """From numpy's numbers."""
    return Fault(
        tuple(channels.tolist()),
        kind,
        None if amount is None else float(amount),
        None if places is None else tuple(places.tolist()),
    )


def channel_list(channels: Iterable[int], first: int) -> str:
    """As in "3,7-9", with the channels counted from `first`."""
    numbers = np.sort(np.fromiter(channels, int)) + first
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ",".join(
        f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if len(run)
    )


def named(channels: Iterable[int], first: int, noun: str = "channel") -> str:
    """As in "channel 3" and "channels 3,7-9"."""
    channels = list(channels)
    return f"{noun}{'s' * (len(channels) > 1)} {channel_list(channels, first)}"

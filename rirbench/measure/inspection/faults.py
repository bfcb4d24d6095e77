"""What can be wrong with a channel, and how it is put in words."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

Kind = Literal[
    "dead",
    "steady",
    "noisy",
    "clipped",
    "duplicate",
    "coloured",
    "inverted",
    "gain",
    "delay",
    "misplaced",
]

MENDABLE = ("inverted", "gain", "delay", "misplaced")


@dataclass(frozen=True)
class Fault:
    """One fault of an array. `describe()` gives it as a sentence.

    Attributes:
        channels: Those that share it, from 0.
        kind: "dead", "steady", "noisy", "clipped", "duplicate", "coloured", "inverted", "gain",
            "delay" or "misplaced".
        amount: For "gain", the dB above the other channels, and for "delay" the s after them. For
            "noisy", the dB by which the floor is raised, for "clipped" the dB cut off the peak, and
            for "coloured" the dB by which the treble is too loud. For "misplaced", the farthest
            that a channel lies from its place, in m. Otherwise None, as where the data cannot tell.
        places: For "misplaced" channels whose places were found, the channel that each should have
            been. For a "duplicate", the channel that it copies.
        may_be_mirrored: Whether the order may be mirrored or turned. Sound cannot tell, if hardly a
            channel is in its place.
    """

    channels: tuple[int, ...]
    kind: Kind
    amount: float | None = None
    places: tuple[int, ...] | None = None
    may_be_mirrored: bool = False

    @property
    def is_mendable(self) -> bool:
        return self.kind in MENDABLE and (self.kind != "misplaced" or self.places is not None)

    def numbered(self, numbers: np.ndarray) -> "Fault":
        """With each channel's index replaced by its entry in `numbers`."""
        channels = tuple(numbers[list(self.channels)].tolist())
        places = self.places and tuple(numbers[list(self.places)].tolist())
        return replace(self, channels=channels, places=places)

    def describe(self) -> str:
        """One sentence."""
        return f"{named(self.channels).capitalize()}: {self._finding()}."

    def as_json(self) -> dict[str, Any]:
        return {
            "channels": list(self.channels),
            "kind": self.kind,
            "amount": None if self.amount is None else float(f"{self.amount:.4g}"),
            "places": self.places and list(self.places),
            "may_be_mirrored": self.may_be_mirrored,
        }

    def _finding(self) -> str:
        size, is_more = abs(self.amount or 0), (self.amount or 0) > 0
        places = ",".join(map(str, self.places or ()))
        if self.kind == "misplaced" and places:
            doubt = ", or a mirror image or turn of that order" if self.may_be_mirrored else ""
            return f"misplaced by up to {size:.2f} m, and should be {places}{doubt}"
        return {
            "dead": "dead (silent or NaN)",
            "steady": "steady (only hiss or hum)",
            "noisy": f"noisy, with a floor {size:.0f} dB above the others'" if size else "noisy",
            "clipped": f"clipped, about {size:.0f} dB below the peak" if size else "clipped",
            "duplicate": f"a duplicate of {named(set(self.places or ()))}",
            "coloured": f"its frequency response differs from its neighbours' by {size:.0f} dB, "
            f"and is {'brighter' if is_more else 'duller'}",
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


def channel_list(channels: Iterable[int]) -> str:
    """As in "3,7-9"."""
    numbers = np.sort(np.fromiter(channels, int))
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ",".join(
        f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs if len(run)
    )


def named(channels: Iterable[int], noun: str = "channel") -> str:
    """As in "channel 3" and "channels 3,7-9"."""
    channels = list(channels)
    return f"{noun}{'s' if len(channels) > 1 else ''} {channel_list(channels)}"

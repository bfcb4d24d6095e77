"""What an inspection found."""

from dataclasses import dataclass, field

import numpy as np

from .faults import Fault

NO_REVERBERATION = (
    "The responses hold too little reverberation, so it cannot tell a channel's frequency "
    "response, a scrambled order or a small error of gain."
)
UNCONFIRMED = "The other channels do not confirm it"
NOT_OPEN = (
    "Neighbouring channels differ more than open, omnidirectional microphones can: they are "
    "directional, on a baffle, farther apart than stated, or mostly noise."
)


@dataclass
class Inspection:
    """The faults, and for each channel what the confirmed ones amount to.

    `places` says which microphone a channel really holds, `factors` by what it was multiplied, and
    `lags` by how many samples it is late. All three are known only for the `heard` channels, of
    which the `usable` ones have no fault that cannot be undone. `onsets` are their direct sounds,
    in samples, once the lag is undone.

    A fault is `unconfirmed` if undoing it does not make the channels predict each other clearly
    better. The `reverberation` lasts so many s above the noise, up to 0.6, or is 0.
    """

    heard: np.ndarray
    usable: np.ndarray
    places: np.ndarray
    factors: np.ndarray
    lags: np.ndarray
    onsets: np.ndarray
    faults: list[Fault] = field(default_factory=list)
    unconfirmed: list[Fault] = field(default_factory=list)
    reverberation: float = 0.0
    is_open: bool = True

    @classmethod
    def of_nothing(cls, count: int) -> "Inspection":
        """Of so many channels, none of which was heard."""
        heard, usable = np.zeros((2, count), bool)
        return cls(heard, usable, np.arange(count), np.ones(count), *np.zeros((2, count)))

    @property
    def is_settled(self) -> bool:
        """False if several channels fit no place, or the whole order may be a mirror image."""
        lost = [f for f in self.faults if f.kind == "misplaced" and f.places is None]
        is_mirrored = any(fault.may_be_mirrored for fault in self.faults)
        return sum(len(fault.channels) for fault in lost) < 3 and not is_mirrored

    @property
    def untested(self) -> list[str]:
        """What could not be told, and why, in sentences."""
        if not self.heard.any():
            return []
        if not self.is_open:
            return [f"{NOT_OPEN} So it cannot tell their gain, delay, polarity or order."]
        return [] if self.reverberation else [NO_REVERBERATION]

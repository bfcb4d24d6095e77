"""Each fault has one statistic, and is reported where that passes its threshold.

`tools/fit_thresholds.py` writes the table, so that each alone raises few false alarms.
"""

import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

TABLE = Path(__file__).with_suffix(".toml")


@dataclass(frozen=True)
class Thresholds:
    """A nat is a factor of e in likelihood, and a sigma is a statistic's own standard deviation."""

    noisy_db: float
    """A channel's noise floor above the others', beyond what its gain explains."""
    clipped_db: float
    """A channel's peak below its neighbours'. A flat top needs no statistic."""
    duplicate_nats: float
    """How much worse than expected the others predict a channel that has an exact twin."""
    coloured_sigmas: float
    """The range of a channel's late levels in octaves, against its neighbours'."""
    gain_sigmas: float
    """The step in late level from the other channels to a group."""
    inverted_nats: float
    """What undoing it adds to the likelihood of the reverberation and of the direct sound."""
    delay_nats: float
    """Likewise."""
    misplaced_nats: float
    """Likewise."""
    roughness: float
    """The share by which the field's squared gradient exceeds what open microphones can have."""


THRESHOLDS = Thresholds(**tomllib.loads(TABLE.read_text(encoding="utf-8")))


class Judge:
    """Holds statistics against their thresholds, and keeps the `largest` of each for the fit."""

    def __init__(self, thresholds: Thresholds = THRESHOLDS) -> None:
        self._thresholds = asdict(thresholds)
        self.largest = dict.fromkeys(self._thresholds, 0.0)

    def margin(self, name: str, statistic: Any) -> Any:
        """By how much a number, or each of an array, passes the threshold of that name."""
        self.largest[name] = max(self.largest[name], float(np.max(statistic, initial=0)))
        return statistic - self._thresholds[name]

    def passes(self, name: str, statistic: Any) -> Any:
        return self.margin(name, statistic) > 0

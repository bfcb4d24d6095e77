"""The gain, polarity and lag of a channel that was not heard: those of the group it lies in."""

from dataclasses import dataclass

import numpy as np

from ..inspection.findings import Inspection


@dataclass(frozen=True)
class Membership:
    """`like` are the channels whose `factor` and `lag` it takes. On the boundary between two
    groups, `rival` are those of the other.
    """

    factor: float
    lag: float
    like: np.ndarray
    rival: np.ndarray | None


class Groups:
    """Runs of two or more channels that are wired alike. A lone faulty channel is no group."""

    def __init__(self, inspection: Inspection) -> None:
        heard = np.flatnonzero(inspection.heard)
        self._states = np.c_[inspection.factors, inspection.lags]
        self._runs = self._split(heard)
        members = [run for run in self._runs if len(run) > 1 or self._is_plain(run[0])]
        self._runs = self._split(np.concatenate(members)) if members else []

    def _is_plain(self, channel: int) -> bool:
        return bool(np.all(self._states[channel] == (1, 0)))

    def _split(self, channels: np.ndarray) -> list[np.ndarray]:
        changes = np.diff(self._states[channels], axis=0).any(axis=1)
        return np.split(channels, np.flatnonzero(changes) + 1) if len(channels) else []

    def around(self, channel: float) -> Membership:
        """`channel` is a fraction for a virtual microphone."""
        before = [run for run in self._runs if run[0] < channel][-1:]
        after = [run for run in self._runs if run[-1] > channel][:1]
        if not (sides := before + after):
            return Membership(1.0, 0.0, np.zeros(0, int), None)
        taken, rival = sides[0], None
        if sides[0] is not sides[-1]:
            # Interfaces are alike, or have 2, 4, 8 or 16 inputs: the roundest edge is likeliest.
            edge = max(
                range(sides[0][-1] + 1, sides[1][0] + 1),
                key=lambda start: (2 * start == len(self._states), start & -start),
            )
            taken, rival = sides if channel < edge - 0.5 else sides[::-1]
        factor, lag = self._states[taken[0]]
        return Membership(factor, lag, taken, rival)

"""One channel of a recording, and where in it the response to the excitation lies."""

import numpy as np

from ...acoustics.onsets import onsets_of
from ...acoustics.signals import in_decibels
from .excitation import Excitation

HEARD_FROM_DB = 20.0
"""A response's peak over what comes shortly before its onset. Noise alone reaches 15 dB."""

ONSET_WITHIN_S = 0.25
"""Before the peak."""

BEFORE_ONSET_S = (0.1, 0.05)


class Take:
    """A channel's `recording`, over its `gain`, and its `whole` response at every lag.

    `peak_at` and `onset` are lags. `clearness` is the peak over what comes before it, in dB.
    """

    def __init__(self, raw: np.ndarray, excitation: Excitation) -> None:
        self.raw, self.excitation, self.gain = raw, excitation, np.ptp(raw)
        self.whole = excitation.divided(self.recording)
        self.peak_at = int(self.lag_of(np.abs(self.whole).argmax()))
        self.onset, self.clearness = self.arrival(self.peak_at)

    @property
    def recording(self) -> np.ndarray:
        """At a level near 1, so that nothing overflows in single precision."""
        return (self.raw - self.raw.mean()) / self.gain

    @property
    def is_heard(self) -> bool:
        return self.clearness >= HEARD_FROM_DB

    def lag_of(self, index: np.ndarray | np.integer) -> np.ndarray:
        """The lag of an index into `whole`."""
        return np.where(index < len(self.raw), index, index - len(self.whole))

    def between(self, start: int, stop: int) -> np.ndarray:
        return np.take(self.whole, np.arange(start, stop), mode="wrap").astype(float)

    def arrival(self, peak_at: int) -> tuple[int, float]:
        """The onset and the clearness of the sound that peaks at that lag."""
        fs = self.excitation.fs
        start = peak_at - round(ONSET_WITHIN_S * fs)
        rise = self.between(start, peak_at + 1)
        onset = start + int(onsets_of(rise, fs))
        before = self.between(*(onset - round(time * fs) for time in BEFORE_ONSET_S))
        return onset, float(in_decibels(rise[-1] ** 2) - in_decibels(np.mean(before**2)))

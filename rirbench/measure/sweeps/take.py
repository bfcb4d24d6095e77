"""One recorded channel divided by the excitation, and the sounds that arrive in it."""

from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ...acoustics.onsets import onsets_of
from ...acoustics.signals import in_decibels
from .excitation import Excitation
from .length import power_of

HEARD_FROM_DB = 20.0
"""A sound's peak stands this far above what comes before its onset. Noise reaches 15 dB."""

ONSET_WITHIN_S = 0.25
"""A sound's onset is searched for within this time before its peak."""

BEFORE_ONSET_S = (0.1, 0.05)
"""The level before an onset is measured between these two times before it."""

BLOCK_S = 0.005
NOISE_QUANTILE = 0.75
"""Arrivals are searched for in blocks of 5 ms. The noise is this quantile of their levels, since
the lags at either end hold only a part of it.
"""

FIRST_FROM_SHARE, REPEAT_FROM_SHARE = 0.05, 0.003
ROUGH_FROM_SHARE = 0.2
"""An earlier sound, and a repeat, count from the first two shares of the peak's amplitude. A rough
excitation needs the third, since its nulls and its distortion leave false arrivals.
"""

HARMONIC_UP_TO_SHARE = 0.4
"""A harmonic has at most this share of the amplitude of the sound that causes it."""

REPEAT_BEYOND_SHARE = 0.9
"""A repeat lies further from the peak than this share of the excitation's duration."""


class Take:
    """One channel `raw` (time,) of a recording, and its response to the excitation.

    Attributes:
        gain: The channel's peak-to-peak amplitude, by which it is divided.
        whole: The response at every lag.
        peak_at: The lag of the response's peak.
        onset: The lag at which its first sound begins, which may be another loudspeaker's.
        clearness: The level of the peak over what comes shortly before the onset, in dB.
    """

    def __init__(self, raw: np.ndarray, excitation: Excitation) -> None:
        self.raw, self.excitation, self.gain = raw, excitation, np.ptp(raw)
        self._offset = raw.mean()
        self.whole = excitation.divided(self.recording)
        index = int(np.abs(self.whole).argmax())
        self.peak_at = index if index < len(raw) else index - len(self.whole)
        self._peak, self._block = abs(float(self.whole[index])), round(BLOCK_S * excitation.fs)
        self.onset = min(map(self._onset_of, {self.peak_at, self._first_peak()}))
        before = self.between(*(self.onset - round(x * excitation.fs) for x in BEFORE_ONSET_S))
        self.clearness = float(in_decibels(self._peak**2) - in_decibels(np.mean(before**2)))

    @property
    def recording(self) -> np.ndarray:
        """The channel with no offset and a level near 1, so that float32 cannot overflow."""
        recording = self.raw - self._offset
        recording /= self.gain
        return recording

    @property
    def is_heard(self) -> bool:
        return self.clearness >= HEARD_FROM_DB

    def between(self, start: int, stop: int) -> np.ndarray:
        """Return the response from the lag `start` to `stop`."""
        return self.whole.take(np.arange(start, stop), mode="wrap").astype(float)

    def repeat(self) -> tuple[int, float] | None:
        """Return the loudest sound that lies an excitation's length from the peak, if there is one.

        The result is its lag, and its share of the peak's amplitude.
        """
        after, shares, is_arrival = self._blocks
        least = ROUGH_FROM_SHARE if self.excitation.is_rough else REPEAT_FROM_SHARE
        is_far = np.abs(after) > REPEAT_BEYOND_SHARE * self.excitation.duration
        at = np.argmax(found := shares * (is_arrival & is_far))
        return (self.peak_at + int(after[at]), float(found[at])) if found[at] >= least else None

    def _onset_of(self, peak_at: int) -> int:
        start = peak_at - round(ONSET_WITHIN_S * self.excitation.fs)
        return start + int(onsets_of(self.between(start, peak_at + 1), self.excitation.fs))

    @cached_property
    def _blocks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Three values for each block of lags, in their order in time.

        They are its first lag counted from the peak, its highest amplitude as a share of the peak,
        and whether a sound arrives in it that stands clear of the noise and of what came before.
        """
        ordered, size = np.roll(self.whole, -len(self.raw)), self._block
        blocks = ordered[: len(ordered) // size * size].reshape(-1, size)
        after = size * np.arange(len(blocks)) + len(self.raw) - len(ordered) - self.peak_at
        peaks, powers = np.abs(blocks).max(axis=1), power_of(blocks)
        early, late = (round(time / BLOCK_S) for time in BEFORE_ONSET_S)
        before = np.roll(uniform_filter1d(powers, early - late), late)
        noise = np.maximum(before, np.quantile(powers, NOISE_QUANTILE))
        return after, peaks / self._peak, peaks**2 > 10 ** (HEARD_FROM_DB / 10) * noise

    def _first_peak(self) -> int:
        """Return the lag of the first sound's peak, passing over harmonics and repeats."""
        sound, (after, shares, is_arrival) = self.excitation, self._blocks
        is_first = is_arrival & (after < 0) & (-after < sound.period / 2)
        is_first &= shares >= (ROUGH_FROM_SHARE if sound.is_rough else FIRST_FROM_SHARE)
        if not sound.is_rough:
            causes = HARMONIC_UP_TO_SHARE * maximum_filter1d(shares, 3)
            for samples in sound.harmonics:
                is_first &= shares > np.roll(causes, -round(samples / self._block))
        if not is_first.any():
            return self.peak_at
        start = self.peak_at + int(after[is_first.argmax()])
        return start + int(np.abs(self.between(start, start + 2 * self._block)).argmax())

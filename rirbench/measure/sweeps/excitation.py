"""Taking the sound that was played out of a recording, by division or by least squares.

An `Excitation` is that sound, and a `Take` is one recorded channel divided by it. A response is
indexed by its lag in samples. In a whole transform, the negative lags lie at the end.
"""

from functools import cached_property

import numpy as np
from scipy import fft

from ...acoustics.onsets import onsets_of
from ...acoustics.signals import in_decibels

SILENT_BELOW_ENERGY_SHARE = 1e-6
"""This share of the excitation's energy may lie before its `start`, and after its `stop`."""

SMOOTHING_HZ, SMOOTHING_SHARE = 4.0, 0.003
"""The spectrum is averaged to either side of each frequency, over this width or this share of the
frequency, whichever is larger.
"""

PLAYED_FROM_DB = -30.0
BAND_EDGE_DB = -15.0
"""Levels are relative to the envelope, a white or pink spectrum through the loudest frequency. The
typical level is the median of those within 30 dB of the highest, and the band ends 15 dB under it.
"""

ERROR_AT_EDGE = 0.01
"""Regularisation takes this share of the amplitude at the band's edge, and ever more beyond."""

LEAST_REGULARISATION = 1e-9
ROUGH_REGULARISATION = 0.1
"""Within the band, the regularisation is the first share of the envelope. A rough spectrum also
gets the second share of its smoothed power, which fills its nulls.
"""

ROUGH_ABOVE_DB = 1.0
"""A spectrum is rough if its bins lie this far under the smoothed spectrum on average. One sweep
has 0 dB, and noise has 2.5 dB.
"""

GAPS_ABOVE_DB = 15.0
"""A rough spectrum has gaps if the envelope lies this far above it, on average over the band."""

HALVES_ALIKE_WITHIN_SHARE = 0.2
"""Two halves are alike if the first one's share of the power is on average this near to a half."""

LOWEST_HZ = 10.0
LEVEL_POINTS = 1000
MOST_ITERATIONS = 60
CONVERGED_BELOW_SHARE = 1e-6
"""The fit stops when the residual of the normal equations is this share of their right side."""

HEARD_FROM_DB = 20.0
"""A response's peak stands this far above what comes before its onset. Noise reaches 15 dB."""

ONSET_WITHIN_S = 0.25
"""The onset is searched for within this time before the peak."""

BEFORE_ONSET_S = (0.1, 0.05)
"""The level before an onset is measured between these two times before it."""


class Excitation:
    """The `sound` (time,) that was played at `fs` Hz, prepared for recordings of `samples` samples.

    Attributes:
        start: The sample at which it begins to sound.
        stop: The sample at which it has ended, `duration` samples later.
        played: The share of its energy that has passed by each sample, (time,).
        band: Its (lowest, highest) frequency, in Hz.
        is_rough: Whether its spectrum has nulls within the band, as that of noise, music or a
            repeated sweep has.
        has_gaps: Whether it also has wider gaps, as that of music has.
    """

    def __init__(self, sound: np.ndarray, fs: float, samples: int) -> None:
        self.sound, self.fs = sound, fs
        self.played = np.cumsum(sound**2) / np.sum(sound**2)
        shares = [SILENT_BELOW_ENERGY_SHARE, 1 - SILENT_BELOW_ENERGY_SHARE]
        self.start, self.stop = map(int, np.searchsorted(self.played, shares) + np.array([0, 1]))
        self.duration = self.stop - self.start
        self.size = fft.next_fast_len(samples + len(sound), real=True)
        self.frequencies = fft.rfftfreq(self.size, 1 / fs)
        self.spectrum = fft.rfft(sound, self.size)
        self.power = self.spectrum.real**2 + self.spectrum.imag**2
        self.smooth = self._smoothed(self.power)

        above_lowest = np.maximum(self.frequencies, LOWEST_HZ)
        envelope = np.minimum(self.smooth.max(), np.max(self.smooth * above_lowest) / above_lowest)
        points = np.geomspace(LOWEST_HZ, fs / 2, LEVEL_POINTS) * self.size / fs
        levels = in_decibels((self.smooth / envelope)[points.astype(int)])
        typical = np.median(levels[levels >= levels.max() + PLAYED_FROM_DB])
        edge = envelope * 10 ** ((typical + BAND_EDGE_DB) / 10)
        first, last = np.flatnonzero(self.smooth >= edge)[[0, -1]]
        if last < len(self.smooth) - 1:  # Smoothing has carried the top beyond the sweep's end.
            last = max(int(last * (1 - SMOOTHING_SHARE)), first)
        self._inside = inside = slice(first, last + 1)
        self.band = float(self.frequencies[first]), float(self.frequencies[last])
        self.regularisation = np.minimum(ERROR_AT_EDGE * edge**2 / self.smooth, envelope)
        self.regularisation[inside] = LEAST_REGULARISATION * envelope[inside]
        depths = -in_decibels(self.power[inside] / self.smooth[inside])
        self.is_rough = np.average(depths, weights=self.smooth[inside]) > ROUGH_ABOVE_DB
        shortfall = in_decibels(np.mean(envelope[inside] / self.smooth[inside]))
        self.has_gaps = bool(self.is_rough and shortfall > GAPS_ABOVE_DB)

    def _smoothed(self, power: np.ndarray) -> np.ndarray:
        bins, total = np.arange(len(power)), np.r_[0, np.cumsum(power)]
        least_bins = SMOOTHING_HZ * self.size / self.fs
        half_width = np.maximum(least_bins, SMOOTHING_SHARE * bins).astype(int)
        low, high = np.maximum(bins - half_width, 0), np.minimum(bins + half_width + 1, len(power))
        # The running sum cannot tell a power under its rounding error from 0, so that is the floor.
        return (total[high] - total[low] + np.spacing(total[-1])) / (high - low)

    @cached_property
    def _inverse(self) -> np.ndarray:
        nulls = ROUGH_REGULARISATION * self.smooth if self.is_rough else 0
        inverse = self.spectrum.conj() / (self.power + self.regularisation + nulls)
        return inverse.astype(np.complex64)

    def divided(self, recording: np.ndarray) -> np.ndarray:
        """Return the response at every lag, by regularised division.

        It is exact only if the excitation is not rough.
        """
        # Single precision is twice as fast, and its errors lie 130 dB down.
        spectrum = fft.rfft(recording.astype(np.float32), self.size)
        return fft.irfft(spectrum * self._inverse, self.size)

    def by_halves(self, recording: np.ndarray) -> list[np.ndarray]:
        """Return an approximate response at every lag to each half of the excitation alone.

        The list is empty if the halves differ in their spectra, as those of music do.
        """
        first = fft.rfft(np.where(self.played < 0.5, self.sound, 0), self.size)
        shares = (self._smoothed(np.abs(first) ** 2) / self.smooth)[self._inside]
        if np.mean(np.abs(shares - 0.5)) > HALVES_ALIKE_WITHIN_SHARE:
            return []
        whitened = fft.rfft(recording, self.size) / (self.smooth + self.regularisation)
        halves = first, self.spectrum - first
        return [fft.irfft(whitened * half.conj(), self.size) for half in halves]

    def fitted(self, recordings: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """Return the responses (channel, lag) at consecutive `lags` that best explain `recordings`.

        A response of limited length has no detail as fine as a rough spectrum's nulls, so least
        squares bridges them. Its Toeplitz equations are solved by conjugate gradients.
        """
        from scipy.sparse.linalg import LinearOperator, cg

        count, size = len(lags), fft.next_fast_len(2 * len(lags), real=True)
        distance = np.minimum(np.arange(size), np.arange(size, 0, -1))
        correlation = fft.irfft(self.power + self.regularisation, self.size)
        column = np.take(correlation, distance, mode="wrap") * (distance < count)

        def filtering(gains: np.ndarray) -> LinearOperator:
            def apply(taps: np.ndarray) -> np.ndarray:
                return fft.irfft(fft.rfft(taps, size) * gains, size)[:count]

            return LinearOperator((count, count), apply, dtype=float)

        equations = filtering(fft.rfft(column).real)
        # Under a triangular window the spectrum stays positive, which the preconditioner needs.
        preconditioner = filtering(1 / fft.rfft(column * (1 - distance / count)).real)
        rirs = np.empty((len(recordings), count))
        for rir, recording in zip(rirs, recordings, strict=True):
            cross = fft.irfft(fft.rfft(recording, self.size) * self.spectrum.conj(), self.size)
            rir[:] = cg(
                equations,
                np.take(cross, lags, mode="wrap"),
                np.take(self.divided(recording), lags, mode="wrap").astype(float),
                rtol=CONVERGED_BELOW_SHARE,
                maxiter=MOST_ITERATIONS,
                M=preconditioner,
            )[0]
        return rirs


class Take:
    """One channel `raw` (time,) of a recording, and its response to the excitation.

    Attributes:
        gain: The channel's peak-to-peak amplitude, by which it is divided.
        whole: The response at every lag.
        peak_at: The lag of the response's peak.
        onset: The lag of its onset.
        clearness: The level of the peak over what comes shortly before the onset, in dB.
    """

    def __init__(self, raw: np.ndarray, excitation: Excitation) -> None:
        self.raw, self.excitation, self.gain = raw, excitation, np.ptp(raw)
        self.whole = excitation.divided(self.recording)
        self.peak_at = int(self.lag_of(np.abs(self.whole).argmax()))
        self.onset, self.clearness = self.arrival(self.peak_at)

    @property
    def recording(self) -> np.ndarray:
        """The channel with no offset and a level near 1, so that float32 cannot overflow."""
        return (self.raw - self.raw.mean()) / self.gain

    @property
    def is_heard(self) -> bool:
        return self.clearness >= HEARD_FROM_DB

    def lag_of(self, index: np.ndarray | np.integer) -> np.ndarray:
        """Return the lag of an index into `whole`."""
        return np.where(index < len(self.raw), index, index - len(self.whole))

    def between(self, start: int, stop: int) -> np.ndarray:
        """Return the response from the lag `start` to `stop`."""
        return np.take(self.whole, np.arange(start, stop), mode="wrap").astype(float)

    def arrival(self, peak_at: int) -> tuple[int, float]:
        """Return the onset and the clearness of the sound that peaks at that lag."""
        fs = self.excitation.fs
        start = peak_at - round(ONSET_WITHIN_S * fs)
        rise = self.between(start, peak_at + 1)
        onset = start + int(onsets_of(rise, fs))
        before = self.between(*(onset - round(time * fs) for time in BEFORE_ONSET_S))
        return onset, float(in_decibels(rise[-1] ** 2) - in_decibels(np.mean(before**2)))

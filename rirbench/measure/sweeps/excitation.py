"""The signal that was played, its band, and the two ways to take it out of a recording.

A response is indexed by its lag in samples. In a whole transform, negative lags lie at the end.
"""

from functools import cached_property

import numpy as np
from scipy import fft

from ...acoustics.signals import in_decibels

SILENT_BELOW_ENERGY_SHARE = 1e-6
"""So much of the excitation's energy may lie before its `start`, and after its `stop`."""

SMOOTHING_HZ, SMOOTHING_SHARE = 4.0, 0.003
"""The spectrum is averaged over the larger of these, to either side of a frequency."""

PLAYED_FROM_DB = -30.0
BAND_EDGE_DB = -15.0
"""Under a white or pink spectrum through the loudest frequency, and under the typical level."""

ERROR_AT_EDGE = 0.01
"""Regularisation takes this share of the amplitude at the band's edge, and ever more beyond."""

LEAST_REGULARISATION = 1e-9
ROUGH_REGULARISATION = 0.1
"""Shares of the envelope, and of the smoothed power. The second fills a rough spectrum's nulls."""

ROUGH_ABOVE_DB = 1.0
"""The bins' mean depth under the smoothed spectrum. One sweep has 0 dB, and noise 2.5 dB."""

GAPS_ABOVE_DB = 15.0
"""How far the band lies under a white or pink spectrum through its loudest frequency."""

HALVES_ALIKE_WITHIN_SHARE = 0.2
LOWEST_HZ = 10.0
LEVEL_POINTS = 1000
MOST_ITERATIONS = 60
CONVERGED_BELOW_SHARE = 1e-6
"""The residual of the normal equations, over their right side."""


class Excitation:
    """`sound` (time,) at `fs` Hz, made ready for recordings of `samples` samples.

    It sounds for `duration` samples, from `start` to `stop`, and by each sample the share `played`
    of its energy has passed. It covers the `band` (lowest, highest) in Hz. One that
    `is_rough`, such as noise, music or a repeated sweep, has nulls within that band. Music
    also `has_gaps`, which are wider.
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
        half_width = np.maximum(SMOOTHING_HZ * self.size / self.fs, SMOOTHING_SHARE * bins).astype(
            int
        )
        low, high = np.maximum(bins - half_width, 0), np.minimum(bins + half_width + 1, len(power))
        # The running sum's rounding is the least that can be told from 0.
        return (total[high] - total[low] + np.spacing(total[-1])) / (high - low)

    @cached_property
    def _inverse(self) -> np.ndarray:
        nulls = ROUGH_REGULARISATION * self.smooth if self.is_rough else 0
        inverse = self.spectrum.conj() / (self.power + self.regularisation + nulls)
        return inverse.astype(np.complex64)

    def divided(self, recording: np.ndarray) -> np.ndarray:
        """The response at every lag, by regularised division. Exact only if it is not rough."""
        # Single precision is twice as fast, and its errors lie 130 dB down.
        spectrum = fft.rfft(recording.astype(np.float32), self.size)
        return fft.irfft(spectrum * self._inverse, self.size)

    def by_halves(self, recording: np.ndarray) -> list[np.ndarray]:
        """Roughly the response at every lag to each half of the excitation alone.

        The list is empty if the halves differ in their spectra, as music's do.
        """
        first = fft.rfft(np.where(self.played < 0.5, self.sound, 0), self.size)
        shares = (self._smoothed(np.abs(first) ** 2) / self.smooth)[self._inside]
        if np.mean(np.abs(shares - 0.5)) > HALVES_ALIKE_WITHIN_SHARE:
            return []
        whitened = fft.rfft(recording, self.size) / (self.smooth + self.regularisation)
        halves = first, self.spectrum - first
        return [fft.irfft(whitened * half.conj(), self.size) for half in halves]

    def fitted(self, recordings: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """The responses (channel, lag) on a run of `lags` that best explain the recordings.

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

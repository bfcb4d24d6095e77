"""Taking the sound that was played out of a recording, by division or by least squares.

A response is indexed by its lag in samples. In a whole transform, the negative lags lie at the end.
"""

from functools import cached_property

import numpy as np
from scipy import fft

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

GHOST_FROM_SHARE, RINGS_S = 0.05, 0.05
"""A ghost has this share of its sound's amplitude, and lies further from it than the band rings."""

HARMONICS = np.arange(2, 10)
LOWEST_HZ = 10.0
LEVEL_POINTS = 1000
MOST_ITERATIONS = 60
CONVERGED_BELOW_SHARE = 1e-6
"""The fit stops when the residual of the normal equations is this share of their right side."""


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
        self.played = np.cumsum(sound**2)
        self.played /= self.played[-1]
        shares = [SILENT_BELOW_ENERGY_SHARE, 1 - SILENT_BELOW_ENERGY_SHARE]
        self.start, self.stop = map(int, np.searchsorted(self.played, shares) + np.array([0, 1]))
        self.duration = self.stop - self.start
        self.size = fft.next_fast_len(samples + len(sound), real=True)
        self.frequencies = fft.rfftfreq(self.size, 1 / fs)
        self.spectrum = fft.rfft(sound, self.size)
        self.power = self.spectrum.real**2 + self.spectrum.imag**2
        self._below = np.r_[0, np.cumsum(self.power)]
        self.smooth = self._smoothed()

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
        ratios = (self.power[inside] / self.smooth[inside]).astype(np.float32)
        depths = -10 * np.log10(ratios + np.finfo(np.float32).tiny)
        self.is_rough = depths @ self.smooth[inside] > ROUGH_ABOVE_DB * self.smooth[inside].sum()
        self.has_gaps = bool(
            self.is_rough
            and in_decibels(np.mean(envelope[inside] / self.smooth[inside])) > GAPS_ABOVE_DB
        )

    def _smoothed(self) -> np.ndarray:
        bins, total = np.arange(len(self.power)), self._below
        least_bins = SMOOTHING_HZ * self.size / self.fs
        half_width = np.maximum(least_bins, SMOOTHING_SHARE * bins).astype(int)
        low, high = np.maximum(bins - half_width, 0), np.minimum(bins + half_width + 1, len(bins))
        # The running sum cannot tell a power under its rounding error from 0, so that is the floor.
        return (total[high] - total[low] + np.spacing(total[-1])) / (high - low)

    @cached_property
    def _inverse(self) -> np.ndarray:
        nulls = ROUGH_REGULARISATION * self.smooth if self.is_rough else 0
        gains = 1 / (self.power + self.regularisation + nulls)
        return (self.spectrum * gains).astype(np.complex64).conj()

    def divided(self, recording: np.ndarray) -> np.ndarray:
        """Return the response at every lag, by regularised division.

        It is exact only if the excitation is not rough.
        """
        # Single precision is twice as fast, and its errors lie 130 dB down.
        spectrum = fft.rfft(recording.astype(np.float32), self.size)
        return fft.irfft(spectrum * self._inverse, self.size)

    def played_through(self, rir: np.ndarray, start: int, samples: int) -> np.ndarray:
        """Return the first `samples` of the sound through `rir`, which begins at lag `start`."""
        spectrum = fft.rfft(rir.astype(np.float32), self.size) * self.spectrum.astype(np.complex64)
        return np.roll(fft.irfft(spectrum, self.size, overwrite_x=True), start)[:samples]

    @cached_property
    def course(self) -> tuple[np.ndarray, np.ndarray]:
        """Rising frequencies in Hz within the band, and the sample at which a sweep plays each.

        A sweep has played as much of its energy by that sample as lies below that frequency, or
        above it if the sweep falls.
        """
        frequencies = np.geomspace(max(self.band[0], LOWEST_HZ), self.band[1], LEVEL_POINTS)
        shares = self._below[(frequencies * self.size / self.fs).astype(int)] / self._below[-1]
        steps = np.diff(self.sound) ** 2
        middle = np.searchsorted(self.played, 0.5)
        falls = steps[:middle].sum() > steps[middle:].sum()
        return frequencies, np.searchsorted(self.played, 1 - shares if falls else shares)

    @cached_property
    def harmonics(self) -> np.ndarray:
        """The samples by which each of an exponential sweep's `HARMONICS` precedes the response."""
        frequencies, samples = self.course
        middle = slice(LEVEL_POINTS // 2, -LEVEL_POINTS // 10)  # The ends may have been faded.
        per_neper = np.polyfit(np.log(frequencies[middle]), samples[middle], 1)[0]
        return per_neper * np.log(HARMONICS)

    @cached_property
    def period(self) -> int:
        """The samples after which `divided` leaves a sound's ghost, since the excitation repeats.

        It is the duration if there is no such ghost.
        """
        if not self.is_rough:
            return self.duration
        own, rung = np.abs(self.divided(self.sound)), round(RINGS_S * self.fs)
        is_ghost = own[rung : self.duration] > GHOST_FROM_SHARE * own[0]
        return rung + int(is_ghost.argmax()) if is_ghost.any() else self.duration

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

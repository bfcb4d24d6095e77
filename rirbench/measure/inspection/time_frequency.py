"""Time-frequency bins that are half an octave wide, and grow longer after a response's onset."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...acoustics.signals import excerpt

HOP_S = 0.008
"""The time between two frames of the STFT, which is also that between the shortest bins."""

LENGTH_OVER_AGE = 0.25
"""A late bin lasts this share of the time since the onset."""

_CENTRES_HZ = np.r_[62.5, 125 * 2 ** (np.arange(26) / 2)]
_HIGHEST_SHARE_OF_RATE = 0.48
_FEWEST_SAMPLES_IN_A_HOP, _SPARE_FRAMES = 4, 2


def interpolation_matrix(wanted: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the weights (knot, wanted) of linear interpolation, which is flat beyond the ends."""
    return np.array([np.interp(wanted, knots, row) for row in np.eye(len(knots))], np.float32)


class TimeFrequencyGrid:
    """The bins of responses that are `samples` long, with onsets in the range of `onsets`.

    Onsets are in samples. `centres` (Hz) and `times` (s after the onset) are those of the bins, and
    `sizes` (band, time) says how many values of the STFT each bin pools. Spectra are in single
    precision, so they are divided by a `unit` that should be near the responses' peak.
    """

    def __init__(self, fs: float, samples: int, onsets: np.ndarray, unit: float = 1.0) -> None:
        self.fs, self.samples, self.unit = fs, samples, unit
        self._hop = max(round(HOP_S * fs), _FEWEST_SAMPLES_IN_A_HOP)
        self._before = max(int(np.max(onsets)), 0) // self._hop + _SPARE_FRAMES
        after = max(samples - int(np.min(onsets)), 0) // self._hop + _SPARE_FRAMES
        self._frames = self._before + after + 1
        self._window = np.sin(np.pi * np.arange(2 * self._hop) / (2 * self._hop), dtype=np.float32)

        knots = [-2.0, -1.0, 0.0]
        while (knot := knots[-1] + max(LENGTH_OVER_AGE * knots[-1], 1)) < after - _SPARE_FRAMES - 1:
            knots.append(knot)
        self.times = np.array(knots) * self._hop / fs
        self._spans = interpolation_matrix(np.arange(self._frames) - self._before, np.array(knots))
        self.centres = _CENTRES_HZ[_HIGHEST_SHARE_OF_RATE * fs > _CENTRES_HZ]
        frequencies = fft.rfftfreq(2 * self._hop, 1 / fs)
        self._bands = interpolation_matrix(np.log(frequencies + 1), np.log(self.centres + 1))
        self.sizes = np.outer(self._bands.sum(axis=1), self._spans.sum(axis=1))

    def spectra(self, rir: np.ndarray, onset: float) -> np.ndarray:
        """Return the STFT (..., frequency, frame) of (..., time), with a frame on the onset."""
        return fft.rfft(self._frames_of(rir / self.unit, onset) * self._window).mT

    def response(self, spectra: np.ndarray, onset: float) -> np.ndarray:
        """Return the signal (..., time) that has this STFT. It is the inverse of `spectra`."""
        frames = fft.irfft(spectra.mT) * self._window
        padded = np.zeros((*frames.shape[:-2], self._frames + 1, self._hop))
        padded[..., :-1, :] = frames[..., : self._hop]
        padded[..., 1:, :] += frames[..., self._hop :]
        joined = padded.reshape(*frames.shape[:-2], -1)
        return excerpt(joined, -self._start(onset), self.samples) * self.unit

    def pooled(self, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
        """Return the energy (band, time) of an STFT, or the inner product of two.

        Any leading axes, such as channels, are summed.
        """
        second = first if second is None else second
        products = first.real * second.real + first.imag * second.imag
        products = products.sum(axis=tuple(range(products.ndim - 2)))
        return (self._bands @ products @ self._spans.T).astype(float)

    def energies(self, rir: np.ndarray, onset: float) -> np.ndarray:
        """Return the energy (band, time) of a response."""
        return self.pooled(self.spectra(rir, onset))

    def pooled_power(self, power: np.ndarray, onset: float) -> np.ndarray:
        """Return the broadband energy (time,) of a signal that has that power in each sample."""
        frames = self._frames_of(power / self.unit**2, onset)
        return (self._hop * (frames @ self._window**2) @ self._spans.T).astype(float)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Interpolate values (band, time) to the STFT's (frequency, frame)."""
        return self.across_bands(values) @ self._spans

    def across_bands(self, values: np.ndarray) -> np.ndarray:
        """Interpolate values (band, ...) to the STFT's (frequency, ...)."""
        return np.tensordot(self._bands.T, values.astype(np.float32), 1)

    def _frames_of(self, signal: np.ndarray, onset: float) -> np.ndarray:
        padded = excerpt(signal, self._start(onset), (self._frames + 1) * self._hop)
        frames = sliding_window_view(padded.astype(np.float32), 2 * self._hop, axis=-1)
        return frames[..., :: self._hop, :]

    def _start(self, onset: float) -> int:
        return int(onset) - (self._before + 1) * self._hop

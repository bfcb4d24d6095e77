"""A response's energy in cells of half an octave, which lengthen with the time since its onset."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .signals import excerpt

_HOP_SECONDS = 0.008
_GROWTH = 0.25


def _triangles(places: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(knot, place): weights that sum to 1 at every place."""
    return np.array([np.interp(places, knots, row) for row in np.eye(len(knots))], np.float32)


class Cells:
    """For responses of `samples` whose onsets, in samples, lie within the range of `onsets`.

    `centres` (Hz) and `times` (s after the onset) are those of the cells, and `sizes` (band, time)
    says how many bins of how many frames each one pools. Spectra are in single precision, and so in
    a `unit` near the responses' peak. Cells are at most `longest` seconds apart.
    """

    def __init__(
        self,
        fs: float,
        samples: int,
        onsets: np.ndarray,
        unit: float = 1.0,
        longest: float = np.inf,
    ) -> None:
        self.unit = unit
        self.fs, self.samples, self._hop = fs, samples, max(round(_HOP_SECONDS * fs), 4)
        self._before = max(int(np.max(onsets)), 0) // self._hop + 2
        after = max(samples - int(np.min(onsets)), 0) // self._hop + 2
        self._frames = self._before + after + 1
        self._window = np.sin(np.pi * np.arange(2 * self._hop) / (2 * self._hop), dtype=np.float32)

        knots = [-2.0, -1.0, 0.0]
        most = max(longest * fs / self._hop, 1)
        while (knot := knots[-1] + np.clip(_GROWTH * knots[-1], 1, most)) + 3 < after:
            knots.append(knot)
        self.times = np.array(knots) * self._hop / fs
        self._spans = _triangles(np.arange(self._frames) - self._before, np.array(knots))
        centres = np.r_[62.5, 125 * 2 ** (np.arange(26) / 2)]
        self.centres = centres[centres < 0.48 * fs]
        frequencies = fft.rfftfreq(2 * self._hop, 1 / fs)
        self._bands = _triangles(np.log(frequencies + 1), np.log(self.centres + 1))
        self.sizes = np.outer(self._bands.sum(axis=1), self._spans.sum(axis=1))

    def spectra(self, rir: np.ndarray, onset: float) -> np.ndarray:
        """(bin, frame)."""
        padded = excerpt(rir / self.unit, self._start(onset), (self._frames + 1) * self._hop)
        frames = sliding_window_view(padded.astype(np.float32), 2 * self._hop)[:: self._hop]
        return fft.rfft(frames * self._window).T

    def response(self, spectra: np.ndarray, onset: float) -> np.ndarray:
        """The inverse of `spectra`."""
        frames = fft.irfft(spectra.T) * self._window
        padded = np.zeros((self._frames + 1, self._hop))
        padded[:-1] = frames[:, : self._hop]
        padded[1:] += frames[:, self._hop :]
        return excerpt(padded.ravel(), -self._start(onset), self.samples) * self.unit

    def pooled(self, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
        """(band, time): the energy of spectra, or the inner product of two."""
        second = first if second is None else second
        products = first.real * second.real + first.imag * second.imag
        return (self._bands @ products @ self._spans.T).astype(float)

    def energies(self, rir: np.ndarray, onset: float) -> np.ndarray:
        return self.pooled(self.spectra(rir, onset))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(bin, frame) from (band, time)."""
        return self._bands.T @ values.astype(np.float32) @ self._spans

    def _start(self, onset: float) -> int:
        return int(onset) - (self._before + 1) * self._hop

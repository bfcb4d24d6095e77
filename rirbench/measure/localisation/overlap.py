"""Taking known sources out of a recording, to hear who else speaks at the same time."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter
from scipy.signal import ShortTimeFFT
from scipy.spatial.distance import pdist

from ...acoustics.diffuse import coherence

_FRAME_SECONDS = 0.064
_PATCH = (15, 3)
"""Bins and frames. One talker mostly holds such a patch, and it is too wide to fit by chance."""

_HELD = (0.05, 0.25)
"""The fits at which a patch begins to go, and is gone. A source alone has 1, a diffuse field 0."""

_REFLECTED_AFTER = (0.0006, 0.025)
"""In s. Sooner than that, two beams share what leaks from one into the other."""

_SAME_SOUND = 0.115
"""A correlation that two talkers hardly reach, and a hard wall's reflection mostly does."""


class Mixture:
    """The `samples` (channel, time) of several sources, as spectra (channel, bin, frame)."""

    def __init__(self, samples: np.ndarray, fs: float) -> None:
        self._length, level = samples.shape[1], np.abs(samples).max()
        size = min(fft.next_fast_len(round(_FRAME_SECONDS * fs), real=True), self._length)
        self._transform = ShortTimeFFT(np.hanning(size + 1)[:-1], size // 4, fs)
        self._spectra = np.array(
            [self._transform.stft(row / level).astype(np.complex64) for row in samples]
        )
        self._power = np.mean(np.abs(self._spectra) ** 2, axis=0)
        smooth = uniform_filter(self._power, 3).clip(1e-20)
        self._floor = np.quantile(smooth, 0.1, axis=1, keepdims=True)

    def without(self, arrivals: np.ndarray, points: np.ndarray, speed: float) -> np.ndarray:
        """(channel, time) with noise at the floor's level wherever a known source is heard.

        `arrivals` (source, channel) is in s, `points` (channel, 3) in m, and the sound's `speed` in
        m/s. A patch is kept for not fitting a source, never for fitting one, which would make a
        direction out of noise.
        """
        spectra, frequencies = self._spectra, self._transform.f[:, None]
        phases, count = spectra / (np.abs(spectra) + 1e-30), len(spectra)
        coherences = coherence(pdist(points), frequencies, speed)
        snr, kept = np.minimum(self._power / self._floor, 1e6), np.ones_like(self._power)
        for times in arrivals:
            turns = np.exp(2j * np.pi * frequencies * times).astype(np.complex64)
            aligned = np.einsum("cft,fc->ft", phases, turns)
            agreement = (np.abs(aligned) ** 2 - count) / (count * (count - 1))
            of_pairs = coherences * np.cos(2 * np.pi * frequencies * pdist(times[:, None]))
            diffuse = of_pairs.mean(axis=1, keepdims=True).clip(0)
            weights = snr * (1 - diffuse)
            fit, most = (uniform_filter(weights * (x - diffuse), _PATCH) for x in (agreement, 1))
            kept = np.minimum(kept, np.interp(fit / most.clip(1e-6), _HELD, (1, 0)))
        # Silence would hide the floor, by which a method tells sound from noise.
        rng, filling = np.random.default_rng(0), np.sqrt(self._floor * (1 - kept**2))
        noises = (rng.standard_normal((*kept.shape, 2)).view(complex)[..., 0] for _ in spectra)
        rest = (row * kept + noise * filling for row, noise in zip(spectra, noises, strict=True))
        return np.array([self._transform.istft(row, k1=self._length) for row in rest])

    def is_reflection(self, arrivals: np.ndarray) -> bool:
        """Whether the second of two directions, by `arrivals` (2, channel), repeats the first.

        Each gets a beam with a null on the other.
        """
        transform, power = self._transform, self._power
        heard, times = transform.f < 8000, (arrivals - arrivals.mean(axis=1, keepdims=True)).T
        waves = np.exp(-2j * np.pi * transform.f[heard, None, None] * times)
        adjoint = waves.conj().swapaxes(1, 2)
        beams = np.linalg.solve(adjoint @ waves + 0.03 * len(times) * np.eye(2), adjoint)
        first, second = np.einsum("fsc,cft->sft", beams, self._spectra[:, heard])
        weights = (power / (power + 4 * self._floor))[heard] ** 2
        cross = np.sum(weights * np.exp(1j * np.angle(first.conj() * second)), axis=1)
        correlation = fft.irfft(cross, size := 8 * len(cross), norm="forward") / (2 * weights.sum())
        first_lag, last_lag = (round(lag * size * transform.delta_f) for lag in _REFLECTED_AFTER)
        return bool(correlation[first_lag:last_lag].max() > _SAME_SOUND)

"""Taking known sources out of a recording, to hear who else speaks at the same time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter
from scipy.signal import ShortTimeFFT
from scipy.spatial.distance import pdist

from ...acoustics.diffuse import coherence

FRAME_S = 0.064

FLOOR_QUANTILE = 0.1
"""The noise floor at each frequency is this quantile of the power over time."""

PATCH = (15, 3)
"""A patch has so many bins and frames. One talker mostly holds all of it, and it is too wide to
match a source by chance.
"""

SUPPRESSED_BETWEEN_MATCHES = (0.05, 0.25)
"""Suppression starts at a match of 0.05, and is complete at 0.25. A source alone has a match of 1,
and a diffuse field has 0.
"""

REFLECTION_DELAYS_S = (0.0006, 0.025)
"""A reflection comes between these times after its source. At shorter delays, two beams share what
leaks from one into the other.
"""

BEAMS_BELOW_HZ, BEAM_LOADING = 8000.0, 0.03
SAME_SOUND_ABOVE_CORRELATION = 0.115
"""Two talkers' beams hardly reach this correlation, and a hard wall's reflection mostly does."""


def _stft(transform: ShortTimeFFT, sound: np.ndarray) -> np.ndarray:
    """Return `transform.stft(sound)`, (bin, frame), without its slow loop over the frames."""
    padded = np.pad(sound, (-transform.k_min, transform.k_max(len(sound)) - len(sound)))
    frames = sliding_window_view(padded, transform.m_num)[:: transform.hop] * transform.win
    return fft.rfft(np.roll(frames, -transform.m_num_mid, axis=1)).T.astype(np.complex64)


class Mixture:
    """The `samples` (channel, time) of several sources, as spectra (channel, bin, frame)."""

    def __init__(self, samples: np.ndarray, fs: float) -> None:
        self._length, level = samples.shape[1], np.abs(samples).max()
        size = min(fft.next_fast_len(round(FRAME_S * fs), real=True), self._length)
        self._transform = ShortTimeFFT(np.hanning(size + 1)[:-1], size // 4, fs)
        self._spectra = np.array([_stft(self._transform, row / level) for row in samples])
        self._power = np.mean(np.abs(self._spectra) ** 2, axis=0)
        smooth = uniform_filter(self._power, 3).clip(1e-20)
        self._floor = np.quantile(smooth, FLOOR_QUANTILE, axis=1, keepdims=True)

    def without(self, arrivals: np.ndarray, points: np.ndarray, speed: float) -> np.ndarray:
        """Return the samples (channel, time), with noise in place of the known sources.

        The noise has the floor's level. `arrivals` (source, channel) is in s, `points` (channel, 3)
        in m, and the `speed` of sound in m/s. A patch is kept for not matching a source, never for
        matching one, which would make a direction out of noise.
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
            fit, most = (uniform_filter(weights * (x - diffuse), PATCH) for x in (agreement, 1))
            match = fit / most.clip(1e-6)
            kept = np.minimum(kept, np.interp(match, SUPPRESSED_BETWEEN_MATCHES, (1, 0)))
        # Silence would hide the floor, by which a method tells sound from noise.
        rng, filling = np.random.default_rng(0), np.sqrt(self._floor * (1 - kept**2))
        noises = (rng.standard_normal((*kept.shape, 2)).view(complex)[..., 0] for _ in spectra)
        rest = (row * kept + noise * filling for row, noise in zip(spectra, noises, strict=True))
        return np.array([self._transform.istft(row, k1=self._length) for row in rest])

    def is_reflection(self, arrivals: np.ndarray) -> bool:
        """Tell whether the second of two directions repeats the sound of the first.

        They are given by their `arrivals` (2, channel) in s. Each gets a beam with a null on the
        other.
        """
        transform, power = self._transform, self._power
        heard = transform.f < BEAMS_BELOW_HZ
        times = (arrivals - arrivals.mean(axis=1, keepdims=True)).T
        waves = np.exp(-2j * np.pi * transform.f[heard, None, None] * times)
        adjoint = waves.conj().swapaxes(1, 2)
        beams = np.linalg.solve(adjoint @ waves + BEAM_LOADING * len(times) * np.eye(2), adjoint)
        first, second = np.einsum("fsc,cft->sft", beams, self._spectra[:, heard])
        weights = (power / (power + 4 * self._floor))[heard] ** 2
        cross = np.sum(weights * np.exp(1j * np.angle(first.conj() * second)), axis=1)
        correlation = fft.irfft(cross, size := 8 * len(cross), norm="forward") / (2 * weights.sum())
        first_lag, last_lag = (round(lag * size * transform.delta_f) for lag in REFLECTION_DELAYS_S)
        return bool(correlation[first_lag:last_lag].max() > SAME_SOUND_ABOVE_CORRELATION)

"""From the pressure on cubes about a listener to the Ambisonic channels of order 1 and up.

At each frequency, each cube gives the best linear estimate for a diffuse field. High orders need
a gain of 60 dB in the bass, and not every method obeys the wave equation that well. So whatever
does not obey it counts as noise, and the gain is held to what that noise allows.
"""

from itertools import pairwise

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from ...acoustics.diffuse import coherence
from .harmonics import channels_of, diffuse_covariance
from .lattice import CUBE

KNOTS_IN_AN_OCTAVE, KNOTS_THAT_SHARE_A_NOISE = 16, 17
"""The filters are designed at these frequencies, and interpolated between them."""

NOISE_SHARES = np.geomspace(1e-9, 10, 81)
RINGING_S = 0.05

INTERPOLATION_NOISE_SHARE = 3e-6
"""Where a step is a radian. It rises as the fourth power of the frequency."""

COST_OF_THE_FINEST = 3e-4
"""Added to a cube's error in proportion to its size: a method knows less far from the listener."""


class Encoder:
    """For responses of `samples`, on cubes with those `steps` in m."""

    def __init__(
        self, steps: np.ndarray, order: int, fs: float, samples: int, speed_of_sound: float
    ) -> None:
        self._order, self._samples = order, samples
        self._size = fft.next_fast_len(samples + round(RINGING_S * fs), real=True)
        top = self._size // 2
        rising = np.geomspace(1, top, round(KNOTS_IN_AN_OCTAVE * np.log2(top)))
        self._knots = np.unique(np.r_[0, rising].round().astype(int))
        self.frequencies = self._knots * fs / self._size
        self._wavenumbers = 2 * np.pi * self.frequencies / speed_of_sound
        self._costs = COST_OF_THE_FINEST * steps / steps[0]
        apart = steps[:, None, None, None] * cdist(CUBE, CUBE)
        powers, self._modes = np.linalg.eigh(
            coherence(apart, self.frequencies[:, None, None], speed_of_sound)
        )
        floors = INTERPOLATION_NOISE_SHARE * np.outer(steps, self._wavenumbers) ** 4
        self._powers = powers.clip(0) + floors[..., None]

    def spectra(self, rirs: np.ndarray) -> np.ndarray:
        """(point, bin), of responses whose peaks are near 1."""
        return fft.rfft(rirs.astype(np.float32), self._size)

    def encode(self, spectra: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From `spectra` (step, 64, bin) at `offsets` (step, 64, 3) from the listener.

        Returns the channels after the first (channel, time), and the share of each order from 1
        that the cubes could not tell (order, frequency).
        """
        orders = range(1, self._order + 1)
        links = np.array([diffuse_covariance(x, self._wavenumbers, self._order) for x in offsets])
        noisy = self._powers + self._noise_shares(spectra)[..., None]
        weights = self._modes @ (self._modes.mT @ links / noisy[..., None])
        told, lost = np.sum(weights * links, axis=2), []
        for order in orders:
            errors = 1 - told[..., channels_of(order)].sum(axis=-1).clip(0, 1)
            shares = (errors + self._costs[:, None]) ** -3.0
            shares /= shares.sum(axis=0)
            weights[..., channels_of(order)] *= shares[..., None, None]
            lost.append(np.sum(shares * errors, axis=0))
        encoded = self._filtered(
            spectra.reshape(-1, spectra.shape[-1]), np.hstack(weights[..., 1:])
        )
        encoded *= np.repeat([(-1j) ** n for n in orders], [2 * n + 1 for n in orders])[:, None]
        return fft.irfft(encoded, self._size)[:, : self._samples], np.array(lost)

    def _noise_shares(self, spectra: np.ndarray) -> np.ndarray:
        """(step, knot): the likeliest power of white noise, over that of a diffuse field."""
        found = np.abs(spectra[..., self._knots].mT[:, :, None] @ self._modes) ** 2 + 1e-60
        expected = self._powers[:, :, None] + NOISE_SHARES[:, None]
        misfit = np.log(np.mean(found / expected, axis=-1)) + np.mean(np.log(expected), axis=-1)
        smoothed = uniform_filter1d(misfit, KNOTS_THAT_SHARE_A_NOISE, axis=1)
        logs = np.log(NOISE_SHARES)[smoothed.argmin(axis=-1)]
        return np.exp(uniform_filter1d(logs, KNOTS_THAT_SHARE_A_NOISE // 2, axis=1))

    def _filtered(self, spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(channel, bin) from `spectra` (point, bin) and real `weights` (knot, point, channel)."""
        knots, weights = self._knots, weights.mT.astype(np.float32)
        result = np.zeros((weights.shape[1], spectra.shape[1]), np.complex64)
        for index, (low, high) in enumerate(pairwise(knots)):
            both = weights[index : index + 2] @ spectra[:, low:high].view(np.float32)
            below, above = both.view(np.complex64)
            share = np.arange(high - low, dtype=np.float32) / np.float32(high - low)
            result[:, low:high] = below + share * (above - below)
        return result

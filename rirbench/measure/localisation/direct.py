"""How well each direction explains the direct sound, with no help from a surface.

This is steered response power with the phase transform, with two changes for rooms. It listens
mainly to onsets, which come before their reflections. And it discounts what a diffuse field would
explain, which otherwise draws the answer towards the directions that have no delays.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter, uniform_filter1d
from scipy.special import expit

from ...acoustics.diffuse import coherence
from ...errors import Unsupported

FRAME_S, LOWEST_HZ, HIGHEST_HZ, HIGHEST_SHARE_OF_RATE = 0.016, 200.0, 7600.0, 0.475
BLOCK_FRAMES = 1000
"""So many frames are transformed at once, which bounds the memory."""

ONSET_BINS, PAST_FRAMES, STEADY_WEIGHT = 7, 5, 0.02
"""A bin is an onset if the seven around it have more power than in each of five earlier frames.
Any other bin counts a little if it fluctuates, so that a fan is found, but not a tone.
"""

EMPTY_BELOW_SHARE = 1e-5
"""A frequency with under this share of the strongest one's power may hold only what leaks there."""

UNHEARD_WEIGHT = 0.5
"""Each frequency starts with this weight of no coherence, so that one lucky bin counts less."""

PATCH, KNOWN_BETWEEN_MATCHES = (3, 5), (0.1, 0.3)
"""A patch of so many frames and bins begins to be left out where it matches a known source by 0.1,
and is gone at 0.3.
"""

TREBLE_HZ = 2000.0
"""Higher frequencies count less: a source that faces away sends them to the walls."""

ECHO_FRAMES = 6
"""The patch stays out for so many frames, in which the known source's reflections come."""

LAGS_PER_S = 256_000
"""The resolution of the cross-correlations."""

NATS_PER_SQUARED_SCORE, MOST_NATS, TOLERANCE_PER_NAT_M = 0.4, 16.0, 0.055
"""The best direction's log likelihood grows with the square of its score. It levels off, since
neither the reflections nor the errors of the positions average out.
"""

SOURCE_FROM_SCORE, SOURCE_SCORE_WIDTH = 5.2, 0.5
"""A source is as likely as none at this score, and e times as likely with each further 0.5."""


class Onsets:
    """The coherences of the `pairs` (pair, 2) of microphones, at the onsets in a piece of sound.

    `samples` is (microphone, time), and `travel` (microphone, 3) is the positions over the speed of
    sound, in s. Sources whose arrival times are `known` (source, microphone), in s, are left out.
    """

    def __init__(
        self,
        samples: np.ndarray,
        fs: float,
        travel: np.ndarray,
        pairs: np.ndarray,
        known: np.ndarray,
    ) -> None:
        size = fft.next_fast_len(round(FRAME_S * fs), real=True)
        frequencies = fft.rfftfreq(size, 1 / fs)
        highest = min(HIGHEST_HZ, HIGHEST_SHARE_OF_RATE * fs)
        self._band = slice(*np.searchsorted(frequencies, [LOWEST_HZ, highest]))
        self._size = fft.next_fast_len(round(LAGS_PER_S / frequencies[1]), real=True)
        self._lags_per_s, frequencies = self._size * frequencies[1], frequencies[self._band]
        turns = np.exp(2j * np.pi * known[..., None] * frequencies).astype(np.complex64)
        first, second = pairs.T
        # N microphones have only N − 1 phase differences, however many pairs they form.
        self._redundancy = max(len(pairs) / (len(samples) - 1), 1)
        cross = self._coherences(samples, size, turns)[:, first, second].T
        if not cross.any():
            raise Unsupported(f"There is no sound between {LOWEST_HZ:.0f} and {highest:.0f} Hz.")

        # A frequency that is more coherent has more of the direct sound.
        self._weights = np.mean(np.abs(cross) ** 2, axis=0) ** 0.25 / (1 + frequencies / TREBLE_HZ)
        gaps = np.linalg.norm(travel[first] - travel[second], axis=1)[:, None]
        patterns = [coherence(gaps, frequencies, 1), *(turns[:, first].conj() * turns[:, second])]
        self._discounted: list[np.ndarray] = []
        for pattern in patterns:
            rest = self._discount(pattern * self._weights)
            self._discounted.append(rest / (np.linalg.norm(rest) + 1e-30))
        self._cross = self._discount(cross)

    def _coherences(self, samples: np.ndarray, size: int, turns: np.ndarray) -> np.ndarray:
        """Return the weighted mean products of the phases, (bin, microphone, microphone)."""
        samples = samples - samples.mean(axis=1, keepdims=True)
        samples = (samples / (np.abs(samples).max() or 1)).astype(np.float32)
        frames = sliding_window_view(samples, size, axis=1)[:, :: size // 2]
        window, count = np.hanning(size).astype(np.float32), len(samples)
        products, total = np.zeros(1), np.zeros(1)
        for start in range(0, frames.shape[1], BLOCK_FRAMES):
            spectra = fft.rfft(frames[:, start : start + BLOCK_FRAMES] * window)[..., self._band]
            sizes = np.abs(spectra)
            phases, weights = spectra * (1 / (sizes + 1e-20)), _onsets(np.mean(sizes**2, axis=0))
            for turn in turns:
                aligned = np.abs(np.sum(phases * turn[:, None], axis=0)) ** 2
                match = uniform_filter((aligned - count) / (count * (count - 1)), PATCH)
                match = _recent(match, ECHO_FRAMES)
                weights *= np.interp(match, KNOWN_BETWEEN_MATCHES, (1, 0))
            phases = np.ascontiguousarray((phases * np.sqrt(weights)).transpose(2, 0, 1))
            products = products + phases @ phases.conj().swapaxes(1, 2)
            total = total + weights.sum(axis=0)
        return products / (total + UNHEARD_WEIGHT)[:, None, None]

    def _discount(self, cross: np.ndarray) -> np.ndarray:
        """Return what the diffuse field and the known sources leave of `cross` (pair, bin)."""
        return cross - sum(unit * np.vdot(unit, cross).real for unit in self._discounted)

    def scores(self, delays: np.ndarray) -> np.ndarray:
        """Return how well waves fit, in standard deviations of what random phases would give.

        `delays` (pair, ...) is each wave's arrival at the first microphone minus that at the
        second, in s. The result has the shape (...).
        """
        parts = np.stack([self._cross, *self._discounted], axis=1)
        spectra = np.zeros((*parts.shape[:2], self._size // 2 + 1), np.complex64)
        spectra[..., self._band] = parts * self._weights
        correlations = fft.irfft(spectra, self._size, norm="forward") / 2
        sums = np.zeros((parts.shape[1], *delays.shape[1:]), np.float32)
        for correlation, delay in zip(correlations, delays, strict=True):
            lags = np.rint(delay * np.float32(self._lags_per_s)).astype(int)
            sums += correlation.take(lags, axis=1)
        # A wave that resembles what was discounted can explain that much less.
        left = 1 - np.sum(sums[1:] ** 2, axis=0) / (len(parts) * np.sum(self._weights**2))
        chance = np.sum(np.abs(self._cross * self._weights) ** 2) / 2 * self._redundancy
        return sums[0] / np.sqrt(left.clip(0.05) * np.float32(chance) + 1e-30)


def _recent(values: np.ndarray, frames: int) -> np.ndarray:
    """Return the greatest of `values` (frame, bin) over so many `frames`, up to each one."""
    padded = np.pad(values, [(frames - 1, 0), (0, 0)], "edge")
    return sliding_window_view(padded, len(values), axis=0).max(axis=0).T


def _onsets(power: np.ndarray) -> np.ndarray:
    """Weigh each bin of `power` (frame, bin) from 0 to 1, by its rise over the recent past."""
    power = uniform_filter1d(power, ONSET_BINS).clip(0)
    floor = EMPTY_BELOW_SHARE * power.mean(axis=0).max(initial=0) + 1e-20
    # The frame just before overlaps this one, so the past ends with the one before that.
    padded = np.pad(power, [(2, 0), (0, 0)], "maximum")
    rise = 1 - (_recent(padded[:-2], PAST_FRAMES) + floor) / (power + floor)
    before = padded[1:-1]
    change = (power - before) / (power + before + floor)
    return (rise.clip(0) ** 2 + STEADY_WEIGHT * change**2) * (power.mean(axis=0) > floor)


def log_likelihoods(scores: np.ndarray, tolerance: float) -> np.ndarray:
    """Turn `scores` into log likelihoods, for positions that are off by the `tolerance` in m."""
    best = max(float(scores.max()), 1e-3)
    doubts = (
        1 / (NATS_PER_SQUARED_SCORE * best**2),
        1 / MOST_NATS,
        (tolerance / TOLERANCE_PER_NAT_M) ** 2,
    )
    return (scores.clip(0) / best) ** 2 / sum(doubts)


def chance_of_a_source(scores: np.ndarray) -> float:
    """Return the probability that the best of the `scores` is more than noise or reverberation."""
    return float(expit((scores.max() - SOURCE_FROM_SCORE) / SOURCE_SCORE_WIDTH))

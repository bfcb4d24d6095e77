"""What the channels of a recording say of each other, whatever the source's direction."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import fft

_FRAME_SECONDS, _MOST_FRAMES = 0.032, 200
_LOWEST, _HIGHEST = 90.0, 8000.0
"""In Hz."""

_STEPS_PER_SECOND = 64_000
"""Of the cross-correlations."""

_SHARED = 6.0
"""A correlation of this many times what chance gives shows a sound that both channels hold."""

_NEAREST_SOURCE = 0.4
"""In m."""


@dataclass(frozen=True)
class Links:
    """How the `pairs` (pair, 2) of channels agree. The rest is (pair,).

    `lags` is the time in s by which the second channel is late at the highest peak of their
    correlation. `peaks` is that peak's height, and `within` and `troughs` are the extremes at the
    lags that the spacing allows, all in standard deviations of chance. `bass` is the mean real
    coherence where they are under a quarter of a wavelength apart, which any sound makes positive.
    """

    pairs: np.ndarray
    coherences: np.ndarray
    lags: np.ndarray
    peaks: np.ndarray
    within: np.ndarray
    troughs: np.ndarray
    bass: np.ndarray

    @property
    def share_sound(self) -> np.ndarray:
        return np.maximum(self.peaks, self.troughs) > _SHARED

    @property
    def outsiders(self) -> np.ndarray:
        """The rows that share no sound with any other, where all others plainly share one."""
        rows = np.setdiff1d(self.pairs, self.pairs[self.share_sound])
        among_rest = self.peaks[~np.isin(self.pairs, rows).any(axis=1)]
        return rows if len(among_rest) and among_rest.min() > 2 * _SHARED else rows[:0]

    @property
    def are_opposed(self) -> np.ndarray:
        return self.share_sound & (self.troughs > self.peaks) & (self.bass < -0.1)

    @property
    def are_too_late(self) -> np.ndarray:
        return self.share_sound & (self.peaks > 2 * np.maximum(self.within, self.troughs))


def spectra_of(samples: np.ndarray, fs: float) -> tuple[np.ndarray, np.ndarray]:
    """(channel, frame, bin) of frames from all over the piece, and the bins' frequencies."""
    size = min(fft.next_fast_len(round(_FRAME_SECONDS * fs), real=True), samples.shape[1])
    frames = samples[:, : samples.shape[1] // size * size].reshape(len(samples), -1, size)
    frames = frames[:, :: -(-frames.shape[1] // _MOST_FRAMES)]
    frames = frames - frames.mean(axis=2, keepdims=True)
    frames = (frames / (np.abs(frames).max() or 1)).astype(np.float32, copy=False)
    frequencies = fft.rfftfreq(size, 1 / fs)
    count = np.searchsorted(frequencies, _HIGHEST)
    spectra = fft.rfft(frames * np.hanning(size).astype(np.float32))[..., :count]
    return spectra * (frequencies[:count] >= _LOWEST), frequencies[:count]


def links_of(
    spectra: np.ndarray, frequencies: np.ndarray, travel: np.ndarray, rows: list[int]
) -> Links:
    """Of all pairs among the `rows`. `travel` (channel, 3) is the positions over the sound's speed.

    Every frame and bin counts alike, so that chance has one size whatever the sound.
    """
    pairs = np.array(list(combinations(rows, 2)))
    phases = spectra[rows] / (np.abs(spectra[rows]) + 1e-30)
    products = phases.transpose(2, 0, 1).conj() @ phases.transpose(2, 1, 0)
    cross = products[:, *np.triu_indices(len(rows), 1)].T / spectra.shape[1]
    size = fft.next_fast_len(round(_STEPS_PER_SECOND / frequencies[1]), real=True)
    chance = np.sqrt(2 * len(frequencies) / spectra.shape[1])
    correlations = fft.irfft(cross, size, norm="forward") / chance
    lags = fft.fftfreq(size, frequencies[1])
    longest = np.linalg.norm(travel[pairs[:, 1]] - travel[pairs[:, 0]], axis=1)[:, None]
    allowed = np.where(np.abs(lags) < 1.1 * longest + 4e-5, correlations, 0)
    best = correlations.argmax(axis=1)
    before, peaks, after = (
        correlations[np.arange(len(pairs)), (best + step) % size] for step in (-1, 0, 1)
    )
    is_low = (frequencies >= _LOWEST) & (frequencies * longest < 0.25)
    return Links(
        pairs=pairs,
        coherences=np.abs(cross).max(axis=1),
        lags=lags[best] + lags[1] * (before - after) / (2 * (before - 2 * peaks + after) - 1e-20),
        peaks=peaks,
        within=allowed.max(axis=1),
        troughs=-allowed.min(axis=1),
        bass=(cross.real * is_low).sum(axis=1) / is_low.sum(axis=1).clip(1),
    )


def misfit(links: Links, points: np.ndarray, speed_of_sound: float) -> float:
    """By how many metres the arrivals at the `points` typically miss the best wave, or 0.

    A late channel shifts all of its pairs alike. What they do not share, as when each hears another
    talker, is chance, and is taken off.
    """
    rows = np.unique(links.pairs)
    differences = (links.pairs[:, [1]] == rows) * 1.0 - (links.pairs[:, [0]] == rows)
    paths, places = links.lags * speed_of_sound, points[rows] - points[rows].mean(axis=0)
    # An array that is flat, or a line, has fewer slopes to fit.
    planes, extents, _ = np.linalg.svd(places, full_matrices=False)
    planes = planes[:, extents > 0.02 * extents[0]]
    if (spare := len(rows) - 1 - planes.shape[1]) < 1 or not links.share_sound.all():
        return 0.0
    arrivals = differences.T @ paths / len(rows)
    chance = np.sum((differences @ arrivals - paths) ** 2) / (len(paths) - len(rows) + 1)
    along = planes @ (planes.T @ arrivals)
    bulge = (np.sum(places**2, axis=1) - along**2) / 2
    bulge -= bulge.mean() + planes @ (planes.T @ bulge)
    curvature = np.clip(bulge @ arrivals / (bulge @ bulge + 1e-30), 0, 1 / _NEAREST_SOURCE)
    left = np.sum((arrivals - along - curvature * bulge) ** 2) / spare
    return float(np.sqrt(max(left - chance, 0)))


def are_merged(spectra: np.ndarray, frequencies: np.ndarray) -> bool:
    """Whether two channels are in phase, or opposed, in much of the treble.

    A codec short of bits keeps only their levels there. A clean source straight ahead looks alike.
    """
    cross = (spectra[0] * spectra[1].conj())[:, frequencies > 1000]
    is_real = np.mean(np.abs(cross.imag) < 0.3 * np.abs(cross), axis=0) > 0.5
    return bool(is_real.sum() > 0.4 * len(is_real))


def are_copies(samples: np.ndarray, fs: float) -> bool:
    """Whether one channel is the other, at some gain, to 30 dB at most frequencies of speech.

    The frames are long enough to show the noise between the harmonics of a hum that both share.
    """
    size = min(fft.next_fast_len(round(fs / 4), real=True), samples.shape[1])
    frames = samples[:, : min(samples.shape[1] // size, 40) * size].reshape(2, -1, size)
    frames = frames - frames.mean(axis=(1, 2), keepdims=True, dtype=float)
    products = np.einsum("aft,bft->ab", frames, frames)
    if not products[0, 1] ** 2 > 0.99 * products[0, 0] * products[1, 1]:
        return False
    frequencies = fft.rfftfreq(size, 1 / fs)
    first, second = fft.rfft(frames * np.hanning(size))[
        ..., (frequencies > 200) & (frequencies < 3400)
    ]
    rest = second - first * products[0, 1] / products[0, 0]
    left, whole = (np.sum(np.abs(spectra) ** 2, axis=0) for spectra in (rest, second))
    return bool(len(left) and np.mean(left < 1e-3 * whole) > 0.7)

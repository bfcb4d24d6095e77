"""The features of a recording at each frequency, averaged over time with several weightings."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..spectra import BLOCK_SECONDS, FS, occupied_bins, spectra_in_blocks

FRAME, HOP = 512, 192
BINS = FRAME // 2 + 1
EQUAL, POWER, AUDIBLE, ONSETS, WIDE, QUIET = range(WEIGHTINGS := 6)


def _weightings(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights (weighting, frame, bin) and the noise floor (bin,).

    The six weightings are uniform, by power, by SNR, by onsets (which precede their reverberation),
    by broadband SNR (which finds weak fricatives), and by quietness (which finds steady sounds).
    """
    padded = np.pad(power, [(2, 1), (1, 1)], mode="edge")
    local = padded[1:-2] + padded[2:-1] + padded[3:]
    local = (local[:, :-2] + local[:, 1:-1] + local[:, 2:]) / 9
    floor = uniform_filter1d(np.sort(local[::2], axis=0)[int(0.075 * (len(local) - 1))], 5) + 1e-12
    snr, local_snr = np.minimum(power / floor, 1e6) ** 2, np.minimum(local / floor, 1e6)
    wide_snr = np.maximum(uniform_filter1d(np.minimum(local_snr, 30), 25, axis=1), 1)
    local_snr **= 2
    rise = np.maximum(1 - np.maximum(padded[:-3], padded[1:-2])[:, 1:-1] / power, 0)
    weights = np.empty((WEIGHTINGS, *power.shape), np.float32)
    weights[EQUAL] = 1
    weights[POWER] = power / power.mean(axis=0)
    weights[AUDIBLE] = snr / (snr + 36) * local_snr / (local_snr + 16)
    weights[ONSETS] = weights[AUDIBLE] * rise**2
    weights[WIDE] = np.maximum(1 - 1.7 / wide_snr, 0) ** 2 * np.minimum(power / local, 9)
    weights[QUIET] = 16 / (local_snr + 16) / wide_snr
    return weights, floor


def features_of(signals: np.ndarray, fs: float) -> np.ndarray:
    """Return the features (5 × weighting + 2, bin) of a recording.

    Five groups of rows each have a row per weighting. They hold the log of the total weight, then
    the weighted means of the channels' power difference, of the real and the imaginary part of the
    cross-spectrum (all three over the power), and of the log power. The last two rows are the log
    noise floor and whether the bin holds sound.
    """
    blocks, frames, activities = [], [], []
    for spectra in spectra_in_blocks(signals, fs, FRAME, HOP):
        first, second = spectra.real**2 + spectra.imag**2
        # The channels' gains are unknown, so they are made equal.
        balance = np.float32((first.sum(dtype=float) + 1e-30) / (second.sum(dtype=float) + 1e-30))
        second *= balance
        # Each block is normalised by its own power, with a floor where rounding errors begin.
        level = np.mean(first + second) + 1e-30
        power = (first + second) / level + 1e-8
        weights, floor = _weightings(power)
        share = 1 / (power * level)
        cross = spectra[0] * spectra[1].conj() * (2 * np.sqrt(balance) * share)
        values = [weights[EQUAL], (first - second) * share, cross.real, cross.imag, np.log(power)]
        sums = [np.einsum("wtf,tf->wf", weights, value) for value in values]
        extras = len(power) * np.array([np.log(floor), occupied_bins(spectra, fs)])
        blocks.append(np.concatenate([*sums, extras], dtype=float))
        frames.append(len(power))
        activities.append(weights[AUDIBLE].mean() + 1e-6)
    # Blocks are weighted by how much of them stands above the noise floor.
    counts = (np.array(activities, float) / max(activities)) ** 2
    count, summed = counts @ frames, np.tensordot(counts, blocks, 1)
    totals, *moments = summed[:-2].reshape(5, WEIGHTINGS, BINS)
    # Long recordings are made to look like the longest that the network was trained on.
    shrink = min(BLOCK_SECONDS * FS / HOP / count, 1)
    means = [moment / (totals + 1e-3) for moment in moments[:3]]
    log_power = (moments[3] + 1e-3 * moments[3][EQUAL] / count) / (totals + 1e-3)
    return np.concatenate(
        [np.log(totals * shrink + 0.01), *means, log_power, summed[-2:] / count]
    ).astype(np.float32)


def sounding_bins(features: np.ndarray) -> np.ndarray:
    """Return a mask of the bins that rise above the noise floor or are coherent across the pair."""
    totals, _, real, imaginary, _ = features[:-2].reshape(5, WEIGHTINGS, BINS)
    swells = uniform_filter1d(np.exp(totals[AUDIBLE] - totals[EQUAL]), 5) > 0.08
    is_shared = uniform_filter1d(np.hypot(real[POWER], imaginary[POWER]), 5) > 0.4
    return (swells | is_shared) & (features[-1] > 0.5)

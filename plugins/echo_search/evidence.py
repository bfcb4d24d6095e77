"""What a recording says at each frequency, averaged over time in several ways."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..spectra import BLOCK_SECONDS, FS, occupied_bins, spectra_in_blocks

FRAME, HOP = 512, 192
BINS = FRAME // 2 + 1
EQUAL, POWER, AUDIBLE, ONSETS, WIDE, QUIET = range(WEIGHTINGS := 6)

_FAN = 0.15
"""A correlation that noise and reverberation do not reach."""


def _weightings(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (weighting, frame, bin), and the noise floor (bin,).

    They are: equal, by power, by SNR, by onsets (which precede their reverberation), by the SNR of
    a wide band (which finds weak fricatives), and by quiet (which finds what sounds steadily).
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


def gather_evidence(signals: np.ndarray, fs: float) -> np.ndarray:
    """(5 × weighting + 2, bin).

    For each weighting: the log of its total, then its means of the level difference, the real and
    the imaginary part of the cross-spectrum (all three over the power), and the log power. Last
    come the log noise floor, and whether the band holds sound.
    """
    blocks, frames, activities = [], [], []
    for spectra in spectra_in_blocks(signals, fs, FRAME, HOP):
        first, second = spectra.real**2 + spectra.imag**2
        # Each block at its own level, and with a floor where rounding begins.
        level = np.mean(first + second) + 1e-30
        power = (first + second) / level + 1e-8
        weights, floor = _weightings(power)
        share = 1 / (power * level)
        cross = spectra[0] * spectra[1].conj() * (2 * share)
        values = [weights[EQUAL], (first - second) * share, cross.real, cross.imag, np.log(power)]
        sums = [np.einsum("wtf,tf->wf", weights, value) for value in values]
        extras = len(power) * np.array([np.log(floor), occupied_bins(spectra, fs)])
        blocks.append(np.concatenate([*sums, extras], dtype=float))
        frames.append(len(power))
        activities.append(weights[AUDIBLE].mean() + 1e-6)
    # A block in which little stands above the floor hardly counts beside one in which much does.
    counts = (np.array(activities, float) / max(activities)) ** 2
    count, summed = counts @ frames, np.tensordot(counts, blocks, 1)
    totals, *moments = summed[:-2].reshape(5, WEIGHTINGS, BINS)
    # Long recordings look like the longest that the network was trained on.
    shrink = min(BLOCK_SECONDS * FS / HOP / count, 1)
    means = [moment / (totals + 1e-3) for moment in moments[:3]]
    log_power = (moments[3] + 1e-3 * moments[3][EQUAL] / count) / (totals + 1e-3)
    return np.concatenate(
        [np.log(totals * shrink + 0.01), *means, log_power, summed[-2:] / count]
    ).astype(np.float32)


def sounding_bins(evidence: np.ndarray) -> np.ndarray:
    """Those in which something swells above the floor, or reaches both microphones alike."""
    totals, _, real, imaginary, _ = evidence[:-2].reshape(5, WEIGHTINGS, BINS)
    swells = uniform_filter1d(np.exp(totals[AUDIBLE] - totals[EQUAL]), 5) > 0.08
    is_shared = uniform_filter1d(np.hypot(real[POWER], imaginary[POWER]), 5) > 0.4
    return (swells | is_shared) & (evidence[-1] > 0.5)


def lacks_bass(evidence: np.ndarray) -> bool:
    """From 200 to 700 Hz, where speech is loudest, there is little beside the loudest band."""
    log_power = evidence[4 * WEIGHTINGS + POWER]
    bass = log_power[round(200 * FRAME / FS) : round(700 * FRAME / FS)].max()
    return bool(bass < np.quantile(log_power, 0.97) - np.log(100))


def is_fan_elsewhere(evidence: np.ndarray, reach: float, aoa: float) -> bool:
    """Whether the quiet moments point at another AOA. `reach` is the spacing in samples."""
    _, _, real, imaginary, _ = evidence[:-2].reshape(5, WEIGHTINGS, BINS)[:, QUIET]
    correlation = 4 * np.fft.irfft(real - 1j * imaginary, 4 * FRAME)
    lags = np.arange(-int(4 * reach) - 1, int(4 * reach) + 2)
    gaps = np.abs(lags / 4 + reach * np.cos(np.radians(aoa)))
    here, elsewhere = (correlation[lags[part]].max(initial=0) for part in (gaps < 0.5, gaps >= 0.5))
    return bool(elsewhere > max(_FAN, here))

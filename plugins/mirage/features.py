"""The features of the paper's equation 9. Its misprint is fixed: the IPD divides by M1/|M1|."""

import numpy as np

from ..spectra import occupied_bins, spectra_in_blocks

FRAME = 1024
LEVELS, PHASES = 512, 511
FEATURES = LEVELS + 2 * PHASES


def features(signals: np.ndarray, fs: float) -> np.ndarray:
    """Return the ILD, then the IPD's real and imaginary parts. All are 0 in bins with no sound."""
    bins = FRAME // 2 + 1
    levels, phases, frames = np.zeros(bins), np.zeros(bins, complex), np.zeros(bins)
    for spectra in spectra_in_blocks(signals, fs, FRAME, FRAME // 2):
        occupied = occupied_bins(spectra, fs)
        first, second = np.abs(spectra) + 1e-12
        levels += np.log(second / first).sum(axis=0) * occupied
        phases += np.sum(spectra[1] * spectra[0].conj() * (1 / (first * second)), axis=0) * occupied
        frames += len(first) * occupied
    levels, phases = levels / np.maximum(frames, 1), phases / np.maximum(frames, 1)
    return np.concatenate([levels[1:], phases[1:-1].real, phases[1:-1].imag]).astype(np.float32)

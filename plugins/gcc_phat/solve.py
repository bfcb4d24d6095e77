"""GCC-PHAT as in equation 4 of the MIRAGE paper, on a grid of half a degree."""

import numpy as np

from rirbench import SslEstimate, SslProblem

from ..spectra import FS, occupied_bins, spectra_in_blocks

FRAME = 1024


def gcc_phat(problem: SslProblem, *, pooled: bool = False) -> SslEstimate:
    """Return the angle of arrival at which the PHAT-weighted cross-correlation peaks.

    Args:
        pooled: Whether to sum the cross-spectrum over time before the phase transform, which is
            better in white noise and worse in reverberation.
    """
    phases = np.zeros(FRAME // 2 + 1, complex)
    for spectra in spectra_in_blocks(problem.signals, problem.fs, FRAME, FRAME // 2):
        cross = spectra[0] * spectra[1].conj()
        terms = cross if pooled else cross / (np.abs(cross) + 1e-20)
        phases += terms.sum(axis=0) * occupied_bins(spectra, problem.fs)
    if pooled:
        phases /= np.abs(phases) + 1e-30
    angles = np.linspace(0, 180, 361)
    delays = -np.cos(np.radians(angles)) * problem.spacing / problem.speed_of_sound
    turns = np.outer(delays, 2 * np.pi * np.fft.rfftfreq(FRAME, 1 / FS)).astype(np.float32)
    best = np.argmax(np.cos(turns) @ phases.real + np.sin(turns) @ phases.imag)
    return SslEstimate(aoa=angles[best], tdoa=delays[best])

"""A Gaussian likelihood of the pair's covariances, on a grid of directions."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter

from rirbench import SslEstimate, SslProblem, Unsupported
from rirbench.scenes import MIRROR, bearing_of, direction, microphones_in_frame

from ..spectra import FS, occupied_bins, spectra_in_blocks

FRAME = 256
_AZIMUTHS, _ELEVATIONS = np.arange(1.0, 180, 2), np.arange(1.0, 90, 2)[:, None]
_SOURCES = 2.5 * direction(_AZIMUTHS, _ELEVATIONS)
"""The candidate positions of the source (elevation, azimuth, 3), in m."""

_ENVELOPE_HZ = 600.0
"""The width in Hz of the smoothing that separates the source's spectrum from the echo's ripple."""

_HALF_WEIGHT_SNR = 6.0

_INDEPENDENT = 60
"""The number of independent bins that the mean log likelihood is taken to stand for."""


def _covariances(problem: SslProblem) -> np.ndarray:
    """Return (5, bin): a weight, and the weighted two powers and two parts of the cross-spectrum.

    A frame counts most where it stands above the noise and at onsets, which precede their
    reverberation.
    """
    sums = np.zeros((5, FRAME // 2 + 1))
    for spectra in spectra_in_blocks(problem.signals, problem.fs, FRAME, FRAME // 4):
        powers, cross = spectra.real**2 + spectra.imag**2, spectra[0] * spectra[1].conj()
        power = powers.mean(axis=0) + 1e-12
        local = uniform_filter(power, (5, 3), mode="nearest").clip(1e-12)
        snr = local / gaussian_filter1d(np.quantile(local, 0.1, axis=0), 2)
        rise = (1 - np.pad(power, [(3, 0), (0, 0)], mode="edge")[:-3] / power).clip(0.1)
        weights = rise / (1 + (_HALF_WEIGHT_SNR / snr) ** 2) * occupied_bins(spectra, problem.fs)
        envelope = np.maximum(gaussian_filter1d(power, _ENVELOPE_HZ * FRAME / FS), power / 4)
        terms = np.array([envelope, *powers, cross.real, cross.imag])
        sums += np.sum(terms * (weights / envelope), axis=1)
    # The frames of a bin share one room, so many are worth little more than a few.
    sums /= np.sqrt(sums[0] + 1e-9)
    return sums / (sums[0].sum() + 1e-9)


@lru_cache(maxsize=16)
def _model(
    spacing: float, heights: tuple[float, ...], speed: float, reflection: float, noise: float
) -> np.ndarray:
    """Return the matrix (direction, 5 × bin) that maps the covariances to log likelihoods.

    Under a wave `a` and white noise, it is aᴴRa / (noise (noise + |a|²)) − log(noise + |a|²).
    """
    pair = microphones_in_frame(spacing, heights)
    paths = np.linalg.norm(_SOURCES.reshape(-1, 1, 1, 3) - [pair, pair * MIRROR], axis=-1)
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(FRAME, 1 / FS) / speed
    turns = np.multiply.outer(paths.T - paths[:, 0, 0], wavenumbers, dtype=np.float32)
    waves = np.cos(turns) - 1j * np.sin(turns)
    heard = (waves[:, 0] + reflection * waves[:, 1]) / (1 + reflection**2) ** 0.5
    powers, cross = heard.real**2 + heard.imag**2, 2 * heard[0] * heard[1].conj()
    total = noise + powers.sum(axis=0)
    fits = [term / (noise * total) for term in (*powers, cross.real, cross.imag)]
    return np.concatenate([-np.log(total), *fits], axis=1)


def image_likelihood(
    problem: SslProblem, *, reflection: float = 0.6, noise: float = 0.35
) -> SslEstimate:
    """Return the direction whose neighbourhood holds the most probability.

    Args:
        reflection: The assumed amplitude of the surface's echo, relative to the direct sound.
        noise: The assumed power of noise and reverberation, relative to the direct sound and its
            echo together.
    """
    if problem.heights is None:
        raise Unsupported("image-likelihood needs the heights of the microphones.")
    if 2 * max(problem.heights) / problem.speed_of_sound > FRAME / FS / 2:
        raise Unsupported(f"At a height of {max(problem.heights):g} m the echo comes too late.")
    facts = (problem.spacing, tuple(problem.heights), problem.speed_of_sound)
    scores = _model(*facts, reflection, noise) @ _covariances(problem).ravel().astype(np.float32)
    scores = _INDEPENDENT * (scores - scores.max()).reshape(_SOURCES.shape[:2])
    # Smoothing sums the probability near each direction. The prior is uniform over the hemisphere.
    nearby = gaussian_filter(np.exp(scores) * np.cos(np.radians(_ELEVATIONS)), 2)
    pair = microphones_in_frame(problem.spacing, problem.heights)
    best = bearing_of(pair, _SOURCES.reshape(-1, 3)[nearby.argmax()], problem.speed_of_sound)
    return SslEstimate(**vars(best), map=scores)

"""Recordings in a room of plain image sources, which shares no code with the simulators."""

from itertools import product

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from rirbench.scenes import direction, microphones_in_frame

FS = 16_000
FACTS = {"spacing": 0.1, "heights": (0.12, 0.15)}
PAIR = microphones_in_frame(**FACTS)
RING = 0.06 * direction(np.arange(4) * 90.0 + 10, 0) + [0, 0, 0.08]
OPTIONS = ["--spacing", "0.1", "--heights", "0.12,0.15"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def heard(azimuth, elevation, sound=None, *, microphones=PAIR, floor=0.85, walls=0.4, height=0):
    """Record a sound in a room of 6 × 5 × 3 m, with one reflection or none along each axis.

    The angles are seen from that `height` above the floor.
    """
    sound = noise(3 * FS // 2, seed=azimuth) if sound is None else sound
    source = 1.7 * direction(azimuth, elevation) + [0, 0, height]
    responses = np.zeros((len(microphones), 700))
    planes = [
        [(-2.7, walls), (3.3, walls)],
        [(-2.2, walls), (2.8, walls)],
        [(0, floor), (3, walls)],
    ]
    choices = [
        [(x, 1)] + [(2 * plane - x, gain) for plane, gain in axis]
        for x, axis in zip(source, planes, strict=True)
    ]
    for image in product(*choices):
        place, gains = np.array(image).T
        distances = np.linalg.norm(microphones - place, axis=1)[:, None]
        lags = np.arange(700) - distances / 343 * FS
        responses += gains.prod() / distances * np.sinc(lags) * np.exp(-((lags / 20) ** 2))
    return fftconvolve(responses, sound[None])[:, : len(sound)]


def bursts(seconds, seed=0):
    return noise(seconds * FS, seed=seed) * np.sin(np.arange(seconds * FS) * 9 / FS) ** 2


def syllables(seed):
    """Return bursts of about 0.15 s at random times, each in a band of its own."""
    rng, sound = np.random.default_rng(seed), np.zeros(3 * FS)
    for start in rng.integers(len(sound) - 2400, size=25):
        band = butter(2, rng.uniform(200, 4000) + np.array([0, 3500]), "band", fs=FS, output="sos")
        sound[start : start + 2400] += sosfilt(band, rng.standard_normal(2400)) * np.hanning(2400)
    return sound


def angles(answer):
    return answer.azimuth, answer.elevation

"""Real spherical harmonics as AmbiX has them: ACN order, SN3D scale, no Condon-Shortley phase."""

from math import factorial, isqrt

import numpy as np
from scipy.special import lpmv, spherical_jn

HIGHEST_ORDER = 3


def channels_of(order: int) -> slice:
    """Those of one order alone."""
    return slice(order**2, (order + 1) ** 2)


def harmonics(directions: np.ndarray, order: int) -> np.ndarray:
    """(..., channel): what a plane wave from the `directions` (..., 3) gives, of any length."""
    x, y, z = np.moveaxis(directions, -1, 0)
    azimuth, height = np.arctan2(y, x), np.sin(np.arctan2(z, np.hypot(x, y)))
    values = []
    for n in range(order + 1):
        for m in range(-n, n + 1):
            scale = np.sqrt((2 if m else 1) * factorial(n - abs(m)) / factorial(n + abs(m)))
            around = np.sin(-m * azimuth) if m < 0 else np.cos(m * azimuth)
            values.append((-1) ** abs(m) * scale * lpmv(abs(m), n, height) * around)
    return np.stack(values, axis=-1)


def diffuse_covariance(offsets: np.ndarray, wavenumbers: np.ndarray, order: int) -> np.ndarray:
    """(frequency, point, channel): between each channel and the pressure at `offsets` (point, 3).

    The field is diffuse and of unit power. A factor of (−i)ⁿ at order n is left out.
    """
    orders, phases = np.arange(order + 1), np.outer(wavenumbers, np.linalg.norm(offsets, axis=1))
    radial = spherical_jn(orders, phases[..., None])
    return radial.repeat(2 * orders + 1, axis=-1) * harmonics(offsets, order)


def turned(ambisonics: np.ndarray, yaw: np.ndarray | float) -> np.ndarray:
    """(channel, time) for a listener who has turned from +x towards +y, by degrees (time,)."""
    heard, order = ambisonics.copy(), isqrt(len(ambisonics)) - 1
    for m in range(1, order + 1):
        cos, sin = np.cos(m * np.radians(yaw)), np.sin(m * np.radians(yaw))
        for n in range(m, order + 1):
            even, odd = n * (n + 1) + m, n * (n + 1) - m
            heard[even] = cos * ambisonics[even] + sin * ambisonics[odd]
            heard[odd] = cos * ambisonics[odd] - sin * ambisonics[even]
    return heard

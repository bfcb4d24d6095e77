"""Real spherical harmonics as AmbiX has them: ACN order, SN3D scale, no Condon-Shortley phase."""

from math import factorial, isqrt
from numbers import Real

import numpy as np
from scipy.special import lpmv, spherical_jn

from ...errors import InputError

HIGHEST_ORDER = 3


def channels_of(order: int) -> slice:
    """Return the slice of the Ambisonic channels that belong to this order alone."""
    return slice(order**2, (order + 1) ** 2)


def harmonics(directions: np.ndarray, order: int) -> np.ndarray:
    """Return the gains (..., channel) of plane waves from `directions` (..., 3) of any length."""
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
    """Return the covariance (frequency, point, channel) of each channel with the pressure nearby.

    The points lie at `offsets` (point, 3) from the listener, in m. The field is diffuse and of unit
    power. A factor of (−i)ⁿ at order n is left out.
    """
    orders, phases = np.arange(order + 1), np.outer(wavenumbers, np.linalg.norm(offsets, axis=1))
    radial = spherical_jn(orders, phases[..., None])
    return radial.repeat(2 * orders + 1, axis=-1) * harmonics(offsets, order)


def check_yaw(yaw: float) -> None:
    if not isinstance(yaw, Real) or not np.isfinite(yaw):
        raise InputError(f"The yaw is a number of degrees, not {yaw!r}.")


def turned(ambisonics: np.ndarray, yaw: np.ndarray | float) -> np.ndarray:
    """Return the Ambisonics (channel, time) for a listener who has turned from +x towards +y.

    The `yaw` is in degrees. It is one number, or one for each sample.
    """
    heard, order = ambisonics.copy(), isqrt(len(ambisonics)) - 1
    for m in range(1, order + 1):
        cos, sin = np.cos(m * np.radians(yaw)), np.sin(m * np.radians(yaw))
        for n in range(m, order + 1):
            even, odd = n * (n + 1) + m, n * (n + 1) - m
            heard[even] = cos * ambisonics[even] + sin * ambisonics[odd]
            heard[odd] = cos * ambisonics[odd] - sin * ambisonics[even]
    return heard

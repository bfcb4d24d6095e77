"""What an array can tell of the directions that sound comes from, by its geometry alone."""

import numpy as np
from scipy.spatial.distance import cdist

from ...acoustics import diffuse
from ...scenes.arrays import sphere
from .harmonics import channels_of, diffuse_covariance, harmonics

NEAREST_MICROPHONES, DIRECTIONS_ON_A_CONE = 64, 8


def unknown_shares(
    listener: np.ndarray,
    microphones: np.ndarray,
    frequencies: np.ndarray,
    order: int,
    speed_of_sound: float,
    mismatch: float,
) -> list[np.ndarray]:
    """For each order n from 1, the covariance (frequency, 2n + 1, 2n + 1) of what the microphones
    cannot predict of a diffuse field. It is the identity where they tell nothing.

    `mismatch` is the share of a microphone's energy that is its own.
    """
    near = microphones[diffuse.nearest_few(listener[None], microphones, NEAREST_MICROPHONES)[0]]
    among = diffuse.coherence(cdist(near, near), frequencies[:, None, None], speed_of_sound)
    links = diffuse_covariance(near - listener, 2 * np.pi * frequencies / speed_of_sound, order)
    known = links.mT @ np.linalg.solve(among + mismatch * np.eye(len(near)), links)
    return [
        np.eye(2 * n + 1) - (2 * n + 1) * known[:, channels_of(n), channels_of(n)]
        for n in range(1, order + 1)
    ]


def mean_share(covariance: np.ndarray) -> np.ndarray:
    """(frequency,), over the channels of an order."""
    return np.trace(covariance, axis1=1, axis2=2) / covariance.shape[-1]


def lookalikes(along: np.ndarray, blind: np.ndarray) -> np.ndarray:
    """(..., direction, 3): all directions that an array with `blind` axes (axis, 3) takes for one.

    `along` (..., 3) is the part of a unit vector that it can tell.
    """
    if not len(blind):
        return along[..., None, :]
    count = 2 if len(blind) == 1 else DIRECTIONS_ON_A_CONE
    angles = 2 * np.pi * np.arange(count) / count
    sideways = np.c_[np.cos(angles), np.sin(angles)][:, : len(blind)] @ blind
    rest = np.sqrt(np.maximum(1 - np.sum(along**2, axis=-1), 0))
    return along[..., None, :] + rest[..., None, None] * sideways


def visible_part(blind: np.ndarray, order: int) -> np.ndarray:
    """(channel, channel): the projection that leaves of each wave the mean of its `lookalikes`."""
    directions = sphere(4 * (order + 1) ** 2, 1)
    alike = lookalikes(directions - directions @ blind.T @ blind, blind)
    return np.linalg.lstsq(harmonics(directions, order), harmonics(alike, order).mean(axis=1))[0]


def visible_share(unknown: np.ndarray, visible: np.ndarray, order: int) -> np.ndarray:
    """(frequency,): the share of an order's `visible_part` that is `unknown`."""
    part = visible[channels_of(order), channels_of(order)]
    return (mean_share(part @ unknown) / mean_share(part[None])).clip(0, 1)

"""The prior over the source's position, and the delays that a position gives."""

import math

import torch
from torch import Tensor

NEAREST, FARTHEST, HIGHEST = 0.45, 10.0, 3.5
"""The source's least and greatest range, and its greatest height above the surface, in m."""

_LOWEST = 0.03
"""The sine of the lowest elevation."""


def place_at(shares: Tensor) -> Tensor:
    """Map three numbers in [0, 1] to azimuth and elevation in degrees and log range, as (..., 3).

    Uniform numbers give directions that are uniform over the hemisphere, and mostly middling
    ranges.
    """
    around, up, away = shares.unbind(-1)
    sine = _LOWEST + (1 - _LOWEST) * up
    widest = torch.log((HIGHEST / sine).clamp(max=FARTHEST) / NEAREST)
    log_range = math.log(NEAREST) + widest * (0.5 + (2 * away - 1).asin() / math.pi)
    return torch.stack([180 * around, sine.asin().rad2deg(), log_range], dim=-1)


def shares_of(angles: Tensor) -> Tensor:
    """Invert `place_at` for azimuth and elevation, returning shape (..., 2)."""
    up = (angles[..., 1].deg2rad().sin() - _LOWEST) / (1 - _LOWEST)
    return torch.stack([angles[..., 0] / 180, up.clamp(min=0)], dim=-1)


def coordinates(places: Tensor) -> Tensor:
    """Return x, z and the squared range of each place as (3, ...), which determine its delays."""
    azimuth, elevation = places[..., 0].deg2rad(), places[..., 1].deg2rad()
    distance = places[..., 2].exp()
    x = distance * elevation.cos() * azimuth.cos()
    return torch.stack([x, distance * elevation.sin(), distance**2])


def path_delays(geometry: Tensor, sources: Tensor) -> Tensor:
    """Return the TDOA and each microphone's echo delay in samples, as (3, ...).

    `geometry` is (4, ...): the horizontal spacing and both heights in m, then samples per metre.
    """
    across, first, second, per_metre = geometry
    x, z, square = sources
    paths = []
    for side, height in [(1, first), (-1, second)]:
        level, rise = square + across * (side * x + across / 4) + height**2, 2 * height * z
        paths += [(level - rise).clamp(min=1e-6).sqrt(), (level + rise).clamp(min=1e-6).sqrt()]
    return torch.stack([paths[2] - paths[0], paths[1] - paths[0], paths[3] - paths[2]]) * per_metre


def spacing_of(geometry: Tensor) -> Tensor:
    """Return the distance between the microphones in samples."""
    return torch.hypot(geometry[0], geometry[2] - geometry[1]) * geometry[3]


def cell_sizes(geometry: Tensor) -> Tensor:
    """Return the search's steps (3, ...) in samples, along each axis of `to_axes`."""
    tdoa = (spacing_of(geometry) / 40).clamp(0.02, 0.2)
    echo = ((geometry[1] + geometry[2]) * geometry[3] / 50).clamp(0.06, 0.25)
    return torch.stack([tdoa, echo, torch.full_like(echo, 0.15)])


def to_axes(delays: Tensor) -> Tensor:
    """Convert delays (3, ...) to the TDOA, the mean of the echo delays, and their difference."""
    return torch.stack([delays[0], (delays[1] + delays[2]) / 2, delays[2] - delays[1]])


def from_axes(axes: Tensor) -> Tensor:
    """Invert `to_axes`, returning shape (..., 3) for the network."""
    return torch.stack([axes[0], axes[1] - axes[2] / 2, axes[1] + axes[2] / 2], dim=-1)

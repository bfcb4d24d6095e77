"""Where a source may be before anything is heard, and the delays that a place gives."""

import math

import torch
from torch import Tensor

NEAREST, FARTHEST, HIGHEST = 0.45, 10.0, 3.5
"""The source's range, and its height above the surface, in m."""

_LOWEST = 0.03
"""The sine of the lowest elevation."""


def place_at(shares: Tensor) -> Tensor:
    """Azimuth and elevation in degrees and log range, (..., 3), from three numbers in 0 to 1.

    Even shares give directions even over the hemisphere, and ranges that favour the middle.
    """
    around, up, away = shares.unbind(-1)
    sine = _LOWEST + (1 - _LOWEST) * up
    widest = torch.log((HIGHEST / sine).clamp(max=FARTHEST) / NEAREST)
    log_range = math.log(NEAREST) + widest * (0.5 + (2 * away - 1).asin() / math.pi)
    return torch.stack([180 * around, sine.asin().rad2deg(), log_range], dim=-1)


def shares_of(angles: Tensor) -> Tensor:
    """The inverse of `place_at` for azimuth and elevation, (..., 2)."""
    up = (angles[..., 1].deg2rad().sin() - _LOWEST) / (1 - _LOWEST)
    return torch.stack([angles[..., 0] / 180, up.clamp(min=0)], dim=-1)


def coordinates(places: Tensor) -> Tensor:
    """x, z and the squared range of each place, (3, ...), which is all that its delays need."""
    azimuth, elevation = places[..., 0].deg2rad(), places[..., 1].deg2rad()
    distance = places[..., 2].exp()
    x = distance * elevation.cos() * azimuth.cos()
    return torch.stack([x, distance * elevation.sin(), distance**2])


def path_delays(geometry: Tensor, sources: Tensor) -> Tensor:
    """The TDOA and each microphone's echo delay in samples, (3, ...).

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
    """The spacing in samples."""
    return torch.hypot(geometry[0], geometry[2] - geometry[1]) * geometry[3]


def cell_sizes(geometry: Tensor) -> Tensor:
    """(3, ...) in samples: the search's steps along each of `to_axes`."""
    tdoa = (spacing_of(geometry) / 40).clamp(0.02, 0.2)
    echo = ((geometry[1] + geometry[2]) * geometry[3] / 50).clamp(0.06, 0.25)
    return torch.stack([tdoa, echo, torch.full_like(echo, 0.15)])


def to_axes(delays: Tensor) -> Tensor:
    """(3, ...): the TDOA, the mean of the echoes' delays, and their difference."""
    return torch.stack([delays[0], (delays[1] + delays[2]) / 2, delays[2] - delays[1]])


def from_axes(axes: Tensor) -> Tensor:
    """The inverse of `to_axes`, as (..., 3) for the network."""
    return torch.stack([axes[0], axes[1] - axes[2] / 2, axes[1] + axes[2] / 2], dim=-1)

"""The training loss, which is the negative log probability of the truth among all candidates."""

import math

import torch
from torch import Tensor

from .features import WEIGHTINGS
from .network import EchoNetwork
from .places import (
    cell_sizes,
    coordinates,
    from_axes,
    path_delays,
    place_at,
    shares_of,
    spacing_of,
    to_axes,
)
from .scope import NO_SOURCE

_ANYWHERE, _NEARBY = 40, 24
_DEVIATIONS = torch.tensor(
    [
        (0.006, 0.01, 0.03),
        (0.02, 0.025, 0.1),
        (0.015, 1, 0.3),
        (0.08, 0.06, 0.1),
        (0.015, 1, 1),
        (0.015, 0.03, 0.2),
    ]
)
"""The standard deviations of each group of samples about the truth.

They are fractions of the ranges of azimuth, elevation and tilt. The last group lies about another
source, which the network must weigh against the true one.
"""

_TILT_SHARE_OF_SPACING, _SCALE_ERROR, _BLUR_IN_CELLS = 0.06, 0.03, 0.4
_ROUGH_WEIGHT = 0.3


def _drawn(batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the features, geometry and places (batch, 2, 3) of the true source and another.

    The microphones are swapped in the first half of the batch.
    """
    features, geometry, places = (
        batch[name].float() for name in ("features", "geometry", "places")
    )
    order = torch.multinomial(batch["shares"] + torch.tensor([0, 1e-4, 1e-8]), 2)
    places, half = places.take_along_dim(order[..., None], dim=1), slice(len(features) // 2)
    features[half, WEIGHTINGS : 2 * WEIGHTINGS] *= -1
    features[half, 3 * WEIGHTINGS : 4 * WEIGHTINGS] *= -1
    geometry[half] = geometry[half, [0, 2, 1, 3]]
    places[half, :, 0] = 180 - places[half, :, 0]
    return features, geometry, places


def _sample_shares(places: Tensor) -> tuple[Tensor, Tensor]:
    """Return points (batch, sample, 3) in a periodic unit cube, the truth first, and their density.

    They are importance samples for the normalising integral, so most lie where the likelihood may
    be high.
    """
    count, groups = len(places), len(_DEVIATIONS)
    centres = torch.cat([shares_of(places), torch.rand(count, 1, 1).expand(-1, 2, -1)], dim=-1)
    centres, is_narrow = centres[:, [0] * (groups - 1) + [1]], _DEVIATIONS < 1
    steps = torch.where(
        is_narrow[:, None],
        torch.randn(count, groups, _NEARBY, 3) * _DEVIATIONS[:, None],
        torch.rand(count, groups, _NEARBY, 3),
    )
    nearby = (centres[:, :, None] + steps).flatten(1, 2) % 1
    shares = torch.cat([centres[:, :1], torch.rand(count, _ANYWHERE, 3), nearby], dim=1)
    gaps = (shares[:, :, None] - centres[:, None]).abs()
    exponents = (torch.minimum(gaps, 1 - gaps) / _DEVIATIONS).square() * is_narrow
    heights = torch.where(is_narrow, _DEVIATIONS * math.sqrt(2 * math.pi), 1).prod(dim=-1)
    bells = torch.exp(-0.5 * exponents.sum(dim=-1).clamp(max=60)) / heights
    return shares, _ANYWHERE + _NEARBY * bells.sum(dim=-1)


def _candidates(geometry: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
    """Return candidate delays (batch, candidate, 3), the truth first, and their log prior weights.

    The pair's tilt is taken as poorly known, so that the scores of two geometries compare.
    """
    shares, density = _sample_shares(sources)
    places = place_at(torch.cat([shares[..., :2], torch.rand_like(shares[..., :1])], dim=-1))
    places[:, 0] = sources[:, 0]
    geometry = geometry.T[..., None]
    axes = to_axes(path_delays(geometry, coordinates(places)))
    tilts = _TILT_SHARE_OF_SPACING * spacing_of(geometry) * torch.tan(3.0 * (shares[..., 2] - 0.5))
    axes[2] += tilts - tilts[:, :1]
    axes[:2] *= 1 + _SCALE_ERROR * torch.randn_like(axes[:2]) * (torch.arange(axes.shape[2]) > 0)
    # A little blur keeps peaks from falling between the points of the search.
    axes += _BLUR_IN_CELLS * (torch.rand_like(axes) - 0.5) * cell_sizes(geometry)
    return from_axes(axes), -density.log()


def loss(network: EchoNetwork, batch: dict[str, Tensor], device: str, bfloat16: bool) -> Tensor:
    features, geometry, places = _drawn(batch)
    delays, log_weights = (values.to(device) for values in _candidates(geometry, places))
    kind = batch["kind"].to(device)
    heard = network.correlate(features.to(device), spacing_of(geometry.T).to(device), bfloat16)
    rough, bare = network.score_direct(*heard, delays[..., 0])
    echo, nothing = network.score_echo(*heard, delays, rough), network.score_nothing(heard[1])
    totals = [(scores + log_weights).logsumexp(dim=1) for scores in (echo, bare, rough)]
    true = torch.stack([echo[:, 0], bare[:, 0], nothing], dim=1).gather(1, kind[:, None])[:, 0]
    whole = torch.stack([*totals[:2], nothing]).logsumexp(dim=0) - true
    # The search reads the echo's score only at the TDOAs that the rough one leaves.
    return (whole + _ROUGH_WEIGHT * (totals[2] - rough[:, 0]) * (kind != NO_SOURCE)).mean()

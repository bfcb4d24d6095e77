"""The hearing network's loss: the likelihood of what each recording truly holds."""

import math

import torch
from torch import Tensor

from .evidence import WEIGHTINGS
from .network import NO_SOURCE, EchoNetwork
from .places import (
    cell_sizes,
    coordinates,
    from_axes,
    path_delays,
    place_at,
    reach_of,
    shares_of,
    to_axes,
)

_ANYWHERE, _NEARBY = 48, 36
_DEVIATIONS = torch.tensor([(0.015, 0.02, 0.1), (0.015, 1, 0.3), (0.08, 0.06, 0.3), (0.015, 1, 1)])
"""Of the samples about the truth, in shares of the azimuth, the elevation and the tilt."""


def with_half_swapped(batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """The evidence, geometry and truth, with the microphones of the first half swapped."""
    evidence, geometry, truth = (batch[name].float() for name in ("evidence", "geometry", "truth"))
    half = slice(len(evidence) // 2)
    evidence[half, WEIGHTINGS : 2 * WEIGHTINGS] *= -1
    evidence[half, 3 * WEIGHTINGS : 4 * WEIGHTINGS] *= -1
    geometry[half] = geometry[half, [0, 2, 1, 3]]
    truth[half, 0] = 180 - truth[half, 0]
    return evidence, geometry, truth


def _sample_shares(truth: Tensor) -> tuple[Tensor, Tensor]:
    """Points (batch, sample, 3) of a cube that wraps around, the truth first, and their density.

    They serve the normalising integral, so most lie where the likelihood may be high.
    """
    shares = torch.rand(len(truth), 1 + _ANYWHERE + len(_DEVIATIONS) * _NEARBY, 3)
    shares[:, 0, :2] = shares_of(truth)
    is_narrow = _DEVIATIONS < 1
    steps = torch.where(
        is_narrow[:, None],
        torch.randn(len(truth), len(_DEVIATIONS), _NEARBY, 3) * _DEVIATIONS[:, None],
        torch.rand(len(truth), len(_DEVIATIONS), _NEARBY, 3),
    )
    shares[:, 1 + _ANYWHERE :] = (shares[:, :1] + steps.flatten(1, 2)) % 1
    gaps = (shares - shares[:, :1]).abs()[:, :, None]
    bells = sum(
        torch.exp(-0.5 * (x / _DEVIATIONS).square().clamp(max=40)) for x in (gaps, 1 - gaps)
    )
    bells = torch.where(is_narrow, bells / (_DEVIATIONS * math.sqrt(2 * math.pi)), 1)
    return shares, _ANYWHERE + _NEARBY * bells.prod(dim=-1).sum(dim=-1)


def _candidates(geometry: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Delays (batch, candidate, 3), the true ones first, and the log of each one's prior weight.

    The pair's tilt is taken as poorly known, so that the scores of two geometries compare.
    """
    shares, density = _sample_shares(truth)
    places = place_at(torch.cat([shares[..., :2], torch.rand_like(shares[..., :1])], dim=-1))
    places[:, 0] = truth
    geometry = geometry.T[..., None]
    axes = to_axes(path_delays(geometry, coordinates(places)))
    tilts = 0.06 * reach_of(geometry) * torch.tan(3.0 * (shares[..., 2] - 0.5))
    axes[2] += tilts - tilts[:, :1]
    axes[:2] *= 1 + 0.03 * torch.randn_like(axes[:2]) * (torch.arange(axes.shape[2]) > 0)
    # Moved within a cell of the search, so that no peak can fall between its points.
    axes += (torch.rand_like(axes) - 0.5) * cell_sizes(geometry)
    return from_axes(axes), -density.log()


def loss(network: EchoNetwork, batch: dict[str, Tensor], device: str) -> Tensor:
    evidence, geometry, truth = with_half_swapped(batch)
    delays, log_weights = (values.to(device) for values in _candidates(geometry, truth))
    kind = batch["kind"].to(device)
    heard = network.correlate(evidence.to(device), reach_of(geometry.T).to(device))
    rough, bare = network.score_direct(*heard, delays[..., 0])
    echo, nothing = network.score_echo(*heard, delays, rough), network.score_nothing(heard[1])
    totals = [(scores + log_weights).logsumexp(dim=1) for scores in (echo, bare, rough)]
    true = torch.stack([echo[:, 0], bare[:, 0], nothing], dim=1).gather(1, kind[:, None])[:, 0]
    whole = torch.stack([*totals[:2], nothing]).logsumexp(dim=0) - true
    # The search reads the echo's score only at the TDOAs that the rough one leaves.
    return (whole + 0.3 * (totals[2] - rough[:, 0]) * (kind != NO_SOURCE)).mean()

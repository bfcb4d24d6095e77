"""The aiming network's loss: the likelihood of the true position."""

import math

import torch
from torch import Tensor

from ..loss import with_half_swapped
from ..places import coordinates, path_delays, reach_of
from .network import FARTHEST, NEAREST, AimingNetwork

_ANYWHERE, _NEARBY = 144, 48
_NEARBY_DEVIATIONS = [(3.0, 1.5), (20.0, 4.0)]
_CELL = (2.5, 1.0, 0.45)


def _candidates(truth: Tensor) -> tuple[Tensor, Tensor]:
    """Samples for the normalising integral, the truth first, and the log density of each."""
    low, high = torch.tensor([0, 0, math.log(NEAREST)]), torch.tensor([180, 90, math.log(FARTHEST)])
    # Moved a little, so that no peak is narrower than the search can find.
    truth = (truth + (torch.rand_like(truth) - 0.5) * torch.tensor(_CELL)).clamp(low, high)[:, None]
    samples = low + (high - low) * torch.rand(len(truth), 1 + _ANYWHERE + 2 * _NEARBY, 3)
    samples[:, :1] = truth
    deviations = torch.tensor(_NEARBY_DEVIATIONS)
    steps = torch.randn(len(truth), 2 * _NEARBY, 2) * deviations.repeat_interleave(_NEARBY, dim=0)
    samples[:, -2 * _NEARBY :, :2] = truth[..., :2] + steps
    scaled = (samples - truth)[:, :, None, :2] / deviations
    nearby = torch.exp(-0.5 * scaled.square().sum(dim=-1)) / (2 * math.pi * deviations.prod(dim=1))
    density = _ANYWHERE / (180 * 90) + _NEARBY * nearby.sum(dim=-1)
    is_inside = ((samples >= low) & (samples <= high)).all(dim=-1)
    return samples, torch.where(is_inside, density.log(), math.inf)


def loss(network: AimingNetwork, batch: dict[str, Tensor], device: str) -> Tensor:
    evidence, geometry, truth = with_half_swapped(batch)
    places, log_density = (values.to(device) for values in _candidates(truth))
    geometry = geometry.T.to(device)
    delays = path_delays(geometry[..., None], coordinates(places)).movedim(0, -1)
    scores = network(evidence.to(device), reach_of(geometry), places, delays)
    return ((scores - log_density).logsumexp(dim=1) - scores[:, 0]).mean()

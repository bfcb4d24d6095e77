"""`rirbench train echo-search`: maximum likelihood of the true position."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rirbench import Progress, stage, training
from rirbench.scenes import fetch_training_speech
from rirbench.training import load_shards, make_shards

from .evidence import WEIGHTINGS
from .examples import examples
from .network import FARTHEST, NEAREST, EchoNetwork
from .search import TOLERANCE, search

SHARD = 250
_ANYWHERE, _NEARBY = 144, 48
_NEARBY_DEVIATIONS = [(3.0, 1.5), (20.0, 4.0)]
_CELL = (2.5, 1.0, 0.45)


def _swap_half(evidence: Tensor, geometry: Tensor, truth: Tensor) -> None:
    """Swap the microphones of the first half of a batch, in place."""
    half = slice(len(evidence) // 2)
    evidence[half, WEIGHTINGS : 2 * WEIGHTINGS] *= -1
    evidence[half, 3 * WEIGHTINGS : 4 * WEIGHTINGS] *= -1
    geometry[half] = geometry[half, [0, 2, 1, 3]]
    truth[half, 0] = 180 - truth[half, 0]


def _candidates(truth: Tensor) -> tuple[Tensor, Tensor]:
    """Samples for the normalising integral, the truth first, and the log density of each."""
    low, high = torch.tensor([0, 0, math.log(NEAREST)]), torch.tensor([180, 90, math.log(FARTHEST)])
    # Moved within a cell of the search's grid, so that no peak can fall between its points.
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


def _validate(network: EchoNetwork, held_out: dict[str, Tensor], device: str) -> dict[str, float]:
    rows = []
    for evidence, geometry, truth in zip(
        held_out["evidence"], held_out["geometry"], held_out["truth"], strict=True
    ):
        posterior = search(network, evidence.float().to(device), geometry.to(device))
        answer = posterior.direction()
        rows.append(
            [*(np.abs(answer - truth[:2].numpy()) < TOLERANCE), posterior.confidences(*answer)[2]]
        )
    azimuth, elevation, confidence = np.array(rows).T
    return {
        "azimuth_under_10": azimuth.mean(),
        "elevation_under_10": elevation.mean(),
        "both_under_10": (azimuth * elevation).mean(),
        "mean_confidence": confidence.mean(),
    }


def train(
    *,
    scenes: Annotated[int, Field(ge=8)] = 20_000,
    epochs: Annotated[int, Field(ge=1)] = 6,
    seed: int = 0,
    out: Path,
    jobs: int,
    device: str,
    progress: Progress,
) -> str:
    recipe = {
        "scenes": scenes,
        "epochs": epochs,
        "seed": seed,
        "batch": 16,
        "rate": 4e-3,
        "decay": 0.02,
    }
    fetch_training_speech()
    shards = max(scenes // SHARD, 2)
    calls = [(seed, shard, scenes // shards) for shard in range(shards)]
    files = make_shards(examples, calls, out / "shards", jobs, stage(progress, 0, 0.4))
    held_out, fitted = (
        {name: torch.from_numpy(array) for name, array in load_shards(part).items()}
        for part in (files[:1], files[1:])
    )
    torch.set_num_threads(jobs)
    torch.manual_seed(seed)
    network = EchoNetwork().to(device)

    def loss_of(chosen: Tensor) -> Tensor:
        evidence, geometry, truth = (
            fitted[name][chosen].float() for name in ("evidence", "geometry", "truth")
        )
        _swap_half(evidence, geometry, truth)
        candidates, log_density = (values.to(device) for values in _candidates(truth))
        geometry = geometry.to(device)
        scores = network.score(
            *network.correlate(evidence.to(device), geometry), geometry, candidates
        )
        return ((scores - log_density).logsumexp(dim=1) - scores[:, 0]).mean()

    training.fit(network, loss_of, len(fitted["truth"]), recipe, out, stage(progress, 0.4, 1))
    return training.save_weights(
        "echo-search", network.state_dict(), out, recipe, _validate(network, held_out, device)
    )

"""The fit of the network to the known microphones, under the wave equation."""

import math
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from scipy.signal import resample
from torch import Tensor

from rirbench import FieldProblem, Progress, Unsupported, no_progress, stage

from .network import SineNetwork

WIDTH, LAYERS = 128, 3
BATCH, COLLOCATION = 512, 256
RATE = 3e-3
NEARBY = 1.5
"""The standard deviation, in samples, of the collocation points about microphones and targets."""

OVERSAMPLING = 4
"""The factor by which the responses are upsampled for the fit.

A network that was fitted only at whole samples would be unconstrained above the Nyquist frequency.
"""

SEGMENT, OVERLAP, MOST_SEGMENTS = 96, 32, 64
"""The length and the overlap of the segments in samples, and the most segments that are allowed.

One network can represent only a short span, so each segment gets its own.
"""


def pinn(
    problem: FieldProblem,
    *,
    steps: Annotated[int, Field(ge=1)] = 2000,
    physics: Annotated[float, Field(ge=0)] = 0.3,
    rng: np.random.Generator,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> np.ndarray:
    """Fit a network of sines to each segment of time, and evaluate it at the targets.

    Args:
        steps: The number of optimiser steps for each segment of time.
        physics: The weight of the wave equation in the loss. 0 leaves it out.
    """
    samples = problem.rirs.shape[1]
    count = max(math.ceil((samples - OVERLAP) / (SEGMENT - OVERLAP)), 1)
    if count > MOST_SEGMENTS:
        most = MOST_SEGMENTS * (SEGMENT - OVERLAP) + OVERLAP
        raise Unsupported(f"pinn is too slow for {samples:,} samples. It takes up to {most:,}.")
    centre, per_metre = problem.positions.mean(axis=0), problem.fs / problem.speed_of_sound
    known, wanted = (
        torch.tensor((points - centre) * per_metre, dtype=torch.float32, device=device)
        for points in (problem.positions, problem.targets)
    )
    fine = resample(
        np.pad(problem.rirs, [(0, 0), (0, samples)]), 2 * samples * OVERSAMPLING, axis=1
    )
    fine = fine[:, : samples * OVERSAMPLING]
    estimate, weights = np.zeros((len(wanted), samples)), np.zeros(samples)
    for index, start in enumerate(np.linspace(0, max(samples - SEGMENT, 0), count).astype(int)):
        span = slice(start, start + SEGMENT)
        rirs = problem.rirs[:, span]
        edge = np.arange(rirs.shape[1]) + 0.5
        weight = np.minimum(np.minimum(edge, edge[::-1]), OVERLAP)
        weights[span] += weight
        if scale := np.sqrt(np.mean(rirs**2)):
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(int(rng.integers(2**63)))
                part = stage(progress, index / count, (index + 1) / count)
                dense = fine[:, start * OVERSAMPLING : span.stop * OVERSAMPLING] / scale
                fitted = _fit(known.new_tensor(dense), known, wanted, steps, physics, part)
            estimate[:, span] += fitted.cpu().numpy() * scale * weight
    return estimate / weights


def _grid(positions: Tensor, samples: int, oversampling: int = 1) -> Tensor:
    """Return the points (position × time, 4) of space and time, with time 0 in the middle."""
    times = torch.arange(samples * oversampling).to(positions) / oversampling - samples / 2
    return torch.cat(
        [positions.repeat_interleave(len(times), 0), times.repeat(len(positions))[:, None]], 1
    )


def _fit(
    rirs: Tensor, known: Tensor, wanted: Tensor, steps: int, physics: float, progress: Progress
) -> Tensor:
    """Fit oversampled `rirs` of unit power, and return the responses (target, time).

    All random numbers are drawn on the CPU.
    """
    network = SineNetwork(WIDTH, LAYERS).to(rirs.device)
    optimiser = torch.optim.Adam(network.parameters(), RATE, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: np.interp(step / steps, [0, 0.03, 0.5, 1], [0.01, 1, 1, 0])
    )
    samples = rirs.shape[1] // OVERSAMPLING
    measured, asked = _grid(known, samples, OVERSAMPLING), _grid(wanted, samples)
    around, pressures = torch.cat([_grid(known, samples), asked]), rirs.flatten()
    for step in range(steps):
        batch = torch.randint(len(measured), (BATCH,))
        loss = (network(measured[batch]) - pressures[batch]).square().mean()
        if physics:
            offsets = NEARBY * torch.randn(COLLOCATION, 4).to(around)
            points = around[torch.randint(len(around), (COLLOCATION,))] + offsets
            loss = loss + physics * network.residual(points).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        progress((step + 1) / steps)
    with torch.no_grad():
        return torch.cat([network(part) for part in asked.split(4096)]).view(len(wanted), -1)

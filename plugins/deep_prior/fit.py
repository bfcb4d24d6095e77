"""The fit of the network to the kept channels. `dp-paper` and `dp` differ only in settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from rirbench import InterpProblem, Progress, Unsupported, stage

from .network import MultiResUNet

Steps = Annotated[int, Field(ge=1)]

INPUT_DEVIATION = 0.1
LEARNING_RATE = 0.01
_FADE = 32
MOST_SAMPLES = 1_000_000
"""The largest number of channels × samples that is accepted, since memory and time grow with it."""


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """The settings of a fit. `jitter` is the standard deviation of each step's input noise."""

    widths: tuple[int, ...]
    inputs: int
    steps: int
    jitter: float
    loss: Callable[[Tensor], Tensor]
    averaging: float
    second_moment: float = 0.999
    weight_decay: float = 0.0
    flattening: float = 0.0
    segment: int | None = None


PAPER = FitSettings(
    widths=(24, 48, 96, 192),
    inputs=128,
    steps=3000,
    jitter=0.03**0.5,
    loss=lambda error: error.abs().mean(),
    averaging=0.99,
)

TUNED = FitSettings(
    widths=(24, 48, 96),
    inputs=32,
    steps=480,
    jitter=0.1,
    loss=lambda error: (error.square().mean() + 1e-12).sqrt(),
    averaging=0.97,
    second_moment=0.99,
    weight_decay=0.5,
    flattening=0.5,
    segment=512,
)


def dp_paper(
    problem: InterpProblem,
    *,
    steps: Steps = PAPER.steps,
    rng: np.random.Generator,
    device: str,
    progress: Progress,
) -> np.ndarray:
    """Fit the deep prior with the paper's network and schedule.

    Args:
        steps: The number of optimiser steps.
    """
    return restore(problem, replace(PAPER, steps=steps), rng, device, progress)


def dp(
    problem: InterpProblem,
    *,
    steps: Steps = TUNED.steps,
    rng: np.random.Generator,
    device: str,
    progress: Progress,
) -> np.ndarray:
    """Fit the deep prior with a smaller network, in segments of time.

    Args:
        steps: The number of optimiser steps for each segment of time. Quiet segments get fewer.
    """
    return restore(problem, replace(TUNED, steps=steps), rng, device, progress)


def restore(
    problem: InterpProblem,
    recipe: FitSettings,
    rng: np.random.Generator,
    device: str,
    progress: Progress,
) -> np.ndarray:
    """Return the responses (channel, time), with the kept channels unchanged."""
    if problem.rirs.size > MOST_SAMPLES:
        raise Unsupported(
            f"The deep prior takes up to {MOST_SAMPLES:,} samples, not {problem.rirs.size:,}."
        )
    kept = problem.rirs[problem.observed]
    if not kept.any():
        return problem.rirs
    # Dividing out part of the decay keeps the direct sound from taking all of the gradient.
    power = gaussian_filter1d(np.mean(kept**2, axis=0), 8)
    envelope = (power / power.mean() + 0.01) ** (recipe.flattening / 2)
    segments = _segments(kept, recipe)
    estimate, weights = np.zeros(problem.rirs.shape), np.zeros(len(envelope))
    costs = np.cumsum([0, *(steps * len(envelope[span]) for span, steps in segments)])
    for (span, steps), (start, stop) in zip(segments, pairwise(costs / costs[-1]), strict=True):
        scale = envelope[span] * np.sqrt(np.mean((kept[:, span] / envelope[span]) ** 2))
        fitted = _fit(
            kept[:, span] / scale,
            problem.observed,
            replace(recipe, steps=steps),
            rng,
            device,
            stage(progress, start, stop),
        )
        edge = np.arange(len(scale)) + 0.5
        weight = steps * np.minimum(np.minimum(edge, edge[::-1]), _FADE)
        estimate[:, span] += fitted * scale * weight
        weights[span] += weight
    estimate /= np.where(weights > 0, weights, 1)
    return np.where(problem.observed[:, None], problem.rirs, estimate)


def _segments(kept: np.ndarray, recipe: FitSettings) -> list[tuple[slice, int]]:
    """Return the spans of time that are fitted separately, each with its number of steps.

    One small network cannot represent a long response, so that is cut into segments. Each sample
    lies in two segments, whose errors partly cancel, and quiet segments get fewer steps.
    """
    if recipe.segment is None or kept.shape[1] <= 2 * recipe.segment:
        return [(slice(None), recipe.steps)]
    hop = recipe.segment // 2
    spans = [slice(max(middle - hop, 0), middle + hop) for middle in range(0, kept.shape[1], hop)]
    norms = np.array([np.linalg.norm(kept[:, span]) for span in spans])
    shares = np.clip(3 * norms / norms.max(), 0.1, 1)
    return [
        (span, math.ceil(recipe.steps * share))
        for span, share, norm in zip(spans, shares, norms, strict=True)
        if norm
    ]


def _fit(
    target: np.ndarray,
    observed: np.ndarray,
    recipe: FitSettings,
    rng: np.random.Generator,
    device: str,
    progress: Progress,
) -> np.ndarray:
    """Fit `target` (kept channel, time). Return the outputs' running average (channel, time)."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        network = MultiResUNet(recipe.inputs, recipe.widths)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        network.parameters(),
        LEARNING_RATE,
        betas=(0.9, recipe.second_moment),
        weight_decay=recipe.weight_decay,
        fused=True,
    )
    channels, samples = len(observed), target.shape[1]
    # Batch normalisation needs more than one pixel at the coarsest level.
    shape = (1, channels, max(samples, 2 ** len(recipe.widths)), recipe.inputs)
    size = math.prod(shape)
    # Slices of one pool stand in for fresh noise, which is slow to draw.
    fixed, pool = (
        torch.from_numpy(rng.standard_normal(count, np.float32)).to(device).mul_(deviation)
        for count, deviation in [(size, INPUT_DEVIATION), (2 * size, recipe.jitter)]
    )
    wanted, kept = fixed.new_tensor(target), torch.tensor(np.flatnonzero(observed), device=device)
    average = fixed.new_zeros(channels, samples)
    for done, start in enumerate(rng.integers(size, size=recipe.steps), start=1):
        noise = (fixed + pool[start : start + size]).view(shape).permute(0, 3, 1, 2)
        output = network(noise)[0, 0, :, :samples]
        optimiser.zero_grad()
        recipe.loss(output[kept] - wanted).backward()
        optimiser.step()
        average.lerp_(output.detach(), 1 - recipe.averaging)
        progress(done / recipe.steps)
    return average.cpu().numpy() / (1 - recipe.averaging**recipe.steps)

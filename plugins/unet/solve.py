"""The functions that load the network and run it over overlapping patches of an array."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from rirbench import InterpProblem, Progress, Unsupported, stage

from . import WEIGHTS
from .diffuse import DiffuseKernel
from .network import ALL_STEPS, CHANNELS, Interpolator
from .spectra import HOP

SAMPLES, OVERLAP = 560, 96
CHANNEL_HOP = 32


def load(*, weights: Path = WEIGHTS, device: str) -> Interpolator:
    """Load the trained network.

    Args:
        weights: A weights file that `rirbench train` wrote. The default is the method's own.
    """
    network = Interpolator()
    network.load_state_dict(load_file(weights))
    return network.to(device).eval()


def solve(
    problem: InterpProblem, *, state: Interpolator, device: str, progress: Progress
) -> np.ndarray:
    """Return the responses (channel, time), with the kept channels unchanged."""
    step = problem.spacing * problem.fs / problem.speed_of_sound
    if not ALL_STEPS[0] <= step <= ALL_STEPS[1]:
        raise Unsupported(
            f"unet was trained on microphones {ALL_STEPS[0]:g} to {ALL_STEPS[1]:g} samples of "
            f"travel apart, and these are {step:.3g}."
        )
    channels, samples = problem.rirs.shape
    # As in training, a short array lies in the middle of a patch whose other channels are missing.
    lacking = max(CHANNELS - channels, 0)
    margins = (lacking // 2, lacking - lacking // 2)
    rirs = np.pad(problem.rirs, [margins, (0, -samples % HOP)])
    observed = np.pad(problem.observed, margins)
    estimate, weights = np.zeros(rirs.shape), np.zeros((len(rirs), 1))
    parts = _spans(len(rirs), CHANNELS, CHANNEL_HOP)
    taper = np.hanning(CHANNELS + 2)[1:-1, None]
    for done, part in enumerate(parts):
        if 0 < observed[part].sum() < CHANNELS:
            share = stage(progress, done / len(parts), (done + 1) / len(parts))
            estimate[part] += taper * _restore(
                state, rirs[part], observed[part], step, device, share
            )
            weights[part] += taper
    estimate /= np.where(weights > 0, weights, 1)
    return np.where(observed[:, None], rirs, estimate)[margins[0] :][:channels, :samples]


@torch.inference_mode()
def _restore(
    network: Interpolator,
    rirs: np.ndarray,
    observed: np.ndarray,
    step: float,
    device: str,
    progress: Progress,
) -> np.ndarray:
    """Return the mean of the network's estimates for these channels and for their mirror image."""
    length = min(SAMPLES, rirs.shape[1])
    kept = torch.tensor(np.array([observed, observed[::-1]]), device=device)
    kernel = DiffuseKernel(kept, torch.full([2], step, device=device), length)
    edge = np.arange(length) + 0.5
    taper = np.minimum(np.minimum(edge, edge[::-1]), OVERLAP) ** 2
    estimate, weights = np.zeros(rirs.shape), np.zeros(rirs.shape[1])
    for span in _spans(rirs.shape[1], length, SAMPLES - OVERLAP):
        if scale := np.abs(rirs[:, span]).max():
            patch = torch.tensor(rirs[:, span] / scale, dtype=torch.float32, device=device)
            views = torch.stack([patch, patch.flip(0)])
            straight, mirrored = network(views, kernel, kernel(views)).cpu().numpy()
            estimate[:, span] += (straight + mirrored[::-1]) * (taper * scale / 2)
        weights[span] += taper
        progress(span.stop / rirs.shape[1])
    return estimate / weights


def _spans(total: int, size: int, hop: int) -> list[slice]:
    """Return evenly spread slices of length `size` that cover `total`, at most `hop` apart."""
    starts = np.linspace(0, total - size, -(-(total - size) // hop) + 1).round().astype(int)
    return [slice(start, start + size) for start in starts]

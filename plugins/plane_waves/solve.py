"""A lasso fit of plane waves at each frequency, solved by FISTA, with a cross-validated penalty.

Lengths are in samples of travel.
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from scipy import fft
from torch import Tensor

from rirbench import FieldProblem, Progress, no_progress, stage

PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3)
"""The candidate penalties, as fractions of a wave's largest correlation with the microphones."""

FOLDS, BINS_IN_A_TRIAL, OCTAVES = 8, 8, 5
_MATRIX_ENTRIES = 250_000
"""The number of matrix entries in a batch, chosen to fit in the processor's cache."""


@torch.inference_mode()
def plane_waves(
    problem: FieldProblem,
    *,
    directions: Annotated[int, Field(ge=8)] = 500,
    iterations: Annotated[int, Field(ge=1)] = 200,
    penalty: Annotated[float, Field(gt=0, lt=1)] | None = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """Fit a sparse sum of plane waves at each frequency, and evaluate it at the targets.

    Args:
        directions: The number of plane waves, whose directions are spread over the sphere.
        iterations: The number of iterations of the lasso solver, FISTA.
        penalty: The weight of the L1 norm, as a fraction of the largest correlation of a wave with
            the microphones. By default it is chosen in each octave by cross-validation.
    """
    centre, per_metre = problem.positions.mean(axis=0), problem.fs / problem.speed_of_sound
    known, wanted = (
        (points - centre) * per_metre for points in (problem.positions, problem.targets)
    )
    heard, asked = _delays(known, wanted, directions)
    samples, scale = problem.rirs.shape[1], np.abs(problem.rirs).max() or 1.0
    # The padding keeps a wave that crosses the array from wrapping around in time.
    size = fft.next_fast_len(samples + int(heard.abs().max() + asked.abs().max()) + 1, real=True)
    spectra = torch.from_numpy(fft.rfft(problem.rirs / scale, size).T.astype(np.complex64))
    turns = -2 * torch.pi * torch.fft.rfftfreq(size)
    shares = torch.full_like(turns, penalty or PENALTIES[1])
    if penalty is None and len(known) > 2:
        shares = _cross_validated(spectra, turns, heard, iterations, stage(progress, 0, 0.5))
    estimate = spectra.new_empty(len(turns), len(wanted))
    for bins in torch.arange(len(turns)).split(max(_MATRIX_ENTRIES // heard.numel(), 1)):
        waves = _steering(turns[bins], heard)
        everyone = torch.ones(1, len(known))
        amplitudes = _lasso(waves, spectra[bins], everyone, shares[bins, None], iterations)
        estimate[bins] = (amplitudes @ _steering(turns[bins], asked))[:, 0]
        progress(0.5 + 0.5 * float(bins[-1]) / len(turns))
    return scale * fft.irfft(estimate.numpy().T, size)[:, :samples]


def _delays(known: np.ndarray, wanted: np.ndarray, count: int) -> tuple[Tensor, Tensor]:
    """Return the delays (wave, point) at the microphones and at the targets, in samples.

    Directions that the points cannot tell apart share one wave.
    """
    points = np.r_[known, wanted]
    _, extents, axes = np.linalg.svd(np.r_[points, np.zeros((3, 3))], full_matrices=False)
    rank = max(int(np.sum(extents > 1e-4 * extents[0])), 1)
    index = np.arange(count) + 0.5
    around = np.pi * (1 + 5**0.5) * index
    height = index / count if rank == 2 else 2 * index / count - 1
    flat = np.sqrt(1 - height**2)
    units = np.c_[flat * np.cos(around), flat * np.sin(around), height] @ axes
    if rank == 1:
        # Use four waves for each step of the line's resolution at the highest frequency.
        cosines = np.linspace(-1, 1, min(count, int(4 * np.ptp(points @ axes[0])) + 16))
        units = np.outer(cosines, axes[0])
    return torch.tensor(units @ known.T).float(), torch.tensor(units @ wanted.T).float()


def _steering(turns: Tensor, delays: Tensor) -> Tensor:
    """Return the steering vectors (bin, wave, point)."""
    phases = turns[:, None, None] * delays
    return torch.polar(torch.ones_like(phases), phases)


def _lasso(waves: Tensor, spectra: Tensor, used: Tensor, shares: Tensor, iterations: int) -> Tensor:
    """Return the waves' amplitudes (bin, fit, wave) for several fits at once.

    `used` (fit, microphone) marks each fit's microphones, and `shares` (bin or 1, fit) holds its
    penalty.
    """
    adjoint = waves.mH.resolve_conj().contiguous()
    step = 1 / torch.linalg.eigvalsh(adjoint @ waves)[:, -1, None, None]
    measured, weights = spectra[:, None], used * step
    amplitudes = ahead = waves.new_zeros(len(waves), len(used), waves.shape[1])
    largest = ((measured * weights) @ adjoint).abs().amax(dim=-1, keepdim=True)
    cut = (shares[..., None] * largest).clamp(min=1e-15)
    for done in range(iterations):
        moved = torch.baddbmm(ahead, (measured - ahead @ waves) * weights, adjoint)
        power = moved.real.square() + moved.imag.square()
        shrunk = moved * (1 - cut * power.clamp_(min=1e-30).rsqrt_()).clamp_(min=0)
        ahead, amplitudes = torch.lerp(amplitudes, shrunk, 1 + done / (done + 3)), shrunk
    return amplitudes


def _cross_validated(
    spectra: Tensor, turns: Tensor, delays: Tensor, iterations: int, progress: Progress
) -> Tensor:
    """Return each bin's penalty, which is the one that best predicts its octave's held-out data."""
    count = spectra.shape[1]
    folds = min(FOLDS, count)
    hidden = (torch.arange(count) % folds == torch.arange(folds)[:, None]).float()
    hidden = hidden.repeat(len(PENALTIES), 1)
    candidates = torch.tensor(PENALTIES)
    octaves = (-torch.log2(turns.abs() / torch.pi + 1e-9)).clamp(0, OCTAVES - 1).long()
    shares = torch.empty_like(turns)
    for octave in octaves.unique():
        members = torch.nonzero(octaves == octave)[:, 0]
        bins = members[torch.linspace(0, len(members) - 1, BINS_IN_A_TRIAL).long().unique()]
        waves, tried = _steering(turns[bins], delays), candidates.repeat_interleave(folds)[None]
        fitted = _lasso(waves, spectra[bins], 1 - hidden, tried, iterations) @ waves
        errors = ((fitted - spectra[bins, None]).abs().square() * hidden).sum(dim=(0, 2))
        shares[members] = candidates[errors.view(-1, folds).sum(dim=1).argmin()]
        progress((int(octave) + 1) / OCTAVES)
    return shares

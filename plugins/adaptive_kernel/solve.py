"""`adaptive-kernel`: cutting the array and the time into parts, and joining their posteriors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rirbench import InterpEstimate, InterpProblem, Progress, no_progress

from .conditioning import Conditioning, sharpening_filter
from .first_arrival import Wavefront, find_wavefront
from .noise import noise_spectrum
from .posterior import Model
from .waves import Waves, spherical_waves

KEPT_IN_A_PART = 16
HOPS_IN_A_FRAME = 4
USUAL_DISTANCE, FAR = 2.0, 12.0
"""In m: that of a source that was not found, and that from which on curvature hardly changes."""

_MATRIX_ENTRIES = {"cpu": 200_000, "cuda": 20_000_000}
"""How many are worked on at once: a processor's cache, or a fraction of a GPU's memory."""


@dataclass(frozen=True)
class Resolution:
    """Channels in a part of the array, samples in a frame, and directions."""

    channels: int
    frame: int
    directions: int

    @classmethod
    def suited_to(cls, observed: np.ndarray, step: float) -> "Resolution":
        """`step` is the spacing in samples. A frame outlasts a wave's crossing of a part."""
        widest = np.clip(48 / step, 48, 128)
        channels = int(min(round(KEPT_IN_A_PART / observed.mean()), widest, len(observed)))
        crossing = channels * step
        frame = int(np.clip(16 * round(1.5 * crossing / 16), 48, 512))
        return cls(channels, frame, int(np.clip(1.5 * min(crossing, channels), 48, 128)))


@torch.inference_mode()
def adaptive_kernel(
    problem: InterpProblem,
    *,
    iterations: Annotated[int, Field(ge=0)] = 5,
    curved: bool = True,
    direct: bool = True,
    sharpen: bool = True,
    denoise: bool = True,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> InterpEstimate:
    """The switches turn parts of the model off, to show what each is worth."""
    estimate, variance = np.zeros(problem.rirs.shape), np.zeros(problem.rirs.shape)
    kept, sounding = np.flatnonzero(problem.observed), np.flatnonzero(problem.rirs.any(axis=0))
    if not len(sounding):
        return InterpEstimate(rirs=estimate, variance=variance)
    per_metre = problem.fs / problem.speed_of_sound
    positions = (np.arange(len(estimate)) - (len(estimate) - 1) / 2) * problem.spacing * per_metre
    resolution = Resolution.suited_to(problem.observed, problem.spacing * per_metre)
    bins = resolution.frame // 2 + 1
    # Digital silence is cut off, but for a margin: a wave may reach a missing channel first.
    span = slice(max(sounding[0] - resolution.frame, 0), sounding[-1] + 1 + resolution.frame)
    scale = np.abs(problem.rirs).max()
    rirs = problem.rirs[kept, span] / scale
    audible = slice(sounding[0] - span.start, sounding[-1] + 1 - span.start)
    noise = noise_spectrum(rirs[:, audible], positions[kept], bins) * denoise

    wavefront = find_wavefront(rirs, kept, positions)
    conditioning = Conditioning(
        sharpening_filter(rirs) if sharpen else np.ones(1),
        wavefront.skew if wavefront and direct else 0.0,
    )
    conditioned = np.zeros((len(positions), rirs.shape[1]), np.float32)
    for channel, rir in zip(kept.tolist(), rirs, strict=True):
        conditioned[channel] = conditioning.apply(rir, channel)
    start = int(np.argmax(np.abs(rirs).max(axis=0) > 0.3))
    del rirs
    field = _Field(positions, resolution, wavefront, start, per_metre, curved, direct)
    solver = _PartSolver(field, noise, conditioning.power_gain(bins), iterations, device)

    weights = np.zeros(len(positions))
    blend = np.sin(np.pi * (np.arange(resolution.channels) + 0.5) / resolution.channels) ** 2 + 1e-3
    parts = [
        part for part in _parts(len(positions), resolution.channels) if problem.observed[part].any()
    ]
    for done, part in enumerate(parts, start=1):
        mean, spread = solver.solve(conditioned[part], problem.observed[part], part)
        estimate[part, span] += blend[:, None] * mean
        variance[part, span] += blend[:, None] * spread
        weights[part] += blend
        progress(done / len(parts))
    for channel, weight in enumerate(weights):
        if weight:
            estimate[channel, span] = (
                conditioning.undo(estimate[channel, span], channel) * scale / weight
            )
            variance[channel] *= scale**2 / weight
    if not weights.all():  # Out of reach of any kept channel: silence, with the field's own power.
        variance[weights == 0] = np.mean(problem.rirs[kept] ** 2, axis=0)
    return InterpEstimate(rirs=estimate, variance=variance)


def _parts(channels: int, size: int) -> list[slice]:
    """Parts that overlap by half or more."""
    starts = np.linspace(0, channels - size, 1 + math.ceil(2 * (channels - size) / size))
    return [slice(start, start + size) for start in starts.round().astype(int)]


@dataclass(frozen=True)
class _Field:
    """Which waves to expect where and when. `start` is the first loud sample."""

    positions: np.ndarray
    resolution: Resolution
    wavefront: Wavefront | None
    start: int
    per_metre: float
    curved: bool
    direct: bool

    def stages(self, part: slice, times: np.ndarray) -> Iterator[tuple[np.ndarray, Waves]]:
        """Runs of frames, and their waves. A later echo has come further, so it is flatter."""
        front, middle = self.wavefront, (part.start + part.stop) // 2
        distance = front.distances[middle] if front else USUAL_DISTANCE * self.per_metre
        arrival = front.times[middle] if front else self.start
        radii = distance + np.maximum(times - arrival - self.resolution.frame / 4, 0)
        doublings = np.floor(
            np.log2(np.minimum(radii, max(FAR * self.per_metre, 2 * distance)) / distance)
        )
        for stage in np.unique(doublings):
            frames = np.flatnonzero(doublings == stage)
            radius = 1 / np.mean(1 / radii[frames]) if self.curved else 1e6
            waves = spherical_waves(self.positions[part], radius, self.resolution.directions)
            if front and self.direct and times[frames[0]] < arrival + self.resolution.frame:
                waves = waves.with_direct_sound(front.times[part], front.amplitudes[part])
            yield frames, waves


class _PartSolver:
    def __init__(
        self, field: _Field, noise: np.ndarray, gain: np.ndarray, iterations: int, device: str
    ) -> None:
        self.field, self.iterations, self.frame = field, iterations, field.resolution.frame
        self.hop = self.frame // HOPS_IN_A_FRAME
        window = torch.hann_window(self.frame, device=device)
        self.window = window / window.norm()  # White noise then has its variance in every bin.
        self.noise, self.ungain = window.new_tensor(noise * gain), window.new_tensor(1 / gain)

    def solve(
        self, rirs: np.ndarray, observed: np.ndarray, part: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance (channel, time) of one part."""
        kept, missing = np.flatnonzero(observed), np.flatnonzero(~observed)
        transform = {"n_fft": self.frame, "hop_length": self.hop, "window": self.window}
        measured = torch.stft(
            self.window.new_tensor(rirs[kept]),
            pad_mode="constant",
            return_complex=True,
            **transform,
        )
        spectra: Tensor = measured.permute(1, 2, 0)
        bins, count, _ = spectra.shape
        mean, variance = (
            spectra.new_empty(bins, count, len(rirs)),
            self.window.new_empty(count, len(rirs)),
        )
        times = np.arange(count) * self.hop
        batch = max(_MATRIX_ENTRIES[self.window.device.type] // (bins * len(kept) ** 2), 16)
        for frames, waves in self.field.stages(part, times):
            model = Model(waves, kept, missing, self.window, self.noise)
            for first in frames[::batch]:
                run = slice(first, min(first + batch, frames[-1] + 1))
                mean[:, run], spread = model.posterior(
                    spectra[:, run].contiguous(), self.iterations
                )
                variance[run] = (spread * self.ungain[:, None, None]).mean(dim=0)
        samples = np.arange(rirs.shape[1])
        estimate = torch.istft(mean.permute(2, 0, 1), length=len(samples), **transform)
        return estimate.cpu().numpy(), np.array(
            [np.interp(samples, times, v) for v in variance.T.cpu().numpy()]
        )

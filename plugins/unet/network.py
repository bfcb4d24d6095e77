"""A cascade of U-Nets, each followed by a step that restores agreement with the kept channels."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, glu, interpolate, layer_norm, pad

from .diffuse import DiffuseKernel
from .spectra import BINS, HOP, LocalSpectra

STAGES, WIDTH = 5, 80

CHANNELS, ALL_STEPS = 48, (0.1, 6.0)
"""The number of microphones in a training patch, and the range of their spacings in samples."""


def _pointwise(inputs: int, outputs: int) -> nn.Conv2d:
    # Dilation means nothing to a 1 × 1 kernel, but keeps torch off a slow path on one thread.
    return nn.Conv2d(inputs, outputs, 1, dilation=2)


def _normalised(image: Tensor) -> Tensor:
    return layer_norm(image.permute(0, 2, 3, 1), [WIDTH]).permute(0, 3, 1, 2)


class GatedBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spread = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.gate, self.mix = _pointwise(WIDTH, 2 * WIDTH), _pointwise(WIDTH, WIDTH)

    def forward(self, image: Tensor) -> Tensor:
        return image + self.mix(glu(self.gate(self.spread(_normalised(image))), dim=1))


class UNet(nn.Module):
    """A U-Net that maps the levels of the local spectra to two gains for each bin."""

    def __init__(self) -> None:
        super().__init__()
        self.entry, self.exit = _pointwise(BINS, WIDTH), _pointwise(WIDTH, 2 * BINS)
        self.facts = nn.Conv2d(2 * HOP + 1, WIDTH, (3, 1), padding=(1, 0))
        self.down = nn.Conv2d(WIDTH, WIDTH, 3, stride=2, padding=1)
        self.encoder, self.middle, self.decoder = (GatedBlock() for _ in range(3))
        for parameter in self.exit.parameters():
            parameter.data *= 0.1

    def forward(self, levels: Tensor, facts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Return the gains, and the `memory` for the next U-Net.

        All images have shape (batch, feature, row, column).
        """
        fine = self.encoder(self.entry(levels) + self.facts(facts) + memory)
        fine = self.decoder(fine + interpolate(self.middle(self.down(fine)), size=fine.shape[2:]))
        return self.exit(_normalised(fine)), fine


class Interpolator(nn.Module):
    """The whole network, for fields (batch, channel, time).

    It ignores the channels that are not observed, and does not depend on a field's overall gain.
    """

    def __init__(self) -> None:
        super().__init__()
        self.spectra = LocalSpectra()
        self.stages = nn.ModuleList(UNet() for _ in range(STAGES))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, fields: Tensor, kernel: DiffuseKernel, start: Tensor) -> Tensor:
        """Improve the estimate `start`."""
        estimate, level, facts = start, local_level(start), _facts(kernel)
        earlier = memory = fields.new_zeros(())
        for stage in self.stages:
            spectra = self.spectra.analyse(estimate / level)
            cosines, sines = spectra.unbind(3)
            levels = (cosines * cosines + sines * sines + 0.1).log() / 2
            output, memory = stage(levels.permute(0, 3, 1, 2), facts, memory)
            gain, momentum = output.permute(0, 2, 3, 1).unflatten(3, (2, 1, BINS)).unbind(3)
            # Untrained, a stage strengthens the loud bins and weakens the others, as thresholds do.
            change = spectra * torch.tanh(gain + 0.3 * levels[..., None, :])
            change = change + (spectra - earlier) * (2 * torch.tanh(momentum))
            estimate, earlier = estimate + self.spectra.synthesise(change) * level, spectra
            estimate = estimate + kernel(fields - estimate)
        return estimate


def local_level(fields: Tensor) -> Tensor:
    """Return the RMS over 40 channels and 24 samples, floored at 25 dB below the whole field's."""
    power = avg_pool2d(fields.square()[:, None], HOP)
    power = avg_pool2d(power, (5, 3), stride=1, padding=(2, 1), count_include_pad=False)
    power = power + 0.003 * power.mean(dim=(2, 3), keepdim=True) + 1e-20
    return interpolate(power.sqrt(), scale_factor=HOP, mode="bilinear")[:, 0]


def _facts(kernel: DiffuseKernel) -> Tensor:
    """Return the mask, the kernel's `doubt` and the log spacing, as (batch, fact, row, 1)."""
    kept, doubt = (part.float().unflatten(1, (-1, HOP)) for part in (kernel.observed, kernel.doubt))
    steps = kernel.steps.log()[:, None, None].expand(-1, kept.shape[1], 1)
    return pad(torch.cat([kept, 2 * doubt, steps], dim=2).mT, (0, 1))[..., None]

"""A network of sines from (x, y, z, t) to pressure. Lengths and times are in samples, so c = 1."""

import math

import torch
from torch import Tensor, nn

BAND, GAIN = 0.5, 0.5
"""The fraction of the band that the first layer starts in, and the scale of the hidden weights.

The first layer needs only part of the band, since later layers add harmonics. Small hidden weights
keep the network nearly linear at first.
"""


class SineNetwork(nn.Module):
    """A network of sines, whose first layer starts as plane waves from all directions."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.layers = [nn.Linear(inputs, width) for inputs in [4] + [width] * (layers - 1)]
        self.sines = nn.ModuleList(self.layers)  # This registers their weights with torch.
        self.exit = nn.Linear(width, 1)
        first, *hidden = self.layers
        directions = nn.functional.normalize(torch.randn(width, 3), dim=1)
        frequencies = BAND * math.pi * (torch.arange(width) + torch.rand(width)) / width
        with torch.no_grad():
            first.weight.copy_(
                frequencies[:, None] * nn.functional.pad(directions, (0, 1), value=1)
            )
            first.bias.uniform_(-math.pi, math.pi)
            for layer in hidden:
                layer.weight.normal_(std=GAIN / math.sqrt(width))
                layer.bias.uniform_(-math.pi, math.pi)
            self.exit.weight.zero_()
            self.exit.bias.zero_()

    def forward(self, points: Tensor) -> Tensor:
        """Return the pressure (point,) at `points` (point, 4)."""
        for layer in self.layers:
            points = layer(points).sin()
        return self.exit(points)[:, 0]

    def residual(self, points: Tensor) -> Tensor:
        """Return the wave equation's residual ∇²p − ∂²p/∂t² at `points` (point, 4).

        It is carried through the layers with the gradient, which autograd would compute again for
        each axis.
        """
        signs = points.new_tensor([1, 1, 1, -1])[:, None, None]
        first, *hidden = self.layers
        phases, slopes = first(points), first.weight.T[:, None]
        values = phases.sin()
        gradients, residuals = phases.cos() * slopes, -values * (signs * slopes.square()).sum(dim=0)
        for layer in hidden:
            phases, slopes = layer(values), gradients @ layer.weight.T
            values, cosines = phases.sin(), phases.cos()
            residuals = cosines * (residuals @ layer.weight.T) - values * (
                signs * slopes.square()
            ).sum(dim=0)
            gradients = cosines * slopes
        return residuals @ self.exit.weight[0]

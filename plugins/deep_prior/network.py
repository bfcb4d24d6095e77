"""The MultiResUNet of Pezzoli et al. (2022), section 3."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate, leaky_relu

LEAK = 0.2


class Layer(nn.Module):
    """A convolution, batch normalisation and a leaky ReLU."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        # Dilation means nothing to a 1 × 1 kernel, but keeps torch off a slow path on one thread.
        shape = {"stride": stride, "padding": size // 2, "dilation": 2 if size == 1 else 1}
        self.weight = nn.Conv2d(inputs, outputs, size, bias=False).weight
        self.norm = nn.BatchNorm2d(outputs, track_running_stats=False)
        self._convolve = partial(conv2d, **shape)

    def convolve(self, image: Tensor, first: int = 0) -> Tensor:
        """Convolve `image` with the weights of the input channels that start at `first`."""
        return self._convolve(image, self.weight[:, first : first + image.shape[1]])

    def activate(self, convolved: Tensor) -> Tensor:
        return leaky_relu(self.norm(convolved), LEAK, inplace=True)

    def forward(self, image: Tensor) -> Tensor:
        return self.activate(self.convolve(image))


class MultiResBlock(nn.Module):
    """Three chained 3 × 3 convolutions, which see 3, 5 and 7 pixels, beside a 1 × 1 shortcut."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        widths = [width // 6, width // 3, width - width // 6 - width // 3]
        self.first = Layer(inputs, widths[0], 3)
        self.chain = nn.ModuleList(Layer(a, b, 3) for a, b in pairwise(widths))
        self.shortcut = Layer(inputs, width, 1)

    def forward(self, image: Tensor, coarse: Tensor | None = None) -> Tensor:
        """Apply the block to `image`, joined with the upsampled `coarse` as further channels.

        The joined image would be the network's largest, so its two parts are convolved separately,
        and the 1 × 1 convolution comes before the upsampling.
        """
        first, shortcut = self.first.convolve(image), self.shortcut.convolve(image)
        if coarse is not None:
            enlarge = partial(interpolate, size=image.shape[2:], mode="bilinear")
            first += self.first.convolve(enlarge(coarse), image.shape[1])
            shortcut += enlarge(self.shortcut.convolve(coarse, image.shape[1]))
        scales = [self.first.activate(first)]
        for layer in self.chain:
            scales.append(layer(scales[-1]))
        return torch.cat(scales, dim=1).add_(self.shortcut.activate(shortcut))


class ResidualPath(nn.Module):
    """The pair of convolutions that replaces a U-Net's skip connection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.wide = Layer(width, width, 3)
        self.narrow = Layer(width, width, 1)

    def forward(self, image: Tensor) -> Tensor:
        return self.wide(image) + self.narrow(image)


class MultiResUNet(nn.Module):
    """A U-Net from (1, inputs, height, width) to (1, 1, height, width), with a level per width."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.entry = MultiResBlock(inputs, widths[0])
        self.paths = nn.ModuleList(ResidualPath(fine) for fine, _ in steps)
        self.encoders = nn.ModuleList(
            nn.Sequential(Layer(fine, fine, 3, stride=2), MultiResBlock(fine, coarse))
            for fine, coarse in steps
        )
        self.decoders = nn.ModuleList(MultiResBlock(fine + coarse, fine) for fine, coarse in steps)
        # Unlike a convolution to one channel, this keeps the gradients' channels last in memory.
        self.exit = nn.Linear(widths[0], 1)

    def forward(self, noise: Tensor) -> Tensor:
        image = self.entry(noise)
        skipped = []
        for path, encoder in zip(self.paths, self.encoders, strict=True):
            skipped.append(path(image))
            image = encoder(image)
        for decoder in reversed(self.decoders):
            image = decoder(skipped.pop(), image)
        return self.exit(image.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

"""A short-time Fourier transform along both the channels and time."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d

WINDOW, HOP = (32, 16), 8
"""The window's size in (channels, samples), and the hop, which must divide a field's sizes."""

BINS = WINDOW[0] * WINDOW[1] // 2
_HOPS = (WINDOW[0] // HOP, WINDOW[1] // HOP)
_PADDING = (_HOPS[0] // 2, _HOPS[1] // 2)


class LocalSpectra(nn.Module):
    """The transform between (batch, channel, time) and (batch, row, column, cosine or sine, bin).

    It is a convolution over square tiles whose side is one hop. `synthesise` undoes `analyse`,
    except within a hop of the first and the last channel, which it attenuates a little.
    """

    atoms: Tensor

    def __init__(self) -> None:
        super().__init__()
        along, time = ((torch.arange(size) + 0.5) / size for size in WINDOW)
        wavenumbers, frequencies = torch.arange(WINDOW[0]), torch.arange(WINDOW[1] // 2) + 0.5
        turns = (
            torch.outer(wavenumbers, along)[:, None, :, None]
            + torch.outer(frequencies, time)[:, None]
        )
        window = torch.outer(torch.sin(math.pi * along), torch.sin(math.pi * time)) / BINS**0.5
        atoms = torch.stack([torch.cos(math.tau * turns), torch.sin(math.tau * turns)]) * window
        self.register_buffer("atoms", _tiles(atoms.flatten(0, 2)), persistent=False)

    def analyse(self, fields: Tensor) -> Tensor:
        spectra = conv2d(_tiles(fields), self.atoms, padding=_PADDING)
        return spectra.permute(0, 2, 3, 1).unflatten(3, (2, BINS))

    def synthesise(self, spectra: Tensor) -> Tensor:
        tiles = conv_transpose2d(
            spectra.flatten(3).permute(0, 3, 1, 2), self.atoms, padding=_PADDING
        )
        fields = tiles.unflatten(1, (HOP, HOP)).permute(0, 3, 1, 4, 2).flatten(3).flatten(1, 2)
        return fields.float() * 4 / math.prod(_HOPS)


def _tiles(fields: Tensor) -> Tensor:
    """Cut fields into tiles (batch, place in the tile, row, column), with places last in memory."""
    split = fields.unflatten(2, (-1, HOP)).unflatten(1, (-1, HOP))
    return split.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)

"""`kernel`'s interpolation as a linear map in torch, so that gradients pass through it."""

import torch
from torch import Tensor

RIDGE = 0.01
_MARGIN = 64
"""The number of zeros that are appended to keep a wave from wrapping around in time."""


class DiffuseKernel:
    """The diffuse-field interpolation of a batch of line arrays.

    `observed` (batch, channel) marks the kept channels, and `steps` (batch,) holds the spacings in
    samples. `doubt` (batch, channel) is the relative RMS error for a white, diffuse field.
    """

    def __init__(self, observed: Tensor, steps: Tensor, samples: int) -> None:
        self.observed, self.steps, self._size = observed, steps, samples + _MARGIN
        channels = torch.arange(observed.shape[1], device=steps.device)
        half_waves = 2 * torch.fft.rfftfreq(self._size, device=steps.device)
        self._maps, doubts = [], []
        for is_kept, step in zip(observed, steps, strict=True):
            kept = channels[is_kept]
            by_lag = torch.sinc(half_waves[:, None] * step * channels)
            across = by_lag[:, (kept[:, None] - channels).abs()]
            among = across[..., kept] + RIDGE * torch.eye(len(kept), device=steps.device)
            weights = torch.linalg.inv(among) @ across
            self._maps.append((kept, weights))
            doubts.append((1 - (weights * across).sum(dim=1).mean(dim=0)).clamp(min=0).sqrt())
        self.doubt = torch.stack(doubts)

    @torch.autocast("cpu", enabled=False)
    def __call__(self, fields: Tensor) -> Tensor:
        """Estimate all channels (batch, channel, time) from the observed ones alone."""
        spectra = []
        for field, (kept, weights) in zip(fields, self._maps, strict=True):
            known = torch.view_as_real(torch.fft.rfft(field[kept], self._size))
            spectra.append(known.permute(1, 2, 0) @ weights)
        joined = torch.view_as_complex(torch.stack(spectra).permute(0, 3, 1, 2).contiguous())
        return torch.fft.irfft(joined, self._size)[..., : fields.shape[-1]]

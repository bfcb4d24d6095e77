"""The score of a position: learned cross-correlations, read at the delays that it predicts."""

import torch
from torch import Tensor, nn

from ..evidence import BINS, FRAME, QUIET, WEIGHTINGS
from ..network import OVERSAMPLING, bin_inputs, read_between

NEAREST, FARTHEST = 0.5, 12.0
"""The ranges that it is trained on, in m."""

CROSS_LAGS = [(0, 0)] * 3 + [(-1, 1), (-1, 0), (0, 1)] * 2
CROSS_LAGS += [(1, 0), (0, -1), (1, 1), (-1, -1), (1, -1), (-2, 0), (0, 2)]
"""Each is the TDOA plus these multiples of the echo's delay in microphone 1 and in microphone 2."""

COMB_LAGS = [(1, 0), (0, 1)] * 2 + [(2, 0), (0, 2), (1, 1), (1, -1)]
"""The same without the TDOA, for the ripple of the spectra."""

_USED = QUIET
"""It takes the weightings before that one."""

_PHASORS = _USED + 1
_TEN_CM = 1600 / 343
_WIDTH, _CONTEXT, _HIDDEN = 48, 8, 48


class _Neighbours(nn.Module):
    """Mixes each bin with two others at a distance, and with the mean of all."""

    def __init__(self, distance: int) -> None:
        super().__init__()
        self.distance = distance
        self.near, self.whole = nn.Linear(3 * _WIDTH, _WIDTH), nn.Linear(_WIDTH, _WIDTH)

    def forward(self, bins: Tensor) -> Tensor:
        padded = nn.functional.pad(bins, (0, 0, self.distance, self.distance))
        near = self.near(torch.cat([padded[:, :BINS], bins, padded[:, -BINS:]], dim=-1))
        return bins + nn.functional.silu(near + self.whole(bins.mean(dim=1, keepdim=True)))


class AimingNetwork(nn.Module):
    lags: Tensor
    smoothing: Tensor

    def __init__(self) -> None:
        super().__init__()
        heads = len(CROSS_LAGS) + len(COMB_LAGS)
        lags = [(1, *lag) for lag in CROSS_LAGS] + [(0, *lag) for lag in COMB_LAGS]
        self.register_buffer("lags", torch.tensor(lags).float(), persistent=False)
        nearness = torch.exp(-0.5 * ((torch.arange(BINS)[:, None] - torch.arange(BINS)) / 14) ** 2)
        nearness = nearness.clamp(min=1e-12)
        self.register_buffer("smoothing", nearness / nearness.sum(dim=0), persistent=False)
        self.encoder = nn.Sequential(
            nn.Linear(6 * _USED + 5, _WIDTH),
            nn.SiLU(),
            *map(_Neighbours, (1, 3, 9, 27)),
            nn.LayerNorm(_WIDTH),
        )
        self.cross_gates = nn.Linear(_WIDTH, len(CROSS_LAGS) * _PHASORS)
        self.combs = nn.Linear(_WIDTH, len(COMB_LAGS))
        self.context = nn.Linear(_WIDTH, _CONTEXT)
        self.direct = nn.Linear(heads, 1)
        self.scorer = nn.Sequential(
            nn.Linear(heads + _CONTEXT + 8, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, 1),
        )

    def _correlate(self, evidence: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
        """Correlations (batch, head, lag), and a summary of the recording (batch, context)."""
        used = [part[:, :_USED] for part in evidence.split(WEIGHTINGS, dim=1)]
        inputs, real, imaginary, diffuse = bin_inputs(used, reach, self.smoothing)
        bins = self.encoder(torch.cat(inputs, dim=1).mT)
        gates = self.cross_gates(bins).unflatten(-1, (-1, _PHASORS))
        # The last phasor lets the network take out what a diffuse field adds at zero lag.
        parts = [torch.cat([real, diffuse], dim=1), torch.cat([imaginary, 0 * diffuse], dim=1)]
        cross = [(gates * part.mT.contiguous()[:, :, None]).sum(dim=-1) for part in parts]
        combs = self.combs(bins)
        spectra = torch.complex(
            torch.cat([cross[0], combs], -1), torch.cat([-cross[1], 0 * combs], -1)
        )
        correlations = torch.fft.irfft(spectra.mT, FRAME * OVERSAMPLING, norm="forward") / 64
        return correlations, self.context(bins.mean(dim=1))

    def forward(self, evidence: Tensor, reach: Tensor, places: Tensor, delays: Tensor) -> Tensor:
        """The log density (batch, place) over azimuth, elevation and log range, up to a constant.

        `places` and their `delays` are (batch, place, 3), and `reach` is the spacing in samples.
        """
        correlations, context = self._correlate(evidence, reach)
        values = read_between(correlations, self.lags @ delays.mT).mT
        azimuth, elevation, log_range = (
            places[..., 0].deg2rad(),
            places[..., 1].deg2rad(),
            places[..., 2],
        )
        place = [azimuth.sin(), 2 * elevation.sin() - 1, elevation.cos(), log_range - 1]
        place += [(log_range.exp() * elevation.sin() / 2).clamp(max=3) - 1]
        place += [torch.log(delays[..., 1:].mean(dim=-1).abs() + 0.5) - 1.5]
        place += [torch.log((delays[..., 1] - delays[..., 2]).abs() + 0.3)]
        place += [torch.log(reach / _TEN_CM).clamp(-1.3, 1.3)[:, None].expand_as(azimuth)]
        inputs = [
            values,
            torch.stack(place, dim=-1),
            context[:, None].expand(-1, values.shape[1], -1),
        ]
        return (self.direct(values) + 3 * self.scorer(torch.cat(inputs, dim=-1)))[..., 0]

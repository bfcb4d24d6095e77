"""The network, which scores candidate delays by reading learned cross-correlations at them.

A source's direct path and echo give the two spectra a comb each, and the cross-spectrum a few
delays. The network decides how much each frequency counts towards each correlation. It is told
neither the heights nor a direction, so one score serves every geometry that gives those delays.
"""

import torch
from torch import Tensor, nn

from .features import BINS, EQUAL, FRAME, ONSETS, POWER, QUIET, WEIGHTINGS

OVERSAMPLING = 4

_DIRECT = 4
CROSS_LAGS = [(0, 0)] * _DIRECT + [(-1, 1), (-1, 0), (0, 1)] * 2
"""The lags at which the cross-correlations are read.

Each is the TDOA plus these multiples of the echo's delay in microphone 1 and in microphone 2.
"""

CROSS_LAGS += [(1, 0), (0, -1), (1, 1), (-1, -1), (1, -1), (-2, 0), (0, 2)]
"""Each is the TDOA plus these multiples of the echo's delay in microphone 1 and in microphone 2."""

COMB_LAGS = [(1, 0), (0, 1)] * 2 + [(2, 0), (0, 2), (1, -1)]
"""The lags at which the spectra's comb ripple is read. They are as above, without the TDOA."""

_PHASORS = WEIGHTINGS + 1
_WIDTH, _CONTEXT, _HIDDEN = 64, 16, 64


def read_between(table: Tensor, lags: Tensor) -> Tensor:
    """Interpolate `table` quadratically at `lags` in samples, along its last, periodic axis."""
    nearest = (lags * OVERSAMPLING).round()
    offset, index = lags * OVERSAMPLING - nearest, nearest.long()
    index = torch.cat([index - 1, index, index + 1], dim=-1) & (table.shape[-1] - 1)
    before, here, after = table.gather(-1, index).chunk(3, dim=-1)
    half = offset / 2
    return before * (half * (offset - 1)) + here * (1 - offset**2) + after * (half * (offset + 1))


def _bin_inputs(features: Tensor, diffuse: Tensor, smoothing: Tensor) -> Tensor:
    """Return levels, coherences and phase features (batch, feature, bin) that show no direction."""
    totals, balance, real, imaginary, power, rest = features.split(WEIGHTINGS, dim=1)
    floor, occupied = rest.split(1, dim=1)
    frequency = torch.linspace(0, 1, BINS, device=floor.device).expand_as(floor)
    envelope = power @ smoothing
    inputs = [totals / 3, 2 * balance, 2 * torch.hypot(real, imaginary) - 1, 2 * real * diffuse]
    inputs += [power - envelope, (envelope - floor) / 3, floor / 6 + 1, occupied, diffuse]
    inputs += [2 * frequency - 1, torch.log(frequency + 0.01) / 2 + 0.5]
    # These show whether the weightings hear the same source, whether the phase is smooth, and
    # whether the two channels are identical.
    for other in (QUIET, POWER):
        inputs.append(2 * (real * real[:, [other]] + imaginary * imaginary[:, [other]]) - 0.5)
    steps = [(part - part.roll(1, dims=2))[:, [POWER, ONSETS]] for part in (real, imaginary)]
    inputs += [2 * torch.hypot(*steps) - 1, torch.log(1.002 - real[:, [EQUAL]]) / 2]
    return torch.cat(inputs, dim=1)


class _AlongFrequency(nn.Linear):
    """A convolution of (batch, channel, 1, bin). Its weights are a matrix, as Muon needs."""

    def __init__(self, channels: int, taps: int = 1, distance: int = 1) -> None:
        super().__init__(channels * taps, _WIDTH)
        self.taps, self.distance = taps, distance

    def forward(self, input: Tensor) -> Tensor:
        kernel = self.weight.view(_WIDTH, 1, self.taps, -1).movedim(3, 1)
        padding = (0, self.taps // 2 * self.distance)
        return nn.functional.conv2d(input, kernel, self.bias, 1, padding, self.distance)


class _Neighbours(nn.Module):
    """A layer that mixes each bin with the two at `distance` from it, and with the mean of all."""

    def __init__(self, distance: int) -> None:
        super().__init__()
        self.near = _AlongFrequency(_WIDTH, 3, distance)
        self.whole = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, bins: Tensor) -> Tensor:
        whole = self.whole(bins.sum(dim=(2, 3)) / BINS)[..., None, None]
        return bins + nn.functional.silu(self.near(bins) + whole)


class _Scorer(nn.Module):
    """A small network that scores each candidate's readings, given the recording's context."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.shift = nn.Linear(inputs, hidden), nn.Linear(_CONTEXT, hidden)
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, outputs)
        )
        self.straight = nn.Linear(inputs, outputs)

    def forward(self, readings: Tensor, context: Tensor) -> Tensor:
        hidden = self.first(readings) + self.shift(context)[:, None]
        return self.straight(readings) + 3 * self.rest(hidden)


class EchoNetwork(nn.Module):
    """The network that scores delays. They and the pair's `spacing` (batch,) are in samples.

    The scores are log likelihoods, up to a constant for each recording.
    """

    lags: Tensor
    smoothing: Tensor

    def __init__(self) -> None:
        super().__init__()
        lags = [(1, *lag) for lag in CROSS_LAGS] + [(0, *lag) for lag in COMB_LAGS]
        self.register_buffer("lags", torch.tensor(lags).float(), persistent=False)
        nearness = torch.exp(-0.5 * ((torch.arange(BINS)[:, None] - torch.arange(BINS)) / 14) ** 2)
        # Denormal numbers would slow the product a hundredfold.
        nearness = nearness.clamp(min=1e-12)
        self.register_buffer("smoothing", nearness / nearness.sum(dim=0), persistent=False)
        self.encoder = nn.Sequential(
            _AlongFrequency(8 * WEIGHTINGS + 8), nn.SiLU(), *map(_Neighbours, (1, 3, 9, 27))
        )
        self.norm = nn.LayerNorm(_WIDTH)
        self.gates = nn.Linear(_WIDTH, len(CROSS_LAGS) * _PHASORS + len(COMB_LAGS))
        self.context = nn.Linear(_WIDTH + _DIRECT + 1, _CONTEXT)
        self.direct = _Scorer(_DIRECT, 32, 2)
        self.echo = _Scorer(len(lags) + 2, _HIDDEN, 1)
        self.nothing = nn.Sequential(nn.Linear(_CONTEXT, 32), nn.SiLU(), nn.Linear(32, 1))

    def correlate(
        self, features: Tensor, spacing: Tensor, bfloat16: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Return correlations (batch, head, lag) and the recording's summary (batch, context)."""
        frequency = torch.linspace(0, 1, BINS, device=features.device)
        diffuse = torch.sinc(frequency * spacing[:, None, None])
        real, imaginary = features.split(WEIGHTINGS, dim=1)[2:4]
        inputs = _bin_inputs(features, diffuse, self.smoothing)
        with torch.autocast("cpu", enabled=bfloat16):
            bins = self.encoder(inputs.mT.contiguous()[:, None].movedim(3, 1))
        bins = self.norm(bins.float().movedim(1, 3)[:, 0])
        gates = torch.baddbmm(
            self.gates.bias[:, None], self.gates.weight.expand(len(bins), -1, -1), bins.mT
        )
        gates, combs = gates.split([len(CROSS_LAGS) * _PHASORS, len(COMB_LAGS)], dim=1)
        gates = gates.unflatten(1, (_PHASORS, -1))
        # The last phasor lets the network take out what a diffuse field adds at zero lag.
        parts = [torch.cat([real, diffuse], dim=1), torch.cat([imaginary, 0 * diffuse], dim=1)]
        cross = [(gates * part[:, :, None]).sum(dim=1) for part in parts]
        spectra = torch.complex(
            torch.cat([cross[0], combs], 1), torch.cat([-cross[1], 0 * combs], 1)
        )
        correlations = torch.fft.irfft(spectra / 64, FRAME * OVERSAMPLING, norm="forward")
        peaks = correlations[:, :_DIRECT].detach().abs().amax(dim=2).asinh()
        size = torch.log(spacing / 4.7).clamp(-1.3, 1.3)[:, None]
        return correlations, self.context(torch.cat([bins.mean(dim=1), peaks, size], dim=1))

    def score_direct(
        self, correlations: Tensor, context: Tensor, tdoas: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Score the TDOAs (batch, candidate) twice: whatever the echo, and assuming no echo."""
        readings = read_between(correlations[:, :_DIRECT], tdoas[:, None].expand(-1, _DIRECT, -1))
        rough, change = self.direct(readings.mT, context).unbind(-1)
        return rough, rough + change

    def score_echo(
        self, correlations: Tensor, context: Tensor, delays: Tensor, rough: Tensor
    ) -> Tensor:
        """Score `delays` (batch, candidate, 3): the TDOA and each microphone's echo delay."""
        readings = read_between(correlations, self.lags @ delays.mT)
        _, first, second = delays.unbind(-1)
        sizes = [
            torch.log((first + second).abs() / 2 + 0.5) - 1.5,
            torch.log((first - second).abs() + 0.3),
        ]
        inputs = torch.cat([readings, torch.stack(sizes, dim=1)], dim=1).mT.contiguous()
        return rough + self.echo(inputs, context)[..., 0]

    def score_nothing(self, context: Tensor) -> Tensor:
        """Return the score (batch,) of the hypothesis that there is no source."""
        return 3 * self.nothing(context)[:, 0]

"""When, and with which sign, the direct sound reaches each microphone."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.signal.windows import tukey

from .signals import excerpt

_FINE_RATE = 192_000
_BAND = (150.0, 7000.0)
"""In Hz. Above it, loudspeakers beam and microphones shade each other."""


@dataclass(frozen=True)
class Arrivals:
    """`times` are in s. `signs` run from −1 to 1, and are near 0 where the sign is unclear."""

    times: np.ndarray
    signs: np.ndarray


def first_loud_sample(rir: np.ndarray) -> int:
    """The first within 20 dB of the peak that stands clear of the noise."""
    size = np.abs(rir)
    quietest = min(np.mean(part**2) for part in np.array_split(rir, min(12, len(rir) // 16 + 1)))
    is_loud = size >= np.clip(6 * np.sqrt(quietest), 0.1 * size.max(), 0.5 * size.max())
    # Sound at time 0 that stops again before the peak is a click, or the end wrapped around.
    before = size[: size.argmax() // 8 * 8].reshape(-1, 8).max(axis=1)
    if len(before) > 1 and (is_hushed := before < min(before[0] / 8, 0.02 * size.max())).any():
        is_loud[: 8 * is_hushed.argmax()] = False
    return int(is_loud.argmax())


def find_arrivals(rirs: np.ndarray, fs: float) -> Arrivals:
    """The leading edge of each channel's envelope, refined by the shape that all channels share."""
    factor = int(np.ceil(min(_FINE_RATE / fs, 16)))
    rate, half = fs * factor, round(0.003 * fs) + 16
    low, high = _BAND[0], min(_BAND[1], 0.33 * fs)
    period = rate / high
    starts = np.array([first_loud_sample(rir) for rir in rirs]) - half
    parts = np.array(
        [excerpt(rir, start, 2 * half) for rir, start in zip(rirs, starts, strict=True)]
    )
    f = fft.rfftfreq(2 * half, 1 / fs)
    response = f**2 / (f**2 + low**2) * np.exp(-((f / high) ** 2))
    analytic = fft.ifft(fft.rfft(parts * tukey(2 * half, 0.4)) * response, 2 * half * factor)

    middle, envelopes = half * factor, np.abs(analytic)
    early = round(middle - 2 * period)
    heads = envelopes[:, early : round(middle + 0.0004 * rate + 1.5 * period)]
    edges = early + np.argmax(heads >= 0.5 * heads.max(axis=1, keepdims=True), axis=1)

    # Each channel's direct sound, at every lag within reach of its edge.
    reach, lead, length = round(0.0001 * rate + 0.4 * period), round(period), round(3 * period)
    length += round(0.0002 * rate)
    stretches = np.array(
        [
            excerpt(wave, edge - lead - reach, length + 2 * reach)
            for wave, edge in zip(analytic.real, edges, strict=True)
        ]
    )
    shapes = sliding_window_view(stretches, length, axis=1)
    norms = np.sqrt(np.einsum("clt,clt->cl", shapes, shapes)) + 1e-300
    rows, best = np.arange(len(rirs)), np.full(len(rirs), reach)
    for _ in range(2):
        aligned = shapes[rows, best] / norms[rows, best, None]
        shared = np.linalg.eigh(aligned.T @ aligned)[1][:, -1]
        likeness = shapes @ shared / norms
        best = np.abs(likeness).argmax(axis=1)
    clearness = np.clip((likeness.max(axis=1) + likeness.min(axis=1)) / 0.15, -1, 1)
    return Arrivals(
        times=starts / fs + (edges + best - reach) / rate,
        signs=clearness * (np.abs(likeness).max(axis=1) > 0.8),
    )

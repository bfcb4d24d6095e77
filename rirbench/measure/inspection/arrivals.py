"""When, and with which sign, the direct sound reaches each microphone."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.signal.windows import tukey

from ...acoustics.signals import excerpts

FINE_RATE_HZ, MOST_OVERSAMPLING = 192_000, 16
LOWEST_HZ, HIGHEST_HZ, HIGHEST_SHARE_OF_RATE = 150.0, 7000.0, 0.33
"""Above this band, loudspeakers beam and microphones shade each other."""

HALF_WINDOW_S, SPARE_SAMPLES, TAPERED_SHARE = 0.003, 16, 0.4

# Durations as (s, periods of the highest frequency), which add up.
EDGE_BEFORE_ONSET, EDGE_AFTER_ONSET = (0, 2), (0.0004, 1.5)
PULSE_BEFORE_EDGE, PULSE_LENGTH, LARGEST_SHIFT = (0, 1), (0.0002, 3), (0.0001, 0.4)

SIGN_NEEDS_CORRELATION, SIGN_CLEAR_FROM_MARGIN = 0.8, 0.15
"""With the shared pulse, and by which that exceeds the correlation at the other sign."""


@dataclass(frozen=True)
class Arrivals:
    """`times` are in s. `signs` run from −1 to 1, and are near 0 where the sign is unclear."""

    times: np.ndarray
    signs: np.ndarray


def find_arrivals(rirs: np.ndarray, fs: float, onsets: np.ndarray) -> Arrivals:
    """The leading edge of each channel's envelope, refined by the pulse that all channels share.

    `onsets` are in samples.
    """
    factor = int(np.ceil(min(FINE_RATE_HZ / fs, MOST_OVERSAMPLING)))
    rate, half = fs * factor, round(HALF_WINDOW_S * fs) + SPARE_SAMPLES
    highest = min(HIGHEST_HZ, HIGHEST_SHARE_OF_RATE * fs)

    def steps(duration: tuple[float, float]) -> int:
        return round((duration[0] + duration[1] / highest) * rate)

    parts = excerpts(rirs, onsets - half, 2 * half) * tukey(2 * half, TAPERED_SHARE)
    f = fft.rfftfreq(2 * half, 1 / fs)
    passed = f**2 / (f**2 + LOWEST_HZ**2) * np.exp(-((f / highest) ** 2))
    analytic = fft.ifft(fft.rfft(parts) * passed, 2 * half * factor)
    first = half * factor - steps(EDGE_BEFORE_ONSET)
    heads = np.abs(analytic[:, first : half * factor + steps(EDGE_AFTER_ONSET)])
    edges = first + np.argmax(heads >= heads.max(axis=1, keepdims=True) / 2, axis=1)

    # Each channel's direct sound, at every shift.
    shift, length = steps(LARGEST_SHIFT), steps(PULSE_LENGTH)
    starts = edges - steps(PULSE_BEFORE_EDGE) - shift
    pulses = sliding_window_view(excerpts(analytic.real, starts, length + 2 * shift), length, 1)
    norms = np.sqrt(np.einsum("clt,clt->cl", pulses, pulses)) + 1e-300
    rows, best = np.arange(len(rirs)), np.full(len(rirs), shift)
    for _ in range(2):
        aligned = pulses[rows, best] / norms[rows, best, None]
        shared = np.linalg.eigh(aligned.T @ aligned)[1][:, -1]
        correlations = pulses @ shared / norms
        best = np.abs(correlations).argmax(axis=1)
    margins = correlations.max(axis=1) + correlations.min(axis=1)
    is_alike = np.abs(correlations).max(axis=1) > SIGN_NEEDS_CORRELATION
    return Arrivals(
        times=(onsets - half) / fs + (edges + best - shift) / rate,
        signs=np.clip(margins / SIGN_CLEAR_FROM_MARGIN, -1, 1) * is_alike,
    )

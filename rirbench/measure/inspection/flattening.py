"""The channels' spectra without their decay and colour, which leaves a nearly diffuse field."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal.windows import tukey

from ...acoustics.diffuse import usual_gap
from ...acoustics.signals import excerpts

LEAD_S, LISTENED_S, FEWEST_SAMPLES, TAPERED_SHARE = 0.008, 0.2, 32, 0.05
LOWEST_HZ, HIGHEST_HZ, HIGHEST_SHARE_OF_RATE = 60.0, 6000.0, 0.42
MOST_WAVELENGTHS_APART = 0.6
"""Neighbours that lie farther apart tell nothing of each other."""

MOST_BANDS, FEWEST_VALUES_IN_A_BAND, WHITENED_OVER_VALUES = 24, 3, 5
MOST_INDEPENDENT_VALUES = 400
"""Of a channel. No more are believed, since no field is exactly diffuse."""

ENVELOPE_CHANNELS, ENVELOPE_STEP_S, ENVELOPE_BLUR_STEPS, ENVELOPE_LENGTHS = 16, 0.001, 4, 4
FLOOR_FLAT_WITHIN_RATIO, LOUDEST_FLOOR_SHARE, QUIETEST_SHARE = 1.5, 0.01, 1e-5


@dataclass(frozen=True)
class FlatSpectra:
    """`values` is (channel, band, value) at `frequencies` (band, value) in Hz, of unit power.

    That took dividing each channel by its entry in `scales`. A band holds `independent` values, and
    had its share in `strengths` of the power at the strongest frequencies.
    """

    values: np.ndarray
    frequencies: np.ndarray
    scales: np.ndarray
    independent: float
    strengths: np.ndarray

    @property
    def centres(self) -> np.ndarray:
        return self.frequencies.mean(axis=1)

    def of(self, channels: np.ndarray) -> "FlatSpectra":
        return replace(self, values=self.values[channels], scales=self.scales[channels])


def flat_spectra(
    rirs: np.ndarray, fs: float, onsets: np.ndarray, positions: np.ndarray, speed_of_sound: float
) -> tuple[FlatSpectra, FlatSpectra]:
    """Of the first 0.2 s after the `onsets`, in samples. `positions` are the whole array's.

    The first has its decay taken out. The second keeps it, and so holds less of the noise.
    """
    gap = usual_gap(positions)
    top = min(MOST_WAVELENGTHS_APART * speed_of_sound / gap, HIGHEST_SHARE_OF_RATE * fs, HIGHEST_HZ)
    top = max(top, 3 * LOWEST_HZ)
    starts = onsets - round(LEAD_S * fs)
    left = max(rirs.shape[1] - int(np.quantile(starts, 0.9)), FEWEST_SAMPLES)
    length = min(round(LISTENED_S * fs), left)
    weights, filled = _flattening(rirs, fs, starts, length, left, top)

    size = fft.next_fast_len(length, real=True)
    f = fft.rfftfreq(size, 1 / fs)
    kept = np.flatnonzero((f >= LOWEST_HZ) & (f <= top))
    kept = kept if len(kept) else np.array([1])
    bands = int(np.clip(len(kept) // FEWEST_VALUES_IN_A_BAND, 1, MOST_BANDS))
    kept = kept[: len(kept) // bands * bands]
    parts = excerpts(rirs, starts, length).astype(np.float32)
    turns = np.exp(-2j * np.pi * f[kept] * starts[:, None] / fs)

    def whitened(window: np.ndarray) -> FlatSpectra:
        values = fft.rfft(parts * np.float32(window / (window.max() + 1e-300)), size)
        power = uniform_filter1d(np.sum(np.abs(values) ** 2, axis=0), len(kept) // bands)
        values = values[:, kept] * turns
        colour = np.mean(np.abs(values / _rms(values)[:, None]) ** 2, axis=0)
        values /= np.sqrt(np.maximum(uniform_filter1d(colour, WHITENED_OVER_VALUES), 1e-20))
        scales = _rms(values)
        return FlatSpectra(
            (values / scales[:, None]).astype(np.complex64).reshape(len(rirs), bands, -1),
            f[kept].reshape(bands, -1),
            scales,
            min(filled * len(kept), MOST_INDEPENDENT_VALUES) / bands,
            power[kept].reshape(bands, -1).mean(axis=1) / (power.max() + 1e-30),
        )

    return whitened(weights), whitened(tukey(length, TAPERED_SHARE))


def _rms(spectra: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.abs(spectra) ** 2, axis=1)) + 1e-100


def _flattening(
    rirs: np.ndarray, fs: float, starts: np.ndarray, length: int, left: int, top: float
) -> tuple[np.ndarray, float]:
    """Weights that undo the decay and fade out the noise, and the share of the time they fill."""
    some = np.unique(np.linspace(0, len(rirs) - 1, ENVELOPE_CHANNELS).astype(int))
    span, step = min(left, ENVELOPE_LENGTHS * length), max(round(ENVELOPE_STEP_S * fs), 1)
    size = fft.next_fast_len(span + length // 4, real=True)
    f = fft.rfftfreq(size, 1 / fs)
    passed = f**2 / (f**2 + LOWEST_HZ**2) * np.exp(-((f / top) ** 4))
    parts = fft.irfft(fft.rfft(excerpts(rirs[some], starts[some], span), size) * passed, size)
    step = min(step, span // 4)
    powers = np.mean(parts[:, : span // step * step].reshape(len(some), -1, step) ** 2, axis=2)
    envelope = np.median(gaussian_filter1d(powers, ENVELOPE_BLUR_STEPS, axis=1), axis=0)

    tail = envelope[len(envelope) // 2 :]
    earlier, later = (half.mean() for half in np.array_split(tail, 2))
    noise = min(np.median(tail), LOUDEST_FLOOR_SHARE * envelope.max())
    noise *= earlier < FLOOR_FLAT_WITHIN_RATIO * later
    sound = np.maximum(envelope - FLOOR_FLAT_WITHIN_RATIO * noise, 0)
    gains = np.sqrt(sound) / (sound + 2 * noise + QUIETEST_SHARE * envelope.max() + 1e-300)
    weights = np.interp(np.arange(length), (np.arange(len(gains)) + 0.5) * step, gains)
    weights *= tukey(length, TAPERED_SHARE)
    flattened = weights[::step][: len(envelope)] ** 2 * envelope[: -(-length // step)]
    return weights, float(flattened.mean() ** 2 / (np.mean(flattened**2) + 1e-300))

"""How well the channels fit their places, judged by the reverberation.

With its decay taken out, reverberation is a nearly diffuse field: microphones r apart have the
coherence sin(kr)/(kr). Costs are negative log likelihoods of that model, in nats.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal.windows import tukey
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .signals import excerpt

_SECONDS, _LEAD = 0.2, 0.008
_LOWEST, _HIGHEST = 60.0, 6000.0
_BANDS = 24
_MOST_CELLS = 400
"""Independent values of a channel that are believed, since the model is never exact."""

_STRAY = 0.12
_INCOHERENT_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0])


@dataclass(frozen=True)
class Hints:
    """What simple changes would save. Each is over the channels that were given."""

    swaps: np.ndarray
    """(channel, channel), for an exchange of two places."""
    couplings: np.ndarray
    """(channel, channel). Inverting a set saves the sum between it and the rest."""
    lags: np.ndarray
    """Each channel's best lag in s, with `lag_savings`, whose sign is its best polarity."""
    lag_savings: np.ndarray
    strangeness: np.ndarray
    """For taking a channel as unrelated to the others."""


class Coherence:
    """`onsets` are in s. `positions` are all places of the array, vacant ones too."""

    def __init__(
        self, rirs: np.ndarray, fs: float, onsets: np.ndarray, positions: np.ndarray, speed: float
    ) -> None:
        self._positions, self._speed = positions, speed
        gap = np.median(KDTree(positions).query(positions, [2])[0])
        top = max(min(0.6 * speed / gap, 0.42 * fs, _HIGHEST), 3 * _LOWEST)
        starts = np.round((onsets - _LEAD) * fs).astype(int)
        left = rirs.shape[1] - int(np.quantile(starts, 0.9))
        length = max(min(round(_SECONDS * fs), left), 32)
        weights, filled = _flattening(rirs, fs, starts, length, max(left, length), top)
        size = fft.next_fast_len(length, real=True)
        f = fft.rfftfreq(size, 1 / fs)
        bins = np.flatnonzero((f >= _LOWEST) & (f <= top))
        bands = max(min(_BANDS, len(bins) // 3), 1)
        bins = bins[: len(bins) // bands * bands]
        self._f, self._period = f[bins].reshape(bands, -1), size / fs
        spectra = np.array(
            [
                fft.rfft(excerpt(rir, start, length) * weights, size)[bins]
                * np.exp(-2j * np.pi * f[bins] * start / fs)
                for rir, start in zip(rirs, starts, strict=True)
            ]
        )
        if len(bins):
            spectra /= _rms(spectra, 1)
            spectra /= np.sqrt(uniform_filter1d(_rms(spectra, 0) ** 2, 5))
            spectra /= _rms(spectra, 1)
        self._spectra = spectra.reshape(len(rirs), bands, -1).transpose(1, 0, 2)
        self._trust = min(filled, _MOST_CELLS / max(len(bins), 1))
        # The lower bands tell far from farther, where the upper ones hold only chance.
        self._emphasis = 1 / np.arange(2, bands + 2)
        self._models: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def cost(self, places: np.ndarray, signs: np.ndarray, lags: np.ndarray) -> float:
        """Of each channel at its place (−1 for none), against all being unrelated."""
        return float(self._fit(places, signs, lags)[0].sum()) * self._trust

    def hints(self, places: np.ndarray, signs: np.ndarray, lags: np.ndarray) -> Hints:
        _, scales, used = self._fit(places, signs, lags)
        count, spectra = len(places), self._mended(used, signs, lags)
        swaps, couplings = np.zeros((2, count, count))
        strangeness, cross = np.zeros(count), np.zeros(self._spectra.shape, complex)
        among = np.ix_(used, used)
        for band, vectors in enumerate(self._model(places[used])[1]):
            x, precision = spectra[band], (vectors / scales[band]) @ vectors.T
            products = x.view(float) @ x.view(float).T
            own, power, mixed = precision.diagonal(), products.diagonal(), precision @ products
            swaps[among] -= 2 * (mixed + mixed.T - mixed.diagonal() - mixed.diagonal()[:, None])
            swaps[among] -= (own + own[:, None] - 2 * precision) * (
                power + power[:, None] - 2 * products
            )
            couplings[among] += 4 * precision * products
            surprise = (precision @ x.view(float)).view(complex)
            predicted = x - surprise / own[:, None]
            cross[band, used] = x * predicted.conj() * own[:, None]
            # A channel that is only louder in some bands is not strange.
            scale = np.where(own[:, None] > 4, _rms(predicted, 1) / _rms(x, 1), 1).clip(0.5, 2)
            wrong = np.sum(np.abs(scale * x - predicted) ** 2, axis=1)
            strangeness[used] += own * wrong - power - x.shape[1] * np.log(own)
        np.fill_diagonal(couplings, 0)
        best_lags, savings = self._best_lags(cross.transpose(1, 0, 2).reshape(count, -1))
        trust = self._trust
        return Hints(
            swaps * trust, couplings * trust, best_lags, savings * trust, strangeness * trust
        )

    def likeness(self, signs: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """(channel, channel): the mean coherence, which falls with the true distance."""
        spectra = self._mended(np.arange(len(signs)), signs, lags).view(float)
        weighted = spectra * np.sqrt(self._emphasis)[:, None, None]
        flat = weighted.transpose(1, 0, 2).reshape(len(signs), -1)
        products = flat @ flat.T
        return products / (products.diagonal().mean() + 1e-300)

    def strays(self, places: np.ndarray, signs: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """True for channels that are much more like a distant one than like any neighbour."""
        likeness, points = self.likeness(signs, lags), self._positions[places]
        distances = cdist(points, points)
        ignored = np.eye(len(places), dtype=bool) | (places < 0)
        likeness[ignored], distances[ignored] = -1, np.inf
        gaps = distances.min(axis=1, keepdims=True)
        near = np.where(distances < 1.3 * gaps, likeness, -1).max(axis=1)
        # In a symmetric room a distant twin is natural, but the neighbours are then alike too.
        coherences = np.sinc(2 * self._f.max(axis=1, initial=0) * gaps / self._speed)
        expected = np.average(coherences, axis=1, weights=self._emphasis)
        return (likeness.max(axis=1) > near + _STRAY) & (near < 0.6 * expected)

    def _best_lags(self, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = fft.next_fast_len(8 * cross.shape[1] + 256)
        lags = fft.fftfreq(size, 1 / self._period)
        lowest = self._f.flat[0] if self._f.size else 0
        fits = 2 * (fft.ifft(cross, size) * size * np.exp(2j * np.pi * lowest * lags)).real
        best = np.abs(fits).argmax(axis=1)
        peaks = fits[np.arange(len(fits)), best]
        return lags[best], np.sign(peaks) * (np.abs(peaks) - fits[:, 0])

    def _mended(self, used: np.ndarray, signs: np.ndarray, lags: np.ndarray) -> np.ndarray:
        spectra = np.ascontiguousarray(self._spectra[:, used] * signs[used, None])
        late = np.flatnonzero(lags[used])
        spectra[:, late] *= np.exp(2j * np.pi * self._f[:, None] * lags[used][late, None])
        return spectra

    def _model(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors of each band's coherence, at rising places."""
        if (key := places.tobytes()) not in self._models:
            if len(self._models) > 2:
                del self._models[next(iter(self._models))]
            times = cdist(self._positions[places], self._positions[places]) / self._speed
            tops = self._f.max(axis=1, initial=0)
            self._models[key] = np.linalg.eigh(np.sinc(2 * tops[:, None, None] * times))
        self._models[key] = self._models.pop(key)  # The oldest to be used is the first to go.
        return self._models[key]

    def _fit(
        self, places: np.ndarray, signs: np.ndarray, lags: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each band's cost and eigenvalues at its likeliest incoherent share, and the channels."""
        used = np.argsort(places)[np.sum(places < 0) :]
        values, vectors = self._model(places[used])
        powers = np.sum((vectors.mT @ self._mended(used, signs, lags).view(float)) ** 2, axis=2)
        shares = _INCOHERENT_SHARES[:, None, None]
        scales = (1 - shares) * values + shares
        costs = np.sum(powers / scales - powers + self._f.shape[1] * np.log(scales), axis=2)
        return costs.min(axis=0), scales[costs.argmin(axis=0), np.arange(len(values))], used


def _rms(spectra: np.ndarray, axis: int) -> np.ndarray:
    return np.sqrt(np.mean(np.abs(spectra) ** 2, axis=axis, keepdims=True)) + 1e-100


def _flattening(
    rirs: np.ndarray, fs: float, starts: np.ndarray, length: int, left: int, top: float
) -> tuple[np.ndarray, float]:
    """Weights that undo the decay and fade out the noise, and the share of the time they fill."""
    some = np.unique(np.linspace(0, len(rirs) - 1, 16).astype(int))
    span = min(left, 4 * length)
    parts = np.array([excerpt(rirs[channel], starts[channel], span) for channel in some])
    size = fft.next_fast_len(span + length // 4, real=True)
    f = fft.rfftfreq(size, 1 / fs)
    passed = f**2 / (f**2 + _LOWEST**2) * np.exp(-((f / top) ** 4))
    powers = fft.irfft(fft.rfft(parts, size) * passed, size)[:, :span] ** 2
    step = max(round(0.001 * fs), 1)
    powers = powers[:, : span // step * step].reshape(len(some), -1, step).mean(axis=2)
    envelope = np.median(gaussian_filter1d(powers, 4, axis=1), axis=0)
    tail = envelope[len(envelope) // 2 :]
    is_flat = np.mean(tail[: len(tail) // 2 + 1]) < 1.5 * np.mean(tail[len(tail) // 2 :])
    noise = min(np.median(tail), 0.01 * envelope.max()) if is_flat else 0
    sound = np.maximum(envelope - 1.5 * noise, 0)
    gains = np.sqrt(sound) / (sound + 2 * noise + 1e-5 * envelope.max() + 1e-300)
    weights = np.interp(np.arange(length), np.arange(len(gains)) * step + step / 2, gains)
    weights *= tukey(length, 0.05)
    flattened = weights[::step][: len(envelope)] ** 2 * envelope[: -(-length // step)]
    filled = flattened.mean() ** 2 / (np.mean(flattened**2) + 1e-300)
    return weights, float(filled)

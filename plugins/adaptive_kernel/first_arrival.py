"""The direct sound's wavefront, which gives the time of emission and the hardware's skew."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.optimize import leastsq

from .geometry import Axes, directions, either_side, paths, spreading, usual_gap

FEWEST_MICROPHONES = 3
RANGE_PRIOR = 2.0
"""The weight of the prior on the source's range, for an array whose spread is one sample."""

_HALF_WINDOW = 12
_UPSAMPLING = 16


@dataclass(frozen=True)
class Wavefront:
    """A sphere that reaches the array's centre at `time`. Lengths and times are in samples.

    `skew` is how much later the odd channels are sampled than the even ones, as happens where two
    converters take turns. `gains` are the logarithms of the amplitudes at the microphones
    (`points`), over those of the 1/r law.
    """

    axes: Axes
    time: float
    cosines: np.ndarray
    curvature: float
    skew: float
    points: np.ndarray
    gains: np.ndarray

    @property
    def emission(self) -> float:
        return self.time - 1 / self.curvature

    def times(self, points: np.ndarray) -> np.ndarray:
        return self.time + self._either_side(points)[0][0]

    def towards_source(self, point: np.ndarray) -> np.ndarray:
        """Return the direction (3,) of the source, less any part that the array cannot resolve."""
        along = self.axes.along(point[None])
        nearness = spreading(paths(self.cosines, self.curvature, along), self.curvature)
        cosines = (self.cosines - self.curvature * along[0]) * nearness
        return cosines / max(np.linalg.norm(cosines), 1) @ self.axes.vectors

    def offsets(self, points: np.ndarray) -> np.ndarray:
        """Return how far from `times` the wave may arrive, off the array's line or plane."""
        return self._either_side(points)[1][0]

    def _either_side(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        along, beside = self.axes.along(points), self.axes.beside(points)
        return either_side(self.cosines[None], self.curvature, along, beside)

    def amplitudes(self, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        """Return the amplitudes (point,), with the directivity smoothed over microphones `near`."""
        reach = 1.2 * usual_gap(self.points[near])
        distances = np.linalg.norm(points[:, None] - self.points[near], axis=2)
        nearness = np.exp(-0.5 * (distances / reach) ** 2) + 1e-12
        gains = np.exp(nearness @ self.gains[near] / nearness.sum(axis=1))
        return gains * spreading(self.times(points) - self.time, self.curvature)


class _Fit:
    """A fit of a spherical wavefront to times of arrival.

    Its `values` are the time at the centre, the log curvature, the skew and the direction cosines.
    """

    def __init__(self, points: np.ndarray, parity: np.ndarray) -> None:
        self.points, self.parity = points, parity
        # A small array would mistake position errors for curvature, so there the prior decides.
        spread = points[:, 0].std() + 0.1
        self.usual, self.trust = -np.log(max(8 * spread, 80)), RANGE_PRIOR / spread

    def times(self, values: np.ndarray) -> np.ndarray:
        curvature = np.exp(min(values[1], 0))
        return values[0] + paths(values[3:], curvature, self.points) + values[2] * self.parity

    def search(self, times: np.ndarray) -> np.ndarray:
        extents = self.points.std(axis=0) + 1e-3
        count = (41, 25, 17)[len(extents) - 1]
        cosines = directions(np.maximum(count * extents / extents[0], 3))[0]
        starts = []
        for curvature in np.array([0.01, 0.06, 0.15, 0.3, 0.6, 1.2]) / extents[0]:
            misfits = times - paths(cosines, curvature, self.points)
            middles = np.median(misfits, axis=1)
            costs = np.sqrt(np.abs(misfits - middles[:, None])).sum(axis=1)
            best = costs.argmin()
            starts.append((costs[best], np.r_[middles[best], np.log(curvature), 0, cosines[best]]))
        return min(starts, key=lambda start: start[0])[1]

    def improve(self, values: np.ndarray, times: np.ndarray, tolerance: float) -> np.ndarray:
        def misfit(values: np.ndarray) -> np.ndarray:
            excess = np.sqrt(values[3:] @ values[3:]) - 1
            errors = (self.times(values) - times) / tolerance
            priors = [
                self.trust * (values[1] - self.usual),
                0.03 * values[2],
                30 * (excess if len(values) == 6 else max(excess, 0)),
            ]
            return np.concatenate([np.sign(errors) * np.sqrt(np.log1p(errors**2)), priors])

        return leastsq(misfit, values, maxfev=200, ftol=1e-4, epsfcn=1e-10, full_output=True)[0]


def _snippets(rirs: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the spectra of a short window about each channel's time, aligned within a sample."""
    offsets = np.arange(-_HALF_WINDOW, _HALF_WINDOW + 1)
    whole = np.round(times).astype(int)
    index = whole[:, None] + offsets
    cut = np.take_along_axis(rirs, index.clip(0, rirs.shape[1] - 1), axis=1)
    cut = cut * ((index >= 0) & (index < rirs.shape[1])) * np.hanning(len(offsets) + 2)[1:-1]
    size = 4 * _HALF_WINDOW
    return fft.rfft(cut, size) * np.exp(2j * np.pi * fft.rfftfreq(size) * (times - whole)[:, None])


def _residual_delays(snippets: np.ndarray) -> np.ndarray:
    """Return each channel's lag behind the others in samples, searching up to ±2."""
    size = 4 * _HALF_WINDOW * _UPSAMPLING
    lags = np.arange(-2 * _UPSAMPLING, 2 * _UPSAMPLING + 1)
    correlation = fft.irfft(snippets * (snippets.sum(axis=0) - snippets).conj(), size)
    best = lags[correlation[:, lags].argmax(axis=1)]
    before, peak, after = (correlation[np.arange(len(best)), best + step] for step in (-1, 0, 1))
    vertex = (after - before) / np.maximum(2 * (2 * peak - before - after), 1e-30)
    return (best + vertex.clip(-1, 1)) / _UPSAMPLING


def find_wavefront(rirs: np.ndarray, points: np.ndarray, parity: np.ndarray) -> Wavefront | None:
    """Return the direct sound's wavefront, or None if the first arrivals form none.

    `parity` is +0.5 for odd channels and −0.5 for even ones, or 0 where it is unknown.
    """
    if len(rirs) < FEWEST_MICROPHONES:
        return None
    magnitude, axes = np.abs(rirs), Axes.of(points)
    magnitude /= magnitude.max(axis=1, keepdims=True) + 1e-30
    along = axes.along(points)
    spare = max(len(rirs) - 3 - along.shape[1], 1)

    def refine(fit: _Fit, values: np.ndarray) -> tuple[np.ndarray, float]:
        for _ in range(3):
            times = fit.times(values)
            times += _residual_delays(_snippets(rirs, times))
            values = fit.improve(values, times, 0.3)
        return values, float(np.linalg.norm(times - fit.times(values)) / np.sqrt(spare))

    plain, skewed = (_Fit(along, flags) for flags in (0 * parity, parity))
    # Echoes that coincide can be twice as loud as the direct sound; noise can pass a low threshold.
    for threshold in (0.35, 0.6):
        onsets = (magnitude >= threshold).argmax(axis=1) + 1.0
        start = plain.search(onsets)
        fit = plain
        # A skew is believed only where it stands well clear of the scatter that is left.
        if len(rirs) >= 7 and (spread := np.linalg.norm(parity - parity.mean())):
            values, scatter = refine(skewed, skewed.improve(start, onsets, 1.0))
            if abs(values[2]) * spread >= 3.5 * max(scatter, 0.02):
                fit = skewed
        if fit is plain:
            values, _ = refine(plain, plain.improve(start, onsets, 1.0))
        snippets = _snippets(rirs, fit.times(values))
        norms = np.linalg.norm(snippets, axis=1)
        if not norms.all():
            continue
        if np.linalg.norm((snippets / norms[:, None]).mean(axis=0)) ** 2 >= 0.5 + 0.5 / len(rirs):
            curvature = float(np.exp(np.clip(values[1], -12, 0)))
            gains = np.log(norms / spreading(paths(values[3:], curvature, along), curvature))
            skew = float(values[2]) if fit is skewed else 0.0
            return Wavefront(axes, values[0], values[3:], curvature, skew, points, gains)
    return None

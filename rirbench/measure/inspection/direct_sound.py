"""Judge a wiring by the direct sound, which crosses the array as a sphere. Costs are in nats.

`find_arrivals` times the direct sound in each channel, `fit_wavefront` fits the sphere to those
times, and `DirectSound` says how badly a wiring misses it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.optimize import least_squares
from scipy.signal.windows import tukey

from ...acoustics.diffuse import nearest_few
from ...acoustics.signals import excerpts
from .wiring import Wiring

FINE_RATE_HZ, MOST_OVERSAMPLING = 192_000, 16
"""Arrivals are timed at this sampling rate, unless that takes more oversampling than this."""

LOWEST_HZ, HIGHEST_HZ, HIGHEST_SHARE_OF_RATE = 150.0, 7000.0, 0.33
"""Arrivals are timed in this band. Above it, loudspeakers beam and microphones shade each other."""

HALF_WINDOW_S, SPARE_SAMPLES, TAPERED_SHARE = 0.003, 16, 0.4
"""The window reaches this time, plus these samples, to each side of the onset."""

# Each of these durations is a time in s, plus a number of periods of the highest frequency.
EDGE_BEFORE_ONSET, EDGE_AFTER_ONSET = (0, 2), (0.0004, 1.5)
PULSE_BEFORE_EDGE, PULSE_LENGTH, LARGEST_SHIFT = (0, 1), (0.0002, 3), (0.0001, 0.4)

SIGN_NEEDS_CORRELATION, SIGN_CLEAR_FROM_MARGIN = 0.8, 0.15
"""A channel has a sign only if it has this correlation with the shared pulse. The sign is clear if
the correlation is this much larger than at the other sign."""


@dataclass(frozen=True)
class Arrivals:
    """The time in s at which the direct sound reaches each channel, and its sign there.

    `signs` run from −1 to 1, and are near 0 where the sign is unclear.
    """

    times: np.ndarray
    signs: np.ndarray


def find_arrivals(rirs: np.ndarray, fs: float, onsets: np.ndarray) -> Arrivals:
    """Time each channel's leading edge, and refine that by the pulse that all channels share.

    `rirs` is (channel, time), and `onsets` are in samples.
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

    # `pulses` (channel, shift, time) holds each channel's direct sound at every shift.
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


NEIGHBOURS = 4
"""Each microphone's arrival is compared with those of this many nearest ones."""

LEEWAY_M, LEEWAY_SHARE = 0.006, 0.02
"""A healthy pair's difference in path may miss the sphere's by this, plus this share of its gap."""

USUAL_SCALE_ERROR, LARGEST_SCALE_ERROR, USUAL_CURVATURE_PER_M = 0.02, 0.1, 5.0
"""The fit's priors: the share by which distances may be off, and the wavefront's curvature."""

TRIED_DIRECTIONS, MOST_TRIED_PAIRS = 150, 200
TRIED_FROM_CENTRE_M, TRIED_FROM_FIRST_M = (0.5, 1, 2, 4, 10), (0.3, 0.6, 1.2, 2.5)
"""The fit starts from the best of the sources on spheres of these radii. Some spheres lie about the
array's centre, and the others about the microphones that hear the sound first."""


def neighbour_pairs(positions: np.ndarray) -> np.ndarray:
    """Return the indices (2, pair) of each point with its nearest few, each pair once."""
    nearest = nearest_few(positions, positions, NEIGHBOURS + 1)[:, 1:]
    pairs = np.c_[np.repeat(np.arange(len(positions)), nearest.shape[1]), nearest.ravel()]
    return np.unique(np.sort(pairs, axis=1), axis=0).T


def _leeway(positions: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return by how many m each healthy pair's difference in path may miss the sphere's."""
    return LEEWAY_M + LEEWAY_SHARE * np.linalg.norm(np.subtract(*positions[pairs]), axis=1)


def _paths(points: np.ndarray, direction: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """Return how much farther the source is from the points than from the origin, in m.

    The formula holds for a plane wave too, whose curvature is 0.
    """
    linear = curvature * np.sum(points**2, axis=1) - 2 * direction @ points.T
    return linear / (1 + np.sqrt(np.maximum(1 + curvature * linear, 0)))


@dataclass(frozen=True)
class Wavefront:
    """A spherical wave that crosses an array.

    `shape` holds five numbers: the direction of the source from `centre`, the inverse of its
    distance in m, and the share by which the stated distances, or the speed of sound, are off.
    """

    centre: np.ndarray
    shape: np.ndarray

    def paths(self, positions: np.ndarray) -> np.ndarray:
        """Return how much farther the wave travels to each position than to the centre, in m."""
        direction = self.shape[:3] / np.linalg.norm(self.shape[:3])
        return _paths(positions - self.centre, direction, self.shape[3]) * (1 + self.shape[4])


def fit_wavefront(
    positions: np.ndarray, paths: np.ndarray, group: np.ndarray | None = None
) -> Wavefront:
    """Fit a sphere to the arrivals, in a way that a few wrong channels do not disturb.

    `paths` are the arrival times multiplied by the speed of sound, in m. Only the differences
    between neighbours are fitted, so a late group spoils just the pairs at its edge. Those pairs
    are left out for the mask `group`, which may then have a lag of its own.
    """
    centre = positions.mean(axis=0)
    if len(positions) < 2:
        return Wavefront(centre, np.array([1.0, 0, 0, 0, 0]))
    points, pairs = positions - centre, neighbour_pairs(positions)
    if group is not None:
        pairs = pairs[:, group[pairs[0]] == group[pairs[1]]]
    steps, scale = paths[pairs[0]] - paths[pairs[1]], _leeway(positions, pairs)

    def misfit(shape: np.ndarray) -> np.ndarray:
        model = Wavefront(centre, shape).paths(positions)
        length = np.linalg.norm(shape[:3])
        priors = [length - 1, shape[3] / USUAL_CURVATURE_PER_M, shape[4] / USUAL_SCALE_ERROR]
        return np.r_[(model[pairs[0]] - model[pairs[1]] - steps) / scale, priors]

    sources = _trial_sources(points, paths)
    curvatures = 1 / np.linalg.norm(sources, axis=1, keepdims=True)
    some = slice(None, None, len(steps) // MOST_TRIED_PAIRS + 1)
    first, second = (_paths(points[ends[some]], sources * curvatures, curvatures) for ends in pairs)
    misses = (first - second - steps[some]) / scale[some]
    fits = [
        least_squares(
            misfit,
            np.r_[sources[start] * curvatures[start], curvatures[start], 0],
            loss="cauchy",
            bounds=([-2, -2, -2, 0, -LARGEST_SCALE_ERROR], [2, 2, 2, np.inf, LARGEST_SCALE_ERROR]),
            ftol=1e-4,
            max_nfev=30,
        )
        for start in np.argsort(np.log1p(misses**2).sum(axis=1))[:2]
    ]
    return Wavefront(centre, min(fits, key=lambda fit: fit.cost).x)


def _trial_sources(points: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Return the positions (source, 3) among which the fit chooses its start."""
    height = (np.arange(TRIED_DIRECTIONS) + 0.5) / TRIED_DIRECTIONS * 2 - 1
    turn = np.arange(TRIED_DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    sphere = np.c_[np.sqrt(1 - height[:, None] ** 2) * np.c_[np.cos(turn), np.sin(turn)], height]
    first = np.median(points[np.argsort(paths)[:3]], axis=0)
    return np.concatenate(
        [radius * sphere for radius in TRIED_FROM_CENTRE_M]
        + [first + radius * sphere for radius in TRIED_FROM_FIRST_M]
    )


MISSED_ARRIVAL_NATS, OPPOSED_SIGN_NATS = 9.0, 3.0
"""The largest costs of two neighbours whose direct sounds disagree in time, and in sign."""

HALF_MISSED_AT_LEEWAYS = 3.0
"""A pair that misses the wavefront by this many times its leeway has half of the largest cost."""

UNPLACED_NATS = 3 * MISSED_ARRIVAL_NATS
"""The cost of a channel at no place. It explains nothing, so it must not come free."""

RAGGED_FROM_SHARE = 0.15
"""The arrivals are ragged if this share of the pairs miss the wavefront."""

CLEAN_QUANTILE, CLEAN_WITHIN_LEEWAYS = 0.35, 0.5
"""With clean arrivals, this share of the pairs miss by less than this many leeways."""


class DirectSound:
    """The evidence of the arrivals against any wiring, given the wavefront that fits `wiring`.

    The fit leaves the channels in the mask `group` free to have a lag of their own.
    """

    def __init__(
        self,
        arrivals: Arrivals,
        positions: np.ndarray,
        speed_of_sound: float,
        wiring: Wiring,
        group: np.ndarray | None = None,
    ) -> None:
        self.arrivals, self._positions, self._speed = arrivals, positions, speed_of_sound
        used = wiring.places >= 0
        front = fit_wavefront(
            positions[wiring.places[used]],
            (arrivals.times - wiring.lags)[used] * speed_of_sound,
            None if group is None else group[used],
        )
        self._expected = front.paths(positions) / speed_of_sound
        self._pairs: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def residuals(self, wiring: Wiring) -> np.ndarray:
        """Return each channel's arrival after the wavefront's, in s, apart from a constant."""
        return self.arrivals.times - wiring.lags - self._expected[wiring.places]

    def pairs(self, wiring: Wiring) -> tuple[np.ndarray, np.ndarray]:
        """Return the channels (2, pair) at neighbouring places, and each pair's leeway in s."""
        used = np.argsort(wiring.places)[np.sum(wiring.places < 0) :]
        if (key := wiring.places[used].tobytes()) not in self._pairs:
            points = self._positions[wiring.places[used]]
            pairs = neighbour_pairs(points)
            self._pairs[key] = pairs, _leeway(points, pairs) / self._speed
        pairs, scale = self._pairs[key]
        return used[pairs], scale

    def _in_leeways(self, wiring: Wiring) -> np.ndarray:
        (first, second), scale = self.pairs(wiring)
        residuals = self.residuals(wiring)
        return np.abs(residuals[first] - residuals[second]) / scale

    def misses(self, wiring: Wiring, spread: float = 1.0) -> np.ndarray:
        """Return for each pair 0 if it fits the wavefront, and up to 1 if it clearly does not."""
        squares = (self._in_leeways(wiring) / spread) ** 2
        return squares / (squares + HALF_MISSED_AT_LEEWAYS**2)

    def cost(self, wiring: Wiring, spread: float = 1.0) -> float:
        """Return the cost of the wiring in nats, with all leeways multiplied by `spread`."""
        first, second = (self.arrivals.signs * wiring.signs)[self.pairs(wiring)[0]]
        return float(
            MISSED_ARRIVAL_NATS * self.misses(wiring, spread).sum()
            + OPPOSED_SIGN_NATS * np.maximum(-first * second, 0).sum()
            + UNPLACED_NATS * np.sum(wiring.places < 0)
        )

    def is_ragged(self, wiring: Wiring) -> bool:
        """Return whether many arrivals miss the wavefront."""
        pairs = self.pairs(wiring)[0].shape[1]
        return self.cost(wiring) > RAGGED_FROM_SHARE * MISSED_ARRIVAL_NATS * pairs

    def spread(self, wiring: Wiring) -> float:
        """Return the factor by which these arrivals scatter more than clean ones."""
        usual = float(np.quantile(self._in_leeways(wiring), CLEAN_QUANTILE))
        return max(1.0, usual / CLEAN_WITHIN_LEEWAYS)

    def step(self, wiring: Wiring, group: np.ndarray) -> float:
        """Return how much later the mask `group` is than the channels around it, in s."""
        (first, second), _ = self.pairs(wiring)
        residuals, side = self.residuals(wiring), group[first].astype(int) - group[second]
        steps = ((residuals[first] - residuals[second]) * side)[side != 0]
        return float(np.median(steps)) if len(steps) else 0.0

"""Predicting each channel from its neighbours, to judge a wiring. Costs are in nats.

Below the spatial aliasing limit, nearby microphones determine a point's sound. A channel with the
wrong place, sign or lag misses that prediction, and spoils those of its neighbours. Only
neighbours are ever compared, so the work grows as the number of channels does.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ...acoustics import diffuse
from .flattening import FlatSpectra
from .wiring import Wiring

NEIGHBOURS, MISMATCH_SHARE = 8, 0.02

CREDITED_SHARE = 0.5
"""An error below this share of a diffuse field's earns nothing more. A sparse field can be made
smoother than it really was, by a wrong wiring."""

SOUNDING_FROM_SHARE = 0.003
"""Of the strongest band's power. A weaker band holds mostly what leaks from it."""

COUNTED_TIMES = 2
"""One misfit shows in a channel's own prediction, and again in its neighbours'."""

IN_PLACE_FROM_CORRELATION = 0.5
LAGS_IN_A_PERIOD = 8


@dataclass(frozen=True)
class Predictability:
    """How well the place's neighbours predict each channel under a `wiring`.

    `neighbours` (place, neighbour) are the nearest places that have a channel, with their `weights`
    (place, band, neighbour), and the share `unexplained` (place, band) of a diffuse field. `costs`
    (place,) are 0 where a channel is unrelated to its prediction, and fall as they agree.
    """

    wiring: Wiring
    occupants: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    unexplained: np.ndarray
    costs: np.ndarray

    @property
    def cost(self) -> float:
        return float(self.costs.sum())


class Predictor:
    """Of the `spectra`'s channels, which lie at some of the `positions`."""

    def __init__(self, spectra: FlatSpectra, positions: np.ndarray, speed_of_sound: float) -> None:
        self.spectra, self.positions, self.speed_of_sound = spectra, positions, speed_of_sound

    def fit(self, wiring: Wiring, similar: Predictability | None = None) -> Predictability:
        """What a `similar` fit has already worked out is not worked out again."""
        occupants = wiring.occupants(len(self.positions))
        if similar and np.array_equal(occupants < 0, similar.occupants < 0):
            neighbours, weights, unexplained = (
                similar.neighbours,
                similar.weights,
                similar.unexplained,
            )
        else:
            neighbours, weights, unexplained = self._neighbourhoods(occupants, similar)
        fit = Predictability(
            wiring, occupants, neighbours, weights, unexplained, np.zeros(len(occupants))
        )
        is_new = occupants >= 0
        if similar and similar.neighbours.shape == neighbours.shape:
            is_same = is_new & np.all(_surroundings(fit) == _surroundings(similar), axis=(1, 2))
            fit.costs[is_same], is_new = similar.costs[is_same], is_new & ~is_same
        places = np.flatnonzero(is_new)
        own = self.mended(wiring, occupants[places])
        shares = np.maximum(correlations(own, self.predictions(fit, places)), 0) ** 2
        fit.costs[places] = self._costs(1 - shares, unexplained[places])
        return fit

    def excess(self, fit: Predictability) -> np.ndarray:
        """For each channel, by how much its cost exceeds that of a diffuse field. 0 at no place."""
        expected = self._costs(fit.unexplained + MISMATCH_SHARE, fit.unexplained)
        places = fit.wiring.places
        return np.where(places >= 0, (fit.costs - expected)[places], 0)

    def mended(self, wiring: Wiring, channels: np.ndarray) -> np.ndarray:
        """(channel, band, value), with their signs and lags undone."""
        values = self.spectra.values[channels] * np.float32(wiring.signs[channels, None, None])
        lags = wiring.lags[channels]
        for lag in np.unique(lags[lags != 0]):
            values[lags == lag] *= np.exp(2j * np.pi * self.spectra.frequencies * lag)
        return values

    def predictions(
        self, fit: Predictability, places: np.ndarray, scales: np.ndarray | None = None
    ) -> np.ndarray:
        """(place, band, value), from the channels multiplied by `scales`."""
        channels = fit.occupants[fit.neighbours[places]]
        needed, index = np.unique(channels, return_inverse=True)
        values, weights = self.mended(fit.wiring, needed), fit.weights[places]
        if scales is not None:
            weights = weights * np.float32(scales[channels][:, None])
        predicted = np.zeros((len(places), *values.shape[1:]), values.dtype)
        for neighbour, rows in enumerate(index.reshape(channels.shape).T):
            predicted += weights[:, :, neighbour, None] * values[rows]
        return predicted

    def improvement(
        self, before: Wiring, after: Predictability, gains: tuple[np.ndarray, np.ndarray]
    ) -> float:
        """How much better the channels are predicted `after`, with their levels as they are.

        `gains` (dB for each channel) are undone before and after.
        """
        fits = (self.fit(before, after), after)
        is_changed = (before.places != after.wiring.places) | (gains[0] != gains[1])
        is_changed |= (before.signs != after.wiring.signs) | (before.lags != after.wiring.lags)
        # Within a group that shares a fault, nothing changes. So only its edge can confirm it.
        channels = np.flatnonzero((before.places >= 0) & (after.wiring.places >= 0))
        is_mixed = np.zeros(len(channels), bool)
        for fit in fits:
            around = is_changed[fit.occupants[fit.neighbours[fit.wiring.places[channels]]]]
            is_mixed |= around.any(axis=1)
        channels = channels[is_mixed | is_changed[channels]]

        costs = []
        for fit, gain in zip(fits, gains, strict=True):
            scales, places = self.spectra.scales / 10 ** (gain / 20), fit.wiring.places[channels]
            scales = scales / np.median(scales)
            own = self.mended(fit.wiring, channels) * scales[channels, None, None]
            predicted = self.predictions(fit, places, scales)
            shares = _power(own - predicted) / (_power(own) + _power(predicted) + 1e-30)
            costs.append(self._costs(np.minimum(2 * shares, 1), fit.unexplained[places]).sum())
        return float(costs[0] - costs[1])

    def is_in_place(self, wiring: Wiring, channel: int, place: int) -> bool:
        """Whether a channel that has no place is like what its neighbours predict at that one."""
        fit, own = self.fit(wiring), self.mended(wiring, np.array([channel]))
        predicted = self.predictions(fit, np.array([place]))
        return bool(correlations(own.ravel(), predicted.ravel()) > IN_PLACE_FROM_CORRELATION)

    def best_lag(self, fit: Predictability, channel: int) -> tuple[float, float]:
        """The further lag in s, and the sign, at which the channel is most like its prediction."""
        own = self.mended(fit.wiring, np.array([channel]))
        cross = (own * self.predictions(fit, fit.wiring.places[[channel]]).conj()).ravel()
        f = self.spectra.frequencies.ravel()
        if len(f) < 2:
            return 0.0, 1.0
        size = fft.next_fast_len(LAGS_IN_A_PERIOD * round(f[-1] / (f[1] - f[0])))
        lags = fft.fftfreq(size, f[1] - f[0])
        fits = (fft.ifft(cross, size) * np.exp(2j * np.pi * f[0] * lags)).real
        best = np.abs(fits).argmax()
        return float(lags[best]), float(np.sign(fits[best]) or 1)

    def agreements(self, wiring: Wiring, pairs: np.ndarray) -> np.ndarray:
        """For channels (2, pair): their coherence, weighted by what their places should have."""
        first, second = (self.mended(wiring, channels) for channels in pairs)
        apart = np.linalg.norm(np.subtract(*self.positions[wiring.places[pairs]]), axis=1)
        expected = diffuse.coherence(apart[:, None], self.spectra.centres, self.speed_of_sound)
        return np.sum(expected * correlations(first, second), axis=1)

    def _costs(self, missed: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        """Of predictions that miss those shares (place, band) of the energy."""
        least = CREDITED_SHARE * unexplained + MISMATCH_SHARE
        logs = np.log((missed + least) / (1 + least))
        is_sounding = self.spectra.strengths > SOUNDING_FROM_SHARE
        return self.spectra.independent / COUNTED_TIMES * np.minimum(logs, 0) @ is_sounding

    def _neighbourhoods(
        self, occupants: np.ndarray, similar: Predictability | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points, occupied = self.positions, np.flatnonzero(occupants >= 0)
        found = occupied[diffuse.nearest_few(points, points[occupied], NEIGHBOURS + 1)]
        neighbours = np.where(occupants[:, None] >= 0, found[:, 1:], found[:, :-1])
        bands = self.spectra.centres
        weights = np.empty((len(points), len(bands), neighbours.shape[1]), np.float32)
        unexplained, is_new = np.empty(weights.shape[:2]), np.ones(len(points), bool)
        if similar and similar.neighbours.shape == neighbours.shape:
            weights[:], unexplained[:] = similar.weights, similar.unexplained
            is_new = np.any(neighbours != similar.neighbours, axis=1)
        weights[is_new], unexplained[is_new] = diffuse.predictor(
            points[is_new], points[neighbours[is_new]], bands, self.speed_of_sound, MISMATCH_SHARE
        )
        return neighbours, weights, unexplained


def _power(values: np.ndarray) -> np.ndarray:
    return np.vecdot(values, values).real


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis, from −1 to 1."""
    return np.vecdot(first, second).real / (np.sqrt(_power(first) * _power(second)) + 1e-30)


def _surroundings(fit: Predictability) -> np.ndarray:
    """(place, neighbour, 5): all on which a place's cost depends."""
    own, others = fit.occupants[:, None], fit.occupants[fit.neighbours]
    signs, lags = fit.wiring.signs, fit.wiring.lags
    facts = own, others, fit.neighbours, signs[others] * signs[own], lags[others] - lags[own]
    return np.stack(np.broadcast_arrays(*facts), axis=-1)

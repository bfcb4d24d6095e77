"""How well the channels fit their places, judged by the direct sound. Costs are in nats."""

import numpy as np

from .arrivals import Arrivals
from .wavefront import fit_wavefront, leeway, neighbour_pairs
from .wiring import Wiring

MISSED_ARRIVAL_NATS, OPPOSED_SIGN_NATS = 9.0, 3.0
"""At most, for a pair of neighbours whose direct sounds disagree."""

HALF_MISSED_AT_LEEWAYS = 3.0
UNPLACED_NATS = 3 * MISSED_ARRIVAL_NATS
"""A channel at no place explains nothing, so it must not come free."""

RAGGED_FROM_SHARE = 0.15
"""Of the pairs, that miss the wavefront."""

CLEAN_QUANTILE, CLEAN_WITHIN_LEEWAYS = 0.35, 0.5
"""That share of clean arrivals' pairs miss by less than this."""


class DirectSound:
    """What the arrivals say against a wiring, given the wavefront that fits another.

    The fit leaves the channels in `group` free to have a lag of their own.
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
        """Each channel's arrival after the wavefront's, in s, up to a common time."""
        return self.arrivals.times - wiring.lags - self._expected[wiring.places]

    def pairs(self, wiring: Wiring) -> tuple[np.ndarray, np.ndarray]:
        """The channels (2, pair) at neighbouring places, and their leeway in s."""
        used = np.argsort(wiring.places)[np.sum(wiring.places < 0) :]
        if (key := wiring.places[used].tobytes()) not in self._pairs:
            points = self._positions[wiring.places[used]]
            pairs = neighbour_pairs(points)
            self._pairs[key] = pairs, leeway(points, pairs) / self._speed
        pairs, scale = self._pairs[key]
        return used[pairs], scale

    def _in_leeways(self, wiring: Wiring) -> np.ndarray:
        (first, second), scale = self.pairs(wiring)
        residuals = self.residuals(wiring)
        return np.abs(residuals[first] - residuals[second]) / scale

    def misses(self, wiring: Wiring, spread: float = 1.0) -> np.ndarray:
        """For each pair, from 0 if it fits the wavefront to 1 if it clearly does not."""
        squares = (self._in_leeways(wiring) / spread) ** 2
        return squares / (squares + HALF_MISSED_AT_LEEWAYS**2)

    def cost(self, wiring: Wiring, spread: float = 1.0) -> float:
        first, second = (self.arrivals.signs * wiring.signs)[self.pairs(wiring)[0]]
        return float(
            MISSED_ARRIVAL_NATS * self.misses(wiring, spread).sum()
            + OPPOSED_SIGN_NATS * np.maximum(-first * second, 0).sum()
            + UNPLACED_NATS * np.sum(wiring.places < 0)
        )

    def is_ragged(self, wiring: Wiring) -> bool:
        """Whether many arrivals miss the wavefront."""
        pairs = self.pairs(wiring)[0].shape[1]
        return self.cost(wiring) > RAGGED_FROM_SHARE * MISSED_ARRIVAL_NATS * pairs

    def spread(self, wiring: Wiring) -> float:
        """By which factor these arrivals scatter more than clean ones."""
        usual = float(np.quantile(self._in_leeways(wiring), CLEAN_QUANTILE))
        return max(1.0, usual / CLEAN_WITHIN_LEEWAYS)

    def step(self, wiring: Wiring, group: np.ndarray) -> float:
        """How much later the group is than the channels around it, in s."""
        (first, second), _ = self.pairs(wiring)
        residuals, side = self.residuals(wiring), group[first].astype(int) - group[second]
        steps = ((residuals[first] - residuals[second]) * side)[side != 0]
        return float(np.median(steps)) if len(steps) else 0.0

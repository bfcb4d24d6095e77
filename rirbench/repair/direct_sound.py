"""How well the channels fit their places, judged by the direct sound. Costs are in nats."""

import numpy as np

from .arrivals import Arrivals
from .wavefront import fit_wavefront, leeway, neighbour_pairs
from .wiring import Wiring

_ARRIVAL_WORTH, _SIGN_WORTH = 9.0, 3.0
"""At most, for a pair of neighbours whose direct sounds disagree."""


class DirectSound:
    """What the arrivals say against a wiring, given the wavefront that fits another.

    The fit leaves the channels in `group` free to have a lag of their own.
    """

    def __init__(
        self,
        arrivals: Arrivals,
        positions: np.ndarray,
        speed: float,
        wiring: Wiring,
        group: np.ndarray | None = None,
    ) -> None:
        self._arrivals, self._positions, self._speed = arrivals, positions, speed
        used = wiring.places >= 0
        front = fit_wavefront(
            positions[wiring.places[used]],
            (arrivals.times - wiring.lags)[used] * speed,
            None if group is None else group[used],
        )
        self._expected = front.paths(positions) / speed
        self._pairs: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def residuals(self, wiring: Wiring) -> np.ndarray:
        """Each channel's arrival after the wavefront's, in s, up to a common time."""
        return self._arrivals.times - wiring.lags - self._expected[wiring.places]

    def pairs(self, wiring: Wiring) -> tuple[np.ndarray, np.ndarray]:
        """The channels (2, pair) at neighbouring places, and their leeway in s."""
        used = np.argsort(wiring.places)[np.sum(wiring.places < 0) :]
        if (key := wiring.places[used].tobytes()) not in self._pairs:
            points = self._positions[wiring.places[used]]
            pairs = neighbour_pairs(points)
            self._pairs[key] = pairs, leeway(points, pairs) / self._speed
        pairs, scale = self._pairs[key]
        return used[pairs], scale

    def cost(self, wiring: Wiring, spread: float = 1.0) -> float:
        (first, second), scale = self.pairs(wiring)
        residuals, signs = self.residuals(wiring), self._arrivals.signs * wiring.signs
        misses = (residuals[first] - residuals[second]) / (scale * spread)
        opposed = np.maximum(-signs[first] * signs[second], 0)
        # A channel that is set aside explains nothing, so it must not come free.
        aside = np.sum(wiring.places < 0) * 3 * _ARRIVAL_WORTH
        return float(
            _ARRIVAL_WORTH * np.sum(misses**2 / (misses**2 + 9))
            + _SIGN_WORTH * opposed.sum()
            + aside
        )

    def is_ragged(self, wiring: Wiring) -> bool:
        """Whether many arrivals miss the wavefront."""
        return self.cost(wiring) > 0.15 * _ARRIVAL_WORTH * self.pairs(wiring)[0].shape[1]

    def spread(self, wiring: Wiring) -> float:
        """By which factor these arrivals scatter more than clean ones."""
        (first, second), scale = self.pairs(wiring)
        residuals = self.residuals(wiring)
        misses = np.abs(residuals[first] - residuals[second]) / scale
        return max(1.0, 2 * float(np.quantile(misses, 0.35)))

    def step(self, wiring: Wiring, group: np.ndarray) -> float:
        """How much later the group is than the channels around it."""
        (first, second), _ = self.pairs(wiring)
        residuals, side = self.residuals(wiring), group[first].astype(int) - group[second]
        steps = ((residuals[first] - residuals[second]) * side)[side != 0]
        return float(np.median(steps)) if len(steps) else 0.0

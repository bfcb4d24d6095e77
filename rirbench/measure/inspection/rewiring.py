"""Finding each channel's true place, polarity and lag.

The search makes one change at a time, for as long as the best one explains the reverberation and
the direct sound so much better that it is worth claiming a fault.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from ...acoustics import diffuse
from . import suspects
from .arrivals import Arrivals
from .direct_sound import RAGGED_FROM_SHARE, DirectSound
from .prediction import Predictability, Predictor
from .suspects import SHORTEST_LAG_S, Change
from .thresholds import Judge
from .wiring import Wiring, clusters_of

MOST_CHANGES = 40

BENDING_UP_TO_CHANNELS = 12
"""With no more channels than this, a wavefront can bend to hide a lag."""

NEIGHBOUR_WITHIN_GAPS, STRAY_FROM_COHERENCE, STRAY_BELOW_SHARE = 1.3, 0.12, 0.6
"""A channel is astray if it is this much more like a distant one than like any neighbour, and has
less than that share of the coherence with them that it should."""

SYMMETRIC_WITHIN_M = 0.001


class Search:
    """`stated` are the channels' places among the predictor's positions."""

    def __init__(
        self, predictor: Predictor, arrivals: Arrivals, stated: np.ndarray, is_diffuse: bool
    ) -> None:
        self._predictor, self._arrivals, self._stated = predictor, arrivals, stated
        self._is_diffuse = is_diffuse

    def best_wiring(self, judge: Judge) -> Wiring | None:
        """None if the channels are in an order that could not be sorted out."""
        fit = self._predictor.fit(Wiring.as_stated(self._stated))
        for _ in range(MOST_CHANGES):
            direct = self._direct(fit.wiring)
            spread = direct.spread(fit.wiring)
            present, passed = direct.cost(fit.wiring, spread), []
            for change in self._changes(fit, direct, spread):
                tried = self._predictor.fit(change.wiring, fit)
                saving = fit.cost - tried.cost
                # One wave alone fits many orders: sorted by arrival, it is smoother than it was.
                if change.threshold == "misplaced_nats" and not self._is_diffuse:
                    saving = min(saving, 0)
                saving += present - (change.direct or direct).cost(change.wiring, spread)
                if (margin := judge.margin(change.threshold, saving / change.faults)) > 0:
                    passed.append((margin * change.faults, tried))
            if not passed:
                break
            fit = max(passed, key=lambda each: each[0])[1]
        if self._is_diffuse and direct.is_ragged(fit.wiring) and self._is_astray(fit.wiring):
            return None
        return self._least_moved(_polished(fit.wiring, direct))

    def _direct(self, wiring: Wiring, group: np.ndarray | None = None) -> DirectSound:
        positions, speed = self._predictor.positions, self._predictor.speed_of_sound
        return DirectSound(self._arrivals, positions, speed, wiring, group)

    def _changes(self, fit: Predictability, direct: DirectSound, spread: float) -> Iterator[Change]:
        predictor, wiring, count = self._predictor, fit.wiring, len(self._stated)
        yield from suspects.moves(predictor, fit, direct)
        yield from suspects.inversions(predictor, wiring, direct)
        yield from suspects.delays(predictor, fit, direct, spread)
        if count <= BENDING_UP_TO_CHANNELS and direct.is_ragged(wiring):
            # Each channel alone, and all from one on.
            for group in suspects.usual_groups(count)[: 2 * count - 3].toarray() > 0:
                refitted = self._direct(wiring, group)
                if abs(lag := refitted.step(wiring, group)) >= SHORTEST_LAG_S:
                    yield Change(wiring.shifted(group, lag), "delay_nats", direct=refitted)
        if self._is_diffuse:
            yield from suspects.removals(predictor, fit)
            yield from self._orders(fit, direct)

    def _orders(self, fit: Predictability, direct: DirectSound) -> Iterator[Change]:
        predictor = self._predictor

        def agreement(wiring: Wiring) -> float:
            return float(predictor.agreements(wiring, direct.pairs(wiring)[0]).sum())

        orders = [*suspects.usual_orders(self._stated, len(predictor.positions))]
        # Sorting takes long for a large array, and is of use only if some channel fits badly.
        if np.any(predictor.excess(fit) > -fit.costs[fit.wiring.places]):
            orders += suspects.chains(predictor, fit.wiring)
        present = agreement(fit.wiring)
        for order in orders:
            if agreement(order) > present:
                yield Change(order, "misplaced_nats", suspects.ORDER_FAULTS, self._direct(order))

    def _is_astray(self, wiring: Wiring) -> bool:
        """Whether many channels are much more like a distant one than like any neighbour."""
        predictor, places = self._predictor, wiring.places
        alike, points = suspects.likeness(predictor, wiring), predictor.positions[places]
        distances, ignored = cdist(points, points), np.eye(len(places), dtype=bool) | (places < 0)
        alike[ignored], distances[ignored] = -1, np.inf
        gaps = distances.min(axis=1, keepdims=True)
        near = np.where(distances < NEIGHBOUR_WITHIN_GAPS * gaps, alike, -1).max(axis=1)
        # In a symmetric room a distant twin is natural, but the neighbours are then alike too.
        coherences = diffuse.coherence(gaps, predictor.spectra.centres, predictor.speed_of_sound)
        expected = np.average(coherences, axis=1, weights=suspects.band_emphasis(predictor))
        is_astray = alike.max(axis=1) > near + STRAY_FROM_COHERENCE
        is_astray &= near < STRAY_BELOW_SHARE * expected
        return is_astray.sum() >= max(3, RAGGED_FROM_SHARE * len(places))

    def _least_moved(self, wiring: Wiring) -> Wiring:
        """The wiring or its mirror image, which fits as well in a symmetric array."""
        positions = self._predictor.positions
        mirrored = np.where(wiring.places < 0, -1, len(positions) - 1 - wiring.places)
        if np.sum(mirrored == self._stated) <= np.sum(wiring.places == self._stated):
            return wiring
        distances = cdist(positions, positions)
        is_symmetric = np.allclose(distances, distances[::-1, ::-1], atol=SYMMETRIC_WITHIN_M)
        return replace(wiring, places=mirrored) if is_symmetric else wiring


def _polished(wiring: Wiring, direct: DirectSound) -> Wiring:
    """With most channels as the reference, and one lag for each group."""
    signs = wiring.signs * wiring.signs[clusters_of(wiring.signs, 1)[0][0]]
    reference, *groups = clusters_of(wiring.lags, SHORTEST_LAG_S / 2)
    lags = np.zeros(len(signs))
    for group in groups:
        lags[group] = np.mean(wiring.lags[group]) - np.mean(wiring.lags[reference])
    wiring = Wiring(wiring.places, signs, lags)
    for group in groups:
        members = np.isin(np.arange(len(signs)), group)
        if abs(rest := direct.step(wiring, members)) < SHORTEST_LAG_S:
            wiring = wiring.shifted(members, rest)
    return wiring

"""Search for each channel's true place, polarity and lag.

The search makes one change at a time. It goes on for as long as the best change explains the
reverberation and the direct sound so much better that it is worth claiming a fault. The first half
of this module proposes the changes, and `Search` chooses among them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ...acoustics import diffuse
from .direct_sound import RAGGED_FROM_SHARE, Arrivals, DirectSound
from .prediction import Predictability, Predictor
from .wiring import Wiring, clusters_of, common_orders

FAULT_ABOVE_NATS = 10.0
"""An inversion, a delay or a move is a fault if undoing it adds this much to the likelihood of the
reverberation and the direct sound."""

MOVE_FAULTS, ORDER_FAULTS, UNSEEN_LAG_FAULTS = 1.5, 3.0, 3.0
"""It counts for this many faults to move or remove one channel, to change the whole order, and to
take a lag from the reverberation alone. Each of these is chosen among more alternatives."""

SHORTEST_LAG_S, SHORTEST_UNSEEN_LAG_S = 0.0001, 0.0002
"""The microphones, their mounts and their positions can explain a lag that is shorter than the
first. A lag that only the reverberation shows must reach the second."""

REMOVED_FROM_RATIO, FEWEST_PLACED = 2, 3
"""A channel may lose its place if it lacks this many times the evidence that it has for it, and
this many others keep theirs."""

SUSPECTS, MATCHES, INVERTED_GROUPS, LATE_GROUPS = 3, 2, 2, 4
"""The numbers of likeliest channels to move, places for each, and groups to invert or delay."""

INTERFACE_SIZES = (2, 4, 8, 16)
"""The usual numbers of inputs of an audio interface, whose channels tend to share a fault."""

CUT_PAIR_MISSES = 0.4
"""A group is worth trying if the pairs that its edge cuts miss the wavefront by more than this."""

CHAIN_SHARPNESS = 4
"""To sort a line, coherences are raised to this power, so that the nearest channels count most."""


class Change(NamedTuple):
    """A wiring to try, which must save `FAULT_ABOVE_NATS` for each of its `faults`.

    Where the wavefront must be fitted again to judge it, that `direct` sound comes with it.
    """

    wiring: Wiring
    faults: float = 1.0
    direct: DirectSound | None = None


def _largest(values: np.ndarray, count: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:count].tolist()


@lru_cache(maxsize=1)
def _usual_groups(count: int) -> sparse.csr_array:
    """Return the mask (group, channel) of the groups that tend to share a fault.

    In order, they are each channel alone, all channels from one on, the blocks of an interface, and
    every second channel.
    """
    runs = [(start, start + 1) for start in range(count)]
    runs += [(start, count) for start in range(2, count - 1)]
    runs += [(start, start + size) for size in INTERFACE_SIZES for start in range(1, count - size)]
    members = [*(np.arange(*run) for run in runs), np.arange(1, count, 2)]
    ends = np.cumsum([0, *map(len, members)])
    return sparse.csr_array(
        (np.ones(ends[-1]), np.concatenate(members), ends), (len(members), count)
    )


def _best_groups(
    pairs: np.ndarray, worth: np.ndarray, others: np.ndarray, count: int
) -> np.ndarray:
    """Return the `count` groups (group, channel) whose edges cut the pairs of most `worth`.

    They are chosen among the usual groups and the `others`.
    """
    channels = others.shape[1]
    groups = sparse.vstack([_usual_groups(channels), sparse.csr_array(others)], format="csr")
    sides, columns = np.repeat([1, -1], len(worth)), np.tile(np.arange(len(worth)), 2)
    ends = sparse.csr_array((sides, (pairs.ravel(), columns)), (channels, len(worth)))
    return groups[_largest(abs(groups @ ends) @ worth, count)].toarray() > 0


def _inversions(predictor: Predictor, wiring: Wiring, direct: DirectSound) -> Iterator[Change]:
    """Yield the wirings that invert a group which disagrees with the channels around it."""
    pairs, opposed = direct.pairs(wiring)[0], direct.arrivals.signs * wiring.signs < 0
    worth = -predictor.agreements(wiring, pairs)
    for group in [*_best_groups(pairs, worth, opposed[None], INVERTED_GROUPS), opposed]:
        yield Change(wiring.shifted(group, sign=-1))


def _delays(
    predictor: Predictor, fit: Predictability, direct: DirectSound, spread: float
) -> Iterator[Change]:
    """Yield the wirings that delay a group which misses the wavefront, and may also invert it."""
    wiring = fit.wiring
    residuals = direct.residuals(wiring)
    ranked = np.sort(residuals[wiring.places >= 0])
    later = residuals > ranked[_largest(np.diff(ranked), 2)][:, None]
    worth = direct.misses(wiring, spread) - CUT_PAIR_MISSES
    for group in _best_groups(direct.pairs(wiring)[0], worth, later, LATE_GROUPS):
        if abs(lag := direct.step(wiring, group)) >= SHORTEST_LAG_S:
            yield Change(wiring.shifted(group, lag))
            yield Change(wiring.shifted(group, lag, -1), 2)
    # Where the direct sound is blocked, only the reverberation shows a lag.
    if wiring.places[worst := int(predictor.excess(fit).argmax())] >= 0:
        lag, sign = predictor.best_lag(fit, worst)
        if abs(lag) >= SHORTEST_UNSEEN_LAG_S:
            shifted = wiring.shifted(np.arange(len(residuals)) == worst, lag, sign)
            yield Change(shifted, UNSEEN_LAG_FAULTS + (sign < 0))


def _moves(predictor: Predictor, fit: Predictability, direct: DirectSound) -> Iterator[Change]:
    """Yield the wirings that swap two channels, or move one to a vacant place."""
    wiring, placed = fit.wiring, np.flatnonzero(fit.wiring.places >= 0)
    misfits = placed[_largest(predictor.excess(fit)[placed], SUSPECTS)].tolist()
    # Far apart, where there is little coherence, two swapped arrivals are off by opposite times.
    residuals = direct.residuals(wiring)[placed]
    untimely = placed[_largest(np.abs(residuals - np.median(residuals)), SUSPECTS)].tolist()
    wanted = {
        (one, int(wiring.places[other]))
        for suspects in (misfits, untimely)
        for one, other in combinations(sorted(suspects), 2)
    }
    predicted = predictor.predictions(fit, np.arange(len(fit.occupants)))
    predicted = predicted.reshape(len(predicted), -1).view(np.float32)
    suspects = sorted({*misfits, untimely[0]})
    for one, own in zip(suspects, predictor.mended(wiring, np.array(suspects)), strict=True):
        # The predictions at its neighbours' places hold some of this channel, which must not count.
        is_informed = (fit.neighbours == wiring.places[one])[:, None] * fit.weights
        likeness = predicted @ own.ravel().view(np.float32)
        likeness -= is_informed.sum(axis=2) @ np.vecdot(own, own).real
        wanted |= {(one, place) for place in _largest(likeness, MATCHES)}
    for one, place in sorted(wanted):
        if (other := int(fit.occupants[place])) < 0:
            yield Change(wiring.moved([one], [place]), MOVE_FAULTS)
        elif other != one:
            yield Change(wiring.moved([one, other], [place, wiring.places[one]]))


def _removals(predictor: Predictor, fit: Predictability) -> Iterator[Change]:
    """Yield the wiring without the worst channel, if that has lost most of what it should share."""
    wiring, excess = fit.wiring, predictor.excess(fit)
    worst = int(excess.argmax())
    is_unrelated = excess[worst] > -REMOVED_FROM_RATIO * fit.costs[wiring.places[worst]]
    if is_unrelated and np.sum(wiring.places >= 0) > FEWEST_PLACED:
        yield Change(wiring.moved([worst], [-1]), MOVE_FAULTS)


def _coherences(predictor: Predictor, wiring: Wiring) -> np.ndarray:
    """Return the mean coherence (channel, channel), which falls with the true distance."""
    values = predictor.mended(wiring, np.arange(len(wiring.places)))
    values *= np.sqrt(_band_emphasis(predictor), dtype=np.float32)[:, None]
    flat = values.reshape(len(values), -1).view(np.float32)
    products = flat @ flat.T
    return products / (products.diagonal().mean() + 1e-30)


def _band_emphasis(predictor: Predictor) -> np.ndarray:
    """Return a weight for each band. At a distance, the upper bands agree only by chance."""
    return 1 / (2 + np.arange(len(predictor.spectra.centres)))


def _chains(predictor: Predictor, wiring: Wiring) -> Iterator[Wiring]:
    """Yield the wirings that sort the channels by their coherence, to undo any order of a line."""
    alike = _coherences(predictor, wiring)
    links = np.maximum(alike, 0).astype(float) ** CHAIN_SHARPNESS
    order = np.argsort(np.linalg.eigh(np.diag(links.sum(axis=1)) - links)[1][:, 1])
    if np.corrcoef(order, np.arange(len(order)))[0, 1] < 0:
        order = order[::-1]
    if np.all(np.diff(wiring.places[order]) > 0):
        return
    # Vacant places go where neighbours in the chain are least alike, or else at either end.
    vacant = len(predictor.positions) - len(order)
    for at_start, at_end in {(0, 0), (min(vacant, 1), 0), (0, min(vacant, 1))}:
        steps = np.ones(len(order) - 1, int)
        apart = 1 - alike[order[:-1], order[1:]]
        for _ in range(vacant - at_start - at_end):
            steps[np.argmax(apart / steps)] += 1
        yield wiring.moved(order.tolist(), (at_start + np.r_[0, np.cumsum(steps)]).tolist())


MOST_CHANGES = 40
"""The search stops after this many changes."""

BENDING_UP_TO_CHANNELS = 12
"""With no more channels than this, a wavefront can bend to hide a lag."""

NEIGHBOUR_WITHIN_GAPS = 1.3
"""A channel's neighbours lie within this many times the distance to its nearest one."""

STRAY_FROM_COHERENCE, STRAY_BELOW_SHARE, FEWEST_STRAYS = 0.12, 0.6, 3
"""A channel is astray if it is this much more coherent with a distant one than with any neighbour,
and has less than this share of the coherence with them that it should have. It takes this many such
channels to give up on the order."""

SYMMETRIC_WITHIN_M = 0.001
"""An array is symmetric if reversing its order changes no distance by more than this."""


class Search:
    """The search for a wiring. The channels' `stated` places index the predictor's positions."""

    def __init__(
        self, predictor: Predictor, arrivals: Arrivals, stated: np.ndarray, is_diffuse: bool
    ) -> None:
        self._predictor, self._arrivals, self._stated = predictor, arrivals, stated
        self._is_diffuse = is_diffuse

    def best_wiring(self) -> Wiring | None:
        """Return the likeliest wiring, or None if the order could not be sorted out."""
        fit = self._predictor.fit(Wiring.as_stated(self._stated))
        for _ in range(MOST_CHANGES):
            direct = self._direct(fit.wiring)
            spread = direct.spread(fit.wiring)
            present, passed = direct.cost(fit.wiring, spread), []
            for change in self._changes(fit, direct, spread):
                tried = self._predictor.fit(change.wiring, fit)
                saving = fit.cost - tried.cost
                # One wave alone fits many orders: sorted by arrival, it is smoother than it was.
                if not self._is_diffuse and np.any(change.wiring.places != fit.wiring.places):
                    saving = min(saving, 0)
                saving += present - (change.direct or direct).cost(change.wiring, spread)
                if (margin := saving / change.faults - FAULT_ABOVE_NATS) > 0:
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
        """Yield the few changes of the wiring that are worth trying."""
        predictor, wiring, count = self._predictor, fit.wiring, len(self._stated)
        yield from _moves(predictor, fit, direct)
        yield from _inversions(predictor, wiring, direct)
        yield from _delays(predictor, fit, direct, spread)
        if count <= BENDING_UP_TO_CHANNELS and direct.is_ragged(wiring):
            # The first of the usual groups are each channel alone, and all channels from one on.
            for group in _usual_groups(count)[: 2 * count - 3].toarray() > 0:
                refitted = self._direct(wiring, group)
                if abs(lag := refitted.step(wiring, group)) >= SHORTEST_LAG_S:
                    yield Change(wiring.shifted(group, lag), direct=refitted)
        if self._is_diffuse:
            yield from _removals(predictor, fit)
            yield from self._orders(fit, direct)

    def _orders(self, fit: Predictability, direct: DirectSound) -> Iterator[Change]:
        """Yield the changes of the whole order under which neighbours agree better."""
        predictor = self._predictor

        def agreement(wiring: Wiring) -> float:
            return float(predictor.agreements(wiring, direct.pairs(wiring)[0]).sum())

        usual = common_orders(len(predictor.positions))
        orders = [Wiring.as_stated(order[self._stated]) for order in usual]
        # Sorting takes long for a large array, and is of use only if some channel fits badly.
        if np.any(predictor.excess(fit) > -fit.costs[fit.wiring.places]):
            orders += _chains(predictor, fit.wiring)
        present = agreement(fit.wiring)
        for order in orders:
            if agreement(order) > present:
                yield Change(order, ORDER_FAULTS, self._direct(order))

    def _is_astray(self, wiring: Wiring) -> bool:
        """Return whether many channels are much more like a distant one than like any neighbour."""
        predictor, places = self._predictor, wiring.places
        alike, points = _coherences(predictor, wiring), predictor.positions[places]
        distances, ignored = cdist(points, points), np.eye(len(places), dtype=bool) | (places < 0)
        alike[ignored], distances[ignored] = -1, np.inf
        gaps = distances.min(axis=1, keepdims=True)
        near = np.where(distances < NEIGHBOUR_WITHIN_GAPS * gaps, alike, -1).max(axis=1)
        # In a symmetric room a distant twin is natural, but the neighbours are then alike too.
        coherences = diffuse.coherence(gaps, predictor.spectra.centres, predictor.speed_of_sound)
        expected = np.average(coherences, axis=1, weights=_band_emphasis(predictor))
        is_astray = alike.max(axis=1) > near + STRAY_FROM_COHERENCE
        is_astray &= near < STRAY_BELOW_SHARE * expected
        return is_astray.sum() >= max(FEWEST_STRAYS, RAGGED_FROM_SHARE * len(places))

    def _least_moved(self, wiring: Wiring) -> Wiring:
        """Return the wiring, or its mirror image if that fits as well and moves fewer channels."""
        positions = self._predictor.positions
        mirrored = np.where(wiring.places < 0, -1, len(positions) - 1 - wiring.places)
        if np.sum(mirrored == self._stated) <= np.sum(wiring.places == self._stated):
            return wiring
        distances = cdist(positions, positions)
        is_symmetric = np.allclose(distances, distances[::-1, ::-1], atol=SYMMETRIC_WITHIN_M)
        return replace(wiring, places=mirrored) if is_symmetric else wiring


def _polished(wiring: Wiring, direct: DirectSound) -> Wiring:
    """Return the wiring relative to its reference group, with one refined lag for each group."""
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

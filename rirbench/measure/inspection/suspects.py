"""The few changes of a wiring that are worth trying."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .direct_sound import DirectSound
from .prediction import Predictability, Predictor
from .wiring import Wiring, common_orders

SHORTEST_LAG_S = 0.0001
"""Less than this is within what microphones, their mounts and their positions explain."""

SUSPECTS, MATCHES, INVERTED_GROUPS, LATE_GROUPS = 3, 2, 2, 4
"""How many of the likeliest are tried."""

INTERFACE_SIZES = (2, 4, 8, 16)
CUT_PAIR_MISSES = 0.4
"""A group is worth trying if the pairs that its edge cuts miss the wavefront by more than this."""

MOVE_FAULTS, ORDER_FAULTS, UNSEEN_LAG_FAULTS = 1.5, 3.0, 3.0
"""How many faults it counts for to move or remove one channel, to change the whole order, and to
take a lag from the reverberation alone. Each is chosen among more alternatives."""

CHAIN_SHARPNESS = 4


class Change(NamedTuple):
    """A wiring to try. It must pass the `threshold` of that name so many times over.

    Where the wavefront must be fitted again to judge it, that `direct` sound comes with it.
    """

    wiring: Wiring
    threshold: str
    faults: float = 1.0
    direct: DirectSound | None = None


def _largest(values: np.ndarray, count: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:count].tolist()


@lru_cache(maxsize=1)
def usual_groups(count: int) -> sparse.csr_array:
    """(group, channel): those that tend to share a fault. Each alone, all from one on, blocks."""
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
    """The usual groups, or `others` (group, channel), whose edges cut the pairs of most `worth`."""
    channels = others.shape[1]
    groups = sparse.vstack([usual_groups(channels), sparse.csr_array(others)], format="csr")
    sides, columns = np.repeat([1, -1], len(worth)), np.tile(np.arange(len(worth)), 2)
    ends = sparse.csr_array((sides, (pairs.ravel(), columns)), (channels, len(worth)))
    return groups[_largest(abs(groups @ ends) @ worth, count)].toarray() > 0


def inversions(predictor: Predictor, wiring: Wiring, direct: DirectSound) -> Iterator[Change]:
    pairs, opposed = direct.pairs(wiring)[0], direct.arrivals.signs * wiring.signs < 0
    worth = -predictor.agreements(wiring, pairs)
    for group in [*_best_groups(pairs, worth, opposed[None], INVERTED_GROUPS), opposed]:
        yield Change(wiring.shifted(group, sign=-1), "inverted_nats")


def delays(
    predictor: Predictor, fit: Predictability, direct: DirectSound, spread: float
) -> Iterator[Change]:
    wiring = fit.wiring
    residuals = direct.residuals(wiring)
    ranked = np.sort(residuals[wiring.places >= 0])
    later = residuals > ranked[_largest(np.diff(ranked), 2)][:, None]
    worth = direct.misses(wiring, spread) - CUT_PAIR_MISSES
    for group in _best_groups(direct.pairs(wiring)[0], worth, later, LATE_GROUPS):
        if abs(lag := direct.step(wiring, group)) >= SHORTEST_LAG_S:
            yield Change(wiring.shifted(group, lag), "delay_nats")
            yield Change(wiring.shifted(group, lag, -1), "delay_nats", 2)
    # Where the direct sound is blocked, only the reverberation shows a lag.
    if wiring.places[worst := int(predictor.excess(fit).argmax())] >= 0:
        lag, sign = predictor.best_lag(fit, worst)
        if abs(lag) >= 2 * SHORTEST_LAG_S:
            shifted = wiring.shifted(np.arange(len(residuals)) == worst, lag, sign)
            yield Change(shifted, "delay_nats", UNSEEN_LAG_FAULTS + (sign < 0))


def moves(predictor: Predictor, fit: Predictability, direct: DirectSound) -> Iterator[Change]:
    """Swaps, and single channels moved to a vacant place."""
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
        # Its own neighbours' predictions hold some of it.
        is_informed = (fit.neighbours == wiring.places[one])[:, None] * fit.weights
        likeness = predicted @ own.ravel().view(np.float32)
        likeness -= is_informed.sum(axis=2) @ np.vecdot(own, own).real
        wanted |= {(one, place) for place in _largest(likeness, MATCHES)}
    for one, place in sorted(wanted):
        if (other := int(fit.occupants[place])) < 0:
            yield Change(wiring.moved([one], [place]), "misplaced_nats", MOVE_FAULTS)
        elif other != one:
            yield Change(wiring.moved([one, other], [place, wiring.places[one]]), "misplaced_nats")


def removals(predictor: Predictor, fit: Predictability) -> Iterator[Change]:
    """The channel that fits worst, at no place, if it has lost most of what it should share."""
    wiring, excess = fit.wiring, predictor.excess(fit)
    worst = int(excess.argmax())
    if excess[worst] > -2 * fit.costs[wiring.places[worst]] and np.sum(wiring.places >= 0) > 3:
        yield Change(wiring.moved([worst], [-1]), "misplaced_nats", MOVE_FAULTS)


def usual_orders(stated: np.ndarray, count: int) -> Iterator[Wiring]:
    """`stated` are the channels' places, among `count`."""
    return (Wiring.as_stated(order[stated]) for order in common_orders(count))


def likeness(predictor: Predictor, wiring: Wiring) -> np.ndarray:
    """(channel, channel): the mean coherence, which falls with the true distance."""
    values = predictor.mended(wiring, np.arange(len(wiring.places)))
    values *= np.sqrt(band_emphasis(predictor), dtype=np.float32)[:, None]
    flat = values.reshape(len(values), -1).view(np.float32)
    products = flat @ flat.T
    return products / (products.diagonal().mean() + 1e-30)


def band_emphasis(predictor: Predictor) -> np.ndarray:
    """The lower bands tell far from farther, where the upper ones hold only chance."""
    return 1 / (2 + np.arange(len(predictor.spectra.centres)))


def chains(predictor: Predictor, wiring: Wiring) -> Iterator[Wiring]:
    """The channels in the order of their likeness, along the places: any order of a line."""
    alike = likeness(predictor, wiring)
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

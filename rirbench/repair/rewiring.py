"""Finding each channel's true place, polarity and lag.

The search makes one change at a time, for as long as the best one explains the reverberation and
the direct sound so much better that it is worth claiming a fault.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from .arrivals import Arrivals
from .coherence import Coherence, Hints
from .direct_sound import DirectSound
from .wiring import Wiring, common_orders, levels_of

SHORTEST_LAG = 0.0001
"""In s. Less than this is within what microphones, their mounts and their positions explain."""

_PRICE = 14.0
"""Nats that a change must save."""

_MOST_CHANGES = 40

_SMALL = 12
"""With no more channels than this, a wavefront can bend to hide a lag."""


def find_wiring(
    coherence: Coherence,
    arrivals: Arrivals,
    channels: np.ndarray,
    positions: np.ndarray,
    speed: float,
) -> Wiring | None:
    """`channels` are the stated places, among `positions`, of those that were heard.

    None if the channels are in an order that could not be sorted out.
    """
    wiring = Wiring.as_stated(channels)
    if len(channels) < 2:
        return wiring

    def reverberation(candidate: Wiring) -> float:
        return coherence.cost(candidate.places, candidate.signs, candidate.lags)

    fitted = partial(DirectSound, arrivals, positions, speed)
    for _ in range(_MOST_CHANGES):
        direct, hints = fitted(wiring), coherence.hints(wiring.places, wiring.signs, wiring.lags)
        present, spread = reverberation(wiring), direct.spread(wiring)
        options = [
            (reverberation(option) + direct.cost(option, spread) + price * _PRICE, option)
            for option, price in [
                *_swaps(wiring, hints, direct),
                *_inversions(wiring, hints, arrivals.signs),
                *_delays(wiring, hints, direct, spread),
                *_removals(wiring, hints, coherence, positions),
            ]
        ]
        orders = [Wiring.as_stated(order[channels]) for order in common_orders(len(positions))]
        for option in [*orders, *_chained(wiring, coherence, positions)]:
            if (cost := reverberation(option)) < present - _PRICE:
                options.append((cost + fitted(option).cost(option, spread) + 3 * _PRICE, option))
        if len(channels) <= _SMALL and direct.is_ragged(wiring):
            for group in _groups(len(channels))[: 2 * len(channels) - 3]:
                refitted = fitted(wiring, group)
                if abs(lag := refitted.step(wiring, group)) >= SHORTEST_LAG:
                    option = wiring.shifted(group, lag)
                    cost = reverberation(option) + refitted.cost(option, spread)
                    options.append((cost + _PRICE, option))
        cost, best = min(options, key=lambda option: option[0], default=(np.inf, wiring))
        if cost >= present + direct.cost(wiring, spread):
            break
        wiring = best
    strays = coherence.strays(wiring.places, wiring.signs, wiring.lags)
    if direct.is_ragged(wiring) and strays.sum() >= max(3, 0.15 * len(channels)):
        return None
    return _least_moved(_polished(wiring, direct), channels, positions)


Options = Iterator[tuple[Wiring, float]]
"""Wirings to try, each with the number of faults that it adds."""


def _best(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-values, axis=None)[:count]


def _swaps(wiring: Wiring, hints: Hints, direct: DirectSound) -> Options:
    used = wiring.places >= 0
    savings = np.where(np.triu(np.outer(used, used), 1), hints.swaps, -np.inf)
    pairs = {divmod(int(index), len(used)) for index in _best(savings, 3)}
    # Far apart, where there is little coherence, two swapped arrivals are off by opposite times.
    residuals = direct.residuals(wiring)
    odd = _best(np.abs(residuals - np.median(residuals[used])) * used, 3)
    pairs |= {(int(one), int(other)) for one in odd for other in odd if one < other}
    pairs |= {(int(one), int(other)) for one in odd[:1] for other in _best(hints.swaps[one], 2)}
    for one, other in sorted(pairs):
        if one != other and used[one] and used[other]:
            yield wiring.moved([one, other], wiring.places[[other, one]].tolist()), 1


def _groups(count: int) -> np.ndarray:
    """(group, channel): those that tend to share a fault. Each alone, all from one on, blocks."""
    numbers = np.arange(count)
    groups = [numbers[:, None] == numbers, numbers[2:-1, None] <= numbers, [numbers % 2 == 1]]
    for size in (2, 4, 8, 16):
        since = numbers - numbers[1 : max(count - size, 1), None]
        groups.append((since >= 0) & (since < size))
    return np.concatenate(groups)


def _inversions(wiring: Wiring, hints: Hints, heard: np.ndarray) -> Options:
    groups = np.r_[_groups(len(heard)), [heard * wiring.signs < 0]]
    savings = np.sum((groups @ hints.couplings) * ~groups, axis=1)
    for group in [*groups[_best(savings, 2)], groups[-1]]:
        yield wiring.shifted(group, sign=-1), 1


def _delays(wiring: Wiring, hints: Hints, direct: DirectSound, spread: float) -> Options:
    (first, second), scale = direct.pairs(wiring)
    residuals = direct.residuals(wiring)
    misses = ((residuals[first] - residuals[second]) / (scale * spread)) ** 2
    ranked = np.sort(residuals[wiring.places >= 0])
    cuts = ranked[_best(np.diff(ranked), 2)]
    groups = np.r_[_groups(len(residuals)), residuals > cuts[:, None]]
    # A group is worth trying if the pairs that its edge cuts are the ones that disagree.
    promise = (groups[:, first] != groups[:, second]) @ (misses / (misses + 9) - 0.4)
    for group in groups[_best(promise, 4)]:
        if abs(lag := direct.step(wiring, group)) >= SHORTEST_LAG:
            yield wiring.shifted(group, lag), 1
            yield wiring.shifted(group, lag, -1), 2
    # Where the direct sound is blocked, only the reverberation shows a lag.
    channel = int(np.abs(hints.lag_savings).argmax())
    if abs(lag := hints.lags[channel]) >= 2 * SHORTEST_LAG:
        sign = np.sign(hints.lag_savings[channel]) or 1
        yield wiring.shifted(np.arange(len(residuals)) == channel, lag, sign), 3 + (sign < 0)


def _removals(wiring: Wiring, hints: Hints, coherence: Coherence, positions: np.ndarray) -> Options:
    """The strangest channel at no place, or at that of a channel that is missing."""
    channel = int(hints.strangeness.argmax())
    if hints.strangeness[channel] <= 0 or np.sum(wiring.places >= 0) <= 3:
        return
    yield wiring.moved([channel], [-1]), 1.5
    vacant = np.setdiff1d(np.arange(len(positions)), wiring.places)
    likeness = coherence.likeness(wiring.signs, wiring.lags)[channel]
    likeness[(wiring.places < 0) | (np.arange(len(likeness)) == channel)] = -np.inf
    distances = cdist(positions[vacant], positions[wiring.places[_best(likeness, 2)]])
    for place in vacant[_best(-distances.sum(axis=1), 2)]:
        yield wiring.moved([channel], [place]), 1.5


def _chained(wiring: Wiring, coherence: Coherence, positions: np.ndarray) -> Iterator[Wiring]:
    """The channels in the order of their likeness, along the places: any order of a line."""
    likeness = coherence.likeness(wiring.signs, wiring.lags)
    links = np.maximum(likeness, 0) ** 4
    order = np.argsort(np.linalg.eigh(np.diag(links.sum(axis=1)) - links)[1][:, 1])
    if np.corrcoef(order, np.arange(len(order)))[0, 1] < 0:
        order = order[::-1]
    if np.all(np.diff(wiring.places[order]) > 0):
        return
    # Vacant places go where neighbours in the chain are least alike, or else at either end.
    vacant = len(positions) - len(order)
    for at_start, at_end in {(0, 0), (min(vacant, 1), 0), (0, min(vacant, 1))}:
        steps = np.ones(len(order) - 1, int)
        apart = 1 - likeness[order[:-1], order[1:]]
        for _ in range(vacant - at_start - at_end):
            steps[np.argmax(apart / steps)] += 1
        yield wiring.moved(order.tolist(), (at_start + np.r_[0, np.cumsum(steps)]).tolist())


def _polished(wiring: Wiring, direct: DirectSound) -> Wiring:
    """With most channels as the reference, and one lag for each group."""
    signs = wiring.signs * wiring.signs[levels_of(wiring.signs, 1)[0][0]]
    reference, *groups = levels_of(wiring.lags, SHORTEST_LAG / 2)
    lags = np.zeros(len(signs))
    for group in groups:
        lags[group] = np.mean(wiring.lags[group]) - np.mean(wiring.lags[reference])
    wiring = Wiring(wiring.places, signs, lags)
    for group in groups:
        members = np.isin(np.arange(len(signs)), group)
        if abs(rest := direct.step(wiring, members)) < SHORTEST_LAG:
            wiring = wiring.shifted(members, rest)
    return wiring


def _least_moved(wiring: Wiring, channels: np.ndarray, positions: np.ndarray) -> Wiring:
    """The wiring or its mirror image, which fits as well in a symmetric array."""
    mirrored = np.where(wiring.places < 0, -1, len(positions) - 1 - wiring.places)
    if np.sum(mirrored == channels) <= np.sum(wiring.places == channels):
        return wiring
    distances = cdist(positions, positions)
    is_symmetric = np.allclose(distances, distances[::-1, ::-1], atol=1e-3)
    return replace(wiring, places=mirrored) if is_symmetric else wiring

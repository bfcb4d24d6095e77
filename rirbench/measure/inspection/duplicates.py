"""Channels that are copies of another, as a wrong routing leaves them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .prediction import Predictor
from .wiring import Wiring

SAME_WITHIN_SHARE = 1e-3
"""Of the amplitude, once gain and sign are taken out. Two microphones' own noise differs more."""

WHOLE_INTERFACE_FROM_PAIRS = 3
"""A run of copies fits its places as well as the originals do, so the first are taken as those."""

_PROJECTIONS = 16


def _twin_sets(rirs: np.ndarray) -> list[np.ndarray]:
    """The indices of each set of channels (channel, time) that hold one signal."""
    sketches = rirs @ np.random.default_rng(0).standard_normal((rirs.shape[1], _PROJECTIONS))
    sketches /= np.linalg.norm(sketches, axis=1, keepdims=True)
    tree = KDTree(np.r_[sketches, -sketches])
    pairs = tree.query_pairs(SAME_WITHIN_SHARE, output_type="ndarray").T % len(rirs)
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(rirs), len(rirs)))
    labels = connected_components(links, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def find_duplicates(
    rirs: np.ndarray, predictor: Predictor, wiring: Wiring, is_reverberant: bool
) -> tuple[float, np.ndarray]:
    """How badly the twins fit their places, in nats, and for each channel the one that it copies.

    A simulation with a symmetry has true twins, which fit their places. In a room it makes twins
    of most channels, though never one signal of all: other twins are surely copies.
    """
    twins, originals = _twin_sets(rirs), np.arange(len(rirs))
    if not twins:
        return 0.0, originals
    whole, twinned = predictor.fit(wiring), np.concatenate(twins)
    for twin in twins:
        kept = twin[0]
        if len(twin) == 2 and len(rirs) > 3 and len(twins) < WHOLE_INTERFACE_FROM_PAIRS:
            without = [predictor.fit(wiring.moved([other], [-1]), whole) for other in twin[::-1]]
            kept = twin[np.argmin([fit.cost for fit in without])]
        originals[twin] = kept
    is_symmetric = 2 * len(twinned) > len(rirs) and len(twins[0]) < len(rirs)
    if is_reverberant and not is_symmetric:
        return np.inf, originals
    return float(predictor.excess(whole)[twinned].max()), originals

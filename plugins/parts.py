"""The division of a large array into overlapping parts, so that time grows linearly with size."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

CORE = 0.4
"""Some part holds every microphone within this fraction of a part's radius of a target."""

SLACK = 1.3
"""An array of up to this many times a part's size stays whole, since parts overlap."""

LEAST_CLOSENESS = 0.6
"""A part contributes to a target if it is at least this fraction as close as the best part.

A part's closeness counts the target's neighbours that it holds, weighting the nearest most.
"""

MOST_TARGETS = 512
"""The most targets that a part has after `Part.split`, which bounds the memory."""


@dataclass(frozen=True)
class Part:
    """The indices of a part's microphones and targets, and the part's weight for each target.

    A target's weights sum to 1 over the parts that hold it.
    """

    microphones: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def split(self, kinds: np.ndarray | None = None) -> list["Part"]:
        """Return a part for each kind of target, split further to at most `MOST_TARGETS` each."""
        kinds = np.zeros(len(self.targets)) if kinds is None else kinds
        groups = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
        return [
            Part(self.microphones, self.targets[some], self.weights[some])
            for group in groups
            for some in np.array_split(group, -(-len(group) // MOST_TARGETS))
        ]


def is_line(points: np.ndarray) -> bool:
    """Return whether the points lie on a line, allowing for the errors of measured positions."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spreads[1:].sum() <= 0.02 * spreads[0])


def cut(microphones: np.ndarray, targets: np.ndarray, size: int) -> list[Part]:
    """Cover the targets with few parts, each of the `size` microphones nearest to its centre."""
    if SLACK * size >= len(microphones):
        return [Part(np.arange(len(microphones)), np.arange(len(targets)), np.ones(len(targets)))]
    tree = KDTree(microphones)
    neighbours, candidates = (tree.query(points, size)[1] for points in (targets, microphones))
    members = _incidence(candidates, np.ones(size), tree.n)
    needed = max(round(size * CORE ** (1 if is_line(microphones) else 2)), 1)
    held = _incidence(neighbours[:, :needed], np.ones(needed), tree.n) @ members.T
    serves = _near_best(held, 1).sign()
    served_by = serves.T.tocsr()
    is_open, chosen = np.ones(len(targets)), []
    # Work from the rim inwards, since the targets at the rim have the fewest parts to choose from.
    for target in np.argsort(-np.linalg.norm(targets - microphones.mean(axis=0), axis=1)):
        if is_open[target]:
            options = serves[[target]].indices
            chosen.append(options[np.argmax(served_by[options] @ is_open)])
            is_open[served_by[[chosen[-1]]].indices] = 0

    closeness = _incidence(neighbours, np.linspace(1, 0, size, endpoint=False) ** 2, tree.n)
    weights = _near_best(closeness @ members[chosen].T, LEAST_CLOSENESS).power(2)
    totals, by_part = weights.sum(axis=1), weights.T.tocsr()
    rows = [by_part[[index]] for index in range(len(chosen))]
    return [
        Part(np.sort(candidates[centre]), row.indices, row.data / totals[row.indices])
        for centre, row in zip(chosen, rows, strict=True)
        if row.nnz
    ]


def _incidence(indices: np.ndarray, values: np.ndarray, columns: int) -> sparse.csr_array:
    rows, count = indices.shape
    return sparse.csr_array(
        (np.tile(values, rows), indices.flatten(), np.arange(rows + 1) * count), (rows, columns)
    )


def _near_best(matrix: sparse.csr_array, share: float) -> sparse.csr_array:
    """Return how far each entry, over its row's largest, exceeds `share`. Drop those below it."""
    matrix = matrix.tocsr()
    largest = np.repeat(matrix.max(axis=1).toarray().ravel(), np.diff(matrix.indptr))
    matrix.data = np.maximum(matrix.data / largest - share + 1e-6, 0)
    matrix.eliminate_zeros()
    return matrix

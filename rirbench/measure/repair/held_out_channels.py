"""Which channels the cross-validation hides."""

import numpy as np
from scipy.spatial.distance import cdist

from ...acoustics import diffuse

EXAMPLE_QUANTILES = (0, 0.6, 1, 0.2, 0.8, 0.4)
"""The targets that get a gap of their own, by their aliasing limits. The hardest comes first."""

GAP_SIZES, NEAR_CANDIDATES, OUTERMOST_CANDIDATES, SPARED_AROUND_A_GAP = (1, 2, 3, 4, 6), 12, 2, 3
FIRST_GAP_ONE_IN, ALL_GAPS_ONE_IN = 3, 5
"""No more of the microphones are hidden."""

EASIEST_MATCHED_RATIO = 4.0
"""A target beside a microphone is far easier than any gap, so any will do for it."""

COST_OF_A_RANK, COST_OF_A_CHANNEL, COST_OF_A_REPEAT = 0.02, 0.03, 0.5
"""In octaves, by which a gap's aliasing limit may differ from the target's instead."""


def choose_held_out(
    microphones: np.ndarray,
    targets: np.ndarray,
    limits: np.ndarray,
    speed_of_sound: float,
    tried: np.ndarray,
) -> np.ndarray:
    """True for microphones whose loss leaves gaps as hard as the targets, and near them.

    `limits` are the targets' aliasing limits. Microphones that were `tried` are chosen last.
    """
    held, free = np.zeros(len(microphones), bool), np.ones(len(microphones), bool)
    apart = cdist(microphones, microphones)
    order = np.argsort(apart, axis=1, kind="stable")
    outermost = np.argsort(-apart.mean(axis=1))[:OUTERMOST_CANDIDATES]
    ranks = np.round(np.multiply(EXAMPLE_QUANTILES, len(targets) - 1)).astype(int)
    for target in np.argsort(limits, kind="stable")[ranks]:
        near = np.argsort(np.linalg.norm(microphones - targets[target], axis=1), kind="stable")
        centres = np.r_[near[free[near]][:NEAR_CANDIDATES], outermost[free[outermost]]]
        room = (
            len(microphones) // (ALL_GAPS_ONE_IN if held.any() else FIRST_GAP_ONE_IN) - held.sum()
        )
        ranked = np.array([order[centre][~held[order[centre]]] for centre in centres])
        options = []
        for size in [size for size in GAP_SIZES if size <= room and len(centres)]:
            gaps, around = ranked[:, :size], ranked[:, size : size + diffuse.NEIGHBOURS]
            found = diffuse.aliasing_limits(
                microphones[centres], microphones[around], speed_of_sound
            )
            costs = np.abs(
                np.log2(found / min(limits[target], EASIEST_MATCHED_RATIO * found.max()))
            )
            costs += COST_OF_A_RANK * np.arange(len(centres)) + COST_OF_A_CHANNEL * size
            costs += COST_OF_A_REPEAT * tried[centres]
            options += [
                (cost, gap) for cost, gap in zip(costs, gaps, strict=True) if free[gap].all()
            ]
            if found.max() < limits[target]:
                break
        if options:
            gap = min(options, key=lambda option: option[0])[1]
            held[gap] = True
            free[order[gap, :SPARED_AROUND_A_GAP]] = False
    return held

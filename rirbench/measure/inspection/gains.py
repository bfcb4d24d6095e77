"""Finding channels that are too loud or too quiet, from steps in their levels along the array."""

import numpy as np

from .reverberation import Reverberation
from .wiring import clusters_of

HEALTHY_GAIN_DB = 0.625
"""The deviation by which good microphones, and places in a room, differ."""

MATTERS_FROM_DB = 2.5

SCATTER_QUANTILE, USUAL_SCATTER_DB, DEVIATION_OVER_SCATTER = 0.35, 0.6, 1.25
"""It grows where neighbours' levels differ by more than usual, at that quantile."""

EARLY_DEVIATION_OVER_SCATTER = 3.75
"""And faster where only the early sound gives the levels."""

EDGE_PRICE, SUDDEN_FROM_SIGMAS, JUMP_FROM_SIGMAS = 5.0, 1.4, 2.4
"""A step must save that many variances, and be that large between two neighbours and between the
channels on its two sides."""

CHANNELS_ON_A_SIDE = 8


def find_gains(reverberation: Reverberation, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain of each one's group against the other channels, in standard deviations and in dB."""
    if len(channels) < 3:
        return np.zeros(len(channels)), np.zeros(len(channels))
    levels, chance = reverberation.levels(channels)
    # A gain that every other channel shares must not pass for scatter.
    scatter = min(np.quantile(np.abs(levels[n:] - levels[:-n]), SCATTER_QUANTILE) for n in (1, 2))
    deviation = max(
        HEALTHY_GAIN_DB * reverberation.unsettledness,
        DEVIATION_OVER_SCATTER * (scatter - USUAL_SCATTER_DB),
        EARLY_DEVIATION_OVER_SCATTER * scatter if not reverberation.is_present else chance,
    )
    offsets = _merged(_steps(levels / deviation), MATTERS_FROM_DB / deviation)
    reference = clusters_of(offsets, 0)[0]
    gains = offsets - offsets[reference[0]]
    if not reverberation.is_present:
        # The direct sound can rise or fall steeply along an array, but not in one channel alone.
        differs = np.diff(gains) != 0
        gains *= np.r_[False, differs] & np.r_[differs, False]
    return np.abs(gains), gains * deviation


def _merged(offsets: np.ndarray, least: float) -> np.ndarray:
    """The groups of equal offsets, joined for as long as the nearest two differ by less."""
    offsets = offsets.copy()
    while len(values := np.unique(offsets)) > 1 and (gaps := np.diff(values)).min() < least:
        is_joined = np.isin(offsets, values[gaps.argmin() :][:2])
        offsets[is_joined] = offsets[is_joined].mean()
    return offsets


def _steps(levels: np.ndarray) -> np.ndarray:
    """The sudden part of the levels, in standard deviations. A slow drift is the room's doing."""
    edges, offsets = _segments(levels), np.zeros(len(levels))
    for before, edge, after in zip(edges, edges[1:], edges[2:], strict=False):
        jump = levels[edge:after][:CHANNELS_ON_A_SIDE].mean()
        jump -= levels[before:edge][-CHANNELS_ON_A_SIDE:].mean()
        is_sudden = abs(levels[edge] - levels[edge - 1]) > SUDDEN_FROM_SIGMAS
        if is_sudden and abs(jump) > JUMP_FROM_SIGMAS:
            offsets[edge:] += jump
    return offsets


def _segments(values: np.ndarray) -> list[int]:
    """The edges, both ends included, of the steps that fit best at `EDGE_PRICE` for each."""
    sums, squares = np.r_[0, np.cumsum(values)], np.r_[0, np.cumsum(values**2)]
    costs, starts = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        spread = squares[end] - squares[:end]
        spread -= (sums[end] - sums[:end]) ** 2 / (end - np.arange(end))
        starts[end] = np.argmin(costs[:end] + spread)
        costs[end] = np.min(costs[:end] + spread) + EDGE_PRICE
    edges = [len(values)]
    while edges[0]:
        edges.insert(0, starts[edges[0]])
    return edges

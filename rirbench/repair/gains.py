"""Finding channels that are too loud or quiet. Reverberation is equally loud everywhere."""

import numpy as np

from .cells import Cells
from .diffuse import nearest_few
from .signals import in_decibels, ramp
from .wiring import levels_of

SMALLEST_GAIN = 2.5
"""In dB. Less than this is within what microphones and places differ by."""

_LEAST_SECONDS, _ENOUGH_SECONDS = 0.07, 0.2
"""After the direct sound: what is needed to read a late level at all, and to read it finely."""

_MOST_BY_SYMMETRY = 7.0
"""dB that a microphone can gain on a room's planes of symmetry, where echoes arrive in pairs."""


def find_gains(
    rirs: np.ndarray,
    fs: float,
    onsets: np.ndarray,
    lags: np.ndarray,
    positions: np.ndarray,
    speed: float,
) -> np.ndarray:
    """Each channel's gain in dB, or 0 if it is as the others'. `onsets` and `lags` are samples."""
    gains = np.zeros(len(rirs))
    if len(rirs) < 3:
        return gains
    origins = np.max(onsets - lags) + lags
    samples = min(rirs.shape[1], int(origins.max() + 0.6 * fs))
    cells = Cells(fs, samples, origins)
    energies = np.array(
        [cells.energies(rir[:samples], origin) for rir, origin in zip(rirs, origins, strict=True)]
    )
    padding = np.argmax((rirs[:, :samples] != rirs[:, -1:]).any(axis=0)[::-1])
    seconds = (samples - padding - origins.max()) / fs
    is_short = seconds < _LEAST_SECONDS
    levels, chance = _whole_levels(energies) if is_short else _late_levels(energies, cells)
    # A gain that every other channel shares must not pass for scatter.
    scatter = min(np.quantile(np.abs(levels[step:] - levels[:-step]), 0.35) for step in (1, 2))
    least = max(SMALLEST_GAIN, 5 * (scatter - 0.6), 4 * chance)
    # Early sound differs from place to place, the more so near the source.
    least = max(least, SMALLEST_GAIN * np.sqrt(_ENOUGH_SECONDS / max(seconds, _LEAST_SECONDS)))
    if is_short:
        least = max(least, 15 * scatter)
    offsets = _steps(levels, least)

    # At long wavelengths, neighbours share whatever the room does to a place.
    nearest = nearest_few(positions, positions, 3)[:, 1:]
    gap = np.median(np.linalg.norm(positions[nearest[:, 0]] - positions, axis=1))
    low = in_decibels(energies[:, cells.centres < max(speed / (14 * gap), 130)].sum(axis=(1, 2)))
    is_lone = np.all(offsets[:, None] - offsets[nearest] > least / 2, axis=1)
    usual = offsets[nearest].mean(axis=1)
    is_natural = (low - low[nearest].mean(axis=1) < 1.3) & (offsets - usual < _MOST_BY_SYMMETRY)
    offsets = np.where(is_lone & is_natural, usual, offsets)

    reference, *groups = levels_of(offsets, 0.45 * least)
    for group in groups:
        if abs(gain := offsets[group].mean() - offsets[reference].mean()) >= least:
            gains[group] = gain
    return gains


def _whole_levels(energies: np.ndarray) -> tuple[np.ndarray, float]:
    return in_decibels(energies.sum(axis=(1, 2))), 0.0


def _late_levels(energies: np.ndarray, cells: Cells) -> tuple[np.ndarray, float]:
    """Each channel's level in dB, and the standard deviation that chance alone gives it."""
    usual, is_late = np.median(energies, axis=0), cells.times > 0.012
    density = in_decibels(usual / cells.sizes)
    after = density[:, cells.times >= 0]
    above_floor = density - after[:, : max(after.shape[1] - 1, 1)].min(axis=1, keepdims=True)
    weights = np.minimum(cells.sizes, 60) * ramp(density - density.max(), -65, -45)
    weights *= 1e-3 + ramp(above_floor, 4, 10)
    # Without a room, what comes late is an offset and the ringing of a filter, at the two ends of
    # the spectrum. The direct sound must then do.
    inner = usual[1 : max(len(usual) - 2, 2)]
    reverberant = ramp(in_decibels(inner[:, is_late].sum() / (inner.sum() + 1e-300)), -31, -27)
    weights *= np.where(is_late, reverberant, 0.01) * (cells.times >= 0)
    if not reverberant:
        return _whole_levels(energies)
    weights = weights / (weights.sum() + 1e-300)
    offsets = in_decibels(energies) - np.median(in_decibels(energies), axis=0)
    levels = np.sum(offsets * weights, axis=(1, 2))[:, None, None]
    levels = np.sum(np.clip(offsets, levels - 5, levels + 5) * weights, axis=(1, 2))
    return levels, 4.34 * float(np.sqrt(np.sum(weights**2 / np.maximum(cells.sizes, 1))))


def _steps(levels: np.ndarray, least: float) -> np.ndarray:
    """The sudden part of the levels. A slow drift along the array is the room's doing."""
    edges, offsets = _segments(levels, least**2 / 2), np.zeros(len(levels))
    for before, edge, after in zip(edges, edges[1:], edges[2:], strict=False):
        jump = levels[edge:after][:8].mean() - levels[before:edge][-8:].mean()
        if abs(jump) > 0.6 * least and abs(levels[edge] - levels[edge - 1]) > 0.35 * least:
            offsets[edge:] += jump
    return offsets


def _segments(values: np.ndarray, price: float) -> list[int]:
    """The edges, both ends included, of the steps that fit best at `price` for each."""
    sums, squares = np.r_[0, np.cumsum(values)], np.r_[0, np.cumsum(values**2)]
    costs, starts = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        spread = squares[end] - squares[:end]
        spread -= (sums[end] - sums[:end]) ** 2 / (end - np.arange(end))
        starts[end] = np.argmin(costs[:end] + spread)
        costs[end] = np.min(costs[:end] + spread) + price
    edges = [len(values)]
    while edges[0]:
        edges.insert(0, starts[edges[0]])
    return edges

"""Faults that show in a channel's level: steady, noisy and clipped.

Responses are (channel, time), without offsets, and `onsets` are in samples.
"""

from collections.abc import Iterator

import numpy as np
from scipy.signal import resample
from scipy.spatial import KDTree

from .signals import excerpt, in_decibels

_RINGING = 20
"""Samples before a band-limited onset that are not quiet."""

_FRAMES = 24
_FLAT, _DECAYING = 5.0, 10.0
"""dB between a channel's loudest frame and its median one."""

_NOISY, _HARMLESS, _HIDDEN = 10.0, -70.0, 8.0
"""A floor's dB above the others'; and below the peak, or the tail, where it does not matter."""


def _frame_levels(rirs: np.ndarray) -> np.ndarray:
    length = rirs.shape[1] // _FRAMES
    return in_decibels(
        np.array([np.var(rir[: length * _FRAMES].reshape(_FRAMES, -1), axis=1) for rir in rirs])
    )


def steady_channels(rirs: np.ndarray) -> np.ndarray:
    """True for those whose level stays the same, while that of the others decays."""
    if rirs.shape[1] < 8 * _FRAMES:
        return np.zeros(len(rirs), bool)
    levels = _frame_levels(rirs)
    contrast = levels.max(axis=1) - np.median(levels, axis=1)
    # A response in strong hiss has as little contrast, but it keeps its peak.
    crests = np.array([np.abs(rir).max() / rir.std() for rir in rirs])
    return (contrast < _FLAT) & (crests < 7) & (np.quantile(contrast, 0.75) > _DECAYING)


def raised_floors(rirs: np.ndarray, fs: float, onsets: np.ndarray) -> np.ndarray:
    """By how many dB each channel is noisier than its gain explains, or 0."""
    if rirs.shape[1] < 8 * _FRAMES or len(rirs) < 3:
        return np.zeros(len(rirs))
    peaks = in_decibels(np.array([np.abs(rir).max() for rir in rirs]) ** 2)
    start, length = round(0.003 * fs), round(0.03 * fs)
    bodies = in_decibels(
        np.array(
            [
                np.mean(excerpt(rir, onset + start, length) ** 2)
                for rir, onset in zip(rirs, onsets, strict=True)
            ]
        )
    )
    raised = np.zeros(len(rirs))
    for floor in _floors(rirs, onsets, peaks):
        usual = floor <= np.quantile(floor, 0.5)
        excess, louder = floor - np.median(floor[usual]), peaks - np.median(peaks[usual])
        if np.median(bodies[usual] - floor[usual]) > 6:
            louder = np.maximum(louder, bodies - np.median(bodies[usual]))
        others = floor[usual | (excess < _NOISY)]
        least = _NOISY + 2 * np.std(others)
        found = (excess >= least) & (excess - louder >= 6) & (floor - peaks > _HARMLESS)
        raised = np.maximum(raised, found * (floor - np.median(others)))
    return raised


def _floors(rirs: np.ndarray, onsets: np.ndarray, peaks: np.ndarray) -> Iterator[np.ndarray]:
    """Upper bounds on each channel's noise in dB: its quiet frames, and the time before its onset,
    since a short response ends above its floor.
    """
    rounding = in_decibels(np.array([_resolution(rir) for rir in rirs]) ** 2 / 6)

    def settled(floors: np.ndarray) -> np.ndarray:
        """Digital silence tells nothing, and a floor under the last bit only seems lower."""
        is_told = np.isfinite(floors) & (floors > peaks - 200)
        usual = np.median(floors[is_told]) if is_told.any() else -300
        return np.maximum(np.where(is_told, floors, usual), np.median(rounding))

    frames = _frame_levels(rirs[:, int(np.clip(onsets.max(), 0, rirs.shape[1] // 2)) :])
    frames = np.sort(np.where(frames < peaks[:, None] - 200, np.inf, frames), axis=1)
    quiet = settled(frames[:, 1])
    # A floor lasts. A tail that still decays, or the last echoes of a dry room, do not.
    yield np.where(frames[:, 7] < quiet + 2.5, quiet, np.minimum(quiet, np.median(quiet)))
    if (lead := int(np.quantile(onsets, 0.2))) >= 2 * _RINGING:
        starts = np.maximum(onsets - lead, 0)
        before = np.array([rir[at : at + lead // 2] for rir, at in zip(rirs, starts, strict=True)])
        # The quieter half, since a deconvolution often leaves a click at time 0.
        halves = [np.mean(half**2, axis=1) / 2 for half in np.array_split(np.diff(before), 2, 1)]
        early = settled(in_decibels(np.minimum(*halves)))
        # Far below the tail it is harmless, and more often a filter's ringing than noise. The
        # microphones nearest to the source have too little time before it.
        is_unclear = (early < quiet - _HIDDEN) | (onsets < lead // 2 + _RINGING)
        yield np.minimum(early, np.where(is_unclear, np.median(early), quiet + 6))


def _resolution(rir: np.ndarray) -> float:
    """The step between the values that the file can hold, or a little more."""
    values = np.unique(np.r_[rir[:: len(rir) // 2000 + 1], rir.min(), rir.max()])
    return np.diff(values).min()


def clipped_peaks(
    rirs: np.ndarray, positions: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which channels are clipped, and by how many dB each peak is lower than its neighbours'."""
    peaks, ties, near_ties, steps = np.array([_top_of(rir) for rir in rirs]).T
    is_flat = (ties >= 4) & (steps > 30 * ties**0.5) | (ties >= 3) & (steps > 3000)
    lacking, doubt = np.zeros((2, len(rirs)))
    if len(others := np.flatnonzero(~is_flat)) >= 3:
        levels = in_decibels(peaks**2) - gains
        distances, nearest = KDTree(positions[others]).query(positions, 3)
        nearest = others[np.where(distances[:, :1] == 0, nearest[:, 1:], nearest[:, :2])]
        lacking = levels[nearest].min(axis=1) - levels
        apart = np.linalg.norm(positions - positions[nearest[:, 0]], axis=1)
        doubt = np.ptp(levels[nearest], axis=1) / 2 + 2 * np.maximum(
            apart / np.median(apart) - 1, 0
        )
    is_flat |= (ties >= 2) & (lacking > 4) | (near_ties >= 4) & (lacking - doubt > 6)
    # One clipped sample leaves no flat top, so only its neighbours can give it away.
    return is_flat | (lacking - doubt > 8), np.maximum(lacking, 0)


def _top_of(rir: np.ndarray) -> tuple[float, int, int, float]:
    """The peak between the samples, how many samples reach it or nearly, and its height in steps
    of the file's resolution.
    """
    size = np.abs(rir)
    top = size.max()
    around = excerpt(rir, int(size.argmax()) - 32, 64)
    ties, near_ties = (int(np.sum(size >= share * top)) for share in (1 - 4e-5, 0.97))
    return np.abs(resample(around, 256)).max(), ties, near_ties, top / _resolution(rir)

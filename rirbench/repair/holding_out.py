"""Which channels, and which stretches of time, a trial uses."""

import numpy as np
from scipy.spatial.distance import cdist

from . import diffuse

_MOST_GAPS, _CANDIDATES = 6, 12
_GAP_SIZES = (1, 2, 3, 4, 6)

_WHOLE_SECONDS, _EARLY_SECONDS = 0.5, 0.15
SNIPPET_SECONDS = 0.04


def choose_held_out(
    microphones: np.ndarray,
    targets: np.ndarray,
    reaches: np.ndarray,
    speed: float,
    tried: np.ndarray,
) -> np.ndarray:
    """True for microphones whose loss leaves gaps as hard as the targets, and near them.

    `reaches` are the targets'. Microphones that were `tried` are chosen last.
    """
    held, free = np.zeros(len(microphones), bool), np.ones(len(microphones), bool)
    apart = cdist(microphones, microphones)
    order = np.argsort(apart, axis=1, kind="stable")
    outermost = np.argsort(-apart.mean(axis=1))[:2]
    examples = np.argsort(reaches, kind="stable")
    examples = examples[np.linspace(0, len(examples) - 1, _MOST_GAPS).round().astype(int)]
    for target in examples[[0, 3, 5, 1, 4, 2]]:
        distances = np.linalg.norm(microphones - targets[target], axis=1)
        near = [channel for channel in np.argsort(distances, kind="stable") if free[channel]]
        centres = np.array([*near[:_CANDIDATES], *outermost[free[outermost]]], int)
        room = len(microphones) // (5 if held.any() else 3) - held.sum()
        options = []
        for size in [size for size in _GAP_SIZES if size <= room and len(centres)]:
            ranked = np.array([order[centre][~held[order[centre]]] for centre in centres])
            gaps, around = ranked[:, :size], ranked[:, size : size + diffuse.NEIGHBOURS]
            found = diffuse.reach(microphones[centres], microphones[around], speed)
            misfits = np.abs(np.log2(found / min(reaches[target], 4 * found.max())))
            misfits += 0.02 * np.arange(len(centres)) + 0.03 * size + 0.5 * tried[centres]
            options += [
                (misfit, gap) for misfit, gap in zip(misfits, gaps, strict=True) if free[gap].all()
            ]
            if found.max() < reaches[target]:
                break
        if options:
            gap = min(options, key=lambda option: option[0])[1]
            held[gap] = True
            free[order[gap, :3]] = False
    return held


def abridged_times(samples: int, onset: float, fs: float) -> tuple[np.ndarray, np.ndarray]:
    """The samples that stand for a long response, and the fades between them.

    They are its early part, and snippets of the rest: reverberation changes slowly.
    """
    early, snippet = max(round(onset + _EARLY_SECONDS * fs), 0), round(SNIPPET_SECONDS * fs)
    if samples < early + (_WHOLE_SECONDS - _EARLY_SECONDS) * fs:
        return np.arange(samples), np.ones(samples)
    starts = onset + np.geomspace(_EARLY_SECONDS * fs, samples - snippet - onset, 6)[1:]
    times = np.concatenate(
        [np.arange(early), *(int(start) + np.arange(snippet) for start in starts)]
    )
    cuts = early + snippet * np.arange(len(starts)) - 0.5
    to_cut = np.abs(np.arange(len(times))[:, None] - cuts).min(axis=1)
    return times, np.sin(np.pi / 2 * np.minimum(to_cut / (0.002 * fs), 1))

"""Measure methods on masks that no suite has, over the first 1,000 samples of each data set.

python tools/unusual_masks.py adaptive-kernel li
"""

import sys
from collections.abc import Iterator

import numpy as np
from tabulate import tabulate

import rirbench
from rirbench.metrics import nmse
from rirbench.tasks.interp.problem import hide

DATA = [
    ("sim-doa", "direction=45.6,98.9"),
    ("kth", "kept=33,mask=0"),
    ("estick", "kept=16,mask=0"),
    ("estick-repair", "mask=0"),
]


def trials(truth: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield the kind of each mask, the responses (channel, time), and the mask (channel,)."""
    channels = np.arange(len(truth))
    for dead in (len(truth) // 4, len(truth) // 2 + 1):
        yield "One channel", truth, channels != dead
    for count in (1, 3):
        yield "Both ends", truth, (channels >= count) & (channels < len(truth) - count)
    for parity in (0, 1):
        yield "Every second", truth, channels % 2 == parity
    for first, kept in [(0, [0, 3, 4, 7]), (12, [1, 2, 5, 6]), (24, [0, 1, 3, 4, 6, 7])]:
        yield "8 microphones", truth[first : first + 8], np.isin(np.arange(8), kept)


def main(*methods: str) -> None:
    rows = []
    for suite, where in DATA:
        scores: dict[str, list[list[float]]] = {}
        for case in rirbench.cases(suite, where=where):
            whole, truth = case.problem, case.truth
            for kind, rirs, observed in trials(truth[:, :1000]):
                problem = hide(rirs, observed, fs=whole.fs, spacing=whole.spacing)
                estimates = [rirbench.solve(method, problem).rirs for method in methods]
                scores.setdefault(kind, []).append(
                    [nmse(e[~observed], rirs[~observed]) for e in estimates]
                )
        rows.append(
            [suite, *(" / ".join(f"{x:.1f}" for x in np.mean(s, axis=0)) for s in scores.values())]
        )
    print(tabulate(rows, [" / ".join(methods), *scores], "pipe"))


if __name__ == "__main__":
    main(*sys.argv[1:])

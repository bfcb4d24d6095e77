"""Measure what each part of `adaptive-kernel` is worth, and how well it knows its error.

python tools/kernel_ablation.py

The second table is of KTH with every second microphone known, exactly and with errors added.
"""

from dataclasses import replace

import numpy as np
from tabulate import tabulate

import rirbench
from rirbench import metrics, scenes
from rirbench.scenes.degrade import with_gain_errors

SUBSETS = {
    "`furnished-line`": ("furnished-line", "room=0,1,2"),
    "`furnished-errors`, `all`": ("furnished-errors", "room=0,1,error=all"),
    "`kth-early`": ("kth-early", "mask=0"),
    "`estick`": ("estick", "mask=0"),
    "`r3vival`": ("r3vival", "source=0,120,240,panels=0,100,hidden=1,4"),
    "`sim-doa`": ("sim-doa", "direction=27.8,81.1,134.4"),
    "0 dB SNR": ("sim-snr", "snr=0,source=0,4,8"),
    "`sim-arc`": ("sim-arc", "room=0,1"),
}
SWITCHES = ["calibrate", "echoes", "curved", "direct", "sharpen", "denoise"]
OPTIONS = ["", "iterations=0", *(f"{switch}=false" for switch in SWITCHES)]


def within_a_deviation(case: rirbench.Case, estimate: rirbench.FieldEstimate) -> float:
    """Return the percentage of hidden samples whose error is within one stated deviation.

    Only the samples from the first arrival on count.
    """
    assert estimate.variance is not None
    hidden = ~getattr(case.problem, "observed", np.zeros(len(case.truth), bool))
    peaks = np.abs(case.truth).max(axis=0)
    is_within = (estimate.rirs - case.truth) ** 2 < estimate.variance
    return float(100 * is_within[hidden, np.argmax(peaks > 0.1 * peaks.max()) :].mean())


def careless_kth() -> str:
    """Return the table of KTH with errors of 10 mm along the line and of 1.5 dB, in five draws."""
    rows = []
    for case in rirbench.cases("kth", where="kept=33,mask=0"):
        points, truth = scenes.line(100, 0.03), case.truth[1::2]
        exact = rirbench.FieldProblem(
            rirs=case.truth[::2], positions=points[::2], targets=points[1::2], fs=case.problem.fs
        )
        careless = [
            replace(
                exact,
                rirs=with_gain_errors(exact.rirs, 1.5, rng),
                positions=exact.positions + rng.normal(0, 0.01, (50, 1)) * [1, 0, 0],
            )
            for rng in map(np.random.default_rng, range(5))
        ]
        for method in ("adaptive-kernel[calibrate=false]", "adaptive-kernel"):
            estimates = [rirbench.solve(method, problem) for problem in [exact, *careless]]
            errors = [metrics.nmse_pooled(x.rirs, truth) for x in estimates]
            within = [metrics.within_deviation(x.rirs, truth, x.variance) for x in estimates[1:]]
            room = case.conditions["room"]
            rows.append([room, f"`{method}`", errors[0], np.mean(errors[1:]), np.mean(within)])
    headings = ["Room", "Method", "Exact (dB)", "With errors (dB)", "Within one deviation (%)"]
    return tabulate(rows, headings, "pipe", floatfmt=".1f")


def main() -> None:
    names = [f"`{option}`" if option else "Everything on" for option in OPTIONS]
    table = {"": [*names, "Errors within one deviation"]}
    for title, (suite, where) in SUBSETS.items():
        cases, column = rirbench.cases(suite, where=where), []
        shares: list[float] = []
        for option in OPTIONS:
            method = f"adaptive-kernel[{option}]" if option else "adaptive-kernel"
            answers = [(case, rirbench.solve(method, case)) for case in cases]
            error = np.mean([rirbench.score(*answer)["nmse_pooled"] for answer in answers])
            column.append(f"{error:.2f}".replace("-", "−"))
            shares = shares or [within_a_deviation(*answer) for answer in answers]
        table[title] = [*column, f"{np.mean(shares):.0f}%"]
    alignment = ["left", *["right"] * len(SUBSETS)]
    print(tabulate(table, "keys", "pipe", colalign=alignment, disable_numparse=True))
    print(f"\n{careless_kth()}")


if __name__ == "__main__":
    main()

"""Measures what each part of `adaptive-kernel` is worth, and how well it knows its error.

python tools/kernel_ablation.py
"""

import numpy as np
from tabulate import tabulate

import rirbench

SUBSETS = {
    "`kth-early`": ("kth-early", "mask=0"),
    "`estick`": ("estick", "mask=0"),
    "`r3vival`": ("r3vival", "source=0,120,240,panels=0,100,hidden=1,4"),
    "`sim-doa`": ("sim-doa", "direction=27.8,81.1,134.4"),
    "0 dB SNR": ("sim-snr", "snr=0,source=0,4,8"),
    "`sim-uneven`": ("sim-uneven", "room=0,1,2"),
    "`sim-arc`": ("sim-arc", "room=0,1"),
}
SWITCHES = ["echoes", "curved", "direct", "sharpen", "denoise"]
OPTIONS = ["", "iterations=0", *(f"{switch}=false" for switch in SWITCHES)]


def within_a_deviation(case: rirbench.Case, estimate: rirbench.FieldEstimate) -> float:
    """In percent of the hidden samples, from the first arrival on."""
    assert estimate.variance is not None
    hidden = ~getattr(case.problem, "observed", np.zeros(len(case.truth), bool))
    peaks = np.abs(case.truth).max(axis=0)
    is_within = (estimate.rirs - case.truth) ** 2 < estimate.variance
    return float(100 * is_within[hidden, np.argmax(peaks > 0.1 * peaks.max()) :].mean())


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


if __name__ == "__main__":
    main()

"""Fit the thresholds of `inspect` to a rate of false alarms, and write their table.

    python tools/fit_thresholds.py [--rooms N]

Each becomes the value that its statistic passes in only that share of healthy arrays: ordinary,
gated, anechoic, band-limited and very short ones. The seeds lie below those of the docs' trials,
and the REVERB challenge's files are left out.
"""

import argparse
import math
from dataclasses import asdict

import numpy as np
import pandas as pd
from repair_scenes import UNUSUAL, healthy, unusual, with_dead_channels

from rirbench.acoustics.quantities import SPEED_OF_SOUND
from rirbench.measure.inspection.inspecting import inspect_array
from rirbench.measure.inspection.measurement import measurement_of
from rirbench.measure.inspection.thresholds import TABLE, Judge, Thresholds
from rirbench.scenes.geometry import Geometry

FALSE_ALARMS = 0.002
"""For each statistic."""

LEAST = Thresholds(
    noisy_db=6,
    clipped_db=6,
    duplicate_nats=10,
    coloured_sigmas=4,
    gain_sigmas=3,
    inverted_nats=10,
    delay_nats=10,
    misplaced_nats=10,
    roughness=0.3,
)
"""Where healthy arrays never come near, less than this is still no evidence."""


def statistics(rooms: int) -> pd.DataFrame:
    """The largest value of each, in each healthy array."""
    rows = []
    for _, scene, rng in healthy(rooms, 0, with_reverb=False):
        for each in [scene, *(unusual(scene, kind, rng) for kind in UNUSUAL)]:
            judge = Judge(Thresholds(**dict.fromkeys(asdict(LEAST), np.inf)))
            rirs, geometry = with_dead_channels(each, rng), Geometry(each.positions)
            inspect_array(measurement_of(rirs, each.fs, geometry, SPEED_OF_SOUND), judge)
            rows.append(judge.largest)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=300)
    found = statistics(parser.parse_args().rooms)
    lines = [
        "# Written by tools/fit_thresholds.py. thresholds.py says what each statistic is.",
        f"# Of {len(found):,} healthy arrays, at most {FALSE_ALARMS:.1%} pass each.",
    ]
    for name, least in asdict(LEAST).items():
        fitted = found[name].quantile(1 - FALSE_ALARMS, interpolation="higher")
        lines.append(f"{name} = {math.ceil(100 * max(fitted, least)) / 100}")
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(found.quantile([0.5, 0.99, 1 - FALSE_ALARMS, 1]).round(2).T.to_string())

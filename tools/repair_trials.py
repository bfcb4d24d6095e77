"""Print the figures of docs/inspect.md and docs/repair.md.

    python tools/repair_trials.py faults|levels|promises|speed [--method M] [--rooms N] [--seed S]

Seeds below 1000 shaped the thresholds, so the default is above them.
"""

import argparse
import logging
import resource
import time
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from repair_scenes import (
    FAULTS,
    MEASURED,
    SPEED,
    Scene,
    diffuse_hall,
    measured,
    measured_part,
    simulated,
    spoil,
)

import rirbench
from rirbench.acoustics import OCTAVES, room_parameters

SHAPES = ["uneven", "ring", "plane", "volume"]


def scenes(options: argparse.Namespace) -> Iterator[tuple[str, Scene, np.random.Generator]]:
    for number in range(options.rooms):
        seed = options.seed + number
        yield "simulated lines", simulated(seed), np.random.default_rng(seed)
        if number % 2 == 0:
            yield "measured lines", measured_part(seed // 2), np.random.default_rng(seed)
        if number % 4 == 0:
            yield (
                "other shapes",
                simulated(seed, SHAPES[number // 4 % 4]),
                np.random.default_rng(seed),
            )


def error_in(low: float, high: float, estimate: np.ndarray, truth: np.ndarray, fs: float) -> float:
    """In dB, between two frequencies."""
    frequencies = np.fft.rfftfreq(truth.shape[1], 1 / fs)
    band = (frequencies >= low) & (frequencies <= high)
    wrong, whole = (np.abs(np.fft.rfft(x)[:, band]) ** 2 for x in (estimate - truth, truth))
    return float(10 * np.log10(np.mean(wrong.sum(axis=1) / whole.sum(axis=1))))


def faults(options: argparse.Namespace) -> pd.DataFrame:
    """The percentage of trials that name the right kind and exactly the right channels."""
    rows = []
    for family, scene, rng in scenes(options):
        count = len(scene.rirs)
        healthy = scene.rirs.copy()
        healthy[rng.integers(count - 1) + np.arange(rng.integers(3))] = 0
        found = rirbench.inspect(healthy, scene.fs, positions=scene.positions)
        row = {"family": family, "no alarm": all(fault.kind == "dead" for fault in found)}
        for name, kind in FAULTS.items():
            channel = count // 2 if name.endswith("half") else int(rng.integers(count))
            rirs, channels = spoil(scene, name, channel, rng)
            found = rirbench.inspect(rirs, scene.fs, positions=scene.positions)
            row[name] = any(f.kind == kind and list(f.channels) == channels for f in found)
        rows.append(row)
    groups = pd.DataFrame(rows).groupby("family")
    return (100 * groups.mean()).assign(arrays=groups.size()).T


def levels(options: argparse.Namespace) -> pd.DataFrame:
    """The worst octave's signed mean errors, with every fifth channel dead and one pair.

    A thinned array has fewer channels, so the pattern is moved along it.
    """
    rows = []
    for name, step in product(MEASURED, (1, 2, 3)):
        scene = measured(name)
        rirs, fs, spacing, parts = scene.rirs[::step], scene.fs, 0.03 * step, []
        for start in {1: [2], 2: [1, 2, 4], 3: [1, 2, 3, 4, 5]}[step]:
            dead = sorted({*range(start, len(rirs) - 1, 5), start + 1})
            facts: dict[str, Any] = {"spacing": spacing, "missing": dead, "method": options.method}
            repaired = rirbench.interpolate(rirs, fs, full=True, **facts)
            plain = rirbench.interpolate(rirs, fs, match_energy=False, **facts)
            parts.append([x[dead] for x in (rirs, repaired.rirs, plain, repaired.variance)])
        truth, matched, plain, variance = np.concatenate(parts, axis=1)
        errors = []
        for octave in (centre for centre in OCTAVES if centre * 2**0.5 <= fs / 1.98):
            true, mine, least = (
                room_parameters(x, fs, octave, strict=False) for x in (truth, matched, plain)
            )
            edt = 100 * (mine.edt / true.edt - 1)
            gaps = [mine.level - true.level, mine.c50 - true.c50, edt, least.c50 - true.c50]
            errors.append(pd.DataFrame(gaps).mean(axis=1))
        worst = [max(column[np.isfinite(column)], key=abs) for column in np.transpose(errors)]
        low = [error_in(0, SPEED / 4 / spacing, x, truth, fs) for x in (matched, plain)]
        within = 100 * np.mean((matched - truth) ** 2 <= variance)
        rows.append([name, 3 * step, *worst, low[0] - low[1], within])
    columns = ["level dB", "C50 dB", "EDT %", "C50, least error", "cost dB", "within 1 SD %"]
    return pd.DataFrame(rows, columns=["array", "cm", *columns]).set_index(["array", "cm"])


def promises(options: argparse.Namespace) -> pd.DataFrame:
    """One or two dead channels in each array: once healthy, and once with a fault beside them."""
    rows = []
    for number, (family, scene, rng) in enumerate(scenes(options)):
        count, name = len(scene.rirs), list(FAULTS)[number % len(FAULTS)]
        facts: dict[str, Any] = {"positions": scene.positions, "method": options.method}
        gap = rng.integers(count - 1) + np.arange(1 + (count > 8 and rng.random() < 0.3))
        repaired = rirbench.interpolate(scene.rirs, scene.fs, missing=gap, full=True, **facts)
        top, mine, truth = repaired.forecast.holds_up_to, repaired.rirs[gap], scene.rirs[gap]
        # Too modest: the next octave, and a little more, would have kept the promise too.
        higher = 1.05 * max(2 * top, 250)
        is_modest = (
            higher < scene.fs / 2 and error_in(higher / 2, higher, mine, truth, scene.fs) <= -4
        )
        row = {
            "family": family,
            "healthy: kept": not top or error_in(top / 2, top, mine, truth, scene.fs) <= -4,
            "healthy: not too modest": not is_modest,
            "within 1 SD": np.mean((mine - truth) ** 2 <= repaired.variance[gap]),
        }

        channel = count // 2 if name.endswith("half") else int(rng.integers(1, count))
        dead = [channel - 1 - int(rng.integers(2)) * name.endswith("half")]
        rirs, channels = spoil(scene, name, channel, rng, spare=dead[0])
        repaired = rirbench.interpolate(rirs, scene.fs, missing=dead, full=True, **facts)
        without = rirbench.interpolate(rirs, scene.fs, missing=dead + channels, **facts)
        top, mine, truth = repaired.forecast.holds_up_to, repaired.rirs[dead], rirs[dead]
        errors = [error_in(0, scene.fs, x, truth, scene.fs) for x in (mine, without[dead])]
        row["faulty: kept"] = not top or error_in(top / 2, top, mine, truth, scene.fs) <= -4
        row["faulty: promises"] = top > 0
        row["faulty: within 1 dB of left out"] = errors[0] <= errors[1] + 1
        rows.append(row)
        if options.verbose:
            print(scene.name, name, gap, dead, np.round(errors, 1), top, *list(row.values())[1:])
    groups = pd.DataFrame(rows).groupby("family")
    return (100 * groups.mean()).assign(arrays=groups.size()).T


def speed(options: argparse.Namespace) -> pd.DataFrame:
    """CPU seconds of all but the method, which `zero` stands in for, and the peak memory so far."""
    line, plane = rirbench.scenes.line, rirbench.scenes.grid((21, 21), 0.05)
    some = plane[np.random.default_rng(0).choice(len(plane), 64, replace=False)]
    jobs: dict[str, tuple[np.ndarray, int, dict[str, Any] | None]] = {
        "inspect 64 × 1 s": (line(64, 0.03), 1, None),
        "441 targets × 1 s from 64": (some, 1, {"at": plane}),
        "256 × 2 s, 16 dead": (line(256, 0.03), 2, {"missing": range(8, 256, 16)}),
    }
    rows = {}
    for name, (positions, seconds, facts) in jobs.items():
        rirs = diffuse_hall(positions, 48_000, seconds)
        start = time.process_time()
        if facts is None:
            rirbench.inspect(rirs, 48_000, positions=positions)
        else:
            rirbench.interpolate(
                rirs, 48_000, positions=positions, method="zero", full=True, **facts
            )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        rows[name] = {"CPU s": time.process_time() - start, "GB": peak}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (faults, levels, promises, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--method", default="adaptive-kernel")
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--seed", type=int, default=10_000)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("rirbench").setLevel(logging.ERROR)
    print(trials[arguments.trial](arguments).round(1).to_string())

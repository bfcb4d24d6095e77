"""Print the results in the tables of docs/inspect.md and docs/repair.md.

Usage:
    python tools/repair_trials.py TRIAL [--method M] [--rooms N] [--seed S] [--verbose]

The thresholds were checked on seeds below 1000, so the default seed lies above them.
"""

import argparse
import logging
import resource
import time
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from forecast_scenes import forecast_jobs
from repair_scenes import (
    FAULTS,
    MEASURED,
    UNUSUAL,
    Scene,
    diffuse_hall,
    healthy,
    measured,
    spoil,
    unusual,
    with_dead_channels,
)

import rirbench
from rirbench.acoustics import OCTAVES, room_parameters
from rirbench.acoustics.onsets import onsets_of
from rirbench.acoustics.quantities import SPEED_OF_SOUND
from rirbench.measure.inspection.faults import Inspection
from rirbench.measure.inspection.inspect import inspect_array
from rirbench.measure.inspection.measurement import measurement_of
from rirbench.measure.repair.interpolate import repair_of
from rirbench.measure.repair.plan import RepairPlan
from rirbench.metrics import nmse_pooled
from rirbench.metrics.waveforms import DIRECT_ENDS_MS
from rirbench.scenes.geometry import Geometry

SEED = 10_000

KEPT_BELOW_DB = -4.0
"""A forecast holds if the real error in the octave below it is no more than this."""


def _percentages(rows: list[dict[str, Any]], by: str = "family") -> pd.DataFrame:
    table = pd.DataFrame(rows)
    groups = pd.concat([table, table.assign(**{by: "all"})]).groupby(by, sort=False)
    return (100 * groups.mean()).assign(count=groups.size()).T.astype(float)


def error_in(low: float, high: float, estimate: np.ndarray, truth: np.ndarray, fs: float) -> float:
    """Return the error in dB between the frequencies `low` and `high`, in Hz."""
    frequencies = np.fft.rfftfreq(truth.shape[1], 1 / fs)
    band = (frequencies >= low) & (frequencies <= high)
    wrong, whole = (np.abs(np.fft.rfft(x)[:, band]) ** 2 for x in (estimate - truth, truth))
    return float(10 * np.log10(np.mean(wrong.sum(axis=1) / whole.sum(axis=1))))


def alarms(options: argparse.Namespace) -> pd.DataFrame:
    """Return the percentage of healthy arrays with a false alarm, and with one that does harm."""
    rows = []
    for _, ordinary, rng in healthy(options.rooms, options.seed):
        for kind in ["ordinary", *UNUSUAL]:
            scene = ordinary if kind == "ordinary" else unusual(ordinary, kind, rng)
            rirs = with_dead_channels(scene, rng)
            faults = rirbench.inspect(rirs, scene.fs, positions=scene.positions)
            raised = [fault.describe() for fault in faults if fault.kind != "dead"]
            harm = _harm(scene, options.method) if raised else 0.0
            rows.append({"kind": kind, "alarm": bool(raised), "over 1 dB worse": harm > 1})
            if raised and options.verbose:
                print(scene.name, raised[:2], f"{harm:+.1f} dB")
    return _percentages(rows, "kind")


def _harm(scene: Scene, method: str) -> float:
    """Return the most dB that the inspection adds to the error of one of four dead channels."""
    geometry, count, harms = Geometry(scene.positions), len(scene.rirs), []
    for dead in np.unique(np.linspace(0, count - 1, 4).astype(int)):
        measurement = measurement_of(scene.rirs, scene.fs, geometry, SPEED_OF_SOUND, [dead])
        found, live = inspect_array(measurement), ~measurement.missing
        off = replace(Inspection.of_nothing(count), heard=live, usable=live)
        off.onsets = np.where(
            found.heard, found.onsets + found.lags, onsets_of(scene.rirs, scene.fs)
        )
        repairs = (
            repair_of(RepairPlan(measurement, inspection=each), method) for each in (found, off)
        )
        errors = [nmse_pooled(repair.apply().rirs[dead], scene.rirs[dead]) for repair in repairs]
        harms.append(errors[0] - errors[1])
    return max(harms)


def faults(options: argparse.Namespace) -> pd.DataFrame:
    """Return the percentage of trials that name the right kind and exactly the right channels."""
    rows = []
    for family, scene, rng in healthy(options.rooms, options.seed):
        # Its only microphones that lie 10 cm apart are each other's mirror image.
        if family == "r3vival":
            continue
        count, row = len(scene.rirs), dict[str, Any](family=family)
        for name, kind in FAULTS.items():
            channel = count // 2 if name.endswith("half") else int(rng.integers(count))
            rirs, channels = spoil(scene, name, channel, rng)
            found = rirbench.inspect(rirs, scene.fs, positions=scene.positions)
            row[name] = any(f.kind == kind and list(f.channels) == channels for f in found)
            if options.verbose and not row[name]:
                print(scene.name, name, channels, [fault.describe() for fault in found[:3]])
        rows.append(row)
    return _percentages(rows)


def levels(options: argparse.Namespace) -> pd.DataFrame:
    """Return the worst octave's signed mean errors, with every fifth channel and one pair dead.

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
        low = [error_in(0, SPEED_OF_SOUND / 4 / spacing, x, truth, fs) for x in (matched, plain)]
        within = 100 * np.mean((matched - truth) ** 2 <= variance)
        rows.append([name, 3 * step, *worst, low[0] - low[1], within])
    columns = ["level dB", "C50 dB", "EDT %", "C50, least error", "cost dB", "within 1 SD %"]
    return pd.DataFrame(rows, columns=["array", "cm", *columns]).set_index(["array", "cm"])


def _errors_below(top: float, estimate: np.ndarray, truth: np.ndarray, fs: float) -> list[float]:
    """Return the dB of error in the direct sound and in the rest, in the octave below `top` Hz."""
    after = (np.arange(truth.shape[1]) - onsets_of(truth, fs)[:, None]) / fs
    is_direct = after < DIRECT_ENDS_MS / 1000
    return [error_in(top / 2, top, estimate * s, truth * s, fs) for s in (is_direct, ~is_direct)]


def forecasts(options: argparse.Namespace) -> pd.DataFrame:
    """Return the percentage of forecasts that hold, by where the point lies."""
    rows = []
    for job in forecast_jobs(options.rooms, options.seed):
        scene, fs = job.scene, job.scene.fs
        facts = {"positions": scene.positions, "method": options.method, **job.options}
        repaired = rirbench.interpolate(scene.rirs, fs, full=True, **facts)
        forecast, wanted = repaired.forecast, list(repaired.forecast.each)
        mine, top, direct = repaired.rirs[wanted], forecast.holds_up_to, forecast.direct_holds_up_to

        def holds(top: float, spans: int = 2, job: Any = job, mine: np.ndarray = mine) -> bool:
            errors = _errors_below(top, mine, job.truth, job.scene.fs) if top else [-np.inf]
            return max(errors[:spans]) <= KEPT_BELOW_DB

        # A forecast is too modest if one more than an octave higher would have held too.
        higher = 1.05 * max(2 * top, 250)
        rows.append(
            {
                "place": job.place,
                "holds": holds(top),
                "holds of the direct sound alone": holds(direct, 1),
                "something is promised": top > 0,
                "at most an octave too modest": higher > fs / 2 or not holds(higher),
                "samples within 1 SD": np.mean(
                    (mine - job.truth) ** 2 <= repaired.variance[wanted]
                ),
            }
        )
        if options.verbose:
            errors = np.round(_errors_below(top or 250, mine, job.truth, fs), 1)
            print(scene.name, top, direct, errors, *rows[-1].values())
    return _percentages(rows, "place")


def neighbours(options: argparse.Namespace) -> pd.DataFrame:
    """Return how often the forecast and the repair hold for a dead channel beside a faulty one."""
    rows = []
    for number, (family, scene, rng) in enumerate(healthy(options.rooms, options.seed)):
        if family == "r3vival":
            continue
        count, name = len(scene.rirs), list(FAULTS)[number % len(FAULTS)]
        facts: dict[str, Any] = {"positions": scene.positions, "method": options.method}
        channel = count // 2 if name.endswith("half") else int(rng.integers(1, count))
        dead = [channel - 1 - int(rng.integers(2)) * name.endswith("half")]
        rirs, channels = spoil(scene, name, channel, rng, spare=dead[0])
        repaired = rirbench.interpolate(rirs, scene.fs, missing=dead, full=True, **facts)
        without = rirbench.interpolate(rirs, scene.fs, missing=dead + channels, **facts)
        top, mine, truth = repaired.forecast.holds_up_to, repaired.rirs[dead], rirs[dead]
        harm = nmse_pooled(mine, truth) - nmse_pooled(without[dead], truth)
        rows.append(
            {
                "family": family,
                "holds": not top or max(_errors_below(top, mine, truth, scene.fs)) <= KEPT_BELOW_DB,
                "something is promised": top > 0,
                "within 1 dB of leaving the faulty ones out": harm <= 1,
            }
        )
        if options.verbose:
            print(scene.name, name, dead, f"{harm:+.1f} dB", top, *rows[-1].values())
    return _percentages(rows)


def speed(options: argparse.Namespace) -> pd.DataFrame:
    """Return the CPU time without the method, for which `zero` stands in, and the peak memory."""
    line, plane = rirbench.scenes.line, rirbench.scenes.grid((21, 21), 0.05)
    some = plane[np.random.default_rng(0).choice(len(plane), 64, replace=False)]
    jobs: dict[str, tuple[np.ndarray, int, dict[str, Any] | None]] = {
        "inspect 64 × 1 s": (line(64, 0.03), 1, None),
        "441 targets × 1 s from 64": (some, 1, {"at": plane}),
        "256 × 2 s, 16 dead": (line(256, 0.03), 2, {"missing": range(8, 256, 16)}),
        "inspect 1,000 × 1 s": (line(1000, 0.01), 1, None),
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
    trials = {
        trial.__name__: trial for trial in (alarms, faults, levels, forecasts, neighbours, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--method", default="adaptive-kernel")
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("rirbench").setLevel(logging.ERROR)
    print(trials[arguments.trial](arguments).round(1).to_string())

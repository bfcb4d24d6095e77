"""Print how often `rirbench.parameters` gives the standard's plain values, for docs/parameters.md.

    python tools/parameter_trials.py [--trials N] [--seed N] [--sets A,B]

Half of the rooms are furnished, with T60s of 0.2 to 6 s, and half are measured. The thresholds were
tuned with the seed 0.
"""

import argparse
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import sweep_scenes
from numpy.random import Generator
from scipy import signal

import rirbench
from rirbench.acoustics import octave_filtered

FS = 16_000
SPANS_DB = {"edt": (0.1, 10.1), "t20": (5, 25), "t30": (5, 35)}
NAMES = [*SPANS_DB, "c50", "c80"]


def plain_values(rir: np.ndarray, fs: float, octave: int) -> list[float]:
    """Return ISO 3382-1's `NAMES` of a response (time,) that has no noise, by their definitions."""
    onset = np.argmax(np.abs(rir) >= 0.1 * np.abs(rir).max())
    band, delay = octave_filtered(rir, fs, octave) if octave else (rir, 0.0)
    energy = np.cumsum(band[onset:][::-1] ** 2)[::-1]
    curve, values = 10 * np.log10(energy / energy[0] + 1e-30), []
    for top, bottom in SPANS_DB.values():
        used = np.flatnonzero((curve <= -top) & (curve >= -bottom))
        slope = np.cov(used / fs, curve[used])[0] if len(used) > 1 else [np.nan] * 2
        values.append(-60 * slope[0] / slope[1])
    late = energy[[round((delay + limit) * fs) for limit in (0.05, 0.08)]]
    return [*values, *(10 * np.log10(energy[0] / late - 1))]


def with_tail(rir: np.ndarray, t60: float, rng: Generator) -> np.ndarray:
    """Continue the beginning of a response (time,) with noise that decays by 80 dB in all."""
    tail = sweep_scenes.decaying_noise(t60, max(4 / 3 * t60 - len(rir) / FS, 0.01), FS, rng)[0]
    last = rir[-FS // 40 :]
    # The noise gets the spectrum of the last samples, smoothed.
    frequencies, power = signal.welch(last, fs=FS, nperseg=32, detrend=False)
    shape = signal.firwin2(33, frequencies, np.sqrt(power), fs=FS)
    gain = last.std() * 10 ** (-3 / 80 / t60) / np.linalg.norm(shape)
    return np.r_[rir, gain * signal.fftconvolve(tail, shape, "same")]


def furnished(rng: Generator) -> np.ndarray:
    """Return two responses (2, time) of one furnished room, whose size grows with its T60."""
    t60 = 0.2 * 30 ** rng.random()
    size = np.array([7, 5, 3]) * rng.uniform(0.8, 1.2, 3) * (t60 / 0.4) ** 0.6
    source, *points = size * rng.uniform(0.15, 0.85, (3, 3))
    samples = round(FS * np.clip(t60 / 4, 0.1, 0.3))
    early = rirbench.scenes.furnished_room(
        size, t60, source, points, fs=FS, samples=samples, rng=int(rng.integers(2**31))
    )
    return np.array([with_tail(rir, t60, rng) for rir in early])


def measured(files: list[str], rng: Generator) -> np.ndarray:
    """Return two measured responses (2, time). A decay of 60 dB a second removes their noise."""
    rirs, fs = sweep_scenes.measured(str(rng.choice(files)))
    rirs = signal.resample_poly(rirs[rng.permutation(len(rirs))[:2]], FS, round(fs), axis=1)
    return rirs * 10 ** (-3 * np.arange(rirs.shape[1]) / FS)


def added(first: np.ndarray, second: np.ndarray, seconds: float, level: float) -> np.ndarray:
    """Add the `second` sound so many `seconds` later, at that `level` in dB."""
    second = 10 ** (level / 20) * np.pad(second, (round(seconds * FS), 0))
    length = max(len(first), len(second))
    return np.pad(first, (0, length - len(first))) + np.pad(second, (0, length - len(second)))


def _direct(rir: np.ndarray) -> np.ndarray:
    return rir[: np.abs(rir).argmax() + FS // 400]


def _fluttering(rirs: np.ndarray, rng: Generator) -> np.ndarray:
    period, loss, rir = rng.uniform(0.03, 0.15), rng.uniform(1.5, 5), rirs[0]
    for turn in range(1, round(70 / loss)):
        rir = added(rir, _direct(rirs[0]), turn * period, -3 - turn * loss)
    return rir


def _two_echoes(rirs: np.ndarray, rng: Generator) -> np.ndarray:
    rir = added(rirs[0], rirs[1], rng.uniform(0.1, 0.4), -rng.uniform(0, 12))
    return added(rir, rirs[0], rng.uniform(0.4, 0.9), -rng.uniform(6, 25))


SCENES: dict[str, Callable[[np.ndarray, Generator], np.ndarray]] = {
    "clean": lambda rirs, rng: rirs[0],
    "offset": lambda rirs, rng: rirs[0],
    "late echo": lambda rirs, rng: added(
        rirs[0], rirs[0], rng.uniform(0.1, 1), -rng.uniform(2, 25)
    ),
    "bare slap-back": lambda rirs, rng: added(
        rirs[0], _direct(rirs[0]), rng.uniform(0.1, 0.8), -rng.uniform(2, 20)
    ),
    "two echoes": _two_echoes,
    "flutter": _fluttering,
    "second loudspeaker": lambda rirs, rng: added(
        rirs[0], rirs[1], rng.uniform(0.03, 0.4), rng.uniform(-3, 8)
    ),
}


def errors(name: str, rirs: np.ndarray, rng: Generator) -> pd.DataFrame:
    """Return each value's `error` in just-noticeable differences, and whether it `has_reason`.

    The scene of that `name` gets noise 50 to 90 dB under its peak.
    """
    true = SCENES[name](rirs / np.linalg.norm(rirs, axis=1, keepdims=True), rng)
    true = np.pad(true / np.abs(true).max(), (rng.integers(800), rng.integers(FS // 5, FS)))
    heard = sweep_scenes.with_noise(true, 10 ** -rng.uniform(2.5, 4.5), rng)
    offset = rng.uniform(-0.2, 0.2) if name == "offset" else 0
    try:
        table = rirbench.parameters(heard + offset, FS)
    except rirbench.InputError:
        return pd.DataFrame({"error": [np.nan], "has_reason": True, "is_refused": True})
    right = np.array([plain_values(true, FS, octave) for octave in table.octave])
    noticed = np.c_[0.05 * right[:, :3], np.ones((len(right), 2))]
    # A reason that begins with no parameter's name holds for its whole row.
    has_note = [
        any(part and not re.match(r"[\w, ]+: ", part) for part in reason.split("; "))
        for reason in table.reason
    ]
    error = np.abs(table[NAMES].to_numpy() - right) / noticed
    has_reason = np.repeat(has_note, len(NAMES))
    return pd.DataFrame({"error": error.ravel(), "has_reason": has_reason, "is_refused": False})


def plainness(trials: int, seed: int, sets: list[str]) -> pd.DataFrame:
    """Tabulate, for each scene, how many values are given and how many of them are right."""
    files = sweep_scenes.room_files(*sets)
    found: dict[str, list[pd.DataFrame]] = {name: [] for name in SCENES}
    for trial in range(trials):
        rng = np.random.default_rng([seed, trial])
        rirs = measured(files, rng) if files and trial % 2 else furnished(rng)
        for name, tables in found.items():
            tables.append(errors(name, rirs, rng))
    found["all"] = [table for tables in found.values() for table in tables]
    rows = {}
    for name, tables in found.items():
        table = pd.concat(tables)
        given = table.dropna()
        plain = given.error[~given.has_reason]
        rows[name] = {
            "refused": table.is_refused.sum(),
            "given": len(given),
            "with no reason": len(plain),
            "of those, right (%)": 100 * np.mean(plain <= 1),
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--sets", default="kth,r3vival,reverb")
    options = parser.parse_args()
    print(plainness(options.trials, options.seed, options.sets.split(",")).round(1).to_string())

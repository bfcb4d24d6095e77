"""Print the results in docs/measuring.md.

    python tools/sweep_trials.py refusals|round_trips|agreement|endings [--trials N] [--sets A,B]

The thresholds were tuned on kth, estick and r3vival, with the `train` readers and other seeds.
"""

import argparse
import logging
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import sweep_scenes as scenes

import rirbench
from rirbench import InputError
from rirbench.acoustics import octave_filtered, onset
from rirbench.measure.responses import check_responses

SEED = 10_000
PARAMETERS = ["edt", "t20", "t30", "c50", "c80", "d50"]


def is_refused(signals: np.ndarray, fs: float) -> bool:
    try:
        check_responses(signals, fs)
    except InputError:
        return True
    return False


def some_channels(
    files: list[str], trial: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return measured responses and their rate: one channel in even trials, and five in odd."""
    rirs, fs = scenes.measured(files[trial // 2 % len(files)])
    return rirs[rng.permutation(len(rirs))[: 5 if trial % 2 else 1]], fs


def refusals(options: argparse.Namespace) -> pd.DataFrame:
    """Count how often each kind of recording, and of response, is refused as a recording."""
    files, rows = scenes.room_files(*options.sets), {}
    sounds = scenes.SOUNDS | {
        "speech, 1 to 6 s": partial(scenes.speech, "test"),
        "one word": partial(scenes.word, "test"),
    }
    for kind, name in enumerate([*sounds, *scenes.RESPONSES]):
        refused = 0
        for trial in range(options.trials):
            rng = np.random.default_rng([SEED, kind, trial])
            rirs, fs = some_channels(files, trial, rng)
            if name in sounds:
                signals = scenes.recording(sounds[name](fs, rng), rirs, fs, rng)
            else:
                signals = scenes.RESPONSES[name](rirs, fs, rng)
            refused += is_refused(signals, fs)
        rows["recording" if name in sounds else "response", name] = refused, options.trials
    for name in scenes.SETS:
        arrays = map(scenes.measured, scenes.room_files(name))
        refused_each = [is_refused(part, fs) for rirs, fs in arrays for part in [rirs, *rirs]]
        rows["response", f"{name}: each file and channel"] = sum(refused_each), len(refused_each)
    return pd.DataFrame(rows, ["refused", "of"]).T


def round_trip(
    name: str, excitation: str, seed: int, harmonic: float = 0.05
) -> tuple[np.ndarray, rirbench.Deconvolved]:
    """Return two channels of a measured room, 5 to 500 ms late, and their deconvolution."""
    rng = np.random.default_rng([SEED, seed])
    rirs, fs = scenes.measured(name)
    rirs, sound = rirs[rng.permutation(len(rirs))[:2]], scenes.EXCITATIONS[excitation](fs, rng)
    latency = round(rng.uniform(0.005, 0.5) * fs)
    heard = scenes.measurement(sound, rirs, latency, rng, harmonic)
    return np.pad(rirs, [(0, 0), (latency, 0)]), rirbench.deconvolve(heard, sound, fs, full=True)


def some_files(name: str, count: int) -> list[str]:
    files = scenes.room_files(name)
    return files[:: -(-len(files) // count)]


def round_trips(options: argparse.Namespace) -> pd.DataFrame:
    """Tabulate the worst channel's error within the band in dB, over up to six files a set."""
    rows: dict[tuple[str, str], dict[str, float]] = {}
    for excitation, harmonic, name in product(scenes.EXCITATIONS, (0.05, 0), options.sets):
        trips = (
            round_trip(file, excitation, seed, harmonic)
            for seed, file in enumerate(some_files(name, min(options.trials, 6)))
        )
        errors = [scenes.error_within(back.band, back.rirs, true, back.fs) for true, back in trips]
        rows.setdefault((excitation, f"{harmonic:.0%}"), {})[name] = max(errors)
    return pd.DataFrame(rows).T


def pyrato_parameters(rir: np.ndarray, fs: float, octave: int) -> list[float]:
    """Return pyrato's `PARAMETERS`, or NaN if it fails.

    It uses Lundeby's truncation, with Chu's subtraction of the noise.
    """
    import pyfar
    import pyrato

    band, delay = octave_filtered(rir, fs, octave) if octave else (rir, 0.0)
    signal, read = pyfar.Signal(band[onset(rir, fs) :], fs), pyrato.parameters
    with warnings.catch_warnings(action="ignore"):
        try:
            curve = pyrato.edc.energy_decay_curve_chu_lundeby(
                signal, smoothing_parameter=octave or "broadband", time_shift=False
            )
            spans = "EDT", "T20", "T30"
            values = [read.reverberation_time_linear_regression(curve, span) for span in spans]
            values += [read.clarity(curve, 1000 * delay + limit) for limit in (50, 80)]
            values.append(read.definition(curve, 1000 * delay + 50))
        except ValueError:
            return [np.nan] * len(PARAMETERS)
    return [float(np.ravel(value)[0]) for value in values]


def differences(file: str, seed: int) -> pd.DataFrame:
    """Return our parameters after a sweep, minus pyrato's for the original response.

    Times are in percent, and the rest in dB. There is a row for each channel and each octave within
    the sweep's band.
    """
    true, back = round_trip(file, "exponential sweep, 5 s", seed)
    table = rirbench.parameters(back.rirs, back.fs).set_index(["channel", "octave"])[PARAMETERS]
    octaves = table.index.get_level_values("octave")
    table = table[(octaves > 0) & (octaves * np.sqrt(2) < back.band[1])]
    theirs = np.array([pyrato_parameters(true[row], back.fs, x) for row, x in table.index])
    found = table - theirs
    found[PARAMETERS[:3]] *= 100 / theirs[:, :3]
    found["d50"] = 10 * np.log10(table.d50 / theirs[:, -1])
    return found


def agreement(options: argparse.Namespace) -> pd.DataFrame:
    """Count, for each set and parameter, the octaves in which we agree with pyrato."""
    rows = {}
    for name in options.sets:
        files = some_files(name, options.trials)
        found = pd.concat([differences(file, seed) for seed, file in enumerate(files)]).abs()
        for parameter in PARAMETERS:
            given, limit = found[parameter].dropna(), 5 if parameter in PARAMETERS[:3] else 0.5
            rows[name, parameter] = {
                "octaves": len(found),
                "both give": len(given),
                "within 5% or 0.5 dB": np.sum(given <= limit),
                "median": given.median(),
                "worst": given.max(),
            }
    return pd.DataFrame(rows).T


def endings(options: argparse.Namespace) -> pd.DataFrame:
    """Compare T20 and T30 of noisy exponential decays after each edit with the clean decays'."""
    rows, fs = {}, 16_000
    for kind, (name, edit) in enumerate(scenes.EDITS.items()):
        errors = []
        for trial in range(options.trials):
            rng = np.random.default_rng([SEED, kind, trial])
            t60 = rng.uniform(0.3, 1.5)
            clean = scenes.decaying_noise(t60, 4 * t60, fs, rng)
            noisy = scenes.with_noise(clean, 10 ** -rng.uniform(1.5, 3.5), rng)
            edited = edit(noisy[:, : round(rng.uniform(0.6, 4) * t60 * fs)], fs, rng)
            found, true = (rirbench.parameters(x, fs)[["t20", "t30"]] for x in (edited, clean))
            errors.append(100 * np.ravel(found / true - 1))
        given = pd.Series(np.abs(errors).ravel()).dropna()
        rows[name] = {
            "given (%)": 100 * len(given) / np.size(errors),
            "of those, within 5% (%)": 100 * np.mean(given <= 5),
            "worst (%)": given.max(),
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (refusals, round_trips, agreement, endings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--trials", type=int, default=96)
    parser.add_argument("--sets", type=lambda text: text.split(","), default=None)
    arguments = parser.parse_args()
    arguments.sets = arguments.sets or (
        ["reverb"] if arguments.trial == "refusals" else scenes.SETS
    )
    logging.getLogger("rirbench").setLevel(logging.ERROR)
    print(trials[arguments.trial](arguments).round(2).to_string())

"""Print the results in docs/measuring.md, and some of those in docs/parameters.md.

    python tools/sweep_trials.py refusals|round_trips|agreement|endings|mishaps
        [--trials N] [--sets A,B]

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
from scipy import signal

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


def plain_parameters(rir: np.ndarray, fs: float, octave: int) -> list[float]:
    """Return `PARAMETERS` by the plain definitions of ISO 3382-1, with none of rirbench's code.

    The response `rir` (time,) is taken to have no noise. Early and late sound are parted before the
    octave's filter, which the standard prefers. As in pyrato, EDT begins 0.1 dB down, which leaves
    out the filter's delay.
    """
    rir = rir[np.argmax(np.abs(rir) >= 0.1 * np.abs(rir).max()) :]
    edges = 1000 * 10 ** (0.3 * (np.log2((octave or 1000) / 1000) + np.array([-0.5, 0.5])))

    def power(part: np.ndarray) -> np.ndarray:
        if not octave:
            return part**2
        sections = signal.butter(4, edges, "band", fs=fs, output="sos")
        return signal.sosfilt(sections, np.pad(part, (0, round(0.1 * fs)))) ** 2

    curve = np.cumsum(power(rir)[::-1])[::-1]
    levels, values = 10 * np.log10(curve / curve[0] + 1e-30), []
    for top, bottom in (-0.1, -10.1), (-5, -25), (-5, -35):
        used = np.flatnonzero((levels <= top) & (levels >= bottom))
        values.append(-60 / np.polyfit(used / fs, levels[used], 1)[0] if len(used) > 1 else np.nan)
    for limit in round(0.05 * fs), round(0.08 * fs):
        values.append(10 * np.log10(power(rir[:limit]).sum() / power(rir[limit:]).sum()))
    return [*values, 1 / (1 + 10 ** (-values[3] / 10))]


def plain_errors(table: pd.DataFrame, true: np.ndarray, fs: float, lowest: float) -> pd.DataFrame:
    """Return the errors of one channel's `table` against the `true` response, in 5% or in dB.

    There is a row for each octave that a sweep from `lowest` Hz covers, and a broadband row.
    """
    found = table[table.octave * np.sqrt(2) < 0.45 * fs].set_index("octave")[PARAMETERS]
    # Only the sweep's band of the true response can come back.
    spectrum = np.fft.rfft(np.pad(true, round(0.1 * fs)))
    frequencies = np.linspace(0, fs / 2, len(spectrum))
    outside = np.maximum(lowest / np.maximum(frequencies, 1), frequencies / (0.44 * fs))
    within = np.fft.irfft(spectrum / np.sqrt(1 + outside**40))
    plain = np.array([plain_parameters(within, fs, octave) for octave in found.index])
    errors = found - plain
    errors[PARAMETERS[:3]] /= 0.05 * plain[:, :3]
    errors["d50"] = 10 * np.log10(found.d50 / plain[:, -1])
    return errors


def true_room(trial: int, sets: list[str], rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return a response (1, time) and its rate: furnished, or in odd trials from one of `sets`.

    A measured response has noise of its own, which has no plain parameters. So it is faded as if
    its room were a little drier, by 40 dB a second.
    """
    if trial % 2 and sets:
        rirs, fs = scenes.measured(rng.choice(scenes.room_files(sets[trial // 2 % len(sets)])))
        return rirs[[rng.integers(len(rirs))]] * 0.01 ** (np.arange(rirs.shape[1]) / fs), fs
    return scenes.furnished(0.2 * 30 ** rng.random(), 16_000, rng), 16_000


def mishap(kind: str, rirs: np.ndarray, fs: float, rng: np.random.Generator) -> dict[str, int]:
    """Count what comes of one take: an alarm, or its parameters and how many are right."""
    true, sweep, heard = scenes.take(kind, rirs, fs, rng)
    try:
        back = rirbench.deconvolve(heard, sweep, fs, full=True)
        if back.warnings():
            return {"named": 1}
        table = rirbench.parameters(back.rirs, fs)
    except InputError:
        return {"refused": 1}
    errors = plain_errors(table, true[0], fs, back.band[0])
    # A reason that names no parameter, such as a sound that was cut off, is a warning on its row.
    is_plain = [
        all(":" in part for part in reason.split("; ") if part)
        for reason in table.set_index("octave").reason[errors.index]
    ]
    judged = errors[is_plain].abs()
    return {
        "values": errors.count().sum(),
        "unflagged": judged.count().sum(),
        "right": (judged <= 1).sum().sum(),
    }


def mishaps(options: argparse.Namespace) -> pd.DataFrame:
    """Count the alarms for each kind of take, and the unflagged values within 5% or 1 dB."""
    rows = []
    for trial in range(options.trials):
        rirs, fs = true_room(trial, options.sets, np.random.default_rng([SEED, trial]))
        for number, kind in enumerate(scenes.TAKES):
            rng = np.random.default_rng([SEED, trial, number + 1])
            rows.append({"kind": kind, "takes": 1, **mishap(kind, rirs, fs, rng)})
    columns = ["kind", "takes", "refused", "named", "values", "unflagged", "right"]
    table = pd.DataFrame(rows, columns=columns)
    counts = table.groupby("kind", sort=False).sum().astype(int)
    counts.loc["all"] = counts.sum()
    return counts.assign(**{"right (%)": 100 * counts.right / counts.unflagged})


if __name__ == "__main__":
    trials = {
        trial.__name__: trial for trial in (refusals, round_trips, agreement, endings, mishaps)
    }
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

"""Measure `locate` and `track` on simulated meetings, for the results in docs/locate.md.

    python tools/locate_trials.py talkers    two who take turns, one alone, and the track
    python tools/locate_trials.py arrays     3 to 8 microphones, beside pyroomacoustics
    python tools/locate_trials.py hour       the time and memory of an hour's track

The rooms are no suite's, and the readers are the `test` ones. Tune with `--split validation`, which
also has other rooms.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyroomacoustics as pra
import soundfile
from scipy.signal import resample_poly

import rirbench
from rirbench import scenes
from rirbench.hashing import seed_from
from rirbench.scenes import FS, signals

SNR = 20
Talker = tuple[np.ndarray, np.ndarray]
"""A talker is an azimuth and an elevation, and the responses (microphone, time)."""

Room = tuple[dict[str, Any], Callable[[], Talker]]
"""A room is the geometry as `locate` takes it, and a function that draws a talker."""


def speech(split: Any, reader: int, seconds: float, rng: np.random.Generator) -> np.ndarray:
    readers = signals.utterances(split)
    clip = signals.speech_clip(readers[reader % len(readers)], rng, seconds)
    return np.pad(clip / clip.std(), (0, FS // 2))


def with_noise(heard: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return scenes.mix(heard, rng.standard_normal(heard.shape), SNR)


def angles(pair: np.ndarray, source: np.ndarray) -> np.ndarray:
    truth = scenes.bearing_of(pair, source, scenes.SPEED_OF_SOUND)
    return np.array([truth.azimuth, truth.elevation], float)


def angles_around(table: scenes.Table) -> np.ndarray:
    """Return the talker's azimuth and elevation, in the frame that an array uses."""
    x, y, z = table.source - table.microphones.mean(axis=0) * [1, 1, 0]
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


def are_apart(talkers: list[Talker]) -> bool:
    vectors = [scenes.direction(*bearing) for bearing, _ in talkers]
    return all(a @ b <= np.cos(np.radians(40)) for a, b in combinations(vectors, 2))


def on_a_floor(rng: np.random.Generator) -> Room:
    """Draw a pair near a floor, as in the suite `surface`."""
    scene = scenes.draw_scene(rng, scenes.Ranges())

    def talker() -> Talker:
        source = scenes.draw_source(rng, scene.size, scene.microphones)
        responses = scenes.response_parts(replace(scene, source=source), rng).sum(axis=0)
        return angles(scene.microphones, source), responses

    return {"spacing": 0.1, "heights": scene.microphones[:, 2]}, talker


def at_a_table(rng: np.random.Generator) -> Room:
    """Draw a pair on a table, 10 cm apart and 3 to 15 cm high, tilted by up to 25°."""
    heights = rng.uniform(0.03, 0.11) + rng.permutation([0, rng.uniform(0, 0.04)])
    table = scenes.draw_table(rng, scenes.microphones_in_frame(0.1, heights))

    def talker() -> Talker:
        seated = scenes.with_talker(table, rng)
        return angles(table.microphones, seated.source), scenes.table_responses(seated, rng).sum(0)

    return {"spacing": 0.1, "heights": heights}, talker


def errors(answers: Any, truth: np.ndarray) -> np.ndarray:
    """Return the errors (..., 2) of the azimuth, around the circle, and of the elevation."""
    return np.abs((np.array(answers, float) - truth + 180) % 360 - 180)


def meeting(room: Room, split: str, rng: np.random.Generator) -> dict[str, float]:
    facts, draw = room
    first, second = draw(), draw()
    while not are_apart([first, second]):
        first, second = draw(), draw()
    reader = int(rng.integers(50))
    voices = [speech(split, reader + turn % 2, rng.uniform(2.5, 4), rng) for turn in range(4)]
    turns = [scenes.record(voice, (first, second)[n % 2][1]) for n, voice in enumerate(voices)]
    heard = with_noise(np.concatenate(turns, axis=1), rng)
    answer = rirbench.locate(heard, FS, **facts)
    found = [(source.azimuth, source.elevation) for source in (answer, *answer.others)]
    worst = max(errors(found, truth).max(axis=1).min() for truth, _ in (first, second))
    alone = with_noise(scenes.record(np.concatenate(voices), first[1]), rng)

    track = rirbench.track(heard, FS, **facts, window=1.0, hop=1.0)
    who = np.concatenate([np.full(len(voice), n % 2) for n, voice in enumerate(voices)])
    power = np.concatenate(voices) ** 2
    hits, sure = [], []
    for row in track.itertuples():
        span = slice(round((row.time - 0.5) * FS), round((row.time + 0.5) * FS))
        energies = np.bincount(who[span], power[span], 2) / FS
        if energies.max() > 0.1:  # That is a tenth of the speech's mean power.
            truths = [x[0] for x, energy in zip((first, second), energies, strict=True) if energy]
            hits.append(min(errors([row.azimuth, row.elevation], x).max() for x in truths) < 10)
            sure.append(row.confidence >= 0.8)
    return {
        "Both talkers, within 10°": worst < 10,
        "Within 20°": worst < 20,
        "A third source": len(found) > 2,
        "A second source for one talker": bool(rirbench.locate(alone, FS, **facts).others),
        "Windows within 10°": float(np.mean(hits)),
        "Confident windows": float(np.mean(sure)),
        "Confident and wrong": float(np.mean(np.array(sure) & ~np.array(hits))),
    }


def talkers(split: str, count: int) -> None:
    columns = {}
    for draw in (on_a_floor, at_a_table):
        rngs = (np.random.default_rng(seed_from("talkers", split, n)) for n in range(count))
        rows = pd.DataFrame([meeting(draw(rng), split, rng) for rng in rngs])
        columns[draw.__name__.replace("_", " ")] = 100 * rows.mean()
    print(pd.DataFrame(columns).to_markdown(floatfmt=".1f"))


def rival(name: str, heard: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """Locate with pyroomacoustics, on a grid of 2° over the half space, from 500 to 7000 Hz."""
    finder = pra.doa.algorithms[name](
        (points - points.mean(axis=0)).T,
        FS,
        256,
        c=scenes.SPEED_OF_SOUND,
        dim=3,
        azimuth=np.radians(np.arange(1, 360, 2)),
        colatitude=np.radians(np.arange(1, 90, 2)),
    )
    spectra = pra.transform.stft.analysis(heard.T, 256, 128, pra.hann(256)).transpose(2, 1, 0)
    finder.locate_sources(spectra, freq_range=[500, 7000])
    return np.degrees(finder.azimuth_recon[0]), 90 - np.degrees(finder.colatitude_recon[0])


def arrays(split: str, count: int, rivals: bool = True) -> None:
    """Compare methods on rings of 4 to 10 cm radius, 1 to 12 cm high. Half have uneven heights."""
    rows = []
    for number in range(count):
        rng, size = np.random.default_rng(seed_from("arrays", split, number)), 3 + number % 6
        around = rng.uniform(0, 360) + np.arange(size) * 360 / size
        ring = rng.uniform(0.04, 0.1) * scenes.direction(around, 0)
        ring[:, 2] = rng.uniform(0.01, 0.12) + rng.uniform(0, 0.04, size) * (number // 6 % 2)
        table = scenes.draw_table(rng, ring)
        responses = scenes.table_responses(table, rng).sum(axis=0)
        heard = with_noise(scenes.record(speech(split, number, 1.4, rng), responses), rng)
        truth = angles_around(table)
        for name in ("echo-search", "gcc-phat", *(["NormMUSIC", "SRP"] if rivals else [])):
            if name.islower():
                answer = rirbench.locate(heard, FS, positions=ring, method=name)
                found, confidence = (answer.azimuth, answer.elevation), answer.confidence
            else:
                found, confidence = rival(name, heard, ring), None
            azimuth, elevation = errors(found, truth)
            rows.append((name, azimuth, elevation, max(azimuth, elevation) < 10, confidence))
    results = pd.DataFrame(rows, columns=["Method", "azimuth", "elevation", "right", "confidence"])
    summaries = {
        name: {
            "Both under 10°, %": 100 * part.right.mean(),
            "Azimuth, %": 100 * (part.azimuth < 10).mean(),
            "Elevation, %": 100 * (part.elevation < 10).mean(),
            "Median azimuth error, °": part.azimuth.median(),
            "Median elevation error, °": part.elevation.median(),
            "Confident, %": 100 * (part.confidence >= 0.8).mean(),
            "Of those right, %": 100 * part.right[part.confidence >= 0.8].mean(),
        }
        for name, part in results.groupby("Method", sort=False)
    }
    print(pd.DataFrame(summaries).to_markdown(floatfmt=".1f"))


def hour(split: str, minutes: int) -> None:
    """Time a long recording at 48 kHz, in half of which someone talks."""
    rng = np.random.default_rng(seed_from("hour", split))
    facts, draw = at_a_table(rng)
    turns = [scenes.record(speech(split, n, 5, rng), draw()[1]) for n in range(6)]
    heard = np.concatenate(turns, axis=1)[:, : 30 * FS]
    minute = resample_poly(np.pad(heard, [(0, 0), (0, 60 * FS - heard.shape[1])]), 3, 1, axis=1)
    minute = with_noise(minute, rng)
    with tempfile.TemporaryDirectory() as folder:
        with soundfile.SoundFile(path := Path(folder, "hour.wav"), "w", 3 * FS, 2) as file:
            for _ in range(minutes):
                file.write(minute.T / np.abs(minute).max())
        command = [sys.executable, "-m", "rirbench", "locate", str(path), "--spacing", "0.1"]
        command += ["--heights", ",".join(map(str, facts["heights"]))]
        for name, options in [("track", ["--window", "1", "--hop", "0.5"]), ("locate", [])]:
            start = time.perf_counter()
            process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds = usage.ru_utime + usage.ru_stime
            print(
                f"{name}: {seconds:.0f} s of CPU ({60 * minutes / seconds:.0f} × real time), "
                f"{time.perf_counter() - start:.0f} s in all, {usage.ru_maxrss / 2**20:.2f} GB"
            )


def run_chosen(**trials: tuple[Callable[[str, int], None], int]) -> None:
    """Run the trial that the command line names. Each is a function and its default count."""
    parser = argparse.ArgumentParser()
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--split", choices=["test", "validation", "train"], default="test")
    parser.add_argument("--count", type=int, help="Rooms; minutes of `hour`; seconds of `live`.")
    given = parser.parse_args()
    trial, count = trials[given.trial]
    trial(given.split, given.count or count)


if __name__ == "__main__":
    run_chosen(talkers=(talkers, 40), arrays=(arrays, 120), hour=(hour, 60))

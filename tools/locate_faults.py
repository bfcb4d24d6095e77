"""Measure `locate` on crowds, bad wiring and a live stream, for the results in docs/locate.md.

    python tools/locate_faults.py crowds    four microphones, and up to three talkers at once
    python tools/locate_faults.py wiring    faults of the channels, and false alarms
    python tools/locate_faults.py live      how late the rows of a live track come

The rooms and the readers are as in `locate_trials.py`.
"""

import io
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from locate_trials import Talker, angles_around, are_apart, errors, run_chosen, speech, with_noise

import rirbench
from rirbench import scenes
from rirbench.hashing import seed_from
from rirbench.scenes import FS


def ring_room(
    size: int, number: int, rng: np.random.Generator
) -> tuple[np.ndarray, Iterator[Talker]]:
    """Draw a level ring of 3 to 8 cm radius, 1 to 10 cm above a table or a floor, and talkers."""
    ring = rng.uniform(0.03, 0.08) * scenes.direction(
        rng.uniform(0, 360) + np.arange(size) * 360 / size, 0
    )
    ring[:, 2] = rng.uniform(0.01, 0.1)
    table = scenes.draw_table(rng, ring)
    room, t60 = rng.uniform([5.5, 5.5, 2.6], [9, 8, 3.5]), rng.uniform(0.3, 0.6)
    middle, seed = room * [0.5, 0.5, 0] + rng.uniform(-0.4, 0.4, 3) * [1, 1, 0], rng.integers(2**32)

    def talkers() -> Iterator[Talker]:
        while True:
            if number % 2:
                bearing = rng.uniform([0, 15], [360, 55])
                source = middle + rng.uniform(1.2, 2.2) * scenes.direction(*bearing)
                facts: dict[str, Any] = {"fs": FS, "samples": 4096, "rng": seed, "facing": middle}
                yield bearing, scenes.furnished_room(room, t60, source, middle + ring, **facts)
            else:
                seated = scenes.with_talker(table, rng)
                yield angles_around(seated), scenes.table_responses(seated, rng).sum(axis=0)

    return ring, talkers()


def crowd(count: int, split: str, number: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Return a recording of 3 s by four microphones, their positions, and the talkers' bearings."""
    rng = np.random.default_rng(seed_from("crowds", split, count, number))
    ring, draw = ring_room(4, number, rng)
    while not are_apart(talkers := [next(draw) for _ in range(count)]):
        pass
    voices = [
        np.resize(speech(split, number + n, 3, rng)[: -FS // 2], 3 * FS) for n in range(count)
    ]
    heard = [scenes.record(voice, x[1]) for voice, x in zip(voices, talkers, strict=True)]
    mixed = np.sum([x / x.std() * 10 ** rng.uniform(-0.075, 0.075) for x in heard], axis=0)
    return with_noise(mixed, rng), ring, [bearing for bearing, _ in talkers]


def crowd_results(answer: rirbench.SslEstimate, truths: list[np.ndarray]) -> dict[str, Any]:
    sources = (answer, *answer.others)
    found = [(source.azimuth, source.elevation) for source in sources]
    is_near = np.array([errors(found, truth).max(axis=1) < 10 for truth in truths])
    is_sure = np.array([source.confidence for source in sources]) >= 0.8
    return {
        "The first is a talker": is_near[:, 0].any(),
        "All are found": is_near.any(axis=1).all(),
        "A source too many": len(sources) > len(truths),
        "Confident sources": is_sure,
        "Of those right": is_near[:, is_sure].any(axis=0),
    }


def percent(rows: list[dict[str, Any]]) -> dict[str, float]:
    columns = {name: np.hstack([row[name] for row in rows]) for name in rows[0]}
    return {name: 100 * x.mean() if len(x) else np.nan for name, x in columns.items()}


def crowds(split: str, rooms: int) -> None:
    columns = {}
    for count, title in enumerate(["One talker", "Two", "Three"], start=1):
        made = (crowd(count, split, number) for number in range(rooms))
        columns[title] = percent(
            [crowd_results(rirbench.locate(x, FS, positions=ring), y) for x, ring, y in made]
        )
    print(pd.DataFrame(columns).to_markdown(floatfmt=".0f"))


def _idle(heard: np.ndarray, count: int) -> np.ndarray:
    return 1e-3 * heard.std() * np.random.default_rng(0).standard_normal(heard[:count].shape)


def _late(heard: np.ndarray, count: int) -> np.ndarray:
    return np.r_[np.roll(heard[:count], 1, axis=1), heard[count:]]


FAULTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "None": lambda x: x,
    "Shifted by an idle channel": lambda x: np.r_[_idle(x, 1), x[:-1]],
    "One inverted": lambda x: np.r_[-x[:1], x[1:]],
    "One repeated": lambda x: np.r_[x[1:2], x[1:]],
    "One 12 dB down": lambda x: np.r_[x[:1] / 4, x[1:]],
    "One a sample late": lambda x: _late(x, 1),
    "Half of them a sample late": lambda x: _late(x, len(x) // 2),
}
NAMES = ("is heard by", "inverted", "identical", "The gain", "--delays")


def wiring(split: str, rooms: int) -> None:
    """Print how often each fault is named, and the answer confident and right, or wrong."""
    columns = {}
    for size in (4, 6):
        rows: dict[str, list[dict[str, bool]]] = {name: [] for name in FAULTS}
        for number in range(rooms):
            rng = np.random.default_rng(seed_from("wiring", split, size, number))
            ring, draw = ring_room(size, number, rng)
            truth, responses = next(draw)
            heard = with_noise(scenes.record(speech(split, number, 1.4, rng), responses), rng)
            for name, spoil in FAULTS.items():
                answer = rirbench.locate(spoil(heard), FS, positions=ring)
                is_right = errors([answer.azimuth, answer.elevation], truth).max() < 10
                is_sure = (answer.confidence or 0) >= 0.8
                rows[name].append(
                    {
                        "named": any(word in (answer.note or "") for word in NAMES),
                        "right": is_sure and is_right,
                        "wrong": is_sure and not is_right,
                    }
                )
        columns[f"{size} microphones"] = {
            name: " / ".join(f"{x:.0f}" for x in percent(part).values())
            for name, part in rows.items()
        }
    print(pd.DataFrame(columns).to_markdown())


def live(split: str, seconds: int) -> None:
    """Print how late the rows of a track come, for four microphones that are fed in real time."""
    heard, ring, _ = crowd(1, split, 0)
    soundfile.write(buffer := io.BytesIO(), heard.T / np.abs(heard).max(), FS, format="WAV")
    header, samples = buffer.getvalue()[:40] + b"\xff" * 4, buffer.getvalue()[44:]
    folder = tempfile.TemporaryDirectory()
    np.savetxt(table := Path(folder.name, "ring.csv"), ring, delimiter=",")
    command = [sys.executable, "-m", "rirbench", "locate", "-", "--positions", str(table)]
    with folder, Popen([*command, "--window", "1"], stdin=PIPE, stdout=PIPE) as process:
        sink, rows = process.stdin, process.stdout
        assert sink and rows
        start, block = time.perf_counter(), 8 * FS // 50

        def feed() -> None:
            sink.write(header)
            for index in range(50 * seconds):
                time.sleep(max(start + (index + 1) / 50 - time.perf_counter(), 0))
                sink.write(samples[index * block % len(samples) :][:block])
                sink.flush()
            sink.close()

        threading.Thread(target=feed).start()
        rows.readline()
        ends = ((float(line.split(b",")[0]) + 0.5, time.perf_counter()) for line in rows)
        lags = np.array([(end, now - start - end) for end, now in ends])
    caught_up = lags[np.argmax(lags[:, 1] < 0.3) :]
    print(f"The first row came {lags[0, 1]:.1f} s late. From {caught_up[0, 0]:.1f} s on, the")
    median, worst = np.quantile(caught_up[:, 1], [0.5, 1])
    print(f"median was {median:.2f} s and the worst {worst:.2f}.")


if __name__ == "__main__":
    run_chosen(crowds=(crowds, 100), wiring=(wiring, 40), live=(live, 20))

"""Measure `locate` on arrays that are far from any surface, for the results in docs/locate.md.

    python tools/locate_stands.py peers       rings of 4 to 8, beside pyroomacoustics
    python tools/locate_stands.py slow        the same, beside its slow methods
    python tools/locate_stands.py settings    the same, with each setting of its fast ones
    python tools/locate_stands.py unlike      the confidence, on what it was not tuned on
    python tools/locate_stands.py measured    the measured arrays of R3VIVAL and REVERB
    python tools/locate_stands.py crowds      up to three talkers at once
    python tools/locate_stands.py wiring      faults of the channels, and false alarms

Tune with `--split train`, which has other rooms and readers than the default, `test`.
"""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import pyroomacoustics as pra
import soundfile
from locate_faults import FAULTS, NAMES, percent
from locate_trials import errors, run_chosen, speech
from scipy.signal import resample_poly
from scipy.spatial.transform import Rotation

import rirbench
from rirbench import scenes
from rirbench.formats import downloads
from rirbench.hashing import seed_from
from rirbench.scenes import FS, signals
from rirbench.scenes.measured import r3vival

Rng = np.random.Generator
SECONDS = 1.4


def ring(size: int, rng: Rng, radii: tuple[float, float] = (0.03, 0.1)) -> np.ndarray:
    around = rng.uniform(0, 360) + np.arange(size) * 360 / size
    return rng.uniform(*radii) * scenes.direction(around, 0)


def tilted(size: int, rng: Rng) -> np.ndarray:
    return Rotation.from_quat(rng.standard_normal(4)).apply(ring(size, rng))


def solid(size: int, rng: Rng) -> np.ndarray:
    """Spread the microphones evenly over an open sphere, along a spiral."""
    heights = (2 * np.arange(size) + 1) / size - 1
    points = scenes.direction(137.5 * np.arange(size), np.degrees(np.arcsin(heights)))
    return Rotation.from_quat(rng.standard_normal(4)).apply(rng.uniform(0.03, 0.1) * points)


def line(size: int, rng: Rng) -> np.ndarray:
    return np.outer(
        np.arange(size), rng.uniform(0.02, 0.06) * scenes.direction(rng.uniform(0, 360), 0)
    )


def voice(split: str, number: int, rng: Rng, seconds: float = SECONDS) -> np.ndarray:
    return speech(split, number, seconds, rng)[: -FS // 2]


def hiss(split: str, number: int, rng: Rng) -> np.ndarray:
    return signals.pink_noise(round(SECONDS * FS), 300, rng)


def notes(split: str, number: int, rng: Rng) -> np.ndarray:
    """Play four plucked notes, each with eight harmonics."""
    times = np.arange(round(SECONDS * FS / 4)) / FS
    pitches = rng.uniform(150, 800, (4, 1, 1)) * np.arange(1, 9)[:, None]
    waves = np.sin(2 * np.pi * pitches * times) / np.arange(1, 9)[:, None] ** 1.5
    return np.ravel(waves.sum(axis=1) * np.exp(-6 * times) * np.minimum(times / 0.01, 1))


def tone(split: str, number: int, rng: Rng) -> np.ndarray:
    return np.sin(2 * np.pi * rng.uniform(300, 4000) * np.arange(round(SECONDS * FS)) / FS)


def telephone(split: str, number: int, rng: Rng) -> np.ndarray:
    return signals.band_pass(voice(split, number, rng), (300, 3400))


@dataclass(frozen=True)
class Kind:
    """A kind of trial. The defaults are the rings that `locate` was tuned on."""

    shape: Callable[[int, Rng], np.ndarray] = ring
    t60: tuple[float, float] = (0.25, 0.9)
    snr: tuple[float, float] = (5, 30)
    sound: Callable[[str, int, Rng], np.ndarray] = voice
    has_direct_sound: bool = True


@dataclass(frozen=True)
class Stand:
    """An array's stated `points`, its `responses`, and the unit vector `towards` the source."""

    points: np.ndarray
    responses: np.ndarray
    towards: np.ndarray


def draw_stands(kind: Kind, size: int, rng: Rng, count: int = 1) -> list[Stand]:
    """Draw one array in one furnished room, with `count` sources from 1 to 4 m away.

    Half of the sources face the array, and the rest any way. The microphones are typically 1 mm
    from their stated places, and 0.5 dB from their nominal gain.
    """
    room, t60 = rng.uniform([4, 3.5, 2.5], [10, 8, 4]), rng.uniform(*kind.t60)
    centre, points = rng.uniform([1, 1, 1.1], [*room[:2] - 1, 1.8]), kind.shape(size, rng)
    points = centre + points - points.mean(axis=0)
    truly, gains = rng.normal(points, 0.001), 10 ** rng.normal(0, 0.025, (len(points), 1))
    seed, stands = rng.integers(2**32), list[Stand]()
    while len(stands) < count:
        source = rng.uniform([0.5, 0.5, 1], [*room[:2] - 0.5, 1.9])
        if 1 < (distance := np.linalg.norm(source - centre)) < 4:
            aside = source + 0.4 * scenes.direction(rng.uniform(0, 360), 0)
            facing = centre if rng.random() < 0.5 else aside
            responses = scenes.furnished_room(
                room,
                t60,
                source,
                truly,
                fs=FS,
                samples=round(t60 * FS / 2),
                rng=seed,
                facing=facing,
            )
            stands.append(Stand(points, gains * responses, (source - centre) / distance))
    return stands


def diffuse_noise(points: np.ndarray, samples: int, rng: Rng) -> np.ndarray:
    """Return pink noise (microphone, time) that comes from all sides alike."""
    spectra = np.fft.rfft([signals.pink_noise(samples, 100, rng) for _ in points])
    gaps = np.linalg.norm(points[:, None] - points, axis=2) / scenes.SPEED_OF_SOUND
    coherences = np.sinc(2 * np.fft.rfftfreq(samples, 1 / FS)[:, None, None] * gaps)
    mixing = np.linalg.cholesky(coherences + 1e-3 * np.eye(len(points)))
    return np.fft.irfft(np.einsum("fab,bf->af", mixing, spectra), samples)


def noisy(heard: np.ndarray, points: np.ndarray, snr: float, rng: Rng) -> np.ndarray:
    """Add the microphones' own white noise, or else the room's."""
    if rng.random() < 0.5:
        return scenes.mix(heard, rng.standard_normal(heard.shape), snr)
    return scenes.mix(heard, diffuse_noise(points, heard.shape[1], rng), snr)


def take(kind: Kind, split: str, number: int, *purpose: str) -> tuple[np.ndarray, Stand]:
    """Return a recording by 4 to 8 microphones, and their stand."""
    rng = np.random.default_rng(seed_from("stands", split, number, *purpose))
    (stand,) = draw_stands(kind, 4 + number % 5, rng)
    responses = stand.responses
    if not kind.has_direct_sound:
        responses = diffuse_noise(stand.points, FS // 2, rng) * np.logspace(0, -3, FS // 2)
    heard = scenes.record(kind.sound(split, number, rng), responses)
    return noisy(heard, stand.points, rng.uniform(*kind.snr), rng), stand


def bearing(towards: np.ndarray) -> np.ndarray:
    return np.degrees([np.arctan2(towards[1], towards[0]), np.arcsin(towards[2])])


def is_right(answer: Any, stand: Stand) -> bool:
    """Tell whether all that the answer states is within 10°, or else one of its candidates."""
    truth, axis = bearing(stand.towards), stand.points[-1] - stand.points[0]
    if answer.aoa is not None:
        aoa = np.degrees(np.arccos(stand.towards @ axis / np.linalg.norm(axis)))
        return bool(abs(answer.aoa - aoa) < 10)
    found = answer.candidates or [(answer.azimuth, answer.elevation)]
    return bool(np.nanmax(errors(found, truth), axis=1).min() < 10)


def results(answer: rirbench.SslEstimate, stand: Stand) -> dict[str, Any]:
    right, sure = is_right(answer, stand), (answer.confidence or 0) >= 0.8
    return {
        "Right": right,
        "Mean confidence": answer.confidence,
        "Confident": sure,
        "Of those right": [right] * sure,
        "A source too many": bool(answer.others),
        "A fault named": any(word in (answer.note or "") for word in NAMES),
    }


def show(rows: dict[Any, list[dict[str, Any]]]) -> None:
    table = pd.DataFrame({str(name): percent(part) for name, part in rows.items()})
    print(table.T.to_markdown(floatfmt=".1f"))


def peer(name: str, heard: np.ndarray, points: np.ndarray, setting: tuple[Any, ...]) -> float:
    """Return pyroomacoustics' azimuth, for a `setting` of the frame, the band and the grid."""
    size, band, is_sphere = setting
    grid: dict[str, Any] = {"azimuth": np.radians(np.arange(0, 360, 2))}
    if is_sphere:
        grid |= {"dim": 3, "colatitude": np.radians(np.arange(40, 91, 10))}
    places = (points - points.mean(axis=0)).T[: 3 if is_sphere else 2]
    finder = pra.doa.algorithms[name](places, FS, size, c=scenes.SPEED_OF_SOUND, **grid)
    spectra = pra.transform.stft.analysis(heard.T, size, size // 2, pra.hann(size))
    try:
        with warnings.catch_warnings(action="ignore"):
            finder.locate_sources(spectra.transpose(2, 1, 0), freq_range=band)
        return float(np.degrees(finder.azimuth_recon[0]))
    except (np.linalg.LinAlgError, IndexError, ValueError):
        return np.nan


SETTINGS = list(product([256, 512], [(300, 3500), (500, 7000), (1500, 7000)], [False, True]))
PEERS = [
    ("SRP", (256, (300, 3500), False)),
    ("SRP", (256, (300, 3500), True)),
    ("NormMUSIC", (512, (300, 3500), False)),
    ("NormMUSIC", (256, (500, 7000), True)),
    ("MUSIC", (256, (1500, 7000), False)),
]
SLOW_PEERS = [
    ("TOPS", (256, (300, 3500), False)),
    ("WAVES", (256, (1500, 7000), False)),
    ("CSSM", (256, (800, 2500), False)),
    ("FRIDA", (256, (800, 2500), False)),
]
"""Each method has the setting that did best among those tried on the `train` rooms."""


def peers(split: str, rooms: int, rivals: list[Any] = PEERS) -> None:
    """Compare the azimuths and the CPU times. `locate` is timed whole, with its checks."""
    rows: dict[Any, list[dict[str, Any]]] = {}
    ours = []
    for number in range(rooms):
        heard, stand = take(Kind(), split, number)
        for name, setting in [("locate", None), *rivals]:
            start = time.process_time()
            if setting:
                azimuth: Any = peer(name, heard, stand.points, setting)
            else:
                azimuth = (answer := rirbench.locate(heard, FS, positions=stand.points)).azimuth
            seconds, error = time.process_time() - start, errors(azimuth, bearing(stand.towards)[0])
            rows.setdefault((name, setting), []).append(
                {"Within 10°": error < 10, "Within 5°": error < 5, "ms": 10 * seconds}
            )
        ours.append(results(answer, stand))
    show(rows)
    show({"locate": ours})


UNLIKE = {
    "Rings of 1.5 to 3 cm": Kind(shape=partial(ring, radii=(0.015, 0.03))),
    "Rings of 15 to 40 cm": Kind(shape=partial(ring, radii=(0.15, 0.4))),
    "Rings of three": Kind(shape=lambda size, rng: ring(3, rng)),
    "Tilted rings": Kind(shape=tilted),
    "Solid arrays": Kind(shape=solid),
    "Lines": Kind(shape=line),
    "T60 of 1 to 2 s": Kind(t60=(1, 2)),
    "SNR of −10 to 0 dB": Kind(snr=(-10, 0)),
    "0.25 s of speech": Kind(sound=partial(voice, seconds=0.25)),
    "Telephone speech": Kind(sound=telephone),
    "Steady noise": Kind(sound=hiss),
    "Plucked notes": Kind(sound=notes),
    "A tone": Kind(sound=tone),
    "Only reverberation": Kind(has_direct_sound=False),
    "Only noise": Kind(snr=(-60, -60)),
}


def unlike(split: str, rooms: int) -> None:
    rows = {}
    for name, kind in UNLIKE.items():
        takes = (take(kind, split, number, name) for number in range(rooms))
        rows[name] = [results(rirbench.locate(x, FS, positions=y.points), y) for x, y in takes]
    show(rows)


def measured_stands() -> dict[str, list[Stand]]:
    """Return the measured arrays. REVERB states no directions, so they are fitted to the onsets."""
    stands: dict[str, list[Stand]] = {}
    for panels, angle in product(r3vival.PANELS, r3vival.ANGLES):
        responses, fs = soundfile.read(downloads.fetch(r3vival.file(panels, angle)))
        responses = resample_poly(responses.T[:6], FS, fs, axis=1)
        towards = r3vival.source(angle) / r3vival.DISTANCE
        stand = Stand(np.add(r3vival.MICROPHONES, [0, 0, 1.5]), responses, towards)
        stands.setdefault("R3VIVAL, solid", []).append(stand)
    points = 0.1 * scenes.direction(np.arange(8) * 45, 0)
    for parts in product(["Small", "Medium", "Large"], "12", ["near", "far"], "AB"):
        name = downloads.PREFIX + "reverb/RIR_{}Room{}_{}_Angl{}.wav".format(*parts)
        responses = soundfile.read(downloads.fetch(name))[0].T
        sizes = np.abs(resample_poly(responses, 8, 1, axis=1))
        onsets = np.argmax(sizes > 0.4 * sizes.max(axis=1, keepdims=True), axis=1)
        towards = (onsets.mean() - onsets) @ points
        stand = Stand(np.add(points, [0, 0, 1.1]), responses, towards / np.linalg.norm(towards))
        stands.setdefault("REVERB, ring of 8", []).append(stand)
        half = replace(stand, points=stand.points[::2], responses=responses[::2])
        stands.setdefault("REVERB, ring of 4", []).append(half)
    return stands


def measured(split: str, voices: int) -> None:
    rows: dict[str, list[dict[str, Any]]] = {}
    for name, stands in measured_stands().items():
        rng = np.random.default_rng(seed_from("stands", split, name))
        for number, stand in enumerate(stands * voices):
            heard = scenes.record(voice(split, number, rng), stand.responses)
            heard = noisy(heard, stand.points, rng.uniform(*Kind.snr), rng)
            answer = rirbench.locate(heard, FS, positions=stand.points)
            rows.setdefault(name, []).append(results(answer, stand))
    show(rows)


def crowds(split: str, rooms: int) -> None:
    """Locate up to three talkers, who are 40° or more apart and speak at once for 3 s."""
    rows: dict[int, list[dict[str, Any]]] = {}
    for count, number in product([1, 2, 3], range(rooms)):
        rng = np.random.default_rng(seed_from("stands", split, count, number))
        while True:
            stands = draw_stands(Kind(), 4 + number % 5, rng, count)
            azimuths = [bearing(stand.towards)[0] for stand in stands]
            if all(errors(a, b) >= 40 for a, b in combinations(azimuths, 2)):
                break
        voices = (np.resize(voice(split, number + n, rng, 3), 3 * FS) for n in range(count))
        each = [scenes.record(x, stand.responses) for x, stand in zip(voices, stands, strict=True)]
        heard = noisy(np.sum([x / x.std() for x in each], axis=0), stands[0].points, 20, rng)
        answer = rirbench.locate(heard, FS, positions=stands[0].points)
        sources = (answer, *answer.others)
        is_near = np.array([[is_right(x, stand) for x in sources] for stand in stands])
        is_sure = np.array([x.confidence for x in sources]) >= 0.8
        rows.setdefault(count, []).append(
            {
                "The first is a talker": is_near[:, 0].any(),
                "All are found": is_near.any(axis=1).all(),
                "A source too many": len(sources) > count,
                "Confident sources": is_sure,
                "Of those right": is_near[:, is_sure].any(axis=0),
            }
        )
    show(rows)


def wiring(split: str, rooms: int) -> None:
    faults = FAULTS | {"Two swapped": lambda x: np.r_[x[1::-1], x[2:]]}
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in faults}
    for number in range(rooms):
        heard, stand = take(Kind(), split, number, "wiring")
        for name, spoil in faults.items():
            row = results(rirbench.locate(spoil(heard), FS, positions=stand.points), stand)
            rows[name].append(row | {"Confident and wrong": row["Confident"] and not row["Right"]})
    show(rows)


if __name__ == "__main__":
    run_chosen(
        peers=(peers, 500),
        slow=(partial(peers, rivals=SLOW_PEERS), 50),
        settings=(
            partial(peers, rivals=list(product(["SRP", "NormMUSIC", "MUSIC"], SETTINGS))),
            100,
        ),
        unlike=(unlike, 60),
        measured=(measured, 3),
        crowds=(crowds, 40),
        wiring=(wiring, 60),
    )

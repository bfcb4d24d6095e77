"""Arrays and faults for the trials of `inspect` and `interpolate`.

The `simulated` rooms come from a simulator of their own, and the `furnished` ones from rirbench's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import sweep_scenes
from scipy import fft
from scipy.signal import butter, sosfilt
from scipy.spatial.distance import cdist

import rirbench
from rirbench import scenes
from rirbench.acoustics.onsets import onsets_of
from rirbench.acoustics.quantities import SPEED_OF_SOUND
from rirbench.acoustics.signals import delayed, ramp
from rirbench.formats import downloads
from rirbench.scenes.measured import r3vival

SHAPES = ["uneven", "ring", "plane", "volume"]
MEASURED = [
    "kth/BalderRIR.mat",
    "kth/FrejaRIR.mat",
    *(f"estick/rir_source_{source}.wav" for source in (2, 5, 8)),
]


@dataclass(frozen=True)
class Scene:
    name: str
    rirs: np.ndarray
    fs: float
    positions: np.ndarray


def _shape(kind: str, spacing: float, rng: np.random.Generator) -> np.ndarray:
    count = int(rng.choice([n for n in (8, 12, 16, 24, 32) if n * spacing < 3.7]))
    along = np.arange(count) * spacing
    if kind == "line":
        return np.outer(along, [1, 0, 0])
    if kind == "uneven":
        return np.outer(along + rng.uniform(-0.35, 0.35, count) * spacing, [1, 0, 0])
    if kind == "ring":
        turn = 2 * np.pi * np.arange(count) / count
        return np.c_[np.cos(turn), np.sin(turn), 0 * turn] * count * spacing / (2 * np.pi)
    sides = {"plane": (6, 4, 1), "volume": (3, 3, 3)}[kind]
    return np.indices(sides).reshape(3, -1).T * spacing


def simulated(seed: int, kind: str = "line", *, has_walls: bool = True) -> Scene:
    """Return an array in a random shoebox.

    The microphones are 2 to 30 cm apart, and differ by 0.3 dB and 1 mm. The loudspeaker is at least
    0.5 m away, and beams in half of the rooms.
    """
    rng = np.random.default_rng([seed, *kind.encode()])
    spacing = float(np.exp(rng.uniform(np.log(0.02), np.log(0.3))))
    stated = _shape(kind, spacing, rng)
    size = rng.uniform([4.5, 4, 2.5], [10, 8, 4])
    turn = rng.uniform(-0.5, 0.5)
    rotation = [[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]]
    points = stated @ rotation + rng.normal(0, 0.001, stated.shape)
    points += rng.uniform(0.4 - points.min(axis=0), size - 0.4 - points.max(axis=0))
    is_near = rng.random() < 0.3
    while True:
        source = rng.uniform(0.4, size - 0.4)
        distance = cdist([source], points).min()
        if distance > 0.5 and (distance < 0.8 or not is_near):
            break
    fs = float(rng.choice([8000, 16_000, 16_000, 24_000, 48_000]))
    samples = round(rng.choice([0.128, 0.2, 0.3]) * fs)
    rirs = _image_sources(size, source, points, fs, samples, rng, has_walls)
    rirs *= 10 ** rng.normal(0, 0.3 / 20, (len(rirs), 1))
    rirs += rng.standard_normal(rirs.shape) * np.abs(rirs).max() * 10 ** rng.uniform(-4.5, -3)
    name = f"{kind} {seed}: {len(rirs)} × {100 * spacing:.1f} cm, {fs:g} Hz, {distance:.1f} m"
    return Scene(name, 0.5 * rirs / np.abs(rirs).max(), fs, stated)


def _image_sources(
    size: np.ndarray,
    source: np.ndarray,
    points: np.ndarray,
    fs: float,
    samples: int,
    rng: np.random.Generator,
    has_walls: bool,
) -> np.ndarray:
    reach, walls = (
        SPEED_OF_SOUND * samples / fs,
        rng.uniform(0.55, 0.9) + rng.uniform(-0.07, 0.07, 3),
    )
    orders = np.indices(2 * (reach // size).astype(int) + 3).reshape(3, -1).T - reach // size - 1
    images = orders * size + np.where(orders % 2, size - source, source)
    within = cdist(images, points[:1])[:, 0] < reach + 4
    within &= has_walls | ~orders.any(axis=1)
    orders, images = orders[within], images[within]
    strengths = np.prod(walls ** np.abs(orders), axis=1)
    strengths *= np.where(np.abs(orders).sum(axis=1) > 2, rng.choice([-1, 1], len(images)), 1)
    aim = points.mean(axis=0) - source + rng.normal(0, 0.5, 3)
    aims = np.where(orders % 2, -1, 1) * aim / np.linalg.norm(aim)
    beaming, fine = rng.choice([0, 0.35]), round(384_000 / fs)
    rirs = []
    for point in points:
        paths = np.linalg.norm(point - images, axis=1)
        heard = strengths / paths
        heard *= 1 - beaming + beaming * np.sum((point - images) * aims, axis=1) / paths
        ticks = np.round(paths / SPEED_OF_SOUND * fs * fine).astype(int)
        length = (samples + 256) * fine
        heard *= ticks < length - 128 * fine  # Or the last echoes' ringing would wrap around.
        spectrum = fft.rfft(np.bincount(ticks, heard, length)[:length])[: samples // 2 + 129]
        rolloff = np.exp(-(np.linspace(0, 1.1, len(spectrum)) ** 16))
        rirs.append(fft.irfft(spectrum * rolloff, samples + 256)[:samples])
    band = [rng.uniform(50, 150), rng.uniform(0.25, 0.48) * fs]
    return sosfilt(butter(2, band, "band", fs=fs, output="sos"), rirs)


def furnished(seed: int, kind: str = "line", extra: np.ndarray | None = None) -> Scene:
    """Return an array in a random furnished room.

    The microphones are 2 to 12 cm apart, and differ by 0.3 dB and 1 mm. The points `extra` (N, 3)
    follow them, and change nothing else.
    """
    rng = np.random.default_rng([seed, 1, *kind.encode()])
    spacing = float(np.exp(rng.uniform(np.log(0.02), np.log(0.12))))
    stated = _shape(kind, spacing, rng)
    size, t60 = rng.uniform([5, 5, 2.5], [9, 8, 4]), rng.uniform(0.25, 0.9)
    corner = rng.uniform(0.8 - stated.min(axis=0), size - 0.8 - stated.max(axis=0))
    while not 0.5 < cdist([source := rng.uniform(0.4, size - 0.4)], stated + corner).min() < 4:
        pass
    fs, seconds = float(rng.choice([8000, 16_000, 16_000, 48_000])), rng.choice([0.15, 0.3, 0.6])
    room, noise = rng.integers(2**32), 10 ** rng.uniform(-4.5, -3.3)
    points = stated if extra is None else np.r_[stated, extra]
    errors = rng.standard_normal((len(points), 4))
    rirs = scenes.furnished_room(
        size,
        t60,
        source,
        corner + points + 0.001 * errors[:, :3],
        fs=fs,
        samples=round(seconds * fs),
        rng=room,
        facing=corner + stated.mean(axis=0),
    )
    rirs *= 10 ** (0.3 * errors[:, 3:] / 20) / np.abs(rirs[: len(stated)]).max() / 2
    rirs += noise / 2 * rng.standard_normal(rirs.shape)
    name = f"furnished {kind} {seed}: {len(stated)} × {100 * spacing:.1f} cm, {fs:g} Hz"
    return Scene(name, rirs, fs, points)


def diffuse_hall(positions: np.ndarray, fs: int, seconds: int) -> np.ndarray:
    """Return a direct sound and 24 decaying plane waves, which are quick to make at any size."""
    rng, samples = np.random.default_rng(0), fs * seconds
    turns = (-2j * np.pi * fft.rfftfreq(samples, 1 / fs) / SPEED_OF_SOUND).astype(np.complex64)
    directions = rng.standard_normal((24, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    waves = fft.rfft(rng.standard_normal((24, samples), np.float32))
    times = np.arange(samples) / fs
    decay = 0.002 * np.clip((times - 0.02) / 0.01, 0, 1) * 10 ** (-3 * times / seconds)
    rirs = np.empty((len(positions), samples))
    for rir, point in zip(rirs, positions - positions.mean(axis=0), strict=True):
        steering = np.exp(turns * (directions @ point)[:, None].astype(np.float32))
        path = np.linalg.norm(point - [1, 3, 0.5])
        rir[:] = fft.irfft(np.sum(waves * steering, axis=0)) * decay
        rir += fft.irfft(np.exp(turns * path)) / path + rng.normal(0, 1e-5, samples)
    return rirs


@cache
def measured(name: str) -> Scene:
    rirs, fs = sweep_scenes.measured(name)
    return Scene(name, rirs, fs, np.outer(np.arange(len(rirs)) * 0.03, [1, 0, 0]))


def measured_part(seed: int) -> Scene:
    """Return 8 to 32 channels of a measured line, 3 to 30 cm apart. eStick's are cut at 0.3 s."""
    rng = np.random.default_rng(seed)
    whole = measured(MEASURED[seed % len(MEASURED)])
    total = len(whole.rirs)
    step = int(rng.choice([n for n in (1, 1, 2, 3, 4, 6, 10) if 7 * n < total]))
    count = int(rng.choice([n for n in (8, 12, 16, 24, 32) if (n - 1) * step < total]))
    start = rng.integers(total - (count - 1) * step)
    part = slice(start, start + (count - 1) * step + 1, step)
    name = f"{whole.name} {seed}: {count} × {3 * step} cm from {start}"
    return replace(
        whole, name=name, rirs=whole.rirs[part, :14_400], positions=whole.positions[part]
    )


def octahedron(number: int) -> Scene:
    """Return the first 0.3 s of one of R3VIVAL's 24 measurements."""
    panels, angle = list(product(r3vival.PANELS, r3vival.ANGLES))[number % 24]
    array = rirbench.read(downloads.fetch(r3vival.file(panels, angle)), channels=range(6))
    return Scene(
        f"r3vival {panels}% {angle}°", array.rirs[:, :14_400], array.fs, r3vival.MICROPHONES
    )


def ring(number: int) -> Scene:
    """Return one of the REVERB challenge's 24 measurements. No threshold was set on these."""
    sizes, distances = ("Small", "Medium", "Large"), ("near", "far")
    name = "{}Room{}_{}_Angl{}".format(*list(product(sizes, "12", distances, "AB"))[number % 24])
    array = rirbench.read(downloads.fetch(f"rirbench:reverb/RIR_{name}.wav"))
    if name.startswith("MediumRoom2"):  # Three of its channels really are 3.7 dB quiet.
        array.rirs[1:4] *= 10 ** (3.7 / 20)
    return Scene(f"reverb {name}", array.rirs, array.fs, scenes.circle(8, 0.1))


def healthy(rooms: int, seed: int) -> Iterator[tuple[str, Scene, np.random.Generator]]:
    """Yield healthy arrays, each with the name of its family and a random generator of its own."""
    for number in range(rooms):
        at, found = seed + number, {}
        found["simulated lines"] = simulated(at)
        if number % 2 == 0:
            found["measured lines"] = measured_part(at // 2)
        if number % 4 == 0:
            found["other shapes"] = simulated(at, SHAPES[number // 4 % 4])
        if number % 2 == 1:
            found["furnished"] = furnished(at, ["line", *SHAPES][number // 2 % 5])
        if number % 4 == 2:
            found["r3vival"] = octahedron(at // 4)
        if number % 4 == 3:
            found["reverb"] = ring(at // 4)
        for family, scene in found.items():
            yield family, scene, np.random.default_rng([at, *family.encode()])


UNUSUAL = ["gated", "anechoic", "band-limited", "very short"]


def unusual(scene: Scene, kind: str, rng: np.random.Generator) -> Scene:
    """Return a healthy array of that kind, made of `scene`. An anechoic one is simulated anew."""
    rirs, fs = scene.rirs, scene.fs
    if kind == "anechoic":
        return simulated(int(rng.integers(2**31)), rng.choice(["line", *SHAPES]), has_walls=False)
    if kind == "band-limited":
        centre = np.exp(rng.uniform(np.log(300), np.log(fs / 4)))
        edges = {"low": centre, "high": centre, "band": centre * np.array([0.7, 1.4])}
        form = rng.choice(list(edges))
        rirs = sosfilt(butter(4, edges[form], form, fs=fs, output="sos"), rirs)
        rirs += rng.choice([0, 1e-3]) * np.abs(rirs).max() * rng.standard_normal(rirs.shape)
        return replace(scene, name=f"{scene.name}, {form}-pass {centre:.0f} Hz", rirs=rirs)
    seconds = np.exp(rng.uniform(*np.log([0.002, 0.02] if kind == "gated" else [0.01, 0.07])))
    end = min(round(onsets_of(rirs, fs).max() + seconds * fs), rirs.shape[1])
    if kind == "gated":
        rirs = rirs * np.sin(np.pi / 2 * ramp(end - np.arange(rirs.shape[1]), 0, 0.001 * fs)) ** 2
    keeps_zeros = kind == "gated" and rng.random() < 0.5
    name = f"{scene.name}, {kind} at {1000 * seconds:.0f} ms"
    return replace(scene, name=name, rirs=rirs if keeps_zeros else rirs[:, :end])


FAULTS = {
    "gain": "gain",
    "delay": "delay",
    "inversion": "inverted",
    "clipping": "clipped",
    "hiss": "noisy",
    "swap": "misplaced",
    "gain of half": "gain",
    "delay of half": "delay",
    "copy": "duplicate",
    "dullness": "coloured",
}
"""Each trial's name, and the kind that must be reported."""


def spoil(
    scene: Scene, fault: str, channel: int, rng: np.random.Generator, spare: int = -1
) -> tuple[np.ndarray, list[int]]:
    """Return the responses with a fault in `channel`, or from it on, and the faulty channels.

    No swap involves the channel `spare`.
    """
    rirs, sign, peak = scene.rirs.copy(), rng.choice([-1, 1]), np.abs(scene.rirs[channel]).max()
    channels = list(range(channel, len(rirs))) if fault.endswith("half") else [channel]
    if fault == "swap":
        distances = cdist(scene.positions[[channel]], scene.positions)[0]
        distances[spare] *= spare < 0
        channels.append(int(rng.choice(np.flatnonzero(distances >= min(0.1, distances.max())))))
    neighbour = channel - 1 if channel - 1 not in (-1, spare) else (channel + 1) % len(rirs)
    dull = butter(2, scene.fs / 8, fs=scene.fs, output="sos")
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "gain": lambda x: x * 10 ** (sign * 4 / 20),
        "delay": lambda x: delayed(x, sign * round(0.0005 * scene.fs)),
        "inversion": lambda x: -x,
        "clipping": lambda x: x.clip(-peak / 4, peak / 4),
        "hiss": lambda x: x + rng.standard_normal(x.shape) * peak * 10**-1.5,
        "swap": lambda x: x[::-1],
        "copy": lambda x: scene.rirs[[neighbour]],
        "dullness": lambda x: sosfilt(dull, x),
    }
    rirs[channels] = changes[fault.split()[0]](rirs[channels])
    return rirs, sorted(channels)


def with_dead_channels(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """Return the responses with up to two neighbouring channels silent."""
    rirs = scene.rirs.copy()
    rirs[rng.integers(len(rirs) - 1) + np.arange(rng.integers(3))] = 0
    return rirs

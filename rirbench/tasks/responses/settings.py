"""The keys that `interp` and `field` share. `docs/suites.md` describes each."""

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...acoustics.channels import dead_channels, starts_after
from ...acoustics.quantities import Position, check_rate, check_speed
from ...core.suite import CaseSettings, InputFile
from ...data import fetch
from ...errors import InputError
from ...hashing import content_hash, seed_from
from ...scenes import masks, shoebox
from ...scenes.random_rooms import Layout, Room, protocol_room

if TYPE_CHECKING:
    from ...formats.loaded import Loaded


class ResponseSettings(CaseSettings):
    """A measured file, a given room or a random room, and which of its channels are kept."""

    speed_of_sound: float = 343.0
    fs: float | None = None
    samples: PositiveInt | None = None
    snr: float | None = None

    file: InputFile | None = None
    variable: str | None = None
    time_axis: Literal["rows", "columns"] | None = None
    offset: float = 0.0
    resample: PositiveInt | None = None

    room_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    t60: PositiveFloat | None = None
    source: Position | None = None

    random_room: NonNegativeInt | None = None

    mask: NonNegativeInt = 0
    kept: PositiveInt | None = None
    kept_channels: list[list[int]] | None = None
    dead_channels: list[list[int]] | None = None

    def check_shared_keys(self) -> None:
        self.exactly_one("file", "room_size", "random_room")
        self.exactly_one("kept", "kept_channels", "dead_channels")
        if self.file:
            self.refuse("a file", "t60", "source")
        else:
            self.refuse("a simulated room", "variable", "time_axis", "offset", "resample")
            self.need("fs", "samples")
            if self.fs != round(self.fs or 0):
                raise ValueError("a simulated room needs a whole number for fs")
        if self.room_size:
            self.need("t60")
        elif not self.file:
            self.refuse("a random room", "t60", "source")
        for rate in (self.fs, self.resample):
            if rate is not None:
                check_rate(rate)
        check_speed(self.speed_of_sound)

    def need(self, *keys: str) -> None:
        for key in keys:
            if getattr(self, key) is None:
                raise ValueError(f"a simulated room needs the key '{key}'")

    def input_files(self) -> list[str]:
        return [self.file] if self.file else []

    def layout(self) -> tuple[str, Layout]:
        """The name and the drawing of a random room's array. Each name has rooms of its own."""
        raise NotImplementedError

    def outline(self) -> tuple[np.ndarray, float, int]:
        """The positions, rate and length of a file or a given room."""
        raise NotImplementedError

    def draw_mask(self, channels: int, kept: int, rng: np.random.Generator) -> np.ndarray:
        return masks.random_mask(channels, kept, rng)

    def observed(self, channels: int, rng: np.random.Generator) -> np.ndarray:
        if self.kept is not None:
            if self.kept >= channels:
                raise InputError(f"Cannot keep {self.kept} of {channels} channels and hide any.")
            return self.draw_mask(channels, self.kept, rng)
        lists = self.kept_channels or self.dead_channels or []
        if self.mask >= len(lists):
            raise InputError(f"There is no mask {self.mask}: {len(lists)} are listed, from 0.")
        for number in lists[self.mask]:
            if not 1 <= number <= channels:
                raise InputError(
                    f"Channel {number} is out of range: they run from 1 to {channels}."
                )
        listed = masks.mask_of(channels, np.array(lists[self.mask]) - 1)
        return listed if self.kept_channels else ~listed

    def hidden(self, truth: np.ndarray, scene: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The responses with their noise, and the mask. `scene` seeds both.

        It leaves out the file, T60 and SNR: cases that differ only in those share mask and noise.
        """
        if self.random_room is not None:
            scene = [*scene, self.layout()[0], self.random_room]
        alive = truth.any(axis=1)
        observed = (
            self.observed(len(truth), np.random.default_rng(seed_from("mask", scene))) & alive
        )
        if not observed.any() or not (alive & ~observed).any():
            raise InputError(f"Mask {self.mask} must keep and hide some channels that hold sound.")
        if self.snr is None:
            return truth, observed
        noise = np.random.default_rng(seed_from("noise", scene))
        return shoebox.add_noise(truth, self.snr, noise), observed

    def drawn_room(self) -> Room:
        name, layout = self.layout()
        rng = np.random.default_rng(seed_from("random room", name, self.random_room))
        return protocol_room(rng, layout)

    def simulated(self, room: Room) -> np.ndarray:
        assert self.fs and self.samples
        self.check_arrival(room.distances)
        scene = room.size.tobytes(), room.t60, room.source.tobytes(), room.microphones.tobytes()
        return _simulate(*scene, self.fs, self.samples, self.speed_of_sound).copy()

    def check_arrival(self, distances: np.ndarray) -> None:
        """Before the direct sound there is only the simulator's ripple, which is easy to match."""
        assert self.fs and self.samples
        arrival = int(np.ceil(distances.max() / self.speed_of_sound * self.fs))
        if arrival >= self.samples:
            raise InputError(
                f"The responses end after {self.samples} samples, but the direct sound reaches "
                f"channel {distances.argmax() + 1} only at sample {arrival}, so its truth holds "
                "no sound. Raise samples."
            )

    def measured(self) -> "Loaded":
        """The file, at its final rate and length. A dead channel has no truth, and is silent."""
        assert self.file
        path = fetch(self.file)
        reading = self.fs, self.variable, self.time_axis, self.offset, self.resample
        whole = _read(path, content_hash(path), *reading)
        if self.samples and len(late := np.flatnonzero(starts_after(whole.samples, self.samples))):
            raise InputError(
                f"The first {self.samples} samples of '{self.file}' end before the sound reaches "
                f"channel {late[0] + 1}, so its truth holds no sound. Raise samples."
            )
        return replace(whole, samples=whole.samples[:, : self.samples].copy())


# Cases that share a room or a file are near each other in a suite, and so share this work.
@lru_cache(maxsize=4)
def _simulate(
    size: bytes, t60: float, source: bytes, microphones: bytes, *facts: Any
) -> np.ndarray:
    room = Room(
        size=np.frombuffer(size),
        t60=t60,
        source=np.frombuffer(source),
        microphones=np.frombuffer(microphones).reshape(-1, 3),
    )
    return room.responses(*facts)


@lru_cache(maxsize=1)
def _read(
    path: Path,
    content: str,
    fs: float | None,
    variable: str | None,
    time_axis: str | None,
    offset: float,
    resample: int | None,
) -> "Loaded":
    """`content` is the file's hash, so that an edited file is read again."""
    from scipy.signal import resample_poly

    from ...formats.arrays import read_array

    array = read_array(path, fs=fs, variable=variable, time_axis=time_axis)
    alive = ~dead_channels(array.samples)
    if not alive.any():
        raise InputError(f"Every channel of '{path}' is silent or NaN.")
    rirs, rate = np.where(alive[:, None], array.samples + offset, 0.0), check_rate(array.rate)
    if resample:
        ratio = Fraction(resample / rate).limit_denominator(10_000)
        rirs = resample_poly(rirs, ratio.numerator, ratio.denominator, axis=1)
    return replace(array, samples=rirs, fs=float(resample or rate))

"""The keys that `interp` and `field` share. `docs/suites.md` describes each."""

from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...acoustics.quantities import Position, check_rate, check_speed
from ...core.splits import TEST
from ...core.suite import InputFile
from ...data import input_hash
from ...errors import InputError, unknown
from ...hashing import seed_from
from ...scenes import degrade
from ...scenes.geometry import Geometry
from ...scenes.measured.files import MeasuredFile, Reading
from ...scenes.origin import Origin, Responses, Simulated
from ...scenes.rooms import Placement, Room, protocol_room
from ...scenes.simulators import SIMULATORS
from ..splitting import SceneSettings


class ResponseSettings(SceneSettings):
    """A measured file, a given room or a random room, and which of its channels are kept."""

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
    simulator: str | None = None

    mask: NonNegativeInt = 0
    kept: PositiveInt | None = None
    kept_channels: list[list[int]] | None = None
    dead_channels: list[list[int]] | None = None

    def check_shared_keys(self) -> None:
        self.exactly_one("file", "room_size", "random_room")
        self.exactly_one("kept", "kept_channels", "dead_channels")
        if self.file:
            self.refuse("a file", "t60", "source", "simulator")
        else:
            self.refuse("a simulated room", "variable", "time_axis", "offset", "resample")
            self.need("fs", "samples")
            if self.fs != round(self.fs or 0):
                raise ValueError("a simulated room needs a whole number for fs")
        if self.room_size:
            self.need("t60")
        elif not self.file:
            self.refuse("a random room", "t60", "source")
        if self.simulator is not None and self.simulator not in SIMULATORS:
            raise unknown("simulator", self.simulator, SIMULATORS)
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

    def file_geometry(self) -> dict[str, Any]:
        """What the keys say of a file's microphones, as keywords of `MeasuredFile`."""
        raise NotImplementedError

    def given_array(self) -> tuple[np.ndarray, np.ndarray]:
        """The source (3,) and the microphones (N, 3) of a given room."""
        raise NotImplementedError

    def placement(self) -> tuple[str, Placement]:
        """The name and the drawing of a random room's array. Each name has rooms of its own."""
        raise NotImplementedError

    def mask_keys(self) -> list[Any]:
        """The seed of mask and noise. Cases that differ only in file, T60 or SNR share them."""
        return [self.source, self.mask]

    def posed(self, truth: Responses, given: np.ndarray, observed: np.ndarray) -> tuple[Any, Any]:
        """The problem and its truth, from the responses with their noise, and the mask."""
        raise NotImplementedError

    def default_simulator(self) -> str:
        return "image-source"

    def stated_origin(self) -> Origin:
        shared = self.model_dump(include={"samples", "speed_of_sound"})
        if self.file:
            reading = Reading(**self.model_dump(include=set(Reading.__annotations__)))
            return MeasuredFile(file=self.file, reading=reading, **shared, **self.file_geometry())
        shared |= {
            "fs": self.fs,
            "simulator": SIMULATORS[self.simulator or self.default_simulator()],
        }
        if not (self.room_size and self.t60):
            return Simulated(room=partial(protocol_room, placement=self.placement()[1]), **shared)
        source, points = self.given_array()
        room = Room(size=np.array(self.room_size), t60=self.t60, source=source, microphones=points)
        return Simulated(room=room, geometry=Geometry(points), **shared)

    def random_room_name(self) -> tuple[str, int] | None:
        return None if self.random_room is None else (self.placement()[0], self.random_room)

    def _room_keys(self) -> list[Any]:
        """The room's seed. A stand-in has one for each file, or each source in a given room."""
        if self.file:
            return [input_hash(self.file), self.variable]
        if self.room_size:
            return [self.room_size, self.given_array()[0].round(6).tolist()]
        return [*(self.random_room_name() or ())]

    def build(self) -> tuple[Any, Any]:
        return self.case_from(self.origin())

    def case_from(self, origin: Origin) -> tuple[Any, Any]:
        split = [] if self._split == TEST else [self._split]
        scene = [*self.mask_keys(), *(self.random_room_name() or ()), *split]
        truth = origin.draw(lambda purpose: _rng(purpose, *self._room_keys(), *split))
        alive = truth.rirs.any(axis=1)
        observed = self._observed(len(truth.rirs), _rng("mask", scene)) & alive
        if not observed.any() or not (alive & ~observed).any():
            raise InputError(f"Mask {self.mask} must keep and hide some channels that hold sound.")
        given = truth.rirs
        if self.snr is not None:
            given = degrade.add_noise(given, self.snr, _rng("noise", scene))
        return self.posed(truth, given, observed)

    def draw_mask(self, channels: int, kept: int, rng: np.random.Generator) -> np.ndarray:
        return degrade.random_mask(channels, kept, rng)

    def _observed(self, channels: int, rng: np.random.Generator) -> np.ndarray:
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
        listed = degrade.mask_of(channels, np.array(lists[self.mask]) - 1)
        return listed if self.kept_channels else ~listed


def _rng(*parts: object) -> np.random.Generator:
    return np.random.default_rng(seed_from(*parts))

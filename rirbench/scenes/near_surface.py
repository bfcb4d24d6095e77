"""The simulated origins of a pair of microphones near a reflecting surface."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .geometry import Geometry
from .origin import Responses, Streams
from .simulators import Simulator, ray_traced, table
from .surface import (
    FS,
    SPEED_OF_SOUND,
    Range,
    Ranges,
    Scene,
    beside_a_wall,
    draw_scene,
    draw_source,
)

_LONGEST_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class OnFloor:
    """`size` (3,), `pair` (2, 3) and `source` (3,) are drawn from `ranges` unless they are given.

    A pair in a room of a drawn size is moved to its middle. With `wall`, it lies so many m from a
    hard one.
    """

    ranges: Ranges = field(default_factory=Ranges)
    speed_of_sound: float = SPEED_OF_SOUND
    size: np.ndarray | None = None
    pair: np.ndarray | None = None
    source: np.ndarray | None = None
    wall: Range | None = None
    simulator: Simulator = ray_traced.responses

    def scene(self, streams: Streams) -> Scene:
        scene, pair = draw_scene(streams("scene"), self.ranges, self.size), self.pair
        if pair is not None:
            if self.size is None:
                pair = pair + (scene.size / 2 - pair.mean(axis=0)) * [1, 1, 0]
            source = draw_source(streams("source"), scene.size, pair)
            scene = replace(scene, microphones=pair, source=source)
        if self.wall:
            scene = beside_a_wall(streams("wall"), scene, self.wall)
        return scene if self.source is None else replace(scene, source=self.source)

    def draw(self, streams: Streams) -> Responses:
        scene = self.scene(streams)
        simulate = partial(
            self.simulator, fs=FS, samples=_LONGEST_SECONDS * FS, speed_of_sound=self.speed_of_sound
        )

        def elsewhere(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            source = draw_source(rng, scene.size, scene.microphones)
            return source, simulate(replace(scene, source=source), streams("rays"))

        rirs = simulate(scene, streams("rays"))
        return Responses(rirs, FS, Geometry(scene.microphones), scene.source, elsewhere)

    def stand_in(self) -> "OnFloor":
        return replace(self, size=self.size if self.pair is None else None, source=None)


@dataclass(frozen=True, kw_only=True)
class AtTable:
    """The pair is drawn from `ranges`, or is `pair` (2, 3), along x, turned at random."""

    ranges: Ranges = field(default_factory=Ranges)
    speed_of_sound: float = SPEED_OF_SOUND
    pair: np.ndarray | None = None

    def draw(self, streams: Streams) -> Responses:
        if self.pair is None:
            pair = draw_scene(streams("scene"), self.ranges).microphones
        else:
            turned = np.exp(2j * np.pi * streams("turn").random()) * self.pair[:, 0]
            pair = np.c_[turned.real, turned.imag, self.pair[:, 2]]
        scene = table.draw_table(streams("table"), pair)
        simulate = partial(
            table.responses, fs=FS, samples=table.SAMPLES, speed_of_sound=self.speed_of_sound
        )

        def elsewhere(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            other = table.with_talker(scene, rng)
            return other.source, simulate(other, rng)

        rirs = simulate(scene, streams("tail"))
        return Responses(rirs, FS, Geometry(scene.microphones), scene.source, elsewhere)

    def stand_in(self) -> "AtTable":
        return self

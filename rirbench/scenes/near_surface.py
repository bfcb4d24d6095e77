"""The simulated origins of `ssl`: a pair of microphones near a floor, or on a table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .geometry import Geometry
from .origin import Responses, Streams
from .simulators.pyroomacoustics import response_parts
from .simulators.table import draw_table, table_responses, with_talker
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


@dataclass(frozen=True, kw_only=True)
class OnFloor:
    """A pair near the floor of a shoebox room whose walls scatter.

    The room's `size` (3,), the `pair` (2, 3) and the `source` (3,) are in m, and are drawn from
    `ranges` unless they are given. A given pair in a room of a drawn size is moved to the room's
    middle. `wall` is a range of distances in m, and moves the pair that close to a hard wall.
    `simulator` is called as `response_parts` is, and returns parts that add up to the responses.
    """

    ranges: Ranges = field(default_factory=Ranges)
    speed_of_sound: float = SPEED_OF_SOUND
    size: np.ndarray | None = None
    pair: np.ndarray | None = None
    source: np.ndarray | None = None
    wall: Range | None = None
    simulator: Callable[[Scene, np.random.Generator, float], np.ndarray] = response_parts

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

        def simulate(scene: Scene) -> np.ndarray:
            return self.simulator(scene, streams("rays"), self.speed_of_sound).sum(axis=0)

        def elsewhere(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            source = draw_source(rng, scene.size, scene.microphones)
            return source, simulate(replace(scene, source=source))

        return Responses(simulate(scene), FS, Geometry(scene.microphones), scene.source, elsewhere)

    def stand_in(self) -> "OnFloor":
        return replace(self, size=self.size if self.pair is None else None, source=None)


@dataclass(frozen=True, kw_only=True)
class AtTable:
    """A pair on a table of finite size, with a talker beside it.

    The pair is drawn from `ranges`, unless `pair` (2, 3) is given, in m. That must lie along x, and
    is turned about z at random.
    """

    ranges: Ranges = field(default_factory=Ranges)
    speed_of_sound: float = SPEED_OF_SOUND
    pair: np.ndarray | None = None

    def draw(self, streams: Streams) -> Responses:
        if self.pair is None:
            pair = draw_scene(streams("scene"), self.ranges).microphones
        else:
            turned = np.exp(2j * np.pi * streams("turn").random()) * self.pair[:, 0]
            pair = np.c_[turned.real, turned.imag, self.pair[:, 2]]
        scene = draw_table(streams("table"), pair)

        def elsewhere(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            other = with_talker(scene, rng)
            return other.source, table_responses(other, rng, self.speed_of_sound).sum(axis=0)

        rirs = table_responses(scene, streams("tail"), self.speed_of_sound).sum(axis=0)
        return Responses(rirs, FS, Geometry(scene.microphones), scene.source, elsewhere)

    def stand_in(self) -> "AtTable":
        return self

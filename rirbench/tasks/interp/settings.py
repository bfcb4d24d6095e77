"""The keys that define a case of `interp`. `docs/suites.md` describes each."""

from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ...acoustics.quantities import Position, check_spacing
from ...scenes import arrays, masks, shoebox
from ...scenes.random_rooms import Layout, facing_line
from ..responses.settings import ResponseSettings
from .problem import InterpProblem, hide


class InterpSettings(ResponseSettings):
    spacing: float | None = None

    microphones: Annotated[int, Field(ge=2, le=1024)] | None = None
    centre: Position | None = None
    direction: float | None = None
    distance: PositiveFloat | None = None

    pattern: Literal["random", "blocks"] = "random"
    max_gap: NonNegativeInt | None = None
    block: PositiveInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_shared_keys()
        if self.file:
            self.refuse("a file", "microphones", "centre", "direction", "distance")
        elif self.room_size:
            self.exactly_one("source", "direction")
            self.need("microphones", "centre", "spacing")
            if self.direction is not None:
                self.need("distance")
        else:
            self.refuse("a random room", "centre", "direction", "distance")
            self.need("microphones")
        if self.kept is None:
            self.refuse("listed channels", "pattern", "max_gap", "block")
        else:
            self.refuse(
                f"the pattern {self.pattern}", "block" if self.pattern == "random" else "max_gap"
            )
        if self.spacing is not None:
            check_spacing(self.spacing)
        return self

    def build(self) -> tuple[InterpProblem, np.ndarray]:
        truth, fs, spacing = self._whole_array()
        given, observed = self.hidden(
            truth, [self.source, self.direction, self.distance, self.mask]
        )
        facts = {"fs": fs, "spacing": spacing, "speed_of_sound": self.speed_of_sound}
        return hide(given, observed, **facts), truth

    def layout(self) -> tuple[str, Layout]:
        assert self.microphones
        return "line", partial(facing_line, count=self.microphones, spacing=self.spacing)

    def outline(self) -> tuple[np.ndarray, float, int]:
        if self.file:
            truth, fs, spacing = self._whole_array()
            return arrays.line(len(truth), spacing), fs, truth.shape[1]
        assert self.microphones and self.spacing and self.fs and self.samples
        return arrays.line(self.microphones, self.spacing), self.fs, self.samples

    def draw_mask(self, channels: int, kept: int, rng: np.random.Generator) -> np.ndarray:
        if self.pattern == "blocks":
            return masks.block_mask(channels, kept, rng, self.block)
        return masks.random_mask(channels, kept, rng, self.max_gap)

    def _whole_array(self) -> tuple[np.ndarray, float, float]:
        """The truth, its rate and its spacing."""
        if self.file:
            array = self.measured()
            return array.samples, array.rate, check_spacing(array.spacing_or(self.spacing))
        assert self.fs
        if self.room_size:
            assert self.spacing
            return self._given_room(), self.fs, self.spacing
        room = self.drawn_room()
        return self.simulated(room), self.fs, self.spacing or spacing_of(room.microphones)

    def _given_room(self) -> np.ndarray:
        assert self.room_size and self.t60 and self.centre and self.microphones
        assert self.spacing and self.fs and self.samples
        source = np.array(self.source)
        if self.direction is not None:
            angle = np.radians(self.direction)
            source = self.centre + np.array([np.cos(angle), np.sin(angle), 0]) * self.distance
        microphones = shoebox.array_positions(self.centre, self.microphones, self.spacing)
        shoebox.check_inside(self.room_size, source, microphones)
        self.check_arrival(np.linalg.norm(microphones - source, axis=1))
        facts = {"fs": self.fs, "speed_of_sound": self.speed_of_sound}
        return shoebox.simulate(
            self.room_size, self.t60, source, microphones, samples=self.samples, **facts
        )


def spacing_of(line: np.ndarray) -> float:
    return round(float(np.linalg.norm(line[-1] - line[0])) / (len(line) - 1), 12)

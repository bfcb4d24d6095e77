"""The keys that define a case of `interp`. `docs/suites.md` describes each."""

from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ...acoustics.quantities import Position, check_spacing
from ...scenes.arrays import array_positions
from ...scenes.degrade import block_mask, random_mask
from ...scenes.origin import Responses
from ...scenes.rooms import Placement, facing_line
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
        self.check_size(self.microphones or 0)
        self.refuse("interp, whose methods are told no positions", "position_error")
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

    def file_geometry(self) -> dict[str, Any]:
        return {"spacing": self.spacing}

    def given_array(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.centre and self.microphones and self.spacing
        source = np.array(self.source)
        if self.direction is not None:
            angle = np.radians(self.direction)
            source = self.centre + np.array([np.cos(angle), np.sin(angle), 0]) * self.distance
        return source, array_positions(self.centre, self.microphones, self.spacing)

    def placement(self) -> tuple[str, Placement]:
        assert self.microphones
        return "line", partial(facing_line, count=self.microphones, spacing=self.spacing)

    def default_simulator(self) -> str:
        """That of the paper whose protocol the room follows."""
        return "pyroomacoustics" if self.room_size else "image-source"

    def mask_keys(self) -> list[Any]:
        return [self.source, self.direction, self.distance, self.mask]

    def draw_mask(self, channels: int, kept: int, rng: np.random.Generator) -> np.ndarray:
        if self.pattern == "blocks":
            return block_mask(channels, kept, rng, self.block)
        return random_mask(channels, kept, rng, self.max_gap)

    def posed(
        self, truth: Responses, given: Responses, observed: np.ndarray, speed_of_sound: float
    ) -> tuple[InterpProblem, np.ndarray]:
        facts = {"fs": truth.fs, "speed_of_sound": speed_of_sound}
        spacing = truth.geometry.line_spacing(self.file)
        return hide(given.rirs, observed, spacing=spacing, **facts), truth.rirs

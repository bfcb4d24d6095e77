"""The cases of `interp`, from a suite's keys, from a user's file, and at random for training."""

from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ...acoustics.quantities import SPEED_OF_SOUND, Position, check_spacing
from ...scenes import arrays
from ...scenes.degrade import block_mask, random_mask
from ...scenes.geometry import geometry_of_file
from ...scenes.origin import Responses, like_pyroomacoustics
from ...scenes.rooms import Placement, facing_line
from ..responses import cases
from .problem import InterpProblem, hide


class InterpSettings(cases.ResponseSettings):
    """The keys that define a case of `interp`. `docs/suites.md` describes each."""

    spacing: float | None = None

    microphones: cases.Count | None = None
    centre: Position | None = None
    direction: float | None = None
    distance: PositiveFloat | None = None

    pattern: Literal["random", "blocks"] = "random"
    max_gap: NonNegativeInt | None = None
    block: PositiveInt | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_shared_keys()
        self.check_limits(self.microphones or 0)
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
        return source, arrays.array_positions(self.centre, self.microphones, self.spacing)

    def placement(self) -> tuple[str, Placement]:
        assert self.microphones
        return "line", partial(facing_line, count=self.microphones, spacing=self.spacing)

    def default_simulator(self) -> str:
        """Name the simulator of the paper whose protocol the room follows."""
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


def data_suite(
    path: Path,
    *,
    spacing: float | None = None,
    keep: str = "",
    speed_of_sound: float = SPEED_OF_SOUND,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: Literal["rows", "columns"] | None = None,
    source: int | None = None,
    channels: str = "",
) -> dict[str, Any]:
    """Return the keys of the suite that `run --task interp --data FILE` runs."""
    array, reading = cases.read_data(path, fs, variable, time_axis, source, channels)
    line_spacing = geometry_of_file(array, spacing).line_spacing(path)
    # The key is the spacing of the file's channels, which a choice of them need not have.
    case = {"spacing": spacing if channels else line_spacing, "speed_of_sound": speed_of_sound}

    def pattern(kept: int) -> dict[str, str]:
        """Spread few kept channels out, as in a sparse array. Let few dead ones be anywhere."""
        return {"pattern": "blocks" if 2 * kept <= len(array.samples) else "random"}

    return cases.masked_suite(array, keep, case | reading, pattern)


def _random_line(rng: np.random.Generator, count: int) -> tuple[np.ndarray, InterpSettings]:
    """Draw an even line for training, and the pattern of its mask."""
    masking = InterpSettings.model_construct(pattern="blocks" if rng.random() < 0.5 else "random")
    return arrays.line(count, rng.uniform(0.02, 0.05)), masking


training_cases = partial(cases.training_cases, _random_line, like_pyroomacoustics)

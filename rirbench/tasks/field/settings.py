"""The keys that define a case of `field`. `docs/suites.md` describes each."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ...acoustics.positions import check_positions
from ...acoustics.quantities import Position
from ...core.suite import InputFile
from ...data import fetch
from ...scenes.geometry import geometry_of
from ...scenes.measured import r3vival
from ...scenes.origin import Responses
from ...scenes.rooms import PLACEMENTS, Placement, around
from ..responses.settings import ResponseSettings
from .problem import FieldProblem, split


class FieldSettings(ResponseSettings):
    positions: list[Position] | InputFile | None = None
    array: Literal["uneven", "arc", "plane"] | None = None
    r3vival_panels: int | None = None
    r3vival_angle: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_the_r3vival_file(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Two conditions choose it together, which the key `file` cannot express."""
        panels, angle = values.get("r3vival_panels"), values.get("r3vival_angle")
        if panels is None and angle is None:
            return values
        if panels not in r3vival.PANELS or angle not in r3vival.ANGLES:
            raise ValueError(
                "r3vival_panels is 0 or 100, and r3vival_angle 0 to 330 in steps of 30"
            )
        file = r3vival.file(int(panels), int(angle))
        if values.get("file", file) != file or values.get("positions") is not None:
            raise ValueError("the keys 'file' and 'positions' do not apply to R3VIVAL")
        return values | {"file": file}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_shared_keys()
        if self.random_room is None:
            self.refuse("a file" if self.file else "a given room", "array")
        else:
            self.exactly_one("array", "positions")
        if self.room_size:
            self.need("positions", "source")
        if isinstance(self.positions, list):
            check_positions(self.positions)
        return self

    def input_files(self) -> list[str]:
        tables = [self.positions] if isinstance(self.positions, str) else []
        return super().input_files() + tables

    def file_geometry(self) -> dict[str, Any]:
        return {"positions": self._positions()} if self.r3vival_angle is None else r3vival.ARRAY

    def given_array(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.source), geometry_of(None, None, self._positions()).positions

    def placement(self) -> tuple[str, Placement]:
        if self.array:
            return self.array, PLACEMENTS[self.array]
        points = self.given_array()[1]
        return "given", around(points - points.mean(axis=0))

    def posed(
        self, truth: Responses, given: np.ndarray, observed: np.ndarray
    ) -> tuple[FieldProblem, np.ndarray]:
        wanted, points = ~observed & truth.rirs.any(axis=1), truth.geometry.positions
        facts = {"fs": truth.fs, "speed_of_sound": self.speed_of_sound}
        return split(given, points, observed, wanted, **facts), truth.rirs[wanted]

    def _positions(self) -> list[Position] | Path | None:
        return fetch(self.positions) if isinstance(self.positions, str) else self.positions

"""The keys that define a case of `field`. `docs/suites.md` describes each."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ...acoustics.positions import check_positions
from ...acoustics.quantities import Position
from ...core.suite import InputFile
from ...data import fetch
from ...errors import InputError
from ...scenes import r3vival, shoebox
from ...scenes.random_rooms import LAYOUTS, Layout, Room, around
from ..responses.settings import ResponseSettings
from .problem import FieldProblem, split

if TYPE_CHECKING:
    from ...formats.loaded import Loaded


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

    def build(self) -> tuple[FieldProblem, np.ndarray]:
        truth, points, fs = self._whole_array()
        given, observed = self.hidden(truth, [self.source, self.mask])
        wanted = ~observed & truth.any(axis=1)
        facts = {"fs": fs, "speed_of_sound": self.speed_of_sound}
        return split(given, points, observed, wanted, **facts), truth[wanted]

    def layout(self) -> tuple[str, Layout]:
        if self.array:
            return self.array, LAYOUTS[self.array]
        points = self._given_positions()
        return "given", around(points - points.mean(axis=0))

    def outline(self) -> tuple[np.ndarray, float, int]:
        truth, points, fs = self._whole_array()
        return points, fs, truth.shape[1]

    def _whole_array(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The responses at every point, the points, and the rate."""
        if self.file:
            array = self.measured()
            if self.r3vival_angle is not None:
                return array.samples[: len(r3vival.MICROPHONES)], r3vival.MICROPHONES, array.rate
            return array.samples, positions_of(array, self.positions), array.rate
        assert self.fs
        if self.room_size:
            assert self.t60
            points, source = self._given_positions(), np.array(self.source)
            shoebox.check_inside(self.room_size, source, points)
            size = np.array(self.room_size)
            room = Room(size=size, t60=self.t60, source=source, microphones=points)
            return self.simulated(room), points, self.fs
        room = self.drawn_room()
        # Positions from the room's corner would give its size away.
        return self.simulated(room), room.microphones - room.microphones.mean(axis=0), self.fs

    def _given_positions(self) -> np.ndarray:
        assert self.positions is not None
        return _checked(self.positions)


def positions_of(array: "Loaded", given: list[Position] | str | Path | None) -> np.ndarray:
    """The positions that the user gave for a file, or else the file's own."""
    channels = len(array.samples)
    if given is not None:
        return _checked(given, channels)
    if array.positions is None:
        raise InputError(
            f"'{array.path}' does not state where its microphones are. "
            "Give a table of x, y and z with --positions, or in a suite as the key 'positions'."
        )
    return check_positions(array.positions, channels, f"The positions in '{array.path}'")


def _checked(given: list[Position] | str | Path, channels: int | None = None) -> np.ndarray:
    if isinstance(given, list):
        return check_positions(given, channels)
    from ...formats.positions import read_positions

    points = read_positions(fetch(str(given)))
    return check_positions(points, channels, f"The positions in '{given}'")

"""What the cases of the shipped tasks share: an origin, and other draws in other splits."""

from typing import Annotated, Self

from pydantic import Field

from ..acoustics.quantities import SPEED_OF_SOUND
from ..core.selection import TEST
from ..core.suite import CaseSettings
from ..scenes.origin import Origin

TRAIN = "train"
"""The split of `training_cases`, which no user can ask for."""

Decibels = Annotated[float, Field(ge=-1000, le=1000)]
"""A level in dB, within the range whose power a float can hold."""


class SceneSettings(CaseSettings):
    """The settings of a case whose responses come from an `Origin`."""

    speed_of_sound: float = SPEED_OF_SOUND
    _split: str = TEST

    def in_split(self, split: str) -> Self:
        drawn_again = self.model_copy()
        drawn_again._split = split
        return drawn_again

    def stated_origin(self) -> Origin:
        """Return the origin that the suite's keys describe."""
        raise NotImplementedError

    def origin(self) -> Origin:
        """Return the stated origin in the test split, and its stand-in in any other."""
        return self.stated_origin() if self._split == TEST else self.stated_origin().stand_in()

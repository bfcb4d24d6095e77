"""What the shipped tasks' settings share: a case that can be drawn again."""

from typing import Annotated, Self

from pydantic import Field

from ..acoustics.quantities import SPEED_OF_SOUND
from ..core.selection import TEST
from ..core.suite import CaseSettings
from ..scenes.origin import Origin

TRAIN = "train"
"""The split of `training_cases`, which no user can ask for."""

Decibels = Annotated[float, Field(ge=-1000, le=1000)]
"""A ratio of levels whose power a float can hold."""


class SceneSettings(CaseSettings):
    speed_of_sound: float = SPEED_OF_SOUND
    _split: str = TEST

    def in_split(self, split: str) -> Self:
        drawn_again = self.model_copy()
        drawn_again._split = split
        return drawn_again

    def stated_origin(self) -> Origin:
        """The one that the keys describe."""
        raise NotImplementedError

    def origin(self) -> Origin:
        return self.stated_origin() if self._split == TEST else self.stated_origin().stand_in()

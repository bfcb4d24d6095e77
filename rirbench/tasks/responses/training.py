"""Training cases that follow a suite's settings, or a caller's options, in fresh random rooms."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, field_validator

from ...acoustics.quantities import check_rate
from ...core.suite import Strict, validated
from ...errors import InputError
from ...hashing import seed_from
from ...scenes.geometry import Geometry
from ...scenes.origin import Simulated
from ...scenes.rooms import random_room
from ...scenes.simulators import Simulator
from ..splitting import TRAIN
from .settings import ResponseSettings

Count = Annotated[int, Field(ge=2, le=1024)]

RandomArray = Callable[[np.random.Generator, int], tuple[np.ndarray, ResponseSettings]]
"""Draws the positions of that many microphones, and settings that say how they are masked."""


class TrainingOptions(Strict):
    """What a caller fixes. `microphones` and `t60` are one value, or (lowest, highest)."""

    fs: Annotated[float, AfterValidator(check_rate)] | None = None
    microphones: tuple[Count, Count] | None = None
    samples: PositiveInt | None = None
    t60: tuple[PositiveFloat, PositiveFloat] | None = None

    @field_validator("microphones", "t60", mode="before")
    @classmethod
    def _one_value_is_a_range(cls, value: Any) -> Any:
        return (value, value) if np.isscalar(value) else value

    @field_validator("microphones", "t60")
    @classmethod
    def _ascends(cls, value: tuple[float, float] | None) -> tuple[float, float] | None:
        if value and value[0] > value[1]:
            raise ValueError("give the lowest first")
        return value

    def count(self, rng: np.random.Generator) -> int:
        return int(rng.integers(*self.microphones or (16, 64), endpoint=True))


def training_cases(
    random_array: RandomArray,
    simulator: Simulator,
    /,
    seed: int = 0,
    *,
    like: Sequence[ResponseSettings] | None = None,
    **options: Any,
) -> Iterator[tuple[Any, Any]]:
    """Endless (problem, truth). Each follows one of `like`, or else has a random array."""
    fixed = validated(TrainingOptions, options, "training_cases")
    if like and fixed.microphones:
        raise InputError("With like=, the array is the suite's. Drop microphones=.")
    rng, cases = np.random.default_rng(seed_from("training", seed)), list(like or ())

    @cache
    def imitation(index: int) -> tuple[ResponseSettings, Any]:
        return cases[index], cases[index].stated_origin().stand_in()

    def at_random() -> tuple[ResponseSettings, Simulated]:
        """20 to 90% of the array is kept, and half of the cases have noise."""
        points, settings = random_array(rng, fixed.count(rng))
        kept = int(np.clip(round(len(points) * rng.uniform(0.2, 0.9)), 1, len(points) - 1))
        snr = rng.uniform(0, 50) if rng.random() < 0.5 else None
        return settings.model_copy(update={"kept": kept, "snr": snr}), Simulated(
            room=partial(random_room, points=points),
            fs=float(rng.choice([8000, 11025, 16000])),
            samples=1024,
            simulator=simulator,
            geometry=Geometry(points),
        )

    def case() -> tuple[Any, Any]:
        settings, origin = imitation(int(rng.integers(len(cases)))) if cases else at_random()
        drawn_again = settings.in_split(f"{TRAIN} {rng.integers(2**62)}")
        return drawn_again.case_from(origin.stand_in(fixed.fs, fixed.samples, fixed.t60))

    return iter(case, None)

"""Training cases that follow a suite's settings, or a caller's options, in fresh random rooms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, field_validator

from ...acoustics.quantities import check_rate
from ...core.suite import Strict, validated
from ...errors import InputError
from ...scenes import shoebox
from ...scenes.random_rooms import Room, first_that_fits, protocol_room, random_room
from .settings import ResponseSettings

Count = Annotated[int, Field(ge=2, le=1024)]


class Options(Strict):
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


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All of a case but its room. `points` is None where each room has an array of its own."""

    points: np.ndarray | None
    room: Callable[[], Room]
    mask: Callable[[int], np.ndarray]
    fs: float
    samples: int
    snr: float | None
    speed_of_sound: float = 343.0
    high_pass: float = 100.0


@dataclass(frozen=True, kw_only=True)
class Example:
    """`given` is `truth` with its noise, and `facts` are the rate and the speed of sound."""

    truth: np.ndarray
    given: np.ndarray
    points: np.ndarray
    observed: np.ndarray
    facts: dict[str, float]


def random_recipe(
    rng: np.random.Generator, points: np.ndarray, draw_mask: Callable[..., np.ndarray]
) -> Recipe:
    """20 to 90% of the array is kept, and half of the cases have noise."""
    kept = int(np.clip(round(len(points) * rng.uniform(0.2, 0.9)), 1, len(points) - 1))
    return Recipe(
        points=points,
        room=partial(random_room, rng, points),
        mask=lambda channels: draw_mask(channels, kept, rng),
        fs=float(rng.choice([8000, 11025, 16000])),
        samples=1024,
        snr=rng.uniform(0, 50) if rng.random() < 0.5 else None,
    )


def examples(
    rng: np.random.Generator,
    like: Sequence[ResponseSettings] | None,
    unlike: Callable[[Options], Recipe],
    high_pass: Callable[[ResponseSettings], float] = lambda settings: 100.0,
    **options: Any,
) -> Iterator[Example]:
    """Endless examples. Each follows one of `like`, or else a recipe from `unlike`."""
    fixed = validated(Options, options, "training_cases")
    if like and fixed.microphones:
        raise InputError("With like=, the array is the suite's. Drop microphones=.")
    cases = list(like or ())

    @cache
    def imitation(index: int) -> Recipe:
        return replace(_recipe_like(cases[index], rng), high_pass=high_pass(cases[index]))

    def example() -> Example:
        return _example(
            imitation(int(rng.integers(len(cases)))) if cases else unlike(fixed), fixed, rng
        )

    return iter(example, None)


def _recipe_like(settings: ResponseSettings, rng: np.random.Generator) -> Recipe:
    points: np.ndarray | None
    if settings.random_room is None:
        points, fs, samples = settings.outline()
        room = partial(random_room, rng, points)
    else:
        assert settings.fs and settings.samples
        points, fs, samples = None, settings.fs, settings.samples
        room = partial(protocol_room, rng, settings.layout()[1])
    return Recipe(
        points=points,
        room=room,
        mask=lambda channels: settings.observed(channels, rng),
        fs=fs,
        samples=samples,
        snr=settings.snr,
        speed_of_sound=settings.speed_of_sound,
    )


def _example(recipe: Recipe, fixed: Options, rng: np.random.Generator) -> Example:
    fs, samples, speed = (
        fixed.fs or recipe.fs,
        fixed.samples or recipe.samples,
        recipe.speed_of_sound,
    )

    def draw() -> Room:
        return replace(recipe.room(), t60=rng.uniform(*fixed.t60)) if fixed.t60 else recipe.room()

    def suits(room: Room) -> bool:
        is_heard = room.distances.max() / speed * fs < 0.9 * samples
        return bool(is_heard and room.t60 > shoebox.shortest_t60(room.size.tolist(), speed))

    room = first_that_fits(
        draw,
        f"Found no room with that T60 in which the sound crosses the array within {samples} "
        f"samples at {fs:g} Hz. Raise samples or t60.",
        suits,
    )
    truth = room.responses(fs, samples, speed, recipe.high_pass)
    centred = room.microphones - room.microphones.mean(axis=0)
    return Example(
        truth=truth,
        given=truth if recipe.snr is None else shoebox.add_noise(truth, recipe.snr, rng),
        points=centred if recipe.points is None else recipe.points,
        observed=recipe.mask(len(truth)),
        facts={"fs": fs, "speed_of_sound": speed},
    )

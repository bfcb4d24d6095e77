"""The keys that define a case of `interp`. `docs/suites.md` describes each."""

from fractions import Fraction
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ...acoustics.channels import dead_channels
from ...acoustics.quantities import Position, check_rate, check_spacing, check_speed
from ...core.suite import CaseSettings, InputFile
from ...data import fetch
from ...errors import InputError
from ...hashing import seed_from
from ...scenes import masks, shoebox
from .problem import InterpProblem, hide


class InterpSettings(CaseSettings):
    spacing: float | None = None
    speed_of_sound: float = 343.0
    fs: float | None = None
    samples: PositiveInt | None = None
    snr: float | None = None

    file: InputFile | None = None
    variable: str | None = None
    time_axis: Literal["rows", "columns"] | None = None
    offset: float = 0.0
    resample: PositiveInt | None = None

    room_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    t60: PositiveFloat | None = None
    microphones: Annotated[int, Field(ge=2, le=1024)] | None = None
    centre: Position | None = None
    source: Position | None = None
    direction: float | None = None
    distance: PositiveFloat | None = None

    mask: NonNegativeInt = 0
    kept: PositiveInt | None = None
    pattern: Literal["random", "blocks"] = "random"
    max_gap: NonNegativeInt | None = None
    block: PositiveInt | None = None
    kept_channels: list[list[int]] | None = None
    dead_channels: list[list[int]] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.exactly_one("file", "room_size")
        self.exactly_one("kept", "kept_channels", "dead_channels")
        if self.file:
            self.refuse("a file", "t60", "microphones", "centre", "source", "direction", "distance")
        else:
            self.refuse("a simulated room", "variable", "time_axis", "offset", "resample")
            self.exactly_one("source", "direction")
            needed = ["t60", "microphones", "centre", "spacing", "fs", "samples"]
            for name in needed + ["distance"] * (self.direction is not None):
                if getattr(self, name) is None:
                    raise ValueError(f"a simulated room needs the key '{name}'")
            if self.fs != round(self.fs or 0):
                raise ValueError("a simulated room needs a whole number for fs")
        if self.kept is None:
            self.refuse("listed channels", "pattern", "max_gap", "block")
        else:
            self.refuse(
                f"the pattern {self.pattern}", "block" if self.pattern == "random" else "max_gap"
            )
        if self.spacing is not None:
            check_spacing(self.spacing)
        for rate in (self.fs, self.resample):
            if rate is not None:
                check_rate(rate)
        check_speed(self.speed_of_sound)
        return self

    def input_files(self) -> list[str]:
        return [self.file] if self.file else []

    def build(self) -> tuple[InterpProblem, np.ndarray]:
        truth, fs, spacing = self._measured() if self.file else self._simulated()
        # Not from the file, T60 or SNR: cases that differ only in those share mask and noise.
        scene = [self.source, self.direction, self.distance, self.mask]
        observed = self._observed(len(truth), np.random.default_rng(seed_from("mask", scene)))
        alive = truth.any(axis=1)
        observed &= alive
        if not observed.any() or not (alive & ~observed).any():
            raise InputError(f"Mask {self.mask} must keep and hide some channels that hold sound.")
        given = truth
        if self.snr is not None:
            given = shoebox.add_noise(
                truth, self.snr, np.random.default_rng(seed_from("noise", scene))
            )
        return hide(
            given, observed, fs=fs, spacing=spacing, speed_of_sound=self.speed_of_sound
        ), truth

    def _simulated(self) -> tuple[np.ndarray, float, float]:
        assert self.room_size and self.t60 and self.centre and self.microphones
        assert self.spacing and self.fs and self.samples
        source = np.array(self.source)
        if self.direction is not None:
            angle = np.radians(self.direction)
            source = self.centre + np.array([np.cos(angle), np.sin(angle), 0]) * self.distance
        microphones = shoebox.array_positions(self.centre, self.microphones, self.spacing)
        facts = {"fs": self.fs, "speed_of_sound": self.speed_of_sound}
        truth = shoebox.simulate(
            self.room_size, self.t60, source, microphones, samples=self.samples, **facts
        )
        return truth, self.fs, self.spacing

    def _measured(self) -> tuple[np.ndarray, float, float]:
        from scipy.signal import resample_poly

        from ...formats.arrays import read_array

        assert self.file
        array = read_array(
            fetch(self.file), fs=self.fs, variable=self.variable, time_axis=self.time_axis
        )
        spacing = check_spacing(array.spacing_or(self.spacing))
        # A dead channel has no truth. As silence, it is never kept and never scored.
        alive = ~dead_channels(array.samples)
        if not alive.any():
            raise InputError(f"Every channel of '{self.file}' is silent or NaN.")
        truth, fs = (
            np.where(alive[:, None], array.samples + self.offset, 0.0),
            check_rate(array.rate),
        )
        if self.resample:
            ratio = Fraction(self.resample / fs).limit_denominator(10_000)
            truth, fs = (
                resample_poly(truth, ratio.numerator, ratio.denominator, axis=1),
                self.resample,
            )
        return np.ascontiguousarray(truth[:, : self.samples]), float(fs), spacing

    def _observed(self, channels: int, rng: np.random.Generator) -> np.ndarray:
        if self.kept is not None:
            if self.kept >= channels:
                raise InputError(f"Cannot keep {self.kept} of {channels} channels and hide any.")
            if self.pattern == "blocks":
                return masks.block_mask(channels, self.kept, rng, self.block)
            return masks.random_mask(channels, self.kept, rng, self.max_gap)
        lists = self.kept_channels or self.dead_channels or []
        if self.mask >= len(lists):
            raise InputError(f"There is no mask {self.mask}: {len(lists)} are listed, from 0.")
        for number in lists[self.mask]:
            if not 1 <= number <= channels:
                raise InputError(
                    f"Channel {number} is out of range: they run from 1 to {channels}."
                )
        listed = masks.mask_of(channels, np.array(lists[self.mask]) - 1)
        return listed if self.kept_channels else ~listed

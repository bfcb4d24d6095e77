"""The keys that define a case of `ssl`. `docs/suites.md` describes each."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from ...acoustics.quantities import Position, check_spacing, check_speed
from ...core.suite import CaseSettings, InputFile
from ...data import fetch
from ...errors import InputError
from ...hashing import seed_from
from ...scenes import signals, surface
from ...scenes.geometry import check_heights
from .problem import SslEstimate, SslProblem, truth_of
from .recordings import checked_problem, read_pair

Share = Annotated[float, Field(ge=0, le=1)]

_SIMULATION_KEYS = (
    *("scene", "room_size", "height_range", "surface_absorption", "wall_absorption", "emits"),
    *("snr", "noise", "second_talker", "height_error", "gain_mismatch", "phase_mismatch"),
)
_RECORDING_KEYS = (
    "channels",
    "start",
    "stop",
    "heights",
    "height1",
    "height2",
    "azimuth",
    "elevation",
    "aoa",
)


class SslSettings(CaseSettings):
    spacing: float | None = None
    speed_of_sound: float = surface.SPEED_OF_SOUND
    mic1: Position | None = None
    mic2: Position | None = None
    source: Position | None = None

    file: InputFile | None = None
    channels: tuple[int, int] | None = None
    start: NonNegativeFloat = 0.0
    stop: PositiveFloat | None = None
    heights: tuple[float, float] | None = None
    height1: float | None = None
    height2: float | None = None
    azimuth: Annotated[float, Field(ge=-360, le=360)] | None = None
    elevation: Annotated[float, Field(ge=0, le=90)] | None = None
    aoa: Annotated[float, Field(ge=0, le=180)] | None = None

    scene: NonNegativeInt = 0
    room_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    height_range: tuple[PositiveFloat, PositiveFloat] = surface.Ranges.heights
    surface_absorption: tuple[Share, Share] = surface.Ranges.surface_absorption
    wall_absorption: tuple[Share, Share] = surface.Ranges.wall_absorption
    emits: Literal["noise", "speech"] = "noise"
    snr: float | None = None
    noise: Literal["white", "diffuse"] = "white"
    second_talker: float | None = None
    height_error: float = 0.0
    gain_mismatch: NonNegativeFloat = 0.0
    phase_mismatch: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_speed(self.speed_of_sound)
        if self.spacing is not None:
            check_spacing(self.spacing)
        self.together("mic1", "mic2")
        self.together("height1", "height2")
        if self.mic1:
            self.refuse(
                "microphones given by position", "spacing", "heights", "height1", "height_range"
            )
            self._pair()
        if self.source and self.source[2] < 0:
            raise ValueError("the source must be above the surface, which is z = 0")
        if self.file:
            self._check_recording()
        else:
            self._check_simulation()
        return self

    def _check_recording(self) -> None:
        self.refuse("a recording", *_SIMULATION_KEYS)
        if self.heights:
            self.refuse("a case that has heights", "height1")
        if self.source:
            self.refuse("a source given by position", "azimuth", "elevation", "aoa")
            self.together("source", "mic1")
        elif self.azimuth is None and self.elevation is None and self.aoa is None:
            raise ValueError(
                "a recording needs its truth: azimuth and elevation, aoa, or positions"
            )
        self._pair()

    def _check_simulation(self) -> None:
        self.refuse("a simulated room (there is no key 'file')", *_RECORDING_KEYS)
        for name in ("height_range", "surface_absorption", "wall_absorption"):
            if getattr(self, name)[0] > getattr(self, name)[1]:
                raise ValueError(f"{name} must be [lowest, highest]")
        for point in filter(None, [self.mic1, self.mic2, self.source]):
            if not self.room_size or not all(
                0 < x < size for x, size in zip(point, self.room_size, strict=True)
            ):
                raise ValueError(f"the position {list(point)} needs a room_size that holds it")

    def _pair(self) -> tuple[float, tuple[float, float] | None]:
        """The spacing and the heights, from whichever keys give them."""
        if self.mic1 and self.mic2:
            spacing = check_spacing(float(np.linalg.norm(np.subtract(self.mic2, self.mic1))))
            return spacing, check_heights((self.mic1[2], self.mic2[2]), spacing)
        if self.spacing is None:
            raise InputError("give the spacing, or the positions mic1 and mic2")
        heights = self.heights
        if self.height1 is not None and self.height2 is not None:
            heights = (self.height1, self.height2)
        return self.spacing, heights and check_heights(heights, self.spacing)

    def input_files(self) -> list[str]:
        if self.file:
            return [self.file]
        readers = signals.utterances("test")
        talkers = [self.scene] * (self.emits == "speech")
        talkers += [self.scene + len(readers) // 2] * (self.second_talker is not None)
        return [readers[talker % len(readers)] for talker in talkers]

    def build(self) -> tuple[SslProblem, SslEstimate]:
        return self._recorded(self.file) if self.file else self._simulated()

    def _recorded(self, file: str) -> tuple[SslProblem, SslEstimate]:
        spacing, heights = self._pair()
        samples, fs = read_pair(fetch(file), self.channels, self.start, self.stop)
        try:
            problem = checked_problem(samples, fs, spacing, heights, self.speed_of_sound)
        except InputError as error:
            raise InputError(f"'{file}': {error}") from error
        if self.source:
            pair = np.array([self.mic1, self.mic2])
            return problem, truth_of(pair, np.array(self.source), self.speed_of_sound)
        folded = None if self.azimuth is None else abs((self.azimuth + 180) % 360 - 180)
        return problem, SslEstimate(azimuth=folded, elevation=self.elevation, aoa=self.aoa)

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(seed_from("ssl suite", purpose, self.scene))

    def draw_scene(self) -> surface.Scene:
        ranges = surface.Ranges(
            spacing=self.spacing or surface.Ranges.spacing,
            heights=self.height_range,
            surface_absorption=self.surface_absorption,
            wall_absorption=self.wall_absorption,
        )
        size = np.array(self.room_size) if self.room_size else None
        scene = surface.draw_scene(self._rng("scene"), ranges, size)
        if self.mic1:
            pair = np.array([self.mic1, self.mic2])
            source = surface.draw_source(self._rng("source"), scene.size, pair)
            scene = replace(scene, microphones=pair, source=source)
        return replace(scene, source=np.array(self.source)) if self.source else scene

    def _responses(self, scene: surface.Scene) -> np.ndarray:
        return surface.response_parts(
            scene, self._rng("rays"), speed_of_sound=self.speed_of_sound
        ).sum(axis=0)

    def _simulated(self) -> tuple[SslProblem, SslEstimate]:
        scene = self.draw_scene()
        spacing = round(float(np.linalg.norm(np.diff(scene.microphones, axis=0))), 12)
        if self.emits == "speech":
            emitted = signals.speech_clip(self.input_files()[0], self._rng("speech"))
        else:
            emitted = self._rng("emitted").standard_normal(surface.FS)
        heard = signals.record(emitted, self._responses(scene))
        if self.second_talker is not None:
            rng = self._rng("second talker")
            other = replace(scene, source=surface.draw_source(rng, scene.size, scene.microphones))
            speech = signals.speech_clip(self.input_files()[-1], rng, len(emitted) / surface.FS)
            talk = signals.record(np.resize(speech, len(emitted)), self._responses(other))
            heard = signals.mix(heard, talk, -self.second_talker)
        if self.snr is not None:
            noise = self._rng("noise").standard_normal(heard.shape)
            if self.noise == "diffuse":
                noise = signals.make_diffuse(noise, spacing, self.speed_of_sound)
            heard = signals.mix(heard, noise, self.snr)
        if self.gain_mismatch or self.phase_mismatch:
            heard = signals.mismatch(
                heard, self.gain_mismatch, self.phase_mismatch, self._rng("mismatch")
            )
        first, second = map(float, scene.microphones[:, 2] + self.height_error)
        problem = SslProblem(
            # At a fixed level, since the simulator's own would tell the source's range.
            signals=0.05 * heard / heard.std(),
            fs=float(surface.FS),
            spacing=spacing,
            heights=(first, second),
            speed_of_sound=self.speed_of_sound,
        )
        return problem, truth_of(scene.microphones, scene.source, self.speed_of_sound)

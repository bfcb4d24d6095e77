"""The cases of `ssl`: those of suites, of a user's table of recordings, and of training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from ...acoustics.quantities import SPEED_OF_SOUND, Position, check_spacing, check_speed
from ...core.selection import TEST, VALIDATION
from ...core.suite import InputFile
from ...errors import InputError
from ...formats.downloads import fetch
from ...formats.suite_tables import level_columns, read_headings
from ...hashing import seed_from
from ...scenes import degrade, signals
from ...scenes.bearings import check_heights, microphones_in_frame
from ...scenes.measured import r3vival
from ...scenes.near_surface import AtTable, OnFloor
from ...scenes.origin import Origin, Responses
from ...scenes.signals import training_rng
from ...scenes.simulators import check_sides
from ...scenes.surface import FS, Ranges
from ..cases import TRAIN, Decibels, SceneSettings
from .problem import TOLERANCE, SslEstimate, SslProblem, truth_of
from .recordings import check_tolerance, open_recording, unheard_problem, whole_pair

Share = Annotated[float, Field(ge=0, le=1)]
Height = Annotated[float, Field(gt=0, le=2)]
Gap = Annotated[float, Field(gt=0, le=0.5)]

_SIDES = (1.0, 100.0)
"""The shortest and the longest side of a room, in m.

The sound lasts a second, and must cross the room well within that.
"""

_FAN_CORNER = 500.0
"""The frequency in Hz above which a fan's noise falls by 3 dB an octave."""

_RECORDING_RMS = 0.05
"""Every played recording is scaled to this, since its own level would tell the source's range."""

_FLOOR_KEYS = ("room_size", "surface_absorption", "wall_absorption", "wall")
_ROOM_KEYS = (*_FLOOR_KEYS, "surface", "height_range", "second_talker", "either_talker", "fan")
_SIMULATION_KEYS = (
    *(*_ROOM_KEYS, "scene", "loudspeaker", "plane", "panels", "emits", "band", "snr", "noise"),
    *("height_error", "gain_mismatch", "phase_mismatch"),
)
_TRUTH_KEYS = ("azimuth", "elevation", "aoa")
_RECORDING_KEYS = (*_TRUTH_KEYS, "channels", "start", "stop", "heights", "height1", "height2")


class SslSettings(SceneSettings):
    """The keys that define a case of `ssl`. `docs/suites.md` describes each."""

    truth_keys = _TRUTH_KEYS

    spacing: float | None = None
    tolerance: float = TOLERANCE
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
    surface: Literal["floor", "table"] = "floor"
    room_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    height_range: tuple[Height, Height] = Ranges.heights
    surface_absorption: tuple[Share, Share] = Ranges.surface_absorption
    wall_absorption: tuple[Share, Share] = Ranges.wall_absorption
    wall: tuple[Gap, Gap] | None = None

    loudspeaker: Annotated[int, Field(ge=0, le=330, multiple_of=30)] | None = None
    panels: Literal[0, 100] = 0
    plane: r3vival.Plane | None = None

    emits: Literal["noise", "speech"] = "noise"
    band: tuple[PositiveFloat, PositiveFloat] | None = None
    fan: Decibels | None = None
    snr: Decibels | None = None
    noise: Literal["white", "diffuse"] = "white"
    second_talker: Decibels | None = None
    either_talker: bool = False
    height_error: Annotated[float, Field(ge=-1, le=1)] = 0.0
    gain_mismatch: Annotated[float, Field(ge=0, le=100)] = 0.0
    phase_mismatch: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_speed(self.speed_of_sound)
        check_tolerance(self.tolerance)
        if self.spacing is not None:
            check_spacing(self.spacing)
        self.together("mic1", "mic2")
        self.together("height1", "height2")
        if self.mic1:
            self.refuse(
                "microphones given by position", "spacing", "heights", "height1", "height_range"
            )
            self.pair()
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
            self.refuse("a source given by position", *_TRUTH_KEYS)
            self.together("source", "mic1")
        elif self.azimuth is None and self.elevation is None and self.aoa is None:
            raise ValueError(
                "a recording needs its truth: azimuth and elevation, aoa, or positions"
            )
        self.pair()

    def _check_simulation(self) -> None:
        self.refuse("a simulated room (there is no key 'file')", *_RECORDING_KEYS)
        self.together("loudspeaker", "plane")
        if self.plane:
            self.refuse("the measured room", *_ROOM_KEYS, "spacing", "mic1", "source")
        else:
            self.refuse("a simulated room (there is no key 'loudspeaker')", "panels")
        if self.surface == "table":
            self.refuse("a table", *_FLOOR_KEYS, "mic1", "source")
        if self.room_size:
            check_sides(self.room_size, _SIDES)
        if self.band and not self.band[0] < self.band[1] < FS / 2:
            raise ValueError(f"band must be [lowest, highest] in Hz, below {FS // 2}")
        if self.wall:
            self.refuse("a pair that is moved to a wall", "mic1", "source")
        if self.either_talker and self.second_talker is None:
            raise ValueError("either_talker needs a second_talker")
        for name in ("height_range", "surface_absorption", "wall_absorption", "wall"):
            if (span := getattr(self, name)) and span[0] > span[1]:
                raise ValueError(f"{name} must be [lowest, highest]")
        for point in filter(None, [self.mic1, self.mic2, self.source]):
            if not self.room_size or not all(
                0 < x < size for x, size in zip(point, self.room_size, strict=True)
            ):
                raise ValueError(f"the position {list(point)} needs a room_size that holds it")

    def pair(self) -> tuple[float, tuple[float, float] | None]:
        """Return the spacing and the heights in m, from whichever keys give them."""
        if self.mic1 and self.mic2:
            spacing = check_spacing(float(np.linalg.norm(np.subtract(self.mic2, self.mic1))))
            return spacing, check_heights((self.mic1[2], self.mic2[2]), spacing)
        if self.spacing is None:
            raise InputError("give the spacing, or the positions mic1 and mic2")
        heights = self.heights
        if self.height1 is not None and self.height2 is not None:
            heights = (self.height1, self.height2)
        return self.spacing, heights and check_heights(heights, self.spacing)

    def _measured(self) -> r3vival.MirroredPair | None:
        if self.plane is None or self.loudspeaker is None:
            return None
        return r3vival.MirroredPair(self.panels, self.loudspeaker, self.plane, self.speed_of_sound)

    def stated_origin(self) -> Origin:
        """Return the origin that the keys describe.

        A recording has none. For training cases, its pair is put on a simulated table.
        """
        if self.file:
            spacing, heights = self.pair()
            level = [self.rng("heights").uniform(*self.height_range)] * 2
            pair = microphones_in_frame(spacing, heights or level)
            return AtTable(pair=pair, speed_of_sound=self.speed_of_sound)
        ranges = Ranges(
            spacing=self.spacing or Ranges.spacing,
            heights=self.height_range,
            surface_absorption=self.surface_absorption,
            wall_absorption=self.wall_absorption,
        )
        if self.surface == "table":
            return AtTable(ranges=ranges, speed_of_sound=self.speed_of_sound)
        return self._measured() or OnFloor(
            ranges=ranges,
            speed_of_sound=self.speed_of_sound,
            size=np.array(self.room_size) if self.room_size else None,
            pair=np.array([self.mic1, self.mic2]) if self.mic1 else None,
            source=np.array(self.source) if self.source else None,
            wall=self.wall,
        )

    def in_split(self, split: str) -> Self:
        if self.file and split != TRAIN:
            raise InputError("Its cases are recordings, which hold no room or mask to draw again.")
        return super().in_split(split)

    def random_room_name(self) -> int | None:
        return None if self.file or self.plane or self.room_size else self.scene

    def _number(self) -> int:
        """Return the number that chooses the readers and seeds the noise.

        Each measured geometry has its own, as each simulated scene has.
        """
        return self.scene + (measured.number if (measured := self._measured()) else 0)

    def rng(self, purpose: str) -> np.random.Generator:
        stream = "ssl suite" if self._split == TEST else f"ssl {self._split}"
        return np.random.default_rng(seed_from(stream, purpose, self._number()))

    def utterances(self) -> list[str]:
        """Return the source's utterance if it speaks, and then any second talker's."""
        readers = signals.utterances(self._split if self._split in (TEST, TRAIN) else VALIDATION)
        talkers = [self._number()] if self.emits == "speech" else []
        if self.second_talker is not None:
            talkers.append(self._number() + len(readers) // 2)
        return [readers[talker % len(readers)] for talker in talkers]

    def is_left_out(self) -> bool:
        return (measured := self._measured()) is not None and not measured.is_well_known()

    def input_files(self) -> list[str]:
        if self.file:
            return [self.file]
        measured = self._measured() if self._split == TEST else None
        return ([measured.file] if measured else []) + self.utterances()

    def build(self) -> tuple[SslProblem, SslEstimate]:
        if self.file and self._split == TEST:
            return self._recorded(self.file)
        return self.case_from(self.origin())

    def case_from(self, origin: Origin) -> tuple[SslProblem, SslEstimate]:
        """Play the case's sounds into an origin's room, and return the problem and its truth."""
        room = origin.draw(self.rng)
        assert room.source is not None
        pair = room.geometry.positions
        spacing = room.geometry.line_spacing("the pair")
        heard, talkers = self._heard(room, spacing)
        first, second = map(float, pair[:, 2] + self.height_error)
        problem = SslProblem(
            signals=_RECORDING_RMS * heard / heard.std(),
            fs=float(FS),
            spacing=spacing,
            heights=(first, second),
            speed_of_sound=self.speed_of_sound,
            tolerance=self.tolerance,
        )
        truth, *others = (truth_of(pair, x, self.speed_of_sound) for x in [room.source, *talkers])
        return problem, replace(truth, others=tuple(others) if self.either_talker else ())

    def _heard(self, room: Responses, spacing: float) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the recording (2, time), and the positions of any further talkers."""
        utterances, talkers = self.utterances(), []
        if self.emits == "speech":
            emitted = signals.speech_clip(utterances[0], self.rng("speech"))
        else:
            emitted = self.rng("emitted").standard_normal(FS)
        heard = signals.record(emitted, room.rirs)
        if self.band:
            heard = signals.band_pass(heard, self.band)
        if self.second_talker is not None and room.elsewhere:
            place, responses = room.elsewhere(rng := self.rng("second talker"))
            talkers.append(place)
            speech = signals.speech_clip(utterances[-1], rng, len(emitted) / FS)
            talk = signals.record(np.resize(speech, len(emitted)), responses)
            heard = signals.mix(heard, talk, -self.second_talker)
        if self.fan is not None and room.elsewhere:
            _, responses = room.elsewhere(rng := self.rng("fan"))
            # The fan has been running for as long as the room rings.
            noise = signals.pink_noise(len(emitted) + responses.shape[1], _FAN_CORNER, rng)
            hiss = signals.record(noise, responses)[:, -len(emitted) :]
            heard = signals.mix(heard, hiss, -self.fan)
        if self.snr is not None:
            noise = self.rng("noise").standard_normal(heard.shape)
            if self.noise == "diffuse":
                noise = signals.make_diffuse(noise, spacing, self.speed_of_sound)
            heard = signals.mix(heard, noise, self.snr)
        if self.gain_mismatch or self.phase_mismatch:
            rng = self.rng("mismatch")
            heard = degrade.mismatch(heard, self.gain_mismatch, self.phase_mismatch, rng)
        return heard, talkers

    def _recorded(self, file: str) -> tuple[SslProblem, SslEstimate]:
        with open_recording(fetch(file)) as recording:
            try:
                samples = whole_pair(recording.part(self.channels, self.start, self.stop))
            except InputError as error:
                raise InputError(f"'{file}': {error}") from error
        facts = unheard_problem(recording.fs, *self.pair(), self.speed_of_sound, self.tolerance)
        problem = replace(facts, signals=samples)
        if self.source:
            pair = np.array([self.mic1, self.mic2])
            return problem, truth_of(pair, np.array(self.source), self.speed_of_sound)
        folded = None if self.azimuth is None else abs((self.azimuth + 180) % 360 - 180)
        return problem, SslEstimate(azimuth=folded, elevation=self.elevation, aoa=self.aoa)


DATA_OPTIONS = {
    "spacing": "The distance between neighbouring microphones, in m.",
    "heights": "Each microphone's distance from the surface in m, as in 0.12,0.15.",
    "tolerance": "The typical error of the spacing and the heights, in m.",
    "speed_of_sound": "The speed of sound, in m/s.",
}


def data_suite(
    path: Path,
    *,
    spacing: float | None = None,
    heights: str | None = None,
    tolerance: float = TOLERANCE,
    speed_of_sound: float = SPEED_OF_SOUND,
) -> dict[str, Any]:
    """Return the keys of the suite that has a case for each row of the table."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(
            "For ssl, --data takes a CSV table with the columns file, azimuth and elevation. "
            "For one recording whose direction is unknown, use `rirbench locate`."
        )
    columns = level_columns("recording", list(SslSettings.model_fields))
    if "file" not in read_headings(path, columns):
        raise InputError(f"'{path}' needs a column 'file', which names each row's recording.")
    case = {
        "spacing": spacing,
        "heights": heights and heights.split(","),
        "tolerance": tolerance,
        "speed_of_sound": speed_of_sound,
    }
    return {
        "folder": path.parent,
        "case": {key: value for key, value in case.items() if value is not None},
        "conditions": {"recording": {"table": path.name}},
    }


def training_cases(
    seed: int = 0,
    *,
    like: Sequence[SslSettings] | None = None,
    speech: bool | None = None,
    snr: float | None = None,
) -> Iterator[tuple[SslProblem, SslEstimate]]:
    """Yield (problem, truth) without end. Each imitates a random case of `like`.

    By default they imitate the suite `surface`. `speech` and `snr`, in dB, overrule the imitated
    cases.
    """
    rng, cases = training_rng("imitations", seed), like or [SslSettings()]
    while True:
        case = cases[int(rng.integers(len(cases)))]
        changes: dict[str, Any] = {"scene": int(rng.integers(2**62))}
        if snr is not None:
            changes["snr"] = snr
        if speech is not None or case.file:
            changes["emits"] = "noise" if speech is False else "speech"
        yield case.model_copy(update=changes).in_split(TRAIN).build()

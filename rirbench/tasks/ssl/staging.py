"""Playing a case's sounds into its room, whether that is simulated or measured."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from ...hashing import seed_from
from ...scenes import mirrored, r3vival, signals, surface, table
from .problem import SslEstimate, SslProblem, truth_of

if TYPE_CHECKING:
    from .settings import SslSettings

_FAN_CORNER = 500.0
"""In Hz. Above it a fan's noise falls by 3 dB an octave."""


@dataclass(frozen=True)
class Room:
    """`responses` (2, time) are the source's. `elsewhere` draws another source, and gives its."""

    microphones: np.ndarray
    source: np.ndarray
    responses: np.ndarray
    elsewhere: Callable[[np.random.Generator], np.ndarray] | None = None


@dataclass(frozen=True)
class Staging:
    """The `train` split has readers and random numbers that no suite shares.

    `pair` (2, 3) replaces the drawn microphones at a table.
    """

    settings: SslSettings
    split: Literal["train", "test"] = "test"
    pair: np.ndarray | None = None

    @property
    def _number(self) -> int:
        """Each measured geometry has its own reader and noise, as each simulated scene has."""
        case = self.settings
        if case.plane is None or case.loudspeaker is None:
            return case.scene
        return case.scene + mirrored.number_of(case.panels, case.loudspeaker, case.plane)

    def rng(self, purpose: str) -> np.random.Generator:
        stream = "ssl suite" if self.split == "test" else "ssl imitation"
        return np.random.default_rng(seed_from(stream, purpose, self._number))

    def utterances(self) -> list[str]:
        """The source's if it speaks, then the second talker's if there is one."""
        readers = signals.utterances(self.split)
        talkers = [self._number] * (self.settings.emits == "speech")
        talkers += [self._number + len(readers) // 2] * (self.settings.second_talker is not None)
        return [readers[talker % len(readers)] for talker in talkers]

    def scene(self) -> surface.Scene:
        case = self.settings
        ranges = surface.Ranges(
            spacing=case.spacing or surface.Ranges.spacing,
            heights=case.height_range,
            surface_absorption=case.surface_absorption,
            wall_absorption=case.wall_absorption,
        )
        size = np.array(case.room_size) if case.room_size else None
        scene = surface.draw_scene(self.rng("scene"), ranges, size)
        if case.mic1:
            pair = np.array([case.mic1, case.mic2])
            source = surface.draw_source(self.rng("source"), scene.size, pair)
            scene = replace(scene, microphones=pair, source=source)
        return replace(scene, source=np.array(case.source)) if case.source else scene

    def responses(self, scene: surface.Scene) -> np.ndarray:
        speed = self.settings.speed_of_sound
        return surface.response_parts(scene, self.rng("rays"), speed).sum(axis=0)

    def _on_the_floor(self) -> Room:
        scene = self.scene()

        def elsewhere(rng: np.random.Generator) -> np.ndarray:
            source = surface.draw_source(rng, scene.size, scene.microphones)
            return self.responses(replace(scene, source=source))

        return Room(scene.microphones, scene.source, self.responses(scene), elsewhere)

    def _at_a_table(self) -> Room:
        pair = self.scene().microphones if self.pair is None else self.pair
        scene, speed = table.draw_table(self.rng("table"), pair), self.settings.speed_of_sound

        def elsewhere(rng: np.random.Generator) -> np.ndarray:
            return table.table_responses(table.with_talker(scene, rng), rng, speed).sum(axis=0)

        responses = table.table_responses(scene, self.rng("tail"), speed).sum(axis=0)
        return Room(scene.microphones, scene.source, responses, elsewhere)

    def _room(self) -> Room:
        case = self.settings
        if case.plane is None or case.loudspeaker is None:
            return self._at_a_table() if case.surface == "table" else self._on_the_floor()
        pair, source, channels = mirrored.mirrored_pair(case.plane, case.loudspeaker)
        file = r3vival.file(case.panels, case.loudspeaker)
        return Room(pair, source, mirrored.mirrored_responses(file, channels))

    def _heard(self, room: Room, spacing: float) -> np.ndarray:
        case, utterances = self.settings, self.utterances()
        if case.emits == "speech":
            emitted = signals.speech_clip(utterances[0], self.rng("speech"))
        else:
            emitted = self.rng("emitted").standard_normal(surface.FS)
        heard = signals.record(emitted, room.responses)
        if case.band:
            heard = signals.band_pass(heard, case.band)
        if case.second_talker is not None and room.elsewhere:
            responses = room.elsewhere(rng := self.rng("second talker"))
            speech = signals.speech_clip(utterances[-1], rng, len(emitted) / surface.FS)
            talk = signals.record(np.resize(speech, len(emitted)), responses)
            heard = signals.mix(heard, talk, -case.second_talker)
        if case.fan is not None and room.elsewhere:
            responses = room.elsewhere(rng := self.rng("fan"))
            # It has been running for as long as the room rings.
            noise = signals.pink_noise(len(emitted) + responses.shape[1], _FAN_CORNER, rng)
            hiss = signals.record(noise, responses)[:, -len(emitted) :]
            heard = signals.mix(heard, hiss, -case.fan)
        if case.snr is not None:
            noise = self.rng("noise").standard_normal(heard.shape)
            if case.noise == "diffuse":
                noise = signals.make_diffuse(noise, spacing, case.speed_of_sound)
            heard = signals.mix(heard, noise, case.snr)
        if case.gain_mismatch or case.phase_mismatch:
            rng = self.rng("mismatch")
            heard = signals.mismatch(heard, case.gain_mismatch, case.phase_mismatch, rng)
        return heard

    def build(self) -> tuple[SslProblem, SslEstimate]:
        case, room = self.settings, self._room()
        spacing = round(float(np.linalg.norm(np.diff(room.microphones, axis=0))), 12)
        heard = self._heard(room, spacing)
        first, second = map(float, room.microphones[:, 2] + case.height_error)
        problem = SslProblem(
            # At a fixed level, since the room's own would tell the source's range.
            signals=0.05 * heard / heard.std(),
            fs=float(surface.FS),
            spacing=spacing,
            heights=(first, second),
            speed_of_sound=case.speed_of_sound,
            tolerance=case.tolerance,
        )
        return problem, truth_of(room.microphones, room.source, case.speed_of_sound)

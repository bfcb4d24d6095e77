"""Playing a case's sounds into its room, whether that is simulated or measured."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...scenes import degrade, signals
from ...scenes.origin import Responses
from ...scenes.surface import FS
from .problem import SslEstimate, SslProblem, truth_of

if TYPE_CHECKING:
    from .settings import SslSettings

_FAN_CORNER = 500.0
"""In Hz. Above it a fan's noise falls by 3 dB an octave."""


def played(case: SslSettings, room: Responses) -> tuple[SslProblem, SslEstimate]:
    assert room.source is not None
    pair = room.geometry.positions
    spacing = room.geometry.line_spacing("the pair")
    heard, talkers = _heard(case, room, spacing)
    first, second = map(float, pair[:, 2] + case.height_error)
    problem = SslProblem(
        # At a fixed level, since the room's own would tell the source's range.
        signals=0.05 * heard / heard.std(),
        fs=float(FS),
        spacing=spacing,
        heights=(first, second),
        speed_of_sound=case.speed_of_sound,
        tolerance=case.tolerance,
    )
    truth, *others = (truth_of(pair, x, case.speed_of_sound) for x in [room.source, *talkers])
    return problem, replace(truth, others=tuple(others) if case.either_talker else ())


def _heard(
    case: SslSettings, room: Responses, spacing: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The recording, and the places of any further talkers."""
    utterances, talkers = case.utterances(), []
    if case.emits == "speech":
        emitted = signals.speech_clip(utterances[0], case.rng("speech"))
    else:
        emitted = case.rng("emitted").standard_normal(FS)
    heard = signals.record(emitted, room.rirs)
    if case.band:
        heard = signals.band_pass(heard, case.band)
    if case.second_talker is not None and room.elsewhere:
        place, responses = room.elsewhere(rng := case.rng("second talker"))
        talkers.append(place)
        speech = signals.speech_clip(utterances[-1], rng, len(emitted) / FS)
        talk = signals.record(np.resize(speech, len(emitted)), responses)
        heard = signals.mix(heard, talk, -case.second_talker)
    if case.fan is not None and room.elsewhere:
        _, responses = room.elsewhere(rng := case.rng("fan"))
        # It has been running for as long as the room rings.
        noise = signals.pink_noise(len(emitted) + responses.shape[1], _FAN_CORNER, rng)
        hiss = signals.record(noise, responses)[:, -len(emitted) :]
        heard = signals.mix(heard, hiss, -case.fan)
    if case.snr is not None:
        noise = case.rng("noise").standard_normal(heard.shape)
        if case.noise == "diffuse":
            noise = signals.make_diffuse(noise, spacing, case.speed_of_sound)
        heard = signals.mix(heard, noise, case.snr)
    if case.gain_mismatch or case.phase_mismatch:
        rng = case.rng("mismatch")
        heard = degrade.mismatch(heard, case.gain_mismatch, case.phase_mismatch, rng)
    return heard, talkers

"""Random scenes for training and tuning, from seed streams that no suite uses."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...scenes import mirrored, signals, surface
from ...scenes.geometry import microphones_in_frame
from ...scenes.signals import training_rng, training_speech
from .problem import SslEstimate, SslProblem, truth_of
from .settings import SslSettings
from .staging import Staging

Cases = Iterator[tuple[SslProblem, SslEstimate]]


def training_cases(
    seed: int = 0,
    *,
    like: Sequence[SslSettings] | None = None,
    speech: bool | None = None,
    snr: float | None = None,
) -> Cases:
    """Endless (problem, truth) like those of `surface`, or each like a random one of `like`.

    Speech is that of the `train` readers. `speech` and `snr` overrule the imitated cases.
    """
    if like is None:
        return _like_surface(seed, bool(speech), snr)
    changes: dict[str, Any] = {} if snr is None else {"snr": snr}
    if speech is not None:
        changes["emits"] = "speech" if speech else "noise"
    return _imitations(seed, like, changes)


def _like_surface(seed: int, speech: bool, snr: float | None) -> Cases:
    rng = training_rng("cases", seed)
    while True:
        scene = surface.draw_scene(rng, surface.Ranges())
        emitted = training_speech(rng) if speech else rng.standard_normal(surface.FS)
        heard = signals.record(emitted, surface.response_parts(scene, rng).sum(axis=0))
        if snr is not None:
            heard = signals.mix(heard, rng.standard_normal(heard.shape), snr)
        first, second = map(float, scene.microphones[:, 2])
        problem = SslProblem(
            signals=0.05 * heard / heard.std(),
            fs=float(surface.FS),
            spacing=surface.Ranges.spacing,
            heights=(first, second),
        )
        yield problem, truth_of(scene.microphones, scene.source, surface.SPEED_OF_SOUND)


def _imitations(seed: int, like: Sequence[SslSettings], changes: dict[str, Any]) -> Cases:
    """A measured or recorded case lends its pair to a talker at a simulated table."""
    rng = training_rng("imitations", seed)
    while True:
        case, pair = like[int(rng.integers(len(like)))], None
        fresh: dict[str, Any] = {"scene": int(rng.integers(2**62)), "source": None}
        if case.plane and case.loudspeaker is not None:
            pair = mirrored.mirrored_pair(case.plane, case.loudspeaker)[0]
            fresh |= {"plane": None, "surface": "table"}
        elif case.file:
            spacing, heights = case.pair()
            pair = microphones_in_frame(spacing, heights or [rng.uniform(*case.height_range)] * 2)
            fresh |= {"emits": "speech", "surface": "table"}
        if pair is not None:
            turn = np.exp(2j * np.pi * rng.random()) * pair[:, 0]
            pair = np.c_[turn.real, turn.imag, pair[:, 2]]
        yield Staging(case.model_copy(update=fresh | changes), "train", pair).build()

"""Random scenes for training and tuning, from a seed stream that no suite uses."""

from collections.abc import Iterator

from ...scenes import signals, surface
from ...scenes.signals import training_rng, training_speech
from .problem import SslEstimate, SslProblem, truth_of


def training_cases(
    seed: int = 0, *, speech: bool = False, snr: float | None = None
) -> Iterator[tuple[SslProblem, SslEstimate]]:
    """Endless (problem, truth) like those of `surface`. Speech is that of the `train` readers."""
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

"""Random cases of `ssl` for training, with seeds and readers that no split of a suite has."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...scenes.signals import training_rng
from ..cases import TRAIN
from .problem import SslEstimate, SslProblem
from .settings import SslSettings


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

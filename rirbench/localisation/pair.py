"""The direction in a piece of a recording by two microphones, from any `ssl` method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from ..errors import InputError, Unsupported
from ..running.solving import Solver
from ..scenes.bearings import aoa_of
from ..tasks.ssl.problem import SslEstimate, SslProblem

Locator = Callable[[np.ndarray], SslEstimate]
"""Takes (microphone, time). It raises `Unsupported` for a piece that has no answer."""

_COPIES = "The two channels are nearly identical, as in a mono recording saved as stereo."


@dataclass(frozen=True)
class Pair:
    """A `Locator`. `facts` is the problem without its signals."""

    solver: Solver
    facts: SslProblem

    def __call__(self, samples: np.ndarray) -> SslEstimate:
        if not (samples != samples[:, :1]).any(axis=1).all():
            raise Silence("No part of the recording has sound in both microphones.")
        try:
            answer = self.solver.for_user(replace(self.facts, signals=samples))
        except InputError as error:
            if isinstance(error.__cause__, Unsupported):
                raise error.__cause__ from None
            raise
        if answer.aoa is None and answer.tdoa is not None:
            aoa = aoa_of(answer.tdoa, self.facts.spacing, self.facts.speed_of_sound)
            answer = replace(answer, aoa=float(aoa))
        if are_copies(samples, self.facts.fs):
            return replace(answer, confidence=answer.confidence and 0.0, note=_COPIES)
        return answer


class Silence(Unsupported):
    """A channel of the piece is constant."""


def are_copies(samples: np.ndarray, fs: float) -> bool:
    """Whether one channel is the other, at some gain, to 30 dB at most frequencies of speech.

    The frames are long enough to show the noise between the harmonics of a hum that both share.
    """
    size = min(fft.next_fast_len(round(fs / 4), real=True), samples.shape[1])
    frames = samples[:, : min(samples.shape[1] // size, 40) * size].reshape(2, -1, size)
    frames = frames - frames.mean(axis=(1, 2), keepdims=True, dtype=float)
    products = np.einsum("aft,bft->ab", frames, frames)
    if not products[0, 1] ** 2 > 0.99 * products[0, 0] * products[1, 1]:
        return False
    frequencies = fft.rfftfreq(size, 1 / fs)
    first, second = fft.rfft(frames * np.hanning(size))[
        ..., (frequencies > 200) & (frequencies < 3400)
    ]
    rest = second - first * products[0, 1] / products[0, 0]
    left, whole = (np.sum(np.abs(spectra) ** 2, axis=0) for spectra in (rest, second))
    return bool(len(left) and np.mean(left < 1e-3 * whole) > 0.7)

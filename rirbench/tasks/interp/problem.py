"""The problem and the estimate of `interp`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...acoustics.quantities import SPEED_OF_SOUND
from ..responses.estimates import checked


@dataclass(frozen=True, kw_only=True)
class InterpProblem:
    """What a method of `interp` is given: an even line with some channels missing.

    Attributes:
        rirs: (channel, time), with zeros in the missing channels.
        observed: (channel,): True for the others.
        spacing: Between neighbours, in m.
        fs: In Hz.
        speed_of_sound: In m/s.
    """

    rirs: np.ndarray
    observed: np.ndarray
    fs: float
    spacing: float
    speed_of_sound: float = SPEED_OF_SOUND


@dataclass(frozen=True, kw_only=True)
class InterpEstimate:
    """What a method of `interp` returns. A bare array stands for its `rirs`.

    Attributes:
        rirs: The whole array, (channel, time).
        variance: Optional. That of each sample's error, in the same shape.
        note: Optional. What `interpolate` should tell its user.
    """

    rirs: np.ndarray
    variance: np.ndarray | None = None
    note: str = ""
    """What the method found that `interpolate` should tell its user."""


def hide(truth: np.ndarray, observed: np.ndarray, **facts: float) -> InterpProblem:
    return InterpProblem(rirs=np.where(observed[:, None], truth, 0.0), observed=observed, **facts)


def check_estimate(problem: InterpProblem, answer: Any) -> InterpEstimate:
    return checked(InterpEstimate, answer, problem.rirs.shape, "the whole array, (channel, time)")


def rescale(
    problem: InterpProblem, truth: np.ndarray, factor: float
) -> tuple[InterpProblem, np.ndarray]:
    return replace(problem, rirs=problem.rirs * factor), truth * factor

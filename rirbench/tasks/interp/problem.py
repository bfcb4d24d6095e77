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
        rirs: The responses (channel, time), with zeros in the missing channels.
        observed: A mask (channel,), which is True for the channels that are given.
        spacing: The distance between neighbours, in m.
        fs: The sampling rate, in Hz.
        speed_of_sound: The speed of sound, in m/s.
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
        variance: The variance of each sample's error, in the same shape. It is optional.
        note: An optional finding that `interpolate` should pass on to its user.
    """

    rirs: np.ndarray
    variance: np.ndarray | None = None
    note: str = ""


def hide(truth: np.ndarray, observed: np.ndarray, **facts: float) -> InterpProblem:
    """Return the problem that has only the `observed` channels. `facts` are its other fields."""
    return InterpProblem(rirs=np.where(observed[:, None], truth, 0.0), observed=observed, **facts)


def check_estimate(problem: InterpProblem, answer: Any) -> InterpEstimate:
    return checked(InterpEstimate, answer, problem.rirs.shape, "the whole array, (channel, time)")


def rescale(
    problem: InterpProblem, truth: np.ndarray, factor: float
) -> tuple[InterpProblem, np.ndarray]:
    return replace(problem, rirs=problem.rirs * factor), truth * factor

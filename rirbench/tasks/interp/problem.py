"""The problem and the estimate of `interp`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...acoustics.quantities import SPEED_OF_SOUND
from ..responses.estimates import checked


@dataclass(frozen=True, kw_only=True)
class InterpProblem:
    """A uniform linear array with some channels missing.

    `rirs` is (channel, time), with zeros in the missing channels, and `observed` is True for the
    others. `fs` is in Hz, `spacing` in m and `speed_of_sound` in m/s.
    """

    rirs: np.ndarray
    observed: np.ndarray
    fs: float
    spacing: float
    speed_of_sound: float = SPEED_OF_SOUND


@dataclass(frozen=True, kw_only=True)
class InterpEstimate:
    """The whole array (channel, time), and optionally each sample's error variance."""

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

"""The problem and the estimate of `field`, and the adapter by which its methods answer `interp`.

This module's code is in the fingerprint of every method that runs through the adapter.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...acoustics.quantities import SPEED_OF_SOUND
from ..interp.problem import InterpEstimate, InterpProblem
from ..responses.estimates import checked


@dataclass(frozen=True, kw_only=True)
class FieldProblem:
    """What a method of `field` is given: microphones anywhere, and the points that are wanted.

    Attributes:
        rirs: The responses (microphone, time). Time 0 need not be the emission.
        positions: The microphones' positions (microphone, 3), in m.
        targets: The points whose responses are wanted (target, 3), in m.
        fs: The sampling rate, in Hz.
        speed_of_sound: The speed of sound, in m/s.
    """

    rirs: np.ndarray
    positions: np.ndarray
    targets: np.ndarray
    fs: float
    speed_of_sound: float = SPEED_OF_SOUND


@dataclass(frozen=True, kw_only=True)
class FieldEstimate:
    """What a method of `field` returns. A bare array stands for its `rirs`.

    Attributes:
        rirs: The responses at the targets, (target, time).
        variance: The variance of each sample's error, in the same shape. It is optional.
        note: An optional finding that `interpolate` should pass on to its user.
    """

    rirs: np.ndarray
    variance: np.ndarray | None = None
    note: str = ""


def check_estimate(problem: FieldProblem, answer: Any) -> FieldEstimate:
    shape = (len(problem.targets), problem.rirs.shape[1])
    return checked(FieldEstimate, answer, shape, "one row for each target, (wanted, time)")


def rescale(
    problem: FieldProblem, truth: np.ndarray, factor: float
) -> tuple[FieldProblem, np.ndarray]:
    return replace(problem, rirs=problem.rirs * factor), truth * factor


def from_interp(problem: InterpProblem) -> FieldProblem:
    """Pose an `interp` problem as a line along x.

    Every channel is a target, the kept ones too, so that denoising counts.
    """
    points = np.outer(np.arange(len(problem.rirs)) * problem.spacing, [1, 0, 0])
    return FieldProblem(
        rirs=problem.rirs[problem.observed],
        positions=points[problem.observed],
        targets=points,
        fs=problem.fs,
        speed_of_sound=problem.speed_of_sound,
    )


def to_interp(problem: InterpProblem, estimate: FieldEstimate) -> InterpEstimate:
    return InterpEstimate(**vars(estimate))

"""Registers `ssl`, and says how its cases' scores add up."""

import numpy as np

from ...core.hooks import hookimpl
from ...core.task import Metric, Task
from .problem import ANGLES, DELAYS, SslEstimate, SslProblem, check_estimate, rescale
from .settings import SslSettings
from .training import training_cases

_LABELS = {"azimuth": "Azimuth", "elevation": "Elevation", "aoa": "AOA"}
_LABELS |= {"tdoa": "TDOA", "itdoa": "iTDOA", "tdoe": "TDOE"}
_BOTH = ["azimuth_error", "elevation_error"]
_SURE = 0.8


def _share(name: str, label: str, errors: list[str], tolerance: int) -> Metric:
    return Metric(
        f"{name}_under_{tolerance}",
        f"{label} under {tolerance}°",
        "%",
        better="higher",
        decimals=1,
        scores=errors,
        terms=lambda *errors: [np.max(errors, axis=0) < tolerance],
        combine=lambda hits: 100 * hits,
    )


def _mean_within(angle: str, tolerance: int) -> Metric:
    return Metric(
        f"{angle}_error_within_{tolerance}",
        f"{_LABELS[angle]} error of the cases under {tolerance}°",
        "°",
        scores=[f"{angle}_error"],
        terms=lambda error: [error * (error < tolerance), error < tolerance],
        combine=lambda total, hits: total / hits,
    )


def _nrmse(delay: str) -> Metric:
    return Metric(
        f"{delay}_nrmse",
        f"{_LABELS[delay]} nRMSE",
        decimals=3,
        scores=[f"{delay}_error", f"{delay}_true"],
        terms=lambda error, true: [error**2, true, true**2],
        # The floor turns a truth that does not vary into no figure, rather than a huge one.
        combine=lambda error, mean, square: np.sqrt(
            error / np.where(square - mean**2 > 1e-9 * square, square - mean**2, np.nan)
        ),
    )


METRICS = [
    _share("both", "Azimuth and elevation both", _BOTH, 10),
    *(_share(a, _LABELS[a], [f"{a}_error"], limit) for limit in (10, 20) for a in ANGLES),
    *(Metric(f"{angle}_error", f"{_LABELS[angle]} error", "°") for angle in ANGLES),
    *(_mean_within(angle, limit) for limit in (10, 20) for angle in ANGLES),
    *map(_nrmse, DELAYS),
    Metric(
        "confident",
        "Answers with a confidence of 80% or more",
        "%",
        better="higher",
        decimals=1,
        scores=["confidence"],
        terms=lambda confidence: [confidence >= _SURE],
        combine=lambda sure: 100 * sure,
    ),
    Metric(
        "confident_under_10",
        "Confident answers with both angles under 10°",
        "%",
        better="higher",
        decimals=1,
        scores=["confidence", *_BOTH],
        terms=lambda p, *errors: [(p >= _SURE) & (np.max(errors, axis=0) < 10), p >= _SURE],
        combine=lambda hits, sure: 100 * hits / sure,
    ),
]

STARTER = '''\
import numpy as np
from rirbench import SslEstimate, SslProblem


def solve(problem: SslProblem, *, elevation: float = 28.0) -> SslEstimate:
    """Angles are in degrees. This takes the best whole-sample lag, and guesses the elevation."""
    first, second = problem.signals
    reach = int(problem.spacing / problem.speed_of_sound * problem.fs)
    lag = max(range(-reach, reach + 1), key=lambda lag: np.roll(first, lag) @ second)
    aoa = np.degrees(np.arccos(-problem.speed_of_sound * lag / problem.fs / problem.spacing))
    return SslEstimate(azimuth=aoa, elevation=elevation, aoa=aoa, tdoa=lag / problem.fs)
'''


@hookimpl
def rirbench_tasks() -> list[Task]:
    return [
        Task(
            name="ssl",
            title="Find a direction from two microphones near a surface",
            settings=SslSettings,
            problem=SslProblem,
            estimate=SslEstimate,
            check=check_estimate,
            score=f"{__package__}.metrics:score",
            metrics=METRICS,
            rank=["both_under_10", "aoa_under_10"],
            default_suite="surface-quick",
            chance="constant",
            tolerances={f"{angle}_error": 1.0 for angle in ANGLES},
            misses={f"{angle}_error": widest for angle, widest in ANGLES.items()},
            training_cases=training_cases,
            draw=f"{__package__}.figures:draw_case",
            data_suite=f"{__package__}.own_data:data_suite",
            rescale=rescale,
            starter=STARTER,
        )
    ]

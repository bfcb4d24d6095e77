"""The task `ssl`, and the metrics that its tables can show."""

import numpy as np

from ...core.hooks import hookimpl
from ...core.task import Core, Metric, Task
from .cases import DATA_OPTIONS, SslSettings, data_suite, training_cases
from .problem import ANGLES, DELAYS, SslEstimate, SslProblem, check_estimate, rescale

_LABELS = {"azimuth": "Azimuth", "elevation": "Elevation", "aoa": "AOA"}
_LABELS |= {"tdoa": "TDOA", "itdoa": "iTDOA", "tdoe": "TDOE"}
_MEANINGS = {
    "azimuth": "the azimuth (the angle around the surface's normal)",
    "elevation": "the elevation (the angle above the surface)",
    "aoa": "the angle of arrival (the angle to the line through the microphones)",
    "tdoa": "the direct sound's delay from one microphone to the other",
    "itdoa": "the echo's delay from one microphone to the other",
    "tdoe": "the echo's delay after the direct sound, in microphone 1",
}
_BOTH = ["azimuth_error", "elevation_error"]
_SURE = 0.8
"""The confidence from which an answer counts as confident."""
_LEAST_VARIANCE = 1e-9
"""True delays count as constant if their variance is under this share of their mean square."""


def _share(name: str, label: str, errors: list[str], tolerance: int) -> Metric:
    """Return the share of cases in which all those errors are under `tolerance` degrees."""
    return Metric(
        f"{name}_under_{tolerance}",
        f"{label} under {tolerance}°",
        "%",
        better="higher",
        decimals=1,
        scores=errors,
        terms=lambda *errors: [np.max(errors, axis=0) < tolerance],
        combine=lambda hits: 100 * hits,
        description=f"The share of cases with an error under {tolerance}° in "
        f"{_MEANINGS.get(name, 'both the azimuth and the elevation')}. A failed case is a miss.",
    )


def _mean_error(angle: str) -> Metric:
    description = f"The mean absolute error of {_MEANINGS[angle]}. A few gross misses weigh much."
    return Metric(f"{angle}_error", f"{_LABELS[angle]} error", "°", description=description)


def _mean_within(angle: str, tolerance: int) -> Metric:
    """Return the mean error of only those cases whose error is under `tolerance` degrees."""
    return Metric(
        f"{angle}_error_within_{tolerance}",
        f"{_LABELS[angle]} error of the cases under {tolerance}°",
        "°",
        scores=[f"{angle}_error"],
        terms=lambda error: [error * (error < tolerance), error < tolerance],
        combine=lambda total, hits: total / hits,
        conditional=True,
        description=f"The mean error of {_MEANINGS[angle]}, over only the cases where it is under "
        f"{tolerance}°. It says how precise the hits are, and nothing of how many there are.",
    )


def _nrmse(delay: str) -> Metric:
    """Return the RMS error of a delay, over the standard deviation of its true values."""

    def combine(error: np.ndarray, mean: np.ndarray, square: np.ndarray) -> np.ndarray:
        variance = square - mean**2
        # A truth that does not vary gives no value, rather than a huge one.
        return np.sqrt(error / np.where(variance > _LEAST_VARIANCE * square, variance, np.nan))

    return Metric(
        f"{delay}_nrmse",
        f"{_LABELS[delay]} nRMSE",
        decimals=3,
        scores=[f"{delay}_error", f"{delay}_true"],
        terms=lambda error, true: [error**2, true, true**2],
        combine=combine,
        description=f"The root-mean-square error of {_MEANINGS[delay]}, over the spread of its "
        "true values. 0 is perfect, and 1 is no better than always answering the mean.",
    )


METRICS = [
    _share("both", "Azimuth and elevation both", _BOTH, 10),
    *(_share(a, _LABELS[a], [f"{a}_error"], limit) for limit in (10, 20) for a in ANGLES),
    *map(_mean_error, ANGLES),
    *(_mean_within(angle, limit) for limit in (10, 20) for angle in ANGLES),
    *map(_nrmse, DELAYS),
    Metric(
        "confident",
        "Answers with a confidence of 80% or more",
        "%",
        better="neither",
        decimals=1,
        scores=["confidence"],
        terms=lambda confidence: [confidence >= _SURE],
        combine=lambda sure: 100 * sure,
        description="The share of answers to which the method gives a chance of 80% or more that "
        "both angles are within 10°. It is worth something only if those answers are right.",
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
        conditional=True,
        description="Of the answers with a confidence of 80% or more, the share that is right. "
        "Below 80%, the method is too sure of itself. Where few are confident, it rests on few.",
    ),
]

STARTER = '''\
import numpy as np
from rirbench import SslEstimate, SslProblem


def solve(problem: SslProblem, *, elevation: float = 28.0) -> SslEstimate:
    """Angles are in degrees. This takes the best whole-sample lag, and guesses the elevation."""
    first, second = problem.signals
    longest_lag = int(problem.spacing / problem.speed_of_sound * problem.fs)
    lag = max(range(-longest_lag, longest_lag + 1), key=lambda lag: np.roll(first, lag) @ second)
    aoa = np.degrees(np.arccos(-problem.speed_of_sound * lag / problem.fs / problem.spacing))
    return SslEstimate(azimuth=aoa, elevation=elevation, aoa=aoa, tdoa=lag / problem.fs)
'''


@hookimpl
def rirbench_tasks() -> list[Task]:
    return [
        Task(
            name="ssl",
            title="Find a direction from two microphones near a surface",
            description="Two microphones alone tell only the angle to the line through them. Near "
            "a table, floor or wall, the surface's echo acts as two more microphones behind it. A "
            "method gets the recording, the spacing and each microphone's height, and answers with "
            "the source's azimuth and elevation.",
            settings=SslSettings,
            problem=SslProblem,
            estimate=SslEstimate,
            check=check_estimate,
            score=f"{__package__}.scores:score",
            metrics=METRICS,
            rank=["both_under_10", "aoa_under_10"],
            core=Core(
                metric="both_under_10",
                simulated=["surface", "surface-hard"],
                measured=["surface-measured"],
            ),
            default_suite="surface-quick",
            chance="constant",
            tolerances={f"{angle}_error": 1.0 for angle in ANGLES},
            misses={f"{angle}_error": widest for angle, widest in ANGLES.items()},
            training_cases=training_cases,
            draw=f"{__package__}.figures:draw_case",
            data_suite=data_suite,
            data_options=DATA_OPTIONS,
            libraries=["numpy", "scipy", "pyroomacoustics", "soundfile"],
            rescale=rescale,
            starter=STARTER,
        )
    ]

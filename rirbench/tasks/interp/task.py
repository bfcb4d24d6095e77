"""Registers `interp`."""

from ...acoustics.bands import OCTAVES
from ...core.hooks import hookimpl
from ...core.task import Metric, Task
from .problem import InterpEstimate, InterpProblem, check_estimate, rescale
from .settings import InterpSettings
from .training import training_cases

METRICS = [
    Metric("nmse", "NMSE", "dB"),
    Metric("nmse_missing", "NMSE of the missing channels", "dB"),
    Metric("nmse_pooled", "Pooled NMSE of the missing channels", "dB"),
    Metric("cosine_distance", "Cosine distance", decimals=3),
    Metric("level_error", "Level error", "dB"),
    Metric("edt_error", "EDT error", "ms", decimals=1),
    Metric("c50_error", "C50 error", "dB"),
    *(Metric(f"nmse_{centre}hz", f"NMSE in the {centre} Hz octave", "dB") for centre in OCTAVES),
]

STARTER = '''\
import numpy as np
from rirbench import InterpProblem


def solve(problem: InterpProblem, *, gain: float = 1.0) -> np.ndarray:
    """Return the whole array, (channel, time). This copies the nearest measured channel."""
    kept = np.flatnonzero(problem.observed)
    distance = np.abs(np.arange(len(problem.rirs))[:, None] - kept)
    return gain * problem.rirs[kept[distance.argmin(axis=1)]]
'''


@hookimpl
def rirbench_tasks() -> list[Task]:
    return [
        Task(
            name="interp",
            title="Restore the missing channels of a linear array",
            settings=InterpSettings,
            problem=InterpProblem,
            estimate=InterpEstimate,
            check=check_estimate,
            score=f"{__package__}.metrics:score",
            metrics=METRICS,
            rank=["nmse"],
            default_suite="sim-quick",
            chance="zero",
            tolerances={"nmse": 0.05, "nmse_missing": 0.05},
            training_cases=training_cases,
            draw=f"{__package__}.figures:draw_case",
            data_suite=f"{__package__}.own_data:data_suite",
            rescale=rescale,
            starter=STARTER,
        )
    ]

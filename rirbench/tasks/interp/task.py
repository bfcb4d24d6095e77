"""The declaration of the task `interp`, which registers it as a plugin."""

from ...core.hooks import hookimpl
from ...core.task import Core, Task
from ..responses.cases import DATA_OPTIONS
from ..responses.metrics import response_metrics
from .cases import InterpSettings, data_suite, training_cases
from .problem import InterpEstimate, InterpProblem, check_estimate, rescale

METRICS = response_metrics(
    "missing channels",
    nmse="The normalised mean squared error: the energy of the error over that of the truth, "
    "averaged over all channels, the kept ones too. Every 10 dB less is a tenth of the error.",
)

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
            description="A row of evenly spaced microphones has recorded a room's impulse "
            "response, but some are missing. A method gets the others, and must return them all.",
            settings=InterpSettings,
            problem=InterpProblem,
            estimate=InterpEstimate,
            check=check_estimate,
            score="rirbench.tasks.responses.scores:interp_scores",
            metrics=METRICS,
            rank=["nmse"],
            core=Core(metric="nmse_pooled", simulated=["furnished-line"], measured=["kth"]),
            default_suite="sim-quick",
            chance="zero",
            tolerances={"nmse": 0.05, "nmse_missing": 0.05},
            training_cases=training_cases,
            draw=f"{__package__}.figures:draw_case",
            data_suite=data_suite,
            data_options={"spacing": "The distance between microphones, in m.", **DATA_OPTIONS},
            libraries=["numpy", "scipy", "pyroomacoustics"],
            rescale=rescale,
            starter=STARTER,
        )
    ]

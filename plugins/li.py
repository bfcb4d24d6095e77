"""Linear interpolation across the array."""

import numpy as np

from rirbench import InterpProblem, Method, hookimpl


def li(problem: InterpProblem) -> np.ndarray:
    """Interpolate each sample between the nearest kept channels, and hold the end values."""
    kept = np.flatnonzero(problem.observed)
    channels = np.arange(len(problem.rirs))
    weights = np.array([np.interp(channels, kept, unit) for unit in np.eye(len(kept))])
    return weights.T @ problem.rirs[kept]


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "li",
            task="interp",
            solve=li,
            summary="Linear interpolation",
            description="Each missing sample lies on the straight line between the "
            "nearest kept channels on either side. Beyond the last kept channel, that channel is "
            "repeated. It is right only for wavelengths much longer than the gap.",
        )
    ]

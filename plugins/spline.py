"""Cubic splines across the array."""

import numpy as np

from rirbench import InterpProblem, Method, hookimpl


def spline(problem: InterpProblem) -> np.ndarray:
    """Interpolate each sample with a natural cubic spline, and hold the end values.

    Other end conditions overshoot far more.
    """
    from scipy.interpolate import CubicSpline

    kept = np.flatnonzero(problem.observed)
    if len(kept) == 1:
        return problem.rirs[kept].repeat(len(problem.rirs), axis=0)
    channels = np.arange(len(problem.rirs)).clip(kept[0], kept[-1])
    return CubicSpline(kept, np.eye(len(kept)), bc_type="natural")(channels) @ problem.rirs[kept]


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "spline",
            task="interp",
            solve=spline,
            summary="Cubic splines",
            description="At each instant, a natural cubic spline runs through the kept "
            "channels. Beyond the last kept channel, that channel is repeated. It beats linear "
            "interpolation on dense arrays, and overshoots in wide gaps.",
        )
    ]

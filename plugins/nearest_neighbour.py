"""The simplest method of `field`."""

import numpy as np

from rirbench import FieldProblem, Method, acoustics, hookimpl


def nearest_neighbour(problem: FieldProblem) -> np.ndarray:
    """Of microphones that are equally near, as on a grid, the first in x, y and z is taken."""
    # Rounding would otherwise decide, and differently on each machine. This nudge is far larger.
    nudged = problem.targets - 1e-7 * np.array([1, 0.1, 0.01])
    return problem.rirs[acoustics.nearest(nudged, problem.positions)[1]]


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "nearest-neighbour",
            task="field",
            solve=nearest_neighbour,
            summary="Copies the nearest microphone",
            description="Each target gets the response of the microphone nearest to it, unchanged. "
            "Level and decay are then about right, but the waveform only at wavelengths much "
            "longer than that distance.",
        )
    ]

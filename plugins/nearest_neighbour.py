"""The simplest method of the `field` task, which copies the nearest microphone."""

import numpy as np

from rirbench import FieldProblem, Method, acoustics, hookimpl


def nearest_neighbour(problem: FieldProblem) -> np.ndarray:
    """Give each target the response of the nearest microphone.

    Where several are equally near, as on a grid, the one with the lowest x, then y, then z wins.
    """
    # The nudge is far larger than rounding errors, which would break ties differently on each
    # machine.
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

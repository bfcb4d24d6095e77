"""`rirbench.locate`."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from ..tasks.ssl.problem import SslEstimate
from ..tasks.ssl.recordings import checked_problem
from .direct import MethodLike, solver_for

DEFAULT_METHOD = "echo-search"


def locate(
    signals: ArrayLike,
    fs: float,
    *,
    spacing: float,
    heights: Sequence[float] | None = None,
    method: MethodLike = DEFAULT_METHOD,
    speed_of_sound: float = 343.0,
    device: str = "cpu",
) -> SslEstimate:
    """The direction of the source in a recording (2, time) at `fs` Hz.

    `spacing` is the distance between the microphones and `heights` that of each from the surface,
    in m. Only `gcc-phat` does without heights.
    """
    problem = checked_problem(signals, fs, spacing, heights, speed_of_sound)
    return solver_for("ssl", method, device).for_user(problem)

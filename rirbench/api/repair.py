"""`rirbench.interpolate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..repair.repairing import Repair, examine
from .direct import MethodLike, solver_for

DEFAULT_METHOD = "adaptive-kernel"


def interpolate(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float,
    missing: Sequence[int] | np.ndarray | None = None,
    method: MethodLike = DEFAULT_METHOD,
    full: bool = False,
    denoise: bool = False,
    match_energy: bool = False,
    upsample: int = 1,
    speed_of_sound: float = 343.0,
    device: str = "auto",
) -> Any:
    """Restore the missing channels of `rirs` (channel, time), at `fs` Hz and `spacing` m.

    `missing` holds indices from 0, or a bool for each channel; by default the silent and NaN
    channels. Measured channels come back unchanged unless `denoise`. Returns the array, or with
    `full` the `InterpEstimate`.
    """
    measurement = examine(rirs, fs, spacing, speed_of_sound, missing)
    estimate = Repair(solver_for("interp", method, device), denoise, match_energy).apply(
        measurement, upsample
    )
    return estimate if full else estimate.rirs

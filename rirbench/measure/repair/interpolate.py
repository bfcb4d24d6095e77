"""`rirbench.interpolate`, and its two steps, which the command and the renderer share."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ...acoustics.quantities import SPEED_OF_SOUND
from ...core.registry import Registry, registry_with
from ...core.solving import MethodLike, Solver, as_variant
from ...scenes.geometry import geometry_of
from ..inspection.faults import named
from ..inspection.measurement import Channels, Measurement, as_array, measurement_of
from .plan import RepairPlan
from .repairing import Repair

DEFAULT_METHOD = "adaptive-kernel"
QUICK_METHOD, QUICK_FROM_HZ = "adaptive-kernel[quick=true]", 32_000
"""From this sampling rate, the default method runs in its quick form. Most of the band then lies
above the aliasing limit, and its energy is matched anyway."""

_ROUNDING_M = 3e-5
"""Positions that lie this near to an even line differ from it only by a table's rounding."""

log = logging.getLogger(__name__)


def interpolate(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    at: ArrayLike | None = None,
    missing: Channels | None = None,
    method: MethodLike = DEFAULT_METHOD,
    full: bool = False,
    correct: bool = False,
    denoise: bool = False,
    match_energy: bool = True,
    upsample: int = 1,
    speed_of_sound: float = SPEED_OF_SOUND,
    device: str = "auto",
) -> Any:
    """Restore the missing channels of a microphone array, or estimate the responses at new points.

    Args:
        rirs: The impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        spacing: The distance between the microphones of an even line, in m.
        positions: The microphones' positions (channel, 3) in m, for any shape. Give either these
            or `spacing`.
        at: The points (point, 3), in m, whose responses are returned instead of the array.
        missing: The channels to replace, as indices from 0 or as a bool for each channel. By
            default they are those that are silent or hold NaN.
        method: The method, as a label such as "kernel[ridge=0.1]", a `Method`, or a function.
        full: Whether to return the variance, the faults and the forecast too.
        correct: Whether to mend the measured channels' gain, delay, polarity and order.
        denoise: Whether to replace the measured channels by their estimates too.
        match_energy: Whether to give the estimates their true level and decay. Otherwise they
            have the least error, but are too quiet where the method is unsure.
        upsample: The number by which virtual microphones divide a line's spacing.
        speed_of_sound: The speed of sound, in m/s.
        device: The device on which the method runs: "auto", "cpu" or "cuda".

    Returns:
        The responses (channel, time) or (point, time), or with `full` a `Repaired`. Measured
        channels come back unchanged, unless `correct` or `denoise`.

    Raises:
        InputError: If the signals are not impulse responses, or the geometry is wrong.

    Examples:
        >>> xyz = rirbench.scenes.line(12, 0.03, centre=(2, 2, 1.2))
        >>> rirs = rirbench.scenes.furnished_room(
        ...     (5, 4, 3), 0.4, (4, 3, 1.5), xyz, fs=8000, samples=2000
        ... )
        >>> repaired = rirbench.interpolate(rirs, 8000, spacing=0.03, missing=[5], full=True)
        >>> rirbench.metrics.nmse(repaired.rirs[5], rirs[5]) < -10
        True
        >>> repaired.forecast.holds_up_to > 2000
        True
    """
    array = as_array(rirs)
    geometry = geometry_of(len(array), spacing, positions)
    measurement = measurement_of(array, fs, geometry, speed_of_sound, missing)
    plan = plan_of(measurement, at, upsample=upsample, denoise=denoise, correct=correct)
    repaired = repair_of(plan, method, device, match_energy=match_energy, full=full).apply()
    if not full:
        for doubt in plan.doubts:
            log.warning(doubt)
    return repaired if full else repaired.rirs


def plan_of(measurement: Measurement, at: ArrayLike | None, **options: Any) -> RepairPlan:
    """Make a `RepairPlan` with its `options`, and log each fault with what is done about it."""
    plan = RepairPlan(measurement, at, **options)
    for fault in plan.inspection.faults:
        numbered = fault.numbered(measurement.numbers)
        if fault.kind == "dead":
            log.info("Silent or NaN, and taken as missing: %s.", named(numbered.channels))
        else:
            log.warning("%s %s", numbered.describe(), plan.treatment(fault))
    return plan


def repair_of(
    plan: RepairPlan,
    method: MethodLike,
    device: str = "auto",
    plugins: Sequence[Path] = (),
    *,
    match_energy: bool = True,
    full: bool = False,
    quick_method: str = QUICK_METHOD,
) -> Repair:
    """Find the method for a plan, and return the repair, which has not run yet."""
    if method == DEFAULT_METHOD and match_energy and plan.measurement.fs >= QUICK_FROM_HZ:
        method = quick_method
    registry = registry_with(plugins)
    task = _task_for(registry, plan, method)
    variant = as_variant(registry, task, method)
    solver = Solver(registry.task(task), variant, device) if plan.needs_a_method else None
    return Repair(solver, plan, match_energy, full)


def _task_for(registry: Registry, plan: RepairPlan, method: MethodLike) -> str:
    """Return the name of the task whose problem the method is given.

    An even line takes any method. But if its stated positions stray from the line, a method that
    can use them gets them as they are.
    """
    geometry = plan.geometry
    if geometry.spacing is None or (plan.sources < 0).all():
        return "field"
    if geometry.stated and geometry is plan.measurement.geometry:
        # A plain function has no task of its own, so it gets the problem that the call suggests.
        if callable(method):
            return "field"
        own = as_variant(registry, "interp", method)
        takes_positions = own.home or registry.find(own.method.name, "field", own.shipped)
        if takes_positions and geometry.strays.max() > _ROUNDING_M:
            return "field"
    return "interp"

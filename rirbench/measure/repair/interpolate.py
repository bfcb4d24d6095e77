"""`rirbench.interpolate`, of arrays and of files."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import SPEED_OF_SOUND
from ...core.progress_bars import progress_bar
from ...core.registry import Registry, registry_with
from ...core.solving import MethodLike, Solver, as_variant
from ...formats.output import Output, protect_inputs
from ...formats.positions import read_positions
from ...scenes.geometry import geometry_of
from ..inspection.faults import named
from ..inspection.inspect import ArrayFile
from ..inspection.inspecting import inspect_array
from ..inspection.measurement import Channels, Measurement, as_array, measurement_of
from .plan import RepairPlan, all_places
from .repairing import Repair, Repaired

DEFAULT_METHOD = "adaptive-kernel"
QUICK_METHOD, QUICK_FROM_HZ = "adaptive-kernel[quick=true]", 32_000
"""At such rates most of the band is past prediction, and its energy is matched anyway."""

_ROUNDING = 3e-5
"""In m: of positions in a table."""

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
        spacing: Between the microphones of an even line, in m.
        positions: Or else those of any array, (channel, 3), in m.
        at: Points (point, 3), in m, whose responses are returned instead of the array.
        missing: Indices from 0, or a bool for each channel. By default the silent and NaN ones.
        method: A label such as "kernel[ridge=0.1]", a `Method`, or a plain function.
        full: Whether to return the variance, the faults and the forecast too.
        correct: Whether to mend the measured channels' gain, delay, polarity and order.
        denoise: Whether to replace the measured channels by their estimates too.
        match_energy: Without it the estimate has the least error, but is too quiet where unsure.
        upsample: Divides a line's spacing, with virtual microphones.
        speed_of_sound: In m/s.
        device: "auto", "cpu" or "cuda".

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


def plan_of(
    measurement: Measurement,
    at: ArrayLike | None,
    *,
    upsample: int = 1,
    denoise: bool = False,
    correct: bool = False,
    first: int = 0,
) -> RepairPlan:
    """Inspects the array, and logs each fault with what will be done about it."""
    places = all_places(measurement, at, upsample, denoise)
    plan = RepairPlan(
        measurement,
        inspect_array(measurement),
        places,
        has_targets=at is not None,
        upsample=upsample,
        denoise=denoise,
        correct=correct,
        first=first,
    )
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
    if method == DEFAULT_METHOD and match_energy and plan.measurement.fs >= QUICK_FROM_HZ:
        method = quick_method
    registry = registry_with(plugins)
    task = _task_for(registry, plan, method)
    variant = as_variant(registry, task, method)
    solver = Solver(registry.task(task), variant, device) if plan.needs_a_method else None
    return Repair(solver, plan, match_energy, full)


def _task_for(registry: Registry, plan: RepairPlan, method: MethodLike) -> str:
    """An even line takes any method, but one that can use stated positions loses none of them."""
    geometry = plan.geometry
    if geometry.spacing is None or (plan.sources < 0).all():
        return "field"
    if geometry.stated and geometry is plan.measurement.geometry:
        # A plain function has no task of its own, so it gets the problem that the call suggests.
        if callable(method):
            return "field"
        own = as_variant(registry, "interp", method)
        takes_positions = own.home or registry.find(own.method.name, "field", own.shipped)
        if takes_positions and geometry.strays.max() > _ROUNDING:
            return "field"
    return "interp"


def interpolate_file(
    source: ArrayFile,
    target: Path,
    *,
    at: Path | None,
    missing: Channels | None,
    method: str,
    correct: bool,
    denoise: bool,
    match_energy: bool,
    upsample: int,
    picture: Path | None,
    device: str,
    plugins: Sequence[Path],
) -> tuple[RepairPlan, Repaired]:
    """As `interpolate`, but `missing` and messages number the channels as the file does."""
    protect_inputs([source.path, source.positions, at, *plugins], [target, picture])
    points = read_positions(at) if at else None
    loaded, measurement = source.read(missing, in_place=at is not None)
    plan = plan_of(
        measurement, points, upsample=upsample, denoise=denoise, correct=correct, first=1
    )
    repair = repair_of(plan, method, device, plugins, match_energy=match_energy, full=True)
    output = Output(
        target,
        loaded,
        len(plan.places),
        None if at else plan.geometry.spacing,
        measurement.rirs[plan.exact],
        plan.points[np.sort(plan.places)] if plan.geometry.stated else None,
    )
    output.check()
    with progress_bar("Repairing") as progress:
        repaired = repair.apply(progress)
    output.write(repaired.rirs)
    if picture:
        from ...formats.pictures import new_figure, save_figure
        from .plot import draw_repair

        draw_repair(figure := new_figure(10, 7.5), plan, repaired)
        save_figure(figure, picture)
    return plan, repaired

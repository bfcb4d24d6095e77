"""`rirbench.inspect` and `rirbench.interpolate`, of arrays and of files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.quantities import SPEED_OF_SOUND
from ..core.registry import Registry, registry_with
from ..errors import InputError
from ..formats.arrays import read_array
from ..formats.loaded import Loaded
from ..formats.output import Output
from ..formats.overwriting import protect_inputs
from ..formats.positions import read_positions
from ..repair.faults import Fault, channel_list
from ..repair.inspection import inspect_array
from ..repair.layout import Layout
from ..repair.measurement import Channels, Measurement, as_responses, measurement_of
from ..repair.repairing import Repair, Repaired
from ..running.progress import progress_bar
from ..running.solving import Solver
from ..scenes.geometry import geometry_of, geometry_of_file
from .direct import MethodLike, as_variant

DEFAULT_METHOD = "adaptive-kernel"

_ROUNDING = 3e-5
"""In m: of positions in a table."""

log = logging.getLogger(__name__)


def inspect(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    speed_of_sound: float = SPEED_OF_SOUND,
) -> list[Fault]:
    """The faults of the array `rirs` (channel, time) at `fs` Hz. Channels count from 0.

    Give the `spacing` of an even line, or `positions` (channel, 3), in m.
    """
    array = as_responses(rirs)
    geometry = geometry_of(len(array), spacing, positions)
    return inspect_array(measurement_of(array, fs, geometry, speed_of_sound)).faults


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
    """Restore the missing channels of `rirs` (channel, time) at `fs` Hz, or estimate new points.

    Give the `spacing` of an even line, or `positions` (channel, 3), in m. With `at` (point, 3), the
    result is (point, time). `missing` holds indices from 0, or a bool for each channel; by default
    the silent and NaN channels. Measured channels come back unchanged unless `correct` or
    `denoise`. Without `match_energy` the estimate has the least error, but is too quiet where it
    is unsure. Returns the array, or with `full` an `InterpEstimate` that also has `missing`,
    `faults` and `forecast`.
    """
    array = as_responses(rirs)
    geometry = geometry_of(len(array), spacing, positions)
    measurement = measurement_of(array, fs, geometry, speed_of_sound, missing)
    layout = Layout(measurement, at=at, upsample=upsample, denoise=denoise, correct=correct)
    repaired = _repair_of(layout, method, device, match_energy=match_energy, full=full).apply()
    if not full:
        for doubt in layout.doubts:
            log.warning(doubt)
    return repaired if full else repaired.rirs


def _repair_of(
    layout: Layout,
    method: MethodLike,
    device: str,
    plugins: Sequence[Path] = (),
    *,
    match_energy: bool,
    full: bool,
) -> Repair:
    registry = registry_with(plugins)
    task = _task_for(registry, layout, method)
    solver = Solver(registry.task(task), as_variant(registry, task, method), device)
    for fault in layout.inspection.faults:
        if fault.kind == "dead":
            numbers = channel_list(fault.channels, layout.first)
            log.info("Silent or NaN, and taken as missing: channels %s.", numbers)
        else:
            log.warning("%s %s", fault.describe(layout.first), layout.treatment(fault))
    return Repair(solver, layout, match_energy, full)


def _task_for(registry: Registry, layout: Layout, method: MethodLike) -> str:
    """An even line takes any method, but one that can use stated positions loses none of them."""
    geometry = layout.geometry
    if geometry.spacing is None or (layout.sources < 0).all():
        return "field"
    if geometry.stated and geometry is layout.measurement.geometry:
        # A plain function has no task of its own, so it gets the problem that the call suggests.
        if callable(method):
            return "field"
        own = as_variant(registry, "interp", method)
        takes_positions = own.home or registry.find(own.method.name, "field", own.shipped)
        if takes_positions and geometry.strays.max() > _ROUNDING:
            return "field"
    return "interp"


@dataclass(frozen=True)
class ArrayFile:
    """A measurement on disk. `reading` holds the options of `read_array`."""

    path: Path
    spacing: float | None
    positions: Path | None
    speed_of_sound: float
    reading: dict[str, Any]

    def read(
        self, missing: Channels | None = None, *, in_place: bool = False
    ) -> tuple[Loaded, Measurement]:
        """`in_place` keeps the file's own coordinates, also where a spacing was given."""
        loaded = read_array(self.path, **self.reading)
        rirs = as_responses(loaded.samples)
        geometry = geometry_of_file(loaded, self.spacing, self.positions)
        if in_place and not geometry.stated and loaded.positions is not None:
            geometry = geometry_of_file(loaded)
        return loaded, measurement_of(rirs, loaded.rate, geometry, self.speed_of_sound, missing, 1)


def inspect_file(source: ArrayFile) -> tuple[int, list[Fault]]:
    """How many channels there are, and their faults."""
    measurement = source.read()[1]
    return len(measurement.rirs), inspect_array(measurement).faults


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
) -> tuple[Layout, Repaired]:
    """As `interpolate`, with channels counted from 1 in `missing` and in messages."""
    protect_inputs([source.path, source.positions, at, *plugins], [target, picture])
    points = read_positions(at) if at else None
    loaded, measurement = source.read(missing, in_place=at is not None)
    layout = Layout(
        measurement, at=points, upsample=upsample, denoise=denoise, correct=correct, first=1
    )
    repair = _repair_of(layout, method, device, plugins, match_energy=match_energy, full=True)
    if not (layout.is_wanted.any() or denoise or correct):
        raise InputError(_nothing_to_do(layout))
    output = Output(
        target,
        loaded,
        len(layout.places),
        None if at else layout.geometry.spacing,
        measurement.rirs[layout.exact],
        layout.points[np.sort(layout.places)] if layout.geometry.stated else None,
    )
    output.check()
    with progress_bar("Repairing") as progress:
        repaired = repair.apply(progress)
    output.write(repaired.rirs)
    if picture:
        from ..repair.figures import draw_repair
        from ..reports.pictures import new_figure, save_figure

        draw_repair(figure := new_figure(10, 7.5), layout, repaired)
        save_figure(figure, picture)
    return layout, repaired


def _nothing_to_do(layout: Layout) -> str:
    can_mend = any(fault.is_mendable for fault in layout.inspection.faults)
    return "No channel is silent or NaN. Name the ones to replace with --missing" + (
        ", or mend the faults with --correct." if can_mend else "."
    )

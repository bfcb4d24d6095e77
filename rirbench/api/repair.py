"""`rirbench.inspect` and `rirbench.interpolate`, of arrays and of files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..formats.arrays import read_array
from ..formats.loaded import Loaded
from ..formats.output import Output
from ..formats.overwriting import protect_inputs
from ..formats.positions import read_positions
from ..repair.faults import Fault, channel_list
from ..repair.inspection import inspect_array
from ..repair.layout import Layout
from ..repair.measurement import Channels, measurement_of
from ..repair.repairing import Repair, Repaired
from ..running.progress import progress_bar
from .direct import MethodLike, solver_for

DEFAULT_METHOD = "adaptive-kernel"

log = logging.getLogger(__name__)


def inspect(
    rirs: ArrayLike,
    fs: float,
    *,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    speed_of_sound: float = 343.0,
) -> list[Fault]:
    """The faults of the array `rirs` (channel, time) at `fs` Hz. Channels count from 0.

    Give the `spacing` of an even line, or `positions` (channel, 3), in m.
    """
    measurement = measurement_of(
        rirs, fs, spacing=spacing, positions=positions, speed_of_sound=speed_of_sound
    )
    return inspect_array(measurement).faults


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
    speed_of_sound: float = 343.0,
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
    measurement = measurement_of(
        rirs,
        fs,
        spacing=spacing,
        positions=positions,
        speed_of_sound=speed_of_sound,
        missing=missing,
    )
    if positions is not None and callable(method) and upsample == 1:
        # A plain function has no task of its own, so it gets the problem that the call suggests.
        measurement = replace(measurement, spacing=None)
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
    solver = solver_for(layout.task, method, device, plugins)
    for fault in layout.inspection.faults:
        if fault.kind == "dead":
            numbers = channel_list(fault.channels, layout.first)
            log.info("Silent or NaN, and taken as missing: channels %s.", numbers)
        else:
            log.warning("%s %s", fault.describe(layout.first), layout.treatment(fault))
    return Repair(solver, layout, match_energy, full)


@dataclass(frozen=True)
class ArrayFile:
    """A measurement on disk. `reading` holds the options of `read_array`."""

    path: Path
    spacing: float | None
    positions: Path | None
    speed_of_sound: float
    reading: dict[str, Any]

    def read(self, *, in_place: bool = False) -> tuple[Loaded, dict[str, Any]]:
        """The file, and its geometry as keywords. `in_place` keeps a line's own coordinates."""
        if self.positions and self.spacing is not None:
            raise InputError("Give --spacing for an even line or --positions, but not both.")
        points = read_positions(self.positions) if self.positions else None
        loaded = read_array(self.path, **self.reading)
        if points is None and loaded.positions is None and not (self.spacing or loaded.spacing):
            raise InputError(
                f"'{self.path}' does not say where its microphones are. Give --spacing for an "
                "even line, in m, or --positions."
            )
        spacing = None
        if points is None and (self.spacing is not None or loaded.spacing):
            spacing = loaded.spacing_or(self.spacing)
        if points is None and loaded.positions is not None and (spacing is None or in_place):
            points, spacing = loaded.positions, None
        facts = {"spacing": spacing, "positions": points, "speed_of_sound": self.speed_of_sound}
        return loaded, facts


def inspect_file(source: ArrayFile) -> tuple[int, list[Fault]]:
    """How many channels there are, and their faults."""
    loaded, facts = source.read()
    return len(loaded.samples), inspect(loaded.samples, loaded.rate, **facts)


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
    loaded, facts = source.read(in_place=at is not None)
    measurement = measurement_of(loaded.samples, loaded.rate, missing=missing, first=1, **facts)
    layout = Layout(
        measurement, at=points, upsample=upsample, denoise=denoise, correct=correct, first=1
    )
    repair = _repair_of(layout, method, device, plugins, match_energy=match_energy, full=True)
    if not (layout.is_wanted.any() or denoise or correct):
        raise InputError(_nothing_to_do(layout))
    is_placed = facts["positions"] is not None or layout.spacing is None
    output = Output(
        target,
        loaded,
        len(layout.places),
        None if is_placed else layout.spacing,
        measurement.rirs[layout.exact],
        layout.points[np.sort(layout.places)] if is_placed else None,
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

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from . import common

if TYPE_CHECKING:
    from ..repair.outlook import Outlook


@click.command()
@click.argument("source", metavar="IN", type=common.PATH)
@click.argument("target", metavar="OUT", type=common.PATH)
@click.option(
    "--spacing", type=float, help="Metres between microphones. A SOFA file states its own."
)
@common.list_option(
    "--missing", metavar="3,7-9", help="Counted from 1.  [default: the silent and NaN channels]"
)
@click.option("--method", default="adaptive-kernel", show_default=True)
@click.option(
    "--denoise", is_flag=True, help="Replace the measured channels by their estimates too."
)
@click.option(
    "--match-energy",
    is_flag=True,
    help="Restore each octave's level and decay, at some cost in error.",
)
@click.option(
    "--upsample",
    type=common.COUNT,
    default=1,
    help="Divide the spacing by N, with virtual microphones.",
)
@common.plot("Draw before and after.  [default: OUT with .png]")
@common.reading
@common.speed_of_sound
@common.device
@common.plugins
@common.force
def interpolate(
    *,
    source: Path,
    target: Path,
    spacing: float | None,
    missing: str,
    method: str,
    denoise: bool,
    match_energy: bool,
    upsample: int,
    plot: str | None,
    speed_of_sound: float,
    device: str,
    plugins: tuple[Path, ...],
    force: bool,
    **reading: Any,
) -> None:
    """Repair the missing channels of a linear array, and say how well that works.

    IN and OUT are WAV, FLAC, MAT, NPY, NPZ or SOFA files, or folders of mono files.
    """
    from ..core.registry import Registry
    from ..formats.arrays import read_array
    from ..formats.output import Output
    from ..repair.outlook import outlook
    from ..repair.repairing import Repair, channel_list, examine, output_shape
    from ..running.progress import progress_bar
    from ..running.solving import Solver

    common.check_free(target, force)
    picture = common.picture_path(plot, target.absolute().with_suffix(".png"), force)
    registry = Registry(plugins)
    variant = registry.variant(method, "interp")
    listed = _channels(missing) if missing else None
    array = read_array(source, **reading)
    measurement = examine(
        array.samples, array.rate, array.spacing_or(spacing), speed_of_sound, listed, first=1
    )
    if not (measurement.missing.any() or denoise or upsample > 1):
        raise InputError("No channel is silent or NaN. Name the ones to replace with --missing.")
    exact = measurement.rirs[~measurement.missing & ~(measurement.trusted & denoise)]
    output = Output(
        target, array, output_shape(measurement, upsample)[0], measurement.spacing / upsample, exact
    )
    output.check()

    repair = Repair(Solver(registry.task("interp"), variant, device), denoise, match_energy)
    with progress_bar("Repairing") as progress:
        repaired = repair.apply(measurement, upsample, progress).rirs
    output.write(repaired)
    replaced = channel_list(measurement.missing, 1) or "none"
    click.echo(
        f"Wrote '{target}': {len(repaired)} channels, {output.spacing:g} m apart. "
        f"Replaced: {replaced}."
    )
    if picture:
        from ..reports.pictures import new_figure, save_figure
        from ..tasks.interp.figures import draw_images

        draw_images(
            figure := new_figure(), {"Before": measurement.rirs, "After": repaired}, measurement.fs
        )
        save_figure(figure, picture)
    with progress_bar("Testing on held-out channels") as progress:
        expected = outlook(repair, measurement, upsample, progress)
    if expected is None:
        click.echo("There are too few channels to hold any out, so the error is unknown.")
    else:
        click.echo(
            f"\nFrom repairing the good channels {channel_list(expected.held_out, 1)} "
            "the same way, expect:\n"
        )
        click.echo(_describe(expected, match_energy))


def _channels(text: str) -> list[int]:
    channels: list[int] = []
    for part in re.split(r"[,; ]+", re.sub(r"\s*[-–:]\s*", "-", text.strip(" ,"))):
        match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"Cannot read '{part}' in --missing. Write channels as in 3,7-9.")
        channels += range(int(match[1]), int(match[2] or match[1]) + 1)
    return channels


def _describe(expected: Outlook, match_energy: bool) -> str:
    from tabulate import tabulate

    from ..repair.outlook import HOLDS_BELOW

    rows = [(centre, error, expected.levels[centre]) for centre, error in expected.errors.items()]
    lines = [tabulate(rows, ["Octave (Hz)", "Error (dB)", "Level (dB)"], floatfmt="+z.1f"), ""]
    if expected.holds_to is None:
        lines.append(
            f"The repair holds at no frequency: the error is never under {HOLDS_BELOW:g} dB."
        )
    else:
        lines.append(
            f"The repair holds up to {round(expected.holds_to, -1):.0f} Hz "
            f"(error under {HOLDS_BELOW:g} dB)."
        )
    if abs(expected.likeness) > 0.3:
        width, outcome = ("wider", "better") if expected.likeness > 0 else ("narrower", "worse")
        lines.append(
            f"The trial's gaps were {width} than the real ones, so the repair is likely {outcome}."
        )
    if not match_energy and min(expected.levels.values(), default=0) < -3:
        lines.append(
            "Where it is unsure the repair is too quiet. --match-energy restores the level."
        )
    return "\n".join(lines)

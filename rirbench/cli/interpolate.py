from __future__ import annotations

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from . import common
from .inspect import geometry

if TYPE_CHECKING:
    from ..repair.forecast import Forecast
    from ..repair.layout import Layout
    from ..repair.repairing import Repaired


@click.command()
@click.argument("source", metavar="IN", type=common.PATH)
@click.argument("target", metavar="OUT", type=common.PATH)
@geometry
@click.option(
    "--at", type=common.PATH, metavar="FILE", help="Write the responses at these points instead."
)
@common.list_option(
    "--missing", metavar="3,7-9", help="Counted from 1.  [default: the silent and NaN channels]"
)
@click.option("--method", default="adaptive-kernel", show_default=True)
@click.option(
    "--correct", is_flag=True, help="Mend the measured channels' gain, delay, polarity and order."
)
@click.option(
    "--denoise", is_flag=True, help="Replace the measured channels by their estimates too."
)
@click.option(
    "--match-energy/--no-match-energy",
    default=True,
    help="Give each octave its true level and decay (the default), or the least error.",
)
@click.option(
    "--upsample",
    type=common.COUNT,
    default=1,
    help="Divide the spacing by N, with virtual microphones.",
)
@common.plot("Draw before, after and the decay curves.  [default: OUT with .png]")
@common.as_json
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
    positions: Path | None,
    speed_of_sound: float,
    missing: str,
    plot: str | None,
    as_json: bool,
    force: bool,
    **options: Any,
) -> None:
    """Repair an array's missing channels, or estimate new points, and say what to expect.

    IN and OUT are audio, MAT, NPY, NPZ or SOFA files, or folders.
    """
    from ..api.repair import ArrayFile, interpolate_file

    common.check_free(target, force)
    reading = {name: options.pop(name) for name in ("fs", "variable", "time_axis")}
    layout, repaired = interpolate_file(
        ArrayFile(source, spacing, positions, speed_of_sound, reading),
        target,
        missing=_channels(missing) if missing else None,
        picture=common.picture_path(plot, target.absolute().with_suffix(".png"), force),
        **options,
    )
    if as_json:
        click.echo(json.dumps(_for_scripts(repaired), indent=2))
        return
    click.echo(_summary(target, layout, repaired))
    if repaired.note:
        click.echo(repaired.note)
    if repaired.forecast:
        noun = "channel" if options["at"] is None else "target"
        click.echo("\n" + _describe(repaired.forecast, noun, options["match_energy"]))


def _channels(text: str) -> list[int]:
    channels: list[int] = []
    for part in re.split(r"[,; ]+", re.sub(r"\s*[-–:]\s*", "-", text.strip(" ,"))):
        match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"Cannot read '{part}' in --missing. Write channels as in 3,7-9.")
        channels += range(int(match[1]), int(match[2] or match[1]) + 1)
    return channels


def _for_scripts(repaired: Repaired) -> dict[str, Any]:
    from ..repair.forecast import Forecast

    forecast = repaired.forecast or Forecast(0.0, [], {}, [], [], ["No response was missing."])
    return {
        "missing": [channel + 1 for channel in repaired.missing],
        "faults": [fault.as_json(first=1) for fault in repaired.faults],
        "octaves": [asdict(octave) for octave in forecast.octaves],
        "holds_up_to": forecast.holds_up_to,
        "each": [{"channel": row + 1, "holds_up_to": top} for row, top in forecast.each.items()],
        "too_far": [row + 1 for row in forecast.too_far],
        "held_out": [channel + 1 for channel in forecast.held_out],
        "doubts": forecast.doubts,
        "note": repaired.note,
    }


def _summary(target: Path, layout: Layout, repaired: Repaired) -> str:
    from ..repair.faults import channel_list

    count = len(repaired.rirs)
    if (layout.sources < 0).all():
        return f"Wrote '{target}': {count} target{'s' * (count > 1)}."
    apart = f", {spacing:g} m apart" if (spacing := layout.geometry.spacing) else ""
    replaced = channel_list(repaired.missing, 1) or "none"
    return f"Wrote '{target}': {count} channels{apart}. Replaced: {replaced}."


def _describe(forecast: Forecast, noun: str, match_energy: bool) -> str:
    from tabulate import tabulate

    from ..repair.faults import named
    from ..repair.forecast import HOLDS_BELOW

    lines = []
    if forecast.doubts:
        lines += [*forecast.doubts, "So nothing is promised."]
    else:
        rows = [(octave.centre, octave.error, octave.level) for octave in forecast.octaves]
        lines += [
            f"From repairing the good {named(forecast.held_out, 1)} the same way, expect:\n",
            tabulate(rows, ["Octave (Hz)", "Error (dB)", "Level (dB)"], floatfmt="+z.1f") + "\n",
        ]
        top, limit = forecast.holds_up_to, f"under {HOLDS_BELOW:g} dB"
        lines.append(
            f"The repair holds up to {top:g} Hz: there its waveform is right (error {limit})."
            if top
            else f"The repair holds at no frequency: the waveform's error is never {limit}."
        )
        if not forecast.octaves or top < 2**0.5 * forecast.octaves[-1].centre:
            where = "Above that" if top else "Throughout"
            lines.append(
                f"{where}, only the level and the decay are right."
                if match_energy
                else f"{where}, it is too quiet. Drop --no-match-energy to measure a decay."
            )
    if far := forecast.too_far:
        lines.append(
            f"Too far from the microphones: {named(far, 1, noun)}. "
            "There, even the direct sound's level and time are guesses."
        )
    better = {row: top for row, top in forecast.each.items() if top > 2 * forecast.holds_up_to}
    if better and len(better) < len(forecast.each):
        lines.append(f"Better, up to {min(better.values()):g} Hz: {named(better, 1, noun)}.")
    return "\n".join(lines)

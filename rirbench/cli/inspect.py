import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from . import common


def geometry(command: Callable[..., Any]) -> Callable[..., Any]:
    positions = click.option(
        "--positions",
        type=common.PATH,
        metavar="FILE",
        help="x, y and z of each channel in m, for any other shape. A SOFA file states its own.",
    )
    spacing = click.option(
        "--spacing", type=float, help="Metres between the microphones of an even line."
    )
    return spacing(positions(command))


@click.command()
@click.argument("source", metavar="IN", type=common.PATH)
@geometry
@common.as_json
@common.reading
@common.speed_of_sound
def inspect(
    *,
    source: Path,
    spacing: float | None,
    positions: Path | None,
    as_json: bool,
    speed_of_sound: float,
    **reading: Any,
) -> None:
    """Name the faulty channels of an array. Exits 1 if there are any.

    IN is an audio, MAT, NPY, NPZ or SOFA file, or a folder. Channels count from 1.
    """
    from ..api.repair import ArrayFile, inspect_file

    channels, faults = inspect_file(ArrayFile(source, spacing, positions, speed_of_sound, reading))
    if as_json:
        found = [fault.as_json(first=1) for fault in faults]
        click.echo(json.dumps({"channels": channels, "faults": found}, indent=2))
    else:
        for fault in faults:
            click.echo(fault.describe(first=1))
        if not faults:
            click.echo(f"No fault found in {channels} channels.")
        if any(fault.is_mendable for fault in faults):
            click.echo("`rirbench interpolate --correct` mends gain, delay, polarity and order.")
    sys.exit(1 if faults else 0)

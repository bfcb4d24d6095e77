from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core import command_line
from ...core.command_line import PATH, list_option
from ...errors import InputError
from .. import flags
from ..inspection.command import geometry

if TYPE_CHECKING:
    from .accuracy import Accuracy
    from .render_file import Written


@click.command(
    "render",
)
@click.argument("source", metavar="IN", type=PATH)
@click.argument("target", metavar="OUT", type=PATH)
@geometry
@click.option("--listener", metavar="X,Y,Z", help="In m.  [default: the array's centre]")
@click.option("--yaw", type=float, help="In degrees. The listener faces +x at 0, and +y at 90.")
@click.option("--order", type=click.IntRange(0, 3), help="Of the Ambisonics.  [default: 3]")
@click.option("--binaural", is_flag=True, help="Write the left and the right ear instead.")
@click.option(
    "--hrtf", type=PATH, metavar="FILE", help="A SOFA file of the ears.  [default: KEMAR]"
)
@click.option("--sound", type=PATH, metavar="FILE", help="Play this dry recording in the room.")
@click.option(
    "--path",
    type=PATH,
    metavar="FILE",
    help="Walk while the sound plays: a table of time, x, y, z and perhaps yaw.",
)
@list_option("--missing", metavar="3,7-9", help="Channels to leave out, counted from 1.")
@flags.repair_method
@command_line.as_json
@flags.reading
@flags.speed_of_sound
@command_line.device
@command_line.plugins
@command_line.force
def render_command(
    *,
    source: Path,
    target: Path,
    spacing: float | None,
    positions: Path | None,
    speed_of_sound: float,
    listener: str | None,
    order: int | None,
    binaural: bool,
    missing: str,
    as_json: bool,
    force: bool,
    **options: Any,
) -> None:
    """Listen at any point in or near an array, as AmbiX or at two ears.

    IN holds the array's impulse responses. OUT gets those at the listener, or with --sound what
    is heard there. Both are audio, MAT, NPY or NPZ files, or folders, and IN may be SOFA.
    """
    binaural = binaural or options["hrtf"] is not None
    if binaural and order is not None:
        raise InputError("--order is for Ambisonics. The ears always get order 3.")
    if options["path"] and listener is not None:
        raise InputError("--path says where the listener is. Drop --listener.")
    if options["path"] and not options["sound"]:
        raise InputError("A walk needs something to hear. Give a dry recording with --sound.")
    flags.check_free(target, force)
    from ..inspection.inspect import ArrayFile
    from .render_file import render_file

    reading = flags.reading_options(options)
    written = render_file(
        ArrayFile(source, spacing, positions, speed_of_sound, reading),
        target,
        listener=flags.numbers("--listener", listener, float, 3),
        order=3 if order is None else order,
        binaural=binaural,
        missing=flags.channel_numbers("--missing", missing) if missing else None,
        **options,
    )
    if as_json:
        click.echo(json.dumps(_for_scripts(written), indent=2))
        return
    click.echo(_summary(target, written, binaural))
    if written.accuracy.note:
        click.echo(written.accuracy.note)
    click.echo("\n" + _describe(written.accuracy, len(written.places) > 1, options["match_energy"]))


def _for_scripts(written: Written) -> dict[str, Any]:
    accuracy, forecast = written.accuracy, written.accuracy.forecast
    return {
        "gain": written.gain,
        "seconds": written.seconds,
        "holds_up_to": forecast.holds_up_to,
        "direct_holds_up_to": forecast.direct_holds_up_to,
        "orders": accuracy.orders,
        "octaves": [asdict(octave) for octave in forecast.octaves],
        "shape": accuracy.shape,
        "doubts": forecast.doubts,
        "note": accuracy.note,
    }


def _summary(target: Path, written: Written, binaural: bool) -> str:
    from ...acoustics.positions import as_text

    order, (first, last) = len(written.accuracy.orders) - 1, map(as_text, written.places[[0, -1]])
    what = "at two ears" if binaural else f"of AmbiX, order {order}"
    where = f"from {first} to {last}" if len(written.places) > 1 else f"at {first}"
    gain = f"A gain of {written.gain:+z.1f} dB was applied"
    gain += ", which puts the peak 1 dB under full scale." if written.gain else "."
    return f"Wrote '{target}': {written.seconds:.2f} s {what}, {where}.\n{gain}"


def _describe(accuracy: Accuracy, is_walk: bool, match_energy: bool) -> str:
    from tabulate import tabulate

    from ..repair.forecast import HOLDS_BELOW_DB
    from .accuracy import BLIND_SPOTS

    forecast, is_blind = accuracy.forecast, accuracy.shape in BLIND_SPOTS and accuracy.orders[1:]
    lines = [BLIND_SPOTS[accuracy.shape]] if is_blind else []
    if forecast.doubts:
        return "\n".join([*lines, *forecast.doubts, "So nothing is promised."])
    rows = []
    for order, band in enumerate(accuracy.orders):
        text = "at no frequency"
        if band:
            text = f"from {band[0]:g} to {band[1]:g} Hz" if order else f"up to {band[1]:g} Hz"
        rows.append((f"Order {order}" if order else "The pressure", text))
    where = "All along the path" if is_walk else "At this point"
    apart = ", and apart from that" if is_blind else ""
    lines.append(f"{where}{apart}, the waveform is right (error under {HOLDS_BELOW_DB:g} dB):")
    lines += ["  " + line for line in tabulate(rows, tablefmt="plain").splitlines()]
    if match_energy:
        lines.append("Elsewhere the level and the decay are right, but diffuse noise fills in.")
    else:
        lines.append("Elsewhere it is too quiet. Drop --no-match-energy to listen to it.")
    if forecast.direct_holds_up_to > forecast.holds_up_to:
        top = forecast.direct_holds_up_to
        lines.append(f"The direct sound's pressure is right up to {top:g} Hz.")
    return "\n".join(lines)

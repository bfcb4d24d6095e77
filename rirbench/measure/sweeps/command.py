"""The command `rirbench deconvolve`."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...core import command_line
from ...core.command_line import PATH
from .. import flags

if TYPE_CHECKING:
    from .deconvolve import Deconvolved


@click.command("deconvolve")
@click.argument("source", metavar="RECORDING", type=PATH)
@click.argument("target", metavar="OUT", type=PATH)
@click.option(
    "--sweep",
    type=PATH,
    metavar="FILE",
    required=True,
    help="The sound that was played, with all its repeats: a sweep, an MLS, noise or music.",
)
@click.option(
    "--seconds",
    type=float,
    help="The length of the responses after the first onset. By default 2, or longer if a decay "
    "or an echo still stands clear of the noise.",
)
@command_line.as_json
@flags.reading
@command_line.force
def deconvolve_command(
    *,
    source: Path,
    target: Path,
    sweep: Path,
    seconds: float | None,
    as_json: bool,
    force: bool,
    **options: Any,
) -> None:
    """Turn a recording of a sweep into impulse responses, with the delays between them.

    RECORDING and OUT are audio, MAT, NPY, NPZ or SOFA files, or folders. Channels count from 1.
    """
    from ...acoustics.quantities import check_rate
    from ...formats.arrays import read_array
    from ...formats.output import Output, protect_inputs
    from ..reading import at_rate
    from .deconvolve import MOST_SAMPLES, deconvolve

    flags.check_free(target, force)
    reading = flags.reading_options(options)
    protect_inputs([source, sweep], [target])
    loaded = read_array(source, **reading)
    fs, numbers = check_rate(loaded.rate), [number + 1 for number in loaded.numbers]
    # Responses are ratios, so the recording's units do not apply to them.
    original = replace(loaded, full_scale=1.0)
    output = Output(target, original, len(numbers), loaded.spacing, positions=loaded.positions)
    output.check()
    played = at_rate(read_array(sweep), fs, "sweep", MOST_SAMPLES)
    result = deconvolve(loaded.samples, played, fs, seconds, full=True)
    output.write(result.rirs)
    if as_json:
        click.echo(json.dumps(_for_scripts(result, numbers), indent=2))
    else:
        click.echo(_summary(target, result, numbers))
    for warning in result.warnings(numbers):
        click.echo(warning, err=True)


def _ratios(result: Deconvolved) -> list[float | None]:
    """Return each channel's rounded peak-to-noise ratio in dB, or None for a silenced channel."""
    return [None if math.isnan(ratio) else round(ratio, 1) for ratio in result.peak_to_noise]


def _for_scripts(result: Deconvolved, numbers: list[int]) -> dict[str, Any]:
    return {
        "fs": result.fs,
        "latency": result.latency,
        "start": result.start,
        "seconds": result.seconds,
        "band": result.band,
        "channels": numbers,
        "peak_to_noise": _ratios(result),
        "clipped": [numbers[row] for row in result.clipped],
        "silenced": [numbers[row] for row in result.silenced],
        "is_cut_short": result.is_cut_short,
        "has_gaps": result.has_gaps,
        "doubts": result.doubts,
    }


def _summary(target: Path, result: Deconvolved, numbers: list[int]) -> str:
    from tabulate import tabulate

    count, (low, high) = len(numbers), result.band
    rows = zip(numbers, _ratios(result), strict=True)
    return (
        f"Wrote '{target}': {count} response{'s' if count > 1 else ''}, "
        f"from {low:.0f} to {high:.0f} Hz.\n"
        f"The first onset is at {result.latency - result.start:.4f} s, "
        f"and {result.seconds:.2f} s follow it. Any harmonics before it were cut off.\n\n"
        + tabulate(rows, ["Channel", "Peak to noise (dB)"], floatfmt=".1f", missingval="silent")
    )

"""The command `rirbench parameters`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from ...core import command_line
from ...core.command_line import PATH
from ...errors import InputError
from .. import flags

_DECIMALS = {"edt": 3, "t20": 3, "t30": 3, "c50": 2, "c80": 2, "d50": 3, "drr": 2}


@click.command("parameters")
@click.argument("sources", metavar="IN...", type=PATH, nargs=-1, required=True)
@command_line.as_json
@flags.plot("Draw each parameter against frequency.  [default: parameters.png]")
@flags.reading
@command_line.force
def parameters_command(
    *, sources: tuple[Path, ...], as_json: bool, plot: str | None, force: bool, **options: Any
) -> None:
    """Print EDT, T20, T30, C50, C80, D50 and the direct-to-reverberant ratio, as CSV.

    Each IN holds impulse responses: an audio, MAT, NPY, NPZ or SOFA file, or a folder. There is a
    row for each channel and octave, and the broadband row has the octave 0. Times are in s, D50 is
    a share, and the rest are in dB. A value that the decay cannot support is left empty, with the
    reason. Echoes are kept, and the reason names any sound that is passed over or cut off. If a
    file is refused, the other files' rows are printed and the exit status is 2.
    """
    import pandas as pd

    from ...formats.arrays import read_array
    from ...formats.csv_text import table_as_csv
    from ...formats.output import protect_inputs
    from .parameters import parameters

    reading = flags.reading_options(options)
    picture = flags.picture_path(plot, Path("parameters.png"), force)
    protect_inputs(sources, [picture])
    tables = []
    for source in sources:
        subject = ""  # A reader's own errors name the file already.
        try:
            loaded = read_array(source, **reading)
            rate, subject = loaded.rate, f"'{source}': "
            table = parameters(loaded.samples, rate)
        except (InputError, OSError) as error:
            click.echo(f"Error: {subject}{error}", err=True)
            continue
        table["channel"] = table.channel.map(dict(enumerate(loaded.numbers))) + 1
        table.insert(0, "file", str(source))
        tables.append(table)
    if tables:
        table = pd.concat(tables, ignore_index=True).round(_DECIMALS)
        if as_json:
            rows = table.astype(object).where(table.notna(), None).to_dict("records")
            click.echo(json.dumps(rows, indent=2))
        else:
            click.echo(table_as_csv(list(table), table.astype(object).to_numpy()), nl=False)
        if picture:
            from .plot import draw_parameters

            draw_parameters(table, picture)
            click.echo(f"Drew '{picture}'.", err=True)
    sys.exit(0 if len(tables) == len(sources) else 2)

"""The options that several commands for measurements share."""

from pathlib import Path
from typing import Any

import click

from ..acoustics.quantities import SPEED_OF_SOUND
from ..core.command_line import Decorator, list_option, together
from ..errors import InputError
from ..formats.choice import channel_numbers as channel_numbers

speed_of_sound = click.option(
    "--speed-of-sound", type=float, default=SPEED_OF_SOUND, show_default=True, help="In m/s."
)
repair_method = together(
    click.option("--method", default="adaptive-kernel", show_default=True),
    click.option(
        "--match-energy/--no-match-energy",
        default=True,
        help="Give each octave its true level and decay (the default), or the least error.",
    ),
)
READING = ("fs", "variable", "time_axis", "source_number", "channels")
reading = together(
    click.option(
        "--source",
        "source_number",
        type=int,
        metavar="N",
        help="Which source of a SOFA file or a folder that has several, counted from 1.",
    ),
    list_option("--channels", metavar="1-6,9", help="Only these channels, counted from 1."),
    click.option(
        "--fs", type=float, help="The sampling rate in Hz, if the file does not state it."
    ),
    click.option("--variable", help="Which variable of a MAT or NPZ file, as in out.image."),
    click.option(
        "--time-axis",
        type=click.Choice(["rows", "columns"]),
        help="rows: the matrix is time × channel. columns: it is channel × time.",
    ),
)


def reading_options(values: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `reading` out of a command's `values`, as keywords of `read_array`."""
    options = {name: values.pop(name) for name in READING}
    source, channels = options.pop("source_number"), options.pop("channels")
    chosen = channel_numbers("--channels", channels) if channels else None
    return options | {"source": source, "channels": chosen, "first": 1}


def numbers(option: str, text: str | None, kind: type, count: int) -> tuple[Any, ...] | None:
    if text is None:
        return None
    try:
        values = tuple(map(kind, text.split(",")))
    except ValueError:
        values = ()
    if len(values) != count:
        raise InputError(f"{option} takes {count} numbers with a comma between them, not '{text}'.")
    return values


def check_free(path: Path | None, overwrite: bool) -> None:
    if path is not None and path.exists() and not overwrite:
        raise InputError(f"'{path}' exists. Choose another name, or overwrite it with --force.")


def plot(help_text: str) -> Decorator:
    return click.option(
        "--plot", is_flag=False, flag_value="", default=None, metavar="[FILE]", help=help_text
    )


def picture_path(given: str | None, default: Path, overwrite: bool) -> Path | None:
    """Where `--plot` draws, if it was given."""
    if given is None:
        return None
    from ..formats.pictures import check_picture_name

    path = Path(given) if given else default
    check_picture_name(path)
    check_free(path, overwrite)
    return path

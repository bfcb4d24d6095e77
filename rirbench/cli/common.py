"""Options that several commands share, and the reading of their values."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..acoustics.quantities import SPEED_OF_SOUND
from ..errors import InputError
from ..formats.choice import channel_numbers as channel_numbers
from ..running import DEFAULT_TIMEOUT

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _joined(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str:
    return ",".join(values)


def list_option(name: str, **details: Any) -> Decorator:
    """A comma-separated list. Given twice, it holds both lists rather than the last."""
    return click.option(name, multiple=True, callback=_joined, **details)


def _names(context: click.Context, parameter: click.Parameter, pairs: list[str]) -> dict[str, str]:
    names = {}
    for pair in pairs:
        # A label's options hold = too.
        if not (found := re.fullmatch(r"((?:[^=\[]|\[[^\]]*\])+)=(.*)", pair, re.DOTALL)):
            raise InputError(f"Cannot read --name '{pair}'. Write it as li=Linear.")
        names[found[1].strip()] = found[2].strip()
    return names


names = click.option(
    "--name",
    "names",
    metavar="OLD=NEW",
    multiple=True,
    callback=_names,
    help="What to call a method, suite, metric, condition or column. Methods of one name are "
    "merged as repeats. May be given several times.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
plugins = click.option(
    "--plugin", "plugins", type=PATH, multiple=True, help="A plugin's .py file. May be repeated."
)
where = list_option(
    "--where", metavar="COND=LEVEL,...", help="Only these cases, as in room=Balder,mask=0,1."
)
task = click.option("--task", help="Whose method it is, where several tasks have the name.")
split = click.option(
    "--split",
    default="test",
    show_default=True,
    metavar="test|validation|N",
    help="Any but test has other rooms and masks, to tune on.",
)
recheck = click.option(
    "--recheck/--no-recheck",
    default=True,
    help="Solve a case or two of an outside method again, alone, and compare. On by default.",
)
limit = click.option("--limit", type=COUNT, help="Only the first N cases.")
out = click.option(
    "--out", type=PATH, default="results", show_default=True, help="The folder of results."
)
force = click.option("--force", is_flag=True, help="Overwrite files that exist.")
with_published = click.option(
    "--with-published", is_flag=True, help="Rank against the results that ship with rirbench."
)
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)
speed_of_sound = click.option(
    "--speed-of-sound", type=float, default=SPEED_OF_SOUND, show_default=True, help="In m/s."
)

repair_method = _together(
    click.option("--method", default="adaptive-kernel", show_default=True),
    click.option(
        "--match-energy/--no-match-energy",
        default=True,
        help="Give each octave its true level and decay (the default), or the least error.",
    ),
)

WORKERS = ("jobs", "threads", "timeout", "device", "recheck")
workers = _together(
    click.option(
        "--jobs", type=COUNT, help="Worker processes.  [default: one a core, or one a GPU]"
    ),
    click.option(
        "--threads", type=COUNT, default=1, show_default=True, help="Threads of each worker."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True, max=1e7),
        default=DEFAULT_TIMEOUT,
        show_default=True,
        help="Seconds that one case may take.",
    ),
    device,
    recheck,
)

READING = ("fs", "variable", "time_axis", "source_number", "channels")
reading = _together(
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
    from ..reports.pictures import check_picture_name

    path = Path(given) if given else default
    check_picture_name(path)
    check_free(path, overwrite)
    return path


def show(text: str, *, is_markdown: bool = True) -> None:
    """Only markdown that goes to a file or a pipe needs its escapes."""
    from ..reports.markdown import unescaped

    click.echo(unescaped(text) if is_markdown and sys.stdout.isatty() else text, nl=False)

"""The options that several of the benchmark's commands share."""

import re
import sys

import click

from ..core.command_line import COUNT, PATH, device, list_option, together
from ..errors import InputError
from .running import DEFAULT_TIMEOUT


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
with_published = click.option(
    "--with-published", is_flag=True, help="Rank against the results that ship with rirbench."
)
WORKERS = ("jobs", "threads", "timeout", "device", "recheck")
workers = together(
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


def show(text: str, *, is_markdown: bool = True) -> None:
    """Only markdown that goes to a file or a pipe needs its escapes."""
    from .reports.markdown import unescaped

    click.echo(unescaped(text) if is_markdown and sys.stdout.isatty() else text, nl=False)

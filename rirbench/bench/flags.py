"""The options that several of the benchmark's commands share."""

import re
import sys

import click

from ..core.command_line import COUNT, PATH, device, list_option, together
from ..errors import InputError
from .running import DEFAULT_TIMEOUT

_LONGEST_TIMEOUT = 1e7
"""The largest `--timeout`, in seconds."""


def _names(context: click.Context, parameter: click.Parameter, pairs: list[str]) -> dict[str, str]:
    names = {}
    for pair in pairs:
        # An = within the brackets of a label belongs to its options.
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
    help="Rename a method, suite, metric, condition or column. Methods of one name are "
    "merged as repeats. Repeatable.",
)
one_suite = click.option("--suite", required=True, metavar="NAME|FILE.toml")
suites = list_option("--suite", metavar="NAME,...", help="Take only these suites.")
methods = list_option("--methods", metavar="NAME,...", help="Take only these methods.")
metrics = list_option("--metrics", metavar="NAME,...", help="Show these, not the ranking metrics.")
where = list_option(
    "--where", metavar="COND=VALUE,...", help="Take only these cases, as in room=Balder,mask=0,1."
)
task = click.option("--task", help="The method's task, if several tasks have one of that name.")
split = click.option(
    "--split",
    default="test",
    show_default=True,
    metavar="test|validation|N",
    help="Every split but test has other rooms and masks, for tuning.",
)
limit = click.option("--limit", type=COUNT, help="Take only the first N cases of each suite.")
sample = click.option(
    "--sample", type=COUNT, help="Take N cases of each suite, spread evenly over its conditions."
)
out = click.option(
    "--out", type=PATH, default="results", show_default=True, help="The folder of results."
)
with_published = click.option(
    "--with-published", is_flag=True, help="Rank against the results that ship with rirbench."
)
workers = together(
    click.option(
        "--jobs", type=COUNT, help="The number of workers.  [default: one per core or GPU]"
    ),
    click.option(
        "--threads", type=COUNT, default=1, show_default=True, help="The threads per worker."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True, max=_LONGEST_TIMEOUT),
        default=DEFAULT_TIMEOUT,
        show_default=True,
        help="The seconds that one case may take.",
    ),
    device,
    click.option(
        "--recheck/--no-recheck",
        default=True,
        help="Solve a few cases of an outside method again, afresh, and compare. On by default.",
    ),
)


def show(text: str, *, is_markdown: bool = True) -> None:
    """Print a report. Markdown keeps its escapes only if it goes to a file or a pipe."""
    from .reports.markdown import unescaped

    click.echo(unescaped(text) if is_markdown and sys.stdout.isatty() else text, nl=False)

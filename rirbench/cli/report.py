import logging
from pathlib import Path
from typing import Any

import click

from . import common

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", type=common.PATH, default="results")
@click.option(
    "--format",
    type=click.Choice(["md", "csv", "json", "latex", "html"]),
    default="md",
    show_default=True,
)
@click.option(
    "--output",
    type=common.PATH,
    help="A file; a folder for latex and html.  [default: stdout, or site]",
)
@common.list_option("--suite", metavar="NAME,...", help="Only these suites.")
@common.list_option("--methods", metavar="NAME,...", help="Only these methods.")
@common.list_option("--metrics", metavar="NAME,...", help="These metrics, not the ones that rank.")
@common.where
@common.list_option("--by", metavar="CONDITION,...", help="The conditions that form the columns.")
@common.list_option(
    "--pictures",
    metavar="COND=LEVEL,...",
    help="For html: the cases to draw.  [default: the first and the last]",
)
@common.with_published
@common.plugins
def report(**options: Any) -> None:
    """Show stored or published results as tables, data, a paper's parts or a web site."""
    from ..api.report import report as make

    if isinstance(made := make(**options), Path):
        log.info("Wrote '%s'.", made)
    else:
        click.echo(made, nl=False)

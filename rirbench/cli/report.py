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
@common.split
@common.list_option("--methods", metavar="NAME,...", help="Only these methods.")
@common.list_option("--metrics", metavar="NAME,...", help="These metrics, not the ones that rank.")
@common.where
@common.list_option("--by", metavar="CONDITION,...", help="The conditions that form the columns.")
@common.list_option(
    "--pictures",
    metavar="COND=LEVEL,...",
    help="The cases to draw, or none.  [default: the first, and for html the last too]",
)
@common.with_published
@common.names
@common.list_option("--order", metavar="NAME,...", help="These methods first, in this order.")
@common.list_option(
    "--combine", metavar="metrics,suites", help="For md and latex: these side by side in one table."
)
@click.option("--overall", is_flag=True, help="Only the column over all cases.")
@click.option("--intervals/--no-intervals", default=True, help="The 95% intervals in the tables.")
@click.option(
    "--width",
    type=click.Choice(["auto", "column", "page"]),
    default="auto",
    show_default=True,
    help="For latex: of the tables. auto takes a column where a table fits in one piece.",
)
@click.option(
    "--font-size",
    type=click.IntRange(8, 10),
    default=8,
    show_default=True,
    help="For latex: of all type, in pt.",
)
@click.option("--repository", metavar="URL", default="", help="For html: where to get rirbench.")
@common.plugins
def report(**options: Any) -> None:
    """Show stored or published results as tables, data, a paper's parts or a web site."""
    from ..api.report import report as make

    if isinstance(made := make(**options), Path):
        log.info("Wrote '%s'.", made)
    else:
        common.show(made, is_markdown=options["format"] == "md")

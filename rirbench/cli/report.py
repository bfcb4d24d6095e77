import logging
from pathlib import Path

import click

from . import common

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", type=common.PATH, default="results")
@click.option(
    "--format",
    "kind",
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
def report(
    *,
    folder: Path,
    kind: str,
    output: Path | None,
    suite: str,
    methods: str,
    metrics: str,
    where: str,
    by: str,
    pictures: str,
    with_published: bool,
    plugins: tuple[Path, ...],
) -> None:
    """Show stored or published results as tables, data, a paper's parts or a web site."""
    from ..core.options import split_outside_brackets
    from ..core.registry import Registry
    from ..reports import choosing, rendering
    from ..reports.folder import with_published as add_published
    from ..results.store import Store

    registry, store = Registry(plugins), Store(folder)
    found = choosing.choose_suites(store.all_results(), suite)
    if with_published:
        found = list(map(add_published, found))
    found = choosing.choose_results(registry, found, methods, where, keep_chance=kind != "csv")
    request = rendering.Request(
        registry,
        store,
        found,
        split_outside_brackets(metrics),
        split_outside_brackets(by),
        pictures,
    )
    if output is None and kind != "html":
        click.echo(rendering.text_of(request, kind), nl=False)
    else:
        log.info("Wrote '%s'.", rendering.write(request, kind, output or Path("site")))

import json
from typing import Any

import click

from . import common


@click.command()
@click.argument("folder", type=common.PATH)
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@common.list_option("--suite", metavar="NAME,...", help="Only these suites.")
@common.split
@common.list_option("--metrics", metavar="NAME,...", help="These metrics, not the ones that rank.")
@common.where
@common.with_published
@common.names
@common.as_json
@common.plugins
def compare(*, as_json: bool, **options: Any) -> None:
    """Give method A minus method B on each suite, with its 95% interval and its p-value."""
    from tabulate import tabulate

    from ..api.compare import compare as differences

    table = differences(**options, counts=True)
    table = table.astype(object).where(table.notna(), None)
    if as_json:
        click.echo(json.dumps(table.to_dict("records"), indent=2))
        return
    formats = ["", "", "+z.4g", "+z.4g", "+z.4g", ".2g"]
    click.echo(f"{options['first']} minus {options['second']}, with its 95% interval:\n")
    click.echo(tabulate(table.to_numpy(), list(table), floatfmt=formats, missingval="–"))

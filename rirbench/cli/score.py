from typing import Any

import click

from . import common


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option("--suite", required=True, metavar="NAME|FILE.toml")
@click.option("--name", required=True, help="The method's name in tables.")
@click.option("--citation", default="")
@click.option("--trained-on", default="")
@common.split
@common.out
@common.with_published
@common.plugins
def score(**options: Any) -> None:
    """Score the estimates for exported problems, and rank them as self-reported."""
    from ..api.exchange import score_exported
    from .outcome import show_and_exit

    show_and_exit([score_exported(**options)])

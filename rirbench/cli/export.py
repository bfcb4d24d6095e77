from pathlib import Path
from typing import Any

import click

from . import common


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
@click.option("--suite", required=True, metavar="NAME|FILE.toml")
@click.option("--format", type=click.Choice(["mat", "npz"]), default="mat", show_default=True)
@common.split
@common.where
@common.limit
@common.plugins
@common.force
def export(*, folder: Path, **options: Any) -> None:
    """Write a suite's problems as files, for a method in another language."""
    from ..api import exchange

    count = exchange.export(folder, **options)
    click.echo(f"Wrote {count} problems to '{folder}'. Its README.txt says where the estimates go.")

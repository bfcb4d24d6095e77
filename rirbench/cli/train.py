from typing import Any

import click

from . import common


@click.command()
@click.argument("method")
@click.option(
    "--out",
    type=common.PATH,
    default="training",
    show_default=True,
    help="For scenes, checkpoints and weights.",
)
@click.option("--jobs", type=common.COUNT, help="Processes or threads.  [default: one a core]")
@common.task
@common.device
@common.plugins
def train(**options: Any) -> None:
    """Train METHOD, as in mirage or 'mirage[scenes=5000]'. Run it again to resume."""
    from ..api.train import train as start

    if (outcome := start(**options)) is not None:
        click.echo(outcome)

from pathlib import Path

import click

from . import common


@click.command()
@click.argument("name")
@click.option("--task", required=True)
@common.plugins
def new(name: str, task: str, plugins: tuple[Path, ...]) -> None:
    """Start an installable plugin package, with a working method and a test, in the folder NAME."""
    from ..api.new import new as create

    create(name, task, plugins)
    click.echo(f"Created {name}/. Install it with: pip install -e ./{name}")

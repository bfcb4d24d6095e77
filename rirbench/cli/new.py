from pathlib import Path

import click

from ..errors import InputError
from . import common


@click.command()
@click.argument("name")
@click.option("--task", required=True)
@common.plugins
def new(name: str, task: str, plugins: tuple[Path, ...]) -> None:
    """Start an installable plugin package, with a working method and a test, in the folder NAME."""
    from ..api.scaffold import package_files
    from ..core.method import check_name
    from ..core.registry import Registry
    from ..formats.atomic import write_text

    check_name("method", name)
    registry = Registry(plugins)
    if not registry.task(task).starter:
        raise InputError(f"The task {task} offers no method to start from.")
    if name in registry.methods:
        raise InputError(f"A plugin has the name '{name}' already.")
    if Path(name).exists():
        raise InputError(f"'{name}' exists. Choose another name, or move it.")
    for path, text in package_files(name, registry.task(task)).items():
        write_text(Path(name, path), text)
    click.echo(f"Created {name}/. Install it with: pip install -e ./{name}")

"""Options that several commands share, and the reading of their values."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _joined(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str:
    return ",".join(values)


def list_option(name: str, **details: Any) -> Decorator:
    """A comma-separated list. Given twice, it holds both lists rather than the last."""
    return click.option(name, multiple=True, callback=_joined, **details)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
plugins = click.option(
    "--plugin", "plugins", type=PATH, multiple=True, help="A plugin's .py file. May be repeated."
)
force = click.option("--force", is_flag=True, help="Overwrite files that exist.")
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)

"""The options that the benchmark's commands and the measurement tools share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    """Return one decorator that adds all of the options, in their order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _joined(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str:
    return ",".join(values)


def list_option(name: str, **details: Any) -> Decorator:
    """Return an option for a comma-separated list. If it is given twice, it holds both lists."""
    return click.option(name, multiple=True, callback=_joined, **details)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
plugins = click.option(
    "--plugin", "plugins", type=PATH, multiple=True, help="Load a plugin's .py file. Repeatable."
)
force = click.option("--force", is_flag=True, help="Overwrite files that exist.")
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)

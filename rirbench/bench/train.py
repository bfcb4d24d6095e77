"""`train`, which calls a method's own training function with what the harness supplies."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from ..core import command_line
from ..core.command_line import COUNT, PATH
from ..core.devices import one_device
from ..core.labels import SHIPPED_MARK, split_label
from ..core.method import Method
from ..core.options import call, convert_options
from ..core.processes import available_cores
from ..core.progress_bars import Bars
from ..core.registry import Plugins, registry_with
from ..errors import InputError
from . import flags


def train(
    method: str | Method,
    *,
    out: str | Path = "training",
    task: str | None = None,
    jobs: int | None = 1,
    device: str = "auto",
    plugins: Plugins = (),
    progress: bool = True,
) -> Any:
    """Train a method. After an interruption, the same call resumes.

    Args:
        method: A label with the options of its `train`, such as "mirage[scenes=5000]".
        out: The folder for examples, checkpoints and weights.
        task: The method's task, if several tasks have a method of that name.
        jobs: The number of processes, or None for one per core.
        device: "auto", "cpu" or "cuda".
        plugins: The paths of plugin files to load.
        progress: Whether to show a progress bar.

    Returns:
        What the method's own `train` returns.
    """
    registry, texts = registry_with(plugins), dict[str, str]()
    if isinstance(method, str):
        name, texts = split_label(method)
        owner = task and registry.task(task).name
        method = registry.named(name, owner, method.endswith(SHIPPED_MARK) or None).method
    if method.train is None:
        trainable = ", ".join(v.method.name for v in registry.offered if v.method.train)
        raise InputError(f"Method {method.name} has nothing to train. These have: {trainable}.")
    options = convert_options(method.name, [method.train], texts)
    seed = options.get("seed", 0)
    supplied = {
        "out": Path(out).absolute(),
        "jobs": jobs or available_cores(),
        "device": one_device(device),
        "rng": np.random.default_rng(seed if isinstance(seed, int) and seed > 0 else 0),
    }
    Path(out).mkdir(parents=True, exist_ok=True)
    with Bars(f"Training {method.name}", visible=progress) as bars:
        return call(method.train, progress=bars.update, **supplied, **options)


@click.command("train")
@click.argument("method")
@click.option(
    "--out",
    type=PATH,
    default="training",
    show_default=True,
    help="The folder for scenes, checkpoints and weights.",
)
@click.option("--jobs", type=COUNT, help="The processes or threads.  [default: one per core]")
@flags.task
@command_line.device
@command_line.plugins
def train_command(**options: Any) -> None:
    """Train METHOD, as in mirage or 'mirage[scenes=5000]'. Run it again to resume."""
    if (outcome := train(**options)) is not None:
        click.echo(outcome)

from pathlib import Path

import click

from ..errors import InputError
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
@common.device
@common.plugins
def train(method: str, out: Path, jobs: int | None, device: str, plugins: tuple[Path, ...]) -> None:
    """Train METHOD, as in mirage or 'mirage[scenes=5000]'. Run it again to resume."""
    import numpy as np

    from ..core.options import call, convert_options, split_label
    from ..core.registry import Registry
    from ..running.devices import one_device
    from ..running.pool import available_cores
    from ..running.progress import progress_bar

    registry = Registry(plugins)
    name, texts = split_label(method)
    trainer = registry.method(name).train
    if trainer is None:
        trainable = ", ".join(m.name for m in registry.methods.values() if m.train)
        raise InputError(f"Method {name} has nothing to train. These have: {trainable}.")
    options = convert_options(name, [trainer], texts)
    supplied = {
        "out": out.absolute(),
        "jobs": jobs or available_cores(),
        "device": one_device(device),
    }
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar(f"Training {name}") as progress:
        outcome = call(
            trainer, rng=np.random.default_rng(0), progress=progress, **supplied, **options
        )
    if outcome is not None:
        click.echo(outcome)

import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from . import common


@click.command()
@click.argument("method")
@click.option(
    "--suite",
    metavar="NAME|FILE.toml",
    help="Whose first case to use.  [default: the task's quick suite]",
)
@common.device
@common.plugins
def verify(method: str, suite: str | None, device: str, plugins: tuple[Path, ...]) -> None:
    """Check that METHOD keeps the contract: shapes, determinism, scale and untouched input."""
    from ..core.registry import Registry
    from ..running import contract
    from ..running.plan import expand

    registry, stdout, has_failed = Registry(plugins), sys.stdout, False
    variant = registry.variant(method)
    task, chosen = registry.task_and_suite(variant.method.task, suite)
    with redirect_stdout(sys.stderr):  # For the method's own prints.
        for check, outcome, reason in contract.verify(
            task, variant, expand(task, chosen)[0], device
        ):
            click.echo(
                f"{outcome:8}{variant.label} {check}" + f"\n        {reason}" * bool(reason), stdout
            )
            has_failed |= outcome == "FAILED"
    sys.exit(int(has_failed))

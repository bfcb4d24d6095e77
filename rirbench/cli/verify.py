import sys
from contextlib import redirect_stdout
from typing import Any

import click

from . import common


@click.command()
@click.argument("method")
@click.option(
    "--suite",
    metavar="NAME|FILE.toml",
    help="Whose first case to use.  [default: the task's quick suite]",
)
@common.task
@common.device
@common.plugins
def verify(**options: Any) -> None:
    """Check that METHOD keeps the contract: shapes, determinism, scale and untouched input."""
    from ..api.verify import verify as checks

    stdout, has_failed = sys.stdout, False
    with redirect_stdout(sys.stderr):  # For the method's own prints.
        for check, outcome, reason in checks(**options):
            click.echo(f"{outcome:8}{check}" + (f"\n        {reason}" if reason else ""), stdout)
            has_failed |= outcome == "FAILED"
    sys.exit(int(has_failed))

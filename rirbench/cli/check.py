import sys
from pathlib import Path
from typing import Any

import click

from . import common


@click.command()
@click.option(
    "--against",
    type=common.PATH,
    default="leaderboards",
    show_default=True,
    help="Stored or published results.",
)
@common.list_option("--suite", metavar="NAME|FILE.toml,...", help="Only these suites.")
@common.list_option("--methods", metavar="NAME,...", help="Only these methods.")
@common.where
@common.limit
@common.plugins
@common.workers
def check(*, against: Path, **choices: Any) -> None:
    """Rerun methods, and exit 1 if any case is worse than its stored result."""
    from ..api.check import check as compare
    from ..running.runner import Execution

    how = Execution(**{name: choices.pop(name) for name in common.WORKERS})
    verdict = compare(against, how, **choices)
    for line in sorted(verdict.excluded):
        click.echo(f"not compared: {line}, whose metric has a new version")
    for label, lines in [("better", verdict.improvements), ("WORSE", verdict.regressions)]:
        for line in lines:
            click.echo(f"{label}: {line}")
    counts = f"{verdict.compared} results compared, {len(verdict.regressions)} regressions"
    click.echo(f"{'Passed' if verdict.has_passed else 'Failed'}: {counts}.")
    sys.exit(0 if verdict.has_passed else 1)

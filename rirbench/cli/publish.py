import logging
from pathlib import Path
from typing import Any

import click

from . import common

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", type=common.PATH, default="results")
@click.option("--to", "target", type=common.PATH, default="leaderboards", show_default=True)
@common.list_option("--suite", metavar="NAME,...", help="Only these suites.")
@common.list_option("--methods", metavar="NAME,...", help="Only these methods.")
@click.option("--replace", is_flag=True, help="Allow dropping or overwriting published results.")
@common.plugins
@common.workers
def publish(*, folder: Path, target: Path, **options: Any) -> None:
    """Add results to a folder of leaderboards, and write all of its tables anew."""
    from ..api.publish import publish as add
    from ..running.runner import Execution

    how = Execution(**{name: options.pop(name) for name in common.WORKERS})
    log.info("Published %s to '%s'.", ", ".join(add(folder, target, how, **options)), target)

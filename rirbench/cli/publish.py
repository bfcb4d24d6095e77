import logging
from pathlib import Path

import click

from . import common

log = logging.getLogger(__name__)


@click.command()
@click.argument("folder", type=common.PATH, default="results")
@click.option("--to", "target", type=common.PATH, default="leaderboards", show_default=True)
@common.list_option("--suite", metavar="NAME,...", help="Only these suites.")
@common.list_option("--methods", metavar="NAME,...", help="Only these methods.")
@click.option(
    "--replace", is_flag=True, help="Allow dropping published results that are out of date."
)
@common.plugins
def publish(
    folder: Path, target: Path, suite: str, methods: str, replace: bool, plugins: tuple[Path, ...]
) -> None:
    """Add results to a folder of leaderboards, and write all of its tables anew."""
    from ..core.registry import Registry
    from ..reports import choosing, publishing
    from ..results.store import Store

    registry = Registry(plugins)
    found = choosing.choose_suites(Store(folder).all_results(), suite)
    found = choosing.choose_results(registry, found, methods, None, keep_chance=True)
    publishing.publish(registry, found, Store(target), replace=replace)
    log.info("Published %s to '%s'.", ", ".join(results.layout.name for results in found), target)

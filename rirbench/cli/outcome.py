"""How `run` and `score` end."""

import logging

import click

from ..core.registry import Registry
from ..ranking.board import Scoreboard
from ..reports import folder, markdown
from ..reports.failures import log_failures
from ..results.records import Results
from ..results.store import Store

log = logging.getLogger(__name__)


def show_outcome(registry: Registry, store: Store, results: Results, with_published: bool) -> bool:
    """Rebuild the folder's tables, print those of these results, and say whether none failed."""
    suite = results.layout.name
    folder.rebuild_tables(registry, store, suite, published=with_published)
    shown = folder.with_published(results) if with_published else results
    if with_published and len(shown.methods) == len(results.methods):
        log.warning("No other method has published results on these cases.")
    click.echo(markdown.suite_page(Scoreboard(registry.task(results.layout.task), shown)), nl=False)
    log_failures(results.records)
    log.info(
        "Every metric is in '%s', and every case in results.csv beside it.",
        store.folder / f"{suite}.md",
    )
    return not any(record.failed for record in results.records)

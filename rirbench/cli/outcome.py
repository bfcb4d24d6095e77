"""How `run` and `score` end."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from ..api.run import Outcome
from ..reports import markdown

log = logging.getLogger(__name__)


def show_and_exit(outcomes: Iterable[Outcome], folder: Path) -> None:
    """Print each suite's tables as it ends. The status is 1 if a case failed or is lacking."""
    successes: list[bool] = []
    for outcome in outcomes:
        if outcome.results.records:
            click.echo("\n" * bool(successes) + markdown.suite_page(outcome.scoreboard), nl=False)
            page = folder / f"{outcome.results.layout.name}.md"
            log.info("Every metric is in '%s', and every case in results.csv beside it.", page)
        successes.append(outcome.is_success)
    sys.exit(0 if all(successes) else 1)

"""How `run` and `score` end."""

import logging
import os
import sys
from collections.abc import Iterable

from ..api.run import Outcome
from ..reports import markdown
from .common import show

log = logging.getLogger(__name__)


def show_and_exit(outcomes: Iterable[Outcome]) -> None:
    """Print each suite's tables as it ends. The status is 1 if a result failed or is lacking."""
    successes: list[bool] = []
    for outcome in outcomes:
        if outcome.results.records:
            show("\n" * bool(successes) + markdown.suite_page(outcome.scoreboard))
            page = os.path.relpath(f"{outcome.folder}/{outcome.results.layout.name}.md")
            log.info("Every metric is in '%s', and every case in results.csv beside it.", page)
        successes.append(outcome.is_success)
    sys.exit(0 if all(successes) else 1)

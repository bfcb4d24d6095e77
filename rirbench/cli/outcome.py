"""How `run` and `score` end."""

import logging
import os
import sys
from collections.abc import Iterable

from ..api.run import Outcome
from ..ranking.overall import overalls
from ..reports import markdown
from ..reports.result_tables import core_table
from .common import show

log = logging.getLogger(__name__)


def show_and_exit(outcomes: Iterable[Outcome]) -> None:
    """Print each suite's tables as it ends, and last the overall ones of any whole core.

    The status is 1 if a result failed or is lacking.
    """
    successes: list[bool] = []
    scoreboards = []
    for outcome in outcomes:
        if outcome.results.records:
            show(("\n" if successes else "") + markdown.suite_page(outcome.scoreboard))
            scoreboards.append(outcome.scoreboard)
            page = os.path.relpath(f"{outcome.folder}/{outcome.results.layout.name}.md")
            log.info("Every metric is in '%s', and every case in results.csv beside it.", page)
        successes.append(outcome.is_success)
    if core := [core_table(overall) for overall in overalls(scoreboards)]:
        show(f"\n# Overall\n\n{markdown.core_tables(core)}\n")
    sys.exit(0 if all(successes) else 1)

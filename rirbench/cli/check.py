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
def check(
    *,
    against: Path,
    suite: str,
    methods: str,
    where: str,
    limit: int | None,
    plugins: tuple[Path, ...],
    **workers: Any,
) -> None:
    """Rerun methods, and exit 1 if any case is worse than its stored result."""
    from ..api.check import Verdict, check_suite
    from ..core.options import split_outside_brackets
    from ..core.registry import Registry
    from ..core.selection import matching
    from ..reports import choosing
    from ..results.store import Store
    from ..running.runner import Execution

    registry, verdict = Registry(plugins), Verdict()
    named = {found.name: found for found in map(registry.suite, split_outside_brackets(suite))}
    stored = choosing.choose_suites(Store(against).all_results(), ",".join(named))
    labels = choosing.stored_labels(methods, stored)
    wanted = iter(matching([r.conditions for results in stored for r in results.records], where))
    for results in stored:
        records = [
            r for r in results.records if next(wanted) and (r.method in labels or not labels)
        ]
        keys = set(list(dict.fromkeys(record.case_key for record in records))[:limit])
        definition = named.get(results.layout.name) or registry.suites.get(results.layout.name)
        chosen = [record for record in records if record.case_key in keys]
        check_suite(registry, definition, results, chosen, Execution(**workers), verdict)
    for label, lines in [("better", verdict.improvements), ("WORSE", verdict.regressions)]:
        for line in lines:
            click.echo(f"{label}: {line}")
    has_passed = verdict.compared > 0 and not verdict.regressions
    counts = f"{verdict.compared} results compared, {len(verdict.regressions)} regressions"
    click.echo(f"{'Passed' if has_passed else 'Failed'}: {counts}.")
    sys.exit(0 if has_passed else 1)

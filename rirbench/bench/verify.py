"""`verify`, which checks whether a method keeps the contract."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import click

from ..core import command_line
from ..core.cases import expand
from ..core.registry import Plugins, registry_with
from . import flags
from .results.records import RECHECK_MARKS
from .running import contract
from .running.execution import execute
from .running.plan import make_plan
from .running.runner import Execution

_CASES_IN_A_ROW = 6
"""The number of cases that one process solves, to show whether the method remembers them."""


@click.command("verify")
@click.argument("method")
@click.option(
    "--suite",
    metavar="NAME|FILE.toml",
    help="The suite whose first case is used.  [default: the task's quick suite]",
)
@flags.task
@command_line.device
@command_line.plugins
def verify_command(**options: Any) -> None:
    """Check that METHOD keeps the contract: shapes, determinism, scale and untouched input."""
    stdout, has_failed = sys.stdout, False
    with redirect_stdout(sys.stderr):  # The method's own prints must not mix with the outcomes.
        for check, outcome, reason in _checks(**options):
            click.echo(f"{outcome:8}{check}" + (f"\n        {reason}" if reason else ""), stdout)
            has_failed |= outcome == "FAILED"
    sys.exit(int(has_failed))


def _checks(
    method: str, task: str | None, suite: str | None, device: str, plugins: Plugins
) -> Iterator[tuple[str, str, str]]:
    """Yield each check in words, its outcome ("ok", "skipped" or "FAILED") and a reason."""
    registry = registry_with(plugins)
    if task is None and suite is None:
        task = registry.variant(method).method.task
    own_task, definition = registry.task_and_suite(task, suite)
    variant, cases = registry.variant(method, own_task.name), expand(own_task, definition)
    for check, outcome, reason in contract.verify(own_task, variant, cases[0], device):
        yield f"{variant.label} {check}", outcome, reason
    if not variant.shipped:
        plan = make_plan(own_task, definition, cases, [variant], cases[:_CASES_IN_A_ROW])
        (entry,) = execute(registry, plan, None, Execution(jobs=1, device=device)).methods.values()
        check = f"{variant.label} gives the same alone as after other cases"
        reason = entry.recheck and f"It is `{entry.recheck}`: {RECHECK_MARKS[entry.recheck]}."
        yield check, "FAILED" if reason else "ok", reason

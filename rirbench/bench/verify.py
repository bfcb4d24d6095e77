"""`verify`, which checks whether a method keeps the contract.

It must give a valid estimate, leave its input untouched, give the same answer twice, and score the
same whatever the scale of its input.
"""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import click
import numpy as np

from ..core import command_line
from ..core.cases import CaseSpec, expand
from ..core.options import Variant
from ..core.registry import Plugins, registry_with
from ..core.solving import Solver, explain, score
from ..core.task import Task
from ..errors import InvalidEstimate, Unsupported
from . import flags
from .results.estimates import to_arrays
from .results.records import RECHECK_MARKS
from .results.regressions import tolerances_of
from .running import Execution
from .running.execution import execute
from .running.plan import make_plan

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
    for check, outcome, reason in _contract_checks(own_task, variant, cases[0], device):
        yield f"{variant.label} {check}", outcome, reason
    if not variant.shipped:
        plan = make_plan(own_task, definition, cases, [variant], cases[:_CASES_IN_A_ROW])
        (results,) = execute(registry, [plan], None, Execution(jobs=1, device=device))
        (entry,) = results.methods.values()
        check = f"{variant.label} gives the same alone as after other cases"
        reason = entry.recheck and f"It is `{entry.recheck}`: {RECHECK_MARKS[entry.recheck]}."
        yield check, "FAILED" if reason else "ok", reason


_SCALES = (1e-6, 1e6)
"""The factors by which the input is scaled."""


def _is_same(first: Any, second: Any) -> bool:
    one, other = dict(to_arrays(first)), dict(to_arrays(second))
    return one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)


def _contract_checks(
    task: Task, variant: Variant, case: CaseSpec, device: str
) -> Iterator[tuple[str, str, str]]:
    """Yield each check's name, its outcome ("ok", "skipped" or "FAILED") and a reason.

    If the method raises an error, the current check fails and the later ones are not made.
    """
    problem, truth = case.settings.build()
    check = f"answers {case.suite}, {case.name}, and leaves its input untouched"
    try:
        solver = Solver(task, variant, device)
        first = solver.timed(problem)[0]
        yield check, "ok", ""
        if task.training_cases:
            check = "answers a random training case"
            try:
                solver.timed(next(task.training_cases(0))[0])
                yield check, "ok", ""
            except Unsupported as error:
                yield check, "skipped", str(error)
        check = "gives the same answer again"
        if _is_same(first, solver.timed(problem)[0]):
            yield check, "ok", ""
        else:
            yield check, "FAILED", "Draw random numbers only from `rng`, and keep no state."
        before = score(task, problem, truth, first)
        tolerances = tolerances_of(task, variant.method)
        for factor in _SCALES if task.rescale else ():
            assert task.rescale
            check = f"scores the same with the input scaled by {factor:g}"
            scaled, scaled_truth = task.rescale(problem, truth, factor)
            after = score(task, scaled, scaled_truth, solver.timed(scaled)[0])
            changes = [
                f"{name} went from {before[name]:.3f} to {after.get(name, np.nan):.3f}."
                for name in sorted(tolerances.keys() & before.keys())
                if not abs(after.get(name, np.nan) - before[name]) <= tolerances[name]
            ]
            yield check, "FAILED" if changes else "ok", " ".join(changes)
    except Unsupported as error:
        yield check, "FAILED", f"It skips this case, so try another --suite: {error}"
    except InvalidEstimate as error:
        yield check, "FAILED", str(error)
    except (Exception, SystemExit) as error:
        yield check, "FAILED", explain(error)

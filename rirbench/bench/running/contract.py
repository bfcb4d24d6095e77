"""The checks of `rirbench verify`: whether a method keeps the contract that all methods must keep.

It must give a valid estimate, leave its input untouched, give the same answer twice, and score the
same whatever the scale of its input.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.cases import CaseSpec
from ...core.options import Variant
from ...core.solving import Solver, explain, score
from ...core.task import Task
from ...errors import InvalidEstimate, Unsupported
from ..results.estimates import to_arrays
from ..results.regressions import tolerances_of

_SCALES = (1e-6, 1e6)
"""The factors by which the input is scaled."""


def _is_same(first: Any, second: Any) -> bool:
    one, other = dict(to_arrays(first)), dict(to_arrays(second))
    return one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)


def verify(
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

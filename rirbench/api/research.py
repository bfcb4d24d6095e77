"""Working on one case at a time, as in a notebook: `cases`, `solve`, `score` and `plot`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.cases import CaseSpec, choose, expand, fetch_inputs
from ..core.method import Method
from ..core.registry import Plugins, Registry, registry_with
from ..core.selection import Where
from ..core.splits import TEST, Split, split_name
from ..core.suite import Level, Suite
from ..errors import InputError, unknown
from ..running import solving
from .direct import MethodLike, as_variant

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Case:
    """A case of a suite. `problem` and `truth` are built on first use, and are read-only."""

    def __init__(self, spec: CaseSpec, registry: Registry) -> None:
        self._spec, self._registry = spec, registry
        self.name, self.suite, self.split, self.key = spec.name, spec.suite, spec.split, spec.key
        self.conditions: dict[str, Level] = dict(spec.conditions)
        self.task = registry.task(spec.task)

    @property
    def problem(self) -> Any:
        return _built(self)[0]

    @property
    def truth(self) -> Any:
        return _built(self)[1]

    def __repr__(self) -> str:
        return f"<Case {self.suite}: {self.name}>"


@lru_cache(maxsize=4)  # A loop over a whole suite must not keep every case in memory.
def _built(case: Case) -> tuple[Any, Any]:
    fetch_inputs([case._spec])
    problem, truth = case._spec.settings.build()
    return solving.read_only(problem), solving.read_only(truth)


def cases(
    suite: str | Path | Suite,
    *,
    split: Split = TEST,
    where: Where = None,
    limit: int | None = None,
    plugins: Plugins = (),
) -> list[Case]:
    """The cases of a suite, or those that `where` and `limit` choose.

    The `split` "validation", or any number, has other rooms and masks than "test".
    """
    registry = registry_with(plugins)
    specs = registry.cases(registry.task_and_suite(None, suite)[1], split_name(split))
    return [Case(spec, registry) for spec in choose(specs, where, limit)]


def solve(
    method: MethodLike, case: Case | Any, *, device: str = "auto", plugins: Plugins = ()
) -> Any:
    """The checked estimate for a case, which is the one that `run` gets, or for any problem.

    Whatever the method raises is raised here.
    """
    registry = case._registry if isinstance(case, Case) and not plugins else registry_with(plugins)
    problem = case.problem if isinstance(case, Case) else case
    if isinstance(case, Case):
        task = case.task
    else:
        tasks = [task for task in registry.tasks.values() if isinstance(problem, task.problem)]
        if not tasks:
            kinds = ", ".join(task.problem.__name__ for task in registry.tasks.values())
            raise InputError(f"Give a Case or one of {kinds}, not {type(case).__name__}.")
        named = method.task if isinstance(method, Method) else None
        task = next((task for task in tasks if task.name == named), tasks[0])
    variant = as_variant(registry, task.name, method)
    key = case.key if isinstance(case, Case) else ""
    return solving.Solver(task, variant, device).timed(problem, key)[0]


def score(case: Case, estimate: Any) -> dict[str, float]:
    """The scores that `run` gives an estimate, which may be whatever a method may return."""
    checked = case.task.check(case.problem, estimate)
    return solving.score(case.task, case.problem, case.truth, checked)


def plot(case: Case, estimates: Mapping[str, Any] | Any) -> Figure:
    """Each estimate beside the truth, under its name and its main scores."""
    from ..reports.side_by_side import side_by_side

    task, named = case.task, estimates if isinstance(estimates, Mapping) else {"": estimates}
    if task.draw is None or not named:
        raise InputError("Give an estimate." if task.draw else f"{task.name} has no pictures.")
    checked = {name: task.check(case.problem, estimate) for name, estimate in named.items()}
    panels = [(str(name), estimate, score(case, estimate)) for name, estimate in checked.items()]
    return side_by_side(task, case.problem, case.truth, panels)


def training_cases(
    task: str,
    seed: int = 0,
    *,
    like: str | Path | Suite | None = None,
    plugins: Plugins = (),
    **options: Any,
) -> Iterator[tuple[Any, Any]]:
    """Yield (problem, truth) without end, from random rooms that no split of a suite has.

    `like` names a suite whose array, rate, length and masks they imitate.
    """
    import inspect

    registry = registry_with(plugins)
    source = registry.task(task).training_cases
    if source is None:
        raise InputError(f"The task {task} offers no training cases.")
    if like is not None:
        options["like"] = [case.settings for case in expand(*registry.task_and_suite(task, like))]
    parameters = inspect.signature(source).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in options.keys() - parameters.keys():
            raise unknown(f"option of {task}'s training cases,", name, parameters)
    return source(seed, **options)

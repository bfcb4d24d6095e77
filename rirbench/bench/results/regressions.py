"""Comparing a fresh result with a stored one, within the tolerances of its task and method."""

from collections.abc import Iterator

from ...core.method import Method
from ...core.task import Task
from .records import Record


def tolerances_of(task: Task, method: Method | None) -> dict[str, float]:
    return {**task.tolerances, **(method.tolerances if method else {})}


def comparable_scores(task: Task, method: Method | None, old: Record, new: Record) -> list[str]:
    """Return the stored scores that have a tolerance, and whose metric has kept its version."""
    names = sorted(tolerances_of(task, method).keys() & old.scores.keys())
    return [name for name in names if old.versions.get(name) == new.versions.get(name)]


def changes(
    task: Task, method: Method | None, old: Record, new: Record
) -> Iterator[tuple[bool, str]]:
    """Yield, for each difference beyond its tolerance, whether it is worse and a description."""
    if old.status != "ok":
        if new.status == "ok" or (new.failed and not old.failed):
            yield new.failed, f"was {old.status}, is now {new.status}"
    elif new.status != "ok":
        yield True, f"was ok, is now {new.status}: {new.reason}"
    else:
        higher_wins = {metric.name for metric in task.metrics if metric.better == "higher"}
        for name in comparable_scores(task, method, old, new):
            before, after = old.scores[name], new.scores.get(name)
            tolerance = tolerances_of(task, method)[name]
            if after is None:
                yield True, f"{name} is no longer given"
            elif abs(after - before) > tolerance:
                text = f"{name} went from {before:.3f} to {after:.3f} (tolerance {tolerance:g})"
                yield (after < before) == (name in higher_wins), text

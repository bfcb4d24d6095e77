"""Comparing fresh results with stored ones, case by case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core.registry import Registry
from ..core.suite import Suite
from ..core.task import Task
from ..results.records import Record, Results
from ..running.plan import make_plan
from ..running.runner import Execution, execute


@dataclass
class Verdict:
    compared: int = 0
    regressions: list[str] = field(default_factory=list)
    improvements: list[str] = field(default_factory=list)

    def lose(self, records: Sequence[Record], why: str) -> None:
        self.regressions += [f"{_name(record)}: lost, because {why}" for record in records]


def _name(record: Record) -> str:
    return f"{record.suite}, {record.method}, {record.case}"


def _changes(
    task: Task, tolerances: Mapping[str, float], old: Record, new: Record
) -> Iterator[tuple[bool, str]]:
    """Each difference beyond its tolerance, and whether it is for the worse."""
    if old.status != "ok":
        if new.status == "ok" or (new.failed and not old.failed):
            yield new.failed, f"was {old.status}, is now {new.status}"
    elif new.status != "ok":
        yield True, f"was ok, is now {new.status}: {new.reason}"
    else:
        higher_wins = {metric.name for metric in task.metrics if metric.better == "higher"}
        for name in sorted(tolerances.keys() & old.scores.keys()):
            before, after = old.scores[name], new.scores.get(name)
            if after is None:
                yield True, f"{name} is no longer given"
            elif abs(after - before) > tolerances[name]:
                text = (
                    f"{name} went from {before:.3f} to {after:.3f} (tolerance {tolerances[name]:g})"
                )
                yield (after < before) == (name in higher_wins), text


def check_suite(
    registry: Registry,
    suite: Suite | None,
    stored: Results,
    chosen: Sequence[Record],
    how: Execution,
    verdict: Verdict,
) -> None:
    """Rerun the chosen records of `stored`, but for self-reported ones, and add to the verdict."""
    name = stored.layout.name
    records = [record for record in chosen if not stored.methods[record.method].self_reported]
    labels = sorted({record.method for record in records})
    keys = {record.case_key for record in records}
    if suite is None:
        verdict.lose(records, "no plugin offers the suite")
        return
    offered = [label for label in labels if label.partition("[")[0] in registry.methods]
    verdict.lose([r for r in records if r.method not in offered], "no plugin offers the method")
    old = {
        (record.case_key, record.method): record for record in records if record.method in offered
    }
    plan = make_plan(
        registry, suite, [registry.variant(label, suite.task) for label in offered], keys=keys
    )
    for label in labels:
        present = {record.case_key for record in stored.records if record.method == label}
        if len(present) < stored.methods[label].published_cases:
            absent = [case.name for case in plan.cases if case.key not in present]
            verdict.regressions.append(
                f"{name}, {label}: published results are lost, among {'; '.join(absent)}"
            )
    plan = replace(plan, jobs=[job for job in plan.jobs if (job.case.key, job.label) in old])
    for new in execute(registry, plan, None, how).records:
        tolerances = {**plan.task.tolerances, **plan.variants[new.method].method.tolerances}
        before = old.pop((new.case_key, new.method))
        verdict.compared += before.status == "ok"
        for is_worse, text in _changes(plan.task, tolerances, before, new):
            (verdict.regressions if is_worse else verdict.improvements).append(
                f"{_name(new)}: {text}"
            )
    verdict.lose(list(old.values()), "the suite no longer defines the case that way")

"""What a task declares, which is all that running, ranking and reports know of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ..errors import unknown
from .method import Function, check_name

if TYPE_CHECKING:
    import numpy as np

    from .suite import CaseSettings

CORE = "core"
"""Among the names of suites, it stands for those of `Task.core`, unless a user's has that name."""


@dataclass(frozen=True)
class Metric:
    """A figure in a table, and how it comes from the cases' scores.

    By default it is the mean of the score of the same name, with a Student-t interval. Any other
    statistic is a function of means, and gets a bootstrap interval: `terms` takes one array
    (cases,) for each of `scores` and returns the arrays to average, and `combine` takes their
    means. Raise `version` whenever the score of the same name changes its meaning. Give a metric
    that is added later a higher `edition`, so that older published results show as not scored.
    """

    name: str
    label: str
    unit: str = ""
    better: Literal["lower", "higher", "neither"] = "lower"
    decimals: int = 2
    scores: Sequence[str] = ()
    terms: Callable[..., Sequence[np.ndarray]] | None = None
    combine: Callable[..., np.ndarray] | None = None
    version: int = 1
    description: str = ""
    edition: int = 1

    @property
    def inputs(self) -> list[str]:
        return list(self.scores) or [self.name]

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """How a task's methods also answer the problems of the other task `task`.

    `problem` turns the other task's problem into one of this task. `estimate` takes the other
    task's problem and this task's checked estimate, and returns the other task's estimate.
    """

    task: str
    problem: Function
    estimate: Function


@dataclass(frozen=True, kw_only=True)
class Core:
    """The suites that a paper should report. The overall figure is their mean of `metric`."""

    metric: str
    simulated: Sequence[str] = ()
    measured: Sequence[str] = ()

    @property
    def suites(self) -> list[str]:
        return [*self.simulated, *self.measured]


@dataclass(frozen=True, kw_only=True)
class Task:
    """A kind of problem, with its cases and metrics, which a plugin offers.

    All fields from `tolerances` on are optional.

    Attributes:
        name: What commands call it.
        title: A line for reports.
        settings: A subclass of `CaseSettings`.
        problem: A frozen dataclass of arrays, numbers and text.
        estimate: The same.
        check: Takes the problem and whatever a method returned. It returns an estimate, or raises
            `InvalidEstimate`.
        score: Takes (problem, truth, estimate), and returns a dict of numbers. A change to its code
            scores the stored estimates again.
        metrics: The `Metric` of each table that can be shown.
        rank: The metrics that rank, unless a suite names others.
        default_suite: The one that runs if none is named.
        chance: The method of the chance row.
        tolerances: By how much each score may worsen before `check` fails, or move before the
            recheck notices.
        description: A paragraph for reports.
        misses: The scores that a failed case counts as. Without them, a failure leaves the method
            unranked.
        version: Raise it to make every earlier result stale. A change to what a case holds is
            noticed without it.
        training_cases: Takes a seed and options, and yields (problem, truth). Its option `like`
            gets the settings of a suite's cases.
        draw: Takes (matplotlib figure or subfigure, problem, truth, estimate), for reports and
            `plot`. It may return a caption.
        data_suite: Turns the path of `--data` into the keys of a suite. Its keywords become options
            of `run`, converted by their annotations.
        data_options: The help for each of those keywords.
        libraries: Those that its scenes depend on, whose versions are recorded.
        adapters: Each `Adapter` lets its methods answer another task.
        core: Its `Core` suites.
        rescale: Takes (problem, truth, factor), for `verify`.
        starter: The source that `rirbench new` starts from.
    """

    name: str
    title: str
    settings: type[CaseSettings]
    problem: type
    estimate: type
    check: Callable[[Any, Any], Any]
    score: Function
    metrics: Sequence[Metric]
    rank: Sequence[str]
    default_suite: str
    chance: str
    tolerances: Mapping[str, float]
    misses: Mapping[str, float] = field(default_factory=dict)
    version: int = 1
    training_cases: Callable[..., Iterator[tuple[Any, Any]]] | None = None
    draw: Function | None = None
    data_suite: Function | None = None
    rescale: Callable[[Any, Any, float], tuple[Any, Any]] | None = None
    starter: str = ""
    description: str = ""
    data_options: Mapping[str, str] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    adapters: Sequence[Adapter] = ()
    core: Core | None = None

    def __post_init__(self) -> None:
        check_name("task", self.name)

    def adapter(self, task: str) -> Adapter | None:
        return next((adapter for adapter in self.adapters if adapter.task == task), None)

    @property
    def score_versions(self) -> dict[str, int]:
        """Of the scores that are past version 1: that of the metric of the same name, or else the
        highest of the metrics that read the score."""
        rising = sorted(self.metrics, key=lambda metric: metric.version)
        versions = {score: metric.version for metric in rising for score in metric.inputs}
        versions |= {metric.name: metric.version for metric in rising if metric.name in versions}
        return {score: version for score, version in versions.items() if version != 1}

    @property
    def metrics_edition(self) -> int:
        return max((metric.edition for metric in self.metrics), default=1)

    def metric(self, name: str) -> Metric:
        for metric in self.metrics:
            if metric.name == name:
                return metric
        raise unknown("metric", name, (metric.name for metric in self.metrics))


def core_suites(tasks: Iterable[Task]) -> list[str]:
    return [name for task in tasks if task.core for name in task.core.suites]

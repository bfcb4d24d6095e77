"""Series of metrics, which reports show together in one table and one chart.

Metrics named `<name>_<centre>hz` form the series `<name>_octaves`. Those named `<name>_direct`,
`<name>_early` and `<name>_late` form the series `<name>_spans`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.task import Metric, Task

OCTAVES, SPANS = "octaves", "spans"
SPAN_NAMES = ["direct", "early", "late"]


@dataclass(frozen=True)
class Series:
    """Metrics along an `axis` of octaves or of spans, with one `metric` that stands for them all.

    `members` has each one's name by its place: its centre in Hz, or its index in `SPAN_NAMES`.
    """

    metric: Metric
    axis: str
    members: dict[float, str]


def series_of(task: Task) -> dict[str, Series]:
    """Return the task's series by name. Each has two members or more, and a name of its own."""
    groups = defaultdict(list)
    for metric in task.metrics:
        stem, _, last = metric.name.rpartition("_")
        if stem and re.fullmatch(r"\d+(\.\d+)?hz", last):
            groups[stem, OCTAVES].append((float(last.removesuffix("hz")), metric))
        elif stem and last in SPAN_NAMES:
            groups[stem, SPANS].append((SPAN_NAMES.index(last), metric))
    labels, series = {metric.name: metric.label for metric in task.metrics}, {}
    for (stem, axis), members in groups.items():
        if len(members) > 1 and (name := f"{stem}_{axis}") not in labels:
            members.sort(key=lambda member: member[0])
            first = members[0][1]
            whole = replace(first, name=name, label=first.series_label or labels.get(stem, stem))
            series[name] = Series(whole, axis, {place: metric.name for place, metric in members})
    return series


def metric_names(task: Task) -> list[str]:
    """Return the names of the task's metrics and series."""
    return [*(metric.name for metric in task.metrics), *series_of(task)]


def shown_metrics(task: Task) -> list[str]:
    """Return the names of the task's metrics, with each series in the place of its members."""
    wholes = {part: name for name, s in series_of(task).items() for part in s.members.values()}
    return list(dict.fromkeys(wholes.get(metric.name, metric.name) for metric in task.metrics))


def expanded(task: Task, names: Sequence[str]) -> list[str]:
    """Return the names, with the members of each series in its place."""
    members = {name: list(series.members.values()) for name, series in series_of(task).items()}
    return [part for name in names for part in members.get(name, [name])]

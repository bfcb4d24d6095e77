"""Metrics named `<name>_<centre>hz`, which reports show together as the series `<name>_octaves`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.task import Metric, Task

SUFFIX = "_octaves"


@dataclass(frozen=True)
class Series:
    """`metric` stands for them all. `members` has each one's name by its centre in Hz."""

    metric: Metric
    members: dict[float, str]


def series_of(task: Task) -> dict[str, Series]:
    groups = defaultdict(list)
    for metric in task.metrics:
        if found := re.fullmatch(r"(.+)_(\d+(?:\.\d+)?)hz", metric.name):
            groups[f"{found[1]}{SUFFIX}"].append((float(found[2]), metric))
    own_names, series = {metric.name for metric in task.metrics}, {}
    for name, members in groups.items():
        if len(members) > 1 and name not in own_names:
            members.sort(key=lambda member: member[0])
            first = members[0][1]
            label = re.sub(r",?( in the| in| at)? [\d.]+ k?Hz( octave| band)?", "", first.label)
            whole = replace(first, name=name, label=label)
            series[name] = Series(whole, {centre: metric.name for centre, metric in members})
    return series


def shown_metrics(task: Task) -> list[str]:
    """Every metric's name, with each series in the place of its members."""
    wholes = {part: name for name, s in series_of(task).items() for part in s.members.values()}
    return list(dict.fromkeys(wholes.get(metric.name, metric.name) for metric in task.metrics))


def expanded(task: Task, names: Sequence[str]) -> list[str]:
    """The names, with each series' members in its place."""
    members = {name: list(series.members.values()) for name, series in series_of(task).items()}
    return [part for name in names for part in members.get(name, [name])]

"""Metrics that reports show together, in one table and one chart.

Those named `<name>_<centre>hz` are the series `<name>_octaves`, and `<name>_direct`, `<name>_early`
and `<name>_late` the series `<name>_spans`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.task import Metric, Task

OCTAVES, SPANS = "octaves", "spans"
_SPANS = ["direct", "early", "late"]


@dataclass(frozen=True)
class Series:
    """`metric` stands for them all. `members` has each one's name by its place on the `axis`:
    its centre in Hz, or its number in time."""

    metric: Metric
    axis: str
    members: dict[float, str]

    def heading(self, place: float, nyquist: float) -> str:
        if self.axis == SPANS:
            return _SPANS[int(place)].capitalize()
        return f"{place:g} Hz" + (" (partial)" if place * 2**0.5 > nyquist else "")


def series_of(task: Task) -> dict[str, Series]:
    groups = defaultdict(list)
    for metric in task.metrics:
        stem, _, last = metric.name.rpartition("_")
        if stem and re.fullmatch(r"\d+(\.\d+)?hz", last):
            groups[stem, OCTAVES].append((float(last.removesuffix("hz")), metric))
        elif stem and last in _SPANS:
            groups[stem, SPANS].append((_SPANS.index(last), metric))
    own_names, series = {metric.name for metric in task.metrics}, {}
    for (stem, axis), members in groups.items():
        if len(members) > 1 and (name := f"{stem}_{axis}") not in own_names:
            members.sort(key=lambda member: member[0])
            part = r",?( in the| in| at)? [\d.]+ k?Hz( octave| band)?| of the \w+ sound$"
            whole = replace(members[0][1], name=name, label=re.sub(part, "", members[0][1].label))
            series[name] = Series(whole, axis, {place: metric.name for place, metric in members})
    return series


def shown_metrics(task: Task) -> list[str]:
    """Every metric's name, with each series in the place of its members."""
    wholes = {part: name for name, s in series_of(task).items() for part in s.members.values()}
    return list(dict.fromkeys(wholes.get(metric.name, metric.name) for metric in task.metrics))


def expanded(task: Task, names: Sequence[str]) -> list[str]:
    """The names, with each series' members in its place."""
    members = {name: list(series.members.values()) for name, series in series_of(task).items()}
    return [part for name in names for part in members.get(name, [name])]

"""All that a report is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.selection import Where
from ...errors import unknown
from ..ranking.board import Scoreboard
from ..ranking.overall import overalls
from ..results.records import MethodKey
from . import result_tables, wording
from .drawn_cases import CasesToDraw
from .result_tables import ResultTable
from .series import series_of
from .style import PLAIN, Style


class Option(NamedTuple):
    """Of a method. Either text may be empty."""

    default: str
    meaning: str = ""


MakeClips = Callable[[], list[tuple[str, str, np.ndarray, int]]]
"""Gives each clip's name, its caption, its sound (left and right, time) and its rate in Hz."""


@dataclass(kw_only=True)
class Request:
    """Suites that lack one of the `metrics`, or of the conditions `by`, are left out.

    It `is_of_core` if that was asked for by name.
    `where` chose the cases, and `left_out` names the suites and methods that were not chosen.
    `roster` has every method that a report of these results might show, in a lasting order, and
    `chance` every task's chance method. `options` has, by task and method, those that are known.
    `clips` make, for some tasks, the truth's sound and then those of some methods.
    `again` makes the same request in another process.
    """

    scoreboards: list[Scoreboard]
    cases_to_draw: CasesToDraw
    metrics: Sequence[str] = ()
    by: Sequence[str] = ()
    style: Style = PLAIN
    where: Where = None
    left_out: list[str] = field(default_factory=list)
    roster: Sequence[MethodKey] = ()
    chance: Sequence[str] = ()
    options: Mapping[tuple[str, MethodKey], Mapping[str, Option]] = field(default_factory=dict)
    clips: Mapping[str, MakeClips] = field(default_factory=dict)
    again: Callable[[], "Request"] | None = None
    repository: str = ""
    is_of_core: bool = False

    def __post_init__(self) -> None:
        for name in self.metrics:
            self._keep("metric", name, [_metric_names(s) for s in self.scoreboards])
        for name in self.by:
            self._keep("condition", name, [list(s.conditions[0]) for s in self.scoreboards])
        labels = [label for scoreboard in self.scoreboards for label in scoreboard.methods]
        labels += [label for s in self.scoreboards for label in s.results.methods]
        for label in self.style.order:
            if label not in labels:
                raise unknown("method to order,", label, labels)
        if self.style.names:
            known = [*labels, *(name for s in self.scoreboards for name in self._nameable(s))]
            for name in self.style.names:
                if name not in known:
                    raise unknown("thing to name,", name, known)

    def _keep(self, kind: str, name: str, offered: list[list[str]]) -> None:
        has = dict(zip(self.scoreboards, [name in names for names in offered], strict=True))
        self.scoreboards = [scoreboard for scoreboard in has if has[scoreboard]]
        self.left_out += [scoreboard.layout.name for scoreboard in has if not has[scoreboard]]
        if not self.scoreboards:
            raise unknown(kind, name, (other for names in offered for other in names))

    def _nameable(self, scoreboard: Scoreboard) -> Iterable[str]:
        headings = scoreboard.boards((), self.by)[0].headings[:-1]
        conditions = scoreboard.conditions[0]
        return [scoreboard.layout.name, *headings, *conditions, *_metric_names(scoreboard)]

    def tables_of(self, scoreboard: Scoreboard) -> list[ResultTable]:
        return result_tables.main_tables(scoreboard, self.metrics, self.by, self.style)

    @cached_property
    def core_tables(self) -> list[ResultTable]:
        """The overall table of each task whose core suites are all here."""
        return [
            result_tables.core_table(overall, name, self.style)
            for overall in overalls(self.scoreboards)
            for name in self.metrics or [overall.core.metric]
            if overall.has(name)
        ]

    @property
    def tables(self) -> list[ResultTable]:
        """The overall tables, and those of all suites, combined as the style asks."""
        each = (table for scoreboard in self.scoreboards for table in self.tables_of(scoreboard))
        return [*self.core_tables, *result_tables.combined(each, self.style)]

    @property
    def choice(self) -> str:
        """A sentence on `where`, or nothing."""
        cases = wording.cases_where(self.where)
        return f"Only {cases}." if cases else ""


def _metric_names(scoreboard: Scoreboard) -> list[str]:
    return [*(metric.name for metric in scoreboard.task.metrics), *series_of(scoreboard.task)]

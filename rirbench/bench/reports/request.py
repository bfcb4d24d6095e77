"""A request for a report: the results, and the user's choices of what to show."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...core.selection import Where, parse_where
from ...errors import InputError, unknown
from ..ranking.board import Row, Scoreboard
from ..ranking.overall import overalls
from ..results.records import MethodKey, Record
from . import result_tables, wording
from .result_tables import ResultTable
from .series import metric_names
from .style import PLAIN, Style


@dataclass(frozen=True)
class Answer:
    """A method's estimate for one case.

    It `is_rerun` if no estimate was stored, and the method was run again for the picture.
    """

    row: Row
    record: Record
    estimate: Any
    is_rerun: bool


@dataclass(frozen=True)
class DrawnCase:
    """A case, with its `answers` in the order of the table.

    `absent` says, by each method's label, why it has no answer.
    """

    key: str
    name: str
    problem: Any
    truth: Any
    answers: list[Answer]
    absent: dict[str, str]


class CasesToDraw(Protocol):
    """The function through which a report gets its cases, since it cannot run methods itself."""

    def __call__(
        self, scoreboard: Scoreboard, rows: Sequence[Row], *, one: bool = False
    ) -> Iterable[DrawnCase]:
        """Yield the suite's cases that are to be drawn, with those rows' answers.

        With `one`, a case has only the first answer to be had, and by default there is one case.
        """


class Option(NamedTuple):
    """The default and the meaning of a method's option. Either text may be empty."""

    default: str
    meaning: str = ""


MakeClips = Callable[[], list[tuple[str, str, np.ndarray, int]]]
"""A function that returns each clip's name, caption, binaural sound (2, time) and rate in Hz."""


@dataclass(kw_only=True)
class Request:
    """All that a report is given.

    Attributes:
        scoreboards: The suites to show. Any that lacks one of `metrics` or `by` is left out.
        cases_to_draw: The function that finds cases and estimates for the pictures.
        metrics: The metrics or series to show, by default those that rank.
        by: The conditions that form the columns, by default each suite's own.
        where: The choice of cases that has been applied to the results.
        left_out: The stored suites and methods that are not shown.
        roster: Every method that a report of these results might show, in a lasting order, with
            the names of its tasks.
        chance: The name of every task's chance method.
        options: The options of the methods, by task and method, as far as they are known.
        clips: For some tasks, a function that makes the truth's sound and then some methods'.
        again: A function that makes the same request in another process.
        repository: The address at which the site tells its readers to get rirbench.
        is_of_core: Whether the core suites were asked for by the name `core`.
    """

    scoreboards: list[Scoreboard]
    cases_to_draw: CasesToDraw
    metrics: Sequence[str] = ()
    by: Sequence[str] = ()
    style: Style = PLAIN
    where: Where = None
    left_out: list[str] = field(default_factory=list)
    roster: Mapping[MethodKey, set[str]] = field(default_factory=dict)
    chance: Sequence[str] = ()
    options: Mapping[tuple[str, MethodKey], Mapping[str, Option]] = field(default_factory=dict)
    clips: Mapping[str, MakeClips] = field(default_factory=dict)
    again: Callable[[], "Request"] | None = None
    repository: str = ""
    is_of_core: bool = False

    def __post_init__(self) -> None:
        for name in self.metrics:
            self._keep("metric", name, [metric_names(s.task) for s in self.scoreboards])
        for name in self.by:
            self._keep("condition", name, [list(s.conditions[0]) for s in self.scoreboards])
        labels = {label for s in self.scoreboards for label in (*s.methods, *s.results.methods)}
        for label in self.style.order:
            if label not in labels:
                raise unknown("method to order,", label, sorted(labels))
        if self.style.names:
            known = labels.union(*map(self._nameable, self.scoreboards))
            for name in self.style.names:
                if name not in known:
                    raise unknown("thing to name,", name, sorted(known))
            self._refuse_shared_names([s.layout.name for s in self.scoreboards])
            for scoreboard in self.scoreboards:
                self._refuse_shared_names(metric_names(scoreboard.task))

    def _refuse_shared_names(self, keys: Sequence[str]) -> None:
        """Refuse two suites or two metrics of one name. Only methods can be merged."""
        for name, count in Counter(map(self.style.name, keys)).items():
            if count > 1:
                both = wording.listed([key for key in keys if self.style.name(key) == name])
                raise InputError(f"{both} would have one name, '{name}'. Give each its own.")

    def _keep(self, kind: str, name: str, offered: list[list[str]]) -> None:
        """Leave out the suites that lack that name. `offered` has each suite's names."""
        has = dict(zip(self.scoreboards, [name in names for names in offered], strict=True))
        self.scoreboards = [scoreboard for scoreboard in has if has[scoreboard]]
        self.left_out += [scoreboard.layout.name for scoreboard in has if not has[scoreboard]]
        if not self.scoreboards:
            raise unknown(kind, name, (other for names in offered for other in names))

    def _nameable(self, scoreboard: Scoreboard) -> list[str]:
        """Return all that can be renamed in a suite's tables, other than its methods."""
        headings = scoreboard.boards((), self.by)[0].headings[:-1]
        conditions = scoreboard.conditions[0]
        return [scoreboard.layout.name, *headings, *conditions, *metric_names(scoreboard.task)]

    def tables_of(self, scoreboard: Scoreboard) -> list[ResultTable]:
        """Return the suite's tables that were asked for."""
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
        """The overall tables and then those of all suites, combined as the style asks."""
        each = (table for scoreboard in self.scoreboards for table in self.tables_of(scoreboard))
        return [*self.core_tables, *result_tables.combined(each, self.style)]

    @property
    def choice(self) -> str:
        """A sentence that says which cases `where` chose, or "" if all are shown."""
        values = parse_where(self.where)
        parts = [f"{name} is {' or '.join(texts)}" for name, texts in values.items()]
        return f"Only the cases where {wording.listed(parts)}." if parts else ""

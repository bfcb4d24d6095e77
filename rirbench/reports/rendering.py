"""A report in any of the formats."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import unknown
from ..ranking.board import Scoreboard
from . import markdown, tabular
from .folder import write_markdown, write_report
from .pictured import PicturedCase


@dataclass
class Request:
    """Suites that lack one of the `metrics`, or of the conditions `by`, are left out.

    `pictured` gives, for the web site, the cases of a suite that are to be drawn.
    """

    scoreboards: list[Scoreboard]
    metrics: Sequence[str]
    by: Sequence[str]
    pictured: Callable[[Scoreboard], Iterable[PicturedCase]]

    def __post_init__(self) -> None:
        self.scoreboards.sort(key=lambda scoreboard: scoreboard.task.name)
        for name in self.metrics:
            self._keep("metric", name, [[m.name for m in s.task.metrics] for s in self.scoreboards])
        for name in self.by:
            self._keep("condition", name, [list(s.conditions[0]) for s in self.scoreboards])

    def _keep(self, kind: str, name: str, offered: list[list[str]]) -> None:
        self.scoreboards = [
            s for s, names in zip(self.scoreboards, offered, strict=True) if name in names
        ]
        if not self.scoreboards:
            raise unknown(kind, name, (other for names in offered for other in names))


def text_of(request: Request, kind: str) -> str:
    scoreboards, metrics, by = request.scoreboards, request.metrics, request.by
    if kind == "csv":
        scores = [
            score for s in scoreboards for name in metrics for score in s.task.metric(name).inputs
        ]
        return tabular.csv_text([scoreboard.results for scoreboard in scoreboards], scores)
    if kind == "json":
        return tabular.json_text(scoreboards, metrics, by)
    if kind == "latex":
        from . import latex

        return latex.tables(scoreboards, metrics, by)
    return "\n".join(markdown.suite_page(scoreboard, metrics, by) for scoreboard in scoreboards)


def write(request: Request, kind: str, output: Path) -> Path:
    """Returns the file to open."""
    if kind == "html":
        from .site import write_site

        return write_site(request, output)
    if kind == "latex":
        from . import latex

        if output.suffix.lower() != ".tex":
            return latex.write_paper(request.scoreboards, request.metrics, request.by, output)
        write_report(output, text_of(request, kind), latex.SIGNATURE)
    elif kind == "md":
        write_markdown(output, text_of(request, kind))
    else:
        signature = tabular.CSV_SIGNATURE if kind == "csv" else tabular.JSON_SIGNATURE
        write_report(output, text_of(request, kind), signature)
    return output

"""A paper's figures, each drawn at the size at which it prints."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from ....formats.pictures import save_figure, type_of_size
from ...ranking.board import Row, Scoreboard
from .. import wording
from ..charts import suite_charts
from ..line_styles import LineStyles, line_styles_of
from ..request import Request
from ..side_by_side import case_figure, main_scores
from ..workers import Parts, make_parts
from . import text
from .tables import SEE_NOTES, suite_notes

FOLDER = "rirbench-figures"
_INCHES = 86 / 25.4
"""The width of a figure: ICASSP's column of 86 mm. IEEEtran's column is 3 mm wider."""


def _figure(
    request: Request, folder: Path, name: str, figure: Figure, caption: str, notes: list[str]
) -> str:
    """Save a figure in the paper's folder, and return the float that includes it."""
    save_figure(figure, folder / FOLDER / f"{name}.pdf", dpi=400, crop=True)
    lines = [
        rf"\includegraphics{{{FOLDER}/{name}.pdf}}",
        rf"\caption{{{text.prose(caption)}}}",
        text.label("fig", name),
    ]
    return text.floating("figure", request.style.font_size, lines, notes)


def _see_notes(rows: list[Row]) -> list[str]:
    return [SEE_NOTES] if any(row.method.caveat for row in rows) else []


def figures(request: Request, folder: Path) -> list[str]:
    """Save each suite's charts and the pictures of its cases, and return a float for each."""
    made = make_parts(request, _parts(request, folder), partial(_parts, folder=folder))
    names = [f"{x.layout.name} {kind}" for x in request.scoreboards for kind in ("charts", "cases")]
    return [code for name in names for code in made[name]]


def _parts(request: Request, folder: Path) -> Parts[list[str]]:
    """Return the parts of the work. The cases stand together, so few processes load the methods."""
    charts = partial(_charts, line_styles=line_styles_of(request))
    kinds: dict[str, Callable[..., list[str]]] = {"cases": _cases, "charts": charts}
    return {
        f"{scoreboard.layout.name} {kind}": partial(draw, request, scoreboard, folder)
        for kind, draw in kinds.items()
        for scoreboard in request.scoreboards
    }


def _in_the_papers_type(request: Request) -> AbstractContextManager[None]:
    fonts = {"font.family": ["STIXGeneral", "DejaVu Sans"], "mathtext.fontset": "stix"}
    return rc_context(type_of_size(request.style.font_size) | fonts)  # type: ignore[arg-type]


def _charts(
    request: Request, scoreboard: Scoreboard, folder: Path, line_styles: LineStyles
) -> list[str]:
    floats = []
    with _in_the_papers_type(request):
        for chart in suite_charts(request, scoreboard, line_styles, _INCHES):
            notes = suite_notes(request, [scoreboard]) + _see_notes(chart.rows)
            caption = f"{request.style.name(scoreboard.layout.name)}: {chart.caption}"
            floats.append(_figure(request, folder, chart.name, chart.figure, caption, notes))
    return floats


def _cases(request: Request, scoreboard: Scoreboard, folder: Path) -> list[str]:
    style, name, floats = request.style, scoreboard.layout.name, []
    rows = [row for row in request.tables_of(scoreboard)[0].board.rows if not row.is_chance]
    rows.sort(key=lambda row: not row.is_own)
    with _in_the_papers_type(request):
        for number, case in enumerate(request.cases_to_draw(scoreboard, rows, one=True), 1):
            for answer in case.answers:
                scores = "; ".join(main_scores(scoreboard.task, answer.record.scores)[:1])
                method = wording.method_name(answer.row, style, mark_own=False)
                figure, shown = case_figure(scoreboard.task, case, answer.estimate, _INCHES)
                parts = [
                    f"{style.name(name)}: {method} on the case {case.name.replace(',', ', ')}.",
                    wording.sentence(scores.replace(" -", " −")),
                    shown,
                ]
                file = f"{name}-case" + (f"-{number}" if number > 1 else "")
                notes = _see_notes([answer.row])
                floats.append(_figure(request, folder, file, figure, " ".join(parts), notes))
    return floats

"""A paper's figures, each drawn at the size at which it prints."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from ....formats.pictures import save_figure, type_of_size
from ...ranking.board import Row, Scoreboard
from .. import wording
from ..charts import suite_charts
from ..line_styles import LineStyles
from ..request import Request
from ..side_by_side import case_figure, main_scores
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


def figures(
    request: Request, scoreboard: Scoreboard, line_styles: LineStyles, folder: Path
) -> Iterator[str]:
    """Save a suite's charts and the pictures of its cases, and yield a float for each."""
    style, name = request.style, scoreboard.layout.name
    fonts = {"font.family": ["STIXGeneral", "DejaVu Sans"], "mathtext.fontset": "stix"}
    with rc_context(type_of_size(style.font_size) | fonts):  # type: ignore[arg-type]
        for chart in suite_charts(request, scoreboard, line_styles, _INCHES):
            notes = suite_notes(request, [scoreboard]) + _see_notes(chart.rows)
            caption = f"{style.name(name)}: {chart.caption}"
            yield _figure(request, folder, chart.name, chart.figure, caption, notes)
        rows = [row for row in request.tables_of(scoreboard)[0].board.rows if not row.is_chance]
        rows.sort(key=lambda row: not row.is_own)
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
                yield _figure(request, folder, file, figure, " ".join(parts), notes)

"""A table of results in LaTeX, of a column's or a page's width."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....core.task import CORE
from ...ranking.board import DOES_NOT_APPLY, Row
from .. import wording
from ..request import Request
from ..result_tables import Column, ResultTable
from . import floats, grid, text
from .bibliography import Bibliography, cite
from .grid import Box, GridColumn, Line
from .notes import NOT_APPLICABLE, table_notes

_PAGE_HEIGHT = 610.0
"""In pt, for a float with its caption."""
_CITATION_EMS = 2.4


@dataclass(frozen=True)
class _Arrangement:
    is_wide: bool
    is_one_piece: bool
    blocks: list[grid.Block]


def _number(words: str, bold: bool = False) -> Line:
    words = words.replace("-", "−")
    code = text.escape(words)
    return Line(rf"\textbf{{\boldmath {code}}}" if bold else code, text.width(words) + 0.15 * bold)


def _cell(column: Column, row: Row, intervals: bool, is_stacked: bool) -> Box:
    board, cell = column.board, column.cell(row)
    if cell.value is None:
        return grid.plain(wording.reason(cell).replace(DOES_NOT_APPLY, NOT_APPLICABLE), 5)
    lines = [_number(wording.value(board, cell), cell.rank == 1)]
    if intervals and (interval := wording.interval(board, cell)):
        lines.append(_number(interval.replace("± ", "±")))
    if cell.gaps or cell.behind < cell.cases:
        # Short, so that one such cell does not widen a whole column. The notes say the rest.
        lines += grid.plain(
            f"({min(cell.behind, cell.total - sum(cell.gaps.values()))}/{cell.cases})", 9
        )
    if is_stacked or not intervals or len(lines) == 1:
        return lines
    first, second, *rest = lines
    return [Line(f"{first.code} {second.code}", first.width + 0.25 + second.width), *rest]


def _name(row: Row, request: Request, bibliography: Bibliography, most: float) -> Box:
    entry = row.method
    lines = grid.plain(wording.method_name(row, request.style, mark_own=False), most)
    if row.is_own:
        lines = [Line(rf"\textit{{{line.code}}}", 1.05 * line.width) for line in lines]
    if keys := bibliography.keys(entry.label, entry.citation, entry.bibtex):
        citation = Line(cite(keys), _CITATION_EMS * len(keys))
        last = lines.pop() if lines[-1].width + citation.width <= most + 2 else Line("", 0)
        lines.append(Line(last.code + citation.code, last.width + citation.width))
    return lines


def _columns(table: ResultTable, intervals: bool, is_stacked: bool) -> list[GridColumn]:
    return [
        GridColumn(
            column.headings, [_cell(column, row, intervals, is_stacked) for row in table.rows]
        )
        for column in table.columns
    ]


def _split(
    table: ResultTable, names: list[Box], columns: list[GridColumn], width: float
) -> list[list[GridColumn]]:
    """With the times, unless they would take a further block. An overall table always has them."""
    groups = grid.split(names, columns, width)
    if not table.has_seconds or table.places:
        return groups
    above = ("",) * (len(columns[0].headings) - 1)
    times: list[Box] = [grid.plain(wording.seconds(row.seconds), 9) for row in table.rows]
    timed = grid.split(names, [*columns, GridColumn((*above, "Time (s)"), times)], width)
    return timed if table.core_note else min(timed, groups, key=len)


def _ems(is_wide: bool, size: int) -> float:
    return (floats.PAGE_MM if is_wide else floats.COLUMN_MM) * floats.POINTS_PER_MM / size


def _lines_left(request: Request, is_wide: bool, prose: str) -> float:
    """For the blocks of one float, once its caption and notes are set."""
    size = request.style.font_size
    lines = _PAGE_HEIGHT / (size + 1.5) - 1.15 * text.width(prose) / _ems(is_wide, size) - 5
    return max(lines, 12)


def _layout(
    table: ResultTable, request: Request, bibliography: Bibliography, is_wide: bool, prose: str
) -> _Arrangement:
    """The shortest, with intervals beside or under their figures, and names on one line or more."""
    width, layouts = _ems(is_wide, request.style.font_size), []
    for is_stacked in (False, True):
        columns = _columns(table, request.style.intervals, is_stacked)
        for most in (min(0.45 * width, 18), min(0.3 * width, 10)):
            names = [_name(row, request, bibliography, most) for row in table.rows]
            groups = _split(table, names, columns, width)
            blocks = list(grid.blocks(names, groups, _lines_left(request, is_wide, prose)))
            layouts.append(_Arrangement(is_wide, len(groups) == 1 and not is_stacked, blocks))
    return min(layouts, key=lambda layout: sum(block.lines for block in layout.blocks))


def _packed(blocks: Sequence[grid.Block], most_lines: float) -> list[list[grid.Block]]:
    parts: list[list[grid.Block]] = [[]]
    for block in blocks:
        if parts[-1] and sum(each.lines for each in [*parts[-1], block]) > most_lines:
            parts.append([])
        parts[-1].append(block)
    return parts


def floats_of(table: ResultTable, request: Request, bibliography: Bibliography) -> list[str]:
    """Its floats: one, unless it is longer than a page."""
    style, suites = request.style, [scoreboard.layout.name for scoreboard in table.scoreboards]
    subject = wording.listed([style.name(suite) for suite in suites])
    sources = cite(bibliography.data_keys(table.scoreboards))
    notes = " ".join(table_notes(table, request))
    prose = f"{subject} {table.title} {notes}"
    layout = _layout(table, request, bibliography, style.width == "page", prose)
    if style.width == "auto" and not layout.is_one_piece:
        layout = _layout(table, request, bibliography, True, prose)
    environment = "table*" if layout.is_wide else "table"
    name = f"{CORE}-{table.scoreboards[0].task.name}" if table.core_note else "+".join(suites)
    metrics = "+".join(metric.name for metric in table.metrics)
    made: list[str] = []
    for blocks in _packed(layout.blocks, _lines_left(request, layout.is_wide, prose)):
        title = text.prose(table.title + (" (continued)" if made else ""))
        lines = [
            *floats.begin(environment, style.font_size),
            rf"\caption{{{title}{sources}}}"
            if table.core_note
            else rf"\caption{{{text.prose(subject)}{sources}: {title}}}",
            *([rf"\label{{{floats.label('tab', name, metrics)}}}"] if not made else []),
            r"\setlength{\tabcolsep}{0.15em}",
            *(block.code for block in blocks),
            *floats.notes(notes),
            rf"\end{{{environment}}}",
        ]
        made.append("\n".join(lines))
    return made

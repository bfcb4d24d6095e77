"""A paper's notes: a few words under each table, and what concerns the methods once, at the end."""

from collections import defaultdict

from ...ranking.board import DOES_NOT_APPLY
from .. import wording
from ..request import Request
from ..result_tables import ResultTable
from . import floats

NOT_APPLICABLE = "n/a"
SEE_NOTES = f"{wording.CAVEAT} See the notes."


def table_notes(table: ResultTable, request: Request) -> list[str]:
    cells = [column.cell(row) for row in table.rows for column in table.columns]
    figures = [cell for cell in cells if cell.value is not None]
    is_absent = any(x.value is None and wording.reason(x) == DOES_NOT_APPLY for x in cells)
    notes = {
        table.core_note: bool(table.core_note),
        _intervals(table): request.style.intervals,
        "Bold: rank 1; tests are paired, so overlapping intervals can rank apart.": any(
            cell.rank for cell in cells
        ),
        "Italic: our runs.": any(row.is_own for row in table.rows),
        f"{NOT_APPLICABLE}: does not apply.": is_absent,
        "(k/n): on k of n cases.": any(cell.gaps or cell.behind < cell.cases for cell in figures),
        SEE_NOTES: any(row.method.caveat for row in table.rows),
    }
    shown = [note for note, is_needed in notes.items() if is_needed]
    return shown + floats.suite_notes(request, table.scoreboards)


def _intervals(table: ResultTable) -> str:
    boards = [column.board for column in table.columns]
    if table.core_note:
        return "95% Student-t intervals."
    if not (boards := [board for board in boards if board.units > 1]):
        return table.statistics
    kinds = " or ".join(dict.fromkeys(board.interval for board in boards))
    units = " or ".join(dict.fromkeys(board.unit_name for board in boards))
    counts = sorted({board.units for board in boards})
    count = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
    return f"95% {kinds} intervals over {units} (n = {count})."


def method_notes(request: Request) -> list[str]:
    """The float that holds them, if there is anything to say."""
    style, tables = request.style, request.tables
    rows = [row for table in tables for row in table.every_row]
    trained, repeated, causes = (defaultdict[str, dict[str, None]](dict) for _ in range(3))
    for row in rows:
        name = style.name(row.method.label)
        if row.method.trained_on:
            trained[row.method.trained_on.rstrip(".")][name] = None
        if wording.is_merged_by_name(row):
            repeated[name] |= dict.fromkeys(row.labels)
    for table in tables:
        for row, cell in ((r, column.cell(r)) for r in table.rows for column in table.columns):
            for cause in cell.gaps if cell.value is not None else ():
                miss = ", counted as misses" if cell.is_whole else ""
                causes[cause + miss][style.name(row.method.label)] = None
    notes = wording.caveats(rows, style)
    notes += [f"{', '.join(names)}: trained on {source}." for source, names in trained.items()]
    notes += [f"{name}: the mean of {wording.listed(list(x))}." for name, x in repeated.items()]
    if causes:
        others = "; ".join(f"{', '.join(names)}: {cause}" for cause, names in causes.items())
        notes.append(f"Cases without an answer: {others}.")
    if not notes:
        return []
    words = " ".join(["Notes on the methods.", *notes])
    return [
        "\n".join([*floats.begin("table", style.font_size), *floats.notes(words), r"\end{table}"])
    ]

"""Results as data: a DataFrame, CSV or JSON."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...core.selection import TEST
from ...formats.csv_text import table_as_csv
from ..ranking.board import Board, Cell, Row, Scoreboard
from ..results.records import FORMAT, Results
from . import wording
from .request import Request
from .result_tables import ResultTable, condition_headings
from .series import expanded
from .style import Style

if TYPE_CHECKING:
    import pandas as pd

CSV_SIGNATURE = "suite,case,method,status,seconds"
CORE_CSV_SIGNATURE = "task,metric,method,rank,seconds"
JSON_SIGNATURE = '{\n "generator": "rirbench"'


Columns = list[tuple[str, list[Any]]]
"""The heading and the cells of each column. A condition and a score may share a heading."""


def _columns_of(lines: Sequence[Mapping[str, Any]], names: Sequence[str] = ()) -> Columns:
    """Turn a dict for each line into those columns, or by default all. A lacking cell is NaN."""
    headings = dict.fromkeys(names or (name for line in lines for name in line))
    return [(name, [line.get(name, math.nan) for line in lines]) for name in headings]


def _case_columns(
    all_results: Sequence[Results], scores: Sequence[str] = (), **more: list[Any]
) -> Columns:
    """Return a line for each case and method, with those scores or by default all.

    The columns `more` come last, and like the marks they are left out if all their cells are empty.
    """
    records = [record for results in all_results for record in results.records]
    sources = [(r.suite, r.methods[record.method]) for r in all_results for record in r.records]
    is_all_test = all(suite.split == TEST for suite, _ in sources)
    optional: dict[str, list[Any]] = {
        "self_reported": [entry.self_reported for _, entry in sources],
        "recheck": [entry.recheck for _, entry in sources],
        "split": [] if is_all_test else [suite.split for suite, _ in sources],
    }
    fields = [{name: x for name, x in vars(record).items() if x is not None} for record in records]
    return [
        *_columns_of(fields, CSV_SIGNATURE.split(",")),
        *_columns_of([record.conditions for record in records]),
        *_columns_of([record.scores for record in records], scores),
        *_columns_of(fields, ["reason", "cpu_seconds"]),
        *((name, column) for name, column in (optional | more).items() if any(column)),
    ]


def frame(all_results: Sequence[Results]) -> pd.DataFrame:
    """Return a row for each case and method."""
    import pandas as pd

    columns = [pd.Series(cells, name=name) for name, cells in _case_columns(all_results)]
    return pd.concat(columns, axis=1)


def _as_csv(columns: Columns) -> str:
    headings, cells = zip(*columns, strict=True) if columns else ((), ())
    return table_as_csv(headings, zip(*cells, strict=True))


def csv_text(all_results: Sequence[Results], scores: Sequence[str] = (), **more: list[Any]) -> str:
    """Return `frame` as CSV, with only those scores if any are named, and with `more` columns."""
    return _as_csv(_case_columns(all_results, scores, **more))


def lines_as_csv(lines: Sequence[Mapping[str, Any]], *, keep_empty: bool = False) -> str:
    """Return CSV from a dict for each line, by default without the columns that are empty."""
    filled = {name for line in lines for name, cell in line.items() if cell is not None}
    return _as_csv([column for column in _columns_of(lines) if keep_empty or column[0] in filled])


def csv_report(request: Request) -> str:
    """Return each case's scores, with columns for any caveats, stale results and published rows."""
    scores = [
        score
        for scoreboard in request.scoreboards
        for name in expanded(scoreboard.task, request.metrics)
        for score in scoreboard.task.metric(name).inputs
    ]
    all_results = [scoreboard.results for scoreboard in request.scoreboards]
    rows = [(r, r.methods[record.method]) for r in all_results for record in r.records]
    caveats = [entry.caveat for _, entry in rows]
    set_aside = [" ".join(results.excluded) for results, _ in rows]
    published = [entry.is_published for _, entry in rows]
    mixed = [] if all(published) else published
    return csv_text(all_results, scores, caveat=caveats, set_aside=set_aside, published=mixed)


def core_csv(request: Request) -> str:
    """Return the overall tables. `rank` and `gaps` are those of the column `overall`."""
    lines = []
    for table in request.core_tables:
        task, metric = table.scoreboards[0].task.name, table.board.metric.name
        for row in table.rows:
            first = [task, metric, row.method.label, row.overall.rank, row.seconds]
            line = dict(zip(CORE_CSV_SIGNATURE.split(","), first, strict=True))
            for column in table.columns:
                line |= cell_columns(column.heading.lower(), column.cell(row), "{}_{}")
            line["rank"], line["gaps"] = line.pop("overall_rank"), line.pop("overall_gaps")
            lines.append(line | row.method.model_dump(include=wording.MARKS))
    return lines_as_csv(lines, keep_empty=True)


def result_table_csv(table: ResultTable, style: Style) -> str:
    """Return a table with its values unrounded."""
    lines = []
    for row in table.rows:
        line: dict[str, Any] = {"method": style.name(row.method.label)}
        for column in table.columns:
            line |= cell_columns(column.heading, column.cell(row))
        lines.append(line | row_columns(row))
    return lines_as_csv(lines)


def cell_columns(name: str, cell: Cell, form: str = "{} ({})") -> dict[str, Any]:
    """Return what a table shows of a cell as columns of CSV. `form` joins `name` and each part's.

    The part `gaps` says on how few cases the value rests, or why there is none.
    """
    low, high = (cell.low, cell.high) if cell.is_whole else (None, None)
    gaps = wording.reason(cell) if cell.value is None else wording.gaps(cell)
    parts = {"low": low, "high": high, "rank": cell.rank, "gaps": gaps or None}
    return {name: cell.value} | {form.format(name, part): x for part, x in parts.items()}


def row_columns(row: Row) -> dict[str, Any]:
    """Return a row's time and marks as columns of CSV."""
    marks = row.method.model_dump(include=wording.MARKS)
    return {"seconds": row.seconds} | {name: mark or None for name, mark in marks.items()}


def json_text(request: Request) -> str:
    """Return the overall tables, and each suite's layout, methods, tables and records."""
    suites = [_json_suite(scoreboard, request) for scoreboard in request.scoreboards]
    core = [
        {
            "task": table.scoreboards[0].task.name,
            "suites": [scoreboard.layout.name for scoreboard in table.scoreboards],
            **_json_table(table.board, request.style),
        }
        for table in request.core_tables
    ]
    report = {"generator": "rirbench", "format": FORMAT, "core": core, "suites": suites}
    return json.dumps(report, indent=1) + "\n"


def _json_suite(scoreboard: Scoreboard, request: Request) -> dict[str, Any]:
    results = scoreboard.results
    boards = scoreboard.boards(expanded(scoreboard.task, request.metrics), request.by)
    return {
        **results.layout.model_dump(),
        "split": results.suite.split,
        "methods": [entry.model_dump(exclude={"files"}) for entry in results.methods.values()],
        "tables": [_json_table(board, request.style) for board in boards],
        "set_aside": results.excluded,
        "results": [record.model_dump(exclude={"probe", "files"}) for record in results.records],
    }


def _json_table(board: Board, style: Style) -> dict[str, Any]:
    return {
        "metric": board.metric.name,
        "unit": board.metric.unit,
        "better": board.metric.better,
        "columns": [*condition_headings(board), board.headings[-1]],
        **({"how_to_fill": board.how_to_fill} if board.how_to_fill else {}),
        "rows": [
            {
                "method": row.method.label,
                "name": style.name(row.method.label),
                "own": row.is_own,
                "caveat": row.method.caveat,
                "recheck": row.method.recheck,
                "seconds": row.seconds,
                "cells": list(map(dataclasses.asdict, row.cells)),
            }
            for row in style.ordered(board.rows)
        ],
    }

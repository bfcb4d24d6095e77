"""Results case by case: as a DataFrame, CSV or JSON."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...core.selection import TEST
from ...formats.csv_text import table_as_csv
from ..ranking.board import Board, Cell, Row
from ..results.records import FORMAT, Results
from . import wording
from .request import Request
from .result_tables import ResultTable
from .series import expanded
from .style import Style

CSV_SIGNATURE = "suite,case,method,status,seconds"
CORE_CSV_SIGNATURE = "task,metric,method,rank,seconds"
JSON_SIGNATURE = '{\n "generator": "rirbench"'


def frame(all_results: Sequence[Results], scores: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each case and method, with those scores or by default all."""
    records = [record for results in all_results for record in results.records]
    head = [(r.suite, r.case, r.method, r.status, r.seconds) for r in records]
    measured = pd.DataFrame([record.scores for record in records])
    sources = [(r.suite, r.methods[record.method]) for r in all_results for record in r.records]
    tail: dict[str, Any] = {"reason": [record.reason for record in records]}
    tail["cpu_seconds"] = pd.Series([record.cpu_seconds for record in records], dtype=float)
    if any(reported := [entry.self_reported for _, entry in sources]):
        tail["self_reported"] = reported
    if any(marks := [entry.recheck for _, entry in sources]):
        tail["recheck"] = marks
    if set(splits := [suite.split for suite, _ in sources]) - {TEST}:
        tail["split"] = splits
    parts = [
        pd.DataFrame(head, columns=CSV_SIGNATURE.split(",")).astype({"seconds": float}),
        # As objects, or the gaps between suites would turn mask 0 into 0.0.
        pd.DataFrame([record.conditions for record in records], dtype=object),
        measured.reindex(columns=list(dict.fromkeys(scores))) if scores else measured,
        pd.DataFrame(tail),
    ]
    return pd.concat(parts, axis=1)


def csv_text(all_results: Sequence[Results]) -> str:
    return table_as_csv(frame(all_results))


def csv_report(request: Request) -> str:
    """With a column for each thing that a reader must know, where there is any."""
    scores = [
        score
        for scoreboard in request.scoreboards
        for name in expanded(scoreboard.task, request.metrics)
        for score in scoreboard.task.metric(name).inputs
    ]
    all_results = [scoreboard.results for scoreboard in request.scoreboards]
    rows = [(r, r.methods[record.method]) for r in all_results for record in r.records]
    more: dict[str, list[Any]] = {
        "caveat": [entry.caveat for _, entry in rows],
        "set_aside": [" ".join(results.excluded) for results, _ in rows],
    }
    if not all(published := [entry.is_published for _, entry in rows]):
        more["published"] = published
    notes = pd.DataFrame({name: column for name, column in more.items() if any(column)})
    return table_as_csv(pd.concat([frame(all_results, scores), notes], axis=1))


def core_csv(request: Request) -> str:
    """The overall tables. A figure that lacks cases is empty, and `gaps` says why."""
    lines = []
    for table in request.core_tables:
        task, board = table.scoreboards[0].task.name, table.board
        for row in table.rows:
            entry, overall = row.method, row.overall
            first = [task, board.metric.name, entry.label, overall.rank, row.seconds]
            line = dict(zip(CORE_CSV_SIGNATURE.split(","), first, strict=True))
            for name, cell in zip(map(str.lower, board.headings), row.cells, strict=True):
                value = cell.value if cell.is_whole else None
                line |= {name: value, f"{name}_low": cell.low, f"{name}_high": cell.high}
            marks = entry.model_dump(include={"caveat", "recheck", "self_reported"})
            lines.append(line | {"gaps": _gaps(overall), **marks})
    return table_as_csv(pd.DataFrame(lines, dtype=object))


def result_table_csv(table: ResultTable, style: Style) -> str:
    """A table's figures, unrounded. One that lacks cases is empty, and another column says why."""
    lines = []
    for row in table.rows:
        line: dict[str, Any] = {"method": style.name(row.method.label)}
        for column in table.columns:
            line |= cell_columns(column.heading, column.cell(row))
        lines.append(line | row_columns(row))
    return table_as_csv(pd.DataFrame(lines, dtype=object).dropna(axis=1, how="all"))


def _gaps(cell: Cell) -> str:
    return wording.reason(cell) if cell.value is None else wording.gaps(cell)


def cell_columns(name: str, cell: Cell) -> dict[str, Any]:
    details = {"low": cell.low, "high": cell.high, "rank": cell.rank, "gaps": _gaps(cell) or None}
    value = cell.value if cell.is_whole else None
    return {name: value} | {f"{name} ({part})": detail for part, detail in details.items()}


def row_columns(row: Row) -> dict[str, Any]:
    marks = row.method.model_dump(include={"caveat", "recheck", "self_reported"})
    return {"seconds": row.seconds} | {name: mark or None for name, mark in marks.items()}


def json_text(request: Request) -> str:
    scoreboards, style = request.scoreboards, request.style
    suites = [
        {
            **scoreboard.layout.model_dump(),
            "split": scoreboard.results.suite.split,
            "methods": [
                entry.model_dump(exclude={"files"}) for entry in scoreboard.results.methods.values()
            ],
            "tables": [
                _json_table(board, style)
                for board in scoreboard.boards(
                    expanded(scoreboard.task, request.metrics), request.by
                )
            ],
            "set_aside": scoreboard.results.excluded,
            "results": [
                record.model_dump(exclude={"probe", "files"})
                for record in scoreboard.results.records
            ],
        }
        for scoreboard in scoreboards
    ]
    core = [
        {
            "task": table.scoreboards[0].task.name,
            "suites": [scoreboard.layout.name for scoreboard in table.scoreboards],
            **_json_table(table.board, style),
        }
        for table in request.core_tables
    ]
    report = {"generator": "rirbench", "format": FORMAT, "core": core, "suites": suites}
    return json.dumps(report, indent=1) + "\n"


def _json_table(board: Board, style: Style) -> dict[str, Any]:
    return {
        "metric": board.metric.name,
        "unit": board.metric.unit,
        "better": board.metric.better,
        "columns": board.headings,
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

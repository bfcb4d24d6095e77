"""Results case by case: as a DataFrame, CSV or JSON."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..ranking.board import Scoreboard
from ..results.records import FORMAT, Results

CSV_SIGNATURE = "suite,case,method,status,seconds"
JSON_SIGNATURE = '{\n "generator": "rirbench"'


def frame(all_results: Sequence[Results], scores: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each case and method, with those scores or by default all."""
    records = [record for results in all_results for record in results.records]
    head = [(r.suite, r.case, r.method, r.status, r.seconds) for r in records]
    measured = pd.DataFrame([record.scores for record in records])
    reported = {
        (r.layout.name, label)
        for r in all_results
        for label, m in r.methods.items()
        if m.self_reported
    }
    tail: dict[str, Any] = {"reason": [record.reason for record in records]}
    tail["cpu_seconds"] = pd.Series([record.cpu_seconds for record in records], dtype=float)
    if reported:
        tail["self_reported"] = [(record.suite, record.method) in reported for record in records]
    parts = [
        pd.DataFrame(head, columns=CSV_SIGNATURE.split(",")).astype({"seconds": float}),
        # As objects, or the gaps between suites would turn mask 0 into 0.0.
        pd.DataFrame([record.conditions for record in records], dtype=object),
        measured.reindex(columns=list(dict.fromkeys(scores))) if scores else measured,
        pd.DataFrame(tail),
    ]
    return pd.concat(parts, axis=1)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_risky else value


def csv_text(all_results: Sequence[Results], scores: Sequence[str] = ()) -> str:
    table = frame(all_results, scores).astype(object)
    cells = pd.DataFrame([list(map(_inert, row)) for row in table.to_numpy()], dtype=object)
    return cells.to_csv(index=False, header=list(map(_inert, table.columns)), lineterminator="\n")


def json_text(scoreboards: Sequence[Scoreboard], metrics: Sequence[str], by: Sequence[str]) -> str:
    suites = [
        {
            **scoreboard.layout.model_dump(),
            "methods": [
                entry.model_dump(exclude={"files"}) for entry in scoreboard.results.methods.values()
            ],
            "tables": [
                {
                    "metric": board.metric.name,
                    "unit": board.metric.unit,
                    "better": board.metric.better,
                    "columns": board.headings,
                    "rows": [
                        {
                            "method": row.method.label,
                            "seconds": row.seconds,
                            "cells": list(map(dataclasses.asdict, row.cells)),
                        }
                        for row in board.rows
                    ],
                }
                for board in scoreboard.boards(metrics, by)
            ],
            "set_aside": scoreboard.results.set_aside,
            "results": [
                record.model_dump(exclude={"probe", "files"})
                for record in scoreboard.results.records
            ],
        }
        for scoreboard in scoreboards
    ]
    return (
        json.dumps({"generator": "rirbench", "format": FORMAT, "suites": suites}, indent=1) + "\n"
    )

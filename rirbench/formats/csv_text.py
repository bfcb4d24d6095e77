"""Writing a table as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any


def _cell(value: Any) -> Any:
    """Leave NaN blank, and put an apostrophe before text that a spreadsheet would run."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return None if value != value else value


def table_as_csv(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in [headings, *rows])
    return text.getvalue()

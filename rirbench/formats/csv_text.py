"""Writing a table as CSV that is safe to open in a spreadsheet."""

from typing import Any

import pandas as pd


def _inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_risky else value


def table_as_csv(table: pd.DataFrame) -> str:
    rows = [list(map(_inert, row)) for row in table.astype(object).to_numpy()]
    cells = pd.DataFrame(rows, columns=range(table.shape[1]), dtype=object)
    return cells.to_csv(index=False, header=list(map(_inert, table.columns)), lineterminator="\n")

"""Fitting a table into a width and a height at its own size of type. Lengths are in ems.

Columns that do not fit go on in a block below, and blocks that do not fit in another float.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ..wrapping import wrapped
from . import text

_GAP = 0.95
"""Planned between columns. Two thirds of it give way to a font that is wider than Times."""
_SHORT_HEADING, _WIDEST_HEADING = 4.0, 7.0
_RULE_LINES = 1.5


@dataclass(frozen=True)
class Line:
    code: str
    width: float


Box = Sequence[Line]


@dataclass(frozen=True)
class GridColumn:
    """`headings` go from the widest, which it may share with its neighbours, to its own."""

    headings: tuple[str, ...]
    cells: list[Box]


@dataclass(frozen=True)
class Block:
    code: str
    lines: float


def plain(words: str, most: float) -> list[Line]:
    lines = wrapped(text.printable(words), most, text.width)
    return [Line(text.escape(line), text.width(line)) for line in lines]


def _width(*boxes: Box) -> float:
    return max(line.width for box in boxes for line in box)


def _stack(box: Box, align: str, at: str) -> str:
    if len(box) == 1:
        return box[0].code
    lines = r"\\".join(line.code for line in box)
    return rf"\begin{{tabular}}[{at}]{{@{{}}{align}@{{}}}}{lines}\end{{tabular}}"


def _heading(words: str, over: float) -> Box:
    """It widens its columns by a word, or to keep to about two lines, but only so far."""
    wanted = max(*map(text.width, words.split() or [""]), 0.6 * text.width(words), _SHORT_HEADING)
    return plain(words, max(over, min(wanted, _WIDEST_HEADING)))


def _runs(columns: Sequence[GridColumn], depth: int) -> Iterator[tuple[str, list[int]]]:
    """Each heading at that depth, and the columns under it."""
    for path, run in groupby(range(len(columns)), lambda i: columns[i].headings[: depth + 1]):
        is_own = depth == len(columns[0].headings) - 1
        for indices in [[index] for index in run] if is_own else [list(run)]:
            yield path[-1], indices


def _measure(
    columns: Sequence[GridColumn],
) -> tuple[list[float], list[list[tuple[Box, list[int]]]]]:
    """The columns' widths, and the rows of headings from the top."""
    widths = [_width(*column.cells) for column in columns]
    rows: list[list[tuple[Box, list[int]]]] = []
    for depth in reversed(range(len(columns[0].headings))):
        rows.insert(0, [])
        for words, indices in _runs(columns, depth):
            over = sum(widths[index] + _GAP for index in indices) - _GAP
            rows[0].append((box := _heading(words, over), indices))
            widths[indices[-1]] += max(_width(box) - over, 0)
    return widths, rows


def _fits(names: Sequence[Box], columns: Sequence[GridColumn], width: float) -> bool:
    first = max(_width(*names), text.width("Method"))
    return first + sum(each + _GAP for each in _measure(columns)[0]) <= width


def split(
    names: Sequence[Box], columns: Sequence[GridColumn], width: float
) -> list[list[GridColumn]]:
    """The fewest blocks of columns, as even as may be. One heading's columns stay together, if
    that takes no more blocks."""

    def packed(units: Sequence[list[GridColumn]], limit: float) -> list[list[GridColumn]]:
        blocks = [units[0]]
        for unit in units[1:]:
            if _fits(names, blocks[-1] + unit, limit):
                blocks[-1] = blocks[-1] + unit
            else:
                blocks.append(unit)
        return blocks

    single = [[column] for column in columns]
    groups = [[columns[index] for index in indices] for _, indices in _runs(columns, 0)]
    fewest = len(packed(single, width))
    units = [
        unit
        for group in groups
        for unit in ([group] if _fits(names, group, width) else [[column] for column in group])
    ]
    if len(packed(units, width)) > fewest:
        units = single
    narrower = (packed(units, width * share / 20) for share in range(10, 21))
    return next(
        b
        for b in narrower
        if len(b) == fewest and all(_fits(names, c, width) or len(c) == 1 for c in b)
    )


def blocks(
    names: Sequence[Box], groups: Sequence[Sequence[GridColumn]], most_lines: float
) -> Iterator[Block]:
    for columns in groups:
        head, head_lines = _head(columns)
        body: list[str] = []
        lines = head_lines
        for name, *cells in zip(names, *(column.cells for column in columns), strict=True):
            height = max(map(len, [name, *cells]))
            if body and lines + height > most_lines:
                yield _block(len(columns), head, body, lines)
                body, lines = [], head_lines
            parts = [_stack(name, "l", "t"), *(_stack(cell, "r", "t") for cell in cells)]
            body.append(" & ".join(parts) + r" \\")
            lines += height
        yield _block(len(columns), head, body, lines)


def _head(columns: Sequence[GridColumn]) -> tuple[list[str], float]:
    *above, own = _measure(columns)[1]
    code = []
    for row in above:
        spans = [rf"\multicolumn{{{len(run)}}}{{c}}{{{_stack(box, 'c', 'b')}}}" for box, run in row]
        rules = [rf"\cmidrule{{{run[0] + 2}-{run[-1] + 2}}}" for box, run in row if box[0].code]
        code += [" & ".join(["", *spans]) + r" \\", "".join(rules)]
    code.append(" & ".join(["Method", *(_stack(box, "r", "b") for box, _ in own)]) + r" \\")
    lines = sum(max(len(box) for box, _ in row) + 0.5 for row in [*above, own])
    return code, lines + _RULE_LINES


def _block(count: int, head: Sequence[str], body: Sequence[str], lines: float) -> Block:
    columns = rf"@{{\extracolsep{{\fill}}}}l{'r' * count}@{{}}"
    code = [rf"\begin{{tabular*}}{{\linewidth}}{{{columns}}}", r"\toprule", *head, r"\midrule"]
    return Block("\n".join([*code, *body, r"\bottomrule", r"\end{tabular*}\par\smallskip"]), lines)

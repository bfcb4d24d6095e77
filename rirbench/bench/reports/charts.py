"""The charts of a suite: a metric against a condition, frequency, time and computing time."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from ...formats.pictures import new_figure
from ..ranking.board import Cell, Row, Scoreboard
from . import wording
from .line_styles import GRID, LineStyles
from .request import Request
from .result_tables import ResultTable, metric_table
from .series import OCTAVES, SPANS, series_of
from .style import Style

_MOST_METHODS = 20
"""The number of methods that a chart shows at most."""
_MOST_NAMED_VALUES = 24
"""A condition whose values are names gets no chart if it has more of them than this."""
_MOST_TICKS, _LEAST_TICK_GAP = 6, 0.08
"""A condition's values are its ticks if they are so few, and this share of their range apart."""
_MOST_OCTAVE_LABELS = 8
"""Of more octaves than this, only every second or third has a label."""
_MOST_LABEL_LINES = 5
"""A label of more lines than this loses its middle."""


@dataclass(frozen=True)
class Chart:
    """A drawn chart, with the `name` for its file and the `rows` that it shows."""

    name: str
    caption: str
    axes: Axes
    rows: list[Row]

    @property
    def figure(self) -> Figure:
        assert isinstance(self.axes.figure, Figure)
        return self.axes.figure


@dataclass(frozen=True)
class _Canvas:
    """What all charts of a report share.

    `inches` is their width. The font size is matplotlib's current one.
    """

    line_styles: LineStyles
    style: Style
    inches: float

    def wrapped(self, text: str, share: float) -> str:
        """Wrap text to that share of the width.

        A very long text loses its middle, since its end tells a method's variants apart.
        """
        lines = wrapped(text, share * self.inches, _inches)
        is_long = len(lines) > _MOST_LABEL_LINES
        return "\n".join([*lines[:2], "…", *lines[-2:]] if is_long else lines)

    def heading(self, table: ResultTable) -> str:
        return wording.heading(table.metrics[0], self.style)


def _inches(text: str) -> float:
    """Return the width of a text in the current font."""
    font = get_font(findfont(FontProperties()))
    font.set_size(rcParams["font.size"], 72)
    known = [code if font.get_char_index(code) else ord("M") for code in map(ord, text)]
    return sum(font.load_char(code).linearHoriAdvance for code in known) / 65536 / 72


def suite_charts(
    request: Request, scoreboard: Scoreboard, line_styles: LineStyles, inches: float
) -> Iterator[Chart]:
    """Yield each chart that the suite's results allow, at that width."""
    style, layout = request.style, scoreboard.layout
    canvas = _Canvas(line_styles, style, inches)
    series, asked = series_of(scoreboard.task), request.tables_of(scoreboard)
    # The main table is the first that is no series, and that has more than chance if any has.
    main = min((each for each in asked if not each.places), key=_has_only_chance, default=None)
    along = list(request.by or layout.columns or list(layout.units)[:1])
    if main and along:
        table = metric_table(scoreboard, main.metrics[0].name, along, replace(style, overall=False))
        yield from _against_conditions(canvas, table)
    stem = asked[0].metrics[0].name
    for axis, kind in [(OCTAVES, "frequency"), (SPANS, "spans")]:
        # Draw the series that were asked for, or else the one named like the first metric.
        names = [name for name in series if series[name].axis == axis]
        names.sort(key=lambda name: not stem.startswith(name.removesuffix(f"_{axis}")))
        for number, name in enumerate([n for n in request.metrics if n in names] or names[:1], 1):
            members = metric_table(scoreboard, name, (), style)
            if len(members.columns) > 1 and not members.is_empty:
                file = f"{layout.name}-{kind}" + (f"-{number}" if number > 1 else "")
                draw = _against_frequency if axis == OCTAVES else _against_time
                yield draw(canvas, members, file)
    if main:
        yield from _against_cost(canvas, main)


def _has_only_chance(table: ResultTable) -> bool:
    return all(row.is_chance or row.overall.value is None for row in table.rows)


def _shown(table: ResultTable) -> tuple[ResultTable, str]:
    """Return the table with only the rows to draw, and what the caption must say of them.

    If there are too many, the user's own rows and chance are kept first.
    """
    columns = table.columns
    drawn = [row for row in table.rows if any(c.cell(row).value is not None for c in columns)]
    chosen = sorted(drawn, key=lambda row: not (row.is_own or row.is_chance))[:_MOST_METHODS]
    has_bars = any(c.cell(row).low is not None for row in chosen for c in columns)
    note = " Bars are 95% intervals." if has_bars else ""
    note += f" It shows {len(chosen)} of {len(drawn)} methods." if len(chosen) < len(drawn) else ""
    return replace(table, rows=[row for row in drawn if row in chosen]), note


def _bounds(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """Return the values (cell,), and their distances (2, cell) to their intervals' two ends."""
    value, low, high = np.array(
        [(c.value, c.low, c.high) if c.is_whole else (c.value, None, None) for c in cells], float
    ).T
    return value, np.maximum([value - low, high - value], 0)


def _against_conditions(canvas: _Canvas, table: ResultTable) -> Iterator[Chart]:
    """Yield the chart of a metric against the conditions of its columns, if they allow one."""
    board, layout, count = table.board, table.scoreboards[0].layout, len(table.board.levels)
    table, note = _shown(replace(table, columns=table.columns[:-1]))
    is_numeric = len(board.by) == 1 and not any(isinstance(x, str | bool) for (x,) in board.levels)
    if count < 2 or not table.rows or (count > _MOST_NAMED_VALUES and not is_numeric):
        return
    names = wording.conditions(layout, board.by, canvas.style)
    if is_numeric:
        places = np.array([level[0] for level in board.levels], float)
        axes, unit = _curves(canvas, table, places), layout.units.get(board.by[0])
        label = names[0].upper() + names[1:] if board.by[0] in layout.headings else names
        label += f" ({unit})" if unit else ""
        axes.set_xlabel(canvas.wrapped(label, 0.8), parse_math=False)
        closest = np.diff(np.sort(places)).min()
        if count <= _MOST_TICKS and closest > _LEAST_TICK_GAP * np.ptp(places):
            axes.set_xticks(places, [f"{place:g}" for place in places])
    else:
        axes = _points(canvas, table)
    caption = f"{canvas.heading(table)} by {names}.{note}"
    yield Chart(f"{layout.name}-curves", caption, axes, table.rows)


def _against_frequency(canvas: _Canvas, table: ResultTable, name: str) -> Chart:
    table, note = _shown(table)
    places = np.log2(table.places)
    axes = _curves(canvas, table, places)
    step = -(-len(places) // _MOST_OCTAVE_LABELS)
    labels = [f"{c / 1000:g}k" if c >= 1000 else f"{c:g}" for c in table.places]
    if table.has_partial_octave:
        labels[-1], note = f"{labels[-1]}*", f" *{wording.PARTIAL}{note}"
    axes.set_xticks(places[::-step], labels[::-step])
    axes.set_xlabel("Centre of the octave (Hz)")
    return Chart(name, f"{canvas.heading(table)} by frequency.{note}", axes, table.rows)


def _against_time(canvas: _Canvas, table: ResultTable, name: str) -> Chart:
    table, note = _shown(table)
    axes = _curves(canvas, table, np.array(table.places))
    axes.set_xticks(table.places, [column.heading for column in table.columns])
    axes.set_xlabel("Part of the response")
    return Chart(name, f"{canvas.heading(table)} against time.{note}", axes, table.rows)


def _against_cost(canvas: _Canvas, table: ResultTable) -> Iterator[Chart]:
    """Yield the chart of the value over all cases against a case's seconds, if any are known."""
    overall, timed = table.columns[-1], [row for row in table.rows if row.seconds]
    table, note = _shown(replace(table, columns=[overall], rows=timed))
    if not table.rows:
        return
    axes = _new_axes(canvas, table, lines=False)
    for row in table.rows:
        look = canvas.line_styles[row.method.key].keywords(5.5)
        value, spread = _bounds([overall.cell(row)])
        axes.errorbar([row.seconds or 0], value, spread, elinewidth=0.6, **look)
    times = np.log10([row.seconds or 1 for row in table.rows])
    axes.set(xscale="log", xlabel="Seconds a case")
    axes.set_xlim(10 ** np.floor(times.min() - 0.1), 10 ** np.ceil(times.max() + 0.1))
    # The ticks are plain decimals, since exponents would print smaller than the font size.
    axes.xaxis.set_major_formatter(lambda x, _: np.format_float_positional(x, 6, trim="-"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.locator_params("x", numticks=6)
    _label_values(canvas, axes, table)
    caption = f"{canvas.heading(table)} against computing time.{note}"
    yield Chart(f"{table.scoreboards[0].layout.name}-time", caption, axes, table.rows)


def _curves(canvas: _Canvas, table: ResultTable, places: np.ndarray) -> Axes:
    """Draw a line for each row, with its columns at those `places` (column,) on the x-axis."""
    axes, order = _new_axes(canvas, table, lines=True), places.argsort()
    for row in table.rows:
        value, spread = _bounds([table.columns[index].cell(row) for index in order])
        look = canvas.line_styles[row.method.key].keywords(4.5, line=True)
        axes.errorbar(places[order], value, spread, lw=1, elinewidth=0.5, **look)
    _label_values(canvas, axes, table)
    return axes


def _points(canvas: _Canvas, table: ResultTable) -> Axes:
    """Draw a band of points for each column. Named values have no order, so no line joins them."""
    rows, columns = table.rows, table.columns
    labels = [canvas.wrapped(column.heading, 0.3) for column in columns]
    tallest = max(label.count("\n") + 1 for label in labels) * 1.3 * rcParams["font.size"] / 72
    height = min(len(columns) * max(0.05 * len(rows) + 0.08, tallest), 4.6) + 0.5
    axes = _new_axes(canvas, table, lines=False, height=max(height, 1.6))
    places = np.arange(len(columns))
    for index, row in enumerate(rows):
        value, spread = _bounds([column.cell(row) for column in columns])
        shifted = places + 0.8 * ((index + 0.5) / len(rows) - 0.5)
        look = canvas.line_styles[row.method.key].keywords(4.5)
        axes.errorbar(value, shifted, xerr=spread, elinewidth=0.6, **look)
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_yticks(places[1:] - 0.5, minor=True)
    axes.tick_params("y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, "minor", axis="y", color=GRID, lw=0.6)
    axes.set_ylim(len(columns) - 0.5, -0.5)
    axes.set_xlabel(canvas.wrapped(canvas.heading(table), 0.62), parse_math=False)
    return axes


def _label_values(canvas: _Canvas, axes: Axes, table: ResultTable) -> None:
    axes.set_ylabel(canvas.wrapped(canvas.heading(table), 0.48), parse_math=False)


def _new_axes(canvas: _Canvas, table: ResultTable, *, lines: bool, height: float = 0) -> Axes:
    """Return the axes of a new figure, with a legend of the table's rows below them.

    `height` is in inches, without the legend, and by default follows the width.
    """
    handles, labels = [], []
    for row in table.rows:
        cells = [column.cell(row) for column in table.columns]
        name = wording.method_name(row, canvas.style, mark_own=False)
        if any(cell.value is not None and cell.behind < cell.cases for cell in cells):
            name += " (some cases)"
        labels.append(canvas.wrapped(name, 0.82))
        look = canvas.line_styles[row.method.key].keywords(4.5, line=lines)
        handles.append(Line2D([], [], lw=1, **look))
    longest = max(_inches(line) for label in labels for line in label.split("\n"))
    handle = (3.8 if lines else 2.4) * rcParams["font.size"] / 72
    across = int(np.clip(canvas.inches // (longest + handle), 1, 3))
    parts = np.array_split([label.count("\n") + 1.15 for label in labels], across)
    below = (1.2 * max(map(sum, parts)) + 1) * rcParams["font.size"] / 72
    figure = new_figure(canvas.inches, (height or 0.62 * canvas.inches) + below)
    legend = figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=across,
        frameon=False,
        borderpad=0,
        labelspacing=0.3,
        columnspacing=1,
        handletextpad=0.4,
        handlelength=2.4 if lines else 1,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes = figure.subplots()
    axes.grid(color=GRID, lw=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def wrapped(text: str, most: float, width: Callable[[str], float]) -> list[str]:
    """Break a text into lines no wider than `most`, in the unit in which `width` measures a line.

    A line ends at a space, after a comma, an equals sign or a hyphen, or before a bracket. A word
    is cut elsewhere only if it is longer than a line.
    """
    lines = [""]
    for word in re.findall(r"\[?[^ ,=\[-]*[,=-]* ?", " ".join(text.split())):
        for piece in word if width(word.rstrip()) > most else [word]:
            if lines[-1] and width((lines[-1] + piece).rstrip()) > most:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()] or [""]

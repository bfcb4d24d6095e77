"""The charts of a suite: its figure against a condition, frequency, time and computing time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from ...core.task import Metric
from ...formats.pictures import new_figure
from ..ranking.board import Cell, Row, Scoreboard
from . import wording
from .line_styles import GRID, LineStyles
from .request import Request
from .result_tables import Column, ResultTable, metric_table
from .series import OCTAVES, SPANS, series_of
from .style import Style
from .wrapping import wrapped

_MOST_METHODS = 20
_MOST_NAMED_LEVELS = 24


@dataclass(frozen=True)
class Chart:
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
    """`inches` is the width. The size of type is matplotlib's current one."""

    line_styles: LineStyles
    style: Style
    inches: float

    def wrapped(self, text: str, share: float) -> str:
        """To that share of the width. Of a very long text the middle goes, since it is the end
        that tells a method's variants apart."""
        lines = wrapped(text, share * self.inches, _inches)
        return "\n".join([*lines[:2], "…", *lines[-2:]] if len(lines) > 5 else lines)


def _inches(text: str) -> float:
    """Its width in the current font."""
    font = get_font(findfont(FontProperties()))
    font.set_size(rcParams["font.size"], 72)
    known = [code if font.get_char_index(code) else ord("M") for code in map(ord, text)]
    return sum(font.load_char(code).linearHoriAdvance for code in known) / 65536 / 72


def suite_charts(
    request: Request, scoreboard: Scoreboard, line_styles: LineStyles, inches: float
) -> Iterator[Chart]:
    style, layout, canvas = (
        request.style,
        scoreboard.layout,
        _Canvas(line_styles, request.style, inches),
    )
    series, asked = series_of(scoreboard.task), request.tables_of(scoreboard)
    # The first that some method estimates.
    first = min((each for each in asked if not each.places), key=_has_only_chance, default=None)
    along = list(request.by or layout.columns or list(layout.units)[:1])
    if first and along:
        levels = metric_table(
            scoreboard, first.metrics[0].name, along, Style(style.names, style.order)
        )
        if chart := _against_conditions(canvas, levels):
            yield chart
    stem = asked[0].metrics[0].name
    for axis, kind in [(OCTAVES, "frequency"), (SPANS, "spans")]:
        # Those that were asked for, or else the one that is named like the first metric.
        names = [name for name in series if series[name].axis == axis]
        names.sort(key=lambda name: not stem.startswith(name.removesuffix(f"_{axis}")))
        for number, name in enumerate([n for n in request.metrics if n in names] or names[:1], 1):
            members = metric_table(scoreboard, name, (), style)
            if len(members.columns) > 1 and not members.is_empty:
                file = f"{layout.name}-{kind}" + (f"-{number}" if number > 1 else "")
                draw = _against_frequency if axis == OCTAVES else _against_time
                yield draw(canvas, members, file)
    if first and (chart := _against_cost(canvas, first)):
        yield chart


def _has_only_chance(table: ResultTable) -> bool:
    return all(row.is_chance or row.overall.value is None for row in table.rows)


def _shown(rows: Sequence[Row], columns: Sequence[Column]) -> tuple[list[Row], str]:
    """The rows that have a point, and what the caption must say of them."""
    drawn = [row for row in rows if any(column.cell(row).value is not None for column in columns)]
    chosen = sorted(drawn, key=lambda row: not (row.is_own or row.is_chance))[:_MOST_METHODS]
    has_bars = any(c.cell(row).low is not None for row in chosen for c in columns)
    note = " Bars are 95% intervals." if has_bars else ""
    note += f" It shows {len(chosen)} of {len(drawn)} methods." if len(chosen) < len(drawn) else ""
    return [row for row in drawn if row in chosen], note


def _bounds(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """Values, and their distances down and up to the interval's ends."""
    value, low, high = np.array(
        [(c.value, c.low, c.high) if c.is_whole else (c.value, None, None) for c in cells], float
    ).T
    return value, np.maximum([value - low, high - value], 0)


def _curves(
    canvas: _Canvas, rows: Sequence[Row], columns: Sequence[Column], places: np.ndarray
) -> Axes:
    axes, order = _new_axes(canvas, rows, columns, lines=True), places.argsort()
    for row in rows:
        value, spread = _bounds([columns[index].cell(row) for index in order])
        line_style = canvas.line_styles[row.method.key]
        axes.errorbar(
            places[order],
            value,
            spread,
            ls=line_style.dashes,
            lw=1,
            elinewidth=0.5,
            **line_style.keywords(4),
        )
    return axes


def _against_conditions(canvas: _Canvas, levels: ResultTable) -> Chart | None:
    board, columns, layout = levels.board, levels.columns[:-1], levels.scoreboards[0].layout
    rows, note = _shown(levels.rows, columns)
    is_numeric = len(board.by) == 1 and not any(isinstance(x, str | bool) for (x,) in board.levels)
    if len(columns) < 2 or not rows or (len(columns) > _MOST_NAMED_LEVELS and not is_numeric):
        return None
    names = wording.conditions(layout, board.by, canvas.style)
    if is_numeric:
        places = np.array([level[0] for level in board.levels], float)
        axes, unit = _curves(canvas, rows, columns, places), layout.units.get(board.by[0])
        label = names[0].upper() + names[1:] if board.by[0] in layout.headings else names
        label += f" ({unit})" if unit else ""
        axes.set_xlabel(canvas.wrapped(label, 0.8), parse_math=False)
        if len(places) <= 6 and np.diff(np.sort(places)).min() > 0.08 * np.ptp(places):
            axes.set_xticks(places, [f"{place:g}" for place in places])
        _label_values(canvas, axes, board.metric)
    else:
        axes = _points(canvas, rows, columns)
    caption = f"{wording.heading(board.metric, canvas.style)} by {names}.{note}"
    return Chart(f"{layout.name}-curves", caption, axes, rows)


def _points(canvas: _Canvas, rows: Sequence[Row], columns: Sequence[Column]) -> Axes:
    """Named levels have no order, so each gets a band of points, and there is no line."""
    labels = [canvas.wrapped(column.heading, 0.3) for column in columns]
    tallest = max(label.count("\n") + 1 for label in labels) * 1.3 * rcParams["font.size"] / 72
    height = min(len(columns) * max(0.05 * len(rows) + 0.08, tallest), 4.6) + 0.5
    axes = _new_axes(canvas, rows, columns, lines=False, height=max(height, 1.6))
    places = np.arange(len(columns))
    for index, row in enumerate(rows):
        value, spread = _bounds([column.cell(row) for column in columns])
        shifted = places + 0.8 * ((index + 0.5) / len(rows) - 0.5)
        line_style = canvas.line_styles[row.method.key].keywords
        axes.errorbar(value, shifted, xerr=spread, ls="", elinewidth=0.6, **line_style(4))
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_yticks(places[1:] - 0.5, minor=True)
    axes.tick_params("y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, "minor", axis="y", color=GRID, lw=0.6)
    axes.set_ylim(len(columns) - 0.5, -0.5)
    heading = wording.heading(columns[0].board.metric, canvas.style)
    axes.set_xlabel(canvas.wrapped(heading, 0.62), parse_math=False)
    return axes


def _against_frequency(canvas: _Canvas, octaves: ResultTable, name: str) -> Chart:
    rows, note = _shown(octaves.rows, octaves.columns)
    places = np.log2(octaves.places)
    axes = _curves(canvas, rows, octaves.columns, places)
    step = -(-len(places) // 8)
    labels = [f"{c / 1000:g}k" if c >= 1000 else f"{c:g}" for c in octaves.places]
    if octaves.columns[-1].heading.endswith("(partial)"):
        labels[-1], note = f"{labels[-1]}*", f" *{wording.PARTIAL}{note}"
    axes.set_xticks(places[::-step], labels[::-step])
    axes.set_xlabel("Centre of the octave (Hz)")
    _label_values(canvas, axes, octaves.metrics[0])
    caption = f"{wording.heading(octaves.metrics[0], canvas.style)} by frequency.{note}"
    return Chart(name, caption, axes, rows)


def _against_time(canvas: _Canvas, spans: ResultTable, name: str) -> Chart:
    rows, note = _shown(spans.rows, spans.columns)
    axes = _curves(canvas, rows, spans.columns, np.array(spans.places))
    axes.set_xticks(spans.places, [column.heading for column in spans.columns])
    axes.set_xlabel("Part of the response")
    _label_values(canvas, axes, spans.metrics[0])
    metric = spans.metrics[0]
    return Chart(name, f"{wording.heading(metric, canvas.style)} against time.{note}", axes, rows)


def _against_cost(canvas: _Canvas, main: ResultTable) -> Chart | None:
    overall = main.columns[-1]
    rows, note = _shown([row for row in main.rows if row.seconds], [overall])
    if not rows:
        return None
    axes = _new_axes(canvas, rows, [overall], lines=False)
    for row in rows:
        line_style = canvas.line_styles[row.method.key].keywords
        axes.errorbar(
            [row.seconds or 0],
            *_bounds([overall.cell(row)]),
            ls="",
            elinewidth=0.6,
            **line_style(5.5),
        )
    times = np.log10([row.seconds or 1 for row in rows])
    axes.set(xscale="log", xlabel="Seconds a case")
    axes.set_xlim(10 ** np.floor(times.min() - 0.1), 10 ** np.ceil(times.max() + 0.1))
    # Exponents would print smaller than the type.
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: np.format_float_positional(x, 6, trim="-"))
    )
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.locator_params("x", numticks=6)
    _label_values(canvas, axes, main.metrics[0])
    caption = f"{wording.heading(main.metrics[0], canvas.style)} against computing time.{note}"
    return Chart(f"{main.scoreboards[0].layout.name}-time", caption, axes, rows)


def _label_values(canvas: _Canvas, axes: Axes, metric: Metric) -> None:
    axes.set_ylabel(canvas.wrapped(wording.heading(metric, canvas.style), 0.48), parse_math=False)


def _new_axes(
    canvas: _Canvas,
    rows: Sequence[Row],
    columns: Sequence[Column],
    *,
    lines: bool,
    height: float = 0,
) -> Axes:
    """With the legend below, which adds to the figure's height."""
    handles, labels = [], []
    for row in rows:
        line_style, cells = (
            canvas.line_styles[row.method.key],
            [column.cell(row) for column in columns],
        )
        is_part = any(cell.value is not None and cell.behind < cell.cases for cell in cells)
        name = wording.method_name(row, canvas.style, mark_own=False) + (
            " (some cases)" if is_part else ""
        )
        labels.append(canvas.wrapped(name, 0.82))
        dashes: dict[str, Any] = {"ls": line_style.dashes if lines else ""}
        handles.append(Line2D([], [], lw=1, **dashes, **line_style.keywords(4.5)))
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

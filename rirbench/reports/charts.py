"""The charts of a suite: its figure against a condition, and against time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..ranking.board import Board, Row, Scoreboard
from . import wording
from .pictures import new_figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31"]
_MARKERS = "osD^vP<X>"

Styles = dict[tuple[str, str], dict[str, Any]]


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure


def method_styles(scoreboards: Sequence[Scoreboard]) -> Styles:
    """One look for each task and method, the same in every chart."""
    styles: Styles = {}
    for task in {scoreboard.task.name: scoreboard.task for scoreboard in scoreboards}.values():
        labels = {label for s in scoreboards if s.task is task for label in s.methods}
        for label, colour, marker in zip(
            sorted(labels - {task.chance}), cycle(_COLOURS), cycle(_MARKERS)
        ):
            styles[task.name, label] = {"color": colour, "marker": marker}
        styles[task.name, task.chance] = {"color": "#777777", "marker": "."}
    return styles


def suite_charts(
    scoreboard: Scoreboard, metrics: Sequence[str], by: Sequence[str], styles: Styles
) -> Iterator[Chart]:
    layout, board = scoreboard.layout, scoreboard.boards(metrics, by)[0]
    if board.is_empty:
        return
    looks = {label: look for (task, label), look in styles.items() if task == layout.task}
    along = list(by or layout.columns or list(layout.units)[:1])
    if along and len((curves := scoreboard.board(board.metric.name, along)).levels) > 1:
        caption = f"{board.metric.heading} by {' and '.join(along)}"
        yield Chart(f"{layout.name}-curves", caption, _curves(curves, layout.units, looks))
    if any(row.seconds for row in board.rows):
        yield Chart(
            f"{layout.name}-time",
            f"{board.metric.heading} against time",
            _against_time(board, looks),
        )


def _label(row: Row) -> str:
    return wording.method_name(row) + " (some cases)" * (row.overall.count < row.overall.total)


def _bounds(row: Row, cells: slice) -> np.ndarray:
    """Values, and their distances down and up to the interval's ends."""
    value, low, high = np.array(
        [(cell.value, cell.low, cell.high) for cell in row.cells[cells]], float
    ).T
    return np.array([value, np.maximum(value - low, 0), np.maximum(high - value, 0)])


def _curves(board: Board, units: dict[str, str], looks: dict[str, dict[str, Any]]) -> Figure:
    figure = new_figure(5.2, 4.2)
    axes = figure.subplots()
    rows = [row for row in board.rows if row.overall.value is not None]
    is_numeric = len(board.by) == 1 and not any(isinstance(level[0], str) for level in board.levels)
    places = np.array(
        [level[0] for level in board.levels] if is_numeric else range(len(board.levels)), float
    )
    order = places.argsort()
    for index, row in enumerate(rows):
        value, *spread = _bounds(row, slice(-1))[:, order]
        # Named levels have no order, so they get points side by side, and no line.
        shift = 0 if is_numeric else 0.6 * ((index + 0.5) / len(rows) - 0.5)
        line = "" if not is_numeric else "--" if row.overall.count < row.overall.total else "-"
        axes.errorbar(
            places[order] + shift,
            value,
            spread,
            ls=line,
            lw=1.3,
            elinewidth=0.8,
            ms=4.5,
            label=_label(row),
            **looks[row.method.label],
        )
    if is_numeric:
        unit = units.get(board.by[0])
        axes.set_xlabel(f"{board.by[0]} ({unit})" if unit else board.by[0], parse_math=False)
        if len(places) <= 6:
            axes.set_xticks(places)
    else:
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(places) > 5 else {}
        axes.set_xticks(places, board.headings[:-1], parse_math=False, **slant)
    return _finish(figure, axes, board)


def _against_time(board: Board, looks: dict[str, dict[str, Any]]) -> Figure:
    figure = new_figure(5.2, 4.2)
    axes = figure.subplots()
    for row in board.rows:
        if row.seconds and row.overall.value is not None:
            value, *spread = _bounds(row, slice(-1, None))
            axes.errorbar(
                [row.seconds],
                value,
                spread,
                ls="",
                elinewidth=0.8,
                ms=7,
                label=_label(row),
                **looks[row.method.label],
            )
    axes.set(xscale="log", xlabel="Seconds a case")
    return _finish(figure, axes, board)


def _finish(figure: Figure, axes: Axes, board: Board) -> Figure:
    axes.set_ylabel(board.metric.heading, parse_math=False)
    axes.grid(color="#e6e6e6", lw=0.7)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    columns = 3 if max(len(_label(row)) for row in board.rows) < 20 else 2
    legend = figure.legend(
        loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure

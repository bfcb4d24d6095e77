"""The picture of room parameters against frequency."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...formats.pictures import new_figure, save_figure
from .parameters import BROADBAND

PANELS = {
    "edt": "EDT (s)",
    "t20": "T20 (s)",
    "t30": "T30 (s)",
    "d50": "D50",
    "c50": "C50 (dB)",
    "c80": "C80 (dB)",
    "drr": "Direct to reverberant (dB)",
}
MOST_COLOURS = 10
"""The length of matplotlib's cycle of colours. More files than this are drawn as one."""

LONGEST_LABEL = 36


def draw_parameters(table: pd.DataFrame, picture: Path) -> None:
    """Save a panel for each parameter of `table`, which also has `file`, `channel` and `octave`."""
    table = table[table.octave != BROADBAND]
    figure, octaves = new_figure(12, 6), sorted(set(table.octave))
    *panels, key = figure.subplots(2, 4).flat
    files = {str(name): rows for name, rows in table.groupby("file", sort=False)}
    if len(files) > MOST_COLOURS:
        files = {f"{len(files)} files": table}
    panels[1].sharey(panels[0])
    panels[2].sharey(panels[0])
    panels[5].sharey(panels[4])
    for axes, (name, title) in zip(panels, PANELS.items(), strict=True):
        for number, rows in enumerate(files.values()):
            _draw_spread(axes, rows[name].groupby(rows.octave.map(octaves.index)), f"C{number}")
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set_xticks(range(len(octaves)), [_short(centre) for centre in octaves])
        axes.set(xlabel="Octave (Hz)", xlim=(-0.5, len(octaves) - 0.5))
        axes.grid(alpha=0.3)
    panels[0].set_ylim(bottom=0)
    panels[3].set_ylim(0, 1.02)
    lines = [Line2D([], [], color=f"C{number}", marker="o") for number in range(len(files))]
    legend = key.legend(
        lines,
        map(_label, files),
        title="The median over the channels, and their\nrange. Empty figures are left out.",
        loc="upper left",
        alignment="left",
        frameon=False,
        fontsize="small",
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    key.set_axis_off()
    save_figure(figure, picture)


def _draw_spread(axes: Axes, by_octave: pd.api.typing.SeriesGroupBy, colour: str) -> None:
    """Draw each octave's median over the channels, and their range."""
    middle = by_octave.median()
    axes.vlines(middle.index, by_octave.min(), by_octave.max(), colour, alpha=0.3, linewidth=5)
    axes.plot(middle.index, middle, "o-", color=colour, markersize=4)


def _short(centre: int) -> str:
    return f"{centre // 1000}k" if centre >= 1000 else str(centre)


def _label(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else f"…{name[1 - LONGEST_LABEL :]}"

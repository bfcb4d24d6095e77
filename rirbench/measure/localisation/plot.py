"""The picture of a track over time."""

import pandas as pd
from matplotlib.figure import FigureBase

from ...tasks.ssl.figures import AZIMUTH_LABELS


def draw_track(figure: FigureBase, track: pd.DataFrame, around: int) -> None:
    """Draw each angle against time. Unsure windows are pale, and are drawn first.

    `around` is the span of the azimuth in degrees: 180 for a pair, and 360 for an array.
    """
    panels = {
        "azimuth": (AZIMUTH_LABELS[around].replace(", ", ",\n"), around),
        "elevation": ("Elevation (°)", 90),
    }
    panels = {name: panel for name, panel in panels.items() if track[name].notna().any()}
    if "azimuth" not in panels and "aoa" in track:
        panels["aoa"] = ("AOA (°)", 180)
    has_confidence = track.confidence.notna().any()
    track = track.sort_values("confidence")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, (label, top)) in zip(column, panels.items(), strict=True):
        dots = axes.scatter(
            track.time,
            track[name],
            c=100 * track.confidence.fillna(1),
            s=14 if len(track) < 500 else 4,
            cmap="Blues",
            vmin=-15,
            vmax=100,
            linewidths=0,
            clip_on=False,
            rasterized=len(track) > 2000,
        )
        axes.set(ylabel=label, ylim=(0, top), yticks=range(0, top + 1, top // 6))
    column[-1].set_xlabel("Time (s)")
    if has_confidence:
        bar = figure.colorbar(dots, ax=list(column), label="Confidence (%)", aspect=30)
        bar.ax.set_ylim(0, 100)

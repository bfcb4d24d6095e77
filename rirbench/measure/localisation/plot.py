"""The pictures of a track over time, and of an answer over the whole sphere."""

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase

from ...tasks.ssl.figures import AZIMUTH_LABELS
from .shape import DirectEstimate


def draw_sphere(figure: FigureBase, estimate: DirectEstimate) -> None:
    """Draw the likelihood of every direction, so that a mirror image or a cone shows as it is."""
    axes, sources = figure.subplots(), (estimate, *estimate.others)
    shades = np.max([10 ** (x.map - x.map.max()) for x in sources if x.map is not None], axis=0)
    shown = axes.imshow(shades, origin="lower", extent=(0, 360, -90, 90), cmap="Blues", vmin=0)
    figure.colorbar(shown, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label="Relative likelihood")
    axes.set(xlabel=AZIMUTH_LABELS[360], xticks=range(0, 361, 60))
    axes.set(ylabel="Elevation (°)", yticks=range(-90, 91, 30))


def draw_track(figure: FigureBase, track: pd.DataFrame, around: int) -> None:
    """Draw each angle against time. Unsure windows are pale, and are drawn first.

    `around` is the span of the azimuth in degrees: 180 for a pair, and 360 for an array.
    """
    if "azimuth_1" in track:  # Draw both of the directions that a plane cannot tell apart.
        track = pd.concat(
            track.assign(azimuth=track[f"azimuth_{n}"], elevation=track[f"elevation_{n}"])
            for n in (1, 2)
        )
    panels = {
        "azimuth": (AZIMUTH_LABELS[around].replace(", ", ",\n"), 0, around),
        "elevation": ("Elevation (°)", -90 if (track.elevation < 0).any() else 0, 90),
    }
    panels = {name: panel for name, panel in panels.items() if track[name].notna().any()}
    if "azimuth" not in panels and "aoa" in track:
        panels["aoa"] = ("AOA (°)", 0, 180)
    has_confidence = track.confidence.notna().any()
    track = track.sort_values("confidence")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, (label, least, top)) in zip(column, panels.items(), strict=True):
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
        axes.set(ylabel=label, ylim=(least, top), yticks=np.linspace(least, top, 7))
    column[-1].set_xlabel("Time (s)")
    if has_confidence:
        bar = figure.colorbar(dots, ax=list(column), label="Confidence (%)", aspect=30)
        bar.ax.set_ylim(0, 100)

"""The picture of an `ssl` estimate, as a map over azimuth and elevation."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import FigureBase
from matplotlib.patheffects import withStroke

from .problem import SslEstimate, SslProblem

_SHADES = ListedColormap(colormaps["Blues"](range(190)))
"""The map's shades. They are light enough for a black mark to show on the darkest, in print too."""

AZIMUTH_LABELS = {
    180: "Azimuth (°), from the side of microphone 2",
    360: "Azimuth (°), from +x towards +y",
}
"""The axis label for each span of the azimuth, in degrees."""


def draw_case(
    figure: FigureBase, problem: SslProblem, truth: SslEstimate | None, estimate: SslEstimate
) -> str:
    draw_map(figure, estimate, truth)
    return "" if estimate.map is None else "The shades span this method's own range of scores."


def draw_map(
    figure: FigureBase, estimate: SslEstimate, truth: SslEstimate | None = None, around: int = 180
) -> None:
    """Draw an estimate's map and directions, over `around` degrees of azimuth.

    With several sources, each point has the shade of the source that is likeliest there.
    """
    axes = figure.subplots()
    if estimate.map is not None:
        maps = [x.map for x in (estimate, *estimate.others) if x.map is not None]
        height = np.max([x - x.min() for x in maps if x.shape == estimate.map.shape], axis=0)
        shown = axes.imshow(
            height / (height.max() or 1), origin="lower", extent=(0, around, 0, 90), cmap=_SHADES
        )
        bar = figure.colorbar(shown, cax=axes.inset_axes((1.03, 0, 0.035, 1)), ticks=[0, 1])
        bar.set_ticklabels(["low", "high"])
        bar.set_label("Score", labelpad=-16)
    marks = [("Truth", truth, "+"), ("Estimate", estimate, "o")]
    marks += [
        (f"Source {n}", other, "sD^v<>"[n % 6 - 2]) for n, other in enumerate(estimate.others, 2)
    ]
    for label, answer, style in marks:
        if answer and answer.azimuth is not None and answer.elevation is not None:
            text = f"{label}: {answer.azimuth:.0f}°, {answer.elevation:.0f}°"
            text += "" if answer.confidence is None else f" ({answer.confidence:.0%} sure)"
            axes.plot(
                answer.azimuth,
                answer.elevation,
                style,
                ms=10,
                mew=1.3,
                label=text,
                clip_on=False,
                mfc="none",
                mec="black",
                path_effects=[withStroke(linewidth=2.6, foreground="white")],
            )
    if estimate.aoa is not None and (estimate.azimuth is None or estimate.elevation is None):
        text = f"The estimate has no direction.\nAOA {estimate.aoa:.0f}°"
        text += f", truly {truth.aoa:.0f}°" if truth and truth.aoa is not None else ""
        axes.text(0.5, 0.95, text, ha="center", va="top", transform=axes.transAxes)
    axes.set(xlim=(0, around), xticks=range(0, around + 1, around // 6), aspect=around / 180)
    axes.set(ylim=(0, 90), yticks=range(0, 91, 30))
    axes.set(xlabel=AZIMUTH_LABELS[around], ylabel="Elevation (°)")
    if axes.lines:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderaxespad=0.2)

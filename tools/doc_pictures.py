"""Draws the pictures in docs/images that no other tool does."""

from pathlib import Path

import numpy as np

from rirbench.api import listening
from rirbench.reports.pictures import new_figure, save_figure

IMAGES = Path(__file__).parents[1] / "docs/images"


def ears() -> None:
    figure = new_figure(9, 3.8)
    axes = figure.subplot_mosaic(
        [["plan", name] for name in ("The truth", *listening.METHODS)], width_ratios=[1, 2]
    )
    plan, towards = axes["plan"], (listening.SOURCE - listening.LISTENER)[:2] / 6
    plan.plot(*listening.MICROPHONES.T[:2], ".", color="0.5", label="Microphones")
    plan.plot(*listening.LISTENER[:2], "k>", markersize=10, label="The listener, facing +x")
    tip = listening.LISTENER[:2] + towards
    plan.annotate("To the\nsource", listening.LISTENER[:2], tip, arrowprops={"arrowstyle": "<-"})
    plan.set(aspect="equal", xlabel="x (m)", ylabel="y (m)", xlim=(2.2, 2.92), ylim=(1.78, 2.52))
    plan.legend(loc="lower left", frameon=False, fontsize="small")
    for name, responses in listening.ear_responses():
        times = 1000 * np.arange(responses.shape[1]) / listening.FS
        axes[name].plot(times, responses.T, linewidth=0.8, label=["Left ear", "Right ear"])
        axes[name].sharey(axes["The truth"])
        axes[name].set(xlim=(7, 25), yticks=[])
        axes[name].text(0.3, 0.8, name, transform=axes[name].transAxes)
        axes[name].tick_params(labelbottom=name == listening.METHODS[-1])
    axes["The truth"].legend(ncols=2, loc="upper right", frameon=False, fontsize="small")
    axes[listening.METHODS[-1]].set_xlabel("Time (ms)")
    save_figure(figure, IMAGES / "ears.png")


if __name__ == "__main__":
    ears()

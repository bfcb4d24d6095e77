"""Draw the pictures in docs/images that no other tool draws."""

from pathlib import Path

import numpy as np
from scipy.signal import welch

import rirbench
from rirbench import scenes
from rirbench.formats.pictures import new_figure, save_figure
from rirbench.measure.rendering import listening

IMAGES = Path(__file__).parents[1] / "docs/images"
WANTED = "#d55e00"


def case() -> None:
    (chosen,) = rirbench.cases("furnished-line", limit=1)
    estimates = {name: rirbench.solve(name, chosen) for name in ("adaptive-kernel", "li")}
    save_figure(rirbench.plot(chosen, estimates), IMAGES / "case.png", dpi=90)


def tasks() -> None:
    figure, rng = new_figure(9, 2.7), np.random.default_rng(3)
    line, field, pair = panels = figure.subplots(1, 3)
    places, is_kept = np.linspace(0, 1, 12), scenes.random_mask(12, 7, rng, max_gap=2)
    line.plot(places[is_kept], [0.3] * 7, "ko", label="Microphones")
    line.plot(places[~is_kept], [0.3] * 5, "x", color=WANTED, label="Wanted")
    points = 0.5 + scenes.ball(30, 0.5)[:, :2] * [1, 0.55] - [0, 0.2]
    field.plot(*points[::2].T, "ko")
    field.plot(*points[1::2].T, "x", color=WANTED)
    microphones, source = np.array([[0.1, 0.22], [0.25, 0.26]]), np.array([0.9, 0.7])
    pair.plot(*microphones.T, "ko")
    pair.fill_between([0, 1], 0, 0.05, color="0.8")
    pair.plot(*np.array([source, microphones[1]]).T, color=WANTED)
    pair.plot([source[0], 0.41, microphones[1, 0]], [source[1], 0.05, 0.26], ":", color="0.3")
    pair.text(0.42, 0.5, "Which\ndirection?", color=WANTED, ha="center")
    pair.text(0.62, 0.2, "Echo")
    for axes, title in zip(panels, ["interp", "field", "ssl"], strict=True):
        axes.plot(*source, "k*", markersize=14, label="Source")
        axes.set(title=title, xlim=(-0.06, 1.06), ylim=(0, 0.8), xticks=[], yticks=[])
    line.legend(loc="upper left", frameon=False)
    save_figure(figure, IMAGES / "tasks.png")


def aliasing() -> None:
    """Draw the error on a line that lacks every second microphone, leaving them 8 cm apart."""
    figure, fs, xyz = new_figure(9, 3.2), 16_000, scenes.line(33, 0.04, (2.5, 2, 1.4))
    truth = scenes.furnished_room((6, 5, 3), 0.5, (4.5, 3.2, 1.5), xyz, fs=fs, samples=4000)
    given = rirbench.FieldProblem(rirs=truth[::2], positions=xyz[::2], targets=xyz[1::2], fs=fs)
    since = (np.arange(4000) - np.abs(truth[1::2]).argmax(axis=1)[:, None]) / fs
    spans = {"The direct sound": since < 0.0025, "The late reverberation": since > 0.05}
    panels = figure.subplots(1, 2, sharey=True)
    for method in listening.METHODS:
        error = rirbench.solve(method, given).rirs - truth[1::2]
        for axes, span in zip(panels, spans.values(), strict=True):
            (hertz, wrong), (_, whole) = (
                welch(x * span, fs, nperseg=64) for x in (error, truth[1::2])
            )
            levels = 10 * np.log10(wrong.sum(axis=0) / whole.sum(axis=0))
            axes.plot(hertz[1:-2] / 1000, levels[1:-2], label=method)
    for axes, title in zip(panels, spans, strict=True):
        limit = scenes.SPEED_OF_SOUND / (2 * 0.08) / 1000
        axes.axvline(limit, color="0.4", linestyle=":", label="The aliasing limit")
        axes.set(title=title, xlabel="Frequency (kHz)")
    panels[0].set_ylabel("Error (dB); silence has 0")
    panels[1].legend(frameon=False)
    save_figure(figure, IMAGES / "aliasing.png")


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
        axes[name].text(0.3, 0.06, name, transform=axes[name].transAxes)
        axes[name].tick_params(labelbottom=name == listening.METHODS[-1])
    axes["The truth"].legend(ncols=2, loc="upper right", frameon=False, fontsize="small")
    axes[listening.METHODS[-1]].set_xlabel("Time (ms)")
    save_figure(figure, IMAGES / "ears.png")


if __name__ == "__main__":
    for draw in (case, tasks, aliasing, ears):
        draw()

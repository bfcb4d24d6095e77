"""The picture of one `field` case: where its points lie, and its truth, estimate and error."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree

from ..responses.figures import (
    ERROR,
    ERROR_FLOOR_DB,
    add_scales,
    caption,
    draw_images,
    early_part,
    error_levels,
    show,
    span_of,
)
from .problem import FieldEstimate, FieldProblem

_MOST_WAVEFORMS = 2
"""Up to this many targets are drawn as waveforms, and more as an image."""

_FLAT_SHARE = 0.02
"""Points are flat if their thickness is under this share of their widest span."""

_LEAST_POINTS, _LEAST_ROUNDNESS = 25, 0.45
"""Points fill a plane if there are this many, and most of their neighbourhoods are round.

The roundness is a neighbourhood's spread across its longest axis, over that along it.
"""

_KNOWN = {"marker": "o", "color": "black", "linestyle": "", "label": "Microphones"}
_WANTED = {"marker": "x", "color": "#d55e00", "linestyle": "", "label": "Targets"}


@dataclass(frozen=True)
class View:
    """The microphones and the targets as seen from one side, each (N, 2) in m.

    `is_flat` says that all of them lie in the plane of the picture.
    """

    known: np.ndarray
    wanted: np.ndarray
    labels: tuple[str, str]
    is_flat: bool

    @property
    def points(self) -> np.ndarray:
        return np.r_[self.known, self.wanted]


def draw_case(
    figure: FigureBase, problem: FieldProblem, truth: np.ndarray, estimate: FieldEstimate
) -> str:
    """Draw the case in the form that suits its points, and return a caption."""
    view = _view(problem)
    arrays = {"Truth": truth, "Estimate": estimate.rirs, ERROR: estimate.rirs - truth}
    if _fills_a_plane(view):
        _draw_snapshots(figure, view, problem, arrays)
        return caption("two moments of the response, with a dot at each microphone")
    rows = figure.add_gridspec(2, height_ratios=[1, 2.1])
    above, below = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    _draw_geometry(above.subplots(), view)
    if len(truth) <= _MOST_WAVEFORMS:
        return _draw_waveforms(below, arrays, problem.fs)
    return draw_images(below, arrays, problem.fs, across="Target", samples=150)


def _view(problem: FieldProblem) -> View:
    """Look along one of the user's axes if that hides nothing, or else choose a better view."""
    points = np.r_[problem.positions, problem.targets]
    centred = points - points.mean(axis=0)
    spans = np.ptp(points, axis=0)
    principal = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    is_flat = bool(np.ptp(centred @ principal[:, 2]) < _FLAT_SHARE * spans.max())
    if spans.min() < _FLAT_SHARE * spans.max():
        first, second = np.argsort(-np.round(spans / spans.max(), 1), kind="stable")[:2]
        seen, labels = points[:, [first, second]], ("xyz"[first], "xyz"[second])
    elif is_flat:
        seen, labels = centred @ principal[:, :2], ("Along", "Across")
    else:
        # The view is from a slant, so that points behind each other do not coincide.
        seen, labels = points @ np.array([[1, 0], [0.4, 0.3], [0, 1]]), ("x + 0.4 y", "z + 0.3 y")
    known, wanted = np.split(seen, [len(problem.positions)])
    return View(known, wanted, (f"{labels[0]} (m)", f"{labels[1]} (m)"), is_flat)


def _fills_a_plane(view: View) -> bool:
    """Tell a plane, where a point's neighbours lie all around it, from a curve."""
    points = view.points
    if not view.is_flat or len(points) < _LEAST_POINTS:
        return False
    patches = points[KDTree(points).query(points, 6)[1]]
    spreads = np.linalg.svd(patches - patches.mean(axis=1, keepdims=True), compute_uv=False)
    return bool(np.mean(spreads[:, 1] > _LEAST_ROUNDNESS * spreads[:, 0]) > 0.5)


def _draw_geometry(axes: Axes, view: View) -> None:
    axes.plot(*view.known.T, markersize=3, **_KNOWN)  # type: ignore[arg-type]
    axes.plot(*view.wanted.T, markersize=3.5, markeredgewidth=0.8, **_WANTED)  # type: ignore[arg-type]
    axes.set(xlabel=view.labels[0], ylabel=view.labels[1])
    axes.margins(0.05, 0.12)
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        borderpad=0,
        borderaxespad=0.2,
        handletextpad=0,
        handlelength=1.4,
    )


def _draw_waveforms(figure: FigureBase, arrays: Mapping[str, np.ndarray], fs: float) -> str:
    truth = arrays["Truth"]
    part, limit = early_part(truth), 1.15 * np.abs(truth).max()
    times = 1000 * np.arange(part.start, part.stop) / fs
    panels = figure.subplots(len(arrays), sharex=True)
    for axes, (title, rirs) in zip(panels, arrays.items(), strict=True):
        curves = error_levels(rirs, limit) if title == ERROR else rirs
        for curve, colour in zip(curves, ["black", "#e69f00"], strict=False):
            axes.plot(times, curve[part], color=colour, linewidth=0.7)
        axes.set_title(title, loc="right", x=0.98, y=0.96, va="top", fontsize="medium", pad=-1)
        axes.set(yticks=[0, float(f"{0.7 * limit:.1g}")], ylim=(-limit, limit), xlim=times[[0, -1]])
    panels[1].set_ylabel("Pressure")
    panels[-1].set(xlabel="Time (ms)", ylabel="dB", yticks=[-30, -10], ylim=(ERROR_FLOOR_DB, 0))
    return caption(span_of(part, truth.shape[1], fs))


def _draw_snapshots(
    figure: FigureBase, view: View, problem: FieldProblem, arrays: Mapping[str, np.ndarray]
) -> None:
    """Draw the pressure over the plane as the direct sound crosses it, and among the echoes."""
    truth = arrays["Truth"]
    size = np.abs(truth)
    direct = int(np.median(np.argmax(size >= 0.5 * size.max(axis=1, keepdims=True), axis=1)))
    power = np.sum(truth**2, axis=0)
    crossing = np.linalg.norm(np.ptp(view.points, axis=0)) / problem.speed_of_sound * problem.fs
    later = min(direct + max(round(0.01 * problem.fs), round(crossing)), len(power) - 1)
    moments = [direct, later + int(power[later:].argmax())]
    cells, extent = _cells(view.points)
    limit = np.quantile(size[:, moments], 0.99) or size.max()
    panels = figure.subplots(len(moments), len(arrays), sharex=True, sharey=True)
    for row, moment in zip(panels, moments, strict=True):
        for axes, (title, rirs) in zip(row, arrays.items(), strict=True):
            given = problem.rirs[:, moment] * (title != ERROR)
            pressure = np.r_[given, rirs[:, moment], np.nan][cells]
            show(axes, title, pressure, limit, origin="lower", extent=extent)
            axes.plot(*view.known.T, "o", ms=2, mfc="white", mec="black", mew=0.4)
        row[0].set_ylabel(f"At {1000 * moment / problem.fs:.1f} ms\n{view.labels[1]}")
    for top, bottom, title in zip(panels[0], panels[-1], arrays, strict=True):
        top.set_title(title, fontsize="medium", pad=3)
        bottom.set_xlabel(view.labels[0])
    # Ticks at the very edge would run into the next panel's.
    middle, half_width = np.mean(extent[:2]), 0.45 * (extent[1] - extent[0])
    ticks = MaxNLocator(3).tick_values(*extent[:2])
    inside = ticks[np.abs(ticks - middle) < half_width]
    panels[0, 0].set_xticks(inside[:: max(len(inside) - 1, 1)])
    add_scales(figure, panels)


def _cells(points: np.ndarray) -> tuple[np.ndarray, tuple[float, float, float, float]]:
    """Return the index of each pixel's nearest point, and the picture's extent in m.

    A pixel that is far from all points gets the index len(points).
    """
    tree = KDTree(points)
    step = np.median(tree.query(points, [2])[0])
    low, high = points.min(axis=0) - step / 2, points.max(axis=0) + step / 2
    x, y = (low + np.outer((np.arange(210) + 0.5) / 210, high - low)).T
    cells = tree.query(np.stack(np.meshgrid(x, y), axis=-1), distance_upper_bound=2.5 * step)[1]
    return cells, (low[0], high[0], low[1], high[1])

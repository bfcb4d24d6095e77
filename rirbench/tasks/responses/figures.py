"""Pictures of responses. The scales and the times come from the first array, which is the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

COLOURS = LinearSegmentedColormap.from_list(
    "pressure", ["#06204d", "#3a6db0", "#a6a6a6", "#f7c65c", "#fffde8"]
)
"""The colours of pressure. Their lightness rises throughout, so the sign survives in greyscale."""

ERROR, ERROR_FLOOR_DB = "Error", -40
"""The title of the panels that show errors, and the lowest level that they show, in dB."""

_SHOWN_SAMPLES, _SAMPLES_BEFORE = 300, 20
"""The number of samples that a picture shows, and how many of them precede the direct sound."""

_DIRECT_SHARE = 0.2
"""The direct sound starts where any channel reaches this share of the highest peak."""


def early_part(rirs: np.ndarray, samples: int = _SHOWN_SAMPLES) -> slice:
    """Return a span of samples that starts just before the direct sound."""
    peaks = np.abs(rirs).max(axis=0)
    start = max(int(np.argmax(peaks >= _DIRECT_SHARE * peaks.max())) - _SAMPLES_BEFORE, 0)
    return slice(start, min(start + samples, len(peaks)))


def draw_images(
    figure: FigureBase,
    images: Mapping[str, np.ndarray],
    fs: float,
    across: str = "Channel",
    samples: int = _SHOWN_SAMPLES,
) -> str:
    """Draw the early part of arrays (channel, time) side by side, and return a caption."""
    reference = np.nan_to_num(next(iter(images.values())), posinf=0, neginf=0)
    part = early_part(reference, samples)
    limit = np.quantile(np.abs(reference[:, part]), 0.99) or np.abs(reference).max()
    panels = figure.subplots(1, len(images), sharey=True, squeeze=False)
    for axes, (title, image) in zip(panels[0], images.items(), strict=True):
        extent = (0.5, len(image) + 0.5, 1000 * part.stop / fs, 1000 * part.start / fs)
        show(axes, title, image[:, part].T, limit, aspect="auto", extent=extent)
        axes.set_title(title, fontsize="medium", pad=3)
        axes.set(xlabel=across, xticks=sorted({1, len(image)}))
    panels[0, 0].set_ylabel("Time (ms)")
    add_scales(figure, panels, has_errors=ERROR in images)
    return caption(span_of(part, reference.shape[1], fs))


def span_of(part: slice, samples: int, fs: float) -> str:
    """Put the span that is shown into words, for a caption."""
    if part.stop - part.start == samples:
        return "the whole response"
    start, stop, whole = (
        f"{1000 * sample / fs:.0f}" for sample in (part.start, part.stop, samples)
    )
    return f"{start} to {stop} ms of the {whole} ms that are scored"


def caption(shown: str) -> str:
    return (
        f"The picture shows {shown}. Its scales follow from the truth, and the error is in dB "
        "against the top of the pressure's."
    )


def error_levels(errors: np.ndarray, limit: float) -> np.ndarray:
    """Return errors in dB relative to `limit`. Small ones would vanish on the pressure's scale."""
    return 20 * np.log10(np.maximum(np.abs(errors) / limit, 10 ** (ERROR_FLOOR_DB / 20)))


def show(axes: Axes, title: str, values: np.ndarray, limit: float, **placing: Any) -> None:
    """Draw an image of pressures up to ± `limit`, or of their errors if `title` is `ERROR`."""
    scale: dict[str, Any] = {"cmap": COLOURS, "vmin": -limit, "vmax": limit}
    if title == ERROR:
        values = error_levels(values, limit)
        scale = {"cmap": "magma_r", "vmin": ERROR_FLOOR_DB, "vmax": 0}
    axes.imshow(values, interpolation="nearest", **scale, **placing)


def add_scales(figure: FigureBase, panels: np.ndarray, has_errors: bool = True) -> None:
    """Add colour bars under `panels` (row, column). Any errors are in the last column."""
    below: dict[str, Any] = {"location": "bottom", "pad": 0.03}
    pressures = panels[:, :-1] if has_errors else panels
    figure.colorbar(
        panels[0, 0].images[0],
        ax=pressures,
        label="Pressure",
        aspect=9 * pressures.shape[1],
        extend="both",
        ticks=MaxNLocator(2, symmetric=True),
        **below,
    )
    if has_errors:
        shown, ticks = panels[0, -1].images[0], [ERROR_FLOOR_DB, 0]
        figure.colorbar(
            shown, ax=panels[:, -1], label="dB", aspect=8, shrink=0.8, ticks=ticks, **below
        )

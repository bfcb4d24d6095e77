"""Pictures of responses. Scales and times come from the first array, which is the truth."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import FigureBase

COLOURS = LinearSegmentedColormap.from_list(
    "pressure", ["#06204d", "#3a6db0", "#a6a6a6", "#f7c65c", "#fffde8"]
)
"""Its lightness rises throughout, so the pressure's sign survives in greyscale."""

_SHOWN_SAMPLES = 300


def early_part(rirs: np.ndarray) -> slice:
    """From just before the direct sound."""
    peaks = np.abs(rirs).max(axis=0)
    start = max(int(np.argmax(peaks >= 0.2 * peaks.max())) - 20, 0)
    return slice(start, min(start + _SHOWN_SAMPLES, len(peaks)))


def draw_images(
    figure: FigureBase, images: Mapping[str, np.ndarray], fs: float, rows: str = "Channel"
) -> None:
    """The early part of arrays (channel, time), one above the other, on the scale of the first."""
    reference = np.nan_to_num(next(iter(images.values())), posinf=0, neginf=0)
    part = early_part(reference)
    limit = np.quantile(np.abs(reference[:, part]), 0.99) or np.abs(reference).max()
    panels = figure.subplots(len(images), sharex=True, squeeze=False)[:, 0]
    for axes, (title, image) in zip(panels, images.items(), strict=True):
        shown = axes.imshow(
            image[:, part],
            cmap=COLOURS,
            vmin=-limit,
            vmax=limit,
            aspect="auto",
            extent=(1000 * part.start / fs, 1000 * part.stop / fs, len(image) + 0.5, 0.5),
            interpolation="nearest",
        )
        axes.set_title(title, loc="left", fontsize="medium", pad=3)
        axes.set_ylabel(rows)
        axes.locator_params("y", integer=True)
    panels[-1].set_xlabel("Time (ms)")
    figure.colorbar(shown, ax=panels, label="Pressure", aspect=40, extend="both")

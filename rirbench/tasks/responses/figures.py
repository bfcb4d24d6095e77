"""Pictures of responses. Scales and times come from the first array, which is the truth."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import FigureBase
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

COLOURS = LinearSegmentedColormap.from_list(
    "pressure", ["#06204d", "#3a6db0", "#a6a6a6", "#f7c65c", "#fffde8"]
)
"""Its lightness rises throughout, so the pressure's sign survives in greyscale."""

_SHOWN_SAMPLES = 300


def early_part(rirs: np.ndarray, samples: int = _SHOWN_SAMPLES) -> slice:
    """From just before the direct sound."""
    peaks = np.abs(rirs).max(axis=0)
    start = max(int(np.argmax(peaks >= 0.2 * peaks.max())) - 20, 0)
    return slice(start, min(start + samples, len(peaks)))


def draw_images(
    figure: FigureBase,
    images: Mapping[str, np.ndarray],
    fs: float,
    across: str = "Channel",
    samples: int = _SHOWN_SAMPLES,
) -> None:
    """The early part of arrays (channel, time), side by side, on the scale of the first."""
    reference = np.nan_to_num(next(iter(images.values())), posinf=0, neginf=0)
    part = early_part(reference, samples)
    limit = np.quantile(np.abs(reference[:, part]), 0.99) or np.abs(reference).max()
    panels = figure.subplots(1, len(images), sharey=True, squeeze=False)[0]
    for axes, (title, image) in zip(panels, images.items(), strict=True):
        shown = axes.imshow(
            image[:, part].T,
            cmap=COLOURS,
            vmin=-limit,
            vmax=limit,
            aspect="auto",
            extent=(0.5, len(image) + 0.5, 1000 * part.stop / fs, 1000 * part.start / fs),
            interpolation="nearest",
        )
        axes.set_title(title, fontsize="medium", pad=3)
        axes.set(xlabel=across, xticks=sorted({1, len(image)}))
    panels[0].set_ylabel("Time (ms)")
    add_scale(figure, shown, panels)


def add_scale(
    figure: FigureBase, shown: AxesImage, panels: np.ndarray, label: str = "Pressure"
) -> None:
    ticks = MaxNLocator(4, symmetric=True)
    figure.colorbar(
        shown,
        ax=panels,
        location="bottom",
        label=label,
        aspect=40,
        pad=0.03,
        extend="both",
        ticks=ticks,
    )

"""The picture of a repair: the early sound before and after, and the decay curves."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...acoustics.bands import octaves_of
from ...acoustics.diffuse import nearest_few
from ...acoustics.parameters import decay_curves
from ...formats.pictures import new_figure, save_figure
from .interpolate import Repaired
from .plan import RepairPlan

_SHOWN_SAMPLES, _SAMPLES_BEFORE, _SAMPLES_AFTER = 300, 20, 60
"""At least this many samples are shown, from before the first onset until after the last."""

_MOST_CURVES, _PANELS = 6, 4
"""The decays of up to this many responses are drawn, in up to this many octaves."""

_COLOUR_QUANTILE = 0.99
"""The colour scale ends at this quantile of the samples' magnitudes."""


def draw_repair(path: Path, plan: RepairPlan, repaired: Repaired) -> None:
    figure = new_figure(10, 7.5)
    top, bottom = np.ravel(figure.subfigures(2, 1, squeeze=False, height_ratios=[3, 2]))
    _draw_early_sound(top.subplots(1, 2, sharex=True), plan, repaired.rirs)
    fs, samples = plan.measurement.fs, repaired.rirs.shape[1]
    centres = octaves_of(samples, fs)
    # The top octaves are shown, because that is where a decay can go wrong.
    if centres := centres[-_PANELS:]:
        panels = bottom.subplots(1, len(centres), sharey=True, squeeze=False)[0]
        _draw_decays(dict(zip(centres, panels, strict=True)), plan, repaired)
    save_figure(figure, path)


def _draw_early_sound(panels: list[Axes], plan: RepairPlan, after: np.ndarray) -> None:
    found, fs = plan.inspection, plan.measurement.fs
    onsets = found.onsets[found.heard]
    start = int(np.clip(onsets.min() - _SAMPLES_BEFORE, 0, after.shape[1] - 2))
    stop = min(max(start + _SHOWN_SAMPLES, int(onsets.max()) + _SAMPLES_AFTER), after.shape[1])
    before = np.nan_to_num(plan.measurement.rirs[:, start:stop], posinf=0, neginf=0)
    limit = np.quantile(np.abs(before[found.heard]), _COLOUR_QUANTILE) or np.abs(before).max()
    images = {"Before": before, "After": after[:, start:stop]}
    for axes, (title, image) in zip(panels, images.items(), strict=True):
        extent = (1000 * start / fs, 1000 * stop / fs, len(image) + 0.5, 0.5)
        shown = axes.imshow(image, "RdBu_r", aspect="auto", interpolation="nearest", extent=extent)
        shown.set_clim(-limit, limit)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set(xlabel="Time (ms)", ylabel="Channel")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if (plan.sources < 0).all():
        panels[1].set_ylabel("Target")
    panels[0].figure.colorbar(shown, ax=panels, label="Pressure", aspect=30, extend="both")


def _draw_decays(panels: dict[int, Axes], plan: RepairPlan, repaired: Repaired) -> None:
    """Draw Schroeder's curves in each octave, with the noise floor cut off as ISO 3382-1 asks."""
    known, rows = plan.reference(), np.flatnonzero(plan.is_wanted)
    rows = rows if len(rows) else np.arange(len(repaired.rirs))
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, _MOST_CURVES).astype(int))]
    near = np.unique(nearest_few(plan.points[plan.places[rows]], known.positions, 2))
    for centre, axes in panels.items():
        for label, rirs, colour, width in [
            ("Measured nearby", known.rirs[near], "0.75", 2.5),
            ("Written", repaired.rirs[rows], "C3", 1),
        ]:
            times, curves = decay_curves(rirs, known.fs, centre)
            axes.plot(1000 * times, curves.T, color=colour, linewidth=width)[0].set_label(label)
        is_holding = repaired.forecast and centre * 2**0.5 <= repaired.forecast.holds_up_to
        axes.set_title(
            f"{centre} Hz, waveform right" if is_holding else f"{centre} Hz", fontsize="medium"
        )
        axes.set(xlabel="Time after the onset (ms)", xlim=(0, None), ylim=(-50, 2))
    first = next(iter(panels.values()))
    first.set_ylabel("Energy still to come (dB)")
    first.legend(frameon=False, fontsize="small", loc="lower left")

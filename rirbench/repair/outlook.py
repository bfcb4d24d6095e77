"""What to expect of a repair, measured by hiding good channels and repairing them the same way."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from .. import acoustics
from ..core.progress import Progress, no_progress
from ..metrics import decibels
from ..scenes.masks import runs_of
from .repairing import Measurement, Repair

HOLDS_BELOW = -6.0
"""The error in dB under which a band counts as repaired: a quarter of its energy."""

_MOST_CHANNELS, _MOST_GAPS = 64, 6
_CLEARANCE = 2


@dataclass(frozen=True)
class Outlook:
    """`errors` and `levels` are in dB for each octave's centre; `holds_to` is in Hz.

    `likeness` is below 0 if the trial's gaps were narrower than the real ones, and above if wider.
    """

    held_out: np.ndarray
    errors: dict[int, float]
    levels: dict[int, float]
    holds_to: float | None
    likeness: float


def _reach(trusted: np.ndarray) -> np.ndarray:
    """How hard each channel is to restore: its distances to the trusted channels on both sides."""
    channels = np.arange(len(trusted))
    distances = channels[:, None] - np.flatnonzero(trusted)
    before, after = (
        np.where(side >= 0, side, np.inf).min(axis=1) for side in (distances, -distances)
    )
    # With one side only, this comes to twice the distance to it.
    with np.errstate(divide="ignore"):
        return 2 / (1 / before + 1 / after)


def choose_held_out(trusted: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Trusted channels whose loss leaves gaps like the real ones, well apart from each other."""
    reaches = _reach(trusted)
    shapes = sorted((len(gap), reaches[gap].mean()) for gap in runs_of(missing)) or [(1, 1.0)]
    if len(shapes) > _MOST_GAPS:
        shapes = [
            shapes[index] for index in np.linspace(0, len(shapes) - 1, _MOST_GAPS).astype(int)
        ]
    channels = np.arange(len(trusted))
    allowed = np.abs(channels - (len(trusted) - 1) / 2) < _MOST_CHANNELS / 2 - _CLEARANCE
    held = np.zeros(len(trusted), bool)
    for length, reach in islice(cycle(reversed(shapes)), _MOST_GAPS):
        options = []
        for start in np.flatnonzero(allowed):
            hidden = trusted & (channels >= start) & (channels < start + length)
            if not hidden.any() or not allowed[hidden].all():
                continue
            if (held | hidden).sum() > trusted.sum() / (4 if held.any() else 2):
                continue
            misfit = abs(np.log(_reach(trusted & ~held & ~hidden)[hidden].mean() / reach))
            is_unlike = misfit > 0.35 or hidden.sum() < 0.75 * length * trusted.mean()
            if is_unlike and held.any():  # An unlike gap is better than none, but no more.
                continue
            room = np.abs(start - np.r_[-1, np.flatnonzero(held), len(trusted)]).min()
            options.append((round(misfit, 1), -room, start, hidden))
        if options:
            _, _, start, hidden = min(options, key=lambda option: option[:3])
            held |= hidden
            allowed &= (channels < start - _CLEARANCE) | (channels >= start + length + _CLEARANCE)
    return held


def _holds_to(error: np.ndarray, truth: np.ndarray, fs: float) -> float | None:
    """The top of the run of third-octave bands, from the best one up, that count as repaired."""
    edges = 1000 * 2 ** ((np.arange(-9, 30) - 0.5) / 3)
    edges = np.r_[edges[(edges < 0.45 * fs) & (edges > 8 * fs / truth.shape[1])], fs / 2]
    starts = np.searchsorted(np.fft.rfftfreq(truth.shape[1], 1 / fs), edges[:-1])
    if not len(starts):
        return None
    wrong, whole = (
        np.add.reduceat(np.abs(np.fft.rfft(x)) ** 2, starts, axis=1) for x in (error, truth)
    )
    errors = decibels(np.mean(wrong / (whole + 1e-300), axis=0))
    best = int(errors.argmin())
    holding = int(np.logical_and.accumulate(errors[best:] < HOLDS_BELOW).sum())
    return float(edges[best + holding]) if holding else None


def outlook(
    repair: Repair, measurement: Measurement, upsample: int, progress: Progress = no_progress
) -> Outlook | None:
    """None if there are too few channels to hide any."""
    held = choose_held_out(measurement.trusted, measurement.missing)
    if not held.any():
        return None
    margin = max(len(held) - _MOST_CHANNELS, 0) // 2
    middle = slice(margin, len(held) - margin)
    masks = {
        "missing": measurement.missing | held,
        "steady": measurement.steady,
        "inverted": measurement.inverted,
    }
    trial = replace(
        measurement,
        rirs=measurement.rirs[middle],
        **{name: mask[middle] for name, mask in masks.items()},
    )
    if not trial.trusted.any():
        return None
    guess, truth = repair.apply(trial, progress=progress).rirs[held[middle]], measurement.rirs[held]
    wrong, given, whole = (
        acoustics.octave_energies(x, measurement.fs) for x in (guess - truth, guess, truth)
    )
    real = (
        _reach(measurement.trusted)[measurement.missing].mean()
        if measurement.missing.any()
        else 1.0
    )
    return Outlook(
        held_out=held,
        errors={
            centre: float(decibels(np.mean(wrong[centre] / whole[centre]))) for centre in whole
        },
        levels={
            centre: float(np.mean(decibels(given[centre] / whole[centre]))) for centre in whole
        },
        holds_to=_holds_to(guess - truth, truth, measurement.fs),
        likeness=float(
            np.log2(_reach(measurement.trusted & ~held)[held].mean() / real * min(upsample, 2))
        ),
    )

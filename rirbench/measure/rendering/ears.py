"""Binaural decoding of Ambisonics, by magnitude least squares.

The method is that of Schörkhuber, Zaunschirm and Höldrich, "Binaural rendering of Ambisonic signals
via magnitude least squares", DAGA 2018. Here each ear is also scaled to keep the HRTF's level in a
diffuse field.
"""

from os import PathLike
from pathlib import Path

import numpy as np
from scipy import fft
from scipy.signal import oaconvolve
from scipy.signal.windows import tukey

from ...acoustics.positions import nearest
from ...acoustics.quantities import check_rate
from ...acoustics.signals import excerpts, ramp
from ...errors import InputError
from ...formats import downloads
from ...formats.hrtf import Hrtf, read_hrtf
from ...scenes.arrays import sphere
from .harmonics import HIGHEST_ORDER, harmonics

PHASE_FADES_BETWEEN_HZ = (1300.0, 1800.0)
"""The fit gives up the phase between these frequencies. Above them, order 3 cannot give both the
phase and the level, and only the level is heard.
"""

FILTER_S, LATENCY_S = 0.016, 0.003

DIRECTIONS, GAP_FROM_TO_DEGREES, WEIGHT_IN_A_GAP = 2000, (8.0, 16.0), 0.03
"""The filters are fitted in 2000 directions, each by the nearest measured one. Where that is 8° to
16° away, the direction's weight falls from 1 to 0.03.
"""

COVERED_WITHIN_DEGREES, LEAST_COVERED_SHARE, LEAST_KEPT_SHARE = 45.0, 0.6, 0.9
"""An HRTF must come within 45° of 60% of all directions, and have 90% of its energy within the
filters' length.
"""

ROUNDS = 3
"""The number of fits at each frequency at which the phase is free."""


def ear_filters(file: str | PathLike[str] | None, fs: float) -> np.ndarray:
    """Return the decoding filters (left and right, channel, time) at `fs` Hz for a SOFA file.

    With no file, they are KEMAR's. They delay the sound by `LATENCY_S`.
    """
    path = downloads.fetch(downloads.KEMAR) if file is None else Path(file).expanduser()
    hrtf, fs = read_hrtf(path), check_rate(fs)
    directions = sphere(DIRECTIONS, 1)
    chords, measured = nearest(directions, hrtf.directions)
    gaps = np.degrees(2 * np.arcsin(chords.clip(max=2) / 2))
    _check_head(hrtf, gaps)
    weights = 1 - (1 - WEIGHT_IN_A_GAP) * ramp(gaps, *GAP_FROM_TO_DEGREES)
    basis = harmonics(directions, HIGHEST_ORDER)
    fit = np.linalg.solve(basis.T * weights @ basis, basis.T * weights)

    taps = 2 * round(FILTER_S * fs / 2)
    frequencies = fft.rfftfreq(taps, 1 / fs)
    wanted = _transfer_functions(hrtf, frequencies)[:, measured]
    filters = np.zeros((len(frequencies), basis.shape[1], 2), complex)
    for index, freedom in enumerate(ramp(frequencies, *PHASE_FADES_BETWEEN_HZ)):
        true, latest = wanted[index], filters[index - 1]
        for _ in range(ROUNDS if freedom else 1):
            free = np.abs(true) * np.exp(1j * np.angle(basis @ latest))
            latest = fit @ (true + freedom * (free - true))
        ratio = (weights @ np.abs(true) ** 2) / (weights @ np.abs(basis @ latest) ** 2 + 1e-300)
        filters[index] = latest * np.sqrt(ratio)
    delay = np.exp(-2j * np.pi * frequencies * round(LATENCY_S * fs) / fs)
    return fft.irfft(filters.T * delay, taps) * tukey(taps, LATENCY_S / FILTER_S)


def at_the_ears(ambisonics: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Return the binaural signals (left and right, time), longer by the filters' length."""
    pairs = zip(ambisonics, filters.swapaxes(0, 1), strict=True)
    return np.asarray(sum(oaconvolve(channel[None], pair, axes=1) for channel, pair in pairs))


def _transfer_functions(hrtf: Hrtf, frequencies: np.ndarray) -> np.ndarray:
    """Return the HRTF (frequency, direction, ear), without the delay that all directions share."""
    power = hrtf.hrirs**2
    # Each response is cut about its own peak, since a file may hold a delay for each.
    peaks, lead = power.argmax(axis=-1), round(LATENCY_S * hrtf.fs)
    length = round((FILTER_S - LATENCY_S) * hrtf.fs)
    kept = excerpts(hrtf.hrirs.reshape(peaks.size, -1), peaks.ravel() - lead, length)
    if np.sum(kept**2) < LEAST_KEPT_SHARE * power.sum():
        raise InputError(
            f"'{hrtf.path}' holds a room's reverberation. An HRTF is measured without any."
        )
    arrivals = (peaks + hrtf.delays) / hrtf.fs
    starts = arrivals - np.median(arrivals) - lead / hrtf.fs
    turns = -2j * np.pi * frequencies[:, None]
    spectra = np.exp(turns * np.arange(length) / hrtf.fs) @ kept.T * np.exp(turns * starts.ravel())
    return (spectra * (frequencies < hrtf.fs / 2)[:, None]).reshape(-1, *peaks.shape)


def _check_head(hrtf: Hrtf, gaps: np.ndarray) -> None:
    """Refuse an HRTF with swapped ears, or with too many wide `gaps`, which are in degrees."""
    check_rate(hrtf.fs)
    if np.mean(gaps < COVERED_WITHIN_DEGREES) < LEAST_COVERED_SHARE:
        raise InputError(
            f"The directions of '{hrtf.path}' do not surround the head. An HRTF needs at least a "
            "whole circle of them."
        )
    left, right = np.sum(hrtf.hrirs**2, axis=-1).T
    if hrtf.directions[:, 1] @ (left - right) < 0:
        raise InputError(
            f"In '{hrtf.path}' the first receiver is the louder one for sources on the right. SOFA "
            "has the left ear first, and an azimuth of 90° on the left."
        )

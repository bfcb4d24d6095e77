"""How long a response sounds before it is lost in the noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...acoustics.signals import in_decibels

FRAME_S = 0.1
LOWEST_EDGE_HZ = 44.0
"""Levels are taken in frames of 0.1 s that overlap by half, in octaves from this frequency up."""

FLOOR_QUANTILE, CLEAR_FROM_DB = 0.15, 6.0
"""A level stands clear from 6 dB above the floor, which is this quantile of its frames."""

NEGLIGIBLE_BELOW_DB = -70.0
NEGLIGIBLE_OVERALL_BELOW_DB = -90.0
"""Even with no noise, a level counts only down to the first of these under its octave's highest,
and the second under that of all octaves.
"""

FEWEST_OCTAVES_TOGETHER = 3
"""The room's sound stands clear in so many octaves at once. A noise during the recording does not,
since the division moves each of its octaves to another lag.
"""

PEAK_FROM_CREST_DB, PEAK_FROM_DB = 15.0, -50.0
"""A frame's peak is a reflection if it is 15 dB above the frame's power, where noise reaches 13 dB,
and within 50 dB of the highest. The abrupt ends of a sweep leave a weaker ghost.
"""

STILL_FALLING_DB, END_S, END_SHARE = 1.0, 0.25, 0.25
RINGS_ABOVE_ENERGY_SHARE = 1e-4
"""The room still rings if the responses' last 0.25 s, or last quarter if that is shorter, is 1 dB
quieter in most octaves than as long a time before it, and has more than this share of their energy.
"""


def frames_of(signal: np.ndarray, hop: int) -> np.ndarray:
    """Return the frames (frame, 2 × hop) of `signal` (time,). Frame i is centred on i × `hop`."""
    return sliding_window_view(np.pad(signal.astype(np.float32), hop), 2 * hop)[::hop]


def power_of(frames: np.ndarray) -> np.ndarray:
    """Return the mean square of each of the `frames` (frame, time)."""
    return np.einsum("ij,ij->i", frames, frames) / frames.shape[1]


def spectra_of(frames: np.ndarray) -> np.ndarray:
    """Return the power spectra (frame, bin) of `frames` (frame, time), under a Hann window."""
    return np.abs(fft.rfft(frames * np.hanning(frames.shape[1]).astype(np.float32))) ** 2


def _octaves_of(frames: np.ndarray, fs: float) -> np.ndarray:
    """Return the energy (frame, octave) of `frames` (frame, time)."""
    edges = LOWEST_EDGE_HZ * 2 ** np.arange(np.log2(fs / 2 / LOWEST_EDGE_HZ) - 0.5)
    return np.add.reduceat(spectra_of(frames), (edges * frames.shape[1] / fs).astype(int), axis=1)


def sounding_samples(rir: np.ndarray, fs: float) -> int:
    """Return for how many samples a decay or an echo in `rir` (time,) stands clear of the noise."""
    hop = fft.next_fast_len(round(FRAME_S * fs / 2), real=True)
    # The last frames are left out, since the recording's own end clicks in them.
    frames = frames_of(rir / np.abs(rir).max(), hop)[:-2]
    if not len(frames):
        return 0
    octaves = _octaves_of(frames, fs)
    is_clear = _stands_clear(octaves)
    counts = is_clear.sum(axis=1)
    # A single reflection is lost in a frame's energy, but shows in its peak.
    peaks = np.abs(frames).max(axis=1) ** 2
    is_room = _stands_clear(peaks) & (peaks > 10 ** (PEAK_FROM_CREST_DB / 10) * power_of(frames))
    is_room &= peaks > 10 ** (PEAK_FROM_DB / 10) * peaks.max()
    is_room |= counts >= np.clip(counts.max(), 1, FEWEST_OCTAVES_TOGETHER)
    last = np.flatnonzero(is_room).max(initial=0)
    # The slowest octave may ring on alone.
    ringing = np.logical_and.accumulate(is_clear[last + 1 :]).any(axis=1).sum()
    return int(last + ringing) * hop


def _stands_clear(powers: np.ndarray) -> np.ndarray:
    """Mark the `powers` (frame,) or (frame, octave) that stand clear of their floor."""
    floor = np.quantile(powers, FLOOR_QUANTILE, axis=0)
    least = np.maximum(
        powers.max(axis=0) * 10 ** (NEGLIGIBLE_BELOW_DB / 10),
        powers.max() * 10 ** (NEGLIGIBLE_OVERALL_BELOW_DB / 10),
    )
    return powers > np.maximum(floor * 10 ** (CLEAR_FROM_DB / 10), least)


def still_rings(rirs: np.ndarray, fs: float) -> bool:
    """Tell whether the level of `rirs` (channel, time) still falls at the end, and matters."""
    count = round(min(END_S * fs, END_SHARE * rirs.shape[1]))
    if np.sum(rirs[:, -count:] ** 2) <= RINGS_ABOVE_ENERGY_SHARE * np.vdot(rirs, rirs):
        return False
    earlier, last = (
        _octaves_of(part, fs).sum(axis=0) for part in np.split(rirs[:, -2 * count :], 2, axis=1)
    )
    return bool(np.median(in_decibels(earlier, last)) > STILL_FALLING_DB)

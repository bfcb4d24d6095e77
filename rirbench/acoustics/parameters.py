"""Level, EDT, T20 and C50 after ISO 3382-1, for arrays (channel, time) that may end in noise."""

from dataclasses import dataclass

import numpy as np

from .bands import octave_filtered
from .decay import onsets_of
from .floor import Ending, find_ending, fit_lines

_BLOCK = 0.001
"""In s. The decay curves have this step."""

_MARGIN = 10.0
"""In dB. A parameter needs the decay to be seen this far below the part that it is read from."""


@dataclass(frozen=True)
class RoomParameters:
    """One value for each channel, or NaN where its decay is too short or too noisy to give one.

    `level` is the energy in dB up to the floor, `edt` and `t20` are in s, and `c50` is in dB.
    """

    level: np.ndarray
    edt: np.ndarray
    t20: np.ndarray
    c50: np.ndarray


@dataclass(frozen=True)
class _Decay:
    """`remaining` (channel, block) is the energy from each block on, without the noise floor.

    Beyond `ending.stop` it follows the late decay. `early` is the first 50 ms, in blocks.
    """

    remaining: np.ndarray
    step: float
    ending: Ending
    early: np.ndarray

    @property
    def decibels(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 10 * np.log10(self.remaining / self.remaining[:, :1])


def room_parameters(
    rirs: np.ndarray,
    fs: float,
    octave: float | None = None,
    onsets: np.ndarray | None = None,
    *,
    strict: bool = True,
) -> RoomParameters:
    """In the octave with that centre in Hz, or broadband. `onsets` are samples, one a channel.

    With `strict=False`, a value is read off the curve however little of the decay is seen.
    """
    decay = _decay(rirs, fs, octave, onsets)
    curves, total = decay.decibels, decay.remaining[:, 0]
    rows, below = np.arange(len(total)), np.minimum(decay.early.astype(int), curves.shape[1] - 2)
    share = decay.early - below
    late = (1 - share) * decay.remaining[rows, below] + share * decay.remaining[rows, below + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        level, c50 = 10 * np.log10(
            [total - decay.ending.tail, np.where(share < 1, (total - late) / late, np.nan)]
        )
        # Starting 0.1 dB down keeps any silence before the first arrival out of EDT's fit.
        values = [_decay_time(curves, decay.step, *span) for span in [(0.1, 10.1), (5, 25)]]
        values.append(np.where(np.isfinite(c50), c50, np.nan))
        if strict:
            tail = np.where(decay.ending.rate > 0, decay.ending.tail, np.nan)
            seen, seen_late = 10 * np.log10([total / tail, late / tail])
            spare = np.array([seen - 10, seen - 25, seen_late])
            values = list(np.where(spare >= _MARGIN, values, np.nan))
    return RoomParameters(level, *values)


def decay_curves(
    rirs: np.ndarray, fs: float, octave: float | None = None, onsets: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Seconds from the onset, and Schroeder's curves (channel, time) in dB. NaN in the floor."""
    decay = _decay(rirs, fs, octave, onsets)
    blocks = np.arange(decay.remaining.shape[1])
    return blocks * decay.step, np.where(
        blocks < decay.ending.stop[:, None], decay.decibels, np.nan
    )


def _decay_time(curves: np.ndarray, step: float, top: float, bottom: float) -> np.ndarray:
    used = (curves <= -top) & (curves >= -bottom)
    slope = fit_lines(np.arange(curves.shape[1]) * step, curves, used)[1]
    return np.where(slope < 0, -60 / slope, np.nan)


def _decay(rirs: np.ndarray, fs: float, octave: float | None, onsets: np.ndarray | None) -> _Decay:
    rirs = np.atleast_2d(np.asarray(rirs, float))
    onsets = onsets_of(rirs) if onsets is None else np.asarray(onsets)
    band, delay = (rirs, 0.0) if octave is None else octave_filtered(rirs, fs, octave)
    size = max(round(_BLOCK * fs), 1)
    blocks = np.pad(band, [(0, 0), (0, -band.shape[1] % size)]).reshape(len(band), -1, size)
    energy = np.einsum("cbt,cbt->cb", blocks, blocks)
    # Zeros that pad a file are no part of its noise.
    ends = rirs.shape[1] - np.argmax(rirs[:, ::-1] != 0, axis=1)
    first = onsets // size
    lengths = np.maximum(-(-ends // size) - first, 1)
    index = np.arange(lengths.max() + 1)
    energy = np.take_along_axis(energy, np.minimum(first[:, None] + index, energy.shape[1] - 1), 1)
    energy[index >= lengths[:, None]] = 0
    whole = energy[:, ::-1].cumsum(axis=1)[:, ::-1]
    # A window must hold a few of the band's independent values.
    window = max(0.01, 3 / octave if octave else 0)
    ending = find_ending(whole, lengths, round(window * fs / size))
    stop, tail, rate = ending.stop[:, None], ending.tail[:, None], ending.rate[:, None]
    before = np.maximum(whole - np.take_along_axis(whole, stop, 1), 0)
    remaining = before + tail * np.exp(-np.minimum(rate * np.maximum(index - stop, 0), 50))
    early = (onsets % size + (0.05 + delay) * fs) / size
    return _Decay(remaining, size / fs, ending, early)

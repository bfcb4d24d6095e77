"""The errors of level, decay and clarity, as mean absolute errors over the channels.

Both decays start at the truth's onset. In an octave, each one's noise floor is cut off, and the
truth alone decides whether enough of the decay is seen to give a score.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..acoustics.bands import band_passed, covering_octaves
from ..acoustics.decay import C50_ENDS_S, EDT, T20, clarity, early_decay_time, schroeder_decay
from ..acoustics.edits import lengths_without_zeros
from ..acoustics.onsets import onsets_of
from ..acoustics.parameters import RoomParameters
from .waveforms import Truth, against, audible, check_octave, decibels, energy

_WORST = 100.0
"""The level error of silence, in dB."""

_END_SHARE_FOR_EDT, _END_SHARE_FOR_C50 = 0.006, 0.03
"""A broadband score needs a truth whose last tenth holds less than this share of all the energy
(EDT), or of the late energy (C50). An exponential then falls 20 dB, or 10 dB after 50 ms."""


def level_error(
    estimate: ArrayLike, truth: ArrayLike, fs: float | None = None, octave: int | None = None
) -> float:
    """Return the mean absolute difference of the channels' energies.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate in Hz, which only an octave needs.
        octave: The centre of an octave in Hz, such as 1000. By default broadband.

    Returns:
        The error in dB. Silence scores 100.
    """
    if octave is not None:
        return _in_octave("level_error", estimate, truth, fs, octave)
    guess, true = audible(estimate, truth)
    return float(np.mean(np.abs(decibels(energy(guess) / energy(true)))))


def edt_error(estimate: ArrayLike, truth: ArrayLike, fs: float, octave: int | None = None) -> float:
    """Return the mean absolute difference of the channels' early decay times.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.
        octave: The centre of an octave in Hz, such as 1000. By default broadband.

    Returns:
        The error in ms, since a near source makes the true time almost 0.
    """
    if octave is not None:
        return _in_octave("edt_error", estimate, truth, fs, octave)
    return broadband_errors(*against(estimate, truth, fs)).get("edt_error", np.nan)


def c50_error(estimate: ArrayLike, truth: ArrayLike, fs: float, octave: int | None = None) -> float:
    """Return the mean absolute difference of the channels' clarity, C50.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.
        octave: The centre of an octave in Hz, such as 1000. By default broadband.

    Returns:
        The error in dB.
    """
    if octave is not None:
        return _in_octave("c50_error", estimate, truth, fs, octave)
    return broadband_errors(*against(estimate, truth, fs)).get("c50_error", np.nan)


def t20_error(estimate: ArrayLike, truth: ArrayLike, fs: float, octave: int) -> float:
    """Return the mean absolute error of the reverberation time that is read from −5 to −25 dB.

    Args:
        estimate: Responses (channel, time) or (time,).
        truth: The true ones, in the same shape and unit.
        fs: The sampling rate, in Hz.
        octave: The centre of an octave in Hz, such as 1000.

    Returns:
        The error in percent. Silence scores 100.
    """
    return _in_octave("t20_error", estimate, truth, fs, octave)


def _in_octave(
    name: str, estimate: ArrayLike, truth: ArrayLike, fs: float | None, octave: int
) -> float:
    guess, true = audible(estimate, truth)
    rate = check_octave(fs, octave)
    if octave not in covering_octaves(true.shape[1], rate):
        return np.nan
    return octave_errors(guess, Truth(true, rate), octave)[name]


def octave_errors(guess: np.ndarray, truth: Truth, octave: int) -> dict[str, float]:
    onsets = tuple(truth.once(onsets_of))
    right = truth.once(_parameters, octave, onsets)
    found = _parameters(guess, truth.fs, octave, onsets, is_truth=False)
    # An estimate with no decay to read has a decay time of 0, rather than escaping its score.
    edt, t20 = np.nan_to_num([found.edt, found.t20])
    level = np.maximum(found.level, right.level - _WORST)
    return {
        "level_error": _mean_error(level, right.level),
        "edt_error": 1000 * _mean_error(edt, right.edt),
        "t20_error": 100 * _mean_error(t20 / right.t20, right.t20 / right.t20),
        "c50_error": _mean_error(found.c50, right.c50),
    }


def _parameters(
    rirs: np.ndarray, fs: float, octave: int, onsets: tuple[int, ...], *, is_truth: bool = True
) -> RoomParameters:
    """Measure an octave without `room_parameters`' further tests, as the published scores do."""
    band, delay = band_passed(rirs, fs, octave)
    decay = schroeder_decay(band, fs, octave, np.array(onsets), lengths_without_zeros(rirs), delay)
    values = np.array([decay.time(EDT), decay.time(T20), decay.clarity(C50_ENDS_S)])
    if is_truth:
        is_seen = [decay.shows(EDT), decay.shows(T20), decay.outlasts(C50_ENDS_S)]
        values = np.where(is_seen, values, np.nan)
    return RoomParameters(decay.level, *values)


def _mean_error(found: np.ndarray, right: np.ndarray) -> float:
    """Average over the channels whose truth has a value. Return NaN if under half have one."""
    known = np.isfinite(right)
    return float(np.mean(np.abs(found[known] - right[known]))) if known.mean() >= 0.5 else np.nan


def broadband_errors(guess: np.ndarray, truth: Truth) -> dict[str, float]:
    """Return the errors of EDT and C50, noise included, if the truth decays far enough for them."""
    starts = tuple(truth.once(onsets_of))
    power = np.mean(truth.rirs[:, min(starts) :] ** 2, axis=0)
    last_tenth = power[-(len(power) // 10) :].sum()
    late = power[round(C50_ENDS_S * truth.fs) :].sum()

    def mean_error(measure: Callable[[np.ndarray, float], float]) -> float:
        found = _each_channel(guess, truth.fs, measure, starts)
        return float(np.mean(np.abs(found - truth.once(_each_channel, measure, starts))))

    errors = {}
    if late and last_tenth < _END_SHARE_FOR_EDT * power.sum():
        errors["edt_error"] = 1000 * mean_error(early_decay_time)
    if last_tenth < _END_SHARE_FOR_C50 * late:
        errors["c50_error"] = mean_error(clarity)
    return errors


def _each_channel(
    rirs: np.ndarray, fs: float, measure: Callable[..., float], starts: tuple[int, ...]
) -> np.ndarray:
    return np.array([measure(rir[start:], fs) for rir, start in zip(rirs, starts, strict=True)])

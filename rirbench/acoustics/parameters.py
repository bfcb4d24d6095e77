"""The room parameters of ISO 3382-1, each with a test of whether the decay supports it."""

from dataclasses import dataclass

import numpy as np
from numpy import fft
from numpy.typing import ArrayLike

from ..errors import InputError
from .bands import band_passed, octave_bins
from .decay import (
    C50_ENDS_S,
    C80_ENDS_S,
    EDT,
    MARGIN_DB,
    T20,
    T30,
    Decay,
    Span,
    decay_times,
    early_to_late,
    schroeder_decay,
)
from .edits import lengths_without_zeros, unedited_lengths
from .onsets import onsets_of
from .quantities import check_rate
from .signals import as_responses, dead_channels, excerpts, in_decibels

NAMES = ("edt", "t20", "t30", "c50", "c80", "d50", "drr")

DIRECT_WITHIN_S = 0.0025
"""The direct sound is what comes within this time of the onset."""

SHORTEST_BANDWIDTH_TIME = 16.0
"""If bandwidth times decay time is less, the time is partly the filter's own (ISO 3382-2)."""

DIRECT_UP_TO_SHARE = 0.6
"""If the direct sound takes more of a span than this, the slope depends on its exact shape."""

UNSEEN_FLOOR_DB = 5.0
"""This much more decay is needed where no floor is seen, since a short one flattens the end."""

BENT_ABOVE_RATIOS = (1.1, 1.5)
"""The limits of T30 over T20. The first holds where the response may end in unnoticed noise."""

FADED_BELOW_SHARE = 0.85
"""A room's decay never speeds up, so a late decay time under this share of the whole is a fade."""

OWN_SOUND_FROM_SHARE = 0.2
OWN_SOUND_S = 0.1
"""In this time after the onset, that share of a filter's output must lie within its octave."""


@dataclass(frozen=True)
class RoomParameters:
    """The room parameters (channel,), with NaN where a decay is too short or too noisy for one.

    `level` is the energy in dB up to the floor, `edt` and `t20` are in s, and `c50` is in dB.
    """

    level: np.ndarray
    edt: np.ndarray
    t20: np.ndarray
    c50: np.ndarray


@dataclass(frozen=True)
class Reading:
    """One parameter's `values` (channel,), and for each the reason not to trust it, or ""."""

    values: np.ndarray
    reasons: np.ndarray

    @property
    def supported(self) -> np.ndarray:
        return np.where(self.reasons == "", self.values, np.nan)


def room_parameters(
    rirs: ArrayLike,
    fs: float,
    octave: float | None = None,
    onsets: ArrayLike | None = None,
    *,
    strict: bool = True,
) -> RoomParameters:
    """Measure each channel's level, decay times and clarity, without its noise floor.

    `rirbench.parameters` has more parameters, and says why one is NaN.

    Args:
        rirs: Impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        octave: The centre of an octave in Hz, such as 1000. By default broadband.
        onsets: The sample at which each channel begins, (channel,). By default they are found.
        strict: Whether a value is NaN where too little of the decay is seen for it.

    Returns:
        `RoomParameters`.
    """
    band = Band(Trimmed.of(rirs, fs, onsets), octave)
    readings = band.decay_time(EDT), band.decay_time(T20), band.clarity(C50_ENDS_S)
    return RoomParameters(
        band.decay.level, *(x.supported if strict else x.values for x in readings)
    )


def decay_curves(
    rirs: ArrayLike, fs: float, octave: float | None = None, onsets: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return Schroeder's backward integrals, without the noise floor.

    Args:
        rirs: Impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        octave: The centre of an octave in Hz, such as 1000. By default broadband.
        onsets: The sample at which each channel begins, (channel,). By default they are found.

    Returns:
        The times (time,) in s from the onset, and the curves (channel, time) in dB, which are NaN
        in the floor.
    """
    decay = Band(Trimmed.of(rirs, fs, onsets), octave).decay
    blocks = np.arange(decay.remaining.shape[1])
    return blocks * decay.step, np.where(blocks < decay.ending.stop[:, None], decay.curves, np.nan)


@dataclass(frozen=True)
class Trimmed:
    """Responses (channel, time), with the samples (channel,) at which each begins and ends.

    A dead channel is set to 0. One that `is_edited` ends early, at a fade, a gate or a stray sound.
    """

    rirs: np.ndarray
    fs: float
    onsets: np.ndarray
    ends: np.ndarray
    is_dead: np.ndarray
    is_edited: np.ndarray

    @classmethod
    def of(cls, rirs: ArrayLike, fs: float, onsets: ArrayLike | None = None) -> "Trimmed":
        array, fs = as_responses(rirs), check_rate(fs)
        is_dead = dead_channels(array)
        if is_dead.any():
            array = np.where(is_dead[:, None], 0, array)
        starts = onsets_of(array, fs) if onsets is None else _checked_onsets(onsets, array.shape)
        ends = unedited_lengths(array, fs, starts)
        return cls(array, fs, starts, ends, is_dead, ends < lengths_without_zeros(array))

    def near_onsets(self, signals: np.ndarray, before: int, length: int) -> np.ndarray:
        return excerpts(signals, self.onsets - before, length)


def _checked_onsets(onsets: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    starts = np.atleast_1d(onsets)
    is_one_each = starts.dtype.kind in "iu" and starts.shape == shape[:1]
    if not (is_one_each and starts.min() >= 0 and starts.max() < shape[1]):
        raise InputError(
            f"onsets takes a whole number of samples for each of the {shape[0]} channels, "
            f"from 0 to {shape[1] - 1}."
        )
    return starts.astype(int)


class Band:
    """The parameters of the `octave` with that centre in Hz, or with None the broadband ones."""

    def __init__(self, responses: Trimmed, octave: float | None) -> None:
        self.responses, self.octave, fs = responses, octave, responses.fs
        self.signals, delay = self._filtered(responses.rirs[:, : responses.ends.max()])
        self.decay: Decay = schroeder_decay(
            self.signals, fs, octave, responses.onsets, responses.ends, delay, less_noise=True
        )
        self.opening = responses.near_onsets(self.signals, 0, round(OWN_SOUND_S * fs))
        self.has_own_sound = self._has_own_sound()

    def figures(self) -> dict[str, Reading]:
        c50 = self.clarity(C50_ENDS_S)
        d50 = Reading(1 / (1 + 10 ** (-c50.values / 10)), c50.reasons)
        times = map(self.decay_time, (EDT, T20, T30))
        readings = *times, c50, self.clarity(C80_ENDS_S), d50, self.direct_to_reverberant()
        return dict(zip(NAMES, readings, strict=True))

    def decay_time(self, span: Span) -> Reading:
        decay = self.decay
        seconds = self._early_decay_time() if span == EDT else decay.time(span)
        has_floor = decay.ending.noise > 0
        bandwidth = self.octave / np.sqrt(2) if self.octave else np.inf
        return self._reading(
            seconds,
            self._too_little(decay.total, span.needs + np.where(has_floor, 0, UNSEEN_FLOOR_DB)),
            (self._is_direct(span), "the direct sound covers this range"),
            (bandwidth * seconds < SHORTEST_BANDWIDTH_TIME, "the octave's filter rings as long"),
            (self._is_faded(seconds), "the decay was faded out"),
            (self._is_bent(seconds) & (span == T30), "the decay curve bends too much"),
        )

    def _is_faded(self, seconds: np.ndarray) -> np.ndarray:
        ending = self.decay.ending
        # The rate of a decay of 60 dB in `seconds`, in nepers of power a block.
        rate = np.log(1e6) * self.decay.step / seconds
        speeds_up = rate < FADED_BELOW_SHARE * ending.rate
        return self.responses.is_edited & (ending.noise == 0) & speeds_up

    def _is_bent(self, t30: np.ndarray) -> np.ndarray:
        decay = self.decay
        is_near_end = decay.fall_seen(decay.total) < T30.needs + MARGIN_DB
        limits = np.where(is_near_end & (decay.ending.noise == 0), *BENT_ABOVE_RATIOS)
        return ~self._is_direct(T20) & (t30 > limits * decay.time(T20))

    def _is_direct(self, span: Span) -> np.ndarray:
        fall = -in_decibels(self.decay.after(DIRECT_WITHIN_S), self.decay.total, floor=0)
        return fall > span.top + DIRECT_UP_TO_SHARE * (span.bottom - span.top)

    def clarity(self, seconds: float) -> Reading:
        late = self.decay.after(seconds)
        return self._reading(self.decay.clarity(seconds), self._too_little(late, MARGIN_DB))

    def direct_to_reverberant(self) -> Reading:
        """Return the ratio in dB. The direct sound is cut out before the filter can smear it."""
        responses, half_width = self.responses, round(DIRECT_WITHIN_S * self.responses.fs)
        part = responses.near_onsets(responses.rirs, half_width, 2 * half_width)
        direct = self._filtered(np.pad(part, [(0, 0), (0, self.opening.shape[1] - half_width)]))[0]
        rest = self.opening - direct[:, half_width:]
        later = self.decay.total - np.sum(self.opening**2, axis=1)
        reverberant = np.sum(rest**2, axis=1) + later
        is_low = np.full(len(part), (self.octave or np.inf) * DIRECT_WITHIN_S < 1)
        return self._reading(
            early_to_late(np.sum(direct**2, axis=1), reverberant),
            (is_low, "a period is longer than the direct sound"),
            self._too_little(reverberant, MARGIN_DB),
        )

    def _early_decay_time(self) -> np.ndarray:
        """Fit EDT to single samples, since a direct sound can take most of its span in a block."""
        decay, fs = self.decay, self.responses.fs
        blocks = 1 + np.sum(decay.curves >= -EDT.bottom, axis=1).max()
        power = self.responses.near_onsets(self.signals, 0, round(blocks * decay.step * fs)) ** 2
        power -= decay.ending.noise[:, None] / (decay.step * fs)
        remaining = decay.total[:, None] - np.cumsum(power, axis=1) + power
        return decay_times(in_decibels(remaining, decay.total[:, None], floor=0), 1 / fs, EDT)

    def _filtered(self, signals: np.ndarray) -> tuple[np.ndarray, float]:
        if self.octave is None:
            return signals, 0.0
        return band_passed(signals, self.responses.fs, self.octave)

    def _has_own_sound(self) -> np.ndarray:
        """Mark the channels that have more in this octave than the filter's skirts let through."""
        if self.octave is None:
            return np.full(len(self.opening), True)
        size = self.opening.shape[1]
        power = np.abs(fft.rfft(self.opening * np.hanning(2 * size)[size:])) ** 2
        own = power[:, octave_bins(fft.rfftfreq(size, 1 / self.responses.fs), self.octave)]
        return own.sum(axis=1) >= OWN_SOUND_FROM_SHARE * power.sum(axis=1)

    def _too_little(self, energy: np.ndarray, needed: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Object to the channels whose curves fall less than `needed` dB below `energy`."""
        needed = np.broadcast_to(needed, len(energy))
        seen = np.nan_to_num(self.decay.fall_seen(energy), nan=0, neginf=0).clip(0, needed)
        ends = np.where(self.decay.ending.noise > 0, "the noise", "the response's end")
        return seen < needed, np.array(
            [
                f"{int(fall)} dB of decay before {end}, of the {least:g} needed"
                for fall, end, least in zip(seen, ends, needed, strict=True)
            ]
        )

    def _reading(self, values: np.ndarray, *objections: tuple[np.ndarray, ArrayLike]) -> Reading:
        """Give each channel its first objection. An objection is a mask of channels and a text."""
        conditions, texts = zip(
            (self.responses.is_dead, "the channel is silent, or holds NaN"),
            (~self.has_own_sound, "the response has next to no sound in this octave"),
            (self.decay.ending.rate == 0, "no decay is seen"),
            *objections,
            (np.isnan(values), "no decay is seen"),
            strict=True,
        )
        return Reading(values, np.select(conditions, texts, ""))

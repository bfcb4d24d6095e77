"""The room parameters of ISO 3382-1, each with a test of whether the decay supports it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import fft
from numpy.typing import ArrayLike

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
    early_to_late,
    schroeder_decay,
)
from .extent import Trimmed
from .signals import excerpts, in_decibels

NAMES = ("edt", "t20", "t30", "c50", "c80", "d50", "drr")

NOTICED_FROM_SHARE, NOTICED_FROM_DB = 0.05, 1.0
"""The just-noticeable differences of a decay time, and of a ratio of energies (ISO 3382-1)."""

DIRECT_WITHIN_S = 0.0025
"""The direct sound is what comes within this time of the onset."""

FINE_S = 0.03
"""T20 and T30 are fitted to single samples for this long, and EDT throughout."""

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
    readings = map(band.figures().__getitem__, ("edt", "t20", "c50"))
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
        in the floor. Echoes are kept, as in `rirbench.parameters`.
    """
    decay = Band(Trimmed.of(rirs, fs, onsets), octave).decay
    blocks = np.arange(decay.remaining.shape[1])
    return blocks * decay.step, np.where(blocks < decay.ending.stop[:, None], decay.curves, np.nan)


class Band:
    """The parameters of the `octave` with that centre in Hz, or with None the broadband ones."""

    def __init__(self, responses: Trimmed, octave: float | None) -> None:
        self.responses, self.octave, fs = responses, octave, responses.fs
        onsets, ends, echoes = map(responses.each, ("onset", "end", "echoes"))
        self.signals, delay = self._filtered(responses.rirs[:, : ends.max()])
        self.decay: Decay = schroeder_decay(
            self.signals, fs, octave, onsets, ends, delay, less_noise=True, echoes=echoes
        )
        self.has_echo = echoes[:, 1] > onsets
        self.opening = responses.near_onsets(self.signals, 0, round(OWN_SOUND_S * fs))
        self.has_own_sound = self._has_own_sound()

    def figures(self) -> dict[str, Reading]:
        """Return every parameter by its name. One that a rival reading would change is in doubt."""
        responses, plain = self.responses, self._plain_figures()
        if responses.rivals == responses.extents:
            return plain
        rivals = Band(replace(responses, extents=responses.rivals), self.octave)._plain_figures()
        doubts = ["".join(rival.notes) for rival in responses.rivals]
        figures = {}
        for name, figure in plain.items():
            # D50 is C50 on another scale.
            ours, theirs = (x["c50" if name == "d50" else name] for x in (plain, rivals))
            noticed = NOTICED_FROM_SHARE * ours.values if name in NAMES[:3] else NOTICED_FROM_DB
            is_settled = (figure.reasons != "") | (np.abs(ours.values - theirs.values) <= noticed)
            figures[name] = Reading(figure.values, np.where(is_settled, figure.reasons, doubts))
        return figures

    def notes(self) -> list[tuple[str, ...]]:
        """Say what each channel's reading passes over or cuts."""
        # A fade that takes only noise from an octave is named in the broadband row alone.
        is_touched = (self.decay.ending.noise == 0) | (self.octave is None)
        fs = self.responses.fs
        return [
            (*extent.notes, f"a fade or gate from {extent.end / fs:.2f} s is cut off")
            if extent.is_edited and touched
            else extent.notes
            for extent, touched in zip(self.responses.extents, is_touched, strict=True)
        ]

    def _plain_figures(self) -> dict[str, Reading]:
        c50 = self.clarity(C50_ENDS_S)
        d50 = Reading(1 / (1 + 10 ** (-c50.values / 10)), c50.reasons)
        times = map(self.decay_time, (EDT, T20, T30))
        readings = *times, c50, self.clarity(C80_ENDS_S), d50, self.direct_to_reverberant()
        return dict(zip(NAMES, readings, strict=True))

    def decay_time(self, span: Span) -> Reading:
        decay = self.decay
        seconds = self._seconds(span)
        has_floor = decay.ending.noise > 0
        bandwidth = self.octave / np.sqrt(2) if self.octave else np.inf
        return self._reading(
            seconds,
            self._too_little(decay.total, span.needs + np.where(has_floor, 0, UNSEEN_FLOOR_DB)),
            (self._is_direct(span), "the direct sound covers this range"),
            (bandwidth * seconds < SHORTEST_BANDWIDTH_TIME, "the octave's filter rings as long"),
            (self._is_faded(seconds), "the decay was faded out"),
            (span == T30 and self._is_bent(seconds), "the decay curve bends too much"),
        )

    def _is_faded(self, seconds: np.ndarray) -> np.ndarray:
        ending = self.decay.ending
        # The rate of a decay of 60 dB in `seconds`, in nepers of power a block.
        rate = np.log(1e6) * self.decay.step / seconds
        speeds_up = rate < FADED_BELOW_SHARE * ending.rate
        return self.responses.each("is_edited") & (ending.noise == 0) & speeds_up

    def _is_bent(self, t30: np.ndarray) -> np.ndarray:
        decay = self.decay
        is_near_end = decay.fall_seen(decay.total) < T30.needs + MARGIN_DB
        limits = np.where(is_near_end & (decay.ending.noise == 0), *BENT_ABOVE_RATIOS)
        # An echo leaves a step in the curve, which is part of what the standard measures.
        return ~self.has_echo & ~self._is_direct(T20) & (t30 > limits * self._seconds(T20))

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

    def _seconds(self, span: Span) -> np.ndarray:
        """Return the time to fall 60 dB, at the slope of the decay curve within `span`."""
        decay = self.decay
        reached = (decay.curves >= -span.bottom).any(axis=0)
        length = min(np.flatnonzero(reached).max(initial=0) + 2, decay.curves.shape[1])
        fine = length if span == EDT else min(round(FINE_S / decay.step), length)
        samples, curves = self._curves(fine, length)
        used = (curves <= -span.top) & (curves >= -span.bottom)
        times, levels = samples / self.responses.fs, np.where(used, curves, 0)
        weights = used * np.gradient(samples)
        with np.errstate(divide="ignore", invalid="ignore"):
            lags = times - (weights @ times / weights.sum(axis=1))[:, None]
            slope = np.sum(weights * lags * levels, axis=1) / np.sum(weights * lags**2, axis=1)
            return np.where((slope < 0) & (used.sum(axis=1) > 1), -60 / slope, np.nan)

    def _curves(self, blocks: int, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Return samples (point,) within `length` blocks, and the curves (channel, point) in dB.

        The first `blocks` have a point for each sample, since a direct sound can cross much of a
        span within one block.
        """
        decay, onsets = self.decay, self.responses.each("onset")
        size = round(decay.step * self.responses.fs)
        early = onsets[:, None] % size
        power = excerpts(self.signals, onsets - onsets % size, blocks * size) ** 2
        power -= decay.ending.noise[:, None] / size
        fine = decay.total[:, None] - np.cumsum(power, axis=1) + power
        total = np.take_along_axis(fine, early, axis=1)
        fine = np.where(np.arange(blocks * size) < early, total, fine)
        samples = np.r_[np.arange(blocks * size), size * np.arange(blocks, length)]
        return samples, in_decibels(np.c_[fine, decay.remaining[:, blocks:length]], total, floor=0)

    def _filtered(self, signals: np.ndarray) -> tuple[np.ndarray, float]:
        if self.octave is None:
            return signals, 0.0
        return band_passed(signals, self.responses.fs, self.octave, is_class_1=True)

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
                if fall < least
                else ""
                for fall, end, least in zip(
                    seen.tolist(), ends.tolist(), needed.tolist(), strict=True
                )
            ]
        )

    def _reading(self, values: np.ndarray, *objections: tuple[ArrayLike, ArrayLike]) -> Reading:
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

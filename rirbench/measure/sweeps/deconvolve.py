"""`rirbench.deconvolve`: impulse responses from a recording and the sound that was played."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate
from ...acoustics.signals import as_responses, dead_channels, excerpt, in_decibels, ramp
from ...errors import InputError
from ...formats.stored_array import check_size
from . import mishaps
from .excitation import Excitation, Take

SHORTEST_RESPONSE_S = 0.01
LONGEST_RESPONSE_S = 100.0
"""This limit catches a length that was typed in ms."""

SHORTEST_SWEEP_S = 0.01
MOST_SAMPLES = 30_000_000
"""The limit for one channel and the sweep together, which are transformed whole."""

SILENT_BELOW_ENERGY_SHARE = 1e-6
ALIKE_FROM_CORRELATION = 0.9999
"""Each channel of a sweep's file must be silent beside the loudest, or correlate this well with it.
Dither may keep two copies from being equal.
"""

SPOILT_ABOVE_CLIPPED_SHARE = 0.001
"""A channel is left silent if it has more clipped samples, as a share of the excitation's."""

SAME_TIME_WITHIN_S = 0.05
"""A channel whose onset is this near the clearest channel's needs no further test."""

LEAD_S, LEAD_SHARE = 0.05, 0.02
"""Before the first onset, the shorter of this time and this share of the excitation's duration is
kept. A sweep's second harmonic comes five times as early.
"""

LEAD_FADE_SHARE = 0.1
"""The responses fade in over this share of that lead."""

HARMONICS_WITHIN_S = 2.0
ROOM_RINGS_S = 5.0
"""The least-squares fit covers the harmonics before the onset and the decay after it, or they would
count as noise.
"""

LAST_SHARE = 0.25
"""The noise is measured in this last share of a response."""

STILL_FALLING_DB = 1.0
RINGS_ABOVE_ENERGY_SHARE = 1e-4
"""The room still rings if the last quarter of the responses is 1 dB quieter than the one before it,
and has more than this share of their energy.
"""

RINGING_PERIODS = 4
"""A limited band rings for this long before its onset, in units of 1 over the bandwidth."""

MISSED_NOISE_UP_TO_SHARE = 1e-4
MISSED_SWEEP_UP_TO_SHARE = 0.15
"""The shares of an excitation's energy that may be played before the recorder starts. A sweep whose
beginning was not recorded only loses the frequencies there.
"""

MISSED_FADE_S = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Deconvolved:
    """Impulse responses from a recording, and what was found on the way.

    `warnings()` returns a sentence on each mishap.

    Attributes:
        rirs: The impulse responses, (channel, time).
        fs: The sampling rate, in Hz.
        latency: The time from the sweep's first sample to the first onset, in s by the recording's
            clock.
        start: The time at which `rirs` begins on that scale, in s. It is 0, unless the recorder
            was started too late.
        seconds: The length of `rirs` after the first onset, in s.
        band: The sweep's (lowest, highest) frequency, in Hz.
        peak_to_noise: Each channel's peak-to-noise ratio in dB, or NaN for a silenced channel.
        clipped: The channels that clipped, counted from 0.
        silenced: The channels that were set to 0, because they were dead, lacked the sweep, or
            clipped too much.
        is_cut_short: Whether the recording ended before the room had fallen silent.
        has_gaps: Whether the sweep's spectrum has gaps, as music's does. Distortion then spoils the
            responses more than `peak_to_noise` shows.
    """

    rirs: np.ndarray
    fs: float
    latency: float
    start: float
    band: tuple[float, float]
    peak_to_noise: np.ndarray
    clipped: list[int]
    silenced: list[int]
    is_cut_short: bool
    has_gaps: bool

    @property
    def seconds(self) -> float:
        """The responses' length after the first onset, in s."""
        return self.start + self.rirs.shape[1] / self.fs - self.latency

    def warnings(self, numbers: Sequence[int] | None = None) -> list[str]:
        """Return a sentence on each mishap. The channels have these `numbers`, or count from 0."""
        names = np.arange(len(self.rirs)) if numbers is None else np.array(numbers)
        clipped, silenced = set(self.clipped), set(self.silenced)
        kinds = {
            "Dead or without the sweep, and left silent": silenced - clipped,
            "Clipped, and left silent": silenced & clipped,
            "Clipped in a few samples, and kept": clipped - silenced,
        }
        lines = [
            f"{kind}: channel{'s' if len(rows) > 1 else ''} "
            f"{', '.join(map(str, names[sorted(rows)]))}."
            for kind, rows in kinds.items()
            if rows
        ]
        if self.start:
            lines.append(
                "The recorder was started after the sweep's file. "
                f"All channels were delayed by {-self.start:.4f} s to hold their beginning."
            )
        if self.is_cut_short:
            lines.append(
                f"The recording is too short: it ends {self.seconds:.2f} s after the sweep, while "
                "the room still rings. The responses end there too."
            )
        if self.has_gaps:
            lines.append(
                "What was played has gaps in its spectrum, as music has. Slight distortion then "
                "spoils the responses unseen: confirm their room parameters with a sweep."
            )
        return lines


def deconvolve(
    recording: ArrayLike, sweep: ArrayLike, fs: float, seconds: float = 2.0, *, full: bool = False
) -> Any:
    """Turn a recording of a sweep into impulse responses.

    Time 0 is the recording's, so the latency and the delays between the channels stay. A channel
    that is dead, lacks the sweep or clipped badly comes back as zeros, with a warning.

    Args:
        recording: The recorded signals, (channel, time).
        sweep: The sound that was played (time,), with all its repeats: a sweep, a maximum length
            sequence, noise or music.
        fs: The sampling rate of both, in Hz.
        seconds: The length of the responses after the first onset, if the recording lasts so long.
        full: Whether to return the latency, the band and each channel's peak-to-noise ratio too.

    Returns:
        The responses (channel, time), or with `full` a `Deconvolved`.

    Raises:
        InputError: If no channel holds the sweep, or the recording ends during it.

    Examples:
        >>> from scipy.signal import chirp
        >>> sweep = chirp(np.arange(16_000) / 8000, 20, 2, 3900, "logarithmic")
        >>> recording = np.pad(sweep, (80, 8000))[None]
        >>> int(rirbench.deconvolve(recording, sweep, 8000, seconds=0.5).argmax())
        80
    """
    if not SHORTEST_RESPONSE_S <= seconds <= LONGEST_RESPONSE_S:
        raise InputError(
            f"A length of {seconds:g} is out of range: it is in seconds, "
            f"{SHORTEST_RESPONSE_S:g} to {LONGEST_RESPONSE_S:g}."
        )
    heard, fs = _signals("recording", recording), check_rate(fs)
    sweeps = _signals("sweep", sweep)
    check_size("The recording", heard.size)
    check_size("A channel, with the sweep,", heard.shape[1] + sweeps.shape[1], most=MOST_SAMPLES)
    if sweeps.shape[1] < SHORTEST_SWEEP_S * fs:
        raise InputError(f"The sweep has only {sweeps.shape[1]} samples.")
    result = _deconvolved(heard, _one_sweep(sweeps), fs, seconds)
    if full:
        return result
    for warning in result.warnings():
        log.warning(warning)
    return result.rirs


def _signals(name: str, signals: ArrayLike) -> np.ndarray:
    try:
        return as_responses(signals)
    except InputError as error:
        raise InputError(f"The {name} cannot be used. {error}") from error


def _one_sweep(channels: np.ndarray) -> np.ndarray:
    """Return the sweep's loudest channel, if each of the others is silent or a copy of it."""
    if not np.isfinite(channels).all():
        raise InputError("The sweep holds NaN or infinite values.")
    if not np.ptp(channels, axis=1).any():
        raise InputError("The sweep is silent.")
    scaled = channels / np.abs(channels).max()
    energies = np.sum(scaled**2, axis=1)
    loudest = energies.argmax()
    sounding = energies > SILENT_BELOW_ENERGY_SHARE * energies[loudest]
    products = np.abs(scaled[sounding] @ scaled[loudest])
    if (products < ALIKE_FROM_CORRELATION * np.sqrt(energies[sounding] * energies[loudest])).any():
        raise InputError(
            f"The sweep has {sounding.sum()} channels that differ. Give only the one that was "
            "played. Or are the recording and the sweep swapped?"
        )
    return channels[loudest]


def _deconvolved(heard: np.ndarray, sweep: np.ndarray, fs: float, seconds: float) -> Deconvolved:
    """Deconvolve the checked recording `heard` (channel, time) by the `sweep` (time,)."""
    samples, gain = heard.shape[1], np.abs(sweep).max()
    excitation = Excitation(sweep / gain, fs, samples)
    takes, clipped = _usable_takes(heard, excitation)
    onset = _first_onset(takes, excitation)
    if -onset > excitation.start:
        excitation = Excitation(_recorded_part(excitation, -onset), fs, samples)
        takes = {row: Take(heard[row], excitation) for row in takes}

    # Beyond this lag, the recording lacks the room's answer to the excitation's end.
    complete = samples - excitation.stop + 1
    if complete - onset < SHORTEST_RESPONSE_S * fs:
        needed = (onset + excitation.stop) / fs + SHORTEST_RESPONSE_S
        raise InputError(
            f"The recording is too short: it ends at {samples / fs:.2f} s, and the sweep needs "
            f"{needed:.2f} s. Record on past that, until the room is silent."
        )
    lead = round(min(LEAD_S * fs, LEAD_SHARE * excitation.duration))
    asked = onset + round(seconds * fs)
    stop = min(complete, max(asked, onset + round(ROOM_RINGS_S * fs)))
    found = _responses(excitation, list(takes.values()), onset - lead, stop)
    found[:, :lead] *= ramp(np.arange(lead), 0, LEAD_FADE_SHARE * lead)

    start = 0 if onset >= 0 else onset - lead
    rirs = np.zeros((len(heard), min(asked, complete) - start))
    ratios = np.full(len(heard), np.nan)
    for (row, take), rir in zip(takes.items(), found, strict=True):
        rirs[row] = excerpt(rir, start - (onset - lead), rirs.shape[1]) * (take.gain / gain)
        ratios[row] = _peak_to_noise(rir)
    return Deconvolved(
        rirs=rirs,
        fs=fs,
        latency=onset / fs,
        start=start / fs,
        band=excitation.band,
        peak_to_noise=ratios,
        clipped=clipped,
        silenced=[row for row in range(len(heard)) if row not in takes],
        is_cut_short=complete < asked and _still_rings(found[:, lead:]),
        has_gaps=excitation.has_gaps,
    )


def _usable_takes(recording: np.ndarray, sweep: Excitation) -> tuple[dict[int, Take], list[int]]:
    """Return the takes that give a true response, by their rows, and the rows that clipped.

    Raise `InputError`, with the likely cause, if no channel gives a true response.
    """
    live = np.flatnonzero(~dead_channels(recording)).tolist()
    if not live:
        raise InputError("The recording does not hold the sweep: every channel is silent or NaN.")
    takes = {row: Take(recording[row], sweep) for row in live}
    clipped = {row: mishaps.clipped_samples(recording[row]) / sweep.duration for row in live}
    clearest = sorted(live, key=lambda row: -takes[row].clearness)
    unspoilt = [row for row in clearest if clipped[row] <= SPOILT_ABOVE_CLIPPED_SHARE]
    best = next((takes[row] for row in unspoilt if mishaps.is_response(takes[row])), None)
    if best is None and len(unspoilt) < len(live):
        least = min(share for share in clipped.values() if share > SPOILT_ABOVE_CLIPPED_SHARE)
        raise InputError(
            f"The recording clipped: at least {least:.2%} of the sweep is cut off, so the "
            "responses would be wrong. Record again at a lower level."
        )
    _check_holds_sweep(best or takes[clearest[0]], is_response=best is not None)
    assert best

    def holds_sweep(take: Take) -> bool:
        # A click or a knock has a peak too, but seldom at the same time as the best channel.
        is_near = abs(take.onset - best.onset) < SAME_TIME_WITHIN_S * sweep.fs
        return take.is_heard and (is_near or mishaps.is_response(take))

    usable = {row: takes[row] for row in sorted(unspoilt) if holds_sweep(takes[row])}
    return usable, [row for row in live if clipped[row]]


def _check_holds_sweep(take: Take, *, is_response: bool) -> None:
    """Raise `InputError` unless the best take holds the whole sweep, once and at its own speed."""
    fs, duration = take.excitation.fs, take.excitation.duration
    if (take.onset < 0 or not is_response) and mishaps.are_swapped(take):
        raise InputError(
            "The recording and the sweep are swapped: it is the sweep that has been through a room."
        )
    if len(take.raw) < (1 - MISSED_SWEEP_UP_TO_SHARE) * duration:
        raise InputError(
            f"The recording is too short: it lasts {len(take.raw) / fs:.2f} s, and the sweep "
            f"{duration / fs:.2f} s."
        )
    if not is_response:
        raise InputError(
            "The recording does not hold this sweep: no response stands clear of the rest. Was "
            "another sound played, or this one at another sampling rate, or too quietly?"
        )
    if mishaps.repeats(take):
        raise InputError(
            "The recording does not hold this sweep just once. The sweep must have exactly the "
            "repeats that were recorded, and both must keep one clock."
        )
    if seconds := mishaps.slip(take):
        raise InputError(
            "The recording does not hold this sweep as it is: there it runs about "
            f"{1000 * abs(seconds):.3g} ms {'longer' if seconds > 0 else 'shorter'}, which would "
            "smear the responses. Was another sweep played, or do the player and the recorder "
            "differ in their clocks or sampling rates?"
        )


def _first_onset(takes: dict[int, Take], excitation: Excitation) -> int:
    """Return the lag of the earliest onset in any channel, in samples."""
    onset, (low, high) = min(take.onset for take in takes.values()), excitation.band
    # With no latency at all, the limited band rings a little before time 0.
    return 0 if -RINGING_PERIODS * excitation.fs < onset * (high - low) < 0 else onset


def _recorded_part(excitation: Excitation, missed: int) -> np.ndarray:
    """Return the excitation without the `missed` samples, played before the recorder started."""
    share = excitation.played[min(missed, len(excitation.played) - 1)]
    if share > (MISSED_NOISE_UP_TO_SHARE if excitation.is_rough else MISSED_SWEEP_UP_TO_SHARE):
        late = (missed - excitation.start) / excitation.fs
        raise InputError(
            f"The recording is too short: it begins {late:.3f} s after the sweep does. Start the "
            "recorder first."
        )
    if excitation.is_rough:
        return excitation.sound
    fade = ramp(np.arange(len(excitation.sound)), missed, missed + MISSED_FADE_S * excitation.fs)
    return excitation.sound * fade


def _responses(excitation: Excitation, takes: list[Take], start: int, stop: int) -> np.ndarray:
    """Return the responses (channel, lag), from the lag `start` to `stop`."""
    if not excitation.is_rough:
        return np.array([take.between(start, stop) for take in takes])
    before = min(round(HARMONICS_WITHIN_S * excitation.fs), excitation.duration // 4)
    recordings = np.array([take.recording for take in takes])
    return excitation.fitted(recordings, np.arange(start - before, stop))[:, before:]


def _peak_to_noise(rir: np.ndarray) -> float:
    noise = rir[-round(LAST_SHARE * len(rir)) :]
    return -float(in_decibels(np.mean((noise / np.abs(rir).max()) ** 2)))


def _still_rings(rirs: np.ndarray) -> bool:
    """Tell whether the level still falls at the end, and is not yet negligible."""
    power, count = np.sum(rirs**2, axis=0), round(LAST_SHARE * rirs.shape[1])
    earlier, last = power[-2 * count : -count].sum(), power[-count:].sum()
    is_falling = earlier > 10 ** (STILL_FALLING_DB / 10) * last
    return bool(is_falling and last > RINGS_ABOVE_ENERGY_SHARE * power.sum())

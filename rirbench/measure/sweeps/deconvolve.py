"""`rirbench.deconvolve`: impulse responses from a recording and the sound that was played."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.quantities import check_rate
from ...acoustics.signals import as_responses, dead_channels, excerpt, in_decibels, ramp
from ...errors import InputError
from ...formats.stored_array import check_size
from . import bands, mishaps, residual
from .excitation import Excitation
from .length import sounding_samples, still_rings
from .take import Take

SHORTEST_RESPONSE_S = 0.01
LONGEST_RESPONSE_S = 100.0
"""This limit catches a length that was typed in ms."""

USUAL_RESPONSE_S, WITH_FLOOR_RATIO = 2.0, 1.5
"""By default the responses last 2 s, or 1.5 times as long as anything stands clear of the noise."""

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

ECHO_BELOW_SHARE = 0.5
"""A sound that comes a whole sweep later may be an echo if it has under this share of the peak."""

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
        band: The sweep's (lowest, highest) frequency, in Hz, as far as it was played.
        peak_to_noise: Each channel's peak-to-noise ratio in dB, or NaN for a silenced channel.
        clipped: The channels that clipped, counted from 0.
        silenced: The channels that were set to 0, because they were dead, lacked the sweep, or
            clipped too much.
        is_cut_short: Whether the recording ended before the room had fallen silent.
        has_gaps: Whether the sweep's spectrum has gaps, as music's does. Distortion then spoils the
            responses more than `peak_to_noise` shows.
        doubts: A sentence on each check that the responses failed, and on any sound that
            `seconds` cut off.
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
    doubts: list[str] = field(default_factory=list)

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
        return lines + self.doubts


def deconvolve(
    recording: ArrayLike,
    sweep: ArrayLike,
    fs: float,
    seconds: float | None = None,
    *,
    full: bool = False,
) -> Any:
    """Turn a recording of a sweep into impulse responses.

    Time 0 is the recording's, so the latency and the delays between the channels stay. A channel
    that is dead, lacks the sweep or clipped badly comes back as zeros, with a warning. There is a
    warning too if the responses do not explain the recording, or if their bands are not all there
    and on time, as after a lost buffer or a playback that stopped.

    Args:
        recording: The recorded signals, (channel, time).
        sweep: The sound that was played (time,), with all its repeats: a sweep, a maximum length
            sequence, noise or music.
        fs: The sampling rate of both, in Hz.
        seconds: The length of the responses after the first onset, if the recording lasts so long.
            By default it is 2 s, or longer if a decay or an echo still stands clear of the noise.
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
    if seconds is not None and not SHORTEST_RESPONSE_S <= seconds <= LONGEST_RESPONSE_S:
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
    result = _deconvolved(heard, _one_sweep(_without_offset(sweeps, fs)), fs, seconds)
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


def _without_offset(sweeps: np.ndarray, fs: float) -> np.ndarray:
    """Subtract from `sweeps` (channel, time) the value at which each rests, before or after it."""
    count = round(SHORTEST_SWEEP_S * fs)
    for end in sweeps[:, :count], sweeps[:, -count:]:
        if end.any() and (end == end[:, :1]).all():
            return sweeps - end[:, :1]
    return sweeps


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


def _deconvolved(
    heard: np.ndarray, sweep: np.ndarray, fs: float, seconds: float | None
) -> Deconvolved:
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
    first, length = onset - lead, round((seconds or USUAL_RESPONSE_S) * fs)
    found, sounding = _until_silent(list(takes.values()), first, onset, length, complete)
    found[:, :lead] *= ramp(np.arange(lead), 0, LEAD_FADE_SHARE * lead)
    band, doubts = _checked(list(takes.values()), found, first)
    if seconds is None:
        length = max(length, round(WITH_FLOOR_RATIO * sounding))
    elif length < sounding:
        doubts.append(
            f"The responses were cut off after {seconds:g} s, but sound stands clear of the noise "
            f"for {sounding / fs:.2f} s. Give no length in seconds to keep it all."
        )

    start = 0 if onset >= 0 else first
    rirs = np.zeros((len(heard), min(onset + length, complete) - start))
    ratios = np.full(len(heard), np.nan)
    for (row, take), rir in zip(takes.items(), found, strict=True):
        rirs[row] = excerpt(rir, start - first, rirs.shape[1]) * (take.gain / gain)
        ratios[row] = _peak_to_noise(rir)
    return Deconvolved(
        rirs=rirs,
        fs=fs,
        latency=onset / fs,
        start=start / fs,
        band=band,
        peak_to_noise=ratios,
        clipped=clipped,
        silenced=[row for row in range(len(heard)) if row not in takes],
        is_cut_short=complete < onset + length and still_rings(found[:, lead:], fs),
        has_gaps=excitation.has_gaps,
        doubts=doubts,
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
    """Raise `InputError` unless the best take holds the whole sweep."""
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


def _checked(
    takes: list[Take], rirs: np.ndarray, first: int
) -> tuple[tuple[float, float], list[str]]:
    """Check the `takes`' responses `rirs` (channel, lag), which begin at the lag `first`.

    Return the band that they hold in Hz, and a sentence on each doubt. Raise `InputError` if they
    are surely wrong.
    """
    best = max(takes, key=lambda take: take.clearness)
    excitation, doubts = best.excitation, _repeat(best)
    # To save time, all channels are checked as one sum, in which each one's mishap shows too.
    # The best counts twice, so that two of opposite polarity cannot cancel.
    recording, rir = 2 * best.recording, rirs[takes.index(best)] + rirs.sum(axis=0)
    for take in (take for take in takes if take is not best):
        recording += take.recording
    doubts += residual.unexplained(recording, rir, first, excitation)
    if excitation.is_rough:
        return excitation.band, doubts
    band, missing = bands.missing(best)
    return band, doubts + missing + bands.out_of_time(best, band)


def _repeat(take: Take) -> list[str]:
    """Name a sound that is a whole sweep away from the peak, or refuse it if it is no echo."""
    if not (found := take.repeat()):
        return []
    lag, share = found
    if share < ECHO_BELOW_SHARE and not bands.is_copy(take, lag, share):
        return []
    seconds = (lag - take.peak_at) / take.excitation.fs
    if seconds < 0 or share >= ECHO_BELOW_SHARE:
        raise InputError(
            "The recording does not hold this sweep just once. The sweep must have exactly the "
            "repeats that were recorded, and both must keep one clock."
        )
    return [
        f"The sweep is heard again {seconds:.2f} s later, {-20 * np.log10(share):.0f} dB weaker. "
        "Unless that is an echo, the responses are wrong: cut the recording before it."
    ]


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


def _until_silent(
    takes: list[Take], first: int, onset: int, length: int, complete: int
) -> tuple[np.ndarray, int]:
    """Return the responses (channel, lag), and for how many samples after the `onset` they sound.

    They begin at the lag `first`, last at least `length` samples after the onset, and go on into
    the noise, but never beyond the lag `complete`.
    """
    excitation = takes[0].excitation
    fs, longest = excitation.fs, min(complete - onset, round(LONGEST_RESPONSE_S * excitation.fs))
    length = max(length, round(ROOM_RINGS_S * fs))
    # A fit is slow, so it covers only as much as turns out to be needed.
    searched = min(length, longest) if excitation.is_rough else longest
    while True:
        found = _responses(excitation, takes, first, onset + searched)
        sounding = max(sounding_samples(rir[onset - first :], fs) for rir in found)
        needed = max(length, round(WITH_FLOOR_RATIO * sounding))
        if needed <= searched or searched == longest:
            return found[:, : onset - first + needed], sounding
        searched = min(2 * searched, longest)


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

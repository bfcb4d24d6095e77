"""From a recording and the sound that was played to impulse responses, or to the reason why not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...acoustics.signals import dead_channels, excerpt, in_decibels, ramp
from ...errors import InputError
from . import mishaps
from .excitation import Excitation
from .takes import Take

SPOILT_ABOVE_CLIPPED_SHARE = 0.001
"""Of the excitation's samples. A channel with more is left silent."""

SAME_TIME_WITHIN_S = 0.05

LEAD_S, LEAD_SHARE = 0.05, 0.02
"""What is kept before the first onset: the less of that time, and that share of the excitation's.
A sweep's second harmonic comes five times as early."""

LEAD_FADE_SHARE = 0.1
HARMONICS_WITHIN_S = 2.0
ROOM_RINGS_S = 5.0
"""Least squares must explain both, or they would count as noise."""

SHORTEST_RESPONSE_S = 0.01
LAST_SHARE = 0.25
"""Of the response. Its noise is measured there."""

STILL_FALLING_DB = 1.0
RINGS_ABOVE_ENERGY_SHARE = 1e-4
RINGING_PERIODS = 4

MISSED_NOISE_UP_TO_SHARE = 1e-4
MISSED_SWEEP_UP_TO_SHARE = 0.15
"""Of its energy. A sweep whose beginning was not recorded only loses the frequencies there."""

MISSED_FADE_S = 0.05


@dataclass(frozen=True)
class Deconvolved:
    """Impulse responses from a recording, and what was found on the way.

    `warnings()` gives a sentence on each mishap.

    Attributes:
        rirs: (channel, time).
        fs: In Hz.
        latency: From the sweep's first sample to the first onset, in s by the recording's clock.
        start: Where `rirs` begins on that scale, in s: 0, unless the recorder was started too late.
        seconds: How long `rirs` goes on after that onset.
        band: The sweep's (lowest, highest) frequency, in Hz.
        peak_to_noise: (channel,), in dB. NaN for a silenced channel.
        clipped: The channels that clipped, from 0.
        silenced: Those that are all 0: they were dead, lacked the sweep, or clipped too much.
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
        """The responses' length after the first onset."""
        return self.start + self.rirs.shape[1] / self.fs - self.latency

    def warnings(self, numbers: Sequence[int] | None = None) -> list[str]:
        """In words. The channels are called by their `numbers`, or else count from 0."""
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


def deconvolved(recording: np.ndarray, sweep: np.ndarray, fs: float, seconds: float) -> Deconvolved:
    """`recording` is (channel, time) and `sweep` (time,). `seconds` count from the first onset."""
    samples, gain = recording.shape[1], np.abs(sweep).max()
    excitation = Excitation(sweep / gain, fs, samples)
    takes, clipped = _usable_takes(recording, excitation)
    onset = _first_onset(takes, excitation)
    if -onset > excitation.start:
        excitation = Excitation(_recorded_part(excitation, -onset), fs, samples)
        takes = {row: Take(recording[row], excitation) for row in takes}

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
    rirs = np.zeros((len(recording), min(asked, complete) - start))
    ratios = np.full(len(recording), np.nan)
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
        silenced=[row for row in range(len(recording)) if row not in takes],
        is_cut_short=complete < asked and _still_rings(found[:, lead:]),
        has_gaps=excitation.has_gaps,
    )


def _usable_takes(recording: np.ndarray, sweep: Excitation) -> tuple[dict[int, Take], list[int]]:
    """The channels that give a true response, of which there must be one, and those that clip."""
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
        """A click or a knock has a peak too, but seldom at the same time as the best channel."""
        is_near = abs(take.onset - best.onset) < SAME_TIME_WITHIN_S * sweep.fs
        return take.is_heard and (is_near or mishaps.is_response(take))

    usable = {row: takes[row] for row in sorted(unspoilt) if holds_sweep(takes[row])}
    return usable, [row for row in live if clipped[row]]


def _check_holds_sweep(take: Take, *, is_response: bool) -> None:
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
    onset, (low, high) = min(take.onset for take in takes.values()), excitation.band
    # With no latency at all, the limited band rings a little before time 0.
    return 0 if -RINGING_PERIODS * excitation.fs < onset * (high - low) < 0 else onset


def _recorded_part(excitation: Excitation, missed: int) -> np.ndarray:
    """The excitation without the samples that were played before the recorder started."""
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
    """(channel, lag), from the lag `start` to `stop`."""
    if not excitation.is_rough:
        return np.array([take.between(start, stop) for take in takes])
    before = min(round(HARMONICS_WITHIN_S * excitation.fs), excitation.duration // 4)
    recordings = np.array([take.recording for take in takes])
    return excitation.fitted(recordings, np.arange(start - before, stop))[:, before:]


def _peak_to_noise(rir: np.ndarray) -> float:
    noise = rir[-round(LAST_SHARE * len(rir)) :]
    return -float(in_decibels(np.mean((noise / np.abs(rir).max()) ** 2)))


def _still_rings(rirs: np.ndarray) -> bool:
    """Whether the level still falls at the end, and is not yet negligible."""
    power, count = np.sum(rirs**2, axis=0), round(LAST_SHARE * rirs.shape[1])
    earlier, last = power[-2 * count : -count].sum(), power[-count:].sum()
    is_falling = earlier > 10 ** (STILL_FALLING_DB / 10) * last
    return bool(is_falling and last > RINGS_ABOVE_ENERGY_SHARE * power.sum())

"""The part of a response that its room parameters are read from, and what is left out of it.

The standard's plain reading is the default. Whatever is passed over or cut gets a note. Where two
readings are plausible, both are kept, so that their parameters can be compared.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .echoes import APART_FROM_S, Kind, later_sounds
from .edits import lengths_without_zeros, unedited_length, without_offset
from .onsets import LONGEST_PAUSE_S, LOUD_FROM_SHARE, RINGING_SAMPLES, loud_samples, onsets_of
from .quantities import check_rate
from .signals import as_responses, dead_channels, excerpts, in_decibels

WEAK_BELOW_DB = -6.0
"""An earlier sound is weak if it has less energy than this, relative to all that follows it."""

IN_NOISE_WITHIN_DB, DIED_AFTER_FALL_DB = 3.0, 60.0
"""A sound has died once it is this near to the noise, or has fallen this far."""

SETTLED_AFTER_FALL_DB, SETTLED_BELOW_SHARE = 12.0, 0.2
"""It has also died if it falls this far in half of a pause, and then by under this share of that.
A distorted sweep leaves such a floor of its own before the response."""

STRAY_BEGINS_EARLY_S = 0.02
"""A stray sound is cut this long before its level has risen, since it may build up."""

NAMED_FROM_SHARE = 0.01
"""An earlier sound is named from this share of the peak's amplitude, if it is clear of the noise.
"""


@dataclass(frozen=True)
class Extent:
    """One reading of one response. Times are in samples from the start of the file.

    `echoes` holds the starts of the first and the last echo, or the onset if there is none.
    `is_edited` says that a fade or a gate begins at `end`. The `notes` say what was left out.
    """

    onset: int
    end: int
    echoes: tuple[int, int]
    is_edited: bool
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Trimmed:
    """Responses (channel, time) without their offsets, and the extent of each.

    A dead channel is set to 0. `rivals` holds each channel's second plausible reading, or its first
    again. The notes of a rival say what is in doubt.
    """

    rirs: np.ndarray
    fs: float
    is_dead: np.ndarray
    extents: list[Extent]
    rivals: list[Extent]

    @classmethod
    def of(cls, rirs: ArrayLike, fs: float, onsets: ArrayLike | None = None) -> "Trimmed":
        array, fs = as_responses(rirs), check_rate(fs)
        is_dead = dead_channels(array)
        array = np.array([without_offset(rir) for rir in np.where(is_dead[:, None], 0.0, array)])
        given = [None] * len(array) if onsets is None else _checked_onsets(onsets, array.shape)
        pairs = [_readings(rir, fs, onset) for rir, onset in zip(array, given, strict=True)]
        return cls(array, fs, is_dead, [pair[0] for pair in pairs], [pair[1] for pair in pairs])

    def each(self, field: str) -> np.ndarray:
        """Return that field of every channel's `Extent`, (channel, ...)."""
        return np.array([getattr(extent, field) for extent in self.extents])

    def near_onsets(self, signals: np.ndarray, before: int, length: int) -> np.ndarray:
        return excerpts(signals, self.each("onset") - before, length)


def _checked_onsets(onsets: ArrayLike, shape: tuple[int, ...]) -> list[int]:
    starts = np.atleast_1d(onsets)
    is_one_each = starts.dtype.kind in "iu" and starts.shape == shape[:1]
    if not (is_one_each and starts.min() >= 0 and starts.max() < shape[1]):
        raise InputError(
            f"onsets takes a whole number of samples for each of the {shape[0]} channels, "
            f"from 0 to {shape[1] - 1}."
        )
    return list(map(int, starts))


def _readings(rir: np.ndarray, fs: float, given: int | None) -> tuple[Extent, Extent]:
    """Return the plainest reading of `rir` (time,), and its rival or the same again."""
    onset, rival_onset, notes = _beginning(rir, fs) if given is None else (given, given, ())
    length = int(lengths_without_zeros(rir[None])[0])
    sounds = later_sounds(rir[onset:length], fs)

    def extent(cuts: tuple[Kind, ...]) -> Extent:
        """Read the response up to the first sound of one of those kinds."""
        starts, stop, said = [], length, list(notes)
        for sound in sounds:
            at = onset + sound.start
            if sound.kind in cuts:
                stop = at - round(STRAY_BEGINS_EARLY_S * fs)
                said.append(f"a stray sound at {at / fs:.2f} s is cut off")
                break
            if sound.kind == Kind.ODD_ECHO:
                said.append(f"a sound at {at / fs:.2f} s lacks the room's decay, but is kept")
            starts.append(at)
        first, last = (starts[0], starts[-1]) if starts else (onset, onset)
        end = last + unedited_length(rir[last:stop], fs)
        return Extent(onset, end, (first, last), end < stop, tuple(said))

    plain = rival = extent((Kind.STRAY,))
    doubts = [onset + sound.start for sound in sounds if sound.kind == Kind.DOUBTFUL]
    if doubts and doubts[0] < plain.end:
        doubt = f"the sound at {doubts[0] / fs:.2f} s may be an echo or a stray sound"
        cut = extent((Kind.STRAY, Kind.DOUBTFUL))
        # No echo comes after the response was faded or padded.
        plain, rival = (cut, cut) if cut.is_edited else (plain, replace(cut, notes=(doubt,)))
    if given is None and sounds and _is_click(rir[onset:], sounds[0].start, fs):
        later = onset + sounds[0].start - round(STRAY_BEGINS_EARLY_S * fs)
        rival_onset = later + int(onsets_of(rir[later:], fs))
    if rival_onset != onset:
        doubt = f"the sound at {onset / fs:.2f} s may be the direct sound or a click"
        rival = replace(rival, onset=rival_onset, notes=(doubt,))
    return plain, rival


def _is_click(decay: np.ndarray, second: int, fs: float) -> bool:
    """Tell whether `decay` (time,) begins with a weak, dry sound, long before the `second` one."""
    if second < APART_FROM_S * fs:
        return False
    window = round(LONGEST_PAUSE_S * fs / 2)
    gap = np.median(decay[: (second // window - 1) * window].reshape(-1, window) ** 2, axis=1)
    noise = np.median(decay[-len(decay) // 10 :] ** 2)
    is_dry = in_decibels(gap.max()) <= in_decibels(noise) + 2 * IN_NOISE_WITHIN_DB
    return bool(is_dry) and _is_weak_before(decay, second)


def _is_weak_before(rir: np.ndarray, at: int) -> bool:
    return bool(in_decibels(rir[:at] @ rir[:at], rir[at:] @ rir[at:]) < WEAK_BELOW_DB)


def _beginning(rir: np.ndarray, fs: float) -> tuple[int, int, tuple[str, ...]]:
    """Return the onset of `rir` (time,), a rival onset or the same again, and any notes.

    The onset is the first loud sample, as in ISO 3382-1. Only a weak sound that has died before
    the next is passed over.
    """
    # The metrics' onset passes over more, so it is the latest that can be right.
    latest, pause = int(onsets_of(rir, fs)), round(LONGEST_PAUSE_S * fs)
    size = np.abs(rir)
    peak = size.max()
    is_first = size[: max(latest - RINGING_SAMPLES, 0)].max(initial=0) <= LOUD_FROM_SHARE * peak
    if is_first and size[: max(latest - pause, 0)].max(initial=0) <= NAMED_FROM_SHARE * peak:
        return latest, latest, ()
    size /= peak
    loud, noise, clear = loud_samples(rir / peak)
    loud = np.r_[loud[loud < latest - RINGING_SAMPLES], latest]
    onset = int(loud[0])
    for at in loud[1:][np.diff(loud) > pause]:
        if _is_weak_before(rir, at) and _has_died(size[onset:at], pause // 2, noise):
            onset = int(at)

    notes, earlier = [], size[: max(onset - pause, 0)]
    if earlier.max(initial=0) > max(clear, NAMED_FROM_SHARE):
        notes.append(f"an earlier, weaker sound at {earlier.argmax() / fs:.2f} s is passed over")
    if latest - onset > pause and _is_weak_before(rir, latest):
        notes.append(
            f"the onset is a weak sound, {(latest - onset) / fs:.2f} s before the main one"
        )
    return onset, latest if latest - onset <= pause else onset, tuple(notes)


def _has_died(size: np.ndarray, window: int, noise: float) -> bool:
    """Tell whether a sound with the magnitudes `size` (time,) has died by its last `window`."""
    # Medians are of the reverberation, and not of the arrivals in it.
    starts = np.linspace(0, len(size) - window, 3).astype(int)
    first, middle, last = (in_decibels(np.median(size[x : x + window]) ** 2) for x in starts)
    fall = first - middle
    has_settled = fall > SETTLED_AFTER_FALL_DB and middle - last < SETTLED_BELOW_SHARE * fall
    floor = max(in_decibels(noise**2) + IN_NOISE_WITHIN_DB, first - DIED_AFTER_FALL_DB)
    return bool(has_settled or last <= floor)

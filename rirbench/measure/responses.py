"""Checking that signals are impulse responses, and not a recording of some sound in a room.

A response starts once, at all frequencies together, has no pitch, and dies away but for its
echoes. A channel that breaks none of these rules is taken as a response. `tools/sweep_trials.py`
counts the mistakes.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view

from ..acoustics.echoes import USUAL_ECHO_UP_TO_S, later_sounds
from ..acoustics.quantities import check_rate
from ..acoustics.signals import dead_channels, excerpt, in_decibels
from ..errors import InputError

MOST_CHANNELS_TESTED = 7
REFUSED_ABOVE_SHARE = 2 / 3
"""More than this share of the tested channels must look like recordings, so that a few that hum or
hiss are outvoted.
"""

SHORTEST_TESTED_S = 0.2
"""A shorter stretch of noise could be the start of a long decay, so it passes."""

BLOCK_S = 0.01
LOUD_FROM_SHARES = (0.4, 0.6)
"""A block is loud from these shares of the peak's amplitude: the first over a quiet background, and
the second over the loudest background.
"""

LOUD_FROM_BACKGROUND_RATIO = 1.7
"""Between those limits, a loud block's peak is this many times the median block's. Noise alone
seldom reaches that.
"""

SLOWEST_DECAY_DB_PER_S = 6.0
"""No room decays more slowly than this, which is a T60 of 10 s."""

MOST_LOUD_ECHOES = 2
"""A response may start loudly again so many times within a second, or once if it has no clear
direct sound. With one, a lone echo may come at any time. More starts are beats or syllables."""

LASTING_ABOVE_SIGMAS = 3.0
RUMBLE_BELOW_HZ = 200.0
RUMBLE_ABOVE_SHARE = 0.95
"""A signal with more than this share of its energy below `RUMBLE_BELOW_HZ` may stay loud, since a
subwoofer's response may hardly rise above the room's rumble.
"""

SPECTRUM_S = 1.0
MOST_SPECTRA = 10
FRAME_S = 0.05
FRAMES_OVERLAP = 4
BANDS = 24
FEWEST_BINS_IN_BAND = 5
NEW_ABOVE_DB = 10.0
NEW_ENERGY_ABOVE_SHARE = 0.1
"""Energy is new where its band is `NEW_ABOVE_DB` louder than at the start. A response has at most
this share of new energy.
"""

PITCH_S = 0.25
PITCHES_HZ = (80.0, 400.0)
"""The range of pitches that is searched. A higher note shows too, since its harmonics are among
those of a pitch in this range.
"""

HARMONICS_SPAN_DB = 50.0
RIPPLE_LIMIT_DB = 8.0
PITCHED_ABOVE_RIPPLE_DB = {1300.0: 5.3, 3500.0: 3.5}
"""The ripple that shows a pitch, in the spectrum up to each frequency in Hz. The first is for a
voice's harmonics, and the second for an instrument's.
"""

IMPULSIVE_ABOVE_CREST = 8.0
"""Only a direct sound has a higher ratio of its peak to its RMS value."""

FLUTTER_ABOVE_CREST = 5.0
FLUTTER_BELOW_HZ = 140.0
"""Flutter echoes have a pitch too. But they are pulses, with a high crest factor, and their pitch
is below this, since walls are over 1.2 m apart.
"""

HEARD_FROM_POWER_SHARE = 0.05
BACKGROUND_QUANTILE, HEARD_FROM_BACKGROUND_RATIO = 0.25, 4.0
"""A frame is searched for a pitch if it has 5% of the loudest frame's power, and four times the
background's. The background is the lower quartile of the blocks' powers.
"""


def check_responses(rirs: np.ndarray, fs: float) -> None:
    """Raise `InputError` if the live channels of `rirs` (channel, time) are not impulse responses.

    `fs` is in Hz. A sound that cannot be told from a response passes, such as a clap or a drum
    beat.
    """
    rirs, fs = np.atleast_2d(np.asarray(rirs, float)), check_rate(fs)
    tested = list(islice(_live_channels(rirs), MOST_CHANNELS_TESTED))
    signs = []
    for count, channel in enumerate(tested, 1):
        if sign := _sign_of_recording(channel, fs):
            signs.append(sign)
        elif len(signs) + len(tested) - count <= REFUSED_ABOVE_SHARE * len(tested):
            return
    if signs:
        raise InputError(
            "This looks like a recording, not like impulse responses: "
            f"{max(signs, key=signs.count)}. `rirbench deconvolve` turns a recording into "
            "responses, given the sweep or other signal that was played."
        )


def _live_channels(rirs: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the live channels in a shuffled order, since faults come in runs of channels."""
    for row in np.random.default_rng(0).permutation(len(rirs)):
        if not dead_channels(rirs[[row]])[0]:
            yield rirs[row]


def _sign_of_recording(signal: np.ndarray, fs: float) -> str | None:
    """Return the reason why `signal` (time,) is not an impulse response, or else None."""
    if len(signal) < SHORTEST_TESTED_S * fs:
        return None
    signal = signal - signal.mean()
    signal /= np.abs(signal).max()
    size = round(BLOCK_S * fs)
    blocks = signal[: len(signal) // size * size].reshape(-1, size)
    loud = _loud_blocks(np.abs(blocks).max(axis=1))
    if not len(loud):
        return None
    start, stop = loud[0] * size, (loud[-1] + 1) * size
    if _new_energy_share(signal[start:], fs) > NEW_ENERGY_ABOVE_SHARE:
        return "its frequencies come one after another, as in a sweep, speech or music"
    if any(_stays_loud(part, fs) for part in _split_at_echoes(signal[start:stop], fs)):
        return (
            f"it is still loud after {(stop - start) / fs:.1f} s, as noise, a sweep, speech or "
            "music is, where a response dies away"
        )
    background = np.quantile(np.mean(blocks**2, axis=1), BACKGROUND_QUANTILE)
    if _has_pitch(signal[start:], fs, background):
        return "it has a pitch, as a voice or an instrument has"
    return None


def _loud_blocks(peaks: np.ndarray) -> np.ndarray:
    """Return the indices of the loud blocks, given each block's peak amplitude."""
    lowest, highest = peaks.max() * np.array(LOUD_FROM_SHARES)
    is_loud = peaks >= np.clip(LOUD_FROM_BACKGROUND_RATIO * np.median(peaks), lowest, highest)
    # By themselves, the first and the last block hold a click, or a peak that has wrapped around.
    is_loud[0] &= is_loud[1 : round(SHORTEST_TESTED_S / BLOCK_S)].any()
    is_loud[-1] = False
    return np.flatnonzero(is_loud)


def _split_at_echoes(loud: np.ndarray, fs: float) -> list[np.ndarray]:
    """Split a loud stretch (time,) where an echo or a second loudspeaker starts its decay anew."""
    size = round(BLOCK_S * fs)
    # The last loud block may be an echo's first, and a rise needs the blocks after it.
    starts = [x.start for x in later_sounds(np.pad(loud, (0, 2 * size + len(loud) // 50)), fs)]
    is_impulsive = _crest(loud[: round(FRAME_S * fs)]) > FLUTTER_ABOVE_CREST
    is_few = len(starts) <= (MOST_LOUD_ECHOES if is_impulsive else 1)
    is_soon = max(starts, default=0) <= USUAL_ECHO_UP_TO_S * fs
    is_lone = is_impulsive and len(starts) == 1
    return np.split(loud, starts) if (is_few and is_soon) or is_lone else [loud]


def _crest(sound: np.ndarray) -> float:
    return float(np.abs(sound).max() / np.sqrt(np.mean(sound**2)))


def _stays_loud(loud: np.ndarray, fs: float) -> bool:
    """Tell whether its second or last third is louder than any room's decay and chance allow."""
    if len(loud) < SHORTEST_TESTED_S * fs:
        return False
    thirds = loud[: len(loud) // 3 * 3].reshape(3, -1)
    seconds = thirds.shape[1] / fs
    levels = in_decibels(np.mean(thirds**2, axis=1) / np.mean(loud**2))
    excess = np.max(levels[1:] - levels[0] + SLOWEST_DECAY_DB_PER_S * seconds * np.array([1, 2]))

    size = min(round(SPECTRUM_S * fs), len(loud))
    parts = loud[: len(loud) // size * size].reshape(-1, size)
    parts = parts[:: len(parts) // MOST_SPECTRA + 1]
    power = np.sum(np.abs(fft.rfft(parts)) ** 2, axis=0)
    rumble = power[fft.rfftfreq(size, 1 / fs) < RUMBLE_BELOW_HZ].sum()
    if rumble > RUMBLE_ABOVE_SHARE * power.sum():
        return False
    # The level of noise over T seconds and B Hz has a deviation of 1 / sqrt(B T) nepers.
    bandwidth = (1 + 1 / len(parts)) * power.sum() ** 2 / np.sum(power**2) * fs / size
    deviation = in_decibels(np.array(np.e)) * np.sqrt(2 / (bandwidth * seconds))
    return bool(excess > LASTING_ABOVE_SIGMAS * deviation)


def _frames(signal: np.ndarray, start: int, seconds: float, fs: float) -> np.ndarray:
    """Return overlapping frames (frame, time) of that many `seconds`, from the sample `start`."""
    size = round(FRAME_S * fs)
    part = excerpt(signal, start, round(seconds * fs) + size)
    return sliding_window_view(part, size)[:: size // FRAMES_OVERLAP]


def _new_energy_share(sound: np.ndarray, fs: float) -> float:
    """Return the share of the energy in bins that are far louder than their band was at first."""
    frames = _frames(sound, -round(FRAME_S * fs / 2), SPECTRUM_S, fs)
    power = np.abs(fft.rfft(frames * np.hanning(frames.shape[1]))) ** 2
    edges = np.geomspace(1, power.shape[1], BANDS, endpoint=False) // FEWEST_BINS_IN_BAND
    bands = np.add.reduceat(power, np.unique(edges).astype(int) * FEWEST_BINS_IN_BAND, axis=1)
    at_start = bands[: FRAMES_OVERLAP + 1].max(axis=0)
    return float(bands[bands > 10 ** (NEW_ABOVE_DB / 10) * at_start].sum() / bands.sum())


def _has_pitch(sound: np.ndarray, fs: float, background: float) -> bool:
    """Tell whether the sound begins with a pitch. A hum of the power `background` is ignored."""
    crest = _crest(sound[: round(PITCH_S * fs / 2)])
    if crest > IMPULSIVE_ABOVE_CREST:
        return False
    lowest = FLUTTER_BELOW_HZ if crest > FLUTTER_ABOVE_CREST else PITCHES_HZ[0]
    frames = _frames(sound, 0, PITCH_S, fs)
    powers = np.mean(frames**2, axis=1)
    least = max(HEARD_FROM_POWER_SHARE * powers.max(), HEARD_FROM_BACKGROUND_RATIO * background)
    frames = frames[powers > least]
    if len(frames) < FRAMES_OVERLAP:
        return False
    size = 2 * frames.shape[1]
    power = np.abs(fft.rfft(frames * np.hanning(frames.shape[1]), size)) ** 2
    frequencies = fft.rfftfreq(size, 1 / fs)
    for top, limit in PITCHED_ABOVE_RIPPLE_DB.items():
        used = (frequencies >= PITCHES_HZ[0]) & (frequencies < top)
        if 2 * top < fs and _ripple(power[:, used], frequencies[used], lowest) > limit:
            return True
    return False


def _ripple(power: np.ndarray, frequencies: np.ndarray, lowest_pitch: float) -> float:
    """Return the highest cepstral peak of spectra (frame, frequency) that lasts a frame, in dB."""
    levels = in_decibels(power / power.max() + 10 ** (-HARMONICS_SPAN_DB / 10))
    step = frequencies[1] - frequencies[0]
    half_width = round(PITCHES_HZ[1] / step / 2)
    padded = np.pad(levels, [(0, 0), (half_width, half_width)], "reflect")
    envelope = sliding_window_view(padded, 2 * half_width + 1, axis=1).mean(axis=2)
    # The limit keeps the edges of one narrow band from counting as ripple.
    ripple = np.clip(levels - envelope, -RIPPLE_LIMIT_DB, RIPPLE_LIMIT_DB)
    size = 4 * len(frequencies)
    periods = fft.rfftfreq(size, step)
    is_pitch = (periods >= 1 / PITCHES_HZ[1]) & (periods <= 1 / lowest_pitch)
    depths = 2 * np.abs(fft.rfft(ripple, size)[:, is_pitch]).max(axis=1) / len(frequencies)
    return float(sliding_window_view(depths, FRAMES_OVERLAP).mean(axis=1).max())

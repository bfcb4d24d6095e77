"""The first check: the response, played through the excitation, must explain the recording.

What it leaves over is the residual. Noise and distortion are always in it, and are no alarm.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ...acoustics.signals import in_decibels
from ...errors import InputError
from .excitation import Excitation
from .length import frames_of, power_of, spectra_of

BLOCK_S = 0.1
UNEXPLAINED_FROM_DB, CLEAR_OF_NOISE_DB = -12.0, 8.0
"""A block of 0.1 s is unexplained if its residual is within 12 dB of the recording's usual level,
and 8 dB above the noise. Distortion of 10% leaves 17 dB.
"""

NOISE_QUANTILE = 0.05
WRONG_FROM_SHARE = 0.25
"""The noise is the first quantile of the blocks' residuals. A recording is refused if this share of
the excitation's duration is unexplained.
"""

FRAME_S, AROUND_FRAMES = 0.008, 11
JUMP_FROM_DB = 9.0
"""At a jump, most frequencies of a frame of 8 ms stand 9 dB above those of 11 frames to each side.
Harmonics raise only a few frequencies.
"""

JUMP_FROM_SIZE_DB, QUIETEST_SHARE = -26.0, 0.3
"""A jump counts from this size, relative to the recording's power at that time, or to this share of
its median power if that is more.
"""

ABOVE_SWEEP_RATIOS, AT_LEAST_TO_HZ, FREQUENCIES = (1.1, 4.0), 2000.0, 24
"""A jump is looked for at 24 frequencies, between these multiples of the sweep's and up to at least
2 kHz. Below the sweep's frequency, the response takes it for reverberation.
"""

FEWEST_BINS = 6
"""Those frequencies must span so many bins, or chance alone would raise most of them."""


def unexplained(
    recording: np.ndarray, rir: np.ndarray, first: int, excitation: Excitation
) -> list[str]:
    """Return a sentence on what `rir` (lag,), from the lag `first`, leaves of `recording` (time,).

    The list is empty if that is only noise and distortion. Raise `InputError` if it is much more.
    """
    residual = recording - excitation.played_through(rir, first, len(recording))
    if excitation.is_rough:
        at = _misfit(recording, residual, excitation)
    else:
        at = _jump(recording, residual, first + int(np.abs(rir).argmax()), excitation)
    if at is None:
        return []
    return [
        f"The responses do not explain the recording at {at / excitation.fs:.2f} s. Unless that "
        "was a noise, a buffer was lost or repeated or the playback changed, and they are wrong."
    ]


def _misfit(recording: np.ndarray, residual: np.ndarray, sound: Excitation) -> int | None:
    """Return the sample around which most of a rough excitation's recording is unexplained.

    It plays each frequency many times, so no one response fits if anything changed on the way.
    """
    hop = round(BLOCK_S * sound.fs / 2)
    left = power_of(frames_of(residual, hop))
    usual = recording @ recording / sound.duration
    least = max(
        usual * 10 ** (UNEXPLAINED_FROM_DB / 10),
        np.quantile(left, NOISE_QUANTILE) * 10 ** (CLEAR_OF_NOISE_DB / 10),
    )
    if np.sum(left > least) * hop > WRONG_FROM_SHARE * sound.duration:
        raise InputError(
            "The recording does not hold this sweep as it is: no one response explains it. Was a "
            "buffer lost, did the playback stop or change, or do the player and the recorder "
            "differ in their clocks or sampling rates?"
        )
    return int(left.argmax()) * hop if left.max() > least else None


def _jump(recording: np.ndarray, residual: np.ndarray, lag: int, sweep: Excitation) -> int | None:
    """Return the sample at which the recording of a sweep, which is `lag` samples late, jumps.

    A sweep plays each frequency once, so some response fits nearly any recording. But a jump holds
    frequencies that are yet to be played, which no response can explain.
    """
    fs, (frequencies, samples) = sweep.fs, sweep.course
    hop = fft.next_fast_len(round(FRAME_S * fs / 2), real=True)
    start = max(samples.min() + lag, 0)
    part = slice(start, samples.max() + lag)
    if len(recording[part]) < 2 * AROUND_FRAMES * hop:
        return None
    spectra = spectra_of(frames_of(residual[part], hop))
    times, order = start + hop * np.arange(len(spectra)), np.argsort(samples)
    now = np.interp(times - lag, samples[order], frequencies[order])
    if samples[0] < samples[-1]:
        low, high = np.outer(ABOVE_SWEEP_RATIOS, now)
        high = np.maximum(high, AT_LEAST_TO_HZ)
    else:
        high, low = np.outer(np.reciprocal(ABOVE_SWEEP_RATIOS), now)
    tried = np.linspace(np.minimum(low, fs / 2), np.minimum(high, fs / 2), FREQUENCIES, axis=1)
    bins = np.round(tried * 2 * hop / fs).astype(int)
    levels = np.log10(spectra + np.finfo(np.float32).tiny) * 10
    means = uniform_filter1d(levels, AROUND_FRAMES, axis=0)
    before, after = (np.roll(means, x * (AROUND_FRAMES // 2 + 1), axis=0) for x in (1, -1))
    # Once the sweep has passed a frequency, the response takes up its noise, so it seems quieter.
    rises = levels - (before + np.maximum(before, after)) / 2
    rise = np.median(np.take_along_axis(rises, bins, axis=1), axis=1)

    # The spectrum of a jump in a tone falls with the distance from the tone's frequency.
    jumps = (
        np.take_along_axis(spectra, bins, axis=1) * (2 * np.pi * (tried - now[:, None]) / fs) ** 2
    )
    power = uniform_filter1d(power_of(frames_of(recording[part], hop)), 2 * AROUND_FRAMES)
    size = in_decibels(
        np.median(jumps, axis=1), np.maximum(power, QUIETEST_SHARE * np.median(power))
    )
    is_jump = (rise > JUMP_FROM_DB) & (size > JUMP_FROM_SIZE_DB)
    is_jump &= np.ptp(bins, axis=1) >= FEWEST_BINS
    is_jump[:AROUND_FRAMES] = is_jump[-AROUND_FRAMES:] = False  # The sweep's own ends may jump.
    return int(times[np.argmax(rise * is_jump)]) if is_jump.any() else None

"""Where a response begins: ISO 3382-1's rule, kept clear of noise and of stray sounds.

Published cases and scores rest on these onsets. On all their responses, the result is that of the
plain rule, and a test holds it to that.
"""

import numpy as np
from numpy.typing import ArrayLike

from .quantities import check_rate
from .signals import as_responses

LOUD_FROM_SHARE = 0.1
"""A sample is loud from this share of the peak's amplitude, which is ISO 3382-1's 20 dB."""

ALWAYS_LOUD_FROM_SHARE = 0.5
"""Noise raises the threshold for a loud sample to this share of the peak at most."""

CLEAR_OF_NOISE_SIGMAS = 6.0
LONGEST_PAUSE_S = 0.05
"""A direct sound comes at most so long before the next loud sound, unless reverberation fills the
pause. A sweep's second harmonic comes earlier: 0.1 s for each second that the sweep lasts."""

PAUSE_BELOW_SHARE = 0.5
"""A pause has at most this share of the amplitude of the reverberation that follows it."""

STOPPED_BELOW_SHARE = 0.125
"""A sound that is on at time 0 has stopped once it falls to this share of its amplitude."""

RINGING_SAMPLES = 4
"""A loud sample so shortly before an arrival is that arrival's own ringing, and no stray sound."""

TIME_ZERO_SAMPLES = 4
FEWEST_QUIET_SAMPLES = 8
NOISE_PARTS = 12
USUAL_RATE_HZ = 48_000.0
MEDIAN_OF_UNIT_NOISE = 0.6745
"""The median magnitude of Gaussian noise with a standard deviation of 1."""


def onset(rir: ArrayLike, fs: float = USUAL_RATE_HZ) -> int:
    """Find where a response begins: within 20 dB of its peak, and clear of the noise.

    Args:
        rir: One impulse response, (time,).
        fs: The sampling rate, in Hz.

    Returns:
        The index of that sample.
    """
    return int(onsets_of(as_responses(rir, single=True), fs)[0])


def onsets_of(rirs: np.ndarray, fs: float = USUAL_RATE_HZ) -> np.ndarray:
    """Return each response's first sample within 20 dB of its peak that stands clear of the noise.

    `rirs` is (channel, time) or (time,). A dead channel gives 0. Two kinds of sound before the
    peak are passed over. One is already on at time 0 and stops again: a click, or the end wrapped
    around. The other is followed by a pause of over 50 ms: a sweep's harmonic. The rate `fs`, in
    Hz, serves only to time that pause.
    """
    pause = round(LONGEST_PAUSE_S * check_rate(fs))
    rows = np.atleast_2d(np.asarray(rirs, float))
    sizes = np.abs(rows)
    peaks_at, peaks = sizes.argmax(axis=1), sizes.max(axis=1)
    is_alive = np.isfinite(peaks) & (peaks > 0)
    onsets = np.where(is_alive, np.argmax(sizes >= LOUD_FROM_SHARE * peaks[:, None], axis=1), 0)
    for row in np.flatnonzero(is_alive & (peaks_at > onsets + RINGING_SAMPLES)):
        later = _onset_among_strays(rows[row] / peaks[row], peaks_at[row], pause)
        if later > onsets[row] + RINGING_SAMPLES:
            onsets[row] = later
    return onsets.reshape(np.shape(rirs)[:-1])


def loud_samples(rir: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the loud samples of `rir` (time,), whose peak is 1, up to that peak.

    Also return the noise's standard deviation, and the amplitude that is clear of the noise.
    """
    size, noise = np.abs(rir), _noise_level(rir)
    clear = CLEAR_OF_NOISE_SIGMAS * noise
    threshold = min(max(clear, LOUD_FROM_SHARE), ALWAYS_LOUD_FROM_SHARE)
    return np.flatnonzero(size[: size.argmax() + 1] >= threshold), noise, clear


def _onset_among_strays(rir: np.ndarray, peak_at: int, pause: int) -> int:
    """Return the onset of `rir`, whose peak is 1, passing over any stray sound before it."""
    size, (loud, noise, clear) = np.abs(rir), loud_samples(rir)
    # Each place where loud sound resumes after a possible pause, with that pause's length.
    resumptions = [(at, pause) for at in loud[1:][np.diff(loud) > pause][::-1]]
    if stopped := _end_of_sound_at_zero(size[:peak_at], clear):
        at = loud[loud >= stopped][0]
        resumptions.append((at, np.clip(at - stopped, FEWEST_QUIET_SAMPLES, pause)))
    for at, length in resumptions:
        # Medians are of the reverberation, and not of the arrivals in it.
        before = np.median(size[at - length // 2 : at])
        after = np.median(size[at : at + pause // 2])
        if before <= max(PAUSE_BELOW_SHARE * after, noise):
            return int(at)
    return int(loud[0])


def _noise_level(rir: np.ndarray) -> float:
    """Return the standard deviation of the noise, which is there at the start and all through."""
    # Zeros that pad a file, at either end, are no part of its noise.
    rir = rir[np.argmax(rir != 0) :]
    length = max(len(rir) // NOISE_PARTS, 2 * FEWEST_QUIET_SAMPLES)
    parts = rir[: len(rir) // length * length].reshape(-1, length)
    parts = parts[parts[:, -1] != 0]
    if not len(parts):
        return 0.0
    quietest = float(parts.std(axis=1).min())
    size = np.abs(rir)
    rise = TIME_ZERO_SAMPLES + np.argmax(size[TIME_ZERO_SAMPLES:] >= ALWAYS_LOUD_FROM_SHARE)
    lead = rir[: max(rise // 4, FEWEST_QUIET_SAMPLES)]
    return min(quietest, np.median(np.abs(lead - np.median(lead))) / MEDIAN_OF_UNIT_NOISE)


def _end_of_sound_at_zero(before_peak: np.ndarray, clear: float) -> int:
    """Return the sample at which a sound that is on at time 0 stops, or 0 if none does."""
    level = before_peak[:TIME_ZERO_SAMPLES].max(initial=0)
    if level <= clear:
        return 0
    whole = len(before_peak) // FEWEST_QUIET_SAMPLES * FEWEST_QUIET_SAMPLES
    blocks = before_peak[:whole].reshape(-1, FEWEST_QUIET_SAMPLES).max(axis=1)
    stopped = np.flatnonzero(blocks < max(STOPPED_BELOW_SHARE * level, clear / 2))
    return int(stopped[0]) * FEWEST_QUIET_SAMPLES if len(stopped) else 0

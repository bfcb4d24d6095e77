"""Detecting what went wrong in a recording: clipping, another sound, repeats or another clock."""

from itertools import pairwise

import numpy as np
from scipy import fft

from .excitation import HEARD_FROM_DB, Excitation, Take

AT_LIMIT_FROM_SHARE, NEAR_LIMIT_FROM_SHARE = 1 - 1e-6, 0.99
"""A sample is at, or near, the limit from these shares of the channel's highest or lowest sample.
Clipping puts more samples at the limit than near it.
"""

SURELY_CLIPPED_FROM_SAMPLES = 16
"""Fewer samples at the limit must include two in a row, since the excitation may just repeat."""

TWO_VALUED_FROM_ENERGY_SHARE = 0.99
"""A signal with this share of its energy at the limits has only two values, and did not clip."""

BANDS = 10
LOWEST_BAND_HZ = 50.0
BAND_HEARD_FROM_SHARE = 0.02
BAND_HEARD_FROM_MEDIAN_RATIO = 6.0
"""A band is heard if its envelope's peak, for each hertz, is 2% of the highest band's, and is six
times the envelope's own median.
"""

BAND_PEAKS_WITHIN_S = 0.25
FEWEST_BANDS_TOGETHER = 2
TOGETHER_FROM_SHARE = 0.6
"""In a response, at least two bands, and 60% of those heard, peak within 0.25 s of the onset."""

REPEAT_FROM_SHARE = 0.5
"""A repeat has at least this share of the peak's amplitude."""

REPEAT_BEYOND_SHARE = 0.9
"""A repeat lies further from the peak than this share of the excitation's duration."""

SWAPPED_ABOVE_DB = 10.0
"""The two files are swapped if dividing them the other way round is this much clearer."""

TIMED_FROM_HZ = 300.0
"""Lower frequencies are not timed, because rooms and loudspeakers delay them."""

SWEEP_PARTS = 4
ARRIVED_FROM_SHARE, RISE_PERIODS = 0.3, 1.27
"""A band arrives when its envelope reaches 30% of its peak. An impulse's envelope does so before
the impulse, by 1.27 over the bandwidth.
"""

SLIPS_ABOVE_S, SURELY_SLIPS_ABOVE_S = 0.001, 0.008
"""A slip is suspected, or certain, from these delays between one part of a sweep and the next."""

SLIPS_TRIED = np.geomspace(0.5, 1.5, 23)
SHARPER_ABOVE_RATIO = 1.6
"""A suspected slip is real if undoing one of `SLIPS_TRIED` times it raises the peak so much."""

COMPARED_S = 0.1
ALIKE_FROM_CORRELATION = 0.25
UNSHIFTED_FROM_SHARE = 0.7
"""The responses to the two halves of a rough excitation are compared over 0.1 s. They have slipped
if their normalised correlation peaks above 0.25, and at no shift is under 70% of its peak.
"""

CLOCKS_WITHIN_SHARE = 5e-4
"""If two clocks differ by more than this share, a rough excitation is not heard at all."""

FINE_STEPS = 8
"""The correlation of the halves is interpolated to this many steps in a sample."""


def clipped_samples(recording: np.ndarray) -> int:
    """Count the samples of `recording` (time,) that were cut off at its highest or lowest value."""
    count, energy = 0, 0.0
    for side in (recording, -recording):
        if (limit := side.max()) <= 0:
            continue
        near = np.flatnonzero(side >= NEAR_LIMIT_FROM_SHARE * limit)
        at = near[side[near] >= AT_LIMIT_FROM_SHARE * limit]
        is_flat = len(at) >= SURELY_CLIPPED_FROM_SAMPLES or (np.diff(at) == 1).any()
        if is_flat and len(at) > len(near) - len(at):
            count, energy = count + len(at), energy + len(at) * limit**2
    # A maximum length sequence through a cable has only those two values.
    if count and energy >= TWO_VALUED_FROM_ENERGY_SHARE * (recording @ recording):
        return 0
    return count


def is_response(take: Take) -> bool:
    """Tell whether the take is heard, and most of its audible bands peak near its onset."""
    if not take.is_heard:
        return False
    fs, (lowest, highest) = take.excitation.fs, take.excitation.band
    half_width = max(REPEAT_BEYOND_SHARE * take.excitation.duration, 2 * BAND_PEAKS_WITHIN_S * fs)
    size = fft.next_fast_len(min(round(2 * half_width), len(take.whole)), real=True)
    near = take.between(take.onset - size // 2, take.onset - size // 2 + size)
    edges = np.geomspace(max(lowest, min(LOWEST_BAND_HZ, highest / BANDS)), highest, BANDS + 1)
    envelopes = _envelopes(near, edges, fs)
    peaks = np.array([envelope.max() for envelope in envelopes])
    is_heard = peaks >= BAND_HEARD_FROM_SHARE * peaks.max()
    is_heard &= list(map(_has_peak, envelopes))
    after = np.array([(x.argmax() / len(x) - 0.5) * size / fs for x in envelopes])
    together = np.sum(is_heard & (np.abs(after) < BAND_PEAKS_WITHIN_S + 2 / np.diff(edges)))
    return bool(together >= max(FEWEST_BANDS_TOGETHER, TOGETHER_FROM_SHARE * is_heard.sum()))


def _has_peak(envelope: np.ndarray) -> bool:
    return bool(envelope.max() >= BAND_HEARD_FROM_MEDIAN_RATIO * np.median(envelope))


def _envelopes(signal: np.ndarray, edges: np.ndarray, fs: float) -> list[np.ndarray]:
    """Return the envelope of each band between the `edges`, which are in Hz.

    Each envelope spans the whole signal, at a sampling rate of its own.
    """
    spectrum, envelopes = fft.rfft(signal), []
    for low, high in pairwise(np.round(edges * len(signal) / fs).astype(int)):
        band = spectrum[low : high + 1]
        window = np.hanning(len(band) + 2)[1:-1]
        envelopes.append(np.abs(fft.ifft(band * window, fft.next_fast_len(2 * len(band)))))
    return envelopes


def repeats(take: Take) -> bool:
    """Tell whether a second response, about as loud, lies an excitation's length away or more."""
    loud = take.lag_of(
        np.flatnonzero(np.abs(take.whole) >= REPEAT_FROM_SHARE * abs(take.whole[take.peak_at]))
    )
    far = loud[np.abs(loud - take.peak_at) > REPEAT_BEYOND_SHARE * take.excitation.duration]
    if not len(far):
        return False
    return take.arrival(int(far[np.abs(take.whole[far]).argmax()]))[1] >= HEARD_FROM_DB


def are_swapped(take: Take) -> bool:
    """Tell whether the excitation is far more clearly a recording of the take than the reverse."""
    sound = take.excitation.sound
    reverse = Take(sound, Excitation(take.recording, take.excitation.fs, len(sound)))
    is_clearer = reverse.clearness > take.clearness + SWAPPED_ABOVE_DB
    return is_clearer and reverse.peak_at >= 0 and is_response(reverse)


def slip(take: Take) -> float:
    """Return the seconds by which the recording falls behind during the excitation, or else 0."""
    return _slip_between_halves(take) if take.excitation.is_rough else _slip_between_bands(take)


def _slip_between_bands(take: Take) -> float:
    """Find a sweep's slip. It plays its bands in turn, so a slip makes each later than the last."""
    sweep = take.excitation
    played = np.cumsum(sweep.power) / sweep.power.sum()
    first, last = np.interp([TIMED_FROM_HZ, sweep.band[1]], sweep.frequencies, played)
    if last - first < 1 / SWEEP_PARTS:
        return 0.0
    edges = np.interp(np.linspace(first, last, SWEEP_PARTS + 1), played, sweep.frequencies)
    half_width = fft.next_fast_len(round(2 * BAND_PEAKS_WITHIN_S * sweep.fs), real=True)
    near = take.between(take.peak_at - half_width, take.peak_at + half_width)
    envelopes = _envelopes(near, edges, sweep.fs)
    arrivals = [np.argmax(x >= ARRIVED_FROM_SHARE * x.max()) / len(x) for x in envelopes]
    steps = np.diff(np.multiply(arrivals, len(near) / sweep.fs) + RISE_PERIODS / np.diff(edges))
    step = steps.mean()
    if abs(step) < SLIPS_ABOVE_S or np.ptp(np.sign(steps)) or not all(map(_has_peak, envelopes)):
        return 0.0
    seconds = float(step * SWEEP_PARTS / (last - first))
    if np.abs(steps).min() > SURELY_SLIPS_ABOVE_S:
        return seconds

    # Reverberation can give small steps by chance, but then undoing them sharpens nothing.
    frequencies, spectrum = fft.rfftfreq(len(near), 1 / sweep.fs), fft.rfft(near)
    delays = np.interp(frequencies, sweep.frequencies, played) - (first + last) / 2
    phases = 2j * np.pi * seconds * np.cumsum(delays) * frequencies[1]
    peak = max(np.abs(fft.irfft(spectrum * np.exp(x * phases))).max() for x in SLIPS_TRIED)
    return seconds if peak > SHARPER_ABOVE_RATIO * np.abs(near).max() else 0.0


def _slip_between_halves(take: Take) -> float:
    """Find a rough excitation's slip, from the shift between the responses to its two halves."""
    sound = take.excitation
    if not (halves := sound.by_halves(take.recording)):
        return 0.0
    half_width = round(COMPARED_S * sound.fs / 2)
    first, second = (
        np.take(x, take.peak_at + np.arange(-half_width, half_width), mode="wrap") for x in halves
    )
    size = 2 * half_width * FINE_STEPS
    correlation = FINE_STEPS * fft.irfft(fft.rfft(second) * fft.rfft(first).conj(), size)
    shifts = fft.fftfreq(size) * 2 * half_width / sound.fs
    correlation[np.abs(2 * shifts) > CLOCKS_WITHIN_SHARE * sound.duration / sound.fs] = 0
    shift = shifts[correlation.argmax()]
    norms = np.linalg.norm(first) * np.linalg.norm(second)
    is_alike = correlation.max() > ALIKE_FROM_CORRELATION * norms
    is_shifted = correlation[0] < UNSHIFTED_FROM_SHARE * correlation.max()
    return float(2 * shift) if is_alike and is_shifted else 0.0

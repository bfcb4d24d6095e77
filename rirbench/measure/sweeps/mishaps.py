"""What goes wrong between playing a sound and recording it: clipping, another sound or clock."""

from itertools import pairwise

import numpy as np
from scipy import fft

from .excitation import Excitation
from .takes import HEARD_FROM_DB, Take

AT_LIMIT_FROM_SHARE, NEAR_LIMIT_FROM_SHARE = 1 - 1e-6, 0.99
"""Of a recording's highest or lowest sample. Clipping puts more samples at it than near it."""

SURELY_CLIPPED_FROM_SAMPLES = 16
"""Fewer at the limit must include two in a row, since an excitation may just be repeated."""

TWO_VALUED_FROM_ENERGY_SHARE = 0.99

BANDS = 10
LOWEST_BAND_HZ = 50.0
BAND_HEARD_FROM_SHARE = 0.02
BAND_HEARD_FROM_MEDIAN_RATIO = 6.0
"""A band's peak over the highest band's, for each hertz, and over its own median."""

BAND_PEAKS_WITHIN_S = 0.25
FEWEST_BANDS_TOGETHER = 2
TOGETHER_FROM_SHARE = 0.6

REPEAT_FROM_SHARE = 0.5
"""Of the peak's amplitude."""

REPEAT_BEYOND_SHARE = 0.9
"""Of the excitation's duration."""

SWAPPED_ABOVE_DB = 10.0

TIMED_FROM_HZ = 300.0
"""Rooms and loudspeakers delay what is lower."""

SWEEP_PARTS = 4
ARRIVED_FROM_SHARE, RISE_PERIODS = 0.3, 1.27
"""A band's envelope reaches that share of its peak so much before it, in 1 over its width."""

SLIPS_ABOVE_S, SURELY_SLIPS_ABOVE_S = 0.001, 0.008
"""From each part of a sweep to the next."""

SLIPS_TRIED = np.geomspace(0.5, 1.5, 23)
SHARPER_ABOVE_RATIO = 1.6
"""The peak with a slip undone, which is tried at those multiples, over the peak as it is."""

COMPARED_S = 0.1
ALIKE_FROM_CORRELATION = 0.25
UNSHIFTED_FROM_SHARE = 0.7
"""The responses to the two halves of a rough excitation: their correlation, over its highest."""

CLOCKS_WITHIN_SHARE = 5e-4
"""With a larger difference, a rough excitation is not heard at all."""

FINE_STEPS = 8


def clipped_samples(recording: np.ndarray) -> int:
    """How many samples of `recording` (time,) were cut off at its highest or lowest value."""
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
    """Whether it is heard, and most of its bands that are heard peak soon after its onset."""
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
    """Of the bands between `edges` in Hz. Each spans the whole signal, in steps of its own."""
    spectrum, envelopes = fft.rfft(signal), []
    for low, high in pairwise(np.round(edges * len(signal) / fs).astype(int)):
        band = spectrum[low : high + 1]
        window = np.hanning(len(band) + 2)[1:-1]
        envelopes.append(np.abs(fft.ifft(band * window, fft.next_fast_len(2 * len(band)))))
    return envelopes


def repeats(take: Take) -> bool:
    """Whether a second response, about as loud, lies as far off as the excitation is long."""
    loud = take.lag_of(
        np.flatnonzero(np.abs(take.whole) >= REPEAT_FROM_SHARE * abs(take.whole[take.peak_at]))
    )
    far = loud[np.abs(loud - take.peak_at) > REPEAT_BEYOND_SHARE * take.excitation.duration]
    if not len(far):
        return False
    return take.arrival(int(far[np.abs(take.whole[far]).argmax()]))[1] >= HEARD_FROM_DB


def are_swapped(take: Take) -> bool:
    """Whether the excitation is far more clearly a recording of the take than the reverse."""
    sound = take.excitation.sound
    reverse = Take(sound, Excitation(take.recording, take.excitation.fs, len(sound)))
    is_clearer = reverse.clearness > take.clearness + SWAPPED_ABOVE_DB
    return is_clearer and reverse.peak_at >= 0 and is_response(reverse)


def slip(take: Take) -> float:
    """Seconds by which the recording falls behind during the excitation, or 0 if none is seen."""
    return _slip_between_halves(take) if take.excitation.is_rough else _slip_between_bands(take)


def _slip_between_bands(take: Take) -> float:
    """A sweep plays its bands one after another, so a slip makes each arrive later, or sooner."""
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

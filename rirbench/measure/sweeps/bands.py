"""The second check: every band of a sweep's response must be there, and begin at one time.

A sweep plays its bands in turn. So if the playback stops, the later bands are missing, and if the
recording slips, they come early or late.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...acoustics.signals import in_decibels, ramp
from ...errors import InputError
from .excitation import Excitation
from .take import Take

AROUND_S, FADE_S = 0.3, 0.02
"""The bands are judged until 0.3 s after the peak, with fades of 20 ms at either end."""

SHORTEST_LEAD_S, TO_HARMONIC_SHARE = 0.06, 0.9
"""They are timed from 0.3 s before the onset, but from no further than this share of the way to the
second harmonic.
"""

CHECKED_HZ, CHECKED_UP_TO_RATE_SHARE = (60.0, 18_000.0), 0.44
LOW_CLIFF_FROM_HZ = 180.0
"""Bands are checked within this range, and up to this share of the sampling rate. Beyond, the
filters of converters and codecs end the sound as abruptly as a stop does. So may those of a
loudspeaker, with a room's modes, below 180 Hz.
"""

STEPS_PER_OCTAVE, TOP_STEPS = 12, 2
CLIFF, BASS_CLIFF, BASS_STEPS = (3, 26.0), (8, 40.0), 24
"""A cliff is a fall within so many twelfths of an octave, by so many dB, that lasts for an octave.
A loudspeaker's filter of the eighth order falls by 18 and 38 dB there. The second pair is for the
lowest two octaves, where a stop leaves no sharp edge.
"""

JUDGED_WITHIN_DB = 40.0
"""A band is timed, or can be a cliff's top, if it is within this range of the loudest band."""

TIMED_HZ, ROOT, ROOT_STEP = (88.0, 20_000.0), 4, 0.4
"""The edges of the timed bands are evenly spaced in the fourth root of their frequency. A band is
then 0.7 octaves wide at 125 Hz, to be sharp in time, and 0.2 at 16 kHz, to place a slip.
"""

SILENT_BELOW_SHARE, BEGUN_FROM_SHARE = 0.03, 0.3
CLEAR_OF_NOISE_RATIO = 4.0
"""A band is still silent while its envelope is under 3% of its peak, or under four times its
median before the onset. It has surely begun at 30%, or eight times. Its beginning lies between.
"""

RISE_PERIODS = (0.7, 1.3)
"""A weak sound's envelope reaches the first share so long before it, and a strong sound's the
second, in units of 1 over the bandwidth.
"""

LATE_PERIODS, LATE_S = 2.0, 0.001
"""A loudspeaker may delay a band by two periods of its centre frequency, and 1 ms more."""

COPY_WITHIN_S, COPY_BANDS, COPY_FROM_SHARE = 0.08, 8, 0.25
"""A copy is judged in eight bands, within 80 ms of its peak. A band is there if it stands clear of
the noise, and has a quarter of the amplitude that is due.
"""

DRIFT_FROM_HZ, DRIFT_FROM_S, DRIFT_FROM_CORRELATION, FEWEST_DRIFTING = 300.0, 0.003, 0.95, 4
"""The bands drift if at least four above 300 Hz spread over 3 ms, and their beginnings correlate so
well with the times at which they were played. One step in them reaches about 0.87.
"""


def envelopes_of(signal: np.ndarray, edges: np.ndarray, fs: float) -> list[np.ndarray]:
    """Return the envelope of each band of `signal` (time,) between the `edges`, which are in Hz.

    Each envelope spans the whole signal, at a sampling rate of its own.
    """
    spectrum, envelopes = fft.rfft(signal.astype(np.float32)), []
    for low, high in pairwise(np.round(edges * len(signal) / fs).astype(int)):
        band = spectrum[low : high + 1]
        window = np.sin(np.linspace(0, np.pi, len(band) + 2, dtype=np.float32)[1:-1]) ** 2
        envelopes.append(np.abs(fft.ifft(band * window, fft.next_fast_len(2 * len(band)))))
    return envelopes


def _around(take: Take, lead: float) -> np.ndarray:
    """Return the response from `lead` seconds before its onset until well after its peak."""
    fs = take.excitation.fs
    start = take.onset - round(lead * fs)
    size = fft.next_fast_len(take.peak_at + round(AROUND_S * fs) - start, real=True)
    # Fades keep the loud bands from leaking into the others, and the end into the beginning.
    from_ends = np.minimum(np.arange(size), np.arange(size)[::-1])
    fades = np.sin(np.pi / 2 * ramp(from_ends, 0, FADE_S * fs)) ** 2
    return take.between(start, start + size) * fades


def is_copy(take: Take, lag: int, share: float) -> bool:
    """Tell whether the sound at that lag has most of the peak's bands, at about that `share`.

    A noise in the recording has not, since the division moves each of its bands to another lag.
    """
    fs, (low, high) = take.excitation.fs, take.excitation.band
    half = fft.next_fast_len(round(COPY_WITHIN_S * fs), real=True)
    edges = np.geomspace(max(low, min(TIMED_HZ[0], high / 2)), high, COPY_BANDS + 1)
    copies, originals = (
        envelopes_of(take.between(at - half, at + half), edges, fs) for at in (lag, take.peak_at)
    )
    before = np.array([np.median(x[: 1 + len(x) // 3]) for x in copies])
    peaks, wanted = (np.array([x.max() for x in each]) for each in (copies, originals))
    is_there = peaks > np.maximum(CLEAR_OF_NOISE_RATIO * before, COPY_FROM_SHARE * share * wanted)
    return bool(is_there[wanted >= wanted.max() * 10 ** (-JUDGED_WITHIN_DB / 20)].mean() > 0.5)


def missing(take: Take) -> tuple[tuple[float, float], list[str]]:
    """Return the band in Hz that the response holds, and a sentence if it ends at a cliff."""
    fs, (low, high) = take.excitation.fs, take.excitation.band
    checked = np.clip([low, high], CHECKED_HZ[0], min(CHECKED_HZ[1], CHECKED_UP_TO_RATE_SHARE * fs))
    # On this scale, digital filters are no steeper near half the sampling rate than elsewhere.
    bottom, top = np.tan(np.pi * checked / fs)
    steps = round(STEPS_PER_OCTAVE * np.log2(top / bottom))
    edges = np.arctan(np.geomspace(bottom, top, steps + 1)) * fs / np.pi
    if len(edges) <= STEPS_PER_OCTAVE:
        return (low, high), []
    near = _around(take, FADE_S)
    spectrum, bins = np.abs(fft.rfft(near)) ** 2, (edges * len(near) / fs).astype(int)
    # A step that is narrower than a bin gets that bin's power.
    levels = in_decibels(np.add.reduceat(spectrum, bins)[:-1], np.maximum(np.diff(bins), 1))
    if step := _cliff(levels, *CLIFF) or _cliff(levels[:BASS_STEPS], *BASS_CLIFF):
        high, side, edge = float(edges[step]), "above", edges[step]
    elif (step := _cliff(levels[::-1], *CLIFF)) and (edge := edges[-1 - step]) > LOW_CLIFF_FROM_HZ:
        low, side = float(edge), "below"
    else:
        return (low, high), []
    return (low, high), [
        f"The sweep is missing {side} about {edge:.0f} Hz, as if the playback had stopped or been "
        "muted. The responses do not hold there."
    ]


def _cliff(levels: np.ndarray, steps: int, decibels: float) -> int:
    """Return how many `levels` (step,) come before a fall by `decibels` in `steps`, or else 0."""
    tops = sliding_window_view(levels, TOP_STEPS).min(axis=1)[: -steps - 1]
    padded = np.pad(levels[TOP_STEPS + steps :], (0, STEPS_PER_OCTAVE - 1), "edge")
    falls = tops - sliding_window_view(padded, STEPS_PER_OCTAVE).max(axis=1)
    falls[tops < levels.max() - JUDGED_WITHIN_DB] = 0
    return int(falls.argmax()) + TOP_STEPS if falls.max() > decibels else 0


def out_of_time(take: Take, band: tuple[float, float]) -> list[str]:
    """Return a sentence if the low bands are silent when a high one has begun, or the reverse.

    Only frequencies within `band`, in Hz, are timed. Raise `InputError` if they drift apart.
    """
    fs, harmonic = take.excitation.fs, abs(take.excitation.harmonics[0])
    lead = float(np.clip(TO_HARMONIC_SHARE * harmonic / fs, SHORTEST_LEAD_S, AROUND_S))
    near = _around(take, lead)
    bottom, top = np.clip(band, *TIMED_HZ) ** (1 / ROOT)
    edges = np.linspace(bottom, top, round((top - bottom) / ROOT_STEP) + 1) ** ROOT
    envelopes, timed = envelopes_of(near, edges, fs), []
    faintest = max((x.max() for x in envelopes), default=0) * 10 ** (-JUDGED_WITHIN_DB / 20)
    for (low, high), envelope in zip(pairwise(edges), envelopes, strict=True):
        step = len(near) / fs / len(envelope)
        noise = CLEAR_OF_NOISE_RATIO * np.median(envelope[: round(lead / 2 / step)])
        shares = np.multiply([SILENT_BELOW_SHARE, BEGUN_FROM_SHARE], envelope.max())
        silent, begun = np.maximum(shares, [noise, 2 * noise])
        if max(begun, faintest) < envelope.max():
            times = [np.argmax(envelope >= x) * step for x in (silent, begun)]
            timed.append([np.sqrt(low * high), *(times + np.divide(RISE_PERIODS, high - low))])
    centres, earliest, latest = np.reshape(timed, (-1, 3)).T
    due, rows = earliest - LATE_PERIODS / centres - LATE_S, np.arange(len(centres))
    # A slip delays most bands to one side of it, while a room may hide the beginning of a few.
    slips = []
    for one, other in ((rows[:row], rows[row:])[::way] for row in rows[1:] for way in (1, -1)):
        late, early = one[np.argsort(due[one])[(len(one) - 1) // 2]], other[latest[other].argmin()]
        slips.append((due[late] - latest[early], late, early))
    margin, late, early = max(slips, default=(0, 0, 0))
    if margin <= 0:
        return []
    is_high = centres > DRIFT_FROM_HZ
    _check_drift(centres[is_high], latest[is_high], take.excitation)
    return [
        f"In the responses, {centres[late]:.0f} Hz begins about "
        f"{1000 * (earliest[late] - latest[early]):.3g} ms after {centres[early]:.0f} Hz. Unless "
        "the loudspeakers delay it so, a buffer was lost or repeated, and they are wrong."
    ]


def _check_drift(centres: np.ndarray, beginnings: np.ndarray, sweep: Excitation) -> None:
    """Raise `InputError` if the `beginnings` in s of the bands at `centres` Hz drift evenly."""
    if len(centres) < FEWEST_DRIFTING or np.ptp(beginnings) < DRIFT_FROM_S:
        return
    shares = np.interp(centres, *sweep.course) / sweep.duration
    if abs(np.corrcoef(shares, beginnings)[0, 1]) > DRIFT_FROM_CORRELATION:
        seconds = np.polyfit(shares, beginnings, 1)[0]
        raise InputError(
            "The recording does not hold this sweep as it is: there it runs about "
            f"{1000 * abs(seconds):.3g} ms {'longer' if seconds > 0 else 'shorter'}, which would "
            "smear the responses. Was another sweep played, or do the player and the recorder "
            "differ in their clocks or sampling rates?"
        )

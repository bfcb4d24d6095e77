"""Finding all faults of an array."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from . import levels
from .arrivals import Arrivals, find_arrivals
from .coherence import Coherence
from .faults import Fault, fault_of
from .gains import find_gains
from .measurement import Measurement
from .rewiring import find_wiring
from .wiring import Wiring, common_orders


@dataclass(frozen=True)
class Inspection:
    """The faults, and for each channel what they amount to.

    `places` says which microphone a channel really holds, `factors` by what it was multiplied, and
    `lags` by how many samples it is late. All three are known only for the `heard` channels, of
    which the `sound` ones have no fault that cannot be undone. `onsets` are their direct sounds,
    in samples, once the lag is undone.
    """

    faults: list[Fault]
    heard: np.ndarray
    sound: np.ndarray
    places: np.ndarray
    factors: np.ndarray
    lags: np.ndarray
    onsets: np.ndarray

    @property
    def is_settled(self) -> bool:
        """False if several channels fit no place, or the whole order may be a mirror image."""
        lost = [f for f in self.faults if f.kind == "misplaced" and f.places is None]
        is_mirrored = any(fault.may_be_mirrored for fault in self.faults)
        return sum(len(fault.channels) for fault in lost) < 3 and not is_mirrored


def inspect_array(measurement: Measurement) -> Inspection:
    fs, positions, count = measurement.fs, measurement.geometry.positions, len(measurement.rirs)
    dead, channels = np.flatnonzero(measurement.dead), np.flatnonzero(~measurement.missing)
    faults = [fault_of(dead, "dead")] if len(dead) else []
    heard, sound = np.zeros((2, count), bool)
    places, factors, (lags, onsets) = np.arange(count), np.ones(count), np.zeros((2, count))
    inspection = Inspection(faults, heard, sound, places, factors, lags, onsets)
    if not len(channels):
        return inspection
    rirs = measurement.rirs[channels]
    rirs /= np.median([np.abs(rir).max() for rir in rirs])
    centres = rirs.mean(axis=1, keepdims=True)
    rirs -= centres

    if (steady := levels.steady_channels(rirs)).any():
        faults.append(fault_of(channels[steady], "steady"))
        channels, rirs, centres = channels[~steady], rirs[~steady], centres[~steady]
    arrivals = find_arrivals(rirs, fs)
    onsets[channels] = arrivals.times * fs
    raised = levels.raised_floors(rirs, fs, onsets[channels].round().astype(int))
    faults += [fault_of(channels[[row]], "noisy", raised[row]) for row in np.flatnonzero(raised)]
    if raised.any():
        kept = raised == 0
        channels, rirs, centres = channels[kept], rirs[kept], centres[kept]
        arrivals = Arrivals(arrivals.times[kept], arrivals.signs[kept])

    speed = measurement.speed_of_sound
    coherence = Coherence(rirs, fs, arrivals.times, positions, speed)
    wiring = find_wiring(coherence, arrivals, channels, positions, speed)
    if wiring is None:
        faults.append(fault_of(channels, "misplaced"))
        wiring = Wiring.as_stated(channels)
    lags[channels] = _in_samples(wiring.lags, fs)
    is_placed = wiring.places >= 0
    points = positions[np.where(is_placed, wiring.places, channels)]
    gains = find_gains(rirs, fs, onsets[channels], lags[channels], points, speed)
    onsets -= lags
    rirs += centres  # A converter clips about zero, not about an offset.
    clipped, lacking = levels.clipped_peaks(rirs, points, gains)
    gains[clipped & (np.sum(gains == gains[:, None], axis=1) == 1)] = 0

    heard[channels], sound[channels] = is_placed, is_placed & ~clipped
    factors[channels] = wiring.signs * 10 ** (gains / 20)
    places[:] = _completed(channels[is_placed], wiring.places[is_placed], count)
    faults += [
        fault_of(channels[[row]], "clipped", lacking[row] or None)
        for row in np.flatnonzero(clipped)
    ]
    if (wiring.signs < 0).any():
        faults.append(fault_of(channels[wiring.signs < 0], "inverted"))
    for gain in np.unique(gains[gains != 0]):
        faults.append(fault_of(channels[gains == gain], "gain", gain))
    for lag in np.unique(lags[lags != 0]):
        faults.append(fault_of(np.flatnonzero(lags == lag), "delay", lag / fs))
    faults += _misplacements(places, positions)
    faults += [
        fault_of(channels[[row]], "misplaced") for row in np.flatnonzero(~is_placed & ~clipped)
    ]
    faults.sort(key=lambda fault: fault.channels[0])
    return inspection


def _in_samples(lags: np.ndarray, fs: float) -> np.ndarray:
    """Latency comes in whole samples, so a lag that is nearly whole is taken as whole."""
    samples = lags * fs
    is_whole = np.abs(samples - samples.round()) < min(0.35, 2e-5 * fs)
    return np.where(is_whole, samples.round(), samples)


def _completed(channels: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """A place for every channel. One that was not heard keeps its own if that is vacant."""
    complete = np.arange(count)
    complete[channels] = places
    displaced = np.setdiff1d(places, channels)
    complete[displaced] = np.setdiff1d(channels, places)
    return complete


def _misplacements(places: np.ndarray, positions: np.ndarray) -> list[Fault]:
    """One fault for each set of channels that hold each other's places."""
    numbers = np.arange(len(places))
    labels = connected_components(coo_array((np.ones(len(places)), (numbers, places))))[1]
    distances = np.linalg.norm(positions - positions[places], axis=1)
    cycles = [numbers[labels == label] for label in np.unique(labels[places != numbers])]
    if len(cycles) > 3 or any(len(cycle) > 2 for cycle in cycles):
        cycles = [numbers[places != numbers]]
    is_adrift = np.sum(places == numbers) < max(3, len(places) / 4) and len(cycles) == 1
    is_adrift &= not any(np.array_equal(places, order) for order in common_orders(len(places)))
    return [
        replace(
            fault_of(cycle, "misplaced", distances[cycle].max(), places[cycle]),
            may_be_mirrored=bool(is_adrift and len(cycle) > 2),
        )
        for cycle in cycles
    ]

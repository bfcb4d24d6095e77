"""Finding all faults of an array: first those of single channels, then those of its wiring."""

from dataclasses import dataclass, replace

import numpy as np

from ...acoustics.onsets import onsets_of
from ..responses import check_responses
from . import noise
from .arrivals import Arrivals, find_arrivals
from .clipping import clipped_peaks
from .confirmation import Mending
from .duplicates import find_duplicates
from .faults import Kind, fault_of
from .findings import Inspection
from .flattening import flat_spectra
from .gains import find_gains
from .measurement import Measurement
from .openness import roughness
from .prediction import Predictor
from .reverberation import Reverberation
from .rewiring import Search
from .thresholds import Judge
from .wiring import Wiring

WHOLE_WITHIN_SAMPLES, WHOLE_WITHIN_S = 0.35, 2e-5
"""Latency comes in whole samples, so a lag that is within both of these is taken as whole."""


@dataclass(frozen=True)
class _Channels:
    """Those that are still in the running, by their `indices` in the array.

    `rirs` are near 1 at their `peaks`, and without their `offsets`. `onsets` are in samples, and
    `floors` the dB by which each one's noise may exceed the others'.
    """

    indices: np.ndarray
    rirs: np.ndarray
    offsets: np.ndarray
    peaks: np.ndarray
    onsets: np.ndarray
    floors: np.ndarray

    def without(self, faulty: np.ndarray) -> "_Channels":
        return _Channels(*(each[~faulty] for each in vars(self).values())) if faulty.any() else self


def inspect_array(measurement: Measurement, judge: Judge | None = None) -> Inspection:
    """Raises `InputError` if the channels are not impulse responses."""
    found, judge = Inspection.of_nothing(len(measurement.rirs)), judge or Judge()
    if measurement.dead.any():
        found.faults.append(fault_of(np.flatnonzero(measurement.dead), "dead"))
    if not measurement.missing.all():
        channels = _without_noise(_live_channels(measurement), measurement.fs, found, judge)
        _Comparison(channels, measurement, found, judge).run()
    found.faults.sort(key=lambda fault: fault.channels[0])
    return found


def _live_channels(measurement: Measurement) -> _Channels:
    indices = np.flatnonzero(~measurement.missing)
    rirs = measurement.rirs[indices]
    check_responses(rirs, measurement.fs)
    offsets = rirs.mean(axis=1)
    rirs -= offsets[:, None]
    peaks = np.maximum(rirs.max(axis=1), -rirs.min(axis=1))
    rirs /= (unit := np.median(peaks))
    onsets, floors = onsets_of(rirs, measurement.fs), np.zeros(len(rirs))
    return _Channels(indices, rirs, offsets / unit, peaks / unit, onsets, floors)


def _report(
    found: Inspection, channels: _Channels, kind: Kind, faulty: np.ndarray, amounts: np.ndarray
) -> None:
    """One fault for each of the `faulty` channels."""
    for row in np.flatnonzero(faulty):
        found.faults.append(fault_of(channels.indices[[row]], kind, amounts[row] or None))


def _without_noise(channels: _Channels, fs: float, found: Inspection, judge: Judge) -> _Channels:
    if (steady := noise.steady_channels(channels.rirs, channels.peaks)).any():
        found.faults.append(fault_of(channels.indices[steady], "steady"))
    channels = channels.without(steady)
    beyond_gain, raised = noise.raised_floors(channels.rirs, fs, channels.onsets, channels.peaks)
    _report(found, channels, "noisy", noisy := judge.passes("noisy_db", beyond_gain), raised)
    return replace(channels, floors=raised).without(noisy)


class _Comparison:
    """The tests that compare channels with each other. They enter what they find in `found`."""

    def __init__(
        self, channels: _Channels, measurement: Measurement, found: Inspection, judge: Judge
    ) -> None:
        self._channels, self._found, self._judge, self._fs = channels, found, judge, measurement.fs
        self._array = measurement.geometry.positions, measurement.speed_of_sound
        self._reverberation = Reverberation(channels.rirs, self._fs, channels.onsets)
        self._spectra = flat_spectra(channels.rirs, self._fs, channels.onsets, *self._array)
        found.reverberation = self._reverberation.seconds

    def run(self) -> None:
        found, is_copy = self._found, self._duplicates()
        is_spoilt = is_copy | self._coloured_or_noisy(is_copy)
        channels, kept = self._channels.without(is_spoilt), np.flatnonzero(~is_spoilt)
        flat, plain = (Predictor(spectra.of(kept), *self._array) for spectra in self._spectra)
        arrivals = find_arrivals(channels.rirs, self._fs, channels.onsets)
        mending = self._mending(kept, arrivals, flat, plain)
        is_placed, is_clipped = mending.wiring.places >= 0, self._clipped(channels, mending)

        # Noise also keeps a channel from fitting, but less so in its loud early part.
        for row in np.flatnonzero(~is_placed & ~is_clipped):
            channel = channels.indices[[row]]
            if plain.is_in_place(mending.wiring, int(row), channel[0]):
                found.faults.append(fault_of(channel, "noisy", channels.floors[row] or None))
            else:
                found.faults.append(fault_of(channel, "misplaced"))
        # Either changes a channel's level, which is then no fault of its own.
        is_alone = np.sum(mending.gains == mending.gains[:, None], axis=1) == 1
        mending.gains[~is_placed | is_clipped & is_alone] = 0
        mending.confirm(flat, self._fs, found)
        found.heard[channels.indices] = is_placed
        found.usable[channels.indices] = is_placed & ~is_clipped
        found.onsets[channels.indices] = arrivals.times * self._fs - found.lags[channels.indices]

    def _duplicates(self) -> np.ndarray:
        indices, predictor = self._channels.indices, Predictor(self._spectra[0], *self._array)
        misfit, originals = find_duplicates(
            self._channels.rirs,
            predictor,
            Wiring.as_stated(indices),
            self._reverberation.is_present,
        )
        is_copy = (indices[originals] != indices) & self._judge.passes("duplicate_nats", misfit)
        if is_copy.any():
            copied = indices[originals[is_copy]]
            self._found.faults.append(fault_of(indices[is_copy], "duplicate", places=copied))
        return is_copy

    def _coloured_or_noisy(self, is_copy: np.ndarray) -> np.ndarray:
        sigmas, tilts = self._reverberation.colours(self._array[0][self._channels.indices])
        is_coloured = self._judge.passes("coloured_sigmas", sigmas) & ~is_copy
        # If most channels differ, there is none to tell what is right.
        is_coloured &= 2 * np.sum(is_coloured | is_copy) < len(is_copy)
        # Noise changes a channel's colour or level too, but ever more as the sound dies away.
        is_noisy = self._reverberation.gains_on_the_others()
        gain_sigmas, gains = find_gains(self._reverberation, np.arange(len(is_copy)))
        is_noisy &= is_coloured | (gains > 0) & self._judge.passes("gain_sigmas", gain_sigmas)
        is_noisy &= 2 * is_noisy.sum() < len(is_noisy)
        _report(self._found, self._channels, "noisy", is_noisy, self._channels.floors)
        _report(self._found, self._channels, "coloured", is_coloured & ~is_noisy, tilts)
        return is_coloured | is_noisy

    def _mending(
        self, kept: np.ndarray, arrivals: Arrivals, flat: Predictor, plain: Predictor
    ) -> Mending:
        indices, judge = self._channels.indices[kept], self._judge
        nothing = Mending(indices, Wiring.as_stated(indices), np.zeros(len(kept)))
        if len(kept) < 2:
            return nothing
        wiring = Search(flat, arrivals, indices, self._reverberation.is_diffuse).best_wiring(judge)
        if wiring is None:
            self._found.faults.append(fault_of(indices, "misplaced"))
            return nothing
        if judge.passes("roughness", roughness(plain, wiring) / self._reverberation.unsettledness):
            self._found.is_open = False
            return nothing
        sigmas, gains = find_gains(self._reverberation, kept)
        lags = _whole_where_near(wiring.lags * self._fs, self._fs) / self._fs
        return Mending(
            indices, replace(wiring, lags=lags), gains * judge.passes("gain_sigmas", sigmas)
        )

    def _clipped(self, channels: _Channels, mending: Mending) -> np.ndarray:
        places = np.where(mending.wiring.places >= 0, mending.wiring.places, channels.indices)
        is_clipped, suspicion, lacking = clipped_peaks(
            channels.rirs, channels.offsets, self._array[0][places], mending.gains
        )
        if self._found.is_open:  # Or else the peaks differ with the microphones' directions.
            is_clipped |= self._judge.passes("clipped_db", suspicion)
        _report(self._found, channels, "clipped", is_clipped, lacking)
        return is_clipped


def _whole_where_near(samples: np.ndarray, fs: float) -> np.ndarray:
    is_whole = np.abs(samples - samples.round()) < min(WHOLE_WITHIN_SAMPLES, WHOLE_WITHIN_S * fs)
    return np.where(is_whole, samples.round(), samples)

"""The Ambisonic responses at one or more places, from a method's estimates about them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...acoustics import diffuse
from ...acoustics.positions import as_text, nearest
from ...core.progress import Progress, no_progress, stage
from ...errors import InputError
from ...formats.stored_array import check_size
from ..repair.blind_axes import blind_axes
from ..repair.energy import doubt, match_energy
from ..repair.expectation import Expectation
from ..repair.forecast import Forecast, are_too_far, forecast_of
from ..repair.neighbours import NeighbourStatistics
from ..repair.repairing import Repair
from .accuracy import FREQUENCIES_HZ, Accuracy, right_bands
from .encoding import Encoder
from .filling import Filler, noise_about
from .lattice import CUBE, Stretch, lattice_steps, stretches_of
from .resolution import mean_share, unknown_shares, visible_part, visible_share

MOST_POINTS, MOST_VALUES = 512, 50_000_000
"""Of one request to the method, which bounds the memory."""

VALIDATING_SHARE, SOLVING_SHARE = 0.15, 0.75
"""Of the time for one stretch. They only serve the progress bar."""


class Renderer:
    """The listeners are the targets of the `repair`. One who is too far is refused at once."""

    def __init__(self, repair: Repair, order: int) -> None:
        self._repair, self._order, self._places = repair, order, repair.plan.places
        self._reference = reference = repair.plan.reference()
        self._steps = lattice_steps(reference.fs, reference.speed_of_sound)
        points = len(self._steps) * len(CUBE) if order else 1
        check_size(
            f"The field at {points} points about a listener", points * reference.rirs.shape[1]
        )
        self._neighbours = NeighbourStatistics(reference, self._places)
        self._neighbours.noise = noise_about(reference)
        self._refuse_far_listeners()
        self._blind = blind_axes(reference.positions)
        self._visible = visible_part(self._blind, order)
        self._expectation = Expectation(repair.match_energy)
        self._forecast = Forecast(doubts=repair.plan.doubts)
        self._errors, self._note = np.zeros((order, len(FREQUENCIES_HZ))), ""

    @property
    def accuracy(self) -> Accuracy:
        """Once all `responses` are done."""
        return Accuracy(
            forecast=self._forecast,
            orders=right_bands(self._errors, self._forecast, self._repair.match_energy),
            shape=("volume", "plane", "line")[len(self._blind)],
            note=self._note,
        )

    def responses(self, progress: Progress = no_progress) -> Iterator[np.ndarray]:
        """For each listener in turn, (channel, time), facing +x."""
        reference, listeners = self._reference, self._neighbours.points
        fs, samples, speed = reference.fs, reference.rirs.shape[1], reference.speed_of_sound
        stretches = stretches_of(listeners, self._steps, min(MOST_POINTS, MOST_VALUES // samples))
        start = VALIDATING_SHARE / len(stretches)
        if self._repair.match_energy or self._repair.full:
            self._cross_validate(stage(progress, 0, start))
        encoder = Encoder(self._steps, self._order, fs, samples, speed)
        filler = Filler(self._neighbours, self._order, self._blind, self._visible)
        for stretch in stretches:
            rows = np.array([stretch.rows.start, stretch.rows.stop])
            ends = start + (1 - start) * rows / len(listeners)
            yield from self._along(stretch, encoder, filler, stage(progress, *ends))

    def _along(
        self, stretch: Stretch, encoder: Encoder, filler: Filler, progress: Progress
    ) -> Iterator[np.ndarray]:
        reference, count = self._reference, len(stretch.rows)
        around = len(reference.points) + np.arange(len(stretch.points) if self._order else 0)
        rirs, variance, self._note = self._repair.solve(
            replace(reference, points=np.r_[reference.points, stretch.points]),
            np.r_[self._places[stretch.rows], around],
            stage(progress, 0, SOLVING_SHARE),
        )
        unit = self._neighbours.grid.unit
        pressures, spectra = rirs[:count].copy(), encoder.spectra(rirs[count:] / unit)
        variances = [None] * count if variance is None else list(variance[:count].copy())
        del rirs, variance
        for done, (row, cubes) in enumerate(zip(stretch.rows, stretch.cubes, strict=True)):
            ambisonics, unknown = pressures[done][None], []
            if self._order:
                offsets = stretch.points[cubes] - self._neighbours.points[row]
                higher, lost = encoder.encode(spectra[cubes], offsets)
                ambisonics = np.r_[ambisonics, higher.astype(float) * unit]
                unknown = self._unknown(row, self._neighbours.grid.centres, encoder, lost)
                finer = self._unknown(row, FREQUENCIES_HZ, encoder, lost)
                errors = [visible_share(x, self._visible, n) for n, x in enumerate(finer, 1)]
                self._errors = np.maximum(self._errors, errors)
            if self._repair.match_energy:
                expected = self._expectation.tempered(self._neighbours, row, variances[done])
                least = expected.least_errors
                ambisonics[0] = match_energy(
                    ambisonics[0], self._neighbours, row, least, expected.shortfalls
                )
                filler.fill(ambisonics, row, doubt(self._neighbours, row, least), unknown)
            yield ambisonics
            progress(SOLVING_SHARE + (1 - SOLVING_SHARE) * (done + 1) / count)

    def _unknown(
        self, row: int, frequencies: np.ndarray, encoder: Encoder, lost: np.ndarray
    ) -> list[np.ndarray]:
        """As `unknown_shares`, and with what the encoder `lost`."""
        reference, listener = self._reference, self._neighbours.points[row]
        # What the hidden channels missed even in their best octave is the microphones' own.
        floor = min((10 ** (each.error / 10) for each in self._forecast.octaves), default=0)
        mismatch, speed = max(diffuse.MISMATCH_SHARE, floor), reference.speed_of_sound
        shares = unknown_shares(
            listener, reference.positions, frequencies, self._order, speed, mismatch
        )
        for covariance, curve in zip(shares, lost, strict=True):
            share = np.interp(frequencies, encoder.frequencies, curve)
            by_geometry = mean_share(covariance)
            further = np.maximum(share - by_geometry, 0) / (1 - by_geometry + 1e-9)
            covariance += further[:, None, None] * (np.eye(covariance.shape[1]) - covariance)
        return shares

    def _cross_validate(self, progress: Progress) -> None:
        plan = self._repair.plan
        self._expectation, held_out, doubts = self._repair.cross_validate(
            self._neighbours, progress
        )
        self._forecast = forecast_of(
            self._neighbours,
            self._expectation,
            np.arange(len(self._places)),
            plan.channels_at(held_out),
            plan.inspection.reverberation,
            plan.doubts + doubts,
        )

    def _refuse_far_listeners(self) -> None:
        microphones = self._reference.positions
        if len(microphones) < 2:
            raise InputError("One microphone cannot tell directions. Rendering needs an array.")
        if len(far := self._neighbours.points[are_too_far(self._neighbours)]):
            distances = nearest(far, microphones)[0]
            raise InputError(
                f"The listener at {as_text(far[distances.argmax()])} is {distances.max():.2f} m "
                "from the nearest microphone, too far to tell the sound there. The microphones "
                f"span {as_text(microphones.min(axis=0))} to {as_text(microphones.max(axis=0))}"
                f" in m, and are about {diffuse.usual_gap(microphones):.2g} m apart."
            )

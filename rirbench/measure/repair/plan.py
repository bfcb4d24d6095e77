"""What each row of a repair's output holds, given what the inspection found."""

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.positions import check_targets
from ...acoustics.signals import delayed
from ...errors import InputError
from ...formats.stored_array import check_size
from ...scenes.geometry import Geometry
from ..inspection.faults import Fault, named
from ..inspection.findings import NOT_OPEN, UNCONFIRMED, Inspection
from ..inspection.measurement import Measurement
from .groups import Groups
from .neighbours import ReferenceChannels

FEWEST_LEFT = 3
"""No channel is left out for its lag if fewer would remain."""


class RepairPlan:
    """`geometry` has all places that a method may be asked about, as `all_places` gives them.

    For each row of the output, `places` is its index among them, and `sources` the channel of the
    input that it holds, or −1 for a new point. A row that `is_wanted` or `is_denoised` is
    estimated, and then given its `factors` and `lags`. `doubts` say why nothing can be promised,
    with the output's rows counted from `first`.
    """

    def __init__(
        self,
        measurement: Measurement,
        inspection: Inspection,
        geometry: Geometry,
        *,
        has_targets: bool = False,
        upsample: int = 1,
        denoise: bool = False,
        correct: bool = False,
        first: int = 0,
    ) -> None:
        self.measurement, self._upsample, self.first = measurement, upsample, first
        self.geometry, self.points = geometry, geometry.positions
        self.inspection = found = inspection
        self.doubts: list[str] = []
        self._groups, self._correct = Groups(found), correct
        self._used = self._choose_channels()

        count = len(measurement.rirs)
        self.places = np.arange(count if has_targets else 0, len(self.points))
        self.sources = np.full(len(self.places), -1)
        if not has_targets:
            self.sources[::upsample] = np.argsort(found.places) if correct else np.arange(count)
            self.places[::upsample] = found.places[self.sources[::upsample]] * upsample
        is_new = self.sources < 0
        self.is_wanted = is_new | measurement.missing[self.sources]
        self.is_denoised = ~is_new & found.usable[self.sources] & denoise
        self.factors, self.lags = np.ones(len(self.places)), np.zeros(len(self.places))
        if not has_targets and not correct:
            self._keep_the_wiring()
        if not found.is_settled:
            self.doubts.append("The channels do not fit the stated places, so all are in doubt.")
        if not found.is_open:
            self.doubts.append(NOT_OPEN)

    @property
    def needs_a_method(self) -> bool:
        return bool(self.is_wanted.any() or self.is_denoised.any())

    @property
    def exact(self) -> np.ndarray:
        """The channels of the input that come out bit for bit."""
        copied = self.sources[~self.is_wanted & ~self.is_denoised]
        return copied[[self._state(channel) == (1, 0) or not self._correct for channel in copied]]

    def measured(self) -> np.ndarray:
        """The output, with zeros in the rows that are wanted."""
        rirs = np.zeros((len(self.places), self.measurement.rirs.shape[1]))
        for row in np.flatnonzero(~self.is_wanted):
            channel = self.sources[row]
            rirs[row] = self._mended(channel) if self._correct else self.measurement.rirs[channel]
        return rirs

    def reference(self) -> ReferenceChannels:
        found, rirs = self.inspection, self.measurement.rirs[self._used]
        for row, channel in enumerate(self._used):
            rirs[row] = self._mended(channel)
        return ReferenceChannels(
            rirs=rirs,
            places=found.places[self._used] * self._upsample,
            onsets=found.onsets[self._used],
            points=self.points,
            fs=self.measurement.fs,
            speed_of_sound=self.measurement.speed_of_sound,
        )

    def treatment(self, fault: Fault) -> str:
        """What the repair does about a fault of measured channels, in words."""
        is_written = fault.channels[0] in self.sources
        if fault in self.inspection.unconfirmed:
            return f"{UNCONFIRMED}, so it is left as it is."
        if fault.is_mendable:
            if self._correct and is_written:
                return "Corrected."
            return "Allowed for" + (", and left as it is." if is_written else ".")
        use = "Used all the same" if fault.channels[0] in self._used else "Not used"
        return use + (
            ", and left as it is: list it as missing to replace it." if is_written else "."
        )

    def channels_at(self, places: np.ndarray) -> np.ndarray:
        return np.argsort(self.inspection.places)[places // self._upsample]

    def _state(self, channel: int) -> tuple[float, float]:
        if self.inspection.heard[channel]:
            return self.inspection.factors[channel], self.inspection.lags[channel]
        group = self._groups.around(channel)
        return group.factor, group.lag

    def _mended(self, channel: int) -> np.ndarray:
        (factor, lag), rir = self._state(channel), self.measurement.rirs[channel]
        return rir if (factor, lag) == (1, 0) else delayed(rir, -lag) / factor

    def _choose_channels(self) -> np.ndarray:
        """Those to repair from, in the order of their places."""
        found = self.inspection
        used = found.usable
        if 2 * used.sum() < found.heard.sum():
            used = found.heard
            self.doubts.append("Most channels are clipped, so the repair had to use them.")
        if not used.any():
            raise InputError(
                "All channels are missing, silent or NaN, so there is nothing to repair from."
            )
        # Undoing a lag leaves one end empty, which costs more than a lone channel is worth.
        is_lone = (found.lags != 0) & (np.sum(found.lags == found.lags[:, None], axis=1) == 1)
        channels = np.flatnonzero(
            used & ~is_lone if np.sum(used & ~is_lone) >= FEWEST_LEFT else used
        )
        return channels[np.argsort(found.places[channels])]

    def _keep_the_wiring(self) -> None:
        """Estimated rows get the faults of their group, so that they fit their neighbours."""
        found, channels = self.inspection, self.measurement.named
        boundaries: dict[tuple[str, str], list[int]] = {}
        for row in np.flatnonzero(self.is_denoised):
            self.factors[row], self.lags[row] = self._state(self.sources[row])
        for row in np.flatnonzero(self.is_wanted):
            group = self._groups.around(row / self._upsample)
            self.factors[row], self.lags[row] = group.factor, group.lag
            if group.rival is not None:
                sides = (channels(group.like), channels(group.rival))
                boundaries.setdefault(sides, []).append(int(row) + self.first)
        for (taken, rival), rows in boundaries.items():
            self.doubts.append(
                f"The output's {named(rows)} may belong with {rival} or with {taken}, "
                "and took the gain and timing of the latter. --correct removes the doubt."
            )
        missing = np.flatnonzero(self.measurement.missing)
        is_scrambled = any(
            fault.kind == "misplaced" and len(fault.places or ()) > 2 for fault in found.faults
        )
        if len(moved := missing[(found.places[missing] != missing) | is_scrambled]):
            self.doubts.append(
                f"The channels are out of order, so the place of {channels(moved)} is in "
                f"doubt. Taken: that of {channels(found.places[moved])}. "
                "--correct removes the doubt."
            )


def all_places(
    measurement: Measurement, at: ArrayLike | None, upsample: int, denoise: bool
) -> Geometry:
    """The microphones with any virtual ones between them, or else followed by the points `at`."""
    geometry, samples = measurement.geometry, measurement.rirs.shape[1]
    positions = geometry.positions
    if not isinstance(upsample, int | np.integer) or upsample < 1:
        raise InputError(f"upsample must be a whole number from 1, not {upsample}.")
    if at is not None:
        if upsample > 1 or denoise:
            raise InputError(
                "New points replace the array in the output, so there is nothing to upsample or "
                "denoise. List every point that you want, the microphones' own too."
            )
        targets = check_targets(at, positions)
        check_size("The output", len(targets) * samples)
        return Geometry(np.r_[positions, targets])
    if upsample == 1 and geometry.stated:
        return geometry
    if geometry.spacing is None:
        raise InputError("Only an even line can be upsampled. List the points that you want.")
    count = (len(positions) - 1) * upsample + 1
    check_size("The upsampled array", count * samples, count)
    return Geometry(np.linspace(positions[0], positions[-1], count), geometry.stated)

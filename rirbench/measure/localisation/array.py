"""The direction in one piece of a recording, from an `ssl` method's answers for microphone pairs.

A `Pair` gives the method's own answer. A `MicrophoneArray` combines the answers of several pairs on
a grid of candidate directions, around the whole circle.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.positions import check_positions
from ...core.solving import Solver
from ...errors import InputError, Unsupported
from ...scenes.bearings import aoa_of, direction
from ...tasks.ssl.problem import SslEstimate, SslProblem
from ...tasks.ssl.recordings import unheard_problem

FAR_ABOVE_M = 0.8
"""An array whose centre is higher than this gets no help from the surface. The echo then comes
among those of the walls, and `echo-search` was trained no higher.
"""

MOST_PAIRS = 10

USABLE_SPACINGS_M, BEST_SPACINGS_M = (0.0005, 1.0), (0.05, 0.25)
OFF_SPACING_COST, PARALLEL_COST, SHARED_MICROPHONE_COST = 4.0, 0.5, 0.25
"""A pair is chosen later for a spacing outside the best ones, for being parallel to a chosen pair,
and for each microphone that it shares with one.
"""

_AZIMUTHS, _ELEVATIONS = np.arange(1.0, 360, 2), np.arange(1.0, 90, 2)
_PRIOR = np.cos(np.radians(_ELEVATIONS))[:, None] * np.ones(len(_AZIMUTHS))
_PRIOR /= _PRIOR.sum()

NEAREST_RANGE_M, FARTHEST_RANGE_M, MOST_RANGES = 0.8, 3.0, 12
"""The candidates lie at several ranges between these. A large array gets more, and farther ones."""

AOA_DEVIATION_DEGREES, LEAST_AOA_SINE, ANGLE_DEVIATION_DEGREES = 3.0, 0.3, 6.0
WRONG_AOA, WRONG_AZIMUTH, WRONG_ELEVATION = 0.001, 0.01, 0.1
"""If a method gives no probabilities, each of its angles gets a Gaussian likelihood, plus a floor
for being wrong. The AOA's deviation grows towards the pair's axis, as 1 over its sine.
"""

SUMS_TO_ONE_WITHIN = 0.01
STRAY_CHANCE = 0.003
"""The chance that a pair's answer is nonsense, which limits its veto."""

INDEPENDENT_PAIRS = 2.0
"""All pairs hear one voice in one room, so together they count as at most this many."""

DISSENT_ABOVE_NATS, DISAGREE_ABOVE_SHARE = 5.0, 0.3
"""A pair dissents if its log likelihood of the array's answer is 5 below that of its own. With no
confidence to go by, the note reports it if over 30% of the pairs do.
"""

RIGHT_WITHIN_DEGREES, CONFIDENT = 10.0, 0.8
"""The confidence is the probability that both angles are within 10°. Under 0.8 there is a note."""

NO_EXTENT_BELOW_M, LINE_BELOW_SHARE = 0.002, 0.05
"""Seen from above, an array is a point if it is shorter than this. It is a line if it is narrower
than this, or than this share of its length.
"""


class Pair:
    """Two microphones, and the method that locates a source with them.

    `facts` is the problem without its signals. `points` and `rows` are as in `MicrophoneArray`.
    """

    def __init__(self, solver: Solver, facts: SslProblem) -> None:
        self._solver, self._facts = solver, facts
        self.points, self.rows = np.array([[0, 0, 0], [facts.spacing, 0, 0]]), [0, 1]

    def __call__(self, samples: np.ndarray, rows: list[int]) -> SslEstimate:
        """Return the method's answer for two `rows` of the samples, or raise its `Unsupported`."""
        try:
            answer = self._solver.for_user(replace(self._facts, signals=samples[rows]))
        except InputError as error:
            if not isinstance(refusal := error.__cause__, Unsupported):
                raise
            if max(self._facts.heights or [0]) > FAR_ABOVE_M:
                refusal = Unsupported(
                    f"{refusal} Far from a surface, use the default method with three or more "
                    "microphones, or gcc-phat for a pair's AOA."
                )
            raise refusal from None
        if answer.aoa is None and answer.tdoa is not None:
            aoa = aoa_of(answer.tdoa, self._facts.spacing, self._facts.speed_of_sound)
            answer = replace(answer, aoa=float(aoa))
        return answer


def check_array(positions: ArrayLike, channels: int) -> np.ndarray:
    """Return the positions (channel, 3) in m, after checking that none is below the surface."""
    points = check_positions(positions, channels)
    if points[lowest := points[:, 2].argmin(), 2] < -1e-6:
        raise InputError(
            f"Microphone {lowest + 1} is {-points[lowest, 2]:g} m below the surface. The surface "
            "is z = 0, and z is each microphone's distance from it. For an array on a stand, add "
            "its height above the floor."
        )
    return np.c_[points[:, :2], points[:, 2].clip(0)]


def choose_pairs(points: np.ndarray, count: int = MOST_PAIRS) -> list[tuple[int, int]]:
    """Choose well-spaced pairs, each unlike those before it in direction and in microphones."""
    pairs = np.array(list(combinations(range(len(points)), 2)))
    axes = points[pairs[:, 1]] - points[pairs[:, 0]]
    spacings = np.linalg.norm(axes, axis=1)
    least, most = USABLE_SPACINGS_M
    is_usable = (spacings >= least) & (spacings < most)
    if not is_usable.any():
        raise InputError(
            f"The nearest two microphones are {spacings.min():.3g} m apart, and a pair must be "
            f"from {least:g} to under {most:g} m. Give the positions in metres, not centimetres."
        )
    axes /= spacings[:, None]
    costs = OFF_SPACING_COST * np.abs(np.log(spacings / spacings.clip(*BEST_SPACINGS_M)))
    costs -= spacings.clip(max=BEST_SPACINGS_M[1])
    costs[~is_usable] = np.inf
    chosen: list[tuple[int, int]] = []
    while len(chosen) < count and np.isfinite(costs[best := costs.argmin()]):
        chosen.append(tuple(pairs[best].tolist()))
        shared = (pairs[..., None] == pairs[best]).sum(axis=(1, 2))
        costs += PARALLEL_COST * (axes @ axes[best]) ** 4 + SHARED_MICROPHONE_COST * shared
        costs[best] = np.inf
    return chosen


@dataclass(frozen=True)
class _PairView:
    """A pair, and the angles (range, elevation, azimuth) at which it sees the candidates."""

    rows: tuple[int, int]
    locate: Pair
    azimuths: np.ndarray
    elevations: np.ndarray
    aoas: np.ndarray

    def likelihood(self, answer: SslEstimate) -> np.ndarray:
        """Return each candidate's likelihood, relative to that from a pair that knows nothing."""
        if answer.map is not None and _is_probability(answer):
            rows, columns = answer.map.shape
            areas = np.diff(np.sin(np.linspace(0, np.pi / 2, rows + 1)))[:, None] / columns
            row = np.minimum(self.elevations * (rows / 90), rows - 1).astype(int)
            column = np.minimum(self.azimuths * (columns / 180), columns - 1).astype(int)
            return (10.0**answer.map / areas)[row, column]
        fit, sines = np.ones_like(self.aoas), np.sin(np.radians(self.aoas)).clip(LEAST_AOA_SINE)
        azimuth = answer.azimuth if answer.aoa is None else None
        for angles, angle, deviation, wrong in [
            (self.aoas, answer.aoa, AOA_DEVIATION_DEGREES / sines, WRONG_AOA),
            (self.azimuths, azimuth, ANGLE_DEVIATION_DEGREES, WRONG_AZIMUTH),
            (self.elevations, answer.elevation, ANGLE_DEVIATION_DEGREES, WRONG_ELEVATION),
        ]:
            if angle is not None:
                fit *= np.exp(-0.5 * np.minimum(((angles - angle) / deviation) ** 2, 50)) + wrong
        return fit / np.mean(np.sum(fit * _PRIOR, axis=(1, 2)))


def _is_probability(answer: SslEstimate) -> bool:
    """Tell whether the answer's map is the log₁₀ of probabilities."""
    return (
        answer.map is not None
        and answer.map.max() <= 0
        and abs(np.sum(10.0**answer.map) - 1) < SUMS_TO_ONE_WITHIN
    )


def _azimuth_gaps(azimuth: float) -> np.ndarray:
    return (_AZIMUTHS - azimuth + 180) % 360 - 180


def _nearness(gaps: np.ndarray) -> np.ndarray:
    """Weigh gaps in degrees by a box with soft sides, so that no sharp peak is left at its edge."""
    return np.exp(-np.minimum((gaps / RIGHT_WITHIN_DEGREES) ** 4, 50))


_NEAR_ROWS = _nearness(_ELEVATIONS[:, None] - _ELEVATIONS)
_NEAR_COLUMNS = _nearness(np.array([_azimuth_gaps(azimuth) for azimuth in _AZIMUTHS]))


def _likeliest(mass: np.ndarray) -> tuple[float, float]:
    """Return the mean azimuth and elevation in the box that holds the most probability `mass`."""
    row, column = np.unravel_index((_NEAR_ROWS @ mass @ _NEAR_COLUMNS).argmax(), mass.shape)
    near = mass * np.outer(_NEAR_ROWS[row], _NEAR_COLUMNS[column])
    turn = np.average(_azimuth_gaps(float(_AZIMUTHS[column])), weights=near.sum(axis=0))
    elevation = np.average(_ELEVATIONS, weights=near.sum(axis=1))
    return float((_AZIMUTHS[column] + turn) % 360), float(elevation)


def _within(azimuth: float, elevation: float) -> np.ndarray:
    """Return the share of each candidate's cell that is near enough to count as this direction."""
    gaps = _ELEVATIONS - elevation, _azimuth_gaps(azimuth)
    return np.outer(
        *(np.clip((RIGHT_WITHIN_DEGREES - np.abs(gap)) / 2 + 0.5, 0, 1) for gap in gaps)
    )


class MicrophoneArray:
    """Microphones at `points` (channel, 3) in m, of which the chosen pairs use the `rows`.

    The azimuth runs from +x towards +y, seen from the surface under the array's centre.
    """

    def __init__(
        self, solver: Solver, points: np.ndarray, fs: float, speed: float, tolerance: float
    ) -> None:
        points = points - points.mean(axis=0) * [1, 1, 0]
        # Pairs away from the centre see a near source under other angles.
        radius = np.linalg.norm(points[:, :2], axis=1).max()
        count = min(3 + int(15 * radius), MOST_RANGES)
        ranges = np.geomspace(NEAREST_RANGE_M, max(FARTHEST_RANGE_M, 3 * radius), count)
        sources = ranges[:, None, None, None] * direction(_AZIMUTHS, _ELEVATIONS[:, None])
        self._views = []
        for rows in choose_pairs(points):
            pair = points[list(rows)]
            axis, middle = pair[1] - pair[0], pair.mean(axis=0)
            spacing = float(np.linalg.norm(axis))
            facts = unheard_problem(fs, spacing, pair[:, 2].tolist(), speed, tolerance)
            paths = sources - middle
            flat = paths[..., 0] + 1j * paths[..., 1]
            angles = [
                np.abs(np.angle(flat * (axis[0] - 1j * axis[1]))),
                np.arctan2(sources[..., 2], np.abs(flat)),
                np.arccos((paths @ axis / spacing / np.linalg.norm(paths, axis=-1)).clip(-1, 1)),
            ]
            self._views.append(
                _PairView(rows, Pair(solver, facts), *np.degrees(angles, dtype="f4"))
            )
        self._speed, self._range = speed, float(np.median(ranges))
        self.points, self.rows = points, sorted({row for x in self._views for row in x.rows})
        # Measure the array along its longest and its shortest side, as seen from above.
        axes = np.linalg.svd(points[:, :2], full_matrices=False)[2]
        length, width = np.ptp(points[:, :2] @ axes.T, axis=0)
        self._is_upright = length < NO_EXTENT_BELOW_M
        is_line = width < max(NO_EXTENT_BELOW_M, LINE_BELOW_SHARE * length)
        self._line = float(np.degrees(np.arctan2(*axes[0, ::-1]))) if is_line else None

    def arrivals(self, source: SslEstimate, rows: list[int]) -> np.ndarray:
        """Return the times (row,) in s at which the source's sound reaches some of the `rows`."""
        place = self._range * direction(source.azimuth or 0, source.elevation or 0)
        return np.linalg.norm(self.points[rows] - place, axis=1) / self._speed

    def _answers(self, samples: np.ndarray, rows: list[int]) -> list[tuple[_PairView, SslEstimate]]:
        """Return the answer of each pair among the `rows`. Raise if the method refuses all."""
        answers, refusals = [], list[Unsupported]()
        for view in self._views:
            try:
                if set(view.rows) <= set(rows):
                    answers.append((view, view.locate(samples, list(view.rows))))
            except Unsupported as refusal:
                refusals.append(refusal)
        if not answers:
            raise refusals[0] if refusals else Unsupported("Too few microphones work.")
        return answers

    def __call__(self, samples: np.ndarray, rows: list[int]) -> SslEstimate:
        views, answers = zip(*self._answers(samples, rows), strict=True)
        logs = np.log([x + STRAY_CHANCE for x in map(_PairView.likelihood, views, answers)])
        total = logs.mean(axis=0) * min(len(logs), INDEPENDENT_PAIRS)
        mass = np.exp(total - total.max()).sum(axis=0) * _PRIOR
        mass /= mass.sum()
        azimuth, elevation = _likeliest(mass)
        within = _within(azimuth, elevation)
        shortfalls = (
            logs.max(axis=(1, 2, 3)) - logs[:, *np.unravel_index(total.argmax(), total.shape)]
        )
        dissent = np.mean(shortfalls > DISSENT_ABOVE_NATS)
        confidence = min(float(np.sum(mass * within) * (1 - dissent) ** 3), 1.0)
        is_calibrated = all(_is_probability(x) and x.confidence is not None for x in answers)
        is_unsure = confidence < CONFIDENT if is_calibrated else dissent > DISAGREE_ABOVE_SHARE
        notes = [answer.note for answer in answers if answer.note]
        note = None
        if self._is_upright:
            note = "The microphones stand one above the other, so they cannot tell the azimuth."
        elif self._line is not None:
            note = (
                "Seen from above the microphones lie on one line, so the mirror direction, at an "
                f"azimuth of {(2 * self._line - azimuth) % 360:.0f}°, is as likely."
            )
        elif dissent > 0 and is_unsure:
            note = (
                "The pairs of microphones disagree. Unless several talk at once, check the "
                "channels' positions, order and lags."
            )
        elif is_calibrated and is_unsure:
            note = max(notes, key=notes.count, default="The direction is uncertain.")
        return SslEstimate(
            azimuth=None if self._is_upright else azimuth,
            elevation=elevation,
            confidence=confidence if is_calibrated else None,
            map=np.log10(mass + 1e-6).astype(np.float32),
            note=note,
        )

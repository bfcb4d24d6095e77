"""The direction around the whole circle, from what a method says of several pairs of an array."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ...acoustics.positions import check_positions
from ...core.solving import Solver
from ...errors import InputError, Unsupported
from ...scenes.bearings import direction
from ...tasks.ssl.problem import SslEstimate
from ...tasks.ssl.recordings import unheard_problem
from .pair import Pair

MOST_PAIRS = 10
_AZIMUTHS, _ELEVATIONS = np.arange(1.0, 360, 2), np.arange(1.0, 90, 2)
_PRIOR = np.cos(np.radians(_ELEVATIONS))[:, None] * np.ones(len(_AZIMUTHS))
_PRIOR /= _PRIOR.sum()

_STRAY = 0.003
"""The chance that a pair's answer is nonsense, which limits its veto."""

_INDEPENDENT = 2.0
"""All pairs hear one voice in one room, so together they count as at most this many."""

_DISSENT = 5.0
"""A pair dissents if its log likelihood of the answer is this far below that of its own."""

_CONFIDENT = 0.8


def check_array(positions: ArrayLike, channels: int) -> np.ndarray:
    points = check_positions(positions, channels)
    lowest, highest = points[:, 2].argmin(), points[:, 2].argmax()
    if points[lowest, 2] < -1e-6:
        raise InputError(
            f"Microphone {lowest + 1} is {-points[lowest, 2]:g} m below the surface. The surface "
            "is z = 0, and z is each microphone's distance from it."
        )
    if points[highest, 2] > 2:
        raise InputError(
            f"Microphone {highest + 1} is {points[highest, 2]:g} m from the surface, which is "
            "z = 0. The limit is 2 m: give the positions in metres, not centimetres."
        )
    return np.c_[points[:, :2], points[:, 2].clip(0)]


def choose_pairs(points: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of 5 to 25 cm first, and each unlike those before it in direction and microphones."""
    pairs = np.array(list(combinations(range(len(points)), 2)))
    axes = points[pairs[:, 1]] - points[pairs[:, 0]]
    spacings = np.linalg.norm(axes, axis=1)
    is_usable = (spacings >= 0.0005) & (spacings < 1)
    if not is_usable.any():
        raise InputError(
            f"The nearest two microphones are {spacings.min():.3g} m apart, and a pair must be "
            "from 0.0005 to under 1 m. Give the positions in metres, not centimetres."
        )
    axes /= spacings[:, None]
    costs = np.abs(np.log(spacings / spacings.clip(0.05, 0.25))) * 4 - spacings.clip(max=0.25)
    costs[~is_usable] = np.inf
    chosen: list[tuple[int, int]] = []
    while len(chosen) < MOST_PAIRS and np.isfinite(costs[best := costs.argmin()]):
        chosen.append(tuple(pairs[best].tolist()))
        costs += 0.5 * (axes @ axes[best]) ** 4 + 0.25 * np.isin(pairs, pairs[best]).sum(axis=1)
        costs[best] = np.inf
    return chosen


@dataclass(frozen=True)
class _PairView:
    """A pair, and its own angles (range, elevation, azimuth) to each of the array's candidates."""

    rows: tuple[int, int]
    locate: Pair
    azimuths: np.ndarray
    elevations: np.ndarray
    aoas: np.ndarray

    def likelihood(self, answer: SslEstimate) -> np.ndarray:
        """Over that of a pair that knows nothing."""
        if answer.map is not None and _is_probability(answer):
            rows, columns = answer.map.shape
            areas = np.diff(np.sin(np.linspace(0, np.pi / 2, rows + 1)))[:, None] / columns
            row = np.minimum(self.elevations * (rows / 90), rows - 1).astype(int)
            column = np.minimum(self.azimuths * (columns / 180), columns - 1).astype(int)
            return (10.0**answer.map / areas)[row, column]
        # With no map to go by, each angle is taken as good to some degrees, or else wrong.
        fit = np.ones_like(self.aoas)
        for angles, angle, deviation, wrong in [
            (self.aoas, answer.aoa, 3 / np.sin(np.radians(self.aoas)).clip(0.3), 0.001),
            (self.azimuths, answer.azimuth if answer.aoa is None else None, 6, 0.01),
            (self.elevations, answer.elevation, 6, 0.1),
        ]:
            if angle is not None:
                fit *= np.exp(-0.5 * np.minimum(((angles - angle) / deviation) ** 2, 50)) + wrong
        return fit / np.mean(np.sum(fit * _PRIOR, axis=(1, 2)))


def _is_probability(answer: SslEstimate) -> bool:
    """Whether the map is the log₁₀ of probabilities."""
    return (
        answer.map is not None
        and answer.map.max() <= 0
        and abs(np.sum(10.0**answer.map) - 1) < 0.01
    )


def _azimuth_gaps(azimuth: float) -> np.ndarray:
    return (_AZIMUTHS - azimuth + 180) % 360 - 180


def _nearness(gaps: np.ndarray) -> np.ndarray:
    """A box of 10° with soft sides, so that a sharp peak is not left at its edge."""
    return np.exp(-np.minimum((gaps / 10) ** 4, 50))


_NEAR_ROWS = _nearness(_ELEVATIONS[:, None] - _ELEVATIONS)
_NEAR_COLUMNS = _nearness(np.array([_azimuth_gaps(azimuth) for azimuth in _AZIMUTHS]))


def _likeliest(mass: np.ndarray) -> tuple[float, float]:
    row, column = np.unravel_index((_NEAR_ROWS @ mass @ _NEAR_COLUMNS).argmax(), mass.shape)
    near = mass * np.outer(_NEAR_ROWS[row], _NEAR_COLUMNS[column])
    turn = np.average(_azimuth_gaps(float(_AZIMUTHS[column])), weights=near.sum(axis=0))
    elevation = np.average(_ELEVATIONS, weights=near.sum(axis=1))
    return float((_AZIMUTHS[column] + turn) % 360), float(elevation)


def _within(azimuth: float, elevation: float) -> np.ndarray:
    """How much of each candidate's cell is within 10° in both angles."""
    gaps = _ELEVATIONS - elevation, _azimuth_gaps(azimuth)
    return np.outer(*(np.clip((10 - np.abs(gap)) / 2 + 0.5, 0, 1) for gap in gaps))


class MicrophoneArray:
    """The azimuth runs from +x towards +y, seen from under the array's centre.

    `points` is (channel, 3) in m, of which it listens to the `rows`.
    """

    def __init__(
        self, solver: Solver, points: np.ndarray, fs: float, speed: float, tolerance: float
    ) -> None:
        points = points - points.mean(axis=0) * [1, 1, 0]
        # Pairs away from the centre see a near source under other angles.
        radius = np.linalg.norm(points[:, :2], axis=1).max()
        ranges = np.geomspace(0.8, max(3, 3 * radius), min(3 + int(15 * radius), 12))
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
        # Seen from above: the extents along the array's longest and shortest sides.
        axes = np.linalg.svd(points[:, :2], full_matrices=False)[2]
        length, width = np.ptp(points[:, :2] @ axes.T, axis=0)
        self._is_upright = length < 0.002
        is_line = width < max(0.002, 0.05 * length)
        self._line = float(np.degrees(np.arctan2(*axes[0, ::-1]))) if is_line else None

    def arrivals(self, source: SslEstimate) -> np.ndarray:
        """(channel,) in s."""
        place = self._range * direction(source.azimuth or 0, source.elevation or 0)
        return np.linalg.norm(self.points - place, axis=1) / self._speed

    def _answers(self, samples: np.ndarray, rows: list[int]) -> list[tuple[_PairView, SslEstimate]]:
        """Of the pairs among the `rows` that the method takes. If it takes none, it says why."""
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
        logs = np.log([view.likelihood(x) + _STRAY for view, x in zip(views, answers, strict=True)])
        total = logs.mean(axis=0) * min(len(logs), _INDEPENDENT)
        mass = np.exp(total - total.max()).sum(axis=0) * _PRIOR
        mass /= mass.sum()
        azimuth, elevation = _likeliest(mass)
        within = _within(azimuth, elevation)
        shortfalls = (
            logs.max(axis=(1, 2, 3)) - logs[:, *np.unravel_index(total.argmax(), total.shape)]
        )
        dissent = np.mean(shortfalls > _DISSENT)
        confidence = min(float(np.sum(mass * within) * (1 - dissent) ** 3), 1.0)
        is_calibrated = all(_is_probability(x) and x.confidence is not None for x in answers)
        notes = [answer.note for answer in answers if answer.note]
        note = None
        if self._is_upright:
            note = "The microphones stand one above the other, so they cannot tell the azimuth."
        elif self._line is not None:
            note = (
                "Seen from above the microphones lie on one line, so the mirror direction, at an "
                f"azimuth of {(2 * self._line - azimuth) % 360:.0f}°, is as likely."
            )
        elif dissent > 0 and (confidence < _CONFIDENT if is_calibrated else dissent > 0.3):
            note = (
                "The pairs of microphones disagree. Unless several talk at once, check the "
                "channels' positions, order and lags."
            )
        elif is_calibrated and confidence < _CONFIDENT:
            note = max(notes, key=notes.count, default="The direction is uncertain.")
        return SslEstimate(
            azimuth=None if self._is_upright else azimuth,
            elevation=elevation,
            confidence=confidence if is_calibrated else None,
            map=np.log10(mass + 1e-6).astype(np.float32),
            note=note,
        )

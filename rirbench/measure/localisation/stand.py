"""The direction in one piece of a recording, for an array that is far from any surface."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...acoustics.quantities import check_speed
from ...core.solving import Solver
from ...errors import Unsupported
from ...tasks.ssl.problem import SslEstimate
from ...tasks.ssl.recordings import check_tolerance, unheard_problem
from .array import AOA_DEVIATION_DEGREES, CONFIDENT, FAR_ABOVE_M, WRONG_AOA, Pair, choose_pairs
from .direct import Onsets, chance_of_a_source, log_likelihoods
from .shape import ELEVATIONS, SPHERE, DirectEstimate, Shape

HIGHEST_PAIR_M = 2.0
"""A problem of `ssl` may state heights up to this."""

MOST_PAIRS = 28

NEAREST_SOURCE_M, RANGE_STEP_M, MOST_RANGES = 0.5, 0.015, 8
"""A wave from nearby is curved. From one range that is tried to the next, its front moves by 1.5 cm
at the edge of the array, so a small array needs only one.
"""

_DIRECT_ALONE = "The microphones are far from any surface, so this is from the direct sound alone."
_AREAS = np.cos(np.radians(ELEVATIONS))[:, None]


def is_far(points: np.ndarray) -> bool:
    """Tell whether three or more microphones at `points` (channel, 3) are far above z = 0."""
    return len(points) > 2 and points[:, 2].mean() > FAR_ABOVE_M + 1e-9


class StandArray:
    """Microphones at `points` (channel, 3) in m, of which the chosen pairs use the `rows`.

    The angles are seen from the array's centre. With a `solver`, the answer rests on its AOAs for
    pairs of microphones, and has no confidence. With none, it rests on the onsets.
    """

    def __init__(
        self, solver: Solver | None, points: np.ndarray, fs: float, speed: float, tolerance: float
    ) -> None:
        self._fs, self._speed, self._tolerance = fs, check_speed(speed), check_tolerance(tolerance)
        self._pairs = np.array(choose_pairs(points, MOST_PAIRS))
        self.points, self.rows = points - points.mean(axis=0), np.unique(self._pairs).tolist()
        self.shape = Shape(self.points[self.rows])
        self.note = f"{_DIRECT_ALONE} {self.shape.leaves_open}".strip()
        self._solver, self._heights = solver, points[:, 2]
        radius = np.linalg.norm(self.points[self.rows], axis=1).max()
        nearest = max(NEAREST_SOURCE_M, 2 * radius)
        count = min(int(radius**2 / (2 * nearest) / RANGE_STEP_M) + 1, MOST_RANGES)
        self._ranges = (nearest * count / (np.arange(count) + 0.5) * 2).astype(np.float32)
        self._arrivals = self._times(SPHERE)

    def _times(self, vectors: np.ndarray) -> np.ndarray:
        """Return the arrivals (row, range, ...) in s of waves from the unit `vectors` (..., 3)."""
        points, ranges = self.points[self.rows].astype(np.float32), self._ranges[:, None]
        squares = np.sum(points**2, axis=1)[:, None, None] + ranges**2
        paths = np.sqrt(squares - 2 * ranges * (points @ vectors.reshape(-1, 3).T)[:, None])
        times = (paths - ranges) / np.float32(self._speed)
        return times.reshape(*times.shape[:2], *vectors.shape[:-1])

    def arrivals(self, source: SslEstimate, rows: list[int]) -> np.ndarray:
        """Return the times (row,) in s at which the source's sound reaches some of the `rows`."""
        assert isinstance(source, DirectEstimate) and source.map is not None
        # Directions that sound alike have the same arrivals, so the map's peak serves any shape.
        row, column = np.unravel_index(source.map.argmax(), source.map.shape)
        middle = len(self._ranges) // 2
        return self._arrivals[np.searchsorted(self.rows, rows), middle, row, column]

    def __call__(
        self, samples: np.ndarray, rows: list[int], but: Sequence[SslEstimate] = ()
    ) -> DirectEstimate:
        """Return the source in some `rows` of the samples, apart from the known ones in `but`."""
        pairs = self._pairs[np.isin(self._pairs, rows).all(axis=1)]
        if not len(pairs):
            raise Unsupported("Too few microphones work.")
        rows = np.unique(pairs).tolist()
        first, second = np.searchsorted(self.rows, pairs.T)
        delays = self._arrivals[first] - self._arrivals[second]
        if self._solver:
            logs, heard = self._from_aoas(self._solver, samples, pairs, delays), None
        else:
            known = np.reshape([self.arrivals(source, rows) for source in but], (-1, len(rows)))
            travel, among = self.points[rows] / self._speed, np.searchsorted(rows, pairs)
            scores = Onsets(samples[rows], self._fs, travel, among, known).scores(delays)
            logs, heard = log_likelihoods(scores, self._tolerance), chance_of_a_source(scores)
        likelihoods = np.exp(logs - logs.max()).sum(axis=0) + 1e-30
        mass = likelihoods * _AREAS / np.sum(likelihoods * _AREAS)
        # Leaving a faulty channel out may flatten the array.
        answer = (self.shape if rows == self.rows else Shape(self.points[rows])).answer(mass)
        confidence = None if heard is None else min(heard * (answer.confidence or 0), 1.0)
        doubt = None
        if heard is not None and heard < 0.5:
            doubt = "No source was heard: there is only noise, a tone or reverberation."
        elif confidence is not None and confidence < CONFIDENT:
            doubt = (
                "The direct sound is weak or in a narrow band, or sound comes from several sides."
            )
        return replace(
            answer,
            confidence=confidence,
            map=np.log10(likelihoods / likelihoods.sum() + 1e-8).astype(np.float32),
            note=" ".join(filter(None, [_DIRECT_ALONE, answer.note, doubt])),
        )

    def _from_aoas(
        self, solver: Solver, samples: np.ndarray, pairs: np.ndarray, delays: np.ndarray
    ) -> np.ndarray:
        """Return the log likelihoods (...) of the `delays` (pair, ...), by a method's answers."""
        logs, refusals = [], list[Unsupported]()
        for pair, delay in zip(pairs.tolist(), delays, strict=True):
            spacing = float(np.linalg.norm(np.subtract(*self.points[pair])))
            heights = self._heights[pair].tolist()
            stated = heights if max(heights) <= HIGHEST_PAIR_M else None
            facts = unheard_problem(self._fs, spacing, stated, self._speed, self._tolerance)
            try:
                if (aoa := Pair(solver, facts)(samples, pair).aoa) is None:
                    raise Unsupported("Far from a surface, a method must give an AOA or a TDOA.")
            except Unsupported as refusal:
                refusals.append(refusal)
                continue
            gaps = delay * self._speed / spacing - np.cos(np.radians(aoa))
            logs.append(
                np.log(np.exp(-0.5 * (gaps / np.radians(AOA_DEVIATION_DEGREES)) ** 2) + WRONG_AOA)
            )
        if not logs:
            raise refusals[0]
        return np.sum(logs, axis=0)

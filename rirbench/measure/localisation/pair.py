"""The direction in a piece of a recording by two microphones, from any `ssl` method."""

from dataclasses import replace

import numpy as np

from ...core.solving import Solver
from ...errors import InputError, Unsupported
from ...scenes.bearings import aoa_of
from ...tasks.ssl.problem import SslEstimate, SslProblem


class Pair:
    """`facts` is the problem without its signals. `points` and `rows` are as for an array."""

    def __init__(self, solver: Solver, facts: SslProblem) -> None:
        self._solver, self._facts = solver, facts
        self.points, self.rows = np.array([[0, 0, 0], [facts.spacing, 0, 0]]), [0, 1]

    def __call__(self, samples: np.ndarray, rows: list[int]) -> SslEstimate:
        try:
            answer = self._solver.for_user(replace(self._facts, signals=samples[rows]))
        except InputError as error:
            if isinstance(error.__cause__, Unsupported):
                raise error.__cause__ from None
            raise
        if answer.aoa is None and answer.tdoa is not None:
            aoa = aoa_of(answer.tdoa, self._facts.spacing, self._facts.speed_of_sound)
            answer = replace(answer, aoa=float(aoa))
        return answer

"""The scores of one `interp` case."""

import numpy as np

from ...metrics.waveforms import nmse
from ..responses.scores import response_scores
from .problem import InterpEstimate, InterpProblem


def score(problem: InterpProblem, truth: np.ndarray, estimate: InterpEstimate) -> dict[str, float]:
    missing = ~problem.observed & truth.any(axis=1)
    variance = None if estimate.variance is None else estimate.variance[missing]
    over_missing = response_scores(estimate.rirs[missing], truth[missing], problem.fs, variance)
    return {"nmse": nmse(estimate.rirs, truth)} | over_missing

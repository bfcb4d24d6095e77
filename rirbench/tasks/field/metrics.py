"""The scores of one `field` case."""

import numpy as np

from ..responses.scores import response_scores
from .problem import FieldEstimate, FieldProblem


def score(problem: FieldProblem, truth: np.ndarray, estimate: FieldEstimate) -> dict[str, float]:
    """Every target is a missing channel, so `nmse` and `nmse_missing` are one figure."""
    scores = response_scores(estimate.rirs, truth, problem.fs, estimate.variance)
    return {"nmse": scores["nmse_missing"]} | scores

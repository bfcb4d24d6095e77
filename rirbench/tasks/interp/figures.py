"""The picture of one `interp` case."""

import numpy as np
from matplotlib.figure import FigureBase

from ..responses.figures import ERROR, draw_images
from .problem import InterpEstimate, InterpProblem


def draw_case(
    figure: FigureBase, problem: InterpProblem, truth: np.ndarray, estimate: InterpEstimate
) -> str:
    """Draw the truth, the given channels, the estimate and the error, and return a caption."""
    images = {
        "Truth": truth,
        "Given": problem.rirs,
        "Estimate": estimate.rirs,
        ERROR: estimate.rirs - truth,
    }
    return draw_images(figure, images, problem.fs)

import numpy as np

from rirbench import InterpEstimate, InterpProblem, Metric, hookimpl


def peak_error(problem: InterpProblem, truth: np.ndarray, estimate: InterpEstimate) -> float:
    """Return the largest error as a percentage of the largest true sample."""
    return 100 * np.abs(estimate.rirs - truth).max() / np.abs(truth).max()


@hookimpl
def rirbench_metrics() -> list[Metric]:
    return [Metric("peak_error", "Peak error", "%", task="interp", score=peak_error)]

"""The scores of one `ssl` case."""

from .problem import ANGLES, DELAYS, SslEstimate, SslProblem


def score(problem: SslProblem, truth: SslEstimate, estimate: SslEstimate) -> dict[str, float]:
    """Return the absolute errors in degrees and s, and the true delays, which the nRMSE needs.

    If the truth has `others`, any of them is a right answer, so the nearest counts.
    """
    return min((_errors(each, estimate) for each in (truth, *truth.others)), key=_worst_angle)


def _worst_angle(scores: dict[str, float]) -> float:
    both = [scores[name] for name in ("azimuth_error", "elevation_error") if name in scores]
    return max(both, default=scores.get("aoa_error", scores.get("tdoa_error", 0)))


def _errors(truth: SslEstimate, estimate: SslEstimate) -> dict[str, float]:
    scores = {}
    for name in [*ANGLES, *DELAYS]:
        guess, true = getattr(estimate, name), getattr(truth, name)
        if guess is not None and true is not None:
            scores[f"{name}_error"] = abs(guess - true)
            if name in DELAYS:
                scores[f"{name}_true"] = true
    if estimate.confidence is not None:
        scores["confidence"] = estimate.confidence
    return scores

"""The functions that load and run MIRAGE. Its four matrix products do not need torch."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from rirbench import SslEstimate, SslProblem, Unsupported
from rirbench.scenes import SPEED_OF_SOUND, aoa_of, microphones_in_frame

from .features import features
from .steering import peak, steered_response

Weights = dict[str, np.ndarray]

_HERE = Path(__file__).parent

SPACING, HEIGHTS = 0.10, (0.02, 0.30)
"""The spacing and the range of heights that the networks were trained on, in m."""


def load_clean(*, weights: Path = _HERE / "mirage.safetensors") -> Weights:
    """Load the network that was trained on white noise.

    Args:
        weights: A weights file that `rirbench train` wrote. The default is the method's own.
    """
    return {name: value.astype(np.float32) for name, value in load_file(weights).items()}


def load_noisy(*, weights: Path = _HERE / "mirage-noisy.safetensors") -> Weights:
    """Load the network that was trained on noisy speech.

    Args:
        weights: A weights file that `rirbench train` wrote. The default is the method's own.
    """
    return load_clean(weights=weights)


def predict(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """Return the TDOA, iTDOA and TDOE in seconds, as (..., 3)."""
    for layer in range(4):
        inputs = np.maximum(inputs, 0) if layer else inputs
        inputs = inputs @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
    return inputs * weights["target_deviation"] + weights["target_mean"]


def _supported_heights(problem: SslProblem) -> tuple[float, float]:
    if problem.heights is None:
        raise Unsupported("MIRAGE needs the heights of the microphones. gcc-phat does without.")
    # The network learns delays, so another speed of sound acts as a change of scale.
    scale = SPEED_OF_SOUND / problem.speed_of_sound
    if abs(problem.spacing * scale / SPACING - 1) > 0.05:
        raise Unsupported(
            f"MIRAGE was trained for a spacing of {SPACING:g} m at {SPEED_OF_SOUND:g} m/s, "
            f"not {problem.spacing:g} m at {problem.speed_of_sound:g} m/s."
        )
    if not all(
        HEIGHTS[0] - 0.005 <= height * scale <= HEIGHTS[1] + 0.011 for height in problem.heights
    ):
        raise Unsupported(
            "MIRAGE was trained for heights of {:g} to {:g} m, not {:g} and {:g} m.".format(
                *HEIGHTS, *problem.heights
            )
        )
    return problem.heights


def solve(problem: SslProblem, *, state: Weights) -> SslEstimate:
    microphones = microphones_in_frame(problem.spacing, _supported_heights(problem))
    delays = predict(state, features(problem.signals, problem.fs))
    response = steered_response(
        delays, state["validation_error"], microphones, problem.speed_of_sound
    )
    azimuth, elevation = peak(response)
    is_upright = microphones[1, 0] < 0.005 * problem.spacing
    return SslEstimate(
        azimuth=None if is_upright else azimuth,
        elevation=elevation,
        aoa=float(aoa_of(delays[0], problem.spacing, problem.speed_of_sound)),
        tdoa=delays[0],
        itdoa=delays[1],
        tdoe=delays[2],
        map=response[::4, ::4],
        note="The pair stands upright, so it cannot tell the azimuth." if is_upright else None,
    )

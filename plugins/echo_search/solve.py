"""The functions that load and run `echo-search`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from threadpoolctl import ThreadpoolController

from rirbench import InputError, SslEstimate, SslProblem, Unsupported
from rirbench.scenes import microphones_in_frame

from ..spectra import FS
from .doubts import CONFIDENT, likely_cause
from .features import features_of
from .network import EchoNetwork
from .scope import HEIGHTS, SPACINGS
from .search import search

SHIPPED = Path(__file__).with_name("echo-search.safetensors")

LATEST_ECHO = 0.006
"""The longest echo delay that is accepted, in seconds. It corresponds to a height of 1 m.

The network's answers go wrong further from what it was trained on.
"""

_UPRIGHT = 0.01
"""A pair is upright if its horizontal extent is under this fraction of its spacing."""

_POOLS = ThreadpoolController()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Use one thread: the products are small, and torch's and NumPy's threads would compete."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _POOLS.limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(threads)


def load(*, weights: Path = SHIPPED) -> EchoNetwork:
    """Load the trained network.

    Args:
        weights: A weights file that `rirbench train` wrote. The default is the method's own.
    """
    network = EchoNetwork()
    try:
        network.load_state_dict(load_file(weights))
    except RuntimeError as error:
        raise InputError(
            f"'{weights}' does not fit this version of echo-search. Train it again."
        ) from error
    return network.eval()


@_one_thread()
def solve(problem: SslProblem, *, state: EchoNetwork) -> SslEstimate:
    if problem.heights is None:
        raise Unsupported(
            "echo-search needs the heights of the microphones. gcc-phat does without."
        )
    if 2 * max(problem.heights) / problem.speed_of_sound > LATEST_ECHO:
        raise Unsupported(
            f"At a height of {max(problem.heights):g} m the echo comes too late for echo-search."
        )
    across = float(2 * microphones_in_frame(problem.spacing, problem.heights)[1, 0])
    first, second = map(float, problem.heights)  # NumPy's floats would make torch's double.
    geometry = (across, first, second, float(FS / problem.speed_of_sound))
    features = features_of(problem.signals, problem.fs)
    posterior = search(state, torch.from_numpy(features), geometry, float(problem.tolerance))

    levelness = across / problem.spacing
    notes = []
    if levelness < _UPRIGHT:
        notes.append("The pair stands upright, so it cannot tell the azimuth.")
    if (posterior.sure_of_elevation if notes else posterior.confidence) < CONFIDENT:
        notes.append(likely_cause(posterior, features, levelness))
    if not SPACINGS[0] <= problem.spacing <= SPACINGS[1] or max(problem.heights) > HEIGHTS[1]:
        notes.append("The confidence is not calibrated for such a spacing or height.")
    tdoa = -np.cos(np.radians(posterior.aoa)) * problem.spacing / problem.speed_of_sound
    first_echo, second_echo = posterior.echoes / FS
    return SslEstimate(
        azimuth=None if levelness < _UPRIGHT else posterior.azimuth,
        elevation=posterior.elevation,
        aoa=posterior.aoa,
        tdoa=tdoa,
        itdoa=tdoa + second_echo - first_echo,
        tdoe=first_echo,
        confidence=min(posterior.confidence, 1.0),
        map=np.log10(posterior.map),
        note=" ".join(notes) or None,
    )

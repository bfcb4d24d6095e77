"""Running `echo-search`, and saying what it could not tell."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from rirbench import SslEstimate, SslProblem, Unsupported
from rirbench.scenes import aoa_of, microphones_in_frame

from ..spectra import FS
from .evidence import gather_evidence
from .network import HEIGHTS, SPACINGS, EchoNetwork
from .search import search

SHIPPED = Path(__file__).with_name("echo-search.safetensors")

LATEST_ECHO = 0.006
"""Seconds, or a height of 1 m. Further from what it was trained on, its answers go wrong."""

_UNSURE = 0.6
_UPRIGHT, _STEEP = 0.01, 0.4
"""The pair's horizontal extent over its spacing."""


def load(*, weights: Path = SHIPPED) -> EchoNetwork:
    network = EchoNetwork()
    network.load_state_dict(load_file(weights))
    return network.eval()


def solve(problem: SslProblem, *, state: EchoNetwork) -> SslEstimate:
    if problem.heights is None:
        raise Unsupported(
            "echo-search needs the heights of the microphones. gcc-phat does without."
        )
    per_metre = FS / problem.speed_of_sound
    if 2 * max(problem.heights) / problem.speed_of_sound > LATEST_ECHO:
        raise Unsupported(
            f"At a height of {max(problem.heights):g} m the echo comes too late for echo-search."
        )
    across = 2 * microphones_in_frame(problem.spacing, problem.heights)[1, 0]
    evidence = torch.from_numpy(gather_evidence(problem.signals, problem.fs))
    posterior = search(
        state, evidence, torch.tensor([across, *problem.heights, per_metre], dtype=torch.float32)
    )

    azimuth, elevation = posterior.direction()
    sure_of_azimuth, sure_of_elevation, confidence = posterior.confidences(azimuth, elevation)
    seconds = posterior.delays / FS
    aoa = posterior.likeliest(aoa_of(seconds[..., 0], problem.spacing, problem.speed_of_sound))
    tdoa, first_echo, second_echo = np.tensordot(posterior.mass, seconds, 3)
    levelness = across / problem.spacing
    notes = []
    if levelness < _UPRIGHT:
        notes.append("The pair stands upright, so it cannot tell the azimuth.")
    elif sure_of_azimuth < _UNSURE:
        cause = ": the pair stands nearly upright" if levelness < _STEEP else ""
        notes.append(f"The azimuth is uncertain{cause}.")
    if sure_of_elevation < _UNSURE:
        notes.append("The elevation is uncertain: no clear echo of the surface was heard.")
    if not SPACINGS[0] <= problem.spacing <= SPACINGS[1] or max(problem.heights) > HEIGHTS[1]:
        notes.append("The confidence is not calibrated for such a spacing or height.")
    return SslEstimate(
        azimuth=None if levelness < _UPRIGHT else azimuth,
        elevation=elevation,
        aoa=aoa,
        tdoa=tdoa,
        itdoa=tdoa + second_echo - first_echo,
        tdoe=first_echo,
        confidence=min(confidence, 1.0),
        map=np.log10(posterior.mass.sum(axis=2) + 1e-10),
        note=" ".join(notes) or None,
    )

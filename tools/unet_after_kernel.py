"""Tries `unet` as a last stage of `adaptive-kernel`, on simulated rooms that no suite has.

python tools/unet_after_kernel.py
"""

import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from rirbench_plugins.unet.diffuse import DiffuseKernel
from rirbench_plugins.unet.solve import load
from scipy.signal import lfilter
from tabulate import tabulate
from torch import Tensor

import rirbench
from rirbench import training

ROOMS, HELD_OUT, SAMPLES = 96, 32, 512
RECIPE = {"epochs": 20, "batch": 2, "rate": 2e-3, "decay": 0.0, "seed": 0}


def roughened(rirs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a loudspeaker that rings, unequal microphones and noise."""
    ringing = np.r_[1, 0.5 * rng.standard_normal(24) * np.exp(-np.arange(24) / 6)]
    rirs = lfilter(ringing, 1, rirs) * rng.normal(1, 0.05, (len(rirs), 1))
    return rirs + 0.03 * rirs.std() * rng.standard_normal(rirs.shape)


def main() -> None:
    rng, rooms = np.random.default_rng(0), []
    cases = rirbench.training_cases("interp", seed=1, microphones=48, samples=SAMPLES)
    for index, (problem, clean) in enumerate(islice(cases, ROOMS)):
        truth = (roughened(clean, rng) if index % 2 else clean) / clean.std()
        given = replace(problem, rirs=truth * problem.observed[:, None])
        step = problem.spacing * problem.fs / problem.speed_of_sound
        rooms.append((truth, rirbench.solve("adaptive-kernel", given).rirs, given.observed, step))
    truths, starts, masks, steps = (
        torch.tensor(np.array(x)).float() for x in zip(*rooms, strict=True)
    )
    network = load(device="cpu")

    def refined(chosen: Tensor, from_kernel: bool = False) -> Tensor:
        kernel = DiffuseKernel(masks[chosen].bool(), steps[chosen], SAMPLES)
        given = truths[chosen] * masks[chosen, :, None]
        return network(given, kernel, kernel(given) if from_kernel else starts[chosen])

    def decibels(estimates: Tensor, chosen: Tensor) -> Tensor:
        missing, truth = 1 - masks[chosen, :, None], truths[chosen]
        error, power = ((x * missing).square().sum(dim=(1, 2)) for x in (estimates - truth, truth))
        return 10 * torch.log10(error / power)

    held_out = torch.arange(ROOMS - HELD_OUT, ROOMS)
    start = starts[held_out]
    with torch.no_grad():
        own = refined(held_out, from_kernel=True)
    trials = {"A twentieth of unet's estimate mixed in": start.lerp(own, 0.05)}
    # The stage learns how much of its change to apply, so it starts out harmless.
    network.stages, network.share = network.stages[-1:], torch.nn.Parameter(torch.tensor(0.05))

    def last_stage(chosen: Tensor) -> Tensor:
        return starts[chosen].lerp(refined(chosen), network.share)

    def loss_of(chosen: Tensor) -> Tensor:
        return decibels(last_stage(chosen), chosen).mean()

    with tempfile.TemporaryDirectory() as folder:
        training.fit(network, loss_of, ROOMS - HELD_OUT, RECIPE, Path(folder))
    with torch.no_grad():
        trials["unet's last U-Net, trained on to refine it"] = last_stage(held_out)
    before = decibels(start, held_out).view(-1, 2).mean(dim=0)
    rows = [
        [name, *(before - decibels(estimates, held_out).view(-1, 2).mean(dim=0)).tolist()]
        for name, estimates in trials.items()
    ]
    print(f"adaptive-kernel alone: {before[0]:.1f} and {before[1]:.1f} dB")
    print(tabulate(rows, ["Gain in dB", "Clean rooms", "Rough rooms"], "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main()

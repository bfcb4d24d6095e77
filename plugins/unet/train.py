"""`rirbench train unet`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rirbench import Progress, stage, training

from .diffuse import DiffuseKernel
from .examples import CHANNELS, SAMPLES, examples
from .network import Interpolator, local_level

SHARD, BATCH = 200, 8
GOOD_ENOUGH = 0.004
"""An error of −24 dB, below which an example teaches less and less."""

HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()
"""It saves a third of the time on such a processor, and is far slower on others."""


def train(
    *,
    patches: Annotated[int, Field(ge=2 * BATCH)] = 12_000,
    epochs: Annotated[int, Field(ge=1)] = 6,
    seed: int = 0,
    bfloat16: bool = HAS_BFLOAT16,
    out: Path,
    jobs: int,
    device: str,
    progress: Progress,
) -> str:
    recipe = {"patches": patches, "epochs": epochs, "seed": seed, "bfloat16": bfloat16}
    settings = recipe | {"batch": BATCH, "rate": 0.002, "decay": 0.03}
    shards = max(patches // SHARD, 2)
    calls = [(seed, shard, patches // shards) for shard in range(shards)]
    files = training.make_shards(examples, calls, out / "shards", jobs, stage(progress, 0, 0.05))
    fields, steps = map(torch.from_numpy, training.load_shards(files).values())
    fitted = len(fields) - patches // shards

    torch.set_num_threads(jobs)
    torch.manual_seed(seed)
    network = Interpolator().to(device)

    def errors(chosen: Tensor) -> Tensor:
        """(2, example): those of `kernel` and of the network in dB, under new masks."""
        truth = fields[chosen].float()
        truth = (truth.flip(1) if torch.rand(()) < 0.5 else truth).to(device)
        kept, wanted = torch.stack([_mask() for _ in chosen], dim=1).to(device)
        kernel = DiffuseKernel(kept, steps[chosen].to(device), SAMPLES)
        start = kernel(truth)
        with torch.autocast("cpu", enabled=bfloat16):
            estimate = network(truth * kept[..., None], kernel, start)
        # Halfway between weighing by energy, as the scores do, and weighing all times alike.
        weight = wanted[..., None] / local_level(start)
        error = ((torch.stack([start, estimate]) - truth).square() * weight).sum(dim=(2, 3))
        return 10 * torch.log10(error / (truth.square() * weight).sum(dim=(1, 2)) + GOOD_ENOUGH)

    def loss_of(chosen: Tensor) -> Tensor:
        return errors(chosen)[1].mean()

    training.fit(network, loss_of, fitted, settings, out, stage(progress, 0.05, 1))
    torch.manual_seed(seed)
    with torch.no_grad():
        held_out = torch.cat(list(map(errors, torch.arange(fitted, len(fields)).split(BATCH))), 1)
    figures = dict(zip(["kernel_db", "unet_db"], held_out.mean(dim=1).tolist(), strict=True))
    weights = {name: value.half() for name, value in network.state_dict().items()}
    return training.save_weights("unet", weights, out, settings, figures)


def _mask() -> Tensor:
    """(2, channel): the kept channels and the wanted ones, of an array that may be shorter."""
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    count = CHANNELS if rng.random() < 0.8 else int(rng.integers(4, CHANNELS))
    channels, kind = np.arange(count), rng.random()
    if kind < 0.35:
        block = rng.integers(2, min(count, 7))
        starts = np.arange(0, count - block + 1, block)
        kept = starts + rng.integers(block, size=len(starts) if kind < 0.29 else 1)
    elif kind < 0.4:
        gap = rng.integers(1, max(count // 4, 1) + 1)
        kept = np.delete(channels, rng.integers(count - gap + 1) + np.arange(gap))
    else:
        share = 0.08 + 0.9 * rng.beta(1.4, 2.6)
        kept = rng.choice(channels, np.clip(round(share * count), 1, count - 1), replace=False)
    first = (CHANNELS - count) // 2
    mask = torch.zeros(2, CHANNELS, dtype=torch.bool)
    mask[1, first + channels] = True
    mask[0, first + kept], mask[1, first + kept] = True, False
    return mask

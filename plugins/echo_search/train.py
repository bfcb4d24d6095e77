"""`rirbench train echo-search`: each network on rooms of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rirbench import Progress, stage, training
from rirbench.scenes import fetch_training_speech

from . import examples, loss
from .aiming import examples as aiming_examples
from .aiming import loss as aiming_loss
from .aiming.network import AimingNetwork
from .network import NO_SOURCE, EchoNetwork
from .search import RIGHT_WITHIN, Networks, search

SHARD = 250
Batch = dict[str, Tensor]


def _validate(networks: Networks, held_out: Batch) -> dict[str, float]:
    rows = []
    parts = (held_out[name] for name in ("evidence", "geometry", "truth", "kind"))
    for evidence, geometry, truth, kind in zip(*parts, strict=True):
        posterior = search(networks, evidence.float(), tuple(geometry.tolist()), 0.0)
        errors = np.abs(truth[:2].numpy() - [posterior.azimuth, posterior.elevation])
        rows.append([errors.max() < RIGHT_WITHIN and bool(kind != NO_SOURCE), posterior.confidence])
    right, confidence = np.array(rows).T
    return {"both_under_10": right.mean(), "mean_confidence": confidence.mean()}


def train(
    *,
    scenes: Annotated[int, Field(ge=8)] = 20_000,
    epochs: Annotated[int, Field(ge=1)] = 6,
    seed: int = 0,
    out: Path,
    jobs: int,
    device: str,
    progress: Progress,
) -> str:
    """`scenes` and `epochs` are the aiming network's. The hearing one's are in proportion."""
    aiming = {"scenes": scenes, "epochs": epochs, "seed": seed}
    aiming_recipe = aiming | {"batch": 16, "rate": 4e-3, "decay": 0.02}
    recipe = aiming_recipe | {"scenes": scenes * 3 // 5, "epochs": epochs * 3 // 2}
    fetch_training_speech()
    torch.set_num_threads(jobs)

    def learn(
        kind: type, make: Callable, loss_of: Callable, recipe: dict[str, Any], progress: Progress
    ) -> tuple[Any, Batch]:
        """The network, and the examples that it has not seen."""
        shards = max(recipe["scenes"] // SHARD, 2)
        calls = [(seed, shard, recipe["scenes"] // shards) for shard in range(shards)]
        files = training.make_shards(make, calls, out / "shards", jobs, stage(progress, 0, 0.4))
        held_out, fitted = (
            {name: torch.from_numpy(array) for name, array in training.load_shards(part).items()}
            for part in (files[:1], files[1:])
        )
        torch.manual_seed(seed)
        network = kind().to(device)
        training.fit(
            network,
            lambda chosen: loss_of(network, {k: v[chosen] for k, v in fitted.items()}, device),
            len(fitted["truth"]),
            recipe,
            out,
            stage(progress, 0.4, 1),
        )
        return network.cpu(), held_out

    hearing, held_out = learn(
        EchoNetwork, examples.examples, loss.loss, recipe, stage(progress, 0, 0.45)
    )
    aimer, _ = learn(
        AimingNetwork,
        aiming_examples.plain_examples,
        aiming_loss.loss,
        aiming_recipe,
        stage(progress, 0.45, 1),
    )
    networks = Networks(hearing, aimer)
    recipes = aiming_recipe | {"hearing": recipe}
    validation = _validate(networks, held_out)
    return training.save_weights("echo-search", networks.state_dict(), out, recipes, validation)

"""A training loop that resumes after an interruption, for the methods that learn."""

import copy
import json
import logging
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..core.progress import Progress, no_progress
from ..errors import InputError
from ..formats.atomic import replacing
from ..hashing import digest
from .provenance import code_of

log = logging.getLogger(__name__)

_NARROWEST_MATRIX = 16
_WITNESSES = 4


def fit(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    recipe: Mapping[str, Any],
    folder: Path,
    progress: Progress = no_progress,
) -> None:
    """Train a network by AdamW, at a rate that rises and then falls to 0.

    It stores a checkpoint after each epoch, and seeds torch anew for each, so that a resumed run
    ends with the weights of an unbroken one. It does not resume if the code, the recipe or the loss
    on four fixed batches has changed.

    Args:
        network: A torch module, which is changed in place.
        loss_of: Takes the indices (batch,) of some examples, and returns their loss.
        examples: How many there are.
        recipe: Has `epochs`, `batch`, `rate`, `decay` and `seed`, and anything else that should
            name the checkpoint. With `muon` true, the weight matrices take the steps of Muon
            (Jordan et al., 2024), which needs torch 2.9.
        folder: Where the checkpoint goes.
        progress: Is called with the share of the work that is done, from 0 to 1.
    """
    epochs, batch = recipe["epochs"], min(recipe["batch"], examples)
    optimisers = _optimisers(network, recipe)
    moments = [(p, each.state[p]) for each in optimisers for p in each.param_groups[0]["params"]]
    checkpoint = folder / f"checkpoint-{digest(dict(recipe))[:16]}.safetensors"
    code = code_of(loss_of, type(network)).fingerprint

    def witness() -> Tensor:
        """The losses of a few fixed batches, which other examples would change."""
        network.eval()
        torch.manual_seed(0)
        chosen = torch.linspace(0, examples - 1, _WITNESSES * batch).long().view(-1, batch)
        return torch.stack([loss_of(indices).detach().cpu() for indices in chosen])

    first = _resume(network, moments, checkpoint, code, witness) if checkpoint.exists() else 0
    for epoch in range(first, epochs):
        network.train()
        torch.manual_seed(recipe["seed"] * 10_000 + epoch)
        batches = torch.randperm(examples)[: examples // batch * batch].view(-1, batch)
        for index, chosen in enumerate(batches):
            share = (epoch + (index + 0.5) / len(batches)) / epochs
            network.zero_grad()
            loss_of(chosen).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            rate = recipe["rate"] * np.interp(share, [0, 0.04, 1], [0, 1, 0])
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            progress(share)
        state = {f"network/{name}": value for name, value in network.state_dict().items()}
        for index, (_, of_parameter) in enumerate(moments):
            state |= {f"{index}/{name}": value for name, value in of_parameter.items()}
        state |= {"done/epochs": torch.tensor(epoch + 1), "done/witness": witness()}
        _save(state, checkpoint, made_by={"code": code})
    network.eval()


def _optimisers(network: nn.Module, recipe: Mapping[str, Any]) -> list[torch.optim.Optimizer]:
    adamw = partial(torch.optim.AdamW, weight_decay=recipe["decay"], fused=True)
    if not recipe.get("muon"):
        return [adamw(network.parameters())]
    if not hasattr(torch.optim, "Muon"):
        raise InputError(f"This training needs torch 2.9 or later, not {torch.__version__}.")
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for parameter in network.parameters():
        is_matrix = parameter.ndim == 2 and min(parameter.shape) >= _NARROWEST_MATRIX
        (matrices if is_matrix else others).append(parameter)
    muon = torch.optim.Muon(matrices, weight_decay=recipe["decay"], adjust_lr_fn="match_rms_adamw")
    return [adamw(others), muon]


def _resume(
    network: nn.Module,
    moments: list[tuple[Tensor, dict[str, Tensor]]],
    checkpoint: Path,
    code: str,
    witness: Callable[[], Tensor],
) -> int:
    """The number of epochs that are done."""
    with safe_open(checkpoint, "pt") as file:
        made_by = json.loads((file.metadata() or {}).get("made_by", "{}"))
    groups: dict[str, dict[str, Tensor]] = {}
    for key, value in load_file(checkpoint).items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value
    start, saved, done = (
        copy.deepcopy(network.state_dict()),
        groups.pop("network"),
        groups.pop("done"),
    )
    shapes = [{name: value.shape for name, value in state.items()} for state in (start, saved)]
    is_current = made_by.get("code") == code and shapes[0] == shapes[1]
    if is_current:
        network.load_state_dict(saved)
        is_current = torch.allclose(witness(), done["witness"], rtol=1e-4, atol=0)
    if not is_current:
        log.info("The checkpoint is of other code or examples, so training starts afresh.")
        network.load_state_dict(start)
        return 0
    for index, stored in groups.items():
        parameter, state = moments[int(index)]
        for name, value in stored.items():
            # The fused step takes a moment to lie in memory as its parameter does. A file forgets.
            like = parameter if value.shape == parameter.shape else value.to(parameter.device)
            state[name] = torch.empty_like(like).copy_(value)
    return int(done["epochs"])


def _save(tensors: Mapping[str, Tensor], path: Path, **facts: Mapping[str, Any]) -> None:
    """Each of the facts goes into the file's metadata as JSON."""
    with replacing(path) as draft:
        on_cpu = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        save_file(on_cpu, draft, {name: json.dumps(dict(fact)) for name, fact in facts.items()})
        draft.chmod(0o644)


def save_weights(
    name: str,
    tensors: Mapping[str, Tensor],
    out: Path,
    recipe: Mapping[str, Any],
    validation: Mapping[str, float],
) -> str:
    """Save weights as safetensors, with how they were made in the metadata.

    Args:
        name: The method's.
        tensors: Such as a network's `state_dict()`.
        out: The folder.
        recipe: As for `fit`. Its hash is a part of the file name.
        validation: Figures, by their names.

    Returns:
        A message on how to use them.
    """
    path = out / f"{name}-{digest(dict(recipe))[:8]}.safetensors"
    _save(tensors, path, recipe=recipe, validation=validation)
    figures = ", ".join(f"{figure} {value:.3f}" for figure, value in validation.items())
    return (
        f"Validation: {figures}\n" if figures else ""
    ) + f"Use the weights as '{name}[weights={path}]'"

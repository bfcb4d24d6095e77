"""A training loop that resumes after an interruption, and saving the weights that it gives."""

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

from ..core.fingerprint import training_sources
from ..core.progress import Progress, no_progress
from ..errors import InputError
from ..formats.atomic import replacing
from ..hashing import digest

log = logging.getLogger(__name__)

_NARROWEST_MATRIX = 16
"""The fewest rows and columns of a weight matrix that Muon trains. AdamW trains all the rest."""

_WARM_UP = 0.04
"""The share of the training during which the learning rate rises."""

_LARGEST_GRADIENT = 2.0
"""The norm to which the gradient is clipped."""

_WITNESS_BATCHES, _WITNESS_TOLERANCE = 4, 1e-4
"""A checkpoint stores the losses of this many fixed batches, its *witness*. It is resumed only if
they still agree to this relative tolerance, which shows that the examples are the same."""


def fit(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    recipe: Mapping[str, Any],
    folder: Path,
    progress: Progress = no_progress,
) -> None:
    """Train a network by AdamW, at a learning rate that rises and then falls to 0.

    It stores a checkpoint after each epoch, and seeds torch anew for each, so that a resumed run
    ends with the weights of an unbroken one. It does not resume if the code, the recipe or the loss
    on four fixed batches has changed.

    Args:
        network: The torch module to train, which is changed in place.
        loss_of: A function that takes the indices (batch,) of some examples and returns their loss.
        examples: The number of examples.
        recipe: The settings of the training: `epochs`, the `batch` size, the highest learning
            `rate`, the weight `decay` and a `seed`. It may have further keys, and all of them are
            hashed into the checkpoint's name. If `muon` is true, the weight matrices are trained by
            Muon (Jordan et al., 2024), which needs torch 2.9.
        folder: The folder to write the checkpoint in.
        progress: A function that is called with the share of the work that is done, from 0 to 1.
    """
    epochs, batch = recipe["epochs"], min(recipe["batch"], examples)
    optimisers = _optimisers(network, recipe)
    moments = [(p, each.state[p]) for each in optimisers for p in each.param_groups[0]["params"]]
    checkpoint = folder / f"checkpoint-{digest(dict(recipe))[:16]}.safetensors"
    code = training_sources(loss_of, type(network)).fingerprint

    def witness() -> Tensor:
        """Return the losses of a few fixed batches, which other examples would change."""
        network.eval()
        torch.manual_seed(0)
        chosen = torch.linspace(0, examples - 1, _WITNESS_BATCHES * batch).long().view(-1, batch)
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
            nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
            rate = recipe["rate"] * np.interp(share, [0, _WARM_UP, 1], [0, 1, 0])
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
    """Load the checkpoint into the network and the optimisers, and return the epochs that are done.

    If it came from other code or examples, leave both as they were and return 0. `moments` pairs
    each parameter with its optimiser's state.
    """
    with safe_open(checkpoint, "pt") as file:
        made_by = json.loads((file.metadata() or {}).get("made_by", "{}"))
    groups: dict[str, dict[str, Tensor]] = {}
    for key, value in load_file(checkpoint).items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value
    start = copy.deepcopy(network.state_dict())
    saved, done = groups.pop("network"), groups.pop("done")
    shapes = [{name: value.shape for name, value in state.items()} for state in (start, saved)]
    is_current = made_by.get("code") == code and shapes[0] == shapes[1]
    if is_current:
        network.load_state_dict(saved)
        is_current = torch.allclose(witness(), done["witness"], rtol=_WITNESS_TOLERANCE, atol=0)
    if not is_current:
        log.info("The checkpoint is of other code or examples, so training starts afresh.")
        network.load_state_dict(start)
        return 0
    for index, stored in groups.items():
        parameter, state = moments[int(index)]
        for name, value in stored.items():
            # The fused step needs a moment in its parameter's memory layout, which a file loses.
            like = parameter if value.shape == parameter.shape else value.to(parameter.device)
            state[name] = torch.empty_like(like).copy_(value)
    return int(done["epochs"])


def _save(tensors: Mapping[str, Tensor], path: Path, **facts: Mapping[str, Any]) -> None:
    """Write the tensors as safetensors, with each of the `facts` as JSON in the metadata."""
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
        name: The method's name.
        tensors: The weights by their names, such as a network's `state_dict()`.
        out: The folder to write the file in.
        recipe: The settings of the training, as for `fit`. Their hash is a part of the file's name.
        validation: The results on validation data, by their names.

    Returns:
        A message with the validation results, and the label that runs the method on these weights.
    """
    path = out / f"{name}-{digest(dict(recipe))[:8]}.safetensors"
    _save(tensors, path, recipe=recipe, validation=validation)
    results = ", ".join(f"{key} {value:.3f}" for key, value in validation.items())
    usage = f"Use the weights as '{name}[weights={path}]'"
    return f"Validation: {results}\n{usage}" if results else usage

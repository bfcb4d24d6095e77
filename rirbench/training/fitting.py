"""A training loop that resumes after an interruption, for the methods that learn."""

import copy
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..core.progress import Progress, no_progress
from ..formats.atomic import replacing
from ..hashing import digest
from .provenance import code_of

log = logging.getLogger(__name__)

_WITNESSES = 4


def fit(
    network: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    recipe: Mapping[str, Any],
    folder: Path,
    progress: Progress = no_progress,
) -> None:
    """AdamW with a one-cycle rate. `loss_of` takes the indices of a batch of examples.

    The recipe gives `epochs`, `batch`, `rate`, `decay` and `seed`, and names the checkpoint. Each
    epoch has its own seed, so that a resumed run ends with the weights of an unbroken one. A
    checkpoint of other code or other examples is not resumed.
    """
    epochs, batch = recipe["epochs"], min(recipe["batch"], examples)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=recipe["decay"], fused=True)
    checkpoint = folder / f"checkpoint-{digest(dict(recipe))[:16]}.safetensors"
    code = code_of(loss_of, type(network)).fingerprint

    def witness() -> Tensor:
        """The losses of a few fixed batches, which other examples would change."""
        network.eval()
        torch.manual_seed(0)
        chosen = torch.linspace(0, examples - 1, _WITNESSES * batch).long().view(-1, batch)
        return torch.stack([loss_of(indices).detach().cpu() for indices in chosen])

    first = _resume(network, optimiser, checkpoint, code, witness) if checkpoint.exists() else 0
    for epoch in range(first, epochs):
        network.train()
        torch.manual_seed(recipe["seed"] * 10_000 + epoch)
        batches = torch.randperm(examples)[: examples // batch * batch].view(-1, batch)
        for index, chosen in enumerate(batches):
            share = (epoch + (index + 0.5) / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = recipe["rate"] * np.interp(
                share, [0, 0.04, 1], [0, 1, 0]
            )
            optimiser.zero_grad()
            loss_of(chosen).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            progress(share)
        state = {f"network/{name}": value for name, value in network.state_dict().items()}
        for index, moments in optimiser.state_dict()["state"].items():
            state |= {f"{index}/{name}": value for name, value in moments.items()}
        state |= {"done/epochs": torch.tensor(epoch + 1), "done/witness": witness()}
        _save(state, checkpoint, made_by={"code": code})
    network.eval()


def _resume(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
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
    state = {int(index): moments for index, moments in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    # The fused step takes a moment to lie in memory as its parameter does, which a file forgets.
    for parameter, moments in optimiser.state.items():
        for name in ("exp_avg", "exp_avg_sq"):
            moments[name] = torch.empty_like(parameter).copy_(moments[name])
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
    """Save the weights with their recipe and validation figures, and say how to use them."""
    path = out / f"{name}-{digest(dict(recipe))[:8]}.safetensors"
    _save(tensors, path, recipe=recipe, validation=validation)
    figures = ", ".join(f"{figure} {value:.3f}" for figure, value in validation.items())
    return (
        f"Validation: {figures}\n" if figures else ""
    ) + f"Use the weights as '{name}[weights={path}]'"

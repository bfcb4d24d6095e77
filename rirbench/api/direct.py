"""Running one method on a user's own problem, outside any suite."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..core.method import Method
from ..core.options import Variant
from ..core.registry import Registry, installed
from ..errors import InputError
from ..running.solving import Solver

MethodLike = str | Method | Variant | Callable[..., Any]
"""A label such as "kernel[ridge=0.1]", a `Method`, or a plain function."""


def as_variant(registry: Registry, task: str, method: MethodLike) -> Variant:
    if isinstance(method, str):
        return registry.variant(method, task)
    if not isinstance(method, Method | Variant):
        words = re.findall(r"[a-z0-9]+", getattr(method, "__name__", "function").lower())
        name = "-".join(words if words and words[0][0].isalpha() else ["function", *words])
        method = Method(name, task=task, solve=method)
    variant = method if isinstance(method, Variant) else Variant(method)
    if variant.method.task != task:
        raise InputError(
            f"Method {variant.label} is for the task {variant.method.task}, not {task}."
        )
    return variant


def solver_for(
    task: str, method: MethodLike, device: str, plugins: Sequence[str | Path] = ()
) -> Solver:
    registry = Registry(plugins) if plugins else installed()
    return Solver(registry.task(task), as_variant(registry, task, method), device)

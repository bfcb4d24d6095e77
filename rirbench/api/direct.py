"""Running one method on a user's own problem, outside any suite."""

import re
from collections.abc import Callable
from typing import Any

from ..core.method import Method
from ..core.options import Variant
from ..core.registry import Plugins, Registry, registry_with
from ..errors import InputError
from ..running.solving import Solver

MethodLike = str | Method | Callable[..., Any]
"""A label such as "kernel[ridge=0.1]", a `Method`, or a plain function."""


def as_variant(registry: Registry, task: str, method: MethodLike) -> Variant:
    if isinstance(method, str):
        return registry.variant(method, task)
    if not isinstance(method, Method):
        words = re.findall(r"[a-z0-9]+", getattr(method, "__name__", "function").lower())
        name = "-".join(words if words and words[0][0].isalpha() else ["function", *words])
        method = Method(name, task=task, solve=method)
    # A caller's own function is no plugin's method, even if it has the name of one.
    variant = next((v for v in registry.offered if v.method is method), Variant(method))
    if adapted := registry.adapted(variant, task):
        return adapted
    raise InputError(f"Method {variant.label} is for the task {method.task}, not {task}.")


def solver_for(task: str, method: MethodLike, device: str, plugins: Plugins = ()) -> Solver:
    registry = registry_with(plugins)
    return Solver(registry.task(task), as_variant(registry, task, method), device)

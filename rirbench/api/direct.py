"""Running one method on a user's own problem, outside any suite."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.labels import grid_of, split_label, without_options
from ..core.method import Method
from ..core.options import Variant, convert_options
from ..core.registry import Plugins, Registry, registry_with
from ..errors import InputError
from ..running.solving import Solver

MethodLike = str | Method | Callable[..., Any]
"""A label such as "kernel[ridge=0.1]", a `Method`, or a plain function."""

_SEVERAL = list | tuple | range | np.ndarray


def as_variant(registry: Registry, task: str, method: MethodLike) -> Variant:
    if isinstance(method, str):
        if "|" in method:
            raise InputError(f"'{method}' is a grid, which only `run` takes. Give one value.")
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


def as_variants(
    registry: Registry, task: str, method: MethodLike, options: Mapping[str, Any]
) -> list[Variant]:
    """One for each combination of the label's options and `options`, in which a list is a grid."""
    texts = {
        name: "|".join(map(str, value)) if isinstance(value, _SEVERAL) else str(value)
        for name, value in options.items()
    }
    if isinstance(method, str):
        texts |= split_label(method)[1]
        method = without_options(method)
    plain = as_variant(registry, task, method)
    name, functions = plain.method.name, plain.method.functions
    return [replace(plain, options=convert_options(name, functions, x)) for x in grid_of(texts)]


def solver_for(task: str, method: MethodLike, device: str, plugins: Plugins = ()) -> Solver:
    registry = registry_with(plugins)
    return Solver(registry.task(task), as_variant(registry, task, method), device)

"""Probes, which tell whether cases built on other machines or by other code are the same."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from .records import Probe

TOLERANCE = 1e-4
"""The share of an array's norm by which two probes of the same case may differ.

It is −80 dB, which is more than a simulator's rounding in single precision.
"""

_SCALAR_TOLERANCE = 1e-12
"""The absolute difference that single numbers may have as well, so that 0 matches its rounding."""

_PRIME = 1_000_003


def _leaves(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each array within a value, named by its path and shape.

    Fields at their defaults are left out, so that a new field keeps old probes valid.
    """
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            part = getattr(value, field.name)
            if not (type(part) is type(field.default) and part == field.default):
                yield from _leaves(f"{name}.{field.name}", part)
    elif isinstance(value, Mapping | tuple | list):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(f"{name}.{key}", part)
    elif (array := np.asarray(value)).dtype.kind in "biufcU":
        yield name + (str(array.shape) if array.ndim else ""), array


@lru_cache(maxsize=4)
def _signs(count: int) -> np.ndarray:
    """Return (2, count) values of ±1 that look random, and that no release of NumPy can change."""
    index = np.arange(1, count + 1, dtype=np.int64) % _PRIME
    cubes = index * index % _PRIME * index % _PRIME
    return np.array([cubes * factor % _PRIME % 2 * 2.0 - 1 for factor in (618_033, 414_213)])


def _numbers(array: np.ndarray) -> list[float] | str:
    if array.dtype.kind == "U":
        return hashlib.sha256(array.tobytes()).hexdigest()[:12]
    parts = [array.real, array.imag] if array.dtype.kind == "c" else [array]
    values = np.nan_to_num(np.asarray(parts, float).ravel(), posinf=0, neginf=0)
    numbers = (
        values if len(values) == 1 else [np.linalg.norm(values), *_signs(len(values)) @ values]
    )
    return [float(f"{number:.7g}") for number in numbers]


def probe_of(problem: Any, truth: Any) -> Probe:
    """Summarise each array by its norm and two projections on random signs.

    Any change to an array moves the projections by about the size of that change.
    """
    leaves = [*_leaves("problem", problem), *_leaves("truth", truth)]
    return {name: _numbers(array) for name, array in leaves}


def probes_agree(
    first: Probe, second: Probe, part: str | tuple[str, ...] = ("problem", "truth")
) -> bool:
    """Return whether the probes are of the same case, or with `part="problem"` the same problem.

    An empty probe agrees with any, so its result matches by the case key alone.
    """
    if not first or not second:
        return True
    return all(
        _close(first.get(name, ""), second.get(name, ""))
        for name in first.keys() | second.keys()
        if name.startswith(part)
    )


def _close(first: list[float] | str, second: list[float] | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    limit = TOLERANCE * max(abs(first[0]), abs(second[0])) + _SCALAR_TOLERANCE * (len(first) == 1)
    return all(abs(a - b) <= limit for a, b in zip(first, second, strict=False))

"""Converting an estimate to the arrays of an NPZ file, and back."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np


def to_arrays(estimate: Any, prefix: str = "estimate.") -> Iterator[tuple[str, np.ndarray]]:
    """Yield each field's name and array. A field may be a tuple of further estimates."""
    for field in dataclasses.fields(estimate):
        value, name = getattr(estimate, field.name), prefix + field.name
        if isinstance(value, tuple | list) and all(map(dataclasses.is_dataclass, value)):
            for index, part in enumerate(value):
                yield from to_arrays(part, f"{name}.{index}.")
        elif value is not None:
            if (array := np.asarray(value)).dtype.hasobject:
                raise TypeError(f"The estimate's {field.name} is no array, number or text.")
            yield name, array


def from_arrays(kind: type, arrays: Mapping[str, np.ndarray], prefix: str = "estimate.") -> Any:
    """Return the estimate, as a dataclass of that kind, that `to_arrays` turned into `arrays`."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(kind):
        name = prefix + field.name
        starts = (f"{name}.{index}." for index in count())
        parts = list(takewhile(lambda start: any(key.startswith(start) for key in arrays), starts))
        if parts:
            values[field.name] = tuple(from_arrays(kind, arrays, start) for start in parts)
        elif name in arrays:
            values[field.name] = arrays[name] if arrays[name].ndim else arrays[name].item()
    return kind(**values)


def hash_of(estimate: Any) -> str:
    """Return a hash that two estimates share only if they are equal to the last bit."""
    hashed = hashlib.sha256()
    for name, array in to_arrays(estimate):
        hashed.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return hashed.hexdigest()[:16]

"""The check of the responses that a method returns."""

from typing import Any, TypeVar

import numpy as np

from ...errors import InvalidEstimate

Estimate = TypeVar("Estimate")

_LARGEST = 1e100
"""A sample of this magnitude or more counts as infinite."""


def checked(kind: type[Estimate], answer: Any, shape: tuple[int, ...], meaning: str) -> Estimate:
    """Return a method's answer as an estimate of type `kind`, or raise `InvalidEstimate`.

    `kind` has the fields `rirs`, `variance` and `note`. The arrays must have `shape`, which
    `meaning` puts into words for the message.
    """
    given = vars(answer) if isinstance(answer, kind) else {"rirs": answer, "variance": None}
    arrays = {"rirs": _real_array("estimate", given["rirs"], shape, meaning)}
    if given["variance"] is not None:
        arrays["variance"] = _real_array("variance", given["variance"], shape, meaning)
        if (arrays["variance"] < 0).any():
            raise InvalidEstimate("The variance has negative values.")
    return kind(**arrays, note=str(given.get("note", "")))  # type: ignore[call-arg]


def _real_array(name: str, value: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidEstimate(f"The {name} cannot be read as an array: {error}") from error
    if array.dtype.kind not in "fiu":
        found = "complex" if array.dtype.kind == "c" else f"of type {type(value).__name__}"
        raise InvalidEstimate(f"The {name} must be an array of real numbers, but is {found}.")
    # A MAT file does not keep a single row apart from a vector.
    if shape[0] == 1 and array.shape == shape[1:]:
        array = array[None]
    if array.shape != shape:
        hint = " It is transposed." if array.shape == shape[::-1] else ""
        raise InvalidEstimate(
            f"The {name} has shape {array.shape}, but must be {meaning} = {shape}.{hint}"
        )
    if len(bad := np.flatnonzero(~(np.abs(array, dtype=float) < _LARGEST).all(axis=1))):
        raise InvalidEstimate(
            f"The {name} holds NaN or infinite values in {len(bad)} channels, "
            f"first in row {bad[0]} (counted from 0)."
        )
    return array.astype(float)

"""A helper with which the classes that describe a scene take any sequence as a point."""

import numpy as np


def keep_as_arrays(scene: object, *fields: str) -> None:
    """Turn the named fields of a frozen dataclass into arrays of floats."""
    for name in fields:
        object.__setattr__(scene, name, np.asarray(getattr(scene, name), float))

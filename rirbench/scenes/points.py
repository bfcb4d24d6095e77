"""Taking any sequence for a point, in the classes that describe a scene."""

import numpy as np


def keep_as_arrays(scene: object, *fields: str) -> None:
    """Turn those fields of a frozen dataclass into arrays of floats."""
    for name in fields:
        object.__setattr__(scene, name, np.asarray(getattr(scene, name), float))

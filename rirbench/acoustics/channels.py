"""Facts about single channels of an array (channel, time)."""

import numpy as np


def dead_channels(rirs: np.ndarray) -> np.ndarray:
    """Those that are silent (a constant offset too), or hold any NaN or infinity."""
    return ~np.isfinite(rirs).all(axis=1) | (rirs == rirs[:, :1]).all(axis=1)

"""Facts about single channels of an array (channel, time)."""

import numpy as np


def dead_channels(rirs: np.ndarray) -> np.ndarray:
    """Those that are silent (a constant offset too), or hold any NaN or infinity."""
    return ~np.isfinite(rirs).all(axis=1) | (rirs == rirs[:, :1]).all(axis=1)


def starts_after(rirs: np.ndarray, samples: int) -> np.ndarray:
    """Those whose sound comes only after the first `samples`.

    That part then lies 20 dB under the peak, or else 6 dB under it and hardly above the noise in
    which the response ends.
    """
    size = np.abs(rirs - rirs.mean(axis=1, keepdims=True))
    early, peak = size[:, :samples].max(axis=1), size.max(axis=1)
    noise = size[:, -max(rirs.shape[1] // 10, 1) :].max(axis=1)
    return early < np.clip(1.5 * noise, 0.1 * peak, 0.5 * peak)

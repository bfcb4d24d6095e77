"""A low-pass filter in wavenumber, which Pezzoli et al. (2022) call linear interpolation."""

import numpy as np

from rirbench import InterpProblem, Method, hookimpl


def lowpass(problem: InterpProblem) -> np.ndarray:
    """Filter the zero-filled array at the Nyquist wavenumber of the kept channels' mean spacing.

    The kept channels are put back, which the paper does not say but which can only help.
    """
    channels = np.arange(len(problem.rirs))
    weights = np.sinc((channels[:, None] - channels) * problem.observed.mean())
    return np.where(problem.observed[:, None], problem.rirs, weights @ problem.rirs)


@hookimpl
def rirbench_methods() -> list[Method]:
    summary = "Zero-filling, then a low-pass in wavenumber"
    return [
        Method(
            "lowpass",
            task="interp",
            solve=lowpass,
            summary=summary,
            description="The missing channels are set to zero, and each instant is smoothed "
            "along the array with a sinc as wide as the mean gap. Pezzoli et al. (2022) call this "
            "baseline linear interpolation. It suits evenly spread channels best.",
        )
    ]

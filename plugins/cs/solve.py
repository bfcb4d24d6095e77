"""Iterative soft thresholding in the shearlet frame."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import fft

from rirbench import InterpProblem, Progress, no_progress

from .shearlets import shearlets, to_image, to_spectrum

MOMENTUM = 0.8


def cs(
    problem: InterpProblem,
    *,
    iterations: Annotated[int, Field(ge=1)] = 60,
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.05,
    progress: Progress = no_progress,
) -> np.ndarray:
    """Fill the missing channels by iterative soft thresholding in the shearlet frame.

    Args:
        iterations: The number of thresholding iterations.
        threshold: The initial threshold, as a fraction of the largest shearlet coefficient. It
            falls a hundredfold over the iterations.
    """
    channels, samples = problem.rirs.shape
    scale = np.abs(problem.rirs).max()
    if not scale:
        return problem.rirs
    # The transform wraps around, so the image gets a margin, which counts as missing.
    shape = (
        fft.next_fast_len(channels + max(channels // 4, 12)),
        fft.next_fast_len(samples + 64, real=True),
    )
    elements = list(shearlets(shape, problem.spacing * problem.fs / problem.speed_of_sound))
    norms = [element.norm for element in elements]
    kept = np.flatnonzero(problem.observed)
    measured = (problem.rirs[kept] / scale).astype(np.float32)
    image = np.zeros(shape, np.float32)
    image[kept, :samples] = measured
    spectrum = to_spectrum(image)
    largest = max(
        np.abs(e.analyse(spectrum)).max() / norm for e, norm in zip(elements, norms, strict=True)
    )
    previous = image
    levels = np.geomspace(1, 0.01, iterations)
    for done, level in enumerate(threshold * largest * levels, start=1):
        spectrum = to_spectrum(image + MOMENTUM * (image - previous))
        thinned = np.zeros_like(spectrum)
        for element, norm in zip(elements, norms, strict=True):
            coefficients, cut = element.analyse(spectrum), np.float32(level * norm)
            coefficients *= 1 - cut / np.maximum(np.abs(coefficients), cut)
            element.synthesise(coefficients, thinned)
        previous, image = image, to_image(thinned, shape)
        image[kept, :samples] = measured
        progress(done / iterations)
    return np.where(problem.observed[:, None], problem.rirs, image[:channels, :samples] * scale)

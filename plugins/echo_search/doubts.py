"""The sentences that explain why an answer has a low confidence."""

import numpy as np

from ..spectra import FS
from .features import sounding_bins
from .search import Posterior

CONFIDENT = 0.8
_NARROW = 4000.0
"""A sound that occupies less than this bandwidth, in Hz, counts as narrowband."""

_STEEP = 0.4
"""A pair is nearly upright if its horizontal extent is under this fraction of its spacing."""


def likely_cause(posterior: Posterior, features: np.ndarray, levelness: float) -> str:
    if posterior.no_source > 0.5:
        return "No source was heard: only noise, hum or reverberation, or one channel twice."
    if (width := sounding_bins(features).mean() * FS / 2) < _NARROW:
        return (
            f"The sound fills a narrow band, only {width / 1000:.1f} kHz above the noise, "
            "in which several directions fit."
        )
    misfit = posterior.swapped + posterior.mismeasured
    if misfit > max(posterior.no_echo, (1 - posterior.confidence) / 2):
        if posterior.swapped > posterior.mismeasured:
            return "The heights do not fit the sound: the channels or the heights seem swapped."
        return "The heights do not fit the sound: measure them again, from the reflecting surface."
    if 1 - posterior.sure_of_aoa > max(posterior.no_echo, (1 - posterior.confidence) / 2):
        return (
            "The direction is uncertain: sound comes from several sides, or is weak in the noise."
        )
    if posterior.no_echo > (1 - posterior.confidence) / 3:
        return "The elevation is uncertain: no echo of the surface was heard."
    if posterior.sure_of_elevation < posterior.sure_of_azimuth + 0.05:
        return (
            "The elevation is uncertain: the echo is weak, or the pair too low for the tolerance."
        )
    if levelness < _STEEP:
        return "The azimuth is uncertain: the pair stands nearly upright."
    return "The azimuth is uncertain: the source is nearly overhead, or in line with the pair."

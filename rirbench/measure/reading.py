"""Reading a user's files: `rirbench.read`, and resampling a sound to a measurement's rate."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np

from ..acoustics.quantities import check_rate
from ..errors import InputError
from ..formats.arrays import read_array
from ..formats.stored_array import StoredArray, check_size
from ..scenes.geometry import geometry_of_file

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Array:
    """The impulse responses of a microphone array, for one source.

    Attributes:
        rirs: The responses (channel, time), in float64. Integer audio has its full scale at 1.
        fs: The sampling rate, in Hz.
        positions: The microphones' positions (channel, 3) in m, or None if the file states neither
            positions nor a spacing. A line that has only a spacing lies along x, with the file's
            first channel at 0.
    """

    rirs: np.ndarray
    fs: float
    positions: np.ndarray | None


def read(
    path: str | PathLike[str],
    *,
    source: int | None = None,
    channels: Iterable[int] | None = None,
    fs: float | None = None,
    variable: str | None = None,
    time_axis: Literal["rows", "columns"] | None = None,
) -> Array:
    """Read an array from an audio, MAT, NPY, NPZ or SOFA file, or from a folder.

    Args:
        path: The file, a folder of audio files, or a MeshRIR folder.
        source: The source to read, counted from 0, if the file has several.
        channels: The channels to read, counted from 0, in the order that they are to have.
        fs: The sampling rate in Hz, for a file that states none.
        variable: The matrix to read from a MAT or NPZ file, as in "out.image".
        time_axis: "rows" for a matrix that is time × channel, and "columns" for channel × time.

    Returns:
        An `Array`, with `rirs` (channel, time), `fs` in Hz and `positions` (channel, 3) in m.

    Raises:
        InputError: If the file is damaged, or could be read in two ways. It names the cause.

    Examples:
        >>> np.savez("take.npz", rirs=np.eye(4, 2000), fs=48_000, spacing=0.03)
        >>> array = rirbench.read("take.npz", channels=[0, 2])
        >>> array.rirs.shape, array.fs, array.positions[:, 0].tolist()
        ((2, 2000), 48000.0, [0.0, 0.06])
    """
    if channels is not None and (isinstance(channels, str) or not isinstance(channels, Iterable)):
        raise InputError(f"channels takes a list, such as [0, 1, 4] or range(6), not {channels!r}.")
    loaded = read_array(
        Path(path).expanduser(),
        fs=fs,
        variable=variable,
        time_axis=time_axis,
        source=source,
        channels=None if channels is None else list(channels),
    )
    positions = loaded.positions
    if positions is None and loaded.spacing is not None:
        positions = geometry_of_file(loaded).positions
    return Array(loaded.samples, check_rate(loaded.rate), positions)


def at_rate(signal: StoredArray, fs: float, noun: str, most_samples: int) -> np.ndarray:
    """Return the samples (channel, time) of `signal`, resampled to the measurement's `fs` Hz.

    A file that states no rate is taken to have that one. Messages call the signal by its `noun`.
    The result may end in some padding, and is refused if a channel would exceed `most_samples`.
    """
    if signal.fs in (None, fs):
        return signal.samples
    from scipy.signal import resample

    log.info("The %s was resampled from %g Hz to the measurement's %g Hz.", noun, signal.rate, fs)
    samples = signal.samples.shape[1]
    ratio = (Fraction(fs) / Fraction(check_rate(signal.rate))).limit_denominator(samples)
    # Pad to a length that has a whole number of new samples, or the signal would be stretched.
    blocks = samples // ratio.denominator + 1
    check_size(f"The resampled {noun}", blocks * ratio.numerator, most=most_samples)
    padded = np.pad(signal.samples, [(0, 0), (0, blocks * ratio.denominator - samples)])
    return resample(padded, blocks * ratio.numerator, axis=1)
